"""Principal axes of dense or sparse rows."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from .matrices import Matrix

# Up to this many rows or columns, an exact decomposition is faster than a randomised one.
_EXACT_SIDE = 1_500
# Above this share of non-zero values, the product of few rows is faster if they are made dense.
_SPARSE_DENSITY = 0.06


def principal_axes(rows: Matrix, mean: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return up to ``count`` largest variances and their axes. Sparse rows stay sparse.

    Large inputs go through a randomised SVD (Halko, Martinsson and Tropp, 2011,
    https://arxiv.org/abs/0909.4061), in time proportional to their values times ``count``.
    """
    n, width = rows.shape
    if width <= min(n, _EXACT_SIDE):
        basis = None
    elif n <= _EXACT_SIDE:  # the axes lie in the span of the rows
        if sparse.issparse(rows) and rows.nnz > _SPARSE_DENSITY * n * width:
            rows = rows.toarray()
        gram = _dense_product(rows, rows.T)
        gram -= gram.mean(axis=0)
        squares, eigenvectors = np.linalg.eigh(gram - gram.mean(axis=1, keepdims=True))
        kept = np.flatnonzero(squares > 1e-6 * squares.max(initial=1e-6))[-count:]
        basis = rows.T @ (eigenvectors[:, kept] / np.sqrt(squares[kept])).astype(np.float32)
    else:  # the rows are not centred, and some more directions leave room for the mean
        basis = randomized_svd(rows, count + 10, n_oversamples=5, n_iter=3, random_state=0)[2].T
    if basis is not None:
        rows, mean = rows @ basis, mean @ basis
    variances, axes = np.linalg.eigh(_dense_product(rows.T, rows) / n - np.outer(mean, mean))
    kept = np.flatnonzero(variances > 1e-6 * variances.max(initial=1e-6))[::-1][:count]
    axes = axes[:, kept].astype(np.float32)
    return variances[kept], axes if basis is None else basis @ axes


def _dense_product(left: Matrix, right: Matrix) -> np.ndarray:
    product = left @ right
    return (product.toarray() if sparse.issparse(product) else product).astype(np.float64)
