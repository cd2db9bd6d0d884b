"""Class labels, matched to rows and numbered."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .frames import as_pandas
from .pairing import RowNames, pair_rows


class Known(NamedTuple):
    """Labels on one level or several, for some of the rows or all."""

    numbers: np.ndarray  # (n_levels, n_rows), with -1 for a row without a label
    classes: list[np.ndarray]  # of each level, sorted
    level_names: tuple[str, ...] | None  # a DataFrame's columns


def read_labels(
    y: Any, n_rows: int, names: RowNames, argument: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's class number and the sorted classes. None, NaN and blank text get -1."""
    columns = _columns(y, n_rows, names, argument)
    if len(columns) > 1:
        raise ValueError(
            f"{argument} must hold one label for each of the {n_rows} rows or objects; "
            f"got shape {columns.T.shape}."
        )
    return _number(columns[0])


def read_levels(y: Any, n_rows: int, names: RowNames, argument: str) -> np.ndarray:
    """Return (n_levels, n_rows) class numbers, from one labelling or a column for each level."""
    return np.array([_number(column)[0] for column in _columns(y, n_rows, names, argument)])


def read_known(y: Any, n_rows: int, names: RowNames, argument: str) -> Known:
    """Read labels that the user has for some rows. As in scikit-learn, -1 marks a row without."""
    y = as_pandas(y)
    columns = _columns(y, n_rows, names, argument, partial=True)
    numbers, classes = zip(*(_number(column, (-1, "-1")) for column in columns), strict=True)
    level_names = tuple(map(str, y.columns)) if isinstance(y, pd.DataFrame) else None
    return Known(np.array(numbers), list(classes), level_names)


def read_batches(batch: Any, n_rows: int, names: RowNames) -> np.ndarray:
    """Return each row's batch as text, or None where it is not known."""
    numbers, batches = read_labels(batch, n_rows, names, "batch")
    # One gap turns a column of integers into floats, and batch 1.0 is still batch 1.
    whole = (int(b) if isinstance(b, float | np.floating) and b % 1 == 0 else b for b in batches)
    return np.array([*map(str, whole), None], dtype=object)[numbers]


def check_batch_sizes(batch: np.ndarray) -> None:
    """Raise if most rows are alone in their batch, whose effect then is all that they hold."""
    sizes = pd.Series(batch).value_counts()
    if (n_alone := np.sum(sizes == 1)) > len(batch) / 2:
        raise ValueError(
            f"{n_alone} of the {len(batch)} rows are alone in their batch, such as "
            f"{sizes.index[-1]!r}. Give batch= the rows' donor, site or run, and not an identifier."
        )


def check_labels(y: Any, n_rows: int, names: RowNames, argument: str) -> np.ndarray:
    """Return each row's class number, where no row may lack a label."""
    classes = read_labels(y, n_rows, names, argument)[0]
    if classes.min() < 0:
        raise ValueError(f"{argument} lacks a label in row {int(classes.argmin())}.")
    return classes


def _columns(
    y: Any, n_rows: int, names: RowNames, argument: str, partial: bool = False
) -> np.ndarray:
    if y is None:
        raise ValueError(f"{argument} is None, but this score needs one label per row.")
    labels = pair_rows(y, n_rows, names, argument, partial=partial)
    if labels.ndim > 2 or labels.shape[1:] == (0,):
        raise ValueError(f"{argument} must have a column for each level; got shape {labels.shape}.")
    return np.atleast_2d(labels.T)


def _number(labels: np.ndarray, gaps: tuple[Any, ...] = ()) -> tuple[np.ndarray, np.ndarray]:
    numbers, classes = pd.factorize(labels, sort=True)
    kept = np.array([c not in gaps and bool(str(c).strip()) for c in classes.tolist()], bool)
    return np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[numbers], classes[kept]
