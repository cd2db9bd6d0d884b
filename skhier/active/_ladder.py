"""Active 4K-AL with references that climb towards the closest pairs.

Only the closest few pairs tell the finest groups apart, and few of the published references
lie among them. ``kernel_linkage`` describes both methods.
"""

import numpy as np
from scipy.linalg import lstsq, svd

from .._progress import track
from ._interview import Ask
from ._landmarks import count_landmark_pairs, rank_pairs
from ._numbering import pair_up

# Half of the pairs drop out at each rung, so that a ladder costs each pair 1 + 1/2 + ... questions.
_QUESTIONS_PER_PAIR = 2
# A rung is the median of at most this many pairs. More halve the climbers more evenly, and cost
# questions by their square.
_MOST_CANDIDATES = 31
# A large budget buys further ladders, whose sum refines the scores. A higher limit spends more.
_MOST_LADDERS = 32
# The pairs that were not asked about are estimated with at most this rank, and with so many
# landmarks for each dimension. A higher rank follows more groups, and also more noise.
_RANK = 10
_LANDMARKS_PER_DIMENSION = 4


def ask_for_similarities(
    ask: Ask, n: int, budget: int, rng: np.random.Generator, verbose: bool
) -> np.ndarray:
    """Estimate every similarity from at most ``budget`` questions, as a square matrix."""
    costs = count_landmark_pairs(n)
    if budget < costs[0]:
        raise ValueError(f"budget is {budget:,}, but {n} objects need at least {n - 1} questions.")
    n_landmarks = max(1, int(np.sum(_QUESTIONS_PER_PAIR * costs <= budget)))
    order = rng.permutation(n)
    first, second = (order[ends] for ends in np.triu_indices(n_landmarks, 1, n))
    pairs, scores = pair_up(first, second), np.zeros(len(first))
    for done in track(range(_MOST_LADDERS), "ladders", verbose):
        n_ladders = np.clip(budget // (_QUESTIONS_PER_PAIR * len(pairs)), 1, _MOST_LADDERS - done)
        share = int(budget // n_ladders)
        rungs, unspent = _climb(ask, pairs, n_landmarks, share, rng)
        scores += rungs
        budget -= share - unspent

    similarity = np.zeros((n, n))
    similarity[first, second] = similarity[second, first] = scores - scores.mean()
    _fill_in(similarity, order[:n_landmarks], order[n_landmarks:])
    similarity -= similarity.min()
    np.fill_diagonal(similarity, 0)
    return similarity


def _climb(
    ask: Ask, pairs: np.ndarray, n_at_top: int, budget: int, rng: np.random.Generator
) -> tuple[np.ndarray, int]:
    """Compare the pairs with their median, then the winners with theirs, and so on.

    Return the rungs that each pair climbed, about -log2 of its rank, and the budget that is left.
    """
    rungs, climbers = np.zeros(len(pairs)), np.arange(len(pairs))
    while n_at_top < len(climbers) <= budget:
        budget -= len(climbers)
        # The candidates play each other, which may add a tenth to the cost of the rung.
        n_candidates = int(np.clip(np.sqrt(min(len(climbers) / 5, budget)), 1, _MOST_CANDIDATES))
        budget -= n_candidates * (n_candidates - 1) // 2
        candidates = pairs[rng.choice(climbers, n_candidates, replace=False)]
        candidates = candidates[rank_pairs(ask, candidates)]
        # About the median: the share of losers at which the budget, less the candidates' tenth,
        # just lasts to the top. The last rungs matter most, and a low first one must not cost them.
        losing = max(len(climbers) / (len(climbers) + 0.9 * budget + 1), 1 / 3)
        signs = ask(pairs[climbers], candidates[int(losing * n_candidates)])
        rungs[climbers] += (signs + 1) / 2
        climbers = climbers[signs > 0]
    return rungs, budget


def _fill_in(similarity: np.ndarray, landmarks: np.ndarray, others: np.ndarray) -> None:
    """Estimate the pairs without a landmark in place, by a Nystrom approximation ``U B U.T``.

    U holds the leading eigenvectors of the kernel ``F @ F.T``, where F is the landmarks' columns,
    and B is fitted to those columns by least squares.
    """
    # A landmark was not compared with itself, and counts as one of its own close neighbours.
    similarity[landmarks, landmarks] = np.quantile(similarity[:, landmarks], 0.95)
    known = similarity[:, landmarks]
    rank = int(np.clip(len(landmarks) // _LANDMARKS_PER_DIMENSION, 1, _RANK))
    vectors = svd(known, full_matrices=False)[0][:, :rank]
    core = lstsq(vectors[landmarks], known.T @ vectors)[0]
    estimate = vectors[others] @ core @ vectors[others].T
    similarity[np.ix_(others, others)] = (estimate + estimate.T) / 2
