"""Draw each row towards the broad groups that it belongs with, and so away from all others."""

from functools import partial
from itertools import pairwise

import numpy as np
from scipy import sparse

from .._input.matrices import row_blocks, sample_rows
from .._reduction import principal_axes
from .._threads import map_in_threads
from .embedding import unit
from .route import MOST_MINED_ROWS

# The finest partition has this many times the groups of the coarsest. Higher suits more classes.
_SPAN = 6.7
# A border that only one partition draws hardly counts, so fewer leave more to chance.
_N_PARTITIONS = 6
# A smaller group's mean is too noisy to tell its rows anything.
_FEWEST_ROWS = 10
# Rounds of k-means. With fewer, the groups stay close to their random start.
_ROUNDS = 12
# The softmax's temperature, in deviations of the similarities. Lower sharpens the borders.
_TEMPERATURE = 0.5
# The prototypes' share of a row's squared length. Higher helps broad classes in noisy data, and
# cuts through small or elongated ones.
_SHARE = 0.35
# The most columns that the prototypes add. More slow the neighbour search, and gain nothing.
_WIDTH = 16


def pull_to_prototypes(vectors: np.ndarray, k_neg: int, rng: np.random.Generator) -> np.ndarray:
    """Return the unit vectors, each joined by a soft mean of the prototypes near it.

    Among noisy rows, the nearest few often belong to other classes, while the nearest mean of many
    rows seldom does. So spherical k-means partitions the mined rows several times, into groups
    of about ``k_neg`` rows and smaller, and a row x gets the sum over the partitions of
    ``softmax(C x / t) C``, for the groups' mean directions C. These are the prototypes of Li et
    al. (2021, https://arxiv.org/abs/2005.04966). The cost is O(n d) for each prototype.
    """
    mined = vectors[sample_rows(np.arange(len(vectors)), MOST_MINED_ROWS)]
    partitions = _plan_partitions(len(mined), k_neg)
    if not partitions:
        return vectors
    starts = [rng.permutation(len(mined)) % (p.stop - p.start) for p in partitions]
    means = np.vstack(map_in_threads(partial(_spherical_k_means, mined), starts))
    similarities = means @ mined[:: -(-len(mined) // 500)].T
    sharpened = np.vstack([means[p] / (similarities[p].std() + 1e-6) for p in partitions])
    narrowed = means @ principal_axes(means, np.zeros(means.shape[1]), _WIDTH)[1]

    pulled = np.empty((len(vectors), vectors.shape[1] + narrowed.shape[1]), np.float32)

    def pull_block(rows: slice) -> None:
        scores = sharpened @ vectors[rows].T / _TEMPERATURE
        pulls = (np.exp(scores[p] - scores[p].max(axis=0)).T @ narrowed[p] for p in partitions)
        pull = unit(sum(map(unit, pulls)))
        pulled[rows] = np.hstack([vectors[rows] * (1 - _SHARE) ** 0.5, pull * _SHARE**0.5])

    map_in_threads(pull_block, row_blocks(vectors, 2**17))
    return pulled


def _plan_partitions(n_rows: int, k_neg: int) -> list[slice]:
    """Return the numbers of each partition's groups, among those of all partitions."""
    counts = np.rint(n_rows / k_neg * np.geomspace(1, _SPAN, _N_PARTITIONS))
    counts = counts.clip(max=n_rows // _FEWEST_ROWS).astype(np.intp)
    return [slice(*ends) for ends in pairwise(np.cumsum([0, *counts[counts > 1]]))]


def _spherical_k_means(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the mean directions of the groups, after some rounds from these."""
    ones, starts = np.ones(len(rows), np.float32), np.arange(len(rows) + 1)
    shape = groups.max() + 1, len(rows)
    for _ in range(_ROUNDS):
        means = unit(sparse.csc_array((ones, groups, starts), shape) @ rows)
        groups = (rows @ means.T).argmax(axis=1)
    return means
