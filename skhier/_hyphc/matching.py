"""Approximate average linkage on a sparse similarity graph, in rounds of disjoint merges."""

import numpy as np
from scipy import sparse

from .._jit import kernel

# A merge waits for a later round while either side has a link this much stronger. Nearer to 1
# the tree is closer to exact average linkage, in more rounds.
_PATIENCE = 1.5
# A round that would merge a smaller share of the linked clusters stops waiting. A higher share
# means fewer rounds and a rougher tree.
_LEAST_PROGRESS = 0.05


def link_graph(graph: sparse.csr_array) -> np.ndarray:
    """Return the children of a tree over the nodes of a symmetric, non-negative graph.

    Two clusters are as similar as the sum of the edges between them, over the product of their
    sizes. Each round merges a greedy matching of nearly best pairs. Unconnected pieces join last,
    in balanced order. There are O(log n) rounds, each linear in the edges that remain.
    """
    n = graph.shape[0]
    nodes, sizes = np.arange(n), np.ones(n)
    merges = []
    while len(nodes) > 1:
        pairs = _choose_pairs(graph, sizes)
        merges.append(nodes[pairs])
        nodes[pairs[:, 0]] = 2 * n - len(nodes) + np.arange(len(pairs))
        kept = np.ones(len(nodes), bool)
        kept[pairs[:, 1]] = False
        group = np.cumsum(kept) - 1
        group[pairs[:, 1]] = group[pairs[:, 0]]
        nodes, sizes = nodes[kept], np.bincount(group, sizes)
        graph = _contract(graph, group.astype(graph.indices.dtype), len(nodes))
    return np.concatenate(merges)


def _choose_pairs(graph: sparse.csr_array, sizes: np.ndarray) -> np.ndarray:
    edges = np.asarray(graph.indptr, np.intp), np.asarray(graph.indices, np.intp), graph.data
    favourite, strongest = _strongest_links(*edges, sizes)
    linked = np.argsort(-strongest, kind="stable")[: np.count_nonzero(strongest)]
    if len(linked) == 0:
        return np.arange(len(sizes) // 2 * 2).reshape(-1, 2)
    pairs = _match(*edges, sizes, linked, strongest / _PATIENCE)
    if 2 * len(pairs) >= _LEAST_PROGRESS * len(linked):
        return pairs
    pairs = _match(*edges, sizes, linked, np.zeros_like(strongest))
    # What is left are the spokes of stars: those with the same hub pair up.
    spokes = linked[~np.isin(linked, pairs)]
    spokes = spokes[np.argsort(favourite[spokes], kind="stable")]
    hubs = favourite[spokes]
    rank = np.arange(len(spokes)) - np.searchsorted(hubs, hubs)
    second = np.flatnonzero(rank % 2)
    return np.concatenate([pairs, np.column_stack([spokes[second - 1], spokes[second]])])


def _contract(graph: sparse.csr_array, group: np.ndarray, n_groups: int) -> sparse.csr_array:
    """Sum the edges between groups. Those inside a group end up on the diagonal, unread."""
    n = len(group)
    by_column = sparse.csr_array((graph.data, group[graph.indices], graph.indptr), (n, n_groups))
    members = sparse.csr_array((np.ones(n), (group, np.arange(n, dtype=group.dtype))))
    return members @ by_column


@kernel
def _strongest_links(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    favourite, strongest = np.arange(len(sizes)), np.zeros(len(sizes))
    for node in range(len(sizes)):
        for entry in range(indptr[node], indptr[node + 1]):
            other = indices[entry]
            mean = data[entry] / (sizes[node] * sizes[other])
            if other != node and mean > strongest[node]:
                favourite[node], strongest[node] = other, mean
    return favourite, strongest


@kernel
def _match(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    sizes: np.ndarray,
    sequence: np.ndarray,
    demands: np.ndarray,
) -> np.ndarray:
    """Give each node in turn its strongest free neighbour, if that meets both their demands."""
    free = np.ones(len(sizes), np.bool_)
    pairs, count = np.empty((len(sizes) // 2, 2), np.intp), 0
    for node in sequence:
        if not free[node]:
            continue
        partner, best = -1, 0.0
        for entry in range(indptr[node], indptr[node + 1]):
            other = indices[entry]
            if free[other] and other != node:
                mean = data[entry] / (sizes[node] * sizes[other])
                if mean > best and mean >= max(demands[node], demands[other]):
                    partner, best = other, mean
        if partner >= 0:
            free[node] = free[partner] = False
            pairs[count, 0], pairs[count, 1] = node, partner
            count += 1
    return pairs[:count]
