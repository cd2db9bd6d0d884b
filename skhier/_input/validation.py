"""The one way in which every form of feature input becomes checked ``Views``."""

import traceback
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .annotated import is_annotated
from .frames import as_pandas, is_frame
from .matrices import Matrix, as_matrix, as_view, is_table, read_rows, row_blocks
from .parameters import check_integer
from .views import Views, default_view_names, presence_of, replace_views


def check_values(views: Views, numbers: Sequence[int] | None = None) -> Views:
    """Return the views with a ``mask`` that marks every missing view, or is None if none is.

    Any other NaN or infinity raises, and so does a row with no view at all. Messages call the
    rows by ``numbers``, if given.
    """
    views = as_numbers(views)
    present = np.column_stack([_check_view(views, v, numbers) for v in range(len(views.arrays))])
    empty = ~present.any(axis=1)
    if empty.any():
        raise ValueError(
            f"Row {_describe_row(views, int(empty.argmax()), numbers)} has no view at all: each "
            "one is all NaN or masked out (a mask is True where the view is present)."
        )
    return replace_views(views, mask=None if present.all() else present)


def as_views(X: Any, view_sizes: Sequence[int] | None = None) -> Views:
    """Return ``X`` as Views, without reading its values."""
    if isinstance(X, Views):
        views = X
    elif is_annotated(X) or isinstance(X, Mapping) or _is_list_of_matrices(X):
        _refuse_split_list(X)
        views = Views(X)
    elif is_frame(X) and view_sizes is None:
        views = Views(_split_by_prefix(as_pandas(X)))
    else:
        views = Views([X])
    return views if view_sizes is None else _split_by_sizes(views, view_sizes)


def count_rows(X: Any) -> int:
    """Return the most rows that any matrix in ``X`` declares, before anything is converted."""
    if hasattr(X, "shape"):  # a Dask array's may hold NaN
        return int(np.nan_to_num(X.shape[0])) if X.shape else 0
    if isinstance(X, Mapping) or _is_list_of_matrices(X):
        return max(map(count_rows, X.values() if isinstance(X, Mapping) else X), default=0)
    return len(X) if isinstance(X, list | tuple) else 0


def as_numbers(views: Views) -> Views:
    """Return the views with each one as a matrix. Text that is no number raises."""
    arrays = (
        as_matrix(pd.DataFrame(array), f"view {name!r}") if is_table(array) else array
        for name, array in zip(views.view_names, views.arrays, strict=True)
    )
    return replace_views(views, arrays=tuple(arrays))


def find_present_rows(view: Views) -> np.ndarray:
    """Return which rows have the only view, and let stray NaN and infinity pass."""
    matrix, present = view.arrays[0], presence_of(view)[:, 0]
    if is_table(matrix):
        return present & pd.DataFrame(matrix).notna().any(axis=1).to_numpy()
    return present & (_count_non_finite(matrix)[0] < matrix.shape[1])


def _is_list_of_matrices(X: Any) -> bool:
    if not isinstance(X, list | tuple):
        return False
    return len(X) == 0 or any(_has_rows(item) for item in X[:2])


def _refuse_split_list(X: Any) -> None:
    """Raise if a search of scikit-learn took a list of views for rows, and ``X`` is its fold.

    The fold looks like any shorter list, so only the caller's own ``X`` can show it.
    """
    for frame, _ in traceback.walk_stack(None) if isinstance(X, list) and X else ():
        if frame.f_globals.get("__name__", "").startswith("sklearn.model_selection"):
            whole: Any = frame.f_locals.get("X")
            if _is_list_of_matrices(whole) and len(X) < len(whole) and id(X[0]) in map(id, whole):
                raise ValueError(
                    f"scikit-learn took the list of {len(whole)} views for {len(whole)} rows, and "
                    "split it. Wrap the list in skhier.Views, which is split by row."
                )


def _has_rows(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return len(item) > 0 and not isinstance(item[0], str) and np.ndim(item[0]) > 0
    if isinstance(item, pd.Series):
        return pd.api.types.infer_dtype(item) == "string"
    return is_frame(item) or len(getattr(item, "shape", ())) >= 2


def _split_by_prefix(frame: Any) -> dict[str, Any] | list[Any]:
    """Cut a DataFrame along the ``view__feature`` names that ColumnTransformer gives."""
    if not all(isinstance(column, str) and "__" in column for column in frame.columns):
        return [frame]
    prefixes = np.array([column.split("__")[0] for column in frame.columns], dtype=object)
    return {prefix: frame.loc[:, prefixes == prefix] for prefix in dict.fromkeys(prefixes)}


def _split_by_sizes(views: Views, view_sizes: Sequence[int]) -> Views:
    if np.ndim(view_sizes) != 1:
        raise ValueError(f"view_sizes must be a sequence of column counts; got {view_sizes!r}.")
    for size in view_sizes:
        check_integer("Each entry of view_sizes", size, 1)
    if tuple(view_sizes) == views.view_sizes:
        return views
    if len(views.arrays) > 1 or sum(view_sizes) != views.shape[1]:
        raise ValueError(
            f"view_sizes={list(view_sizes)} does not fit X, whose columns number "
            f"{' + '.join(map(str, views.view_sizes))}."
        )
    spans = [slice(*ends) for ends in pairwise(np.cumsum([0, *view_sizes]).tolist())]
    matrix, columns = views.arrays[0], views.feature_names[0]
    parts = [matrix.iloc[:, span] if is_table(matrix) else matrix[:, span] for span in spans]
    return replace_views(
        views,
        view_names=default_view_names(len(spans)),
        arrays=tuple(as_view(part, "X") for part in parts),
        feature_names=tuple(columns and columns[span] for span in spans),
        mask=None if views.mask is None else np.repeat(views.mask, len(spans), axis=1),
    )


def _check_view(views: Views, view: int, numbers: Sequence[int] | None) -> np.ndarray:
    nans, infinities = _count_non_finite(views.arrays[view])
    present = presence_of(views)[:, view] & (nans < views.view_sizes[view])
    stray = present & (nans + infinities > 0)
    if stray.any():
        row = int(stray.argmax())
        raise ValueError(
            f"View {views.view_names[view]!r} contains {'NaN' if nans[row] else 'infinity'}, "
            f"first in row {_describe_row(views, row, numbers)}. Fill or drop such values; only a "
            "row that is all NaN marks a missing view."
        )
    return present


def _count_non_finite(matrix: Matrix) -> np.ndarray:
    """Return each row's number of NaN, and its number of infinities."""
    counts = np.zeros((2, matrix.shape[0]), np.intp)
    for rows in row_blocks(matrix) if matrix.dtype.kind == "f" else ():
        block = read_rows(matrix, rows)
        if not np.isfinite(block.data if sparse.issparse(block) else block).all():
            counts[:, rows] = _count_per_row(block, np.isnan), _count_per_row(block, np.isinf)
    return counts


def _count_per_row(block: Matrix, test: np.ufunc) -> np.ndarray:
    if sparse.issparse(block):
        return np.diff(np.concatenate([[0], np.cumsum(test(block.data))])[block.indptr])
    return test(block).sum(axis=1)


def _describe_row(views: Views, row: int, numbers: Sequence[int] | None) -> str:
    number = row if numbers is None else numbers[row]
    return str(number) if views.row_names is None else f"{number} ({views.row_names[row]!r})"
