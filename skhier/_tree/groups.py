"""A tree over given groups of leaves."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from sklearn.utils import gen_batches

from .merges import LeafLayout

_BLOCK_VALUES = 2**21  # held at a time; more take memory and save little time


def link_groups(
    children: np.ndarray, heights: np.ndarray, layout: LeafLayout, groups: np.ndarray
) -> np.ndarray:
    """Return the average linkage of the mean heights at which groups meet. Group -1 is left out.

    With ``l`` and ``r`` the shares of each group under a merge's two children, the mean heights
    are the sum over the merges of ``height * (outer(l, r) + outer(r, l))``.
    """
    n, sizes = len(groups), np.bincount(groups[groups >= 0])
    # Sorted by group and then by position, a group's leaves under any node are one run.
    keys = np.sort(groups * n + layout.starts[:n])
    meetings = np.zeros((len(sizes), len(sizes)))
    for merges in gen_batches(n - 1, max(1, _BLOCK_VALUES // len(sizes))):
        first, second = children[merges].T
        edges = layout.starts[[first, second, second]]
        edges[2] += layout.sizes[second]
        before = np.searchsorted(keys, edges[:, None] + n * np.arange(len(sizes))[:, None])
        left, right = np.diff(before, axis=0) / sizes[:, None]
        meetings += (left * heights[merges]) @ right.T
    return linkage(squareform(meetings + meetings.T, checks=False), "average")
