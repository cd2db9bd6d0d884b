"""The order in which a tree's splits are made, from the coarsest level to the finest."""

import heapq

import numpy as np

from .splits import Splits


def measure_strengths(splits: Splits, points: np.ndarray, is_guided: bool) -> np.ndarray:
    """Return ``log(d^2 sqrt(size))`` for each split, whose sides' means are ``d`` apart.

    Ward's full weight on size would halve a large lineage before it parted two small ones, and so
    would heights in learned vectors. Only a guided tree's heights know more than the points do, so
    there the size is divided by the split's rank from the top. No split comes out stronger than
    the one above it.
    """
    tree = splits.tree
    starts, sizes = tree.layout.starts[splits.sides], tree.layout.sizes[splits.sides]
    sums = np.pad(points[tree.leaf_order].cumsum(axis=0, dtype=np.float64), [(1, 0), (0, 0)])
    means = (sums[starts + sizes] - sums[starts]) / sizes[:, :, None]
    squares = ((means[:, 0] - means[:, 1]) ** 2).sum(axis=1)
    ranks = tree.n_leaves - 1 - tree.lowest_common_ancestors(*tree.leaf_order[starts.T])
    strengths = np.log(squares.clip(1e-12) / np.sqrt(ranks**is_guided * (1 / sizes).sum(axis=1)))
    return _pool_strengths(strengths, splits.parents)


def _pool_strengths(strengths: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Average each split with stronger ones below it, until none is stronger than its parent.

    This is isotonic regression on a tree, as in the weakest-link pruning of decision trees.
    """
    means, counts = strengths.copy(), np.ones(len(strengths))
    heaps: list[list[tuple[float, int]]] = [[] for _ in range(len(strengths) + 1)]
    for split in reversed(range(len(strengths))):
        below = heaps[split]
        while below and -below[0][0] > means[split]:
            other = heapq.heappop(below)[1]
            counts[split] += counts[other]
            means[split] += (means[other] - means[split]) * counts[other] / counts[split]
        for entry in [*below, (-means[split], split)]:
            heapq.heappush(heaps[parents[split]], entry)
    for split in range(1, len(means)):
        means[split] = min(means[split], means[parents[split]])
    return means
