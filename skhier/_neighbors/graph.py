"""The graph in which rows are linked to their nearest neighbours."""

import numpy as np
from scipy import sparse


def neighbor_graph(neighbors: np.ndarray) -> sparse.csr_array:
    """Return the symmetric graph in which a row gives its r-th neighbour the weight 1 / sqrt(r).

    Ranks, unlike distances, mean the same in dense and in sparse regions. An entry of -1 is no
    neighbour.
    """
    (n, k), is_named = neighbors.shape, neighbors >= 0
    weights = np.broadcast_to(np.arange(1, k + 1, dtype=np.float32) ** -0.5, (n, k))
    index = np.int32 if 2 * n * k < 2**31 else np.int64
    starts = np.append(0, np.cumsum(is_named.sum(axis=1))).astype(index)
    named = sparse.csr_array((weights[is_named], neighbors.astype(index)[is_named], starts), (n, n))
    return sparse.csr_array(named + named.T)
