"""The neighbour graph of a sample, and the moves of rows between its communities."""

import numpy as np
import pandas as pd
from scipy import sparse

from .._jit import light_kernel
from .._neighbors import neighbor_graph
from .._tree.coarsening import contract

# A plain majority wears a slice of a cloud away from its rim, which takes more sweeps.
_N_SWEEPS, _N_MAJORITY_SWEEPS = 3, 10
# At 0 a row follows a plain majority, and among noisy rows the largest group swallows the others.
BORDER_RESOLUTION = 1 / 3


def link_rows(neighbors: list[np.ndarray]) -> sparse.csr_array:
    """Return the sum of the neighbour graphs of several spaces."""
    first, *others = map(neighbor_graph, neighbors)
    return sum(others, first)


def follow_neighbors(
    neighbors: list[np.ndarray],
    graph: sparse.csr_array,
    labels: np.ndarray,
    parents: np.ndarray | None = None,
    resolution: float = BORDER_RESOLUTION,
) -> np.ndarray:
    """Move each row to the group that it is best linked with, among the rows of its ``parents``.

    A row names no more neighbours than its group holds, so rare groups are not outvoted.
    """
    is_spare = np.arange(1, neighbors[0].shape[1] + 1) >= np.bincount(labels)[labels, None]
    if is_spare.any():
        graph = link_rows([np.where(is_spare, -1, near) for near in neighbors])
    order = np.random.default_rng(0).permutation(len(labels))
    return move_rows(graph, labels, order, resolution, parents)


def find_communities(graph: sparse.csr_array, resolutions: np.ndarray) -> np.ndarray:
    """Return Louvain's communities at falling resolutions, as rows. Each joins those before it.

    The nodes are visited as they are numbered, so that order should be a random one.
    """
    labels, found = np.arange(graph.shape[0]), []
    for resolution in resolutions:
        for _ in range(2):
            nodes = np.arange(graph.shape[0])
            into = pd.factorize(move_rows(graph, nodes, nodes, resolution))[0]
            labels, graph = into[labels], contract(graph, into)
        found.append(labels)
    return np.array(found)


def move_rows(
    graph: sparse.csr_array,
    labels: np.ndarray,
    order: np.ndarray,
    resolution: float,
    parents: np.ndarray | None = None,
) -> np.ndarray:
    """Move each row in turn to the group that raises the modularity most, a few times over."""
    labels, degrees = labels.astype(np.intp), graph.sum(axis=1, dtype=np.float64)
    parents = np.zeros_like(labels) if parents is None else parents
    volumes, prices = np.bincount(labels, degrees), degrees * resolution / max(degrees.sum(), 1)
    edges, ties = (graph.indices, graph.data, graph.indptr), np.zeros(len(volumes))
    for _ in range(_N_SWEEPS if resolution else _N_MAJORITY_SWEEPS):
        _sweep(*edges, order, parents, degrees, prices, labels, volumes, ties)
    return labels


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
