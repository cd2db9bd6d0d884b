"""Pair the rows of several views by their names."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .frames import row_names_of
from .matrices import is_table


def align_frames(named: dict[str, Any]) -> tuple[dict[str, Any], tuple[str, ...] | None]:
    """Put DataFrames in the first one's row order, and return its index if that names rows."""
    indexes = {name: view.index for name, view in named.items() if is_table(view)}
    if not indexes:
        return named, None
    first, aligned = next(iter(indexes)), dict(named)
    for name, index in indexes.items():
        if index.equals(indexes[first]):
            continue
        _check_same_names(indexes, first, name)
        if len(indexes) < len(named):
            raise ValueError(
                f"Views {first!r} and {name!r} list their rows in different orders, so the order "
                "of the views without an index is unknown. Sort the DataFrames alike."
            )
        aligned[name] = named[name].reindex(indexes[first])
    return aligned, row_names_of(indexes[first])


def pair_cells(
    listed: Mapping[str, pd.Index | None], cells: pd.Index | None
) -> tuple[pd.Index, dict[str, np.ndarray]]:
    """Return the cells, by default all that any view lists, and where the views have them.

    Only the views that list them otherwise get an array, with their row for each cell or -1.
    """
    own = {name: index for name, index in listed.items() if index is not None}
    first, *others = own.values()
    if cells is None:
        cells = first if all(map(first.equals, others)) else first.append(others).unique()
    moved = [name for name, index in own.items() if not index.equals(cells)]
    rows = {name: _find_cells(cells, own[name], name) for name in moved}
    if rows and (unnamed := [name for name in listed if name not in own]):
        raise ValueError(
            "The modalities list different cells, or list them in different orders, so the rows "
            f"of view {unnamed[0]!r}, which have no names, cannot be paired with them."
        )
    if rows and others:
        _warn_of_doubtful_names(own)
    return cells, rows


def _check_same_names(indexes: Mapping[str, pd.Index], first: str, second: str) -> None:
    for name in (first, second):
        if repeats := indexes[name][indexes[name].duplicated()].tolist():
            raise ValueError(
                f"Views {first!r} and {second!r} have different row indexes and cannot be aligned "
                f"by name: {repeats[0]!r} repeats in {name!r}."
            )
    for has, lacks in ((first, second), (second, first)):
        if unmatched := indexes[has].difference(indexes[lacks], sort=False).tolist():
            raise ValueError(
                f"Row {unmatched[0]!r} is in view {has!r} but not in view {lacks!r}. "
                "If it lacks that view, reindex the DataFrame so that its row is all NaN."
            )


def _find_cells(cells: pd.Index, own: pd.Index, name: str) -> np.ndarray:
    if not own.is_unique:
        raise ValueError(
            f"Cells cannot be aligned by name: {own[own.duplicated()][0]!r} repeats in "
            f"modality {name!r}."
        )
    unlisted = own.difference(cells, sort=False)
    if len(unlisted):
        raise ValueError(
            f"Cell {unlisted[0]!r} is in modality {name!r} but not in the MuData object's "
            "obs_names. Call its update() method first."
        )
    return own.get_indexer(cells)


def _warn_of_doubtful_names(cells: Mapping[str, pd.Index]) -> None:
    for name, own in cells.items():
        others = [index for other, index in cells.items() if other != name]
        if len(own) and not any(own.isin(index).any() for index in others):
            warnings.warn(
                f"Modality {name!r} shares no cell name with the others, so none of its cells is "
                f"paired. Its first is {own[0]!r}: look for a prefix or a suffix in obs_names.",
                stacklevel=2,
            )
            return
    if all(own.equals(pd.RangeIndex(len(own)).astype(str)) for own in cells.values()):
        warnings.warn(
            "The modalities have different numbers of cells, which are only numbered, so they are "
            "paired by position. Set obs_names if that is wrong.",
            stacklevel=2,
        )
