"""The one entry to the neighbour searches, which picks the cheaper of exact and approximate."""

import numpy as np
from scipy import sparse

from .._input.matrices import Matrix
from .dense import search_dense
from .sparse_rows import (
    count_steps,
    drop_unused_columns,
    measure_sparse,
    search_sparse,
    sketch_basis,
)

Neighbors = tuple[np.ndarray, np.ndarray]

# An approximate search costs as much as an exact one over this many rows, for each row that it
# stores or looks up: with equally many of both, the search is exact up to 20,000 rows.
_BREAK_EVEN_ROWS = 10_000
_SCANNED_ROWS = 2000
# The same for sparse rows, in steps. It is generous, because a sketch loses more than an index.
_BREAK_EVEN_STEPS = 200_000


def nearest_neighbors(
    points: Matrix,
    k: int,
    *,
    queries: Matrix | None = None,
    rng: np.random.Generator | None = None,
) -> Neighbors:
    """Return the ``k`` nearest points to each query, by Euclidean distance.

    Small problems are solved exactly and large ones approximately, in time close to linear.
    The distances to the points returned are exact either way.

    Parameters
    ----------
    points : ndarray or CSR array of shape (n, d)
        Finite values.
    k : int
        From 1 to ``n``, or to ``n - 1`` without ``queries``.
    queries : ndarray or CSR array of shape (q, d), optional
        By default the points, none of which is then its own neighbour.
    rng : Generator, optional
        Seeds the approximate search. By default a fixed seed.

    Returns
    -------
    indices : ndarray of shape (q, k)
        Nearest first; among equal distances, the lowest index first.
    squared_distances : ndarray of float64 of shape (q, k)

    Examples
    --------
    >>> indices, squared = nearest_neighbors(np.array([[0.0], [1.0], [3.0]]), 1)
    >>> indices.ravel(), squared.ravel()
    (array([1, 0, 1]), array([1., 1., 4.]))
    """
    own = queries is None
    if not 1 <= k <= points.shape[0] - own:
        raise ValueError(f"k must be from 1 to {points.shape[0] - own}; got {k}.")
    if queries is not None and queries.shape[1] != points.shape[1]:
        raise ValueError(f"queries have {queries.shape[1]} columns, points {points.shape[1]}.")
    if queries is not None and queries.shape[0] == 0:
        return np.empty((0, k), np.intp), np.empty((0, k))
    if queries is points:  # each may find itself, and the searches can still share their work
        queries = None
    search = _search_csr if sparse.issparse(points) or sparse.issparse(queries) else _search_array
    found = search(points, k + own, queries, np.random.default_rng(0) if rng is None else rng)
    return _without_self(*found) if own else found


def _search_array(
    points: np.ndarray, k: int, queries: np.ndarray | None, rng: np.random.Generator
) -> Neighbors:
    dtype = np.result_type(points, points if queries is None else queries, np.float32)
    dtype = dtype if dtype == np.float32 else np.dtype(np.float64)
    points = np.ascontiguousarray(points, dtype)
    queries = points if queries is None else np.ascontiguousarray(queries, dtype)
    if not all(np.isfinite([rows.min(), rows.max()]).all() for rows in (points, queries)):
        raise ValueError("Cannot search for neighbours among NaN or infinite values.")
    n, q = len(points), len(queries)
    n_scanned = min(_SCANNED_ROWS + 20 * k, 800 + 120 * k)  # the very nearest are the easiest
    if n * q <= max(_BREAK_EVEN_ROWS, 3 * n_scanned) * (n + q):
        return search_dense(points, k, queries)

    from .approximate import search_approximately  # loads faiss

    return _nearest_first(*search_approximately(points, k, queries, n_scanned, rng))


def _search_csr(
    points: Matrix, k: int, queries: Matrix | None, rng: np.random.Generator
) -> Neighbors:
    points = _canonical(points)
    points, asked = drop_unused_columns(points, points if queries is None else _canonical(queries))
    n, q = points.shape[0], asked.shape[0]
    few = min(n, q) <= 2 * _BREAK_EVEN_ROWS
    if few or count_steps(points, asked) <= _BREAK_EVEN_STEPS * (n + q):
        indices, distances = _nearest_first(*search_sparse(points, k, asked))
    else:
        basis = sketch_basis(points, rng)
        sketched = None if queries is None else _sketch(asked, basis)
        likely = _search_array(_sketch(points, basis), min(n, 2 * k + 30), sketched, rng)[0]
        indices, distances = _nearest_first(likely, measure_sparse(points, asked, likely))
    return indices[:, :k].copy(), distances[:, :k].copy()


def _canonical(rows: Matrix) -> sparse.csr_array:
    matrix = sparse.csr_array(rows)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _sketch(rows: sparse.csr_array, basis: np.ndarray) -> np.ndarray:
    """Project the rows and give them back their lengths, or the short ones would be hubs."""
    sketch = rows.astype(np.float32) @ basis
    lengths = np.linalg.norm(sketch, axis=1)
    full_lengths = np.sqrt(rows.astype(np.float64).power(2).sum(axis=1))
    sketch *= (full_lengths / np.where(lengths > 0, lengths, 1))[:, None]
    return sketch


def _nearest_first(indices: np.ndarray, distances: np.ndarray) -> Neighbors:
    unsorted = np.flatnonzero((distances[:, 1:] <= distances[:, :-1]).any(axis=1))
    order = np.lexsort((indices[unsorted], distances[unsorted]))
    for array in (indices, distances):
        array[unsorted] = np.take_along_axis(array[unsorted], order, axis=1)
    return indices, distances


def _without_self(indices: np.ndarray, distances: np.ndarray) -> Neighbors:
    """Drop each row from its own list, or the last entry where earlier copies crowd it out."""
    keep = indices != np.arange(len(indices))[:, None]
    keep[keep.all(axis=1), -1] = False
    return indices[keep].reshape(len(keep), -1), distances[keep].reshape(len(keep), -1)
