"""The neighbour graph of a sample, and the moves of rows between its communities."""

import numpy as np
from scipy import sparse

from .._jit import light_kernel


def link_rows(neighbors: list[np.ndarray], counts: np.ndarray | None = None) -> sparse.csr_array:
    """Return the symmetric graph in which a row gives its r-th neighbour the weight 1 / sqrt(r).

    With ``counts``, each row names only so many neighbours.
    """
    nearest = np.stack(neighbors)
    _, n, k = nearest.shape
    rows, ranks = np.nonzero(np.arange(k) < (np.full(n, k) if counts is None else counts)[:, None])
    weights, rows = (np.tile(part, len(nearest)) for part in ((ranks + 1.0) ** -0.5, rows))
    named = sparse.csr_array(
        (weights, (rows, nearest[:, rows[: len(ranks)], ranks].ravel())), (n, n)
    )
    return named + named.T


def move_rows(
    graph: sparse.csr_array,
    labels: np.ndarray,
    rng: np.random.Generator,
    resolution: float = 0.0,
    parents: np.ndarray | None = None,
    n_sweeps: int = 3,
) -> np.ndarray:
    """Move each row to the group that raises the modularity most, a few times over.

    At resolution 0 that is the group with most of the row's edges. A row stays among the rows of
    its own ``parents``.
    """
    labels, degrees = labels.astype(np.intp), graph.sum(axis=1)
    parents = np.zeros_like(labels) if parents is None else parents
    volumes, prices = np.bincount(labels, degrees), degrees * resolution / max(degrees.sum(), 1)
    edges = graph.indices.astype(np.intp), graph.data, graph.indptr.astype(np.intp)
    order, ties = rng.permutation(len(labels)), np.zeros(len(volumes))
    for _ in range(n_sweeps):
        _sweep(*edges, order, parents, degrees, prices, labels, volumes, ties)
    return labels


def find_communities(
    graph: sparse.csr_array, resolutions: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return Louvain's communities at falling resolutions, each started from the last, as rows."""
    labels, found = np.arange(graph.shape[0]), []
    for resolution in resolutions:
        labels = np.unique(move_rows(graph, labels, rng, resolution), return_inverse=True)[1]
        members = sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))
        coarse = members @ graph @ members.T
        labels = move_rows(coarse, np.arange(coarse.shape[0]), rng, resolution)[labels]
        found.append(labels)
    return np.array(found)


@light_kernel
def _sweep(
    columns: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
    parents: np.ndarray,
    degrees: np.ndarray,
    prices: np.ndarray,
    labels: np.ndarray,
    volumes: np.ndarray,
    ties: np.ndarray,
) -> None:
    for row in order:
        own = best = labels[row]
        volumes[own] -= degrees[row]
        for edge in range(starts[row], starts[row + 1]):
            if columns[edge] != row and parents[columns[edge]] == parents[row]:
                ties[labels[columns[edge]]] += weights[edge]
        most = ties[own] - prices[row] * volumes[own]
        for edge in range(starts[row], starts[row + 1]):
            group = labels[columns[edge]]
            gain = ties[group] - prices[row] * volumes[group]
            if ties[group] > 0 and gain > most:
                best, most = group, gain
            ties[group] = 0
        labels[row] = best
        volumes[best] += degrees[row]
