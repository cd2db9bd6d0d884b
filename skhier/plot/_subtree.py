"""A branch with a thumbnail for each view of its leaves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from .._explorer.colors import encode_labels, palette
from .._input.parameters import check_integer
from .._tree.assemble import merge_along_gaps
from .._tree.convert import as_dendrogram
from .._tree.dendrogram import Dendrogram
from ._style import GREY, INK, add_legend, axes_or_new, literal, shortened

# In units of the distance between two leaves.
_SIDE, _GAP, _LEVEL = 0.84, 0.1, 0.5


def subtree(
    tree: Any,
    images: Any,
    *,
    node: int | None = None,
    max_leaves: int = 12,
    labels: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a sample of a branch's leaves as thumbnails, under the merges that join them.

    Merges carry their node numbers and are stacked by nesting, not by height, as in figure 2
    of `Lin et al. (IJCAI 2022) <https://arxiv.org/abs/2205.02618>`__.

    Parameters
    ----------
    tree : Dendrogram, fitted estimator or linkage matrix
        The whole tree.
    images : array of shape (n, height, width) or (n, height, width, 3 or 4), or several
        One image per leaf of the whole tree. A list or dict of such arrays gives one row of
        thumbnails per view. Only the images shown are read.
    node : int, optional
        The branch, such as from :meth:`skhier.Dendrogram.common_ancestor`. By default the root.
    max_leaves : int, default=12
        The most leaves to show. A larger branch is sampled evenly from its first leaf to its last.
    labels : array-like of shape (n,), optional
        Known classes, written under the names of the leaves that have one.
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> tree = Dendrogram([[0, 2], [1, 3]], [1.0, 3.0])
    >>> ax = subtree(tree, np.ones((3, 8, 8)), node=3, ax=Figure().subplots())
    >>> len(ax.images)
    2
    """
    check_integer("max_leaves", max_leaves, 2)
    tree = as_dendrogram(tree)
    members = tree.leaves(2 * tree.n_leaves - 2 if node is None else node)
    picks = np.linspace(0, len(members) - 1, min(max_leaves, len(members)))
    leaves = members[np.rint(picks).astype(np.intp)]
    stacks = _image_stacks(images, tree)
    captions = _captions(tree, leaves, labels)
    merges = _merges_among(tree, leaves)
    top = max((merge[-1] for merge in merges), default=0) + 0.25
    rows = [np.array([stack[leaf] for leaf in leaves], np.float64) for stack in stacks.values()]
    *row_tops, floor = -np.cumsum([0, *(_fitted_size(row)[0] + _GAP for row in rows)])
    ax = axes_or_new(ax, (0.72 * len(leaves) + 1.4, 0.72 * (top - floor + 0.6) + 0.3))
    _draw_merges(ax, merges)
    frames = palette(len(stacks))
    for row, row_top, frame in zip(rows, row_tops, frames, strict=True):
        _draw_thumbnails(ax, row, row_top, frame)
    _write_captions(ax, captions, floor)
    ax.set(xlim=(-0.5, len(leaves) - 0.5), ylim=(floor - 0.5, top), aspect="equal")
    ax.set_axis_off()
    if len(stacks) > 1:
        add_legend(ax, list(stacks), frames)
    return ax


def _image_stacks(images: Any, tree: Dendrogram) -> dict[str, Any]:
    """Return one array of images per view, by the view's name."""
    if isinstance(images, Mapping):
        stacks = {str(name): stack for name, stack in images.items()}
    elif isinstance(images, list | tuple) and all(len(s) == tree.n_leaves for s in images):
        known = tree.view_names or ()
        names = known if len(known) == len(images) else [f"view {v}" for v in range(len(images))]
        stacks = dict(zip(names, images, strict=True))
    else:
        stacks = {"images": images}
    if not stacks:
        raise ValueError("images is empty.")
    for name, stack in stacks.items():
        shape = np.shape(stack)
        if len(shape) < 3 or shape[0] != tree.n_leaves or shape[3:] not in ((), (3,), (4,)):
            raise ValueError(
                f"Expected one image per leaf in {name!r}, shape ({tree.n_leaves}, height, width) "
                f"with 3 or 4 channels last if in colour; got {shape}. Reshape flat rows first."
            )
    return stacks


def _merges_among(tree: Dendrogram, leaves: np.ndarray) -> list[tuple[Any, ...]]:
    """Return the node, the two children's places and the level of each merge of these leaves."""
    ancestors = tree.n_leaves + tree.lowest_common_ancestors(leaves[:-1], leaves[1:])
    children = merge_along_gaps(np.arange(len(leaves)), ancestors)
    places, merges = [(float(x), 0.0) for x in range(len(leaves))], []
    for ancestor, (left, right) in zip(np.sort(ancestors), children, strict=True):
        level = max(places[left][1], places[right][1]) + _LEVEL
        places.append(((places[left][0] + places[right][0]) / 2, level))
        merges.append((ancestor, places[left], places[right], level))
    return merges


def _draw_merges(ax: Axes, merges: list[tuple[Any, ...]]) -> None:
    for ancestor, (left_x, left_y), (right_x, right_y), y in merges:
        ax.plot([left_x, left_x, right_x, right_x], [left_y, y, y, right_y], color=GREY, lw=1.2)
        box = {"boxstyle": "round,pad=0.3", "facecolor": "white", "edgecolor": GREY}
        x = (left_x + right_x) / 2
        ax.text(x, y, f"#{ancestor}", ha="center", va="center", size=7, color=INK, bbox=box)


def _fitted_size(pixels: np.ndarray) -> np.ndarray:
    return _SIDE * np.divide(pixels.shape[1:3], max(pixels.shape[1:3]))


def _draw_thumbnails(ax: Axes, pixels: np.ndarray, top: float, frame: str) -> None:
    known = pixels[np.isfinite(pixels)]
    # One scale for the whole row keeps the thumbnails comparable, whatever their units.
    if known.size and known.max() > known.min():
        pixels = (pixels - known.min()) / (known.max() - known.min())
    height, width = _fitted_size(pixels)
    for x, image in enumerate(pixels.clip(0, 1)):
        left, bottom = x - width / 2, top - height
        ax.imshow(image, cmap="gray", vmin=0, vmax=1, extent=(left, left + width, bottom, top))
        ax.add_patch(Rectangle((left, bottom), width, height, fill=False, color=frame, lw=2))


def _captions(tree: Dendrogram, leaves: np.ndarray, labels: ArrayLike | None) -> list[str]:
    names = [shortened(tree.names[leaf]) if tree.names else f"#{leaf}" for leaf in leaves]
    if labels is None:
        return names
    codes, classes = encode_labels(labels, tree.n_leaves, tree.names)
    lines = [f"\n{shortened(classes[code])}" if code >= 0 else "" for code in codes[leaves]]
    return [name + line for name, line in zip(names, lines, strict=True)]


def _write_captions(ax: Axes, captions: list[str], top: float) -> None:
    is_long = max(len(line) for caption in captions for line in caption.split("\n")) > 10
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    for x, caption in enumerate(captions):
        placing = slant if is_long else {"ha": "center"}
        ax.text(x, top, caption, va="top", size=8, color=INK, **placing, **literal())
