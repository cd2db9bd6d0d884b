"""Class labels, matched to rows and numbered."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np


def check_labels(y: Any, n_rows: int, names: Sequence[str] | None, argument: str) -> np.ndarray:
    """Return one class number from 0 per row. Labels that carry names are matched by name."""
    if y is None:
        raise ValueError(f"{argument} is None, but this score needs one label per row.")
    labels = np.asarray(in_order_of(names, y, argument))
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"{argument} must hold one label for each of the {n_rows} rows or objects; "
            f"got shape {labels.shape}."
        )
    labels = labels.ravel()
    if labels.dtype == object:
        numbers: dict[Any, int] = {}
        classes = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
        missing = np.array([_is_missing(label) for label in numbers])[classes]
    else:
        classes, missing = np.unique(labels, return_inverse=True)[1], labels != labels
    if missing.any():
        raise ValueError(f"{argument} lacks a label in row {int(missing.argmax())}.")
    return classes


def in_order_of(names: Sequence[str] | None, y: Any, argument: str) -> Any:
    if isinstance(y, Mapping):
        if names is None:
            raise ValueError(f"{argument} maps names to labels, but the rows have no names.")
        by_name = {str(name): label for name, label in y.items()}
    elif names is not None and hasattr(y, "iloc"):
        index = y.index.tolist()
        if index == list(range(len(index))) or tuple(map(str, index)) == tuple(names):
            return y
        by_name = dict(zip(map(str, index), y.to_numpy(), strict=True))
        known = [name in by_name for name in names]
        # An index that shares no name with the rows, or only numbers by chance, names nothing.
        if not any(known) or (y.index.dtype.kind in "iu" and not all(known)):
            return y
        if len(by_name) < len(index):
            repeated = y.index[y.index.duplicated()][0]
            raise ValueError(f"{argument} cannot be matched by name: {repeated!r} repeats.")
    else:
        return y
    try:
        return [by_name[name] for name in names]
    except KeyError as error:
        raise ValueError(f"{argument} has no label for {error.args[0]!r}.") from None


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas.NA has no truth value
        return True
