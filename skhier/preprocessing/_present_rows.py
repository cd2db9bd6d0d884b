"""Bring the rows that have a view to its transformer, in memory or block by block."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._input.blocks import run_blocks
from .._input.lazy import block_edges, compute_rows, is_dask
from .._input.matrices import Matrix, as_matrix, as_view, sample_rows, take_rows, values_per_row
from .._input.validation import find_present_rows
from .._input.views import Views

# Of a Dask view, a transformer is fitted on this many values, and a result of this many is
# brought into memory. More gives a closer fit and fewer passes, and takes more memory.
_MOST_VALUES = 2**26


def find_present(view: Views) -> np.ndarray:
    """Return which rows have the only view."""
    matrix = view.arrays[0]
    if is_dask(matrix) and matrix.dtype.kind == "f":
        return np.concatenate(run_blocks(find_present_rows, view, check=False))
    return find_present_rows(view)


def training_rows(matrix: Matrix, present: np.ndarray) -> Matrix:
    """Return the present rows in memory: all of them, or of a large Dask array a sample."""
    rows = np.flatnonzero(present)
    if not is_dask(matrix):
        return take_rows(matrix, rows)
    most = max(2, _MOST_VALUES // values_per_row(_first_rows(matrix, present)))
    return compute_rows(matrix, sample_rows(rows, most))


def transform_rows(step: Any, rows: Matrix, name: str) -> Matrix:
    """Return the transformed rows as a view of two dimensions."""
    result = as_view(step.transform(rows), f"view {name!r}")
    if result.shape[0] != rows.shape[0]:
        raise ValueError(
            f"The transformer of view {name!r} made {result.shape[0]} rows of {rows.shape[0]}. A "
            "text vectorizer needs a view of one column."
        )
    return pd.DataFrame(result) if result.ndim == 1 else result


def transform_view(step: Any, matrix: Matrix, present: np.ndarray, name: str, width: int) -> Matrix:
    """Transform the present rows into ``width`` columns, and give the others zeros."""
    if is_dask(matrix):
        return _transform_lazily(step, matrix, present, name, width)
    if not present.any():
        return np.zeros((len(present), width))
    result = transform_rows(step, take_rows(matrix, np.flatnonzero(present)), name)
    return take_rows(result, np.where(present, np.cumsum(present) - 1, -1))


def _first_rows(array: Matrix, present: np.ndarray) -> Matrix:
    """Compute a few present rows from one block, to tell how dense the array is."""
    end = next(edge for edge in block_edges([array]) if edge > present.argmax())
    return compute_rows(array, np.flatnonzero(present[:end])[:100])


def _transform_lazily(
    step: Any, array: Matrix, present: np.ndarray, name: str, width: int
) -> Matrix:
    import dask.array

    if not present.any():
        return dask.array.zeros((len(present), width))
    trial = transform_rows(step, _first_rows(array, present), name)
    meta, heights = trial[:0], tuple(np.diff(block_edges([array])).tolist())
    result = dask.array.map_blocks(
        _transform_block,
        array.rechunk((heights, -1)),
        dask.array.from_array(present[:, None], (heights, 1)),
        dask.delayed(step, traverse=False),  # one copy for all tasks
        name,
        dask.delayed(meta, traverse=False),
        chunks=(heights, (width,)),
        meta=sparse.csr_array((0, 0), dtype=meta.dtype) if sparse.issparse(meta) else meta,
    )
    small = len(present) * values_per_row(trial) <= _MOST_VALUES
    return compute_rows(result, slice(None)) if small else result


def _transform_block(
    block: Matrix, present: np.ndarray, step: Any, name: str, meta: Matrix
) -> Matrix:
    if not present.any():
        return take_rows(meta, np.full(len(present), -1))
    return transform_view(step, as_matrix(block, "X"), present[:, 0], name, meta.shape[1])
