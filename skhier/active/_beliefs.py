"""Where each object might belong in a coarse tree, and what a question would reveal of that.

The model is a complete binary tree with a group of objects at each leaf. The *level* of a pair is
the height of its groups' lowest common ancestor, and the chance of an answer depends only on the
levels of its two pairs. Gibbs sampling over the objects' groups gives each object's uncertainty.
A single best fit does not: it explains the few answers about an object all too well.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from .._input.judgments import first_mentions
from .._jit import kernel
from .._quadruplet.points import embed_votes, log_odds
from .._quadruplet.votes import Votes, count_votes

# The depth of the tree. With fewer levels at first, the answers about one split would look like
# noise from the next. More levels at most let large studies ask about finer groups, and each
# doubles the time.
_LEAST_LEVELS = 3
_MOST_LEVELS = 6
# The tree is deepened while fewer than this share of the objects are likely to be misplaced. With a
# higher value, questions turn to fine groups before the coarse ones are settled.
_SETTLED = 0.1
# What knowledge of a split is worth, relative to the split above. A higher value spends more
# questions on fine splits, which may be noise.
_FINER_WORTH = 0.8
# What is presumed of the raters until the answers say otherwise: the log-odds that each level
# between two pairs adds, the share of slips, and the number of answers that this is worth. A weaker
# presumption adapts sooner, but can mistake the first few answers for noise.
_LOG_ODDS_PER_LEVEL = 1.0
_SLIPS = 0.1
_PRIOR_ANSWERS = 100
# Sweeps that are discarded at each depth, sweeps that are kept, and how many of those make one
# sample. More samples rank the questions more reliably, and cost time.
_BURN_IN = 15
_N_SWEEPS = 60
_THINNING = 3
# The belief that stays spread over all groups, as the model may be wrong. A higher value spends
# more questions on checking objects that look settled.
_DOUBT = 0.02
# The share of the answers on which the tree is tested against points. A higher one makes the test
# less noisy, and the points worse.
_TEST_SHARE = 0.2
# The penalty shrinks the points, so their log-odds are scaled by the best of these factors.
_SCALES = np.geomspace(0.5, 3, 6)


class Beliefs(NamedTuple):
    """The posterior over the groups of n objects, in a tree with k leaves."""

    samples: np.ndarray  # (n_samples, n) each object's group
    marginals: np.ndarray  # (n, k) the probability of each group
    chances: np.ndarray  # (3, k, k, k) the chance of a yes, laid out as _look_up reads it
    levels: np.ndarray  # (k, k) the level of a pair from two groups

    def information(self, questions: np.ndarray) -> np.ndarray:
        """Return the share of each answer's variance that each of its objects' groups explains.

        That is about twice the mutual information between the two, in nats. Each level of the tree
        counts less than the one above. The result has the shape of ``questions``, (q, 4), and is 0
        where an object appears for the second time.
        """
        return _information(questions, *self, _FINER_WORTH)

    def survey(self, questions: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Draw up to ``count`` questions that a sampled tree can answer, as many for each level."""
        i, j, k, l = self.samples[-1][questions.T]  # noqa: E741
        first, second = self.levels[i, j], self.levels[k, l]
        decided = np.flatnonzero(first != second)
        level = np.maximum(first, second)[decided]
        waits = rng.exponential(np.bincount(level)[level])  # rare levels come up sooner
        return decided[np.argsort(waits)[:count]]


