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

from .frames import as_pandas, only_counts
from .matrices import is_table


class RowKeys(NamedTuple):
    """What rows are known by: their names, and their numbers in a frame that only counts them."""

    names: Sequence[str] | None
    numbers: np.ndarray | None


RowNames = RowKeys | Sequence[str] | None


def pair_rows(
    value: Any, n_rows: int, names: RowNames, argument: str, *, partial: bool = False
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


def follow_frame(X: Any, column: Any, argument: str) -> Any:
    """Return a Series in the order of the DataFrame ``X``, and anything else as it is."""
    if not (isinstance(X, pd.DataFrame) and isinstance(column, pd.Series)):
        return column
    if column.index.equals(X.index) or len(column) != len(X):  # its reader explains a wrong length
        return column.to_numpy()
    return pair_rows(column, len(X), X.index, argument)


def find_rows(
    given: Any, n_rows: int, names: RowNames, argument: str, *, partial: bool = False
) -> np.ndarray | None:
    """Return where each row is among the ``given`` names, or None if position decides."""
    if given is None:
        return None
    given = given if isinstance(given, pd.Index) else pd.Index(given)
    names, numbers = _as_keys(names)
    # A table with a column of identifiers has both, and its own columns come with the numbers.
    by_number = given.dtype.kind in "iu" and given.name is None
    if (keys := numbers if names is None or (by_number and numbers is not None) else names) is None:
        whole = given.dtype.kind in "iu" and len(given) == n_rows
        if whole and not only_counts(given) and only_counts(given.sort_values()):
            warnings.warn(
                f"{argument} has a shuffled index, but the rows have no names, so it is paired by "
                "position. Call its sort_index() if that is wrong, or to_numpy() if it is right.",
                stacklevel=2,
            )
        return None
    own, wanted = pd.Index(map(str, given)), pd.Index(map(str, keys))
    if own.equals(wanted):
        return None
    if len(own) == n_rows and (only_counts(own) or only_counts(wanted)) and set(own) != set(wanted):
        return None if keys is names or names is None else find_rows(given, n_rows, names, argument)
    if not own.is_unique:
        repeated = given[own.duplicated()].tolist()[0]
        raise ValueError(f"{argument} cannot be matched by name: {repeated!r} repeats.")
    rows = own.get_indexer(wanted)
    if (rows >= 0).all() or (partial and (rows >= 0).any() and not only_counts(own)):
        return rows
    if keys is not names and names is not None:
        return find_rows(given, n_rows, names, argument, partial=partial)
    # Numbers that are left from another frame name no row of text.
    if only_counts(own) or (by_number and not wanted.str.isdigit().any()):
        return None
    raise ValueError(f"{argument} has no label for {wanted[rows < 0][0]!r}.")


def pair_views(
    listed: Mapping[str, pd.Index | None], order: pd.Index | None, *, partial: bool
) -> tuple[pd.Index | None, dict[str, np.ndarray]]:
    """Return the rows of several views, by default as they first appear, and where each has them.

    Only the views that list them otherwise get an array, with their own row for each. If
    ``partial``, as modalities are, a view may lack rows, which are -1.
    """
    own = {name: index for name, index in listed.items() if index is not None}
    if not own:
        return None, {}
    first = next(iter(own.values())) if order is None else order
    if all(map(first.equals, own.values())):
        return first, {}
    own = {name: pd.Index(map(str, index)) for name, index in own.items()}
    first, *others = own.values()
    if order is None:
        order = first if all(map(first.equals, others)) else first.append(others).unique()
    rows = {name: _find_in_view(order, i, name) for name, i in own.items() if not i.equals(order)}
    for name, found in rows.items():
        if not partial and found.min() < 0:
            lacked = order[found.argmin()]
            holder = next(other for other, index in own.items() if lacked in index)
            raise ValueError(
                f"Row {lacked!r} is in view {holder!r} but not in view {name!r}. "
                "If it lacks that view, reindex the DataFrame so that its row is all NaN."
            )
    if rows and (unnamed := [name for name in listed if name not in own]):
        raise ValueError(
            f"The views list different rows, or list them in different orders, so those of view "
            f"{unnamed[0]!r}, which have no names, cannot be paired with them."
        )
    if rows and others and partial:
        _warn_of_doubtful_names(own)
    return order, rows


def _find_in_view(order: pd.Index, own: pd.Index, name: str) -> np.ndarray:
    if not own.is_unique:
        repeated = own[own.duplicated()][0]
        raise ValueError(f"Rows cannot be aligned by name: {repeated!r} repeats in view {name!r}.")
    if len(unlisted := own.difference(order, sort=False)):
        raise ValueError(
            f"Cell {unlisted[0]!r} is in modality {name!r} but not in the MuData object's "
            "obs_names. Call its update() method first."
        )
    return own.get_indexer(order)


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
    if all(map(only_counts, cells.values())):
        warnings.warn(
            "The modalities have different numbers of cells, which are only numbered, so they are "
            "paired by position. Set obs_names if that is wrong.",
            stacklevel=2,
        )


def _as_keys(names: RowNames) -> RowKeys:
    return names if isinstance(names, RowKeys) else RowKeys(names, None)


def _take_or_none(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    taken = array[rows].astype(object)
    taken[rows < 0] = None
    return taken
