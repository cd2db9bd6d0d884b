"""From merges in any bottom-up order to the sorted merges of a ``Dendrogram``."""

from typing import NamedTuple

import numpy as np

from .._jit import light_kernel
from .merges import LeafLayout, as_kernel_input, lay_out_leaves, reorder_merges, strictly_increasing


class SortedMerges(NamedTuple):
    """Merges in the order of their heights."""

    children: np.ndarray
    heights: np.ndarray  # strictly increasing
    values: np.ndarray  # as measured, before they were made monotone


def sort_merges(
    children: np.ndarray, values: np.ndarray, heights: np.ndarray | None = None
) -> SortedMerges:
    """Raise each merge to at least its children's value, then sort. The shape is kept.

    If ``heights`` are given, they are raised and sorted instead, and the values only follow them.
    """
    children, values = as_kernel_input(children), np.asarray(values, np.float64)
    monotone = raise_to_children(children, values if heights is None else heights)
    order = np.argsort(monotone, kind="stable")
    return SortedMerges(
        reorder_merges(children, order), strictly_increasing(monotone[order]), values[order]
    )


def raise_to_children(children: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return, for each merge, the largest value at or below it."""
    raised = np.array(values, np.float64)
    _raise_in_place(as_kernel_input(children), raised)
    return raised


def balance_ties(children: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rebuild each connected set of merges with equal values as a balanced tree.

    All other branches and the order of the leaves are kept. Returns the new children and their
    values, bottom-up, for ``sort_merges``.

    Examples
    --------
    >>> balance_ties(np.array([[0, 1], [4, 2], [5, 3]]), np.zeros(3))[0].tolist()
    [[0, 1], [2, 3], [4, 5]]
    """
    children, values = np.asarray(children, np.intp), np.asarray(values, np.float64)
    tops = _tops_of_ties(children, values)
    if np.bincount(tops).max() < 3:
        return children, values
    layout = lay_out_leaves(children)
    return merge_along_gaps(layout.order, tops[layout.gaps]), values[np.sort(tops)]


def merge_along_gaps(order: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Join neighbours on a line, narrowest gap first and equal gaps in balanced order.

    ``gaps[p]`` separates the leaves ``order[p]`` and ``order[p + 1]``. Returns children, in
    O(n log n).
    """
    # Among equal gaps, those whose rank has few trailing zeros go first, as in a knockout draw.
    by_width = np.argsort(gaps, kind="stable")
    widths = gaps[by_width]
    rank = np.arange(1, len(gaps) + 1) - np.searchsorted(widths, widths)
    sequence = by_width[np.lexsort((rank & -rank, widths))]
    children = np.empty((len(gaps), 2), np.intp)
    _close_gaps(sequence, np.array(order, np.intp), np.arange(len(order)), children)
    return children


def hang_clusters(top: np.ndarray, cluster_of: np.ndarray, lower: LeafLayout) -> np.ndarray:
    """Return the tree that joins clusters as the children ``top`` do, and is ``lower`` in each.

    A cluster need not be a branch of ``lower``.
    """
    above = lay_out_leaves(top)
    line = lower.order[np.argsort(above.starts[cluster_of[lower.order]], kind="stable")]
    across = above.lowest_common_ancestors(cluster_of[line[:-1]], cluster_of[line[1:]])
    inside = lower.lowest_common_ancestors(line[:-1], line[1:])
    return merge_along_gaps(line, np.where(across < 0, inside, len(line) + across))


def _tops_of_ties(children: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each merge, the highest merge that it reaches through merges of its own value."""
    n = len(children) + 1
    parents = np.full(2 * n - 1, n - 2)
    parents[children] = np.arange(n - 1)[:, None]
    return follow_to_ends(np.where(values[parents[n:]] == values, parents[n:], np.arange(n - 1)))


def follow_to_ends(links: np.ndarray) -> np.ndarray:
    """Follow the links from each entry to one that links to itself, in O(n log n)."""
    while not np.array_equal(further := links[links], links):
        links = further
    return links


@light_kernel
def _raise_in_place(children: np.ndarray, values: np.ndarray) -> None:
    n = len(children) + 1
    for row in range(n - 1):
        for side in range(2):
            child = children[row, side] - n
            if child >= 0 and values[child] > values[row]:
                values[row] = values[child]


@light_kernel
def _close_gaps(
    sequence: np.ndarray, node_at: np.ndarray, other_end: np.ndarray, children: np.ndarray
) -> None:
    """Join runs of leaves. ``node_at`` and ``other_end`` are valid at both ends of each run."""
    for row in range(len(sequence)):
        gap = sequence[row]
        children[row, 0], children[row, 1] = node_at[gap], node_at[gap + 1]
        first, last = other_end[gap], other_end[gap + 1]
        other_end[first], other_end[last] = last, first
        node_at[first] = node_at[last] = len(node_at) + row
