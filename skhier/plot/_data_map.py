"""The rows in two dimensions, with the groups' names on them."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patheffects import withStroke
from scipy.spatial.distance import cdist

from .._explorer.colors import encode_labels, palette
from .._input.matrices import sample_rows
from .._taxonomy.page import find_map
from ._groups import MOST_GROUPS, brief, read_level
from ._style import GREY, INK, add_legend, axes_or_new, literal

_SAMPLED_ROWS = 300  # of a group, among which its name's place is sought
_GRID = 90  # spots along each side where a name may stand


def data_map(
    taxonomy: Any,
    coordinates: Any = None,
    *,
    level: int | None = None,
    labels: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows in two dimensions, with the groups' names on them.

    A name stands where its group is densest. If that would hide the group or another name, it
    stands at the nearest free spot, with a line to the group. Names never overlap: in Axes that
    are too small for all of them, the smallest groups go unnamed.

    Parameters
    ----------
    taxonomy : fitted Taxonomy
        The groups to draw.
    coordinates : array-like of shape (n_rows, 2) or str, optional
        Your own points, or a key of the ``obsm`` that ``fit`` saw. A DataFrame is matched by name,
        and a row with NaN is left out. By default the explorer's t-SNE, which needs openTSNE.
    level : int, optional
        The level whose groups are named, from 1. By default the deepest with at most 40 groups.
    labels : array-like of shape (n_rows,), optional
        Known classes, which then give the colours in place of the groups.
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure of a fitting size.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from skhier import MHC, Taxonomy
    >>> X = np.eye(2).repeat(30, axis=0) + np.random.default_rng(0).normal(0, 0.05, (60, 2))
    >>> taxonomy = Taxonomy(MHC()).fit(X, levels=np.repeat(["ants", "bees"], 30))
    >>> ax = data_map(taxonomy, X, ax=Figure().subplots())
    >>> sorted(name.get_text() for name in ax.texts)
    ['ants', 'bees']
    """
    contents, level, places = read_level(taxonomy, level)
    groups, group_of = np.unique(places, return_inverse=True)
    codes, classes = group_of, list[str]()
    if labels is not None:
        codes, classes = encode_labels(labels, len(places), contents.tree.names)
    colors = to_rgba_array([*palette(codes.max() + 1), GREY])
    points = find_map(contents, coordinates)
    # Shuffled, or the last batch or class would cover the others.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(points[:, 0])))

    side = max(6.5, 1.15 * np.sqrt(len(groups)))
    ax = axes_or_new(ax, (1.1 * side + 1.5 * bool(classes), side), "constrained")
    area = np.clip(0.12 * _in_points(ax, np.prod(ax.bbox.size) ** 0.5) ** 2 / len(rows), 0.4, 22)
    x, y = points[rows].T
    ax.scatter(x, y, area, colors[codes[rows]], alpha=0.8, lw=0, rasterized=len(rows) > 5000)
    ax.set_aspect("equal", "datalim")
    ax.margins(0.08)
    ax.set_axis_off()
    add_legend(ax, classes, list(colors[: len(classes)]))
    if len(rows) < len(points):
        ax.set_title(f"{len(rows):,} of {len(points):,} rows", loc="right", size="small")
    longest = 40 if len(groups) <= MOST_GROUPS else 24
    names = [brief(name, longest) for name in contents.table["name"].iloc[groups]]
    # A name has its group's colour, but dark enough to read.
    lightness = colors[:-1, :3] @ [0.3, 0.6, 0.1]
    inks = colors[:-1, :3] * np.minimum(0.8, 0.3 / lightness)[:, None]
    inks = inks if labels is None else to_rgba_array([INK] * len(names))
    _place_names(ax, points[rows], group_of[rows], names, inks)
    return ax


def _in_points(ax: Axes, pixels: float) -> float:
    return 72 * pixels / ax.figure.dpi


def _place_names(
    ax: Axes, points: np.ndarray, group_of: np.ndarray, names: list[str], inks: np.ndarray
) -> None:
    """Give each name, from the largest group on, the best spot that is still free."""
    ax.figure.canvas.figure.draw_without_rendering()  # the layout decides how much room there is
    pixels, to_data = ax.transData.transform(points), ax.transData.inverted().transform
    size = np.clip(_in_points(ax, np.sqrt(np.prod(ax.bbox.size) / len(names))) / 11, 5, 11)
    em, (low, high) = size / _in_points(ax, 1), ax.bbox.get_points()
    grid = np.stack(np.meshgrid(*np.linspace(low, high, _GRID).T), axis=-1).reshape(-1, 2)
    counts, boxes = np.bincount(group_of), np.empty((0, 2, 2))
    lines, sample = {}, sample_rows(np.arange(len(points)), 3000)
    for group in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        own = pixels[group_of == group][:_SAMPLED_ROWS]
        anchor = own[np.sqrt(cdist(own, own)).sum(axis=1).argmin()]
        text = ax.text(
            0,
            0,
            textwrap.fill(names[group], 18, break_on_hyphens=False),
            ha="center",
            va="center",
            size=size,
            color=inks[group],
            linespacing=1,
            path_effects=[withStroke(linewidth=size / 2.5, foreground="white")],
            in_layout=False,
            **literal(),
        )
        half = np.divide(text.get_window_extent().size, 2) + em / 5
        spots = np.vstack([anchor, grid])
        is_free, (x, y) = ((spots - half >= low) & (spots + half <= high)).all(axis=1), spots.T
        for (left, bottom), (right, top) in boxes + np.array([-half, half]):
            is_free &= (x <= left) | (x >= right) | (y <= bottom) | (y >= top)
        if not is_free.any():
            text.remove()
            continue
        away = np.hypot(*(spots - anchor).T) / em
        near = np.flatnonzero(is_free)[np.argsort(away[is_free], kind="stable")[:150]]
        # A name may lie on a large cloud, but should not hide much of any group.
        covers = cdist(spots[near] / half, pixels[sample] / half, "chebyshev") < 1
        hidden = covers @ (len(points) / len(sample) / counts[group_of[sample]])
        spot = spots[near[np.argmin(away[near] + 6 * hidden)]]
        text.set_position(tuple(to_data(spot)))
        boxes = np.concatenate([boxes, [[spot - half, spot + half]]])
        if np.hypot(*(anchor - (edge := anchor.clip(spot - half, spot + half)))) > em:
            lines[group] = to_data([anchor, edge])
    leaders = LineCollection(list(lines.values()), colors=inks[list(lines)], linewidths=0.5)
    ax.add_collection(leaders, autolim=False)
