"""Merge the nodes of a sparse graph into fewer clusters, in rounds of disjoint pairs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._jit import light_kernel

# Each round tries this share of the clusters' best links, strongest first. A lower share is nearer
# to merging one pair at a time, and takes more rounds.
_TRIED_SHARE = 0.5
# A round that merges less than this share of the clusters has stalled.
_STALLED_SHARE = 0.03


class Coarse(NamedTuple):
    """The merges so far, and the m clusters that they leave."""

    children: np.ndarray  # (n - m, 2)
    nodes: np.ndarray  # (m,) each cluster's node
    cluster_of: np.ndarray  # (n,)
    graph: sparse.csr_array  # (m, m) summed weights, with those inside a cluster on the diagonal


def coarsen(
    graph: sparse.csr_array,
    most: int,
    bridge: Callable[[np.ndarray], sparse.csr_array] | None = None,
    by_size: bool = False,
) -> Coarse:
    """Merge the pairs with the highest w(a, b) / (degree(a) degree(b)), until ``most`` are left.

    That is the rule of Paris (Bonald et al., 2018, https://arxiv.org/abs/1806.01664). With
    ``by_size``, sizes take the place of degrees, which is average linkage. Each round shrinks the
    graph by a fixed share, so the time is linear in its edges. Once most clusters are whole pieces
    of the graph, ``bridge`` gets each node's cluster and returns further edges between them.
    Without it, the pieces join last, in balanced order.
    """
    n = graph.shape[0]
    children, nodes, cluster_of = [np.empty((0, 2), np.intp)], np.arange(n), np.arange(n)
    stalled = False
    while (count := len(nodes)) > most:
        masses = np.bincount(cluster_of) if by_size else graph.sum(axis=1)
        partners, strengths = np.zeros(count, np.intp), np.zeros(count, graph.dtype)
        _find_best(graph.data, graph.indices, graph.indptr, 1 / masses, partners, strengths)
        linked = np.count_nonzero(strengths)
        if bridge is not None and linked < count / 4:
            graph = graph + bridge(cluster_of)
            continue
        tried = np.argsort(-strengths / masses)[
            : max(1, linked if stalled else int(linked * _TRIED_SHARE))
        ]
        if not linked:
            tried, partners = np.arange(1, count, 2), np.arange(count) - 1
        into, pairs = np.arange(count), np.empty((count - most, 2), np.intp)
        made = _merge_pairs(tried, partners, nodes, 2 * n - count, stalled, into, pairs)
        children.append(pairs[:made].copy())
        stalled, kept = made < _STALLED_SHARE * linked, into == np.arange(count)
        into, nodes = (np.cumsum(kept) - 1)[into], nodes[kept]
        cluster_of, graph = into[cluster_of], contract(graph, into)
    return Coarse(np.vstack(children), nodes, cluster_of, graph)


def contract(graph: sparse.csr_array, into: np.ndarray) -> sparse.csr_array:
    """Return the graph of the clusters in ``into``, with inner weights on the diagonal."""
    count, index = into.max() + 1, graph.indices.dtype
    parts = graph.data, into.astype(index)[graph.indices], graph.indptr
    members = (
        np.ones(len(into), np.float32),
        (into.astype(index), np.arange(len(into), dtype=index)),
    )
    return sparse.csr_array(members) @ sparse.csr_array(parts, (len(into), count))


@light_kernel
def _find_best(
    weights: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    factors: np.ndarray,
    partners: np.ndarray,
    strengths: np.ndarray,
) -> None:
    for row in range(len(partners)):
        for entry in range(starts[row], starts[row + 1]):
            strength = weights[entry] * factors[columns[entry]]
            if strength > strengths[row] and columns[entry] != row:
                partners[row], strengths[row] = columns[entry], strength


@light_kernel
def _merge_pairs(
    tried: np.ndarray,
    partners: np.ndarray,
    nodes: np.ndarray,
    first_node: int,
    stalled: bool,
    into: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """Merge each tried cluster into its partner, unless either has merged in this round.

    Around a hub that would take a round for each spoke, so after a stall the spokes pair up.
    """
    made, waiting = 0, np.full(len(nodes), -1)
    for ours in tried:
        theirs = hub = into[partners[ours]]
        if stalled and nodes[ours] < first_node <= nodes[hub]:
            theirs = waiting[hub]
            if theirs < 0 or nodes[theirs] >= first_node:
                waiting[hub] = ours
                continue
        if nodes[ours] < first_node and nodes[theirs] < first_node:
            pairs[made, 0], pairs[made, 1] = nodes[ours], nodes[theirs]
            into[ours] = theirs
            nodes[ours] = nodes[theirs] = first_node + made
            made += 1
            if made == len(pairs):
                break
    return made
