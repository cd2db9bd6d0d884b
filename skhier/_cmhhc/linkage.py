"""Average linkage on the manifold similarity of a neighbour graph."""

import numpy as np
from scipy import linalg, sparse

from .._input.matrices import averaging_matrix
from .._tree.dendrogram import Dendrogram
from .._tree.merges import sum_from_leaves, sum_from_root
from .coarsening import coarsen

# The top of the tree is exact over this many clusters. More cost cubic time and gain little.
_DENSE_CLUSTERS = 1000
# The chance that the walk goes on, as in Iscen et al. (2017). Lower looks only at nearby rows, and
# higher lets a few stray edges join whole classes.
_ALPHA = 0.99
# This share of the graph's weight is spread over all pairs by max(0, cos)^3, so that the pieces
# of the graph join in a sensible order. More than about 0.1 cuts through elongated classes.
_FAR_SHARE = 0.01
# Two branches are islands if less than this share of the smaller one's edges cross between them.
# Higher hands more of the tree's top to ``join_islands``.
_ISLAND_SHARE = 0.03


def manifold_linkage(graph: sparse.csr_array, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the tree's children, and which of its top merges only join islands of the graph.

    With A the graph and D its degrees, the similarity is (D - alpha A)^-1: how often a random walk
    from one row visits another, for each unit of the other's degree. It is the manifold similarity
    of Zhou et al. (2003, https://proceedings.neurips.cc/paper/2447-ranking-on-data-manifolds)
    without the degrees' bias. The graph is first coarsened to 1,000 clusters, so the time is
    linear in the edges plus a constant.
    """
    coarse = coarsen(graph, vectors, _DENSE_CLUSTERS)
    sizes, edges = np.bincount(coarse.cluster_of), coarse.graph.toarray().astype(np.float64)
    means = averaging_matrix(coarse.cluster_of) @ vectors
    far = (means @ means.T).clip(0) ** 3 * np.outer(sizes, sizes) + 1e-9
    np.fill_diagonal(far, 0)
    affinity = edges + far * (_FAR_SHARE * edges.sum() / far.sum())
    laplacian = np.diag(affinity.sum(axis=1)) - _ALPHA * affinity
    top = average_linkage(linalg.inv(laplacian, overwrite_a=True, check_finite=False), sizes)

    n_made, n = len(coarse.children), len(vectors)
    nodes = np.concatenate([coarse.nodes, np.arange(n + n_made, 2 * n - 1)])
    between_islands = np.concatenate([np.zeros(n_made, bool), _between_islands(top, edges)])
    return np.vstack([coarse.children, nodes[top]]), between_islands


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
    order = np.argsort(-values[m:], kind="stable")
    return np.concatenate([np.arange(m), m + np.argsort(order)])[children[order]]


def _between_islands(children: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Mark the merges that few edges cross, from the root down as far as all are so."""
    m, tree = len(edges), Dendrogram(children, np.arange(len(children)))
    pairs = np.nonzero(np.triu(edges, 1))
    crossing = np.bincount(tree.lowest_common_ancestors(*pairs), edges[pairs], m - 1)
    volumes = sum_from_leaves(children, np.pad(edges.sum(axis=1), (0, m - 1)))
    firm = crossing >= _ISLAND_SHARE * volumes[children].min(axis=1)
    return sum_from_root(children, np.pad(firm, (m, 0)))[m:] == 0
