"""The tree in the Poincare disk. Geodesics are found in Klein's model, where they are straight."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle
from numpy.typing import ArrayLike

from .._tree.convert import as_dendrogram, final_estimator
from .._tree.dendrogram import Dendrogram
from ._coloring import Coloring, chosen_cut, color_tree
from ._style import GREY, MOST_NAMES, add_legend, axes_or_new, distinct_rows, literal, shortened

_GRID = 150  # edges that agree to one part in this many are drawn once; higher draws more
_STEPS = 24  # points along each edge; more give rounder curves and a larger file


def disk(
    tree: Any,
    *,
    embedding: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    n_clusters: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a tree in the Poincare disk, with geodesic edges.

    Each merge stands at the mean of its leaves in Klein's model, which lies on the geodesic
    between its two children.

    Parameters
    ----------
    tree : Dendrogram, fitted estimator or linkage matrix
        The tree to draw.
    embedding : array-like of shape (n, 2), optional
        The leaves' points, inside the unit circle. By default those of CMHHC or HypHC.
        Without one, the leaves are spaced evenly round the rim, and up to 120 are named.
    labels : array-like of shape (n,), optional
        Known classes. A branch takes the colour of a class that holds two thirds of its labelled
        leaves, and is grey otherwise. None, NaN and "" mean that a leaf has no label.
    n_clusters : int, optional
        Without ``labels``, colour this many groups. By default the estimator's own cut, or
        else the best of ``rank_cuts``.
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> tree = Dendrogram([[0, 2], [1, 3]], [1.0, 3.0])
    >>> ax = disk(tree, embedding=[[0.9, 0], [-0.9, 0], [0.8, 0.4]], ax=Figure().subplots())
    >>> [name.get_text() for name in ax.get_legend().get_texts()]
    ['group 0', 'group 1']
    """
    # The embedding of judgments is Euclidean, and lies in no disk.
    if embedding is None and not hasattr(final_estimator(tree), "object_names_"):
        embedding = getattr(final_estimator(tree), "embedding_", None)
    n_clusters, tree = chosen_cut(tree, labels, n_clusters), as_dendrogram(tree)
    coloring, n = color_tree(tree, labels, n_clusters), tree.n_leaves
    leaves = _round_the_rim(tree) if embedding is None else _checked_points(embedding, n)
    ax = axes_or_new(ax, (7.4, 6))

    _draw_tree(ax, tree, leaves, coloring)
    reach = 1.03
    if embedding is None and tree.names is not None and n <= MOST_NAMES:
        reach /= 1 - _name_leaves(ax, leaves, [shortened(name, 20) for name in tree.names])
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    ax.set_axis_off()
    add_legend(ax, coloring.names, list(coloring.colors[:-1]))
    return ax


def _round_the_rim(tree: Dendrogram) -> np.ndarray:
    angles = 2 * np.pi * (tree.layout.starts[: tree.n_leaves] + 0.5) / tree.n_leaves
    return 0.999 * np.column_stack([np.cos(angles), np.sin(angles)])


def _checked_points(embedding: ArrayLike, n: int) -> np.ndarray:
    points = np.asarray(embedding, dtype=np.float64)
    if points.shape != (n, 2):
        raise ValueError(f"embedding must have shape ({n}, 2); got {points.shape}.")
    inside = np.hypot(*points.T) < 1
    if not inside.all():
        raise ValueError(f"Row {inside.argmin()} of embedding is not inside the unit circle.")
    return points


def _draw_tree(ax: Axes, tree: Dendrogram, leaves: np.ndarray, coloring: Coloring) -> None:
    n, klein = tree.n_leaves, _place_nodes(tree, leaves)
    nodes, parents = tree.children.ravel(), np.repeat(np.arange(n, 2 * n - 1), 2)
    points = _to_poincare(klein)
    kept = distinct_rows(np.hstack([points[nodes], points[parents]]), _GRID)
    nodes, parents = nodes[kept], parents[kept]
    widths = 0.35 + 2.2 * (tree.layout.sizes[nodes] / n) ** 0.35
    edges = list(_geodesics(klein[nodes], klein[parents]))
    ax.add_patch(Circle((0, 0), 1, facecolor="#f8f9fb", edgecolor=GREY, linewidth=0.6, zorder=0))
    ax.add_collection(
        LineCollection(edges, colors=coloring.of(nodes), linewidths=widths, capstyle="round")
    )
    shown = distinct_rows(leaves, 4 * _GRID)
    area = np.clip(2000 / n, 5, 30)
    x, y = leaves[shown].T
    ax.scatter(x, y, s=area, c=coloring.of(shown), linewidths=0, zorder=3)
    ax.plot(*points[-1], "o", color=coloring.of(np.array([-1]))[0], markersize=5)


def _place_nodes(tree: Dendrogram, leaves: np.ndarray) -> np.ndarray:
    """Return every node's point in Klein's model."""
    klein = 2 * leaves / (1 + (leaves**2).sum(axis=1, keepdims=True))
    sums = np.vstack([[0, 0], np.cumsum(klein[tree.leaf_order], axis=0)])
    starts, sizes = tree.layout.starts[tree.n_leaves :], tree.sizes
    return np.vstack([klein, (sums[starts + sizes] - sums[starts]) / sizes[:, None]])


def _to_poincare(klein: np.ndarray) -> np.ndarray:
    return klein / (1 + np.sqrt(np.maximum(0, 1 - (klein**2).sum(axis=-1, keepdims=True))))


def _geodesics(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    # Klein's model squeezes the rim, so the steps are shortest at the two ends.
    along = (1 - np.cos(np.linspace(0, np.pi, _STEPS)))[:, None] / 2
    return _to_poincare(starts[:, None] * (1 - along) + ends[:, None] * along)


def _name_leaves(ax: Axes, leaves: np.ndarray, names: list[str]) -> float:
    """Write the names round the rim, and return the share of the radius to leave for them."""
    radius = 36 * min(ax.bbox.size) / ax.figure.dpi  # in points
    ems = 0.55 * max(map(len, names))
    size = min(9, 4.5 * radius / len(names), 0.45 * radius / max(ems, 1))
    for (x, y), name in zip(1.03 * leaves, names, strict=True):
        ax.text(
            x,
            y,
            name,
            rotation=np.degrees(np.arctan2(y, x)) + 180 * (x < 0),
            rotation_mode="anchor",
            ha="right" if x < 0 else "left",
            va="center",
            size=size,
            **literal(),
        )
    return size * ems / radius
