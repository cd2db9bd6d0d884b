"""The tree of a taxonomy, in which every group is one branch and every row is a leaf.

A tree is handled here as its leaves in a line, with a height for each gap between neighbours.
"""

import numpy as np
from scipy.cluster.hierarchy import linkage

from .._neighbors import nearest_neighbors
from .._tree.assemble import merge_along_gaps
from .._tree.dendrogram import Dendrogram
from .._tree.merges import strictly_increasing
from .groups import Groups

# The pairs of rows that say how high two siblings meet, and those for all siblings of one parent.
# More are more exact, and slow down an edit.
_PAIRS, _PAIRS_IN_ALL = 64, 2**19
# Merges that rise above their group's own are pressed into these shares of its height.
_LOW, _HIGH = 0.8, 0.95
# A branch keeps the views' support for the one that it stands for, if their sizes are this close.
_LIKE_SIZE = 0.8
_MOST_LINKED = 2000  # rows of a new group; the cost is quadratic


def gather_groups(tree: Dendrogram, groups: Groups) -> tuple[Dendrogram, np.ndarray]:
    """Return the tree rebuilt so that each group is a branch, and those nodes, in O(n log n).

    The rows of a finest group meet in the order in which they do in ``tree``. Siblings are joined
    by average linkage on the heights at which their rows meet there.
    """
    rows = np.lexsort((tree.layout.starts[: tree.n_leaves], groups.labels))
    firsts = np.append(0, np.cumsum(np.bincount(groups.labels)))[groups.members.argmax(axis=1)]
    held = [rows[first : first + size] for first, size in zip(firsts, groups.sizes, strict=True)]
    nodes = np.array([tree.common_ancestor(part) for part in held])
    if (tree.layout.sizes[nodes] == groups.sizes).all():
        return tree, nodes

    line, gaps, origins, depths = _line_up(tree, groups, held)
    order = np.lexsort((-depths, gaps))  # of equal heights, those inside a group come first
    children = merge_along_gaps(line, np.argsort(order))
    gathered = Dendrogram(children, strictly_increasing(gaps[order]), tree.names)
    if tree.view_support is not None:
        sizes = np.sort([gathered.sizes, tree.sizes[origins[order]]], axis=0)
        support = tree.view_support[origins[order]] * (sizes[0] >= _LIKE_SIZE * sizes[1])[:, None]
        gathered = Dendrogram(children, gathered.heights, tree.names, tree.view_names, support)
    return gathered, np.array([gathered.common_ancestor(part) for part in held])


