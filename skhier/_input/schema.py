"""Hold new rows to the views, widths and column names that were seen in ``fit``."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .annotated import holds_annotated, is_annotated, read_obs_column
from .frames import is_frame
from .gate import as_views
from .matrices import take_columns
from .views import Views, default_view_names, pick_views, replace_views, selection_of

ColumnNames = Sequence[Sequence[str] | None]
# The views' names, widths and column names, and how they were read from AnnData.
Schema = tuple[tuple[str, ...], tuple[int, ...], ColumnNames, dict[str, Any] | None]

_NAMES_SHOWN = 5


def schema_of(views: Views) -> Schema:
    """Return what ``conform_views`` needs to know about the training views."""
    return views.view_names, views.view_sizes, views.feature_names, selection_of(views)


def conform_views(X: Any, schema: Schema, owner: str) -> Views:
    """Return ``X`` as the views that ``owner`` was fitted on, without reading its values.

    Views are matched by name if both sides have names, and by position otherwise. AnnData is read
    as it was for the fit, and its features are matched by name.
    """
    names, sizes, columns, _ = schema
    views = _read_like_fitted(X, schema)
    if _are_named(names) and _are_named(views.view_names):
        views = _order_by_name(views, names, owner)
    elif len(views.arrays) == 1:
        views = _split_like_fitted(views, schema)
    if len(views.arrays) != len(names):
        raise ValueError(
            f"X has {len(views.arrays)} view(s), of widths {list(views.view_sizes)}, but {owner} "
            f"was fitted on {len(names)}: {dict(zip(names, sizes, strict=True))}."
        )
    for view, name in enumerate(names):
        views = _match_features(views, view, columns[view], f"view {name!r}")
        if views.view_sizes[view] != sizes[view]:
            label = "X" if names == default_view_names(1) else f"View {name!r} of X"
            raise ValueError(
                f"{label} has {views.view_sizes[view]} features, but {owner} is expecting "
                f"{sizes[view]} features as input."
            )
    return replace_views(views, view_names=names)


def join_columns(columns: ColumnNames) -> list[str] | None:
    """Return the column names of all views in one list, or None unless every view has some."""
    if any(names is None for names in columns):
        return None
    return [name for names in columns for name in names or ()]


def _are_named(names: Sequence[str]) -> bool:
    return tuple(names) != default_view_names(len(names))


def _read_like_fitted(X: Any, schema: Schema) -> Views:
    names, _, _, selection = schema
    if is_frame(X) and not _are_named(names):
        return Views([X])
    if selection and holds_annotated(X):
        views = Views(X, layer=selection["layer"])
        if selection["batch"] is not None:  # new rows may lack the column
            batch = read_obs_column(X, selection["batch"], views.row_names or ())
            views = Views(views, batch=None if batch is None else batch.to_numpy())
    else:
        views = as_views(X)
    if views.view_names == ("X",) and is_annotated(X):  # a lone AnnData does not name its view
        return replace_views(views, view_names=default_view_names(1))
    return views


def _order_by_name(views: Views, names: Sequence[str], owner: str) -> Views:
    if extra := [name for name in views.view_names if name not in names]:
        raise ValueError(f"X has a view {extra[0]!r}, but {owner} was fitted on {list(names)}.")
    if lacking := [name for name in names if name not in views]:
        raise ValueError(
            f"X lacks the view {lacking[0]!r}, on which {owner} was fitted. If these rows do not "
            "have it, pass it filled with NaN."
        )
    return pick_views(views, [views.view_names.index(name) for name in names])


def _split_like_fitted(views: Views, schema: Schema) -> Views:
    """Cut one matrix into the fitted views, if it is clear that it holds them side by side."""
    names, sizes, columns, _ = schema
    views = _match_features(views, 0, join_columns(columns), "X")
    # Named views may have come from interleaved columns, so bare positions prove nothing.
    in_order = not _are_named(names) or (views.feature_names[0] and join_columns(columns))
    return as_views(views, sizes) if in_order and views.shape[1] == sum(sizes) else views


def _match_features(views: Views, view: int, fitted: Sequence[str] | None, label: str) -> Views:
    """Pick the fitted features from AnnData. A DataFrame's must be the same, as in scikit-learn."""
    given = views.feature_names[view]
    if given is None or fitted is None or tuple(given) == tuple(fitted):
        return views
    # The wording is scikit-learn's, whose estimator checks match it.
    unseen, missing = set(given) - set(fitted), set(fitted) - set(given)
    listed = _list_names("Feature names seen at fit time, yet now missing", missing)
    if selection_of(views) is None:
        listed = _list_names("Feature names unseen at fit time", unseen) + listed
        problem = listed or "Feature names must be in the same order as they were in fit."
        raise ValueError(
            f"Wrong columns in {label}. The feature names should match those that were passed "
            f"during fit.\n{problem}"
        )
    if missing:
        raise ValueError(
            f"{len(missing)} of the {len(fitted)} features of {label} are missing.\n{listed}"
        )
    arrays, columns = list(views.arrays), list(views.feature_names)
    arrays[view] = take_columns(arrays[view], _find_features(given, fitted, label))
    columns[view] = tuple(fitted)
    return replace_views(views, arrays=tuple(arrays), feature_names=tuple(columns))


def _find_features(given: Sequence[str], fitted: Sequence[str], label: str) -> np.ndarray:
    wanted = np.flatnonzero(pd.Index(given).isin(fitted))
    found = pd.Index(given)[wanted]
    for index in (found, pd.Index(fitted)):
        if not index.is_unique:
            raise ValueError(
                f"The features of {label} cannot be matched by name: "
                f"{index[index.duplicated()][0]!r} repeats. Call var_names_make_unique() first."
            )
    return wanted[found.get_indexer(fitted)]


def _list_names(heading: str, names: set[str]) -> str:
    shown = sorted(names)[:_NAMES_SHOWN] + ["..."] * (len(names) > _NAMES_SHOWN)
    return f"{heading}:\n" + "".join(f"- {name}\n" for name in shown) if shown else ""
