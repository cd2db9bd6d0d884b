"""Labels as colours, the same in the pictures and in the explorer."""

import colorsys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._input.labels import in_order_of

# Grey is left out: it stands for a branch that no label or group owns.
_FIRST_COLORS = (
    *("#2f6db5", "#ee8420", "#35984a", "#d5393b", "#8d62b8"),
    *("#8c5a44", "#e377bd", "#b2b226", "#1fb3c4", "#24346b"),
)
_GOLDEN_TURN = 0.381966


def palette(count: int) -> list[str]:
    """Return ``count`` colours as hex strings, each well apart from the next."""
    colors = list(_FIRST_COLORS[:count])
    for extra in range(count - len(colors)):
        lightness = (0.72, 0.3, 0.55)[extra % 3]
        channels = colorsys.hls_to_rgb((0.13 + extra * _GOLDEN_TURN) % 1, lightness, 0.7)
        colors.append("#" + bytes(round(255 * channel) for channel in channels).hex())
    return colors


def encode_labels(
    labels: Any, n_leaves: int, names: Sequence[str] | None
) -> tuple[np.ndarray, list[str]]:
    """Return each leaf's class as a number from 0, and the classes' names in sorted order.

    A dict or a Series is matched to the leaves by name. A missing label is a class of its own.
    """
    values = np.asarray(in_order_of(names, labels, "labels"))
    if values.shape != (n_leaves,):
        raise ValueError(
            f"labels must have one entry per leaf, shape ({n_leaves},); got {values.shape}."
        )
    if values.dtype.kind in "OS":  # objects may mix text with None or NaN, which do not sort
        values = values.astype(str)
    classes, codes = np.unique(values, return_inverse=True)
    return codes, [str(name) for name in classes]
