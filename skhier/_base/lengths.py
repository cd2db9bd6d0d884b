"""Notice rows that differ in length alone, which a method built on cosines cannot tell apart."""

import numpy as np
from scipy import sparse

from .._input.matrices import Matrix, sample_rows

_SAMPLE_ROWS = 200  # all pairs of them are compared, so more are steadier but quickly slower
# A pair differs mainly in length if its angle is under this share of the log-ratio of its lengths
# (taken as at most 1), and data does if this share of its pairs do. Raising the first, or lowering
# the second, warns of more.
_SMALL_ANGLE = 0.1
_MOST_PAIRS = 0.7
# Angles and log-ratios below this are the rounding of float32.
_ROUNDING = 1e-6


def sample_for_lengths(n_rows: int) -> np.ndarray:
    """Return the rows to pass to ``differ_mainly_in_length``, the same ones on every call."""
    return sample_rows(np.arange(n_rows), _SAMPLE_ROWS)


def differ_mainly_in_length(directions: Matrix, log_lengths: np.ndarray) -> bool:
    """Whether most pairs of these few rows are nearly parallel, although their lengths differ.

    Zero rows, identical pairs and opposite pairs are not counted.
    """
    nonzero = np.flatnonzero(np.isfinite(log_lengths))
    rows, log_lengths = directions[nonzero].astype(np.float64), log_lengths[nonzero]
    products = (rows @ rows.T).toarray() if sparse.issparse(rows) else rows @ rows.T
    cosines = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    angles = np.arccos(cosines.clip(-1, 1))
    log_ratios = np.abs(log_lengths[:, None] - log_lengths).clip(max=1)
    counted = (cosines > -0.9) & (angles + log_ratios > _ROUNDING)
    unseen = counted & (angles < _SMALL_ANGLE * log_ratios)
    return bool(unseen.sum() > _MOST_PAIRS * counted.sum())
