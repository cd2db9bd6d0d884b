"""Merge the rows of a neighbour graph into few enough clusters for dense algebra."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._input.matrices import averaging_matrix
from .._jit import light_kernel
from .._neighbors import nearest_neighbors
from .graph import neighbor_graph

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


def coarsen(graph: sparse.csr_array, vectors: np.ndarray, most: int) -> Coarse:
    """Merge the pairs with the highest w(a, b) / (degree(a) degree(b)), until ``most`` are left.

    That is the rule of Paris (Bonald et al., 2018, https://arxiv.org/abs/1806.01664), and the
    first term of the manifold similarity. Disjoint pairs merge in rounds that each shrink the
    graph by a fixed share, so the time is linear in its edges.
    """
    n = graph.shape[0]
    children, nodes, cluster_of = [np.empty((0, 2), np.intp)], np.arange(n), np.arange(n)
    stalled = False
    while (count := len(nodes)) > most:
        partners, strengths = _best_links(graph)
        linked = np.count_nonzero(strengths)
        if linked < count / 4:  # most clusters are whole pieces of the graph: link their means
            means = averaging_matrix(cluster_of) @ vectors
            graph = graph + neighbor_graph(nearest_neighbors(means, min(5, count - 1))[0]) * 1e-3
            continue
        tried = np.argsort(-strengths)[: max(1, int(linked * _TRIED_SHARE))]
        into, pairs = np.arange(count), np.empty((count - most, 2), np.intp)
        made = _merge_pairs(tried, partners, nodes, 2 * n - count, stalled, into, pairs)
        children.append(pairs[:made].copy())
        stalled, kept = made < _STALLED_SHARE * count, into == np.arange(count)
        into, nodes = (np.cumsum(kept) - 1)[into], nodes[kept]
        cluster_of, graph = into[cluster_of], _contract(graph, into)
    return Coarse(np.vstack(children), nodes, cluster_of, graph)


def _best_links(graph: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return each cluster's best partner and the link's strength, which is 0 if it has none."""
    count, degrees = graph.shape[0], graph.sum(axis=1)
    partners, strengths = np.zeros(count, np.intp), np.zeros(count, np.float32)
    _find_best(graph.data, graph.indices, graph.indptr, 1 / degrees, partners, strengths)
    return partners, strengths / degrees


def _contract(graph: sparse.csr_array, into: np.ndarray) -> sparse.csr_array:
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

    Around a hub that would take a round for each spoke, so after a stall any partner will do.
    """
    made = 0
    for ours in tried:
        theirs = into[partners[ours]]
        if nodes[ours] < first_node and (stalled or nodes[theirs] < first_node):
            pairs[made, 0], pairs[made, 1] = nodes[ours], nodes[theirs]
            into[ours], nodes[theirs] = theirs, first_node + made
            made += 1
            if made == len(pairs):
                break
    return made
