"""What the pictures share: axes, users' text, legends and thinning."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .._tree.dendrogram import Dendrogram

INK, GREY = "#1f2933", "#8793a0"
MOST_NAMES = 120  # leaves that are named; more names would overlap or shrink past reading
WIDEST_SCORE = 2.0  # the z-score of the strongest colour; higher makes a picture paler

_LEGEND_ROWS = 15  # in each of up to two columns
_CJK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Hiragino Sans"),
    *("Microsoft YaHei", "Arial Unicode MS", "WenQuanYi Micro Hei"),
)


def axes_or_new(ax: Axes | None, size: tuple[float, float], layout: str = "compressed") -> Axes:
    """Return ``ax``, or the Axes of a new pyplot figure of this size in inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot  # only here, because it picks a back end

    return pyplot.subplots(figsize=size, layout=layout)[1]


def literal() -> dict[str, Any]:
    """Text properties under which a name shows as it is written, dollar signs and all."""
    fonts = [*rcParams["font.family"], *_fallback_fonts()]
    return {"parse_math": False, "usetex": False, "fontfamily": fonts}


def shortened(name: str, longest: int = 32) -> str:
    """Return the name on one line, without its middle if it would crowd out the picture."""
    name = " ".join(name.split())
    return name if len(name) <= longest else f"{name[: longest - 7]}…{name[-6:]}"


def caption_features(features: Sequence[tuple[str, str]]) -> list[str]:
    """Return the features' names, with the view where two views share one."""
    names = [feature for _, feature in features]
    return [shortened(f if names.count(f) == 1 else f"{f} ({view})") for view, f in features]


def top_height(tree: Dendrogram) -> float:
    """Return the root's height, or 1 where identical rows merge too near 0 for an axis to span."""
    return float(tree.heights[-1]) if tree.heights[-1] > 1e-200 else 1.0


def add_legend(
    ax: Axes, names: Sequence[str], colors: Sequence[Any], on_left: bool = False
) -> None:
    """Name the colours beside the picture, unless they are too many to tell apart."""
    if not 0 < len(names) <= 2 * _LEGEND_ROWS:
        return
    legend = ax.legend(
        [Patch(facecolor=color) for color in colors],
        ["?"] * len(names),  # set below, because matplotlib may drop names that start with _
        loc="upper right" if on_left else "upper left",
        bbox_to_anchor=(0 if on_left else 1, 1),
        ncols=1 if on_left else 1 + (len(names) > _LEGEND_ROWS),
        frameon=False,
        fontsize="small",
        handlelength=0.9,
        columnspacing=1,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=shortened(name), **literal())


def distinct_rows(coordinates: np.ndarray, cells_per_unit: int) -> np.ndarray:
    """Return one row's index for each occupied grid cell: the others would only overdraw it."""
    cells = np.rint(coordinates * cells_per_unit).astype(np.int64)
    cells -= cells.min(axis=0)
    keys = np.ravel_multi_index(tuple(cells.T), tuple(cells.max(axis=0) + 1))
    return np.sort(np.unique(keys, return_index=True)[1])


@cache
def _fallback_fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [name for name in _CJK_FONTS if name in installed]
