"""Hold new rows to the views, widths and column names that were seen in ``fit``."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .annotated import holds_annotated, is_annotated, list_matrices, read_obs_column
from .frames import is_frame
from .matrices import take_columns
from .validation import as_views
from .views import (
    Views,
    absent_of,
    default_view_names,
    pick_views,
    presence_of,
    replace_views,
    selection_of,
)

ColumnNames = Sequence[Sequence[str] | None]
# The views' names, widths and column names, and how they were read from AnnData.
Schema = tuple[tuple[str, ...], tuple[int, ...], ColumnNames, dict[str, Any] | None]

# New rows need this share of a view's columns. With fewer, filling in decides where they land.
FEWEST_PRESENT = 1 / 3
_NAMES_SHOWN = 5


def schema_of(views: Views) -> Schema:
    """Return what ``conform_views`` needs to know about the training views."""
    return views.view_names, views.view_sizes, views.feature_names, selection_of(views)


def conform_views(X: Any, schema: Schema, owner: str) -> Views:
    """Return ``X`` as the views that ``owner`` was fitted on, without reading its values.

    Views and columns are matched by name if both sides have names, and by position otherwise. A
    view that is left out is missing, further columns are ignored, and ``absent_of`` tells which
    ones are lacking. AnnData is read as it was for the fit.
    """
    names, sizes, columns, _ = schema
    views = _read_like_fitted(X, schema)
    if _are_named(names) and _are_named(views.view_names):
        if extra := [name for name in views.view_names if name not in names]:
            raise ValueError(f"X has a view {extra[0]!r}, but {owner} was fitted on {list(names)}.")
    elif len(views.arrays) == len(names):
        views = replace_views(views, view_names=names)
    elif len(views.arrays) == 1 and (parts := _split_like_fitted(views, schema)) is not None:
        views = parts
    else:
        raise ValueError(
            f"X has {len(views.arrays)} view(s), of widths {list(views.view_sizes)}, but {owner} "
            f"was fitted on {len(names)}: {dict(zip(names, sizes, strict=True))}."
        )
    arrays, mask, absent = [], np.zeros((len(views), len(names)), bool), {}
    lacking: list[str] = []
    for view, (name, size) in enumerate(zip(names, sizes, strict=True)):
        if name not in views:
            arrays.append(sparse.csr_array((len(views), size)))
            continue
        given = pick_views(views, [views.view_names.index(name)])
        label = "X" if names == default_view_names(1) else f"view {name!r} of X"
        found = _find_columns(given.feature_names[0], columns[view], label)
        if found is None and given.shape[1] != size:
            raise ValueError(
                f"{label[0].upper()}{label[1:]} has {given.shape[1]} features, but {owner} is "
                f"expecting {size} features as input."
            )
        arrays.append(views[name] if found is None else take_columns(views[name], found))
        mask[:, view] = presence_of(given)[:, 0]
        if found is None and (earlier := absent_of(given, 0)) is not None:
            absent[name] = earlier  # an earlier step has warned of these
        elif found is not None and found.min() < 0:
            absent[name], lost = found < 0, np.array(columns[view])[found < 0]
            lacking.extend(lost)
            if np.mean(found >= 0) < FEWEST_PRESENT:
                warn_of_absent_columns(lost, size, label, False)
    if lacking:
        warn_of_absent_columns(lacking, sum(sizes), "X", True)
    own = dict(zip(views.view_names, views.feature_names, strict=True))
    return replace_views(
        views,
        view_names=names,
        arrays=tuple(arrays),
        feature_names=tuple(c or own.get(name) for name, c in zip(names, columns, strict=True)),
        mask=None if mask.all() else mask,
        absent=absent,
    )


def warn_of_absent_columns(absent: Any, n_fitted: int, label: str, enough: bool) -> None:
    """Say how many of the fitted columns new rows lack, in an error unless enough are left."""
    shown = ", ".join(repr(str(name)) for name in absent[:_NAMES_SHOWN])
    problem = (
        f"{len(absent)} of the {n_fitted} columns of the fit are missing from {label}: "
        f"{shown}{', ...' * (len(absent) > _NAMES_SHOWN)}."
    )
    if not enough:
        raise ValueError(f"{problem} Too few are left: check how the columns are named.")
    warnings.warn(f"{problem} The rows are placed by the other columns.", stacklevel=2)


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
        views = Views(X, layer=_layers_in(X, selection["layer"]))
        if selection["batch"] is not None:  # new rows may lack the column
            batch = read_obs_column(X, selection["batch"], views.row_names or ())
            views = Views(views, batch=None if batch is None else batch.to_numpy())
    else:
        views = as_views(X)
    if is_annotated(X) and not hasattr(X, "mod") and not {*views.view_names} & {*names}:
        names = default_view_names(len(views.arrays))  # a lone AnnData does not name its view
        return replace_views(views, view_names=names)
    return views


def _layers_in(X: Any, layer: Any) -> Any:
    """Return the part of the fit's ``layer`` that is not about views which ``X`` leaves out."""
    if isinstance(layer, str | None):
        return layer
    if not is_annotated(X) or hasattr(X, "mod"):
        held = getattr(X, "mod", X)
        by_view = isinstance(layer, Mapping) and isinstance(held, Mapping)
        return {view: key for view, key in layer.items() if view in held} if by_view else layer
    offered = list_matrices(X)
    if not isinstance(layer, Mapping):
        return [key for key in layer if key in offered] or layer
    kept = {view: key for view, key in layer.items() if key in offered}
    keys = set(kept.values())
    return keys.pop() if len(kept) > len(keys) == 1 else kept or None


def _split_like_fitted(views: Views, schema: Schema) -> Views | None:
    """Return the fitted views that one matrix holds, or None if that is not clear."""
    names, sizes, columns, _ = schema
    given, joined = views.feature_names[0], join_columns(columns)
    # Named views may have come from interleaved columns, so bare positions prove nothing.
    in_order = list(given) == joined if given and joined else not _are_named(names)
    if in_order and views.shape[1] == sum(sizes):
        return replace_views(as_views(views, sizes), view_names=names)
    n_held = np.array([len({*(fitted or ())} & {*(given or ())}) for fitted in columns])
    if not n_held.any():
        return None
    # A gene and a protein may share a name, so an AnnData is the one view that it fills best.
    is_one = selection_of(views) is not None or not joined or len(set(joined)) < len(joined)
    held = [n_held.argmax()] if is_one else np.flatnonzero(n_held)
    return replace_views(
        pick_views(views, [0] * len(held)), view_names=tuple(names[v] for v in held)
    )


def _find_columns(
    given: Sequence[str] | None, fitted: Sequence[str] | None, label: str
) -> np.ndarray | None:
    """Return where each fitted column is, or -1. None means that position decides."""
    if given is None or fitted is None or tuple(given) == tuple(fitted):
        return None
    wanted = np.flatnonzero(pd.Index(given).isin(fitted))
    found = pd.Index(given)[wanted]
    for index in (found, pd.Index(fitted)):
        if not index.is_unique:
            raise ValueError(
                f"The features of {label} cannot be matched by name: "
                f"{index[index.duplicated()][0]!r} repeats. For AnnData, call "
                "var_names_make_unique() first."
            )
    return np.append(wanted, -1)[found.get_indexer(fitted)]
