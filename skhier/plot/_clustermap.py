"""Every row's values beside the tree."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import offset_copy
from scipy.optimize import isotonic_regression

from .._base.estimator import last_step
from .._explorer.colors import encode_labels, list_labellings, palette
from .._input.blocks import gather
from .._input.pairing import find_rows
from .._input.parameters import check_integer
from .._input.validation import as_numbers, as_views
from .._input.views import Views
from .._taxonomy.describing import Store, compare_groups, marker_values
from .._taxonomy.describing.sources import count_words, read_sources
from .._taxonomy.page import features_by_rank, readable_markers
from .._tree.convert import as_dendrogram
from .._tree.dendrogram import Dendrogram
from ._coloring import chosen_cut
from ._groups import caption_groups, is_taxonomy, read_level
from ._style import (
    GREY,
    INK,
    WIDEST_SCORE,
    caption_features,
    literal,
    shortened,
    top_height,
)

_MOST_ROWS, _LINES = 20_000, 500  # that are read, and the lines of pixels that show them
_DETAIL = 90  # branches with a smaller share of the rows than 1 in this many are not opened
_MOST_IN_LEGEND = 30


def clustermap(
    model: Any,
    X: Any,
    *,
    labels: Any = None,
    n_clusters: int | None = None,
    level: int | None = None,
    n_features: int = 50,
) -> Figure:
    """Draw every row's values beside the tree, with colour bars for groups, labels and batches.

    The rows are in the order of the leaves. The columns are the features that best mark the
    groups, and the colour is a feature's z-score, for counts after scaling by depth and taking
    logarithms. Of more than 20,000 rows, evenly spaced ones are drawn.

    Parameters
    ----------
    model : fitted Taxonomy or estimator, Dendrogram or linkage matrix
        The tree to draw. A taxonomy's groups are named.
    X : views or table
        The rows that the tree was built from. Named rows are matched by name.
    labels : array-like of shape (n,), DataFrame or dict of columns, optional
        Known classes. Each column gets a bar, and so do the batches of ``X``.
    n_clusters : int, optional
        Take the groups from this cut. By default a taxonomy's groups, the estimator's own cut, or
        else the best of ``rank_cuts``.
    level : int, optional
        A taxonomy's level, from 1. By default the deepest with at most 40 groups.
    n_features : int, default=50
        The most columns.

    Returns
    -------
    matplotlib Figure
        Its Axes are labelled "tree", "bars" and "values".

    Examples
    --------
    >>> from matplotlib import pyplot
    >>> from skhier import MHC
    >>> X = np.eye(2).repeat(30, axis=0) + np.random.default_rng(0).normal(0, 0.05, (60, 2))
    >>> figure = clustermap(MHC(n_clusters=2).fit(X), X)
    >>> figure.axes[2].images[0].get_array().shape
    (60, 2)
    >>> pyplot.close(figure)
    """
    from matplotlib import pyplot  # only here, because it picks a back end

    check_integer("n_features", n_features, 1)
    tree, markers, texts = as_dendrogram(model), [], None
    if level is not None or (is_taxonomy(model) and n_clusters is None):
        contents, level, places = read_level(model, level)
        tree, table = contents.tree, contents.table
        groups, captions = places, caption_groups(table, 36)
        shown = table[table["level"] <= level].sort_values("size", ascending=False, kind="stable")
        texts = contents.texts and [text or "" for text in contents.texts]
        tables = readable_markers(contents)
        markers = [tables[place] for place in shown.index]
    else:
        groups = tree.cut(chosen_cut(model, None, n_clusters) or tree.rank_cuts(1)[0])
        captions = [f"group {g}  ({size:,})" for g, size in enumerate(np.bincount(groups))]

    views, row_of = _read_rows(model, X, tree)
    leaves = tree.leaf_order[:: -(-tree.n_leaves // _MOST_ROWS)]
    leaves_by_row = leaves[np.argsort(row_of[leaves])]
    store = _read_values(views[row_of[leaves_by_row]], texts and [texts[i] for i in leaves_by_row])
    features = _choose_features(store, groups[leaves_by_row], markers, n_features)
    scores = marker_values(store, features)[1][np.argsort(np.argsort(row_of[leaves]))]
    # The features that are highest in the first group come first.
    means = pd.DataFrame(scores).groupby(groups[leaves], sort=False).mean().fillna(-np.inf)
    order = np.argsort(means.to_numpy().argmax(axis=0), kind="stable")
    columns = list_labellings(labels)
    if views.batch is not None and "batch" not in dict(columns):
        columns.append(("batch", views.batch[row_of]))
    bars = {name: encode_labels(c, tree.n_leaves, tree.names, name) for name, c in columns}

    n_groups = len(set(groups))
    widths = [1.5, 0.2 * (1 + len(bars)), max(2.5, 0.14 * len(features))]
    n_entries = sum(2 + len(names) for _, names in bars.values() if len(names) <= _MOST_IN_LEGEND)
    height = max(7, 2 + 0.16 * min(n_groups, 200), 1 + 0.18 * n_entries)
    size = sum(widths) + 0.065 * max(map(len, captions)) + 0.8 + 1.6 * bool(n_entries), height
    figure, axes = pyplot.subplot_mosaic(
        [["tree", "bars", "values"]], width_ratios=widths, figsize=size, layout="constrained"
    )
    figure.get_layout_engine().set(w_pad=0.02, wspace=0)  # type: ignore[union-attr, call-arg]
    _draw_tree(axes["tree"], tree)
    in_order = groups[tree.leaf_order]
    _draw_bars(axes["bars"], pd.factorize(in_order)[0], bars, tree.leaf_order)
    _draw_values(axes["values"], scores[:, order], [features[at] for at in order], tree.n_leaves)
    _name_groups(axes["values"], in_order, captions, 72 * (height - 2))
    return figure


def _read_rows(model: Any, X: Any, tree: Dendrogram) -> tuple[Views, np.ndarray]:
    """Return the views that the tree was built from, and each leaf's row of them."""
    model, X = last_step(model, X)
    if is_taxonomy(model):
        model, X = last_step(model.estimator_, X)
    views = as_views(X, getattr(model, "view_sizes", None))
    rows = find_rows(views.row_names, tree.n_leaves, tree.names, "X")
    if rows is None and len(views) != tree.n_leaves:
        raise ValueError(f"X must be the tree's {tree.n_leaves} rows; got {len(views)} rows.")
    return views, np.arange(tree.n_leaves) if rows is None else rows


