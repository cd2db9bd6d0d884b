"""Estimate the shift of a batch that the fit has not seen."""

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from ..._input.matrices import averaging_matrix

_MOST_ROWS = 5000
# The rows are matched to groups, and the shift is estimated again, this many times.
_N_ROUNDS = 10
# A row fits its group within the distance that this share of the training rows keep, or, while
# the shift is still wrong, within this multiple of the squared distance of the best tenth.
_FITTING_SHARE, _SLACK = 0.99, 2.0
# A group's say in the shift levels off at about this many rows, so that a large new kind that
# resembles one group cannot decide it.
_FULL_SAY = 10
# A shift far from zero must fill this many times the groups that the nearest one fills.
_CLEAR_LEAD = 1.5


def estimate_shift(points: np.ndarray, reference: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the shift that moves the batch's rows into the groups, but for those that fit none.

    Any one cloud can be moved onto any group, so a shift is judged by how many groups it fills, and
    not by how many rows it explains.
    """
    points, labels = points[:: -(-len(points) // _MOST_ROWS)], np.unique_inverse(labels)[1]
    means = averaging_matrix(labels) @ reference
    usual = np.quantile(np.square(reference - means[labels]).sum(axis=1), _FITTING_SHARE)
    starts = np.zeros(points.shape[1]), points.mean(axis=0) - reference.mean(axis=0)
    (near, near_fill), (far, far_fill) = (_settle(points, means, usual, s) for s in starts)
    return (far if far_fill > _CLEAR_LEAD * near_fill else near).astype(np.float32)


def _settle(
    points: np.ndarray, means: np.ndarray, usual: float, shift: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the shift at which matching settles, and about how many groups it fills."""
    for _ in range(_N_ROUNDS):
        nearest = pairwise_distances_argmin(points - shift, means)
        errors = points - means[nearest]
        squares = np.square(errors - shift).sum(axis=1)
        fits = squares <= max(usual, _SLACK * np.quantile(squares, 0.1))
        weights = fits / (1 + np.bincount(nearest, fits)[nearest] / _FULL_SAY)
        shift = weights @ errors / (weights.sum() + weights.max())  # a few rows move little
    counts = np.bincount(nearest, squares <= usual)
    return shift, float(np.sum(counts / (counts + 2)))
