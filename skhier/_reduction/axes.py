"""Principal axes of dense or sparse rows."""

import math

import numpy as np
from scipy import linalg, sparse
from sklearn.utils import gen_even_slices

from .._input.matrices import Matrix
from .._threads import map_in_threads

# Up to this many rows or columns, an exact decomposition is faster than a randomised one.
_EXACT_SIDE = 1_500
# Sparse rows are multiplied as dense ones if they have more than this share of non-zero values,
# which is faster, and at most this many values in all, which bounds the memory.
_SPARSE_DENSITY, _MOST_DENSE_VALUES = 0.05, 2**26
# The same share, for products with a dense matrix.
_SPARSE_DENSITY_BY_DENSE = 0.12
# The rows are multiplied in so many parts, whatever the threads, so that the sums are the same.
_N_PARTS, _FEWEST_PART_VALUES = 8, 2**17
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
        return _leading_eigenvectors(_scatter(rows) / n - np.outer(mean, mean), count)
    if n <= side:  # the axes lie in the span of the rows
        rows = _for_products(rows)
        gram = _scatter(rows.T)
        gram -= gram.mean(axis=0)
        squares, weights = _leading_eigenvectors(gram - gram.mean(axis=1, keepdims=True), count)
        return squares / n, rows.T @ (weights / np.sqrt(squares, dtype=np.float32))
    parts = _split(_for_products(rows, _SPARSE_DENSITY_BY_DENSE))
    basis = np.random.default_rng(0).standard_normal((width, count + _SPARE_AXES), np.float32)

    def turn(part: Matrix) -> np.ndarray:
        return part.T @ (part @ basis)

    for _ in range(_N_ROUNDS):
        images = map_in_threads(turn, parts)
        image = (sum(images) / n - np.outer(mean, mean @ basis)).astype(np.float32)
        basis = np.ascontiguousarray(linalg.lu(image, permute_l=True)[0])
    basis = linalg.qr(basis, mode="economic")[0].copy()
    scatter = sum(map_in_threads(lambda part: gram_matrix((part @ basis).T), parts))
    variances, axes = _leading_eigenvectors(scatter / n - np.outer(*[mean @ basis] * 2), count)
    return variances, basis @ axes


def gram_matrix(rows: Matrix) -> np.ndarray:
    """Return the dot products between all rows, as a dense float64 array."""
    rows = _for_products(rows)
    product = rows @ rows.T
    return (product.toarray() if sparse.issparse(product) else product).astype(np.float64)


def _leading_eigenvectors(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return up to ``count`` eigenvalues above rounding, largest first, and their vectors."""
    values, vectors = np.linalg.eigh(matrix)
    kept = np.flatnonzero(values > 1e-6 * values.max(initial=1e-6))[::-1][:count]
    return values[kept], vectors[:, kept].astype(np.float32)


def _scatter(rows: Matrix) -> np.ndarray:
    return np.sum(map_in_threads(lambda part: gram_matrix(part.T), _split(rows)), axis=0)


def _split(rows: Matrix) -> list[Matrix]:
    n_parts = int(np.clip(rows.size // _FEWEST_PART_VALUES, 1, _N_PARTS))
    return [rows[part] for part in gen_even_slices(rows.shape[0], n_parts)] or [rows]


def _for_products(rows: Matrix, density: float = _SPARSE_DENSITY) -> Matrix:
    is_full = sparse.issparse(rows) and rows.nnz > density * math.prod(rows.shape)
    return rows.toarray() if is_full and math.prod(rows.shape) <= _MOST_DENSE_VALUES else rows
