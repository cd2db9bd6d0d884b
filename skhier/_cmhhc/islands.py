"""Join the islands of the neighbour graph by distance, and give the tree its heights.

A graph knows nothing of how far apart its islands are, and learned vectors spread out by mass. So
left alone, a large lineage is split before two small, unrelated ones are told apart.
"""

import numpy as np

from .._input.matrices import averaging_matrix
from .._tree.assemble import SortedMerges, merge_along_gaps, sort_merges
from .._tree.dendrogram import Dendrogram
from .._tree.heights import mean_dissimilarity
from .._tree.merges import count_leaves, sum_from_leaves, sum_from_root
from .linkage import average_linkage

# Distance overrules the graph only for a set of islands that is this many times farther from the
# rest, in mean squared distance, than it is wide. Lower also breaks up elongated classes.
_CLEAR_GAP = 1.6
# A small branch that is this many times farther from its sibling than its island is wide, is an
# island itself. Lower finds fainter rare classes, and also pulls out the fringes of common ones.
_RARE_GAP = 2.5
# One or two far rows are outliers, which stay with their nearest rows.
_FEWEST_RARE_ROWS = 3
# Joining m islands costs m^2, so only the clearest rare ones count.
_MOST_RARE_ISLANDS = 500
# The merges between islands span this much height. More makes the automatic cut coarser.
_TOP_SPAN = 0.5


def join_islands(
    children: np.ndarray, between_islands: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, int]:
    """Return the children, with the islands joined by distance, and the number of islands.

    The islands are linked by their mean squared distance. The branches of that tree which stand
    well apart are kept, and within them the graph's order holds. The time is O(n d + m^2 d) for
    m islands, of which there are at most 1,500.
    """
    tree = Dendrogram(children, np.arange(len(children)))
    island_of = _find_islands(tree, between_islands, points)
    m = island_of.max() + 1
    if m < 2:
        return children, 1
    averaging, sizes = averaging_matrix(island_of), np.bincount(island_of)
    means = (averaging @ points).astype(np.float64)
    squares = averaging @ np.einsum("ij,ij->i", points, points)
    distances = squares + squares[:, None] - 2 * means @ means.T
    first, second = np.indices((m, m)).reshape(2, -1)

    by_distance = Dendrogram(average_linkage(-distances, sizes), np.arange(m - 1))
    meeting = by_distance.lowest_common_ancestors(first, second)
    pairs, apart = (sizes[first] * sizes[second]).astype(np.float64), meeting >= 0
    totals = np.bincount(meeting[apart], (pairs * distances.ravel())[apart])
    heights = totals / np.bincount(meeting[apart], pairs[apart])
    parents = np.full(2 * m - 1, np.inf)
    parents[by_distance.children] = heights[:, None]
    is_clear = np.pad(parents[m:] > _CLEAR_GAP * heights, (m, 0))
    n_clear_above = sum_from_root(by_distance.children, is_clear)[m + meeting]

    members = np.unique(island_of, return_index=True)[1]
    by_graph = tree.lowest_common_ancestors(members[first], members[second]) / len(children)
    top = Dendrogram(
        average_linkage((2 * n_clear_above - by_graph).reshape(m, m), sizes), np.arange(m - 1)
    )
    line = tree.leaf_order[np.argsort(top.layout.starts[island_of[tree.leaf_order]], kind="stable")]
    across = top.lowest_common_ancestors(island_of[line[:-1]], island_of[line[1:]])
    inside = tree.lowest_common_ancestors(line[:-1], line[1:])
    return merge_along_gaps(line, np.where(across < 0, inside, len(children) + across)), int(m)


def order_merges(
    children: np.ndarray, n_islands: int, vectors: np.ndarray, points: np.ndarray
) -> SortedMerges:
    """Sort the merges, which decides every cut. The last ones in ``children`` join the islands.

    A merge's value is the mean of 1 - cos between its sides' learned vectors, and within an island
    that is its height. The merges between islands lie above, in the order of their plain distance.
    """
    values = mean_dissimilarity(children, vectors)
    heights = values.copy()
    if n_islands > 1:
        top = _squared_distances(children, points)[0][1 - n_islands :]
        base = heights[: 1 - n_islands].max(initial=0)
        heights[1 - n_islands :] = base + _TOP_SPAN * top / (top.max() or 1)
    return sort_merges(children, values, heights)


def _find_islands(tree: Dendrogram, between_islands: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return each row's island: one of the graph's, or a rare class that lies far from its own."""
    n, children, sizes = tree.n_leaves, tree.children, tree.layout.sizes
    across, within = _squared_distances(children, points)
    is_top = np.pad(between_islands, (n, 0))
    is_root = np.zeros(2 * n - 1, bool)
    is_root[children[between_islands]] = is_root[-1] = True
    is_root &= ~is_top
    roots = sum_from_root(children, is_root * np.arange(2 * n - 1)).astype(np.intp)

    to_sibling = np.zeros(2 * n - 1)
    to_sibling[children] = across[:, None]
    gaps = to_sibling / np.maximum(within[roots], within).clip(1e-12)
    is_rare = (gaps > _RARE_GAP) & (sizes >= _FEWEST_RARE_ROWS) & (5 * sizes < sizes[roots])
    is_rare &= ~is_top
    is_rare &= sum_from_root(children, is_rare) == 1
    is_rare[np.argsort(-gaps * is_rare)[_MOST_RARE_ISLANDS:]] = False
    rare = sum_from_root(children, is_rare * np.arange(2 * n - 1))
    return np.unique(np.where(rare > 0, rare, roots)[:n], return_inverse=True)[1]


def _squared_distances(children: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean squared distance across each merge, and within each node."""
    n, sizes = len(points), count_leaves(children).astype(np.float64)
    squares = np.pad(np.einsum("ij,ij->i", points, points, dtype=np.float64), (0, n - 1))
    mean_squares = sum_from_leaves(children, squares) / sizes
    products = 1 - mean_dissimilarity(children, points)
    across = (mean_squares[children].sum(axis=1) - 2 * products).clip(0)
    totals = sum_from_leaves(children, np.pad(across * sizes[children].prod(axis=1), (n, 0)))
    return across, totals / (sizes * (sizes - 1) / 2).clip(1)
