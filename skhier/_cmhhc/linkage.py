"""Average linkage on the manifold similarity of a neighbour graph."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from .._input.matrices import averaging_matrix
from .._neighbors import nearest_neighbors, neighbor_graph
from .._tree.across import sum_across
from .._tree.assemble import raise_to_children
from .._tree.branches import undo_merges
from .._tree.coarsening import coarsen
from .._tree.merges import reorder_merges, sum_from_root

# The top of the tree is exact over this many clusters. More cost cubic time and gain little.
_N_CLUSTERS = 800
# The chance that the walk stops at each step, as in Iscen et al. (2017). Higher looks only at
# nearby rows, and lower lets a few stray edges join whole classes.
STOPPING = 0.01
# Rows count as wholly noisy once neighbours are this far apart, in mean squared distances between
# any two rows. The two corrections for noise shrink below that, or they would cut through curves.
_FULL_NOISE = 0.1
# This share of the graph's weight is spread over all pairs, so that a walk can reach every row.
_FAR_SHARE = 1e-5
# What the cosine counts for beside the walk, both in standard scores. Higher helps broad classes.
_COSINE_WEIGHT = 0.5
# So many top branches are joined again, with this weight on their plain distance beside the walk.
_TOP_BRANCHES, _DISTANCE_WEIGHT = 4, 3.0
# A merge joins separated clusters if it has at most this share of the edges that cross the firmest
# merge inside either side. Higher breaks up a curve, where few edges cross any merge.
_SEPARATED_SHARE = 0.35


class Linkage(NamedTuple):
    """A tree, whose last merges join clusters with hardly an edge between them."""

    children: np.ndarray
    n_separated: int
    noise: float = 1.0  # from 0, where neighbours are alike, to 1


def manifold_linkage(graph: sparse.csr_array, vectors: np.ndarray, points: np.ndarray) -> Linkage:
    """Link the rows by the mean similarity between their branches.

    With A the graph and D its degrees, (D - alpha A)^-1 is how often a random walk from one row
    visits another, for each unit of the other's degree. It is the manifold similarity of Zhou et
    al. (2003, https://proceedings.neurips.cc/paper/2447-ranking-on-data-manifolds) without the
    degrees' bias. Among noisy rows it is unsure, so there the cosine is added to its logarithm, and
    each row's mean is subtracted, which keeps rows that resemble everything from drawing classes
    together. Both corrections favour even halves, and would cut through a lineage that holds most
    rows, so at the very top the distance between the plain ``points`` takes their place. The graph
    is first coarsened to at most 800 clusters, so the time is linear.
    """

    def link_means(cluster_of: np.ndarray) -> sparse.csr_array:
        means = averaging_matrix(cluster_of) @ vectors
        return neighbor_graph(nearest_neighbors(means, min(5, len(means) - 1))[0]) * 1e-3

    n = len(vectors)
    coarse = coarsen(graph, _N_CLUSTERS, link_means)
    sizes, edges = np.bincount(coarse.cluster_of), coarse.graph.toarray().astype(np.float64)
    means = averaging_matrix(coarse.cluster_of) @ vectors
    shares = sizes / n
    noise = np.clip(_measure_noise(graph, vectors, shares @ means) / _FULL_NOISE, 1e-3, 1)
    walks = _standardise(np.log(count_visits(edges, shares)), shares)
    similarity = walks + noise * _COSINE_WEIGHT * _standardise(means @ means.T, shares)
    usual = noise * similarity @ shares
    top = average_linkage(similarity - usual - usual[:, None], sizes)
    distances = _standardise(squared_distances(points, coarse.cluster_of), shares)
    top = _relink_top(top, sizes, walks - noise * _DISTANCE_WEIGHT * distances)

    is_separated = _mark_separated(top, edges)
    top = reorder_merges(top, np.argsort(is_separated, kind="stable"))
    nodes = np.concatenate([coarse.nodes, np.arange(n + len(coarse.children), 2 * n - 1)])
    children = np.vstack([coarse.children, nodes[top]])
    return Linkage(children, int(is_separated.sum()), float(noise))


def count_visits(edges: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return (D - alpha A)^-1 for a dense graph of clusters, with these shares of the rows."""
    affinity = edges + _FAR_SHARE * edges.sum() * np.outer(shares, shares)
    factor = linalg.cholesky(np.diag(affinity.sum(axis=1)) - (1 - STOPPING) * affinity)
    upper = np.triu(linalg.lapack.dpotri(factor)[0])  # three times as fast as a general inverse
    return upper + np.triu(upper, 1).T


def squared_distances(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the mean squared distance between the points of each two groups."""
    averaging = averaging_matrix(groups)
    means = (averaging @ points).astype(np.float64)
    squares = averaging @ np.einsum("ij,ij->i", points, points)
    return squares + squares[:, None] - 2 * means @ means.T


def average_linkage(similarity: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the children, most similar first, for leaves that stand for ``sizes`` rows each.

    SciPy's linkage takes no sizes. This is the nearest-neighbour chain, in O(m^2).
    """
    m, sizes = len(sizes), sizes.astype(np.float64)
    similarity = (similarity + similarity.T) / 2
    np.fill_diagonal(similarity, -np.inf)
    children, values, nodes = (
        np.empty((m - 1, 2), np.intp),
        np.full(2 * m - 1, np.inf),
        np.arange(m),
    )
    chain: list[int] = []
    for row in range(m - 1):
        chain = chain or [int(nodes.argmax())]
        while True:
            a, b = chain[-1], int(similarity[chain[-1]].argmax())
            if len(chain) > 1 and similarity[a, chain[-2]] == similarity[a, b]:
                break
            chain.append(b)
        a, b = chain.pop(), chain.pop()
        children[row] = nodes[a], nodes[b]
        values[m + row] = min(similarity[a, b], *values[children[row]])  # against rounding
        merged = (sizes[a] * similarity[a] + sizes[b] * similarity[b]) / (sizes[a] + sizes[b])
        similarity[a], similarity[:, a], similarity[:, b] = merged, merged, -np.inf
        sizes[a], nodes[a], nodes[b] = sizes[a] + sizes[b], m + row, -1
    return reorder_merges(children, np.argsort(-values[m:], kind="stable"))


def _relink_top(children: np.ndarray, sizes: np.ndarray, similarity: np.ndarray) -> np.ndarray:
    """Undo the last merges, and join their branches by another similarity of the leaves."""
    top = undo_merges(children, _TOP_BRANCHES)
    members = np.eye(len(top.roots))[:, top.branch_of] * sizes
    totals = members.sum(axis=1)
    means = members @ similarity @ members.T / np.outer(totals, totals)
    return top.with_top(average_linkage(means, totals))


def _measure_noise(graph: sparse.csr_array, vectors: np.ndarray, mean: np.ndarray) -> float:
    """Return the mean squared distance between neighbours, over that between any two rows."""
    rows = np.arange(0, len(vectors), 1 + len(vectors) // 5000)
    near = np.einsum("ij,ij->", vectors[rows], graph[rows] @ vectors, dtype=np.float64)
    return float((1 - near / graph[rows].sum()) / max(1 - mean @ mean, 1e-9))


def _standardise(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return standard scores over all pairs of rows, of which each cluster has its share."""
    centred = values - shares @ values @ shares
    return centred / np.sqrt(shares @ centred**2 @ shares + 1e-12)


def _mark_separated(children: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Mark the merges that few edges cross, from the root down to the first that many do."""
    m, crossing = len(edges), sum_across(sparse.coo_array(edges), children)
    firmest = np.pad(raise_to_children(children, crossing), (m, 0))
    is_firm = crossing > _SEPARATED_SHARE * firmest[children].min(axis=1)
    return sum_from_root(children, np.pad(is_firm, (m, 0)))[m:] == 0
