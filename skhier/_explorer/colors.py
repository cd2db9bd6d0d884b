"""Labels as colours, the same in the pictures and in the explorer."""

from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from .._input.labels import read_labels

# From the fifth on, each colour is the farthest in Oklab from those before it, as seen with normal
# vision and with either kind of red-green blindness. Grey is left out: it means "no label".
_COLORS = (
    *("#2f6db5", "#ee8420", "#1f9e7a", "#a52d4b", "#5a0f78", "#ff96ff", "#5ae1a5", "#692d00"),
    *("#a578f0", "#a56900", "#d2c300", "#00c3e1", "#00695a", "#874b96", "#e15a69", "#1e2d96"),
    *("#e196b4", "#b4a569", "#5a5a00", "#78004b", "#3c4b78", "#d269c3", "#5ab43c", "#5a3cb4"),
    *("#0096c3", "#004b1e", "#78873c", "#f0b487", "#6969e1", "#7896e1"),
)
N_COLORS = len(_COLORS)


def palette(count: int) -> list[str]:
    """Return ``count`` colours as hex strings. They repeat after ``N_COLORS``."""
    return list(islice(cycle(_COLORS), count))


def list_labellings(labels: Any) -> list[tuple[str, Any]]:
    """Return the name and the values of each labelling, of which there may be one or several."""
    if labels is None:
        return []
    if isinstance(labels, Mapping):
        if not all(map(pd.api.types.is_list_like, labels.values())):
            return [("label", labels)]  # from each leaf's name to its label
        return [(str(name), column) for name, column in labels.items()]
    if nw.dependencies.is_into_dataframe(labels):
        return [(str(c.name), c.to_native()) for c in nw.from_native(labels).iter_columns()]
    table = np.asarray(labels, dtype=object)
    if table.ndim == 2 and table.shape[1] > 1:
        return [(f"label {number}", column) for number, column in enumerate(table.T, start=1)]
    return [("label", labels)]


def encode_labels(
    labels: Any, n_leaves: int, names: Sequence[str] | None, argument: str = "labels"
) -> tuple[np.ndarray, list[str]]:
    """Return each leaf's class number, or -1 if it has no label, and the sorted classes as text."""
    codes, classes = read_labels(labels, n_leaves, names, argument)
    return codes, list(map(_as_text, classes))


def _as_text(label: Any) -> str:
    if isinstance(label, bytes):
        return label.decode(errors="replace")
    # One gap turns a column of integers into floats.
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)
