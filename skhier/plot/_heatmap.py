"""A taxonomy's markers beside its tree."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from sklearn.utils.validation import check_is_fitted

from .._input.parameters import check_integer
from .._taxonomy.contents import profile_groups
from .._taxonomy.estimator import Taxonomy
from ._style import INK, axes_or_new, literal, shortened

_MOST_GROUPS = 40  # at the default level; more make a taller figure
_WIDEST_SCORE = 2.0  # the z-score of the strongest colour; higher makes the picture paler


def heatmap(
    taxonomy: Taxonomy,
    X: Any,
    *,
    level: int | None = None,
    n_markers: int = 2,
    ax: Axes | None = None,
) -> Axes:
    """Draw the groups' markers beside the tree of the groups.

    Each row is a group, with its path, name and size. Each column is a marker of one of these
    groups or of a group above them. The colour is the group's mean of the scaled feature, in
    standard deviations from the mean of all rows.

    Parameters
    ----------
    taxonomy : fitted Taxonomy
        It must have been fitted on features, since comparisons give no markers.
    X : views or table
        What the taxonomy was fitted on.
    level : int, optional
        The level whose groups are drawn, from 1. By default the deepest with at most 40 groups.
    n_markers : int, default=2
        The markers that each group adds. Raise it for a few groups, and lower it for many.
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure of a fitting size.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from skhier import MHC
    >>> X = np.eye(2).repeat(30, axis=0) + np.random.default_rng(0).normal(0, 0.05, (60, 2))
    >>> ax = heatmap(Taxonomy(MHC()).fit(X), X, ax=Figure().subplots())
    >>> sorted(name.get_text() for name in ax.get_xticklabels())
    ['x0', 'x1']
    """
    if not isinstance(taxonomy, Taxonomy):
        raise TypeError(f"heatmap needs a fitted Taxonomy; got {type(taxonomy).__name__}.")
    check_is_fitted(taxonomy)
    counts = taxonomy.levels_.max(axis=0) + 1
    level = max(1, int((counts <= _MOST_GROUPS).sum())) if level is None else level
    check_integer("level", level, 1, len(counts))
    check_integer("n_markers", n_markers, 1)
    groups, scores = profile_groups(taxonomy, X, level, n_markers)
    n_rows, n_columns = scores.shape
    if not n_columns:
        raise ValueError("This taxonomy has no markers to draw: it has one group, or no features.")
    # The compressed layout would cut off long names.
    ax = axes_or_new(ax, (5 + 0.18 * n_columns, 2.2 + 0.25 * n_rows), "constrained")

    image = ax.imshow(scores, "RdBu_r", aspect="auto", vmin=-_WIDEST_SCORE, vmax=_WIDEST_SCORE)
    width = 0.07 * n_columns * min(level + 1, 4)
    lines = _tree_lines(groups, scores.index, level) * [width, 1] - [0.5, 0]
    ax.add_collection(LineCollection(list(lines), colors=INK, linewidths=1))
    ax.set(xlim=(-0.5 - 1.02 * width, n_columns - 0.5), ylim=(n_rows - 0.5, -0.5))
    _label_axes(ax, groups.set_index("path").loc[scores.index], list(scores.columns))
    bar = ax.figure.colorbar(image, ax=ax, location="top", shrink=0.3, anchor=(1, 0), pad=0.02)
    bar.set_label("mean z-score", size="small")
    bar.ax.tick_params(labelsize="small")
    return ax


def _tree_lines(groups: pd.DataFrame, paths: pd.Index, depth: int) -> np.ndarray:
    """Return line segments, with the root at x = -1 and the rows' groups at x = 0."""
    below: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
    lines = []
    for path, level in [*zip(groups["path"][::-1], groups["level"][::-1], strict=True), ("", 0)]:
        if path in paths:
            x, y = 0.0, float(paths.get_loc(path))
        else:
            x, rows = below[path][0][2], [y for _, y, _ in below[path]]
            y = (min(rows) + max(rows)) / 2
            lines += [[(x, end[1]), end[:2]] for end in below[path]]
            lines.append([(x, min(rows)), (x, max(rows))])
        below[path.rpartition(".")[0]].append((x, y, (level - 1) / depth - 1))
    return np.array(lines)


def _label_axes(ax: Axes, groups: pd.DataFrame, features: list[tuple[str, str]]) -> None:
    names = [feature for _, feature in features]
    columns = [shortened(f if names.count(f) == 1 else f"{f} ({view})") for view, f in features]
    rows = [
        f"{path}  {shortened(name.removesuffix(f' ({path})'), 44)}  ({size:,})"
        for path, name, size in zip(groups.index, groups["name"], groups["size"], strict=True)
    ]
    points = 72 * np.array(ax.bbox.size) / ax.figure.dpi / [1.9 * len(columns), 1.3 * len(rows)]
    ax.set_xticks(range(len(columns)), columns, rotation=90, size=min(9, points[0]), **literal())
    ax.yaxis.tick_right()
    ax.set_yticks(range(len(rows)), rows, size=min(9, points[1]), **literal())
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
