"""Work through views a block of rows at a time, here or on Dask's workers."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Any

import numpy as np

from .fingerprints import fingerprint_rows
from .lazy import (
    BadRowsError,
    block_edges,
    compute_blocks,
    is_dask,
    is_sparse,
    split_rows,
    stack_rows,
)
from .matrices import Matrix, as_matrix, values_per_row
from .validation import as_numbers, check_values
from .views import Views, pick_views, presence_of, replace_views

RowFunction = Callable[[Views], np.ndarray]

# Large, because a function may build a search index each time that it is called.
_BLOCK_VALUES = 2**24
# A fit loads Dask arrays of up to this many values. A higher limit trades memory for passes.
_SMALL_VALUES = 2**22


def is_lazy(views: Views) -> bool:
    """Whether any view is a Dask array."""
    return any(map(is_dask, views.arrays))


def is_small(views: Views) -> bool:
    """Whether the Dask arrays among the views cost less to compute once than to read in passes."""
    return sum(array.size for array in views.arrays if is_dask(array)) <= _SMALL_VALUES


def gather(views: Views, verbose: bool = False) -> Views:
    """Return the views with their Dask arrays computed, in one pass over their graphs."""
    if not is_lazy(views):
        return views
    lazy = pick_views(views, [view for view, array in enumerate(views.arrays) if is_dask(array)])
    blocks = run_blocks(attrgetter("arrays"), lazy, "Reading", verbose, check=False)
    computed = map(stack_rows, zip(*blocks, strict=True))
    return replace_views(
        views, arrays=tuple(next(computed) if is_dask(a) else a for a in views.arrays)
    )


def scan(views: Views, verbose: bool = False) -> tuple[Views, np.ndarray]:
    """Return the checked views and their rows' fingerprints. Dask arrays are read once."""
    if not is_lazy(views):
        views = check_values(views)
        return views, fingerprint_rows(views)
    views = as_numbers(views)
    present, prints, n_stored = zip(*run_blocks(_survey, views, "Checking", verbose), strict=True)
    mask, arrays = np.concatenate(present), list(views.arrays)
    for view, total in enumerate(np.sum(n_stored, axis=0)):
        if is_dask(arrays[view]) and is_sparse(arrays[view]):
            # Known at last, so that samples are as large as those of the same matrix in memory.
            arrays[view] = arrays[view].copy()
            arrays[view].nnz = int(total)
    checked = replace_views(views, arrays=tuple(arrays), mask=None if mask.all() else mask)
    return checked, np.concatenate(prints)


def map_blocks(
    function: RowFunction, views: Views, stage: str = "", verbose: bool = False
) -> np.ndarray:
    """Apply a row-wise function to blocks of rows, and stack its results.

    The values of Dask arrays are checked where they are computed. Other views must be checked
    already.
    """
    if is_lazy(views):
        return np.concatenate(run_blocks(function, as_numbers(views), stage, verbose))
    step = max(1, _BLOCK_VALUES // sum(map(values_per_row, views.arrays)))
    if len(views) <= step:
        return function(views)
    starts = range(0, len(views), step)
    return np.concatenate([function(views[start : start + step]) for start in starts])


def run_blocks(
    function: Callable[[Views], Any],
    views: Views,
    stage: str = "",
    verbose: bool = False,
    *,
    check: bool = True,
) -> list[Any]:
    """Return ``function`` of each block of lazy views, which it gets in memory, on a worker."""
    import dask

    edges = block_edges(views.arrays)
    shared = dask.delayed(function, traverse=False)  # one copy of the model for all tasks
    # A view without columns keeps the length, so that names, mask and batch can be sliced.
    outline, tasks = replace_views(views, arrays=(np.empty((len(views), 0)),)), {}
    blocks = (split_rows(array, edges) for array in views.arrays)
    for (start, stop), *arrays in zip(pairwise(edges), *blocks, strict=True):
        rows, run = range(start, stop), dask.delayed(_run_block)
        tasks[rows] = run(shared, outline[start:stop], start, views.view_sizes, check, *arrays)
    return compute_blocks(tasks, stage, verbose)


def _run_block(
    function: Callable[[Views], Any],
    outline: Views,
    start: int,
    sizes: Sequence[int],
    check: bool,
    *arrays: Matrix,
) -> Any:
    labels = [f"view {name!r}" for name in outline.view_names]
    block = replace_views(outline, arrays=tuple(map(as_matrix, arrays, labels)))
    for array, label, size in zip(block.arrays, labels, sizes, strict=True):
        if array.shape != (len(outline), size):
            raise ValueError(f"{label} has shape {array.shape} there, not {len(outline), size}.")
    if check:
        try:
            block = check_values(block, range(start, start + len(block)))
        except ValueError as error:
            raise BadRowsError(error) from None
    return function(block)


def _survey(block: Views) -> tuple[np.ndarray, np.ndarray, list[int]]:
    return presence_of(block), fingerprint_rows(block), [array.size for array in block.arrays]
