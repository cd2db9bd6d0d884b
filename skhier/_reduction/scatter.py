"""The scatter matrix ``rows.T @ rows``, and its products, of dense or sparse rows."""

import math
from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.utils import gen_even_slices

from .._input.matrices import Matrix
from .._jit import kernel
from .._threads import map_in_threads

# Sparse rows are multiplied as dense ones if they have more than this share of non-zero values,
# which is faster, and at most this many values in all, which bounds the memory.
_SPARSE_DENSITY, _MOST_DENSE_VALUES = 0.05, 2**26
# The same share, for products with a dense matrix.
_SPARSE_DENSITY_BY_DENSE = 0.12
# The rows are multiplied in so many parts, whatever the threads, so that the sums are the same.
_N_PARTS, _FEWEST_PART_VALUES = 8, 2**17
# Up to this width a product with the scatter matrix is cheaper than one with the sparse rows.
_WIDEST_STORED = 3000

Product = Callable[[np.ndarray], np.ndarray]


def _gram_matrix(rows: Matrix) -> np.ndarray:
    """Return the dot products between all rows, as a dense float64 array."""
    rows = for_products(rows)
    product = rows @ rows.T
    return (product.toarray() if sparse.issparse(product) else product).astype(np.float64)


def scatter_matrix(rows: Matrix) -> np.ndarray:
    """Return the dot products between all columns, as a dense float64 array."""
    return np.sum(map_in_threads(lambda part: _gram_matrix(part.T), _split(rows)), axis=0)


def scatter_products(rows: Matrix, count: int) -> tuple[Product, Product]:
    """Return the functions ``S @ B`` and ``B.T @ S @ B``, for matrices B of ``count`` columns."""
    rows, (n, width) = for_products(rows, _SPARSE_DENSITY_BY_DENSE), rows.shape
    # If each row has few values, their pairs are fewer than the terms of a few products.
    if sparse.issparse(rows) and rows.nnz < n * count and width <= min(n, _WIDEST_STORED):
        bands = _split(_scatter_by_pairs(rows))

        def times(basis: np.ndarray) -> np.ndarray:
            return np.vstack(map_in_threads(lambda band: band @ basis, bands))

        return times, lambda basis: (basis.T @ times(basis)).astype(np.float64)
    parts = _split(rows)
    return (
        lambda basis: _sum_over(parts, lambda part: part.T @ (part @ basis)),
        lambda basis: _sum_over(parts, lambda part: _gram_matrix((part @ basis).T)),
    )


def for_products(rows: Matrix, density: float = _SPARSE_DENSITY) -> Matrix:
    """Return the rows as dense ones if that is the faster way to multiply them."""
    is_full = sparse.issparse(rows) and rows.nnz > density * math.prod(rows.shape)
    return rows.toarray() if is_full and math.prod(rows.shape) <= _MOST_DENSE_VALUES else rows


def _split(rows: Matrix) -> list[Matrix]:
    n_parts = int(np.clip(rows.size // _FEWEST_PART_VALUES, 1, _N_PARTS))
    return [rows[part] for part in gen_even_slices(rows.shape[0], n_parts)] or [rows]


def _sum_over(parts: list[Matrix], term: Product) -> np.ndarray:
    first, *others = map_in_threads(term, parts)
    return sum(others, first)


def _scatter_by_pairs(rows: sparse.csr_array) -> np.ndarray:
    """Fill a dense triangle, which is several times faster than SciPy's sparse product."""
    rows, width = rows.sorted_indices(), rows.shape[1]
    places = sparse.csr_array((np.arange(rows.nnz), rows.indices, rows.indptr), rows.shape).tocsc()
    entries = rows.data.astype(np.float32), rows.indices.astype(np.uint32)
    stretches = (part.astype(np.uint64) for part in (places.data, rows.indptr[1:][places.indices]))
    given, upper = (*entries, *stretches, places.indptr), np.zeros((width, width), np.float32)
    runs = np.array_split(np.arange(width), 4 * _N_PARTS)
    map_in_threads(lambda run: _add_pairs(*given, run, upper), runs)
    return upper + np.triu(upper, 1).T


@kernel
def _add_pairs(
    values: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    bounds: np.ndarray,
    run: np.ndarray,
    upper: np.ndarray,
) -> None:
    """For each value of each column in ``run``, add its products with the rest of its row."""
    for column in run:
        sums = upper[column]
        for entry in range(bounds[column], bounds[column + 1]):
            factor = values[starts[entry]]
            for place in range(starts[entry], ends[entry]):
                sums[columns[place]] += factor * values[place]
