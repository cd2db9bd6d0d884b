"""Fill the explorer's template with a tree."""

import base64
import html
import json
import math
import zlib
from collections.abc import Sequence
from hashlib import sha256
from importlib import resources
from os import PathLike
from string import Template
from typing import Any, NamedTuple

import numpy as np

from .._files import write_atomically
from .colors import N_COLORS, encode_labels, list_labellings, palette
from .coordinates import MOST_MAPPED_ROWS, choose_mapped_rows

_SCRIPTS = (
    *("elements", "tree", "groups", "columns", "outline", "coloring", "drawing", "map", "names"),
    *("gestures", "panel", "csv", "curation", "search", "controls"),
)
_MAP_STEPS = 65_535  # along the longer side
_MARKER_STEPS = 15
_TEXT_BYTES, _LONGEST_TEXT = 6_000_000, 1000  # of all texts together, and of one


class TaxonomyParts(NamedTuple):
    """What a taxonomy adds to the page of its tree."""

    groups: Sequence[dict[str, Any]] = ()  # as groups.js reads them
    edits_header: dict[str, Any] | None = None  # what a file of edits begins with
    texts: Sequence[str | None] | None = None
    batch: np.ndarray | None = None
    confidence: np.ndarray | None = None
    features: Sequence[tuple[str, str]] = ()  # the view and the name of each marker
    sampled_rows: np.ndarray = np.empty(0, int)
    values: np.ndarray = np.empty((0, 0))  # of each marker in each sampled row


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
    points: np.ndarray | None = None,
    no_map: str = "",
    parts: TaxonomyParts | None = None,
) -> Page:
    """Return the explorer of a ``Dendrogram``, with its style, script and data inline; write it.

    ``points`` is the map, with NaN for a row that is not on it, and ``no_map`` says why none is.
    """
    parts, columns = parts or TaxonomyParts(), list_labellings(labels)
    color_by = "label:0" if columns else "group"
    if parts.batch is not None and "batch" not in dict(columns):
        columns.append(("batch", parts.batch))
    support = tree.view_support
    data = {
        "children": tree.children.ravel().tolist(),
        # The page cuts by the order of merges, so heights need only be good enough to draw.
        "heights": [float(f"{height:.6g}") for height in tree.heights.tolist()],
        "names": tree.names,
        "views": tree.view_names,
        "support": None if support is None else support.astype(float).round(2).ravel().tolist(),
        "labellings": [_labelling(tree, name, column) for name, column in columns],
        "colorBy": color_by,
        "colors": palette(N_COLORS),
        "count": int(n_clusters),
        "groups": parts.groups,
        "editsHeader": parts.edits_header,
        "confidence": None if parts.confidence is None else _whole(100 * parts.confidence),
        "packedTexts": _packed(json.dumps(_clipped(parts.texts), ensure_ascii=False).encode()),
        "markers": _markers(parts),
        **({"mapNote": no_map} if points is None else _map(tree, parts.groups, points, n_clusters)),
    }
    # The browser keeps unsaved edits under this key, for any page of the same groups.
    listed = [(group["id"], group["name"], group["node"]) for group in parts.groups]
    identity = json.dumps([parts.edits_header, listed, data["children"]])
    data["editsKey"] = sha256(identity.encode()).hexdigest()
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


def _labelling(tree: Any, name: str, column: Any) -> dict[str, Any]:
    argument = "labels" if name == "label" else f"labels[{name!r}]"
    codes, classes = encode_labels(column, tree.n_leaves, tree.names, argument)
    return {"name": name, "codes": codes.tolist(), "classes": classes}


def _map(
    tree: Any, groups: Sequence[dict[str, Any]], points: np.ndarray, n_clusters: int
) -> dict[str, Any]:
    labels = tree.cut(n_clusters)
    for group in groups:  # each comes before its subgroups
        labels[tree.leaves(group["node"])] = group["node"]
    known = np.flatnonzero(~np.isnan(points[:, 0]))
    rows, shown = known[choose_mapped_rows(labels[known])], np.full(points.shape, np.nan)
    shown[rows] = points[rows] - points[rows].min(axis=0)
    x, y = shown.T / (np.nanmax(shown) or 1) * _MAP_STEPS
    note = f"The map shows {len(rows):,} of the {len(points):,} rows"
    if len(rows) == MOST_MAPPED_ROWS:
        note += ": a sample that keeps small groups whole. A lasso takes only those"
    note = f"{note}." if len(rows) < len(points) else ""
    return {"map": {"x": _whole(x), "y": _whole(y)}, "mapNote": note}


def _markers(parts: TaxonomyParts) -> dict[str, Any]:
    """Round each marker to a few steps. Its most extreme values must not use up the range."""
    steps = np.full(parts.values.shape[::-1], 255, np.uint8)
    for column, values in zip(steps, parts.values.T, strict=True):
        known = values[~np.isnan(values)]
        if len(known) and known.max() > known.min():
            low, high = np.quantile(known, 0.005), np.quantile(known[known > known.min()], 0.99)
            shares = np.clip((known - low) / (high - low), 0, 1) if high > low else known >= high
            column[~np.isnan(values)] = np.rint(_MARKER_STEPS * shares)
    rows, packed = parts.sampled_rows.tolist(), _packed(steps.tobytes())
    return {"features": parts.features, "rows": rows, "steps": _MARKER_STEPS, "packed": packed}


def _clipped(texts: Sequence[str | None] | None) -> list[str] | None:
    """Shorten the longest texts, until all of them together are small enough."""
    if texts is None:
        return None
    encoded = [(text or "").encode(errors="replace") for text in texts]
    lengths = np.array(list(map(len, encoded)))
    sizes = range(_LONGEST_TEXT, 30, -10)
    most = next((size for size in sizes if np.minimum(lengths, size).sum() <= _TEXT_BYTES), 30)
    return [text[:most].decode(errors="ignore") + "…" * (len(text) > most) for text in encoded]


def _whole(values: np.ndarray) -> list[int | None]:
    return [None if math.isnan(value) else round(value) for value in values.tolist()]


def _packed(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content)).decode()


def _read(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
