"""Principal axes of dense or sparse rows."""

import math

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from .._input.matrices import Matrix

# Up to this many rows or columns, or this many for each axis, their Gram matrix is the quick way.
_GRAM_SIDE, _GRAM_SIDE_AN_AXIS = 1_500, 10
# Its decomposition is exact up to these, and beyond them a randomised one is faster.
_EXACT_SIDE, _EXACT_SIDE_AN_AXIS = 600, 4
# Sparse rows are multiplied as dense ones if they have more than this share of non-zero values,
# which is faster, and at most this many values in all, which bounds the memory.
_SPARSE_DENSITY, _MOST_DENSE_VALUES = 0.05, 2**26


def principal_axes(rows: Matrix, mean: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return up to ``count`` largest variances and their axes.

    Large inputs go through a randomised SVD (Halko, Martinsson and Tropp, 2011,
    https://arxiv.org/abs/0909.4061), in time proportional to their values times ``count``.
    """
    (n, width), rows = rows.shape, _for_products(rows)
    side = max(_GRAM_SIDE, _GRAM_SIDE_AN_AXIS * count)
    if width <= min(n, side):
        return _leading_eigenvectors(gram_matrix(rows.T) / n - np.outer(mean, mean), count)
    if n <= side:  # the axes lie in the span of the rows
        gram = gram_matrix(rows)
        gram -= gram.mean(axis=0)
        squares, weights = _leading_eigenvectors(gram - gram.mean(axis=1, keepdims=True), count)
        return squares / n, rows.T @ (weights / np.sqrt(squares, dtype=np.float32))
    # The rows are not centred, and some more directions leave room for the mean.
    basis = randomized_svd(rows, count + 10, n_oversamples=5, n_iter=3, random_state=0)[2].T
    covariance = gram_matrix((rows @ basis).T) / n - np.outer(mean @ basis, mean @ basis)
    variances, axes = _leading_eigenvectors(covariance, count)
    return variances, basis @ axes


def gram_matrix(rows: Matrix) -> np.ndarray:
    """Return the dot products between all rows, as a dense float64 array."""
    rows = _for_products(rows)
    product = rows @ rows.T
    return (product.toarray() if sparse.issparse(product) else product).astype(np.float64)


def _leading_eigenvectors(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return up to ``count`` eigenvalues above rounding, largest first, and their vectors."""
    if len(matrix) <= max(_EXACT_SIDE, _EXACT_SIDE_AN_AXIS * count):
        values, vectors = (part[..., ::-1] for part in np.linalg.eigh(matrix))
    else:
        options = {"n_iter": 2, "power_iteration_normalizer": "LU", "random_state": 0}
        vectors, values, _ = randomized_svd(matrix.astype(np.float32), count, **options)
    kept = np.flatnonzero(values > 1e-6 * values.max(initial=1e-6))[:count]
    return values[kept].astype(np.float64), vectors[:, kept].astype(np.float32)


def _for_products(rows: Matrix) -> Matrix:
    is_full = sparse.issparse(rows) and rows.nnz > _SPARSE_DENSITY * math.prod(rows.shape)
    return rows.toarray() if is_full and math.prod(rows.shape) <= _MOST_DENSE_VALUES else rows
