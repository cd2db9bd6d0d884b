"""Hold new rows to the views, widths and column names that were seen in ``fit``."""

from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from .annotated import holds_annotated, is_annotated, read_obs_column
from .frames import is_frame
from .gate import as_views
from .matrices import take_columns
from .views import Views, default_view_names, pick_views, replace_views, selection_of

ColumnNames = Sequence[Sequence[str] | None]

_NAMES_SHOWN = 5


def conform_views(
    X: Any,
    names: Sequence[str],
    sizes: Sequence[int],
    columns: ColumnNames,
    owner: str,
    selection: dict[str, Any] | None = None,
) -> Views:
    """Return ``X`` as the views that ``owner`` was fitted on, without reading its values.

    Views are matched by name if both sides have names, and by position otherwise. AnnData is read
    with the ``selection`` that the fitted views had, and its features are matched by name.
    """
    if selection and holds_annotated(X):
        views = _read_like_fitted(X, **selection)
    else:
        views = Views([X]) if is_frame(X) and not _are_named(names) else as_views(X)
    if views.view_names == ("X",) and is_annotated(X):  # a lone AnnData does not name its view
        views = replace_views(views, view_names=default_view_names(1))
    if _are_named(names) and _are_named(views.view_names):
        views = _order_by_name(views, names, owner)
    elif len(views.arrays) == 1:
        views = _match_features(views, 0, join_columns(columns), "X")
        # Named views may have come from interleaved columns, so bare positions prove nothing.
        in_order = not _are_named(names) or (views.feature_names[0] and join_columns(columns))
        if in_order and views.shape[1] == sum(sizes):
            views = as_views(views, sizes)
    if len(views.arrays) != len(names):
        raise ValueError(
            f"X has {len(views.arrays)} view(s), of widths {list(views.view_sizes)}, but {owner} "
            f"was fitted on {len(names)}: {dict(zip(names, sizes, strict=True))}."
        )
    for view, name in enumerate(names):
        views = _match_features(views, view, columns[view], f"view {name!r}")
        if views.view_sizes[view] != sizes[view]:
            alone = len(names) == 1 and not _are_named(names)
            raise ValueError(
                f"{'X' if alone else f'View {name!r} of X'} has {views.view_sizes[view]} "
                f"features, but {owner} is expecting {sizes[view]} features as input."
            )
    return replace_views(views, view_names=tuple(names))


def join_columns(columns: ColumnNames) -> list[str] | None:
    """Return the column names of all views in one list, or None unless every view has some."""
    if any(names is None for names in columns):
        return None
    return [name for names in columns for name in names or ()]


def _read_like_fitted(X: Any, layer: Any, batch: str | None) -> Views:
    views = Views(X, layer=layer)
    if batch is None:
        return views
    return Views(views, batch=read_obs_column(X, batch, views.row_names or ()))


def _are_named(names: Sequence[str]) -> bool:
    return tuple(names) != default_view_names(len(names))


def _order_by_name(views: Views, names: Sequence[str], owner: str) -> Views:
    for name in views.view_names:
        if name not in names:
            raise ValueError(f"X has a view {name!r}, but {owner} was fitted on {list(names)}.")
    for name in names:
        if name not in views.view_names:
            raise ValueError(
                f"X lacks the view {name!r}, on which {owner} was fitted. If these rows do not "
                "have it, pass it filled with NaN."
            )
    return pick_views(views, [views.view_names.index(name) for name in names])


def _match_features(views: Views, view: int, fitted: Sequence[str] | None, label: str) -> Views:
    """Pick the fitted features from AnnData. A DataFrame's must be the same, as in scikit-learn."""
    given = views.feature_names[view]
    if given is None or fitted is None or tuple(given) == tuple(fitted):
        return views
    if selection_of(views) is None:
        _refuse_columns(given, fitted, label)
    if missing := set(fitted) - set(given):
        raise ValueError(
            f"{len(missing)} of the {len(fitted)} features of {label} are missing.\n"
            + _listing("Feature names seen at fit time, yet now missing", missing)
        )
    wanted = np.flatnonzero(pd.Index(given).isin(fitted))
    found = pd.Index(given)[wanted]
    for index in (found, pd.Index(fitted)):
        if not index.is_unique:
            raise ValueError(
                f"The features of {label} cannot be matched by name: "
                f"{index[index.duplicated()][0]!r} repeats. Call var_names_make_unique() first."
            )
    arrays, columns = list(views.arrays), list(views.feature_names)
    arrays[view] = take_columns(arrays[view], wanted[found.get_indexer(fitted)])
    columns[view] = tuple(fitted)
    return replace_views(views, arrays=tuple(arrays), feature_names=tuple(columns))


def _refuse_columns(given: Sequence[str], fitted: Sequence[str], label: str) -> NoReturn:
    # The wording is scikit-learn's, whose estimator checks match it.
    problems = _listing("Feature names unseen at fit time", set(given) - set(fitted))
    problems += _listing("Feature names seen at fit time, yet now missing", {*fitted} - {*given})
    raise ValueError(
        f"Wrong columns in {label}. The feature names should match those that were passed during "
        f"fit.\n{problems or 'Feature names must be in the same order as they were in fit.'}"
    )


def _listing(heading: str, names: Iterable[str]) -> str:
    shown = sorted(names)
    if len(shown) > _NAMES_SHOWN:
        shown[_NAMES_SHOWN:] = ["..."]
    return f"{heading}:\n" + "".join(f"- {name}\n" for name in shown) if shown else ""
