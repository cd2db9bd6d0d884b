"""Draw a pool of questions and choose the best. Each is (i, j, k, l), with k = i in a triplet."""

import numpy as np

from .._input.judgments import count_answers, first_mentions
from ._beliefs import Beliefs
from ._numbering import key_rows

# Questions of each sort that are scored for every one that is chosen, and the least number of them.
# More find better questions, and cost time.
_POOL_FACTOR = 10
_LEAST_POOL = 5_000
# What a question is still worth each time that it has been asked. A higher value repeats questions
# sooner, although people tend to repeat their answers too.
_REPEAT_WORTH = 0.1
# The share of a round that is spread over all splits of the tree, whatever each question promises.
# With less, a split that no answer has touched is never found, as no single question about it looks
# useful, and settled splits get too few answers for their heights. With more, doubts linger.
_SURVEY_SHARE = 0.5
# A batch is chosen in this many parts, each aware of the ones before. More spread it more evenly.
_N_PARTS = 50
# Objects stand for a group with a chance of their belief in it to this power. A higher one uses the
# same few clear members again and again; a lower one also uses doubtful members.
_TYPICALITY = 4


def draw_pool(
    n: int, width: int, n_questions: int, beliefs: Beliefs | None, rng: np.random.Generator
) -> np.ndarray:
    """Return random questions, and as many that would place doubtful objects in their groups."""
    size = max(_POOL_FACTOR * n_questions, _LEAST_POOL)
    pool = _random_questions(n, width, size, rng)
    if beliefs is None:
        return pool
    return np.vstack([pool, _placing_questions(beliefs, width, size, rng)])


def choose_questions(
    pool: np.ndarray,
    asked: np.ndarray,
    n: int,
    n_questions: int,
    beliefs: Beliefs | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return up to ``n_questions`` different rows of the pool, given those already ``asked``."""
    most = 2 * max(_POOL_FACTOR * n_questions, _LEAST_POOL)
    pool, repeats = (part[:most] for part in _least_asked_first(rng.permutation(pool), asked))
    is_taken = np.zeros(len(pool), bool)
    if beliefs is None:  # one more answer then adds the share 1 / (answers + 1) to what is known
        gains = first_mentions(pool) / (1 + count_answers(asked, n)[pool])
    else:
        gains, new = beliefs.information(pool), np.flatnonzero(repeats == 0)
        is_taken[new[beliefs.survey(pool[new], int(_SURVEY_SHARE * n_questions), rng)]] = True
    _take_greedily(pool, gains * _REPEAT_WORTH ** repeats[:, None], is_taken, n_questions)
    return pool[is_taken]


def _take_greedily(rows: np.ndarray, gains: np.ndarray, is_taken: np.ndarray, count: int) -> None:
    """Mark the best rows until ``count`` are. Each uses up some of its objects' uncertainty."""
    gained = np.bincount(rows.ravel(), (gains * is_taken[:, None]).ravel())
    for part in np.array_split(np.arange(is_taken.sum(), min(count, len(rows))), _N_PARTS):
        scores = np.where(is_taken, -1, (gains / (1 + gained[rows])).sum(axis=1))
        best = np.argpartition(-scores, len(part) - 1)[: len(part)]
        is_taken[best] = True
        np.add.at(gained, rows[best], gains[best])


def _least_asked_first(rows: np.ndarray, asked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each question once, the least asked first, and how often each was asked."""
    keys, first = np.unique(key_rows(rows)[0], return_index=True)
    known = np.sort(key_rows(asked)[0])
    repeats = np.searchsorted(known, keys, "right") - np.searchsorted(known, keys)
    order = np.lexsort((first, repeats))
    return rows[first[order]], repeats[order]


def _random_questions(n: int, width: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Return about ``size`` random questions, or all of them if there are few."""
    n_pairs = n * (n - 1) // 2
    if (n_pairs * (n - 2) if width == 3 else n_pairs * (n_pairs - 1) // 2) <= 2 * size:
        return _all_questions(n, width)
    # Dealt from shuffled decks, so that every object is on offer.
    decks = np.tile(np.arange(n, dtype=np.int32), (width * size // n + 1, 1))
    rows = rng.permuted(decks, axis=1).ravel()[: width * size].reshape(size, width)
    return _keep_valid(rows[:, [0, 1, 0, 2]] if width == 3 else rows)


def _placing_questions(
    beliefs: Beliefs, width: int, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Ask about doubtful objects and clear members of two groups that each might belong to."""
    marginals = beliefs.marginals
    n = len(marginals)
    doubt = 1 - (marginals**2).sum(axis=1)
    anchors = rng.choice(n, size, p=doubt / doubt.sum())
    groups = (marginals.cumsum(axis=1)[anchors, None, :-1] < rng.random((size, 2, 1))).sum(axis=2)
    # A quadruplet's second pair is from one group, or from two, as the anchor's own might be.
    groups = groups[:, [0, 0, 1]]
    members = np.empty(groups.shape, np.intp)
    for group, fit in enumerate((marginals**_TYPICALITY).T):
        members[groups == group] = rng.choice(n, (groups == group).sum(), p=fit / fit.sum())
    if width == 3:
        members[:, 1] = anchors
    else:
        members[::2, 1] = anchors[::2]
    return _keep_valid(np.column_stack([anchors, members]).astype(np.int32))


def _all_questions(n: int, width: int) -> np.ndarray:
    pairs = np.column_stack(np.triu_indices(n, 1)).astype(np.int32)
    if width == 4:
        return np.hstack([pairs[side] for side in np.triu_indices(len(pairs), 1)])
    anchors = np.arange(n, dtype=np.int32).repeat(len(pairs))
    options = np.tile(pairs, (n, 1))
    return _keep_valid(np.column_stack([anchors, options[:, 0], anchors, options[:, 1]]))


def _keep_valid(rows: np.ndarray) -> np.ndarray:
    two_pairs = key_rows(rows)[1] != 0
    return rows[two_pairs & (rows[:, 0] != rows[:, 1]) & (rows[:, 2] != rows[:, 3])]
