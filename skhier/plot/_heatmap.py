"""A taxonomy's markers beside its tree."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._input.parameters import check_integer
from .._taxonomy.contents import profile_groups
from .._taxonomy.estimator import Taxonomy
from .._tree.convert import final_estimator
from ._groups import caption_groups, read_level
from ._style import INK, WIDEST_SCORE, axes_or_new, caption_features, literal


def heatmap(
    taxonomy: Taxonomy,
    X: Any = None,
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
    X : views or table, optional
        What the taxonomy was fitted on. Only one that was saved in format 2 needs it.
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
    >>> ax = heatmap(Taxonomy(MHC()).fit(X), ax=Figure().subplots())
    >>> sorted(name.get_text() for name in ax.get_xticklabels())
    ['x0', 'x1']
    """
    level = read_level(taxonomy, level)[1]
    check_integer("n_markers", n_markers, 1)
    groups, scores = profile_groups(final_estimator(taxonomy), X, level, n_markers)
    n_rows, n_columns = scores.shape
    if not n_columns:
        raise ValueError("This taxonomy has no markers to draw: it has one group, or no features.")
    # The compressed layout would cut off long names.
    ax = axes_or_new(ax, (5 + 0.18 * n_columns, 2.2 + 0.25 * n_rows), "constrained")

    image = ax.imshow(scores, "RdBu_r", aspect="auto", vmin=-WIDEST_SCORE, vmax=WIDEST_SCORE)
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
    columns, rows = caption_features(features), caption_groups(groups.reset_index(names="path"))
    points = 72 * np.array(ax.bbox.size) / ax.figure.dpi / [1.9 * len(columns), 1.3 * len(rows)]
    ax.set_xticks(range(len(columns)), columns, rotation=90, size=min(9, points[0]), **literal())
    ax.yaxis.tick_right()
    ax.set_yticks(range(len(rows)), rows, size=min(9, points[1]), **literal())
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
