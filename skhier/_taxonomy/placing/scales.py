"""Refuse new rows whose values were prepared otherwise than those of the fit.

Rows in other units land far from all groups, and are marked as new. But counts and frequencies are
scaled by each row's total, so their logarithms or z-scores can land inside a wrong group.
"""

import numpy as np
from scipy import sparse

from ..._input.views import Views, presence_of, read_view

_N_ROWS = 200
# Fewer non-zero values say too little about how they were prepared.
_FEWEST_VALUES, _FEWEST_COLUMNS = 100, 8
# Logarithms flatten a row's peak by more than this. Means and counts per million do not.
_FLATTENING = 1.4


def measure_scales(views: Views) -> np.ndarray:
    """Return three figures for the non-zero values in each view's first rows, or NaN if few.

    They are the shares of whole and of negative values, and the median over the rows of the largest
    value divided by the mean one.
    """
    scales = np.full((len(views.arrays), 3), np.nan)
    for view, present in enumerate(presence_of(views).T):
        if views.view_sizes[view] < _FEWEST_COLUMNS or not present.any():
            continue
        rows = sparse.csr_array(read_view(views, view, np.flatnonzero(present)[:_N_ROWS]))
        values = rows.data[np.isfinite(rows.data) & (rows.data != 0)]
        if len(values) >= _FEWEST_VALUES:
            sizes = abs(rows) / abs(values).max()
            means = sizes.sum(axis=1) / (sizes > 0).sum(axis=1).clip(1)
            peaks = sizes.max(axis=1).toarray().ravel()[means > 0] / means[means > 0]
            scales[view] = np.mean(values % 1 == 0), np.mean(values < 0), np.median(peaks)
    return scales


def check_scales(views: Views, fitted: np.ndarray) -> None:
    """Raise if a view held counts in the fit and no longer does, or the other way round."""
    for name, before, now in zip(views.view_names, fitted, measure_scales(views), strict=True):
        if _are_transformed(now, before):
            problem = "counts, but these values look log-normalised or standardised"
        elif _are_transformed(before, now) and before[1] == 0:
            problem = "log-normalised values, but these look like raw counts"
        else:
            continue
        label = "X" if len(fitted) == 1 else f"View {name!r} of X"
        raise ValueError(
            f"{label} is on another scale: the taxonomy was fitted on {problem}. Prepare the new "
            "rows as the training rows were prepared."
        )


def _are_transformed(values: np.ndarray, counts: np.ndarray) -> bool:
    # Ratings and grey levels are whole too, but no row of them has a high peak.
    are_counts = counts[0] > 0.99 and counts[1] == 0 and counts[2] > 3
    is_changed = values[1] > 0.2 or _FLATTENING * values[2] < counts[2]
    return bool(are_counts and values[0] < 0.5 and is_changed)
