"""Join separated clusters by plain distance, and give the tree its heights.

A graph knows nothing of how far apart its pieces are, and learned vectors spread out by mass. So
left alone, a large lineage is split before two small, unrelated ones are told apart, and a far
outlier hides among its nearest rows.
"""

import numpy as np
from scipy import sparse

from .._input.matrices import averaging_matrix
from .._tree.across import sum_across
from .._tree.assemble import SortedMerges, follow_to_ends, hang_clusters, sort_merges
from .._tree.heights import mean_dissimilarity
from .._tree.merges import LeafLayout, count_leaves, lay_out_leaves, sum_from_leaves, sum_from_root
from .linkage import Linkage, average_linkage, squared_distances

# Distance overrules the graph only for a set of clusters that is this many times as far from the
# rest, in mean squared distance, as it is wide. The first value holds for clean rows, whose graph
# falls into pieces. Among noisy rows it would take isolated groups out of their families.
_CLEAR_GAP = 1.3, 2.0
# A branch of s rows is a cluster of its own if it is 1.6 + 8 / s^2 times as far away as its
# cluster is wide. Lower values also pull out the fringes of common classes.
_GAP, _GAP_OF_ONE_ROW = 1.6, 8.0
# Joining m clusters costs m^2, so only the farthest such branches count.
_MOST_FAR_BRANCHES = 500
# The merges between separated clusters span this much height.
_TOP_SPAN = 0.25


def join_separated(linkage: Linkage, points: np.ndarray) -> Linkage:
    """Take out far branches, and join all separated clusters by their mean squared distance.

    Only sets of clusters that stand well apart are kept, and within them the graph's order holds.
    The time is O(n d + m^2 d) for m clusters, of which there are at most 1,300.
    """
    cluster_of = _find_clusters(linkage, points)
    sizes, layout = np.bincount(cluster_of), lay_out_leaves(linkage.children)
    if len(sizes) < 2:
        return linkage
    by_graph = _meetings(layout, np.unique(cluster_of, return_index=True)[1]) / len(points)
    gap = np.interp(linkage.noise, (0, 1), _CLEAR_GAP)
    by_distance = _count_clear_sets(squared_distances(points, cluster_of), sizes, gap)
    top = average_linkage(by_distance - by_graph, sizes)
    return Linkage(hang_clusters(top, cluster_of, layout), len(sizes) - 1, linkage.noise)


def order_merges(
    children: np.ndarray, n_separated: int, vectors: np.ndarray, points: np.ndarray
) -> SortedMerges:
    """Sort the merges, which decides every cut.

    A merge's value is the mean of 1 - cos between its sides' learned vectors, and so is its height.
    Only the last ``n_separated`` lie above all others, in the order of their plain distance.
    """
    values = mean_dissimilarity(children, vectors)
    heights = values.copy()
    if n_separated:
        top = _across_and_within(children, points)[0][-n_separated:]
        floor = values[:-n_separated].max(initial=0)
        heights[-n_separated:] = floor + _TOP_SPAN * top / (top.max() or 1)
    return sort_merges(children, values, heights)


def _count_clear_sets(distances: np.ndarray, sizes: np.ndarray, gap: float) -> np.ndarray:
    """Link the clusters by distance, and count for each pair the clear branches that hold both."""
    m, children = len(sizes), average_linkage(-distances, sizes)
    n_pairs = sum_from_leaves(children, np.pad(sizes, (0, m - 1)))[children].prod(axis=1)
    heights = sum_across(sparse.coo_array(np.outer(sizes, sizes) * distances), children) / n_pairs
    parents = np.full(2 * m - 1, np.inf)
    parents[children] = heights[:, None]
    is_clear = np.pad(parents[m:] > gap * heights, (m, 0))
    return sum_from_root(children, is_clear)[m + _meetings(lay_out_leaves(children), np.arange(m))]


def _meetings(layout: LeafLayout, leaves: np.ndarray) -> np.ndarray:
    """Return the merge at which each two of these leaves meet, with -1 on the diagonal."""
    m = len(leaves)
    return layout.lowest_common_ancestors(leaves.repeat(m), np.tile(leaves, m)).reshape(m, m)


def _find_clusters(linkage: Linkage, points: np.ndarray) -> np.ndarray:
    """Return each row's cluster: a piece of the graph, or a small branch far from its piece."""
    children, n = linkage.children, len(points)
    sizes, links = count_leaves(children), np.arange(2 * n - 1)
    firm = children[: n - 1 - linkage.n_separated]
    links[firm] = n + np.arange(len(firm))[:, None]
    roots = follow_to_ends(links)

    piece_of = np.unique(roots[:n], return_inverse=True)[1]
    averaging = averaging_matrix(piece_of)
    offsets = (averaging @ points)[piece_of] - points
    squares = np.einsum("ij,ij->i", offsets, offsets)
    capped = squares.clip(0, 2 * (averaging @ squares)[piece_of])  # one outlier may hide the next
    spreads = np.zeros(2 * n - 1)
    spreads[roots[:n]] = (averaging @ capped)[piece_of]

    # The sibling of an outlier is far from it too, so a branch must also be far from its piece.
    across, within = _across_and_within(children, points)
    gaps = sum_from_leaves(children, np.pad(squares, (0, n - 1))) / sizes + spreads[roots]
    gaps[children] = np.minimum(gaps[children], across[:, None])
    gaps /= np.maximum(2 * spreads[roots], within).clip(1e-12)
    gaps *= (gaps > _GAP + _GAP_OF_ONE_ROW / sizes**2) & (5 * sizes < sizes[roots])
    far = np.flatnonzero(gaps)
    far = far[np.argsort(-gaps[far])[:_MOST_FAR_BRANCHES]]
    links[far] = far
    return np.unique(follow_to_ends(links)[:n], return_inverse=True)[1]


def _across_and_within(children: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean squared distance across each merge, and within each node."""
    n, sizes = len(points), count_leaves(children).astype(np.float64)
    squares = np.pad(np.einsum("ij,ij->i", points, points, dtype=np.float64), (0, n - 1))
    mean_squares = sum_from_leaves(children, squares) / sizes
    products = 1 - mean_dissimilarity(children, points)
    across = (mean_squares[children].sum(axis=1) - 2 * products).clip(0)
    totals = sum_from_leaves(children, np.pad(across * sizes[children].prod(axis=1), (n, 0)))
    return across, totals / (sizes * (sizes - 1) / 2).clip(1)
