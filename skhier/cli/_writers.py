"""A tree as CSV files and as a picture."""

import csv
import io
import warnings
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from .. import Dendrogram
from .._files import as_spreadsheet_text, write_atomically

PICTURE_SUFFIXES = (".png", ".pdf", ".svg", ".jpg", ".jpeg")
_INCHES = {"dendrogram": (11, 5.5), "disk": (8.5, 7), "loss_curves": (9, 6), "heatmap": (13, 8)}
_INCHES |= {"data_map": (9, 8)}


def format_csv(columns: Mapping[str, Iterable[Any]]) -> str:
    """CSV with these columns, in which no text passes for a spreadsheet's formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [as_spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row]
        for row in chain([columns], zip(*columns.values(), strict=True))
    )
    return text.getvalue()


def format_groups(tree: Dendrogram, groups: Mapping[str, np.ndarray]) -> str:
    """CSV with each leaf's name, or its row number from 0, and a column for each cut."""
    return format_csv({"name": tree.names or range(tree.n_leaves), **groups})


def write_csv(text: str, path: Path) -> None:
    """Write UTF-8, with the mark that Excel needs if there is more than ASCII."""
    with write_atomically(path) as file:
        file.write(text.encode("utf-8" if text.isascii() else "utf-8-sig"))


def format_linkage(tree: Dendrogram) -> str:
    """SciPy's linkage matrix, with every digit: heights may differ in the last one alone."""
    left, right = tree.children.T.tolist()
    heights, sizes = tree.heights.tolist(), tree.sizes.tolist()
    return format_csv({"left": left, "right": right, "height": heights, "size": sizes})


def check_matplotlib(advice: str) -> None:
    """Raise unless pictures can be drawn."""
    if find_spec("matplotlib") is None:
        raise ImportError(
            "A picture needs matplotlib, from the 'plot' extra: run pip install \".[plot]\" in "
            f"your clone of skhier, or {advice}."
        )


def write_picture(kind: str, path: Path, *arguments: Any, **options: Any) -> None:
    """Call that function of ``skhier.plot``, without pyplot, so that no display is needed."""
    from matplotlib.figure import Figure

    from .. import plot

    figure = Figure(figsize=_INCHES[kind], layout="constrained")
    getattr(plot, kind)(*arguments, ax=figure.subplots(), **options)
    with warnings.catch_warnings(record=True) as caught, write_atomically(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)
    for message in dict.fromkeys(_summarise(str(warning.message)) for warning in caught):
        warnings.warn(message, stacklevel=2)


def _summarise(message: str) -> str:
    """Matplotlib warns once for every letter that its fonts lack."""
    if message.startswith("Glyph "):
        return "No installed font has all the names' letters, so the picture shows some as boxes."
    return message
