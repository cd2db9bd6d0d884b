"""Pair by name whatever has a value for each row: labels, batches, texts and other views.

There is one rule. If both sides have names they are matched by name, and a name without a partner
is an error. The index 0, 1, 2, ... names rows only to the same numbers in another order, as in
pandas. Position decides only where a side has no names.
"""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .frames import as_pandas, row_names_of
from .matrices import is_table


class RowKeys(NamedTuple):
    """What rows are known by: their names, and their numbers in a frame that only counts them."""

    names: Sequence[str] | None
    numbers: np.ndarray | None


Names = RowKeys | Sequence[str] | None


def pair_rows(
    value: Any, n_rows: int, names: Names, argument: str, *, partial: bool = False
) -> np.ndarray:
    """Return ``value`` as an array whose rows are in the order of ``names``.

    It is a Series, a dict, a table of any library or an array. If ``partial``, one that has names
    may leave rows out, and those get None.
    """
    value, given = as_pandas(value), None
    if isinstance(value, Mapping):
        value, given = list(value.values()), pd.Index(list(value), tupleize_cols=False)
        if not any(keys is not None for keys in _as_keys(names)):
            raise ValueError(f"{argument} maps names to labels, but the rows have no names.")
    elif is_table(value):
        given = value.index
    if np.ma.is_masked(value):
        value = np.where(value.mask, np.array(None), value.data)
    # NumPy would turn a NaN among text into "nan", and pad all text to the longest label.
    array = np.asarray(value, dtype=object if isinstance(value, list | tuple) else None)
    if (rows := find_rows(given, n_rows, names, argument, partial=partial)) is not None:
        array = array[rows] if rows.min(initial=0) >= 0 else _take_or_none(array, rows)
    if array.shape[:1] != (n_rows,):
        raise ValueError(
            f"{argument} must hold one label for each of the {n_rows} rows or objects; "
            f"got shape {array.shape}."
        )
    return array


def find_rows(
    given: Any, n_rows: int, names: Names, argument: str, *, partial: bool = False
) -> np.ndarray | None:
    """Return where each row is among the ``given`` names, or None if position decides."""
    if given is None:
        return None
    given = given if isinstance(given, pd.Index) else pd.Index(given)
    names, numbers = _as_keys(names)
    # A table with a column of identifiers has both, and its own columns come with the numbers.
    by_number = names is None or (given.dtype.kind in "iu" and given.name is None)
    if (keys := numbers if by_number and numbers is not None else names) is None:
        whole = given.dtype.kind in "iu" and len(given) == n_rows
        if whole and not _counts(given) and _counts(given.sort_values()):
            warnings.warn(
                f"{argument} has a shuffled index, but the rows have no names, so it is paired by "
                "position. Call its sort_index() if that is wrong, or to_numpy() if it is right.",
                stacklevel=2,
            )
        return None
    own, wanted = pd.Index(map(str, given)), pd.Index(map(str, keys))
    if own.equals(wanted):
        return None
    if len(own) == n_rows and (_counts(own) or _counts(wanted)) and set(own) != set(wanted):
        return None if keys is names or names is None else find_rows(given, n_rows, names, argument)
    if not own.is_unique:
        repeated = given[own.duplicated()].tolist()[0]
        raise ValueError(f"{argument} cannot be matched by name: {repeated!r} repeats.")
    rows = own.get_indexer(wanted)
    if (rows >= 0).all() or (partial and (rows >= 0).any() and not _counts(own)):
        return rows
    if keys is not names and names is not None:
        return find_rows(given, n_rows, names, argument, partial=partial)
    if _counts(own):
        return None  # and its length is wrong
    raise ValueError(f"{argument} has no label for {wanted[rows < 0][0]!r}.")


def align_frames(named: dict[str, Any]) -> tuple[dict[str, Any], tuple[str, ...] | None]:
    """Put DataFrames in the first one's row order, and return its index if that names rows."""
    given, named = named, {name: as_pandas(view) for name, view in named.items()}
    indexes = {
        name: view.index
        for name, view in named.items()
        if is_table(view) and (is_table(given[name]) or row_names_of(view.index))
    }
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


def _as_keys(names: Names) -> RowKeys:
    return names if isinstance(names, RowKeys) else RowKeys(names, None)


def _counts(index: pd.Index) -> bool:
    """Whether an index is just 0, 1, 2, ..., as numbers or as text."""
    return all(str(name) == str(number) for number, name in enumerate(index))


def _take_or_none(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    taken = array[rows].astype(object)
    taken[rows < 0] = None
    return taken
