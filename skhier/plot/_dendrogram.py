"""The dendrogram, folded to a readable number of branches."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .._input.parameters import check_integer
from .._tree.convert import as_dendrogram
from .._tree.dendrogram import Dendrogram
from ._coloring import Coloring, chosen_cut, color_tree
from ._group_tree import draw_group_tree
from ._groups import is_taxonomy
from ._style import (
    INK,
    MOST_NAMES,
    add_legend,
    axes_or_new,
    distinct_rows,
    literal,
    shortened,
    top_height,
)

_STRIP_COLUMNS, _STRIP_ROWS = 400, 24  # pixels; more show finer mixes of labels
_GRID = 400  # lines that agree to one part in this many are drawn once; higher draws more


def dendrogram(
    tree: Any,
    *,
    labels: ArrayLike | None = None,
    n_clusters: int | None = None,
    level: int | None = None,
    detail: int = 60,
    ax: Axes | None = None,
) -> Axes:
    """Draw a dendrogram, with small branches folded into wedges.

    Every branch is as wide as its share of the leaves: the leaf ``leaf_order[i]`` stands at
    ``x = i``, and ``y`` is the height. A strip underneath shows the mix of labels or groups.

    A taxonomy is drawn sideways, with a line for each group's path, name and size, and a bar for
    its mix of ``labels``. With ``n_clusters`` it is drawn like any other tree.

    Parameters
    ----------
    tree : Dendrogram, fitted estimator or Taxonomy, or linkage matrix
        The tree to draw.
    labels : array-like of shape (n,), optional
        Known classes. A branch takes the colour of a class that holds two thirds of its labelled
        leaves, and is grey otherwise. None, NaN and "" mean that a leaf has no label.
    n_clusters : int, optional
        Mark the cut into this many groups. Without ``labels`` the groups give the colours, and
        the default is the estimator's own cut or else the best of ``rank_cuts``.
    level : int, optional
        The deepest level of a taxonomy to draw, from 1. By default the deepest with at most 200
        groups, or with as many as ``ax`` has room for.
    detail : int, default=60
        Fold the branches that hold at most ``n / detail`` leaves, so raise it to see more. Trees
        of fewer than ``2 * detail`` leaves are drawn whole, and up to 120 leaves are then named.
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> tree = Dendrogram([[0, 2], [1, 3]], [1.0, 3.0], ["ant", "cat", "bee"])
    >>> ax = dendrogram(tree, n_clusters=2, ax=Figure().subplots())
    >>> [name.get_text() for name in ax.get_xticklabels()]
    ['cat', 'ant', 'bee']
    """
    check_integer("detail", detail, 1)
    if level is not None or (is_taxonomy(tree) and n_clusters is None):
        return draw_group_tree(tree, level, labels, ax)
    n_clusters, tree = chosen_cut(tree, labels, n_clusters), as_dendrogram(tree)
    coloring = color_tree(tree, labels, n_clusters)
    n, top = tree.n_leaves, top_height(tree)
    is_open = tree.sizes > min(n / detail, n - 1)
    ax = axes_or_new(ax, (10, 4.8))

    _draw_branches(ax, tree, is_open, coloring)
    _draw_strip(ax, coloring.owners[tree.leaf_order], coloring.colors, top)
    n_groups = len(coloring.names) if labels is None else n_clusters
    if n_groups is not None and n_groups > 1:
        around = np.append(0, tree.heights)[n - n_groups :][:2]
        ax.axhline(around.mean(), color=INK, linewidth=0.8, linestyle=(0, (4, 4)))
    _label_axes(ax, tree, top, name_leaves=n <= MOST_NAMES and bool(is_open.all()))
    add_legend(ax, coloring.names, list(coloring.colors[:-1]))
    return ax


def _draw_branches(ax: Axes, tree: Dendrogram, is_open: np.ndarray, coloring: Coloring) -> None:
    n, layout = tree.n_leaves, tree.layout
    x, y = layout.starts + (layout.sizes - 1) / 2, np.append(np.zeros(n), tree.heights)
    nodes = tree.children[is_open].ravel()
    parents = np.repeat(n + np.flatnonzero(is_open), 2)

    folded = nodes[nodes >= n]
    folded = folded[~is_open[folded - n]]
    half = layout.sizes[folded] / 2
    corners = [x[folded] - half, 0 * half, x[folded], y[folded], x[folded] + half, 0 * half]
    wedges = np.column_stack(corners).reshape(-1, 3, 2)
    fills = coloring.of(folded) * [1, 1, 1, 0.45]
    ax.add_collection(
        PolyCollection(list(wedges), facecolors=fills, edgecolors=coloring.of(folded), lw=0.4)
    )

    elbows = np.column_stack([x[nodes], y[nodes], x[nodes], y[parents], x[parents], y[parents]])
    kept = distinct_rows(elbows[:, [0, 1, 4, 5]] / ([n, top_height(tree)] * 2), _GRID)
    # Lines thin out with their branch, so that single leaves do not hide the main structure.
    widths = np.clip(1.1 * (layout.sizes[nodes[kept]] * MOST_NAMES / n) ** 0.25, 0.3, 1.1)
    lines = list(elbows[kept].reshape(-1, 3, 2))
    ax.add_collection(LineCollection(lines, colors=coloring.of(nodes[kept]), linewidths=widths))


def _draw_strip(ax: Axes, codes: np.ndarray, colors: np.ndarray, top: float) -> None:
    """Stack the classes of each run of leaves in a column, which is blank if none has one."""
    n = len(codes)
    n_columns = n if n <= _STRIP_COLUMNS else min(_STRIP_COLUMNS, n // 2)
    columns = np.arange(n) * n_columns // n
    stacked = codes[np.lexsort((codes, columns))]
    edges = np.searchsorted(columns, np.arange(n_columns + 1))
    quantiles = (np.arange(_STRIP_ROWS)[:, None] + 0.5) / _STRIP_ROWS
    unlabelled = np.bincount(columns, codes < 0)  # these come first in their column
    picks = (edges[:-1] + unlabelled + quantiles * (np.diff(edges) - unlabelled)).astype(np.intp)
    pixels = colors[stacked[np.minimum(picks, edges[1:] - 1)]]
    pixels[:, unlabelled == np.diff(edges)] = 0
    extent = (-0.5, n - 0.5, -0.06 * top, -0.01 * top)
    ax.imshow(pixels, extent=extent, aspect="auto", interpolation="nearest")


def _label_axes(ax: Axes, tree: Dendrogram, top: float, name_leaves: bool) -> None:
    n = tree.n_leaves
    ax.set(xlim=(-0.5 - 0.01 * n, n - 0.5), ylim=(-0.06 * top, 1.03 * top), ylabel="height")
    ticks = np.asarray(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]).tick_values(0, top))
    ax.set_yticks(ticks[ticks <= 1.03 * top])
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    ax.spines["left"].set_bounds(0, 1.03 * top)
    ax.tick_params(axis="x", length=0)
    if name_leaves:
        names = [shortened(tree.names[i]) if tree.names else str(i) for i in tree.leaf_order]
        points_per_leaf = 72 * ax.bbox.width / ax.figure.dpi / n
        ax.set_xticks(range(n), names, rotation=90, size=min(10, points_per_leaf), **literal())
    else:
        ax.set(xticks=[], xlabel=f"{n:,} leaves")
