"""Fill the explorer's template with a tree."""

import html
import json
from collections.abc import Sequence
from importlib import resources
from string import Template

import numpy as np
from numpy.typing import ArrayLike

from ..colors import encode_labels, palette

_GROUP_COLORS = 10


class Page(str):
    """The text of a page, which a notebook shows in a frame of its own."""

    def _repr_html_(self) -> str:
        return (
            '<iframe title="Tree explorer" sandbox="allow-scripts allow-downloads" '
            f'style="width:100%;height:640px;border:0" srcdoc="{html.escape(self)}"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<HTML page of {len(self):,} characters>"


def format_page(
    children: np.ndarray,
    heights: np.ndarray,
    names: Sequence[str] | None,
    view_names: Sequence[str] | None,
    view_support: np.ndarray | None,
    *,
    labels: ArrayLike | None,
    n_clusters: int,
    title: str,
) -> Page:
    """Return the explorer of one tree, with its style, script and data inline."""
    n = len(children) + 1
    codes, classes = (None, []) if labels is None else encode_labels(labels, n, names)
    support = None if view_support is None else view_support.astype(np.float64).round(2)
    data = {
        "children": children.ravel().tolist(),
        # The page cuts by the order of merges, so heights need only be good enough to draw.
        "heights": [float(f"{height:.6g}") for height in heights.tolist()],
        "names": names,
        "labels": None if codes is None else codes.tolist(),
        "classes": classes,
        "views": view_names,
        "support": None if support is None else support.ravel().tolist(),
        "colors": palette(len(classes) or _GROUP_COLORS),
        "groups": int(n_clusters),
    }
    return Page(
        Template(_read("page.html")).substitute(
            title=html.escape(title),
            style=_read("page.css"),
            # Without "<", no name can close the script element or open a comment in it.
            data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),
            script="\n".join(map(_read, ("tree.js", "drawing.js", "panel.js", "controls.js"))),
        )
    )


def _read(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
