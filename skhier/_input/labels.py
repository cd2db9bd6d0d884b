"""Class labels, matched to rows and numbered."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .frames import as_pandas, row_names_of


def read_labels(
    y: Any, n_rows: int, names: Sequence[str] | None, argument: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's class number and the sorted classes. None, NaN and blank text get -1.

    Labels that carry names are matched to the rows by name.
    """
    labels = _one_per_row(y, n_rows, names, argument)
    if labels.dtype.kind in "OU":
        is_blank = [isinstance(label, str) and not label.strip() for label in labels]
        labels = np.where(is_blank, np.nan, labels.astype(object))
    return pd.factorize(labels, sort=True)


def read_batches(batch: Any, n_rows: int, names: Sequence[str] | None) -> np.ndarray:
    """Return each row's batch as text, or None where it is not known."""
    numbers, batches = read_labels(batch, n_rows, names, "batch")
    # One gap turns a column of integers into floats, and batch 1.0 is still batch 1.
    whole = (int(b) if isinstance(b, float | np.floating) and b % 1 == 0 else b for b in batches)
    return np.array([*map(str, whole), None], dtype=object)[numbers]


def read_levels(y: Any, n_rows: int, names: Sequence[str] | None, argument: str) -> np.ndarray:
    """Return (n_levels, n_rows) class numbers, from one labelling or a column for each level."""
    y = _as_array(y) if isinstance(y, list | tuple) else as_pandas(y)
    if not isinstance(y, Mapping) and np.ndim(y) == 2 and np.shape(y)[1] > 0:
        table = y.iloc if hasattr(y, "iloc") else _as_array(y)
        columns = [table[:, level] for level in range(np.shape(y)[1])]
    else:
        columns = [y]
    return np.array([read_labels(column, n_rows, names, argument)[0] for column in columns])


def check_labels(y: Any, n_rows: int, names: Sequence[str] | None, argument: str) -> np.ndarray:
    """Return each row's class number, where no row may lack a label."""
    classes = pd.factorize(_one_per_row(y, n_rows, names, argument), sort=True)[0]
    if classes.min() < 0:
        raise ValueError(f"{argument} lacks a label in row {int(classes.argmin())}.")
    return classes


def _one_per_row(y: Any, n_rows: int, names: Sequence[str] | None, argument: str) -> np.ndarray:
    if y is None:
        raise ValueError(f"{argument} is None, but this score needs one label per row.")
    labels = _as_array(_in_order_of(names, y, argument))
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"{argument} must hold one label for each of the {n_rows} rows or objects; "
            f"got shape {labels.shape}."
        )
    return labels.ravel()


def _as_array(y: Any) -> np.ndarray:
    if np.ma.is_masked(y):
        return np.where(y.mask, np.array(None), y.data)
    # NumPy would turn a NaN among text into "nan", and pad all text to the longest label.
    return np.asarray(as_pandas(y), dtype=object if isinstance(y, list | tuple) else None)


def _in_order_of(names: Sequence[str] | None, y: Any, argument: str) -> Any:
    """Match a dict, or pandas labels whose index names the rows, to the rows' names."""
    if isinstance(y, Mapping):
        if names is None:
            raise ValueError(f"{argument} maps names to labels, but the rows have no names.")
        by_name = {str(name): label for name, label in y.items()}
    elif names is not None and hasattr(y, "iloc") and _is_index_of(y.index, names):
        by_name = dict(zip(map(str, y.index), y.to_numpy(), strict=True))
        if len(by_name) < len(y):
            repeated = y.index[y.index.duplicated()][0]
            raise ValueError(f"{argument} cannot be matched by name: {repeated!r} repeats.")
    else:
        return y
    try:
        return [by_name[name] for name in names]
    except KeyError as error:
        raise ValueError(f"{argument} has no label for {error.args[0]!r}.") from None


def _is_index_of(index: pd.Index, names: Sequence[str]) -> bool:
    """Whether the index holds these names in another order. Numbers may match some by chance."""
    listed = row_names_of(index)
    if listed is None or listed == tuple(names):
        return False
    return set(listed).issuperset(names) if index.dtype.kind in "iu" else bool({*listed} & {*names})
