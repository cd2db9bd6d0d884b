"""The neighbour graph, on the CPU or a GPU, and smoothing over it."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from .._neighbors import nearest_neighbors, neighbor_graph
from .._reduction.components import unit

# Up to this many rows, a CPU finds the neighbours sooner than torch is imported.
_FEW_ROWS = 20_000
# Rows with less noise than this lie along thin curves, and are smoothed that much less.
_SMOOTHED_NOISE = 0.03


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
    """Return the mean squared distance between neighbours, over that between any two rows."""
    rows, mean = np.arange(0, len(vectors), 1 + len(vectors) // 5000), vectors.mean(axis=0)
    near = np.einsum("ij,ij->", vectors[rows], graph[rows] @ vectors, dtype=np.float64)
    return float((1 - near / graph[rows].sum()) / max(1 - mean @ mean, 1e-9))


def smooth(vectors: np.ndarray, graph: sparse.csr_array, copies: np.ndarray) -> np.ndarray:
    """Return unit vectors, each moved up to halfway to the mean of its neighbours.

    That averages out much of a row's own noise. Rows with little noise move little, since they
    would only gather in clumps and tear a thin curve. A row counts as often as it has ``copies``,
    so rare variants move towards the common pattern, and not the reverse.
    """
    step = min(measure_noise(graph, vectors) / _SMOOTHED_NOISE, 1) * normalize(graph, "l1")
    step += sparse.eye_array(len(vectors), dtype=np.float32)
    return unit(step @ (vectors * copies[:, None]))