def extend_tree(
    tree: Dendrogram, points: np.ndarray, labels: np.ndarray, names: tuple[str, ...] | None
) -> Dendrogram:
    """Add the later rows of ``points``, each beside the nearest earlier row with its label.

    The rows of a new label form a branch of their own, by Ward's linkage, which joins at the root.
    """
    n, top = tree.n_leaves, tree.heights[-1]
    lines, gaps = [tree.leaf_order], [tree.heights[tree.layout.gaps]]
    anchors = np.arange(len(labels))
    for label in np.unique(labels[n:]):
        rows = np.flatnonzero(labels == label)
        hosts = rows[rows < n]
        if not len(hosts):
            hosts = rows[:: 1 + len(rows) // _MOST_LINKED]
            order, heights = _link_by_ward(points[hosts])
            lines.append(hosts[order])
            gaps.append(np.append(top, _LOW * top * heights))
        if len(guests := np.setdiff1d(rows, hosts)):
            nearest = nearest_neighbors(points[hosts], 1, queries=points[guests])[0]
            anchors[guests] = hosts[nearest[:, 0]]

    hosts, between = np.concatenate(lines), np.concatenate(gaps)
    places = np.empty(len(labels), np.intp)
    places[hosts] = np.arange(len(hosts))
    line = np.lexsort((anchors != np.arange(len(labels)), places[anchors]))
    at = places[anchors[line]]
    crosses = at[1:] != at[:-1]
    sides = np.concatenate([[np.inf], between, [np.inf]])
    heights = np.where(crosses, sides[at[1:]], _HIGH * np.minimum(sides[1:], sides[:-1])[at[1:]])
    order = np.lexsort((crosses, heights))
    support = tree.view_support
    if support is not None:
        is_old = (crosses & (at[1:] < n))[order]
        support = np.zeros((len(order), support.shape[1]))
        support[is_old] = tree.view_support
    # Rows at one host tie, so that they join in balanced order.
    ranks = 2 * np.unique(heights, return_inverse=True)[1] + crosses
    children = merge_along_gaps(line, ranks)
    return Dendrogram(
        children, strictly_increasing(heights[order]), names, tree.view_names, support
    )


def reorder_leaves(
    tree: Dendrogram, leaves: np.ndarray, names: tuple[str, ...] | None
) -> Dendrogram:
    """Return the same tree, in which leaf ``leaves[i]`` has the number ``i``."""
    numbers = np.append(np.argsort(leaves), np.arange(tree.n_leaves, 2 * tree.n_leaves - 1))
    if names is None and tree.names is not None:
        names = tuple(tree.names[leaf] for leaf in leaves)
    children = numbers[tree.children]
    return Dendrogram(children, tree.heights, names, tree.view_names, tree.view_support)


def _line_up(tree: Dendrogram, groups: Groups, held: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    """Return the leaves, and for each gap its height, its merge in ``tree`` and its depth."""
    line = np.empty(tree.n_leaves, np.intp)
    gaps, (origins, depths) = np.empty(len(line) - 1), np.empty((2, len(line) - 1), np.intp)
    spans = {-1: (0, len(line), np.inf, 0)}  # start, stop, height at which it joins, depth
    for group in range(-1, len(held)):
        start, stop, ceiling, depth = spans[group]
        subgroups = np.flatnonzero(groups.parents == group)
        if not len(subgroups):
            line[start:stop], own = held[group], np.arange(start, stop - 1)
            origins[own] = _meet(tree, held[group])
            gaps[own], depths[own] = _press_below(tree.heights[origins[own]], ceiling), depth
            continue
        order, heights, merges = _link_siblings(tree, [held[child] for child in subgroups])
        edges = start + np.cumsum([0, *(len(held[child]) for child in subgroups[order])])
        own = edges[1:-1] - 1
        gaps[own], origins[own], depths[own] = _press_below(heights, ceiling), merges, depth
        sides = np.concatenate([[ceiling], gaps[own], [ceiling]])
        for place, child in enumerate(subgroups[order]):
            spans[child] = edges[place], edges[place + 1], sides[place : place + 2].min(), depth + 1
    return line, gaps, origins, depths


def _meet(tree: Dendrogram, rows: np.ndarray) -> np.ndarray:
    """Return the merge that joins each row to the next, for rows in the order of the leaves."""
    places = tree.layout.starts[rows]
    return np.maximum.reduceat(tree.layout.gaps[: places[-1]], places[:-1])


def _link_siblings(tree: Dendrogram, held: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    """Return the siblings' order, and for each gap its height and its usual merge in ``tree``."""
    if len(held) == 1:
        return np.zeros(1, np.intp), np.zeros(0), np.zeros(0, np.intp)
    first, second = np.triu_indices(len(held), 1)
    n_pairs = np.clip(_PAIRS_IN_ALL // len(first), 1, _PAIRS)
    shares = (np.arange(n_pairs) + 0.5) / n_pairs
    picked = np.array([rows[(shares * len(rows)).astype(np.intp)] for rows in held])
    partners = picked[:, np.random.default_rng(0).permutation(n_pairs)]
    merges = tree.lowest_common_ancestors(picked[first].ravel(), partners[second].ravel())
    linked = linkage(tree.heights[merges].reshape(-1, n_pairs).mean(axis=1), "average")
    # The earlier sibling goes left, so that the leaves follow the paths as far as they can.
    earliest = list(range(len(held)))
    for merge in linked:
        merge[:2] = sorted(merge[:2], key=lambda node: earliest[int(node)])
        earliest.append(earliest[int(merge[0])])
    over = Dendrogram.from_linkage(linked)
    order = over.leaf_order
    merges = tree.lowest_common_ancestors(picked[order[:-1]].ravel(), partners[order[1:]].ravel())
    usual = np.sort(merges.reshape(-1, n_pairs))[:, n_pairs // 2]
    return order, over.heights[over.layout.gaps], usual


def _press_below(heights: np.ndarray, ceiling: float) -> np.ndarray:
    """Lower the highest merges until all are under the ceiling, and keep their order."""
    if not len(heights) or heights.max() < ceiling:
        return heights
    low = _LOW * ceiling
    shares = (heights - low).clip(0) / ((heights.max() - low) or 1)
    return np.minimum(heights, low + shares * (_HIGH * ceiling - low))


def _link_by_ward(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows' order, and the heights of the gaps as shares of the greatest."""
    if len(points) == 1:
        return np.zeros(1, np.intp), np.zeros(0)
    tree = Dendrogram.from_linkage(linkage(points, "ward"))
    return tree.leaf_order, tree.heights[tree.layout.gaps] / (tree.heights[-1] or 1)
