"""Fill the explorer's template with a tree."""

from __future__ import annotations

import html
import json
import zlib
from collections.abc import Mapping, Sequence
from importlib import resources
from os import PathLike
from string import Template
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd

from .._files import write_atomically
from .colors import N_COLORS, encode_labels, palette

_SCRIPTS = ("elements", "tree", "labelling", "outline", "drawing", "panel", "search", "controls")


class NamedGroup(NamedTuple):
    """A group of a taxonomy, as the page shows it."""

    node: int
    path: str
    name: str
    support: float
    markers: list[tuple[str, str, float]]  # view, feature, effect size
    typical: list[int]  # leaves


class Page(str):
    """The text of a page, which a notebook shows in a frame of its own."""

    def _repr_html_(self) -> str:
        return (
            '<iframe title="Tree explorer" sandbox="allow-scripts allow-downloads" '
            f'style="width:100%;height:640px;border:0" srcdoc="{html.escape(self)}"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<HTML page of {len(self):,} characters>"


def write_page(
    tree: Any,
    path: str | PathLike[str] | None,
    *,
    labels: Any,
    n_clusters: int,
    title: str,
    groups: Sequence[NamedGroup] = (),
    batch: np.ndarray | None = None,
) -> Page:
    """Return the explorer of a tree, with its style, script and data inline, and write it."""
    columns = _label_columns(labels)
    has_labels = bool(columns)
    if batch is not None and "batch" not in dict(columns):
        columns.append(("batch", batch))
    support = tree.view_support
    data = {
        "children": tree.children.ravel().tolist(),
        # The page cuts by the order of merges, so heights need only be good enough to draw.
        "heights": [float(f"{height:.6g}") for height in tree.heights.tolist()],
        "names": tree.names,
        "views": tree.view_names,
        "support": None if support is None else support.astype(float).round(2).ravel().tolist(),
        "labellings": [_labelling(tree, name, column) for name, column in columns],
        "colorBy": 0 if has_labels else -1,
        "colors": palette(N_COLORS),
        "count": int(n_clusters),
        "named": [group._asdict() for group in groups],
    }
    # Without "<", no name can close the script element or open a comment in it.
    text = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c")
    page = Page(
        Template(_read("page.html")).substitute(
            title=html.escape(title),
            style=_read("page.css"),
            data=text,
            checksum=zlib.crc32(text.encode()),
            script="\n".join(_read(f"{name}.js") for name in _SCRIPTS),
        )
    )
    if path is not None:
        with write_atomically(path) as file:
            file.write(page.encode("utf-8"))
    return page


def _label_columns(labels: Any) -> list[tuple[str, Any]]:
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


def _labelling(tree: Any, name: str, column: Any) -> dict[str, Any]:
    argument = "labels" if name == "label" else f"labels[{name!r}]"
    codes, classes = encode_labels(column, tree.n_leaves, tree.names, argument)
    return {"name": name, "codes": codes.tolist(), "classes": classes}


def _read(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
