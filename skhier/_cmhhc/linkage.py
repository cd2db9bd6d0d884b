"""Average linkage on the manifold similarity of a neighbour graph."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._input.matrices import averaging_matrix
from .._tree.across import sum_across
from .._tree.assemble import raise_to_children
from .._tree.merges import reorder_merges, sum_from_leaves, sum_from_root
from .coarsening import coarsen

# The top of the tree is exact over one cluster for this many rows, within these numbers of
# clusters. More clusters cost cubic time and gain little.
_ROWS_A_CLUSTER, _DENSE_CLUSTERS = 4, (600, 1000)
# The chance that the walk goes on, as in Iscen et al. (2017). Lower looks only at nearby rows, and
# higher lets a few stray edges join whole classes.
_ALPHA = 0.99
# This share of the graph's weight is spread over all pairs by max(0, cos)^3, so that the pieces
# of the graph join in a sensible order. More than about 0.1 cuts through elongated classes.
_FAR_SHARE = 0.01
# A merge is loose if less than this share of its smaller side's edges cross it. Higher lets plain
# distance order more of the tree's top.
_LOOSE_SHARE = 0.03
# A merge joins islands if it has at most this share of the edges that cross the firmest merge
# inside either side. Higher takes the pieces of a curve, where all merges are loose, for islands.
_ISLAND_SHARE = 0.35


class Linkage(NamedTuple):
    """A tree whose last merges are loose, and whose very last ones join islands of the graph."""

    children: np.ndarray
    n_loose: int
    n_between_islands: int


def manifold_linkage(graph: sparse.csr_array, vectors: np.ndarray) -> Linkage:
    """Link the rows by the mean manifold similarity between their branches.

    With A the graph and D its degrees, the similarity is (D - alpha A)^-1: how often a random walk
    from one row visits another, for each unit of the other's degree. It is the manifold similarity
    of Zhou et al. (2003, https://proceedings.neurips.cc/paper/2447-ranking-on-data-manifolds)
    without the degrees' bias. The graph is first coarsened to at most 1,000 clusters, so the time
    is linear in the edges plus a constant.
    """
    n = len(vectors)
    coarse = coarsen(graph, vectors, int(np.clip(n // _ROWS_A_CLUSTER, *_DENSE_CLUSTERS)))
    sizes, edges = np.bincount(coarse.cluster_of), coarse.graph.toarray().astype(np.float64)
    means = averaging_matrix(coarse.cluster_of) @ vectors
    far = (means @ means.T).clip(0) ** 3 * np.outer(sizes, sizes) + 1e-9
    np.fill_diagonal(far, 0)
    affinity = edges + far * (_FAR_SHARE * edges.sum() / far.sum())
    laplacian = np.diag(affinity.sum(axis=1)) - _ALPHA * affinity
    top = average_linkage(np.linalg.inv(laplacian), sizes)

    grades = _grade_merges(top, edges)
    top = reorder_merges(top, np.argsort(grades, kind="stable"))
    nodes = np.concatenate([coarse.nodes, np.arange(n + len(coarse.children), 2 * n - 1)])
    children = np.vstack([coarse.children, nodes[top]])
    return Linkage(children, int((grades > 0).sum()), int((grades > 1).sum()))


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


def _grade_merges(children: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return 2 for merges between islands, 1 for other loose ones, and 0 below any firm merge."""
    m = len(edges)
    crossing = sum_across(sparse.coo_array(edges), children)
    volumes = sum_from_leaves(children, np.pad(edges.sum(axis=1), (0, m - 1)))
    firmest = np.pad(raise_to_children(children, crossing), (m, 0))

    def from_root(holds: np.ndarray) -> np.ndarray:
        return sum_from_root(children, np.pad(~holds, (m, 0)))[m:] == 0

    between_islands = from_root(crossing <= _ISLAND_SHARE * firmest[children].min(axis=1))
    is_loose = crossing < _LOOSE_SHARE * volumes[children].min(axis=1)
    return from_root(is_loose | between_islands).astype(np.intp) + between_islands
