"""Sparse views with far more columns than values, as feature hashing makes them."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from .matrices import Matrix
from .views import Views, replace_views

UsedColumns = Sequence[np.ndarray | None]

# An array with one entry per column costs little up to this width, so narrower views stay whole.
_WIDEST = 2**20


def find_used_columns(matrix: Matrix) -> np.ndarray | None:
    """Return the columns that hold a value, or None if the matrix is not worth narrowing."""
    if sparse.issparse(matrix) and matrix.shape[1] > max(_WIDEST, matrix.nnz):
        return np.unique(matrix.indices[matrix.data != 0])
    return None


def narrow_matrix(matrix: Matrix, columns: np.ndarray | None) -> Matrix:
    """Keep ``columns``, and add a last one with the length of what a row has in all others.

    That column is 0 for training rows. For new rows it keeps their lengths, and so their cosines
    with the training rows, exactly as they were. O(nnz log nnz), whatever the width.
    """
    if columns is None:
        return matrix
    entries = sparse.coo_array(matrix)
    rows, values, kept = entries.row, entries.data, np.isin(entries.col, columns)
    rest = np.zeros(matrix.shape[0])
    np.hypot.at(rest, rows[~kept], values[~kept].astype(np.float64))
    places = rows[kept], np.searchsorted(columns, entries.col[kept])
    known = sparse.csr_array((values[kept], places), (matrix.shape[0], len(columns)))
    return sparse.hstack([known, sparse.csr_array(rest[:, None])], format="csr")


def narrow_views(views: Views, used: UsedColumns | None) -> Views:
    """Narrow each view to its used columns."""
    if used is None:
        return views
    names = (n if c is None else None for n, c in zip(views.feature_names, used, strict=True))
    arrays = map(narrow_matrix, views.arrays, used)
    return replace_views(views, arrays=tuple(arrays), feature_names=tuple(names))
