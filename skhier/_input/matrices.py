"""One view as a matrix: what counts as one, and how to read it a block at a time."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .frames import as_pandas
from .lazy import compute_rows, is_dask, meta_of
from .stored import is_stored, open_stored

# A NumPy array or memory map, a SciPy CSR array, or a Dask array.
Matrix = Any

MOST_ROWS = 10_000_000  # of a fit
_BLOCK_VALUES = 2**21  # read at a time; more take memory and save little time
# Below this share of non-zero values, rows are scaled sooner as a sparse matrix.
_SPARSE_DENSITY = 0.15
_CURE_FOR_TEXT = "TableViews and PerView, in skhier.preprocessing, turn such columns into numbers."


def as_matrix(value: Any, label: str) -> Matrix:
    """Return ``value`` as a 2-D numeric matrix, without a copy where it already is one."""
    value = open_stored(value) if is_stored(value) else as_pandas(value)
    if isinstance(value, pd.DataFrame):
        matrix = _frame_values(value, label)
    elif sparse.issparse(value):
        matrix = sparse.csr_array(value)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
    elif is_dask(value):
        matrix = value.copy().compute_chunk_sizes() if np.isnan(value.shape).any() else value
    else:
        matrix = _array_values(value, label)
    if matrix.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, but {label} is complex.")
    if matrix.ndim > 2:
        raise ValueError(
            f"Expected a 2D array for {label}, got shape {matrix.shape}. Give several views as a "
            "list, and flatten images with array.reshape(len(array), -1)."
        )
    if matrix.ndim < 2:
        raise ValueError(
            f"Expected a 2D array for {label}, got shape {matrix.shape}. Reshape your data "
            "with array.reshape(-1, 1) if it has a single feature."
        )
    if matrix.shape[1] == 0:
        raise ValueError(
            f"Found {label} with 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is "
            "required."
        )
    return matrix


def as_view(value: Any, label: str) -> Matrix | pd.DataFrame | pd.Series:
    """Return ``value`` as a matrix, or as pandas if it holds text or dates for a transformer."""
    value = as_pandas(value)
    if isinstance(value, list | tuple) and _holds_text(value):
        value = np.array(value, dtype=object)
    if isinstance(value, np.ndarray) and value.dtype.kind in "OU" and value.ndim in (1, 2):
        table = pd.Series(value) if value.ndim == 1 else pd.DataFrame(value)
        value = table if _needs_encoding(table) else value
    if isinstance(value, pd.DataFrame | pd.Series) and _needs_encoding(value):
        return value.reset_index(drop=True)
    return as_matrix(value, label)


def is_table(view: Any) -> bool:
    """Whether ``as_view`` kept this view as pandas, because it is not numbers yet."""
    return isinstance(view, pd.DataFrame | pd.Series)


def values_per_row(matrix: Matrix) -> int:
    """How many values an average row stores, and at least one."""
    n_rows, width = matrix.shape
    return int(matrix.nnz // max(n_rows, 1) + 1 if hasattr(matrix, "nnz") else width)


def row_blocks(matrix: Matrix, n_values: int = _BLOCK_VALUES) -> Iterator[slice]:
    """Yield runs of rows that are small enough to hold as float64."""
    n_rows = matrix.shape[0]
    step = max(1, n_values // values_per_row(matrix))
    for start in range(0, n_rows, step):
        yield slice(start, min(start + step, n_rows))


def sample_rows(rows: np.ndarray, most: int) -> np.ndarray:
    """Return at most so many of these sorted rows, in order, and the same ones on every call."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def thin_rows(rows: Matrix) -> Matrix:
    """Return evenly spaced rows that hold about a block's values, or a thousand if that is more."""
    most = max(_BLOCK_VALUES // max(rows.shape[1], 1), 1000)
    return rows[:: max(1, -(-rows.shape[0] // most))]


def read_rows(matrix: Matrix, rows: slice | np.ndarray) -> Matrix:
    """Return a float64 copy of ``rows``: CSR for a sparse matrix, else a C-ordered array."""
    if is_dask(matrix):
        matrix, rows = as_matrix(compute_rows(matrix, rows), "X"), slice(None)
    if sparse.issparse(matrix) and isinstance(rows, slice) and rows.step is None:
        # SciPy's own slicing looks at every value's column, which takes several times as long.
        start, stop, _ = rows.indices(matrix.shape[0])
        edges = matrix.indptr[start : stop + 1]
        held = slice(edges[0], edges[-1])
        parts = matrix.data[held].astype(np.float64), matrix.indices[held].copy(), edges - edges[0]
        return sparse.csr_array(parts, (stop - start, matrix.shape[1]))
    if sparse.issparse(matrix):
        return matrix[rows].astype(np.float64)
    return np.array(np.asarray(matrix[rows]), dtype=np.float64, order="C")


def compact(rows: Matrix) -> Matrix:
    """Return the rows as a sparse matrix if they are mostly zero."""
    is_sparse = sparse.issparse(rows) or np.count_nonzero(rows) < _SPARSE_DENSITY * rows.size
    return sparse.csr_array(rows) if is_sparse else rows


def per_column(values: Matrix) -> np.ndarray:
    """Return the result of a reduction over rows, dense or sparse, as a float64 vector."""
    return np.ravel(values.toarray() if sparse.issparse(values) else values).astype(np.float64)


def take_rows(matrix: Matrix, rows: np.ndarray) -> Matrix:
    """Return those rows, with a filler for -1 that the caller must mask."""
    if np.array_equal(rows, np.arange(matrix.shape[0])):
        return matrix
    if is_table(matrix):
        return matrix.reset_index(drop=True).reindex(rows).reset_index(drop=True)
    shape = (1, matrix.shape[1])
    if rows.min(initial=0) >= 0:
        return matrix[rows]
    if sparse.issparse(matrix):
        return sparse.vstack([matrix, sparse.csr_array(shape, dtype=matrix.dtype)], "csr")[rows]
    if is_dask(matrix):  # zeros would not stack with sparse chunks
        return matrix[np.maximum(rows, 0)]
    taken = np.zeros((len(rows), shape[1]), matrix.dtype)
    taken[rows >= 0] = matrix[rows[rows >= 0]]
    return taken


def take_columns(matrix: Matrix, columns: np.ndarray) -> Matrix:
    """Return those columns, in that order, with zeros for -1."""
    if is_dask(matrix):
        rows = matrix.rechunk({1: -1})
        chunks = rows.chunks[0], (len(columns),)
        return rows.map_blocks(take_columns, columns, chunks=chunks, meta=meta_of(rows))
    places = np.flatnonzero(columns >= 0)
    taken = as_view((matrix.iloc if is_table(matrix) else matrix)[:, columns[places]], "X")
    shape = taken.shape[0], len(columns)
    if len(places) == len(columns):
        return taken
    if is_table(taken):
        return taken.set_axis(places, axis=1).reindex(columns=range(len(columns)))
    if sparse.issparse(taken):
        return sparse.csr_array((taken.data, places[taken.indices], taken.indptr), shape)
    full = np.zeros(shape, taken.dtype)
    full[:, places] = taken
    if taken.dtype.kind == "f":
        full[np.isnan(taken).all(axis=1)] = np.nan  # these rows lack the view
    return full


def add_to_rows(matrix: Matrix, values: np.ndarray) -> Matrix:
    """Add one vector to every row, and keep the matrix as sparse or as lazy as it is."""
    if is_dask(matrix):
        return matrix.rechunk({1: -1}).map_blocks(add_to_rows, values, meta=meta_of(matrix) * 1.0)
    if sparse.issparse(matrix):
        return matrix + sparse.csr_array(values[None])[np.zeros(matrix.shape[0], np.intp)]
    return matrix + values


def _holds_text(items: list | tuple) -> bool:
    if len(items) and isinstance(items[0], list | tuple):
        return any(isinstance(cell, str) for cell in items[0])
    return all(pd.isna(item) is True for item in items) or any(isinstance(i, str) for i in items)


def _needs_encoding(table: pd.DataFrame | pd.Series) -> bool:
    if table.ndim == 2:
        others = np.flatnonzero([dtype.kind not in "biufc" for dtype in table.dtypes])
        return any(_is_text_or_dates(table.iloc[:, position]) for position in others)
    return _is_text_or_dates(table) or bool(len(table) and table.isna().all())


def _is_text_or_dates(column: pd.Series) -> bool:
    if column.dtype.kind in "mM":
        return True
    return column.dtype.kind in "OU" and any(isinstance(cell, str) for cell in column)


def _frame_values(frame: Any, label: str) -> Matrix:
    fills = [getattr(dtype, "fill_value", None) for dtype in frame.dtypes]
    if fills and all(isinstance(fill, Real) and fill == 0 for fill in fills):
        return sparse.csr_array(frame.sparse.to_coo())
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biufc" for dtype in frame.dtypes):
        return _array_values(frame.to_numpy(), label)
    values = np.empty(frame.shape)
    for position, (name, column) in enumerate(frame.items()):
        try:
            if column.dtype.kind in "mM":
                raise TypeError("it holds dates or durations")
            values[:, position] = column.to_numpy(dtype=np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {name!r} of {label} is not numeric: {error}. {_CURE_FOR_TEXT}"
            ) from error
    return values


def _array_values(value: Any, label: str) -> np.ndarray:
    try:
        if isinstance(value, np.ma.MaskedArray):
            return np.ma.filled(value.astype(np.float64), np.nan)
        array = np.asarray(value)
        if array.dtype == object:  # None becomes NaN by itself, but pandas' NA does not
            array = np.where(pd.isna(array), np.nan, array)
        return array if array.dtype.kind in "biufc" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise type(error)(f"Cannot read {label} as numbers: {error}") from error


def averaging_matrix(groups: np.ndarray) -> sparse.csr_array:
    """Return the matrix that takes one value per row to one mean per group."""
    shares = (1 / np.bincount(groups)[groups]).astype(np.float32)
    return sparse.csr_array((shares, (groups, np.arange(len(groups)))))
