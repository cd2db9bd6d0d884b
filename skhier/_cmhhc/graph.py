"""The neighbour graph, on the CPU or a GPU, and smoothing over it."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from .._neighbors import nearest_neighbors, neighbor_graph
from .._reduction.components import unit

# Up to this many rows, a CPU finds the neighbours sooner than torch is imported.
_FEW_ROWS = 20_000
# Rows count as wholly noisy once neighbours are this far apart, in mean squared distances between
# any two rows.
_FULL_NOISE = 0.1


def link_neighbors(
    vectors: np.ndarray, k: int, rng: np.random.Generator, device: str
) -> sparse.csr_array:
    """Return the graph of each row's ``k`` nearest."""
    return neighbor_graph(search_neighbors(vectors, k, rng, device))


def search_neighbors(
    vectors: np.ndarray, k: int, rng: np.random.Generator, device: str
) -> np.ndarray:
    """Return each row's ``k`` nearest other rows, nearest first."""
    if device == "cpu" or (device == "auto" and len(vectors) <= _FEW_ROWS):
        return nearest_neighbors(vectors, k, rng=rng)[0]
    from .._device import resolve_device, torch_defaults
    from .._neighbors.cuda import find_neighbors

    with torch_defaults():
        return find_neighbors(vectors, k, rng, resolve_device(device))


def measure_noise(graph: sparse.csr_array, vectors: np.ndarray) -> float:
    """Return about 0 for rows along a thin curve, and up to 1 where even neighbours lie apart."""
    rows, mean = np.arange(0, len(vectors), 1 + len(vectors) // 5000), vectors.mean(axis=0)
    near = np.einsum("ij,ij->", vectors[rows], graph[rows] @ vectors, dtype=np.float64)
    ratio = (1 - near / graph[rows].sum()) / max(1 - mean @ mean, 1e-9)
    return float(np.clip(ratio / _FULL_NOISE, 1e-3, 1))


def smooth(vectors: np.ndarray, graph: sparse.csr_array, copies: np.ndarray) -> np.ndarray:
    """Return unit vectors, each moved up to halfway to the mean of its neighbours.

    That averages out much of a row's own noise. Rows with little noise move little, since they
    would only gather in clumps and tear a thin curve. A row counts as often as it has ``copies``,
    so rare variants move towards the common pattern, and not the reverse.
    """
    step = measure_noise(graph, vectors) * normalize(graph, "l1")
    step += sparse.eye_array(len(vectors), dtype=np.float32)
    return unit(step @ (vectors * copies[:, None]))
