"""The neighbour graph, on the CPU or a GPU."""

import numpy as np
from scipy import sparse

from .._neighbors import nearest_neighbors, neighbor_graph

# Up to this many rows, a CPU finds the neighbours sooner than torch is imported.
_FEW_ROWS = 20_000


def link_neighbors(
    vectors: np.ndarray, k: int, rng: np.random.Generator, device: str
) -> sparse.csr_array:
    """Return the graph of each row's ``k`` nearest."""
    if device == "cpu" or (device == "auto" and len(vectors) <= _FEW_ROWS):
        return neighbor_graph(nearest_neighbors(vectors, k, rng=rng)[0])
    from .._device import resolve_device, torch_defaults
    from .._neighbors.cuda import find_neighbors

    with torch_defaults():
        return neighbor_graph(find_neighbors(vectors, k, rng, resolve_device(device)))
