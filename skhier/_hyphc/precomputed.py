"""From a user's matrix of similarities to one that is symmetric and runs from 0 to 1."""

import warnings

import numpy as np
from scipy import sparse

from .._disk.similarity import Precomputed
from .._input.lazy import is_sparse
from .._input.matrices import Matrix, read_rows, row_blocks
from .._input.views import Views
from .distances import looks_like_distances

# A fit holds up to 16 n^2 bytes beside the matrix, which is 14 GB at this size.
MOST_DENSE_ROWS = 30_000


def check_similarity_shape(views: Views) -> None:
    """Raise unless the views are one square matrix that is sparse or small enough."""
    matrix, n = views.arrays[0], len(views)
    if views.view_sizes != (n,):
        shapes = ", ".join(str(array.shape) for array in views.arrays)
        raise ValueError(f"affinity='precomputed' needs one square matrix; got {shapes}.")
    if n > MOST_DENSE_ROWS and not is_sparse(matrix):
        raise ValueError(
            f"A dense matrix of similarities may have {MOST_DENSE_ROWS:,} rows; got {n:,}. "
            "Pass the features, or a sparse graph of each row's nearest neighbours."
        )


def read_similarities(views: Views) -> Precomputed:
    """Average the matrix with its transpose and rescale it, which keeps the ranking of trees."""
    matrix = views.arrays[0]
    if looks_like_distances(matrix):
        warnings.warn(
            "affinity='precomputed' takes similarities, but this matrix looks like distances, "
            "which would put the farthest rows together. Pass D.max() - D or "
            "np.exp(-D / D.mean()); for a sparse graph, convert D.data. If these are similarities, "
            "a positive diagonal silences this warning and changes nothing else.",
            stacklevel=5,
        )
    return Precomputed(_read_graph(matrix) if sparse.issparse(matrix) else _read_dense(matrix))


def _read_graph(matrix: sparse.csr_array) -> sparse.csr_array:
    graph = read_rows(matrix, slice(None))
    rows = np.repeat(np.arange(graph.shape[0]), np.diff(graph.indptr))
    graph.data[rows == graph.indices] = 0.0
    negative = graph.data < 0
    if negative.any():
        raise ValueError(
            f"Negative values in data: row {rows[negative.argmax()]} of the sparse similarities "
            "has one, but absent entries count as 0 and must be the least similar."
        )
    graph.data /= graph.data.max(initial=0.0) or 1.0
    return (graph + graph.T) / 2


def _read_dense(matrix: Matrix) -> np.ndarray:
    n = matrix.shape[0]
    mean = np.zeros((n, n))
    for rows in row_blocks(matrix):
        quarter = read_rows(matrix, rows) / 4  # so that no sum or difference overflows
        mean[rows] += quarter
        mean[:, rows] += quarter.T
    np.fill_diagonal(mean, mean[0, 1])
    mean -= mean.min()
    mean /= mean.max() or 1.0
    np.fill_diagonal(mean, 1.0)
    return mean