def _read_values(views: Views, texts: list[str] | None) -> Store:
    """Return all rows' values as they are when a taxonomy looks for markers."""
    rows = np.arange(len(views))
    sources = read_sources(as_numbers(gather(views)), texts, rows, {})
    return Store(rows, np.ones(len(rows)), [None] * len(rows), None, sources, None)


def _choose_features(
    store: Store, groups: np.ndarray, markers: list[pd.DataFrame], most: int
) -> list[tuple[str, str]]:
    """Return all features if they are few, and else the given markers or the groups' own."""
    features = [(s.view, name) for s in map(count_words, store.sources) for name in s.features]
    if len(features) <= most:
        return features
    known, largest = set(features), pd.Series(groups).value_counts().index[:most]
    best = [feature for feature in features_by_rank(markers) if feature in known]
    contrasts = (compare_groups(store, groups == group, groups != group) for group in largest)
    return (best or features_by_rank(contrasts) or features)[:most]


def _draw_tree(ax: Axes, tree: Dendrogram) -> None:
    n, layout = tree.n_leaves, tree.layout
    x, y = np.append(np.zeros(n), tree.heights), layout.starts + layout.sizes / 2
    merges = np.flatnonzero(tree.sizes > n / _DETAIL)
    nodes, parents = tree.children[merges].ravel(), np.repeat(n + merges, 2)
    ends = np.where(layout.sizes[nodes] > n / _DETAIL, x[nodes], 0)
    elbows = np.column_stack([x[parents], y[parents], x[parents], y[nodes], ends, y[nodes]])
    widths = 0.2 + 0.9 * (layout.sizes[nodes] / n) ** 0.35
    ax.add_collection(LineCollection(list(elbows.reshape(-1, 3, 2)), colors=INK, linewidths=widths))
    ax.set(xlim=(1.02 * top_height(tree), 0), ylim=(n, 0))
    ax.set_axis_off()


