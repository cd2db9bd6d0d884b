"""Work through views a block of rows at a time, here or on Dask's workers."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from .gate import check_values
from .matrices import Matrix, as_matrix, is_dask, values_per_row
from .views import Views

RowFunction = Callable[[Views], np.ndarray]

# Large, because a function may build a search index each time that it is called.
_BLOCK_VALUES = 2**24


def is_lazy(views: Views) -> bool:
    """Whether any view is a Dask array."""
    return any(map(is_dask, views.arrays))


def gather(views: Views) -> Views:
    """Return the views with their Dask arrays computed, in one pass over their graphs."""
    if not is_lazy(views):
        return views
    import dask

    return _with_arrays(views, dask.compute(*views.arrays))


def map_blocks(function: RowFunction, views: Views) -> np.ndarray:
    """Apply a row-wise function to blocks of rows, and stack its results.

    Dask arrays keep their row chunks, and their values are checked where they are computed.
    Other views must be checked already.
    """
    if is_lazy(views):
        return np.concatenate(_map_on_workers(function, views))
    step = max(1, _BLOCK_VALUES // sum(map(values_per_row, views.arrays)))
    if len(views) <= step:
        return function(views)
    starts = range(0, len(views), step)
    return np.concatenate([function(views[start : start + step]) for start in starts])


def _map_on_workers(function: RowFunction, views: Views) -> Sequence[np.ndarray]:
    import dask

    chunks = next(array.chunks[0] for array in views.arrays if is_dask(array))
    shared = dask.delayed(function, traverse=False)  # one copy of the model for all tasks
    tasks = []
    for start, stop in pairwise(np.unique(np.cumsum([0, *chunks])).tolist()):
        block = views[start:stop]
        frame = block._replace(arrays=())
        tasks.append(dask.delayed(_run_block)(shared, frame, start, *block.arrays))
    return dask.compute(*tasks)


def _run_block(function: RowFunction, frame: Views, start: int, *arrays: Matrix) -> np.ndarray:
    block = _with_arrays(frame, arrays)
    return function(check_values(block, range(start, start + len(block))))


def _with_arrays(views: Views, arrays: Sequence[Matrix]) -> Views:
    labels = (f"view {name!r}" for name in views.view_names)
    return views._replace(arrays=tuple(map(as_matrix, arrays, labels)))