def infer_groups(votes: Votes, rng: np.random.Generator) -> Beliefs | None:
    """Sample the objects' groups, in the first tree that is too deep for the answers to settle.

    Return None if points in space predict unseen answers better than that tree does. The objects
    then form a continuum, in which those between two groups stay in doubt however often they are
    asked about. A sweep takes O(m k) time for m answers and k groups.
    """
    chain = _Chain(votes, rng)
    tested = rng.random(len(chain.rows)) < _TEST_SHARE
    rest = chain.rows[~tested].astype(np.int32)
    points = embed_votes(count_votes(rest, votes.n_objects, True, chain.weights[~tested]))
    depth = min(_MOST_LEVELS, int(np.log2(votes.n_objects)))
    for level in range(1, depth + 1):
        chain.deepen(points)
        if level >= min(_LEAST_LEVELS, depth):
            marginals = np.mean([chain.sweep() for _ in range(_BURN_IN)][_BURN_IN // 2 :], axis=0)
            if 1 - marginals.max(axis=1).mean() > _SETTLED:
                break
    samples, marginals = [], np.zeros_like(marginals)
    for _ in range(_N_SWEEPS):
        marginals += chain.sweep() / _N_SWEEPS
        samples.append(chain.groups.copy())
    marginals = (1 - _DOUBT) * marginals + _DOUBT / len(chain.levels)
    beliefs = Beliefs(np.array(samples[::_THINNING]), marginals, chain.chances(), chain.levels)
    rows = chain.rows[tested]
    lead = _log_likelihood_of_points(points, rows) - _log_likelihood_of_tree(beliefs, rows)
    return None if lead.sum() > np.linalg.norm(lead) else beliefs  # by one standard error


def _log_likelihood_of_tree(beliefs: Beliefs, rows: np.ndarray) -> np.ndarray:
    """Return each answer's leave-one-out log-likelihood, by a harmonic mean over the samples."""
    inverse = np.zeros(len(rows))
    for groups in beliefs.samples:
        i, j, k, l = groups[rows.T]  # noqa: E741
        inverse += 1 / beliefs.chances[1, i, beliefs.levels[k, l], j]
    return -np.log(inverse / len(beliefs.samples))


def _log_likelihood_of_points(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the log-likelihood of each answer, none of which the points were fitted to."""
    return max(log_expit(np.outer(_SCALES, log_odds(points, rows))), key=np.sum)


class _Chain:
    """The state of the Gibbs sampler."""

    def __init__(self, votes: Votes, rng: np.random.Generator) -> None:
        closer, farther, self.weights = votes.wins()
        self.rows = np.hstack([votes.ends[closer], votes.ends[farther]])
        row, place = np.nonzero(first_mentions(self.rows))
        objects = self.rows[row, place]
        self.rows_by_object = row[np.argsort(objects, kind="stable")]
        self.starts = np.append(0, np.bincount(objects, minlength=votes.n_objects).cumsum())
        self.groups, self.levels = np.zeros(votes.n_objects, np.intp), np.zeros((1, 1), np.intp)
        self.rng = rng

    def deepen(self, points: np.ndarray) -> None:
        """Split every group along the first principal axis of its points."""
        sides = np.zeros_like(self.groups)
        for group in np.unique(self.groups):
            members = self.groups == group
            centred = points[members] - points[members].mean(axis=0)
            sides[members] = np.linalg.svd(centred, full_matrices=False)[0][:, 0] > 0
        self.groups = 2 * self.groups + sides
        leaves = np.arange(2 * len(self.levels))
        self.levels = np.frexp(leaves ^ leaves[:, None])[1].astype(np.intp)  # highest unequal bit

    def chances(self) -> np.ndarray:
        """Estimate how often a pair of each level beats one of each other, and tabulate that."""
        wins = _count_wins(self.rows, self.weights, self.groups, self.levels)
        steps = np.arange(len(wins)) - np.arange(len(wins))[:, None]
        wins += _PRIOR_ANSWERS * (_SLIPS + (1 - 2 * _SLIPS) * expit(_LOG_ODDS_PER_LEVEL * steps))
        beats = (wins / (wins + wins.T)).astype(np.float32)
        own, other = self.levels[:, None], np.arange(len(self.levels)).clip(max=len(wins) - 1)
        in_both, in_first = beats[own, self.levels], beats[own, other[:, None]]
        return np.stack([in_both, in_first, 1 - in_first])

    def sweep(self) -> np.ndarray:
        """Draw each object's group anew, and return the probabilities that it was drawn with."""
        n, k = len(self.groups), len(self.levels)
        log_sizes = np.log(np.bincount(self.groups, minlength=k) + n / k)
        answers = self.rows, self.weights, self.rows_by_object, self.starts
        model = np.log(self.chances()), self.levels, log_sizes
        return _redraw_groups(self.groups, *answers, *model, self.rng.random(n))


@kernel(inline="always")
def _look_up(
    rows: np.ndarray, row: int, moving: int, groups: np.ndarray, levels: np.ndarray
) -> tuple[int, int, int]:
    """Return the cell of the table that holds the chance of a yes for each group of ``moving``."""
    i, j, k, l = rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3]  # noqa: E741
    if moving != i and moving != j:
        return 2, groups[k + l - moving], levels[groups[i], groups[j]]
    if moving != k and moving != l:
        return 1, groups[i + j - moving], levels[groups[k], groups[l]]
    return 0, groups[i + j - moving], groups[k + l - moving]


@kernel
def _count_wins(
    rows: np.ndarray, weights: np.ndarray, groups: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    wins = np.zeros((levels[0, -1] + 1, levels[0, -1] + 1))
    for row in range(len(rows)):
        closer = levels[groups[rows[row, 0]], groups[rows[row, 1]]]
        wins[closer, levels[groups[rows[row, 2]], groups[rows[row, 3]]]] += weights[row]
    return wins


@kernel(fastmath=True)
def _redraw_groups(
    groups: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    rows_by_object: np.ndarray,
    starts: np.ndarray,
    log_chances: np.ndarray,
    levels: np.ndarray,
    log_sizes: np.ndarray,
    uniforms: np.ndarray,
) -> np.ndarray:
    k = len(levels)
    conditionals, odds = np.empty((len(groups), k)), np.empty(k, np.float32)
    for moving in range(len(groups)):
        for group in range(k):
            odds[group] = log_sizes[group]
        for entry in range(starts[moving], starts[moving + 1]):
            row = rows_by_object[entry]
            case, first, second = _look_up(rows, row, moving, groups, levels)
            weight = weights[row]
            for group in range(k):
                odds[group] += weight * log_chances[case, first, second, group]
        odds -= odds.max()
        total = 0.0
        for group in range(k):
            conditionals[moving, group] = np.exp(odds[group])
            total += conditionals[moving, group]
        below, groups[moving] = 0.0, 0
        for group in range(k):
            conditionals[moving, group] /= total
            if below <= uniforms[moving]:
                groups[moving] = group
            below += conditionals[moving, group]
    return conditionals


@kernel(fastmath=True)
def _information(
    questions: np.ndarray,
    samples: np.ndarray,
    marginals: np.ndarray,
    chances: np.ndarray,
    levels: np.ndarray,
    discount: float,
) -> np.ndarray:
    k = len(levels)
    shares, yes, mass = np.zeros(questions.shape), np.empty(k, np.float32), np.empty(k)
    for row in range(len(questions)):
        for place in range(4):
            moving = questions[row, place]
            if place > 1 and (moving == questions[row, 0] or moving == questions[row, 1]):
                continue
            yes[:] = 0
            for sample in range(len(samples)):
                case, first, second = _look_up(questions, row, moving, samples[sample], levels)
                for group in range(k):
                    yes[group] += chances[case, first, second, group]
            for group in range(k):
                mass[group] = marginals[moving, group]
                yes[group] /= len(samples)
            # Pool sibling groups from the leaves up. What each pooling loses is that level's part.
            explained, width = 0.0, k
            while width > 1:
                width //= 2
                explained *= discount
                for node in range(width):
                    left, right = mass[2 * node], mass[2 * node + 1]
                    step = yes[2 * node + 1] - yes[2 * node]
                    explained += step**2 * left * right / (left + right)
                    mass[node] = left + right
                    yes[node] = yes[2 * node] + step * right / (left + right)
            shares[row, place] = explained / (yes[0] * (1 - yes[0]))
    return shares