def _draw_bars(
    ax: Axes, groups: np.ndarray, bars: dict[str, tuple[np.ndarray, list[str]]], order: np.ndarray
) -> None:
    columns = [groups, *(codes[order] for codes, _ in bars.values())]
    colors = to_rgba_array([*palette(np.max(columns) + 1), GREY])
    for at, codes in enumerate(columns):
        extent = at - 0.42, at + 0.42, len(order), 0
        ax.imshow(colors[codes][:, None], extent=extent, aspect="auto", interpolation="nearest")
    names = map(shortened, ["group", *bars])
    ax.set_xticks(range(len(columns)), names, rotation=90, size=8, weight="bold", **literal())
    ax.set(xlim=(-0.5, len(columns) - 0.5), yticks=[])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)

    entries: list[tuple[str, Any]] = []
    for name, (_, classes) in bars.items():
        if len(classes) <= _MOST_IN_LEGEND:
            entries += [(name, None), *zip(classes, colors, strict=False)]
    if not entries:
        return
    handles = [Patch(facecolor=color, visible=color is not None) for _, color in entries]
    style = {"frameon": False, "fontsize": 8, "handlelength": 0.9}
    legend = ax.figure.legend(handles, ["?"] * len(entries), loc="outside right upper", **style)
    for text, (name, color) in zip(legend.get_texts(), entries, strict=True):
        weight = "bold" if color is None else "normal"
        text.set(text=shortened(name, 24), weight=weight, **literal())


def _draw_values(ax: Axes, scores: np.ndarray, features: list[tuple[str, str]], n: int) -> None:
    # Each line of pixels averages its rows, and the columns stay sharp.
    runs = np.arange(len(scores)) * min(len(scores), _LINES) // len(scores)
    means = pd.DataFrame(scores.clip(-2 * WIDEST_SCORE, 2 * WIDEST_SCORE)).groupby(runs).mean()
    extent = -0.5, len(features) - 0.5, n, 0
    image = ax.imshow(means, "RdBu_r", extent=extent, aspect="auto", interpolation="nearest")
    image.set_clim(-WIDEST_SCORE, WIDEST_SCORE)
    names = caption_features(features)
    ax.set_xticks(range(len(names)), names, rotation=90, size=7.5, **literal())
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    thickness = 0.07 * ax.figure.dpi / ax.bbox.height
    corner = ax.inset_axes((0.7, 1 + thickness, 0.3, thickness))
    bar = ax.figure.colorbar(image, corner, orientation="horizontal", ticklocation="top")
    bar.set_label("z-score", size=8)
    bar.ax.tick_params(labelsize=7)


def _name_groups(ax: Axes, groups: np.ndarray, captions: list[str], points: float) -> None:
    """Write each group's name beside its rows, or as near as the others leave room."""
    n, starts = len(groups), np.flatnonzero(np.diff(groups, prepend=-1))
    ax.hlines(starts[1:], *ax.get_xlim(), colors=INK, linewidths=0.3)
    sizes = np.diff(starts, append=n)
    named = np.sort(np.argsort(-sizes, kind="stable")[: int(points / 9)])
    middles, step = (starts + sizes / 2)[named], n * min(11 / points, 1 / len(named))
    # The nearest places that lie a step apart are an isotonic regression.
    offsets = step * np.arange(len(named))
    last = max(step / 2, n - step / 2 - offsets[-1])
    places = offsets + isotonic_regression(middles - offsets).x.clip(step / 2, last)
    gap = np.clip(0.3 * points * abs(places - middles).max() / n, 12, 70)
    ax.yaxis.tick_right()
    ax.tick_params(axis="y", pad=gap + 2)
    ax.set_yticks(places, [captions[g] for g in groups[starts[named]]], size=7.5, **literal())
    line = {"arrowstyle": "-", "color": GREY, "lw": 0.5, "shrinkA": 0, "shrinkB": 0}
    edge = ax.get_yaxis_transform()
    beside = offset_copy(edge, ax.figure.canvas.figure, gap, 0, "points")
    for middle, place in zip(middles, places, strict=True):
        ax.annotate("", (1, middle), (1, place), edge, beside, line, annotation_clip=False)
