"""Join the islands of the neighbour graph by distance, and give the tree its heights.

A graph knows nothing of how far apart its islands are, and learned vectors spread out by mass. So
left alone, a large lineage is split before two small, unrelated ones are told apart.
"""

import numpy as np
from scipy import sparse

from .._input.matrices import averaging_matrix
from .._tree.across import sum_across
from .._tree.assemble import SortedMerges, merge_along_gaps, sort_merges
from .._tree.heights import mean_dissimilarity
from .._tree.merges import LeafLayout, count_leaves, lay_out_leaves, sum_from_leaves, sum_from_root
from .linkage import Linkage, average_linkage

# Distance overrules the graph only for a set of islands that is this many times farther from the
# rest, in mean squared distance, than it is wide. Lower lets noise in the distances decide.
_CLEAR_GAP = 1.3
# A small branch that is this many times farther from its sibling than its island is wide, is an
# island itself. Lower finds fainter rare classes, and also pulls out the fringes of common ones.
_RARE_GAP = 2.5
# One or two far rows are outliers, which stay with their nearest rows.
_FEWEST_RARE_ROWS = 3
# Joining m islands costs m^2, so only the clearest rare ones count.
_MOST_RARE_ISLANDS = 500
# The loose merges span this much height. More makes the automatic cut coarser.
_TOP_SPAN = 0.25


def join_islands(linkage: Linkage, points: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the children with the islands joined by distance, and how many last merges are loose.

    The islands are linked by their mean squared distance. The branches of that tree which stand
    well apart are kept, and within them the graph's order holds. The time is O(n d + m^2 d) for
    m islands, of which there are at most 1,500.
    """
    children, n_merges = linkage.children, len(linkage.children)
    island_of = _find_islands(children, linkage.n_between_islands, points)
    sizes, layout = np.bincount(island_of), lay_out_leaves(children)
    if len(sizes) < 2:
        return children, linkage.n_loose
    members = np.unique(island_of, return_index=True)[1]
    by_graph = _meetings(layout, members) / n_merges
    top = lay_out_leaves(average_linkage(2 * _clear_branches(island_of, points) - by_graph, sizes))

    line = layout.order[np.argsort(top.starts[island_of[layout.order]], kind="stable")]
    across = top.lowest_common_ancestors(island_of[line[:-1]], island_of[line[1:]])
    inside = layout.lowest_common_ancestors(line[:-1], line[1:])
    gaps = np.where(across < 0, inside, n_merges + across)
    return merge_along_gaps(line, gaps), int((gaps >= n_merges - linkage.n_loose).sum())


def order_merges(
    children: np.ndarray, n_loose: int, vectors: np.ndarray, points: np.ndarray
) -> SortedMerges:
    """Sort the merges, which decides every cut. The last ``n_loose`` in ``children`` are loose.

    A merge's value is the mean of 1 - cos between its sides' learned vectors, and that is the
    height of a firm merge. The loose ones lie above, in the order of their plain distance.
    """
    values = mean_dissimilarity(children, vectors)
    heights = values.copy()
    if n_loose:
        top = _squared_distances(children, points)[0][-n_loose:]
        heights[-n_loose:] = values[:-n_loose].max(initial=0) + _TOP_SPAN * top / (top.max() or 1)
    return sort_merges(children, values, heights)


def _clear_branches(island_of: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Link the islands by distance, and count for each pair the clear branches that hold both."""
    averaging, sizes = averaging_matrix(island_of), np.bincount(island_of)
    means = (averaging @ points).astype(np.float64)
    squares = averaging @ np.einsum("ij,ij->i", points, points)
    distances = squares + squares[:, None] - 2 * means @ means.T
    m, children = len(sizes), average_linkage(-distances, sizes)

    n_pairs = sum_from_leaves(children, np.pad(sizes, (0, m - 1)))[children].prod(axis=1)
    heights = sum_across(sparse.coo_array(np.outer(sizes, sizes) * distances), children) / n_pairs
    parents = np.full(2 * m - 1, np.inf)
    parents[children] = heights[:, None]
    is_clear = np.pad(parents[m:] > _CLEAR_GAP * heights, (m, 0))
    meetings = _meetings(lay_out_leaves(children), np.arange(m))
    return sum_from_root(children, is_clear)[m + meetings]


def _meetings(layout: LeafLayout, leaves: np.ndarray) -> np.ndarray:
    """Return the merge at which each two of these leaves meet, with -1 on the diagonal."""
    m = len(leaves)
    return layout.lowest_common_ancestors(leaves.repeat(m), np.tile(leaves, m)).reshape(m, m)


def _find_islands(children: np.ndarray, n_between: int, points: np.ndarray) -> np.ndarray:
    """Return each row's island: one of the graph's, or a rare class that lies far from its own."""
    n, sizes = len(points), count_leaves(children)
    across, within = _squared_distances(children, points)
    is_top = np.arange(2 * n - 1) >= 2 * n - 1 - n_between
    is_root = np.zeros(2 * n - 1, bool)
    is_root[children[is_top[n:]]] = is_root[-1] = True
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
