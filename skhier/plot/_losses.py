"""Loss curves, one panel each."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._explorer.colors import palette
from .._tree.convert import final_estimator
from ._style import axes_or_new, literal

_COLUMNS = 3  # of panels
_SMOOTH_FROM = 60  # steps; a shorter curve gets no running mean


def loss_curves(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each loss of a fit in a panel of its own, because their scales and lengths differ.

    A long curve is drawn faintly under its running mean.

    Parameters
    ----------
    model : fitted CMHHC or HypHC, or dict of array-like
        An estimator with ``loss_curves_``, or the curves by name.
    ax : matplotlib Axes, optional
        The area to divide into panels. By default a new figure.

    Returns
    -------
    matplotlib Axes
        The whole area. The panels are its ``child_axes``.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = loss_curves({"contrastive": [3.0, 2.0, 1.5]}, ax=Figure().subplots())
    >>> [panel.get_title() for panel in ax.child_axes]
    ['contrastive']
    """
    curves = _curves_of(model)
    n_columns = 2 if len(curves) == 4 else min(_COLUMNS, len(curves))
    n_rows = -(-len(curves) // n_columns)
    ax = axes_or_new(ax, (3.3 * n_columns, 2.6 * n_rows))
    ax.set_axis_off()
    for index, (name, color) in enumerate(zip(curves, palette(len(curves)), strict=True)):
        row, column = divmod(index, n_columns)
        left, bottom = (column + 0.18) / n_columns, (n_rows - row - 0.82) / n_rows
        panel = ax.inset_axes((left, bottom, 0.78 / n_columns, 0.7 / n_rows))
        _draw_curve(panel, curves[name], color)
        panel.set_title(name, size="medium", **literal())
    return ax


def _curves_of(model: Any) -> dict[str, np.ndarray]:
    given = getattr(final_estimator(model), "loss_curves_", model)
    if not isinstance(given, Mapping):
        raise ValueError(
            f"This {type(given).__name__} has no loss_curves_; a fitted CMHHC or HypHC does."
        )
    curves = {str(name): np.asarray(curve, dtype=np.float64) for name, curve in given.items()}
    for name, curve in curves.items():
        if curve.ndim != 1:
            raise ValueError(f"The curve {name!r} must be 1-D; got shape {curve.shape}.")
    curves = {name: curve for name, curve in curves.items() if len(curve)}
    if not curves:
        raise ValueError("There is no loss to draw: the fit took no training step.")
    return curves


def _draw_curve(panel: Axes, values: np.ndarray, color: str) -> None:
    steps, is_long = np.arange(1, len(values) + 1), len(values) >= _SMOOTH_FROM
    marker = "o" if len(values) == 1 else None
    panel.plot(steps, values, color=color, marker=marker, lw=1.2, alpha=0.3 if is_long else 1)
    if is_long:
        window = np.full(len(values) // 20, 1 / (len(values) // 20))
        centres, means = (np.convolve(series, window, "valid") for series in (steps, values))
        panel.plot(centres, means, color=color, lw=1.5)
    panel.set_xlabel("step", size="small")
    panel.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    panel.ticklabel_format(axis="y", useOffset=False)
    panel.tick_params(labelsize="small")
    panel.spines[["top", "right"]].set_visible(False)
