"""The dendrogram of a taxonomy, with one line for each named group."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array

from .._explorer.colors import encode_labels, palette
from .._tree.dendrogram import Dendrogram
from ._groups import caption_groups, read_level
from ._style import GREY, add_legend, axes_or_new, literal, top_height

_MOST_GROUPS = 200  # at the default level of a new figure
_SMALLEST_LINE = 8  # points for each group at the default level of given Axes


def draw_group_tree(taxonomy: Any, level: int | None, labels: Any, ax: Axes | None) -> Axes:
    """Draw the groups of a level as wedges, under headings for the groups above them."""
    points = None if ax is None else 72 * ax.bbox.height / ax.figure.dpi
    most = _MOST_GROUPS if points is None else int(points / _SMALLEST_LINE)
    contents, level, places = read_level(taxonomy, level, most)
    tree, table = contents.tree, contents.table[contents.table["level"] <= level]
    # A group comes before its subgroups, which start at the same leaf.
    table = table.iloc[np.argsort(tree.layout.starts[table["node"]], kind="stable")]
    is_tip = table.index.isin(places)
    lines, tips = np.flatnonzero(is_tip), table["node"].to_numpy()[is_tip]

    classes: list[str] = []
    if labels is None:
        tops = table["path"].str.partition(".")[0]
        owners = pd.factorize(tops)[0][is_tip] if tops.nunique() > 2 else np.arange(len(tips))
        colors = to_rgba_array([*palette(owners.max() + 1), GREY])
    else:
        codes, classes = encode_labels(labels, tree.n_leaves, tree.names)
        counts = np.zeros((len(contents.table), len(classes) + 1))  # the last is for no label
        np.add.at(counts, (places, codes), codes >= 0)
        counts = counts[table.index[is_tip]]
        owners = np.where(counts.any(axis=1), counts.argmax(axis=1), -1)
        colors = to_rgba_array([*palette(len(classes)), GREY])

    height = 1 + len(table) * np.interp(len(table), [10, 60], [0.3, 0.16])
    ax = axes_or_new(ax, (7.5 + 1.5 * bool(classes), height), "constrained")
    top = top_height(tree)
    _draw_branches(ax, tree, tips, lines, owners, colors)
    if classes:
        _draw_mixes(ax, counts, lines, colors, top)
    ax.set(xlim=(1.02 * top, -top * (0.24 if classes else 0.01)), ylim=(len(table) - 0.4, -0.6))
    ax.set_xticks([tick for tick in ax.get_xticks() if 0 <= tick <= 1.02 * top])
    ax.set_xlabel("height")
    ax.spines[["top", "left", "right"]].set_visible(False)
    ax.spines["bottom"].set_bounds(0, 1.02 * top)

    line = (points or 72 * (height - 0.6)) / len(table)
    indents = ["   " * depth for depth in table["path"].str.count(r"\.")]
    captions = list(map(str.__add__, indents, caption_groups(table)))
    ax.yaxis.tick_right()
    ax.set_yticks(range(len(table)), captions, size=min(10, line / 1.35), **literal())
    ax.tick_params(axis="y", length=0)
    for text, is_heading in zip(ax.get_yticklabels(), ~is_tip, strict=True):
        text.set_fontweight("bold" if is_heading else "normal")
    add_legend(ax, classes, list(colors[:-1]), on_left=True)
    return ax


def _draw_branches(
    ax: Axes,
    tree: Dendrogram,
    tips: np.ndarray,
    lines: np.ndarray,
    owners: np.ndarray,
    colors: np.ndarray,
) -> None:
    n, heights = tree.n_leaves, np.append(np.zeros(tree.n_leaves), tree.heights)
    y, owner = dict(zip(tips, lines, strict=True)), dict(zip(tips, owners, strict=True))
    elbows, elbow_owners = [], []
    for merge in np.sort(tree.layout.gaps[tree.layout.starts[tips[1:]] - 1]):
        node, (first, second) = n + merge, tree.children[merge]
        y[node] = (y[first] + y[second]) / 2
        owner[node] = owner[first] if owner[first] == owner[second] else -1
        for child in (first, second):
            x = heights[node]
            elbows.append([(x, y[node]), (x, y[child]), (heights[child], y[child])])
            elbow_owners.append(owner[child])
    ax.add_collection(LineCollection(elbows, colors=colors[elbow_owners], linewidths=1.1))
    sizes = tree.layout.sizes[tips]
    half = 0.05 + 0.38 * np.sqrt(sizes / sizes.max())
    corners = [heights[tips], lines, 0 * half, lines - half, 0 * half, lines + half]
    fills, edges = colors[owners] * [1, 1, 1, 0.45], colors[owners]
    wedges = list(np.column_stack(corners).reshape(-1, 3, 2))
    ax.add_collection(PolyCollection(wedges, facecolors=fills, edgecolors=edges, lw=0.6))


def _draw_mixes(
    ax: Axes, counts: np.ndarray, lines: np.ndarray, colors: np.ndarray, top: float
) -> None:
    """Draw a bar of each group's labels, the commonest first, between its wedge and its name."""
    order = np.argsort(-counts, axis=1, kind="stable")
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    widths = 0.21 * top * np.take_along_axis(shares, order, axis=1)
    lefts, at = -0.02 * top - widths.cumsum(axis=1), widths.nonzero()
    ax.barh(lines[at[0]], widths[at], 0.7, lefts[at], color=colors[order[at]], lw=0)
