"""Principal axes of dense or sparse rows."""

import numpy as np
from scipy import linalg

from .._input.matrices import Matrix
from .scatter import for_products, scatter_matrix, scatter_products

# Up to this many rows or columns, an exact decomposition is faster than a randomised one.
_EXACT_SIDE = 1_500
_N_ROUNDS, _SPARE_AXES = 4, 15


def principal_axes(
    rows: Matrix, mean: np.ndarray, count: int, exact_side: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return up to ``count`` largest variances and their axes.

    Inputs with more than ``exact_side`` rows and columns go through a randomised subspace iteration
    (Halko et al., 2011, https://arxiv.org/abs/0909.4061), in O(values x ``count``).
    """
    (n, width), side = rows.shape, exact_side or _EXACT_SIDE
    if width <= min(n, side):
        return _leading_eigenvectors(scatter_matrix(rows) / n - np.outer(mean, mean), count)
    if n <= side:  # the axes lie in the span of the rows
        rows = for_products(rows)
        gram = scatter_matrix(rows.T)
        gram -= gram.mean(axis=0)
        squares, weights = _leading_eigenvectors(gram - gram.mean(axis=1, keepdims=True), count)
        return squares / n, rows.T @ (weights / np.sqrt(squares, dtype=np.float32))
    basis = np.random.default_rng(0).standard_normal((width, count + _SPARE_AXES), np.float32)
    times, between = scatter_products(rows, basis.shape[1])
    for _ in range(_N_ROUNDS):
        image = (times(basis) / n - np.outer(mean, mean @ basis)).astype(np.float32)
        basis = np.ascontiguousarray(linalg.lu(image, permute_l=True)[0])
    basis = linalg.qr(basis, mode="economic")[0].copy()
    covariance = between(basis) / n - np.outer(*[mean @ basis] * 2)
    variances, axes = _leading_eigenvectors(covariance, count)
    return variances, basis @ axes


def _leading_eigenvectors(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return up to ``count`` eigenvalues above rounding, largest first, and their vectors."""
    values, vectors = np.linalg.eigh(matrix)
    kept = np.flatnonzero(values > 1e-6 * values.max(initial=1e-6))[::-1][:count]
    return values[kept], vectors[:, kept].astype(np.float32)
