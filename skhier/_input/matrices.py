"""One view as a matrix: what counts as one, and how to read it a block at a time."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

# A NumPy array or memory map, a SciPy CSR array, or a Dask array.
Matrix = Any

_BLOCK_VALUES = 2**21


def is_frame(value: Any) -> bool:
    """Whether ``value`` is a pandas DataFrame, without importing pandas."""
    return hasattr(value, "iloc") and hasattr(value, "columns")


def is_dask(value: Any) -> bool:
    """Whether ``value`` is a Dask array, without importing Dask."""
    return hasattr(value, "dask") and hasattr(value, "chunks")


def as_matrix(value: Any, label: str) -> Matrix:
    """Return ``value`` as a 2-D numeric matrix, without a copy where it already is one."""
    if hasattr(value, "obs_names") and not is_frame(value):
        raise TypeError(
            f"Cannot read {label}, of type {type(value).__name__}: pass its .X or .to_df(), or one "
            "MuData object that holds all the views."
        )
    if is_frame(value):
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


def values_per_row(matrix: Matrix) -> int:
    """How many values an average row stores, and at least one."""
    n_rows, width = matrix.shape
    return int(matrix.nnz // max(n_rows, 1) + 1 if sparse.issparse(matrix) else width)


def row_blocks(matrix: Matrix, n_values: int = _BLOCK_VALUES) -> Iterator[slice]:
    """Yield runs of rows that are small enough to hold as float64."""
    n_rows = matrix.shape[0]
    step = max(1, n_values // values_per_row(matrix))
    for start in range(0, n_rows, step):
        yield slice(start, min(start + step, n_rows))


def read_rows(matrix: Matrix, rows: slice | np.ndarray) -> Matrix:
    """Return a float64 copy of ``rows``: CSR for a sparse matrix, else a C-ordered array."""
    if sparse.issparse(matrix):
        return matrix[rows].astype(np.float64, copy=True)
    return np.array(np.asarray(matrix[rows]), dtype=np.float64, order="C")


def per_column(values: Matrix) -> np.ndarray:
    """Return the result of a reduction over rows, dense or sparse, as a float64 vector."""
    return np.ravel(values.toarray() if sparse.issparse(values) else values).astype(np.float64)


def take_rows(matrix: Matrix, rows: np.ndarray) -> Matrix:
    """Return those rows, with a filler for -1 that the caller must mask."""
    if np.array_equal(rows, np.arange(matrix.shape[0])):
        return matrix
    shape = (1, matrix.shape[1])
    if sparse.issparse(matrix):
        return sparse.vstack([matrix, sparse.csr_array(shape, dtype=matrix.dtype)], "csr")[rows]
    if is_dask(matrix):  # zeros would not stack with sparse chunks
        return matrix[np.maximum(rows, 0)]
    taken = np.zeros((len(rows), shape[1]), matrix.dtype)
    taken[rows >= 0] = matrix[rows[rows >= 0]]
    return taken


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
            raise ValueError(f"Column {name!r} of {label} is not numeric: {error}") from error
    return values


def _array_values(value: Any, label: str) -> np.ndarray:
    try:
        if isinstance(value, np.ma.MaskedArray):
            return np.ma.filled(value.astype(np.float64), np.nan)
        array = np.asarray(value)
        return array if array.dtype.kind in "biufc" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise type(error)(f"Cannot read {label} as numbers: {error}") from error
