"""Estimate and remove the effect of a batch that the fit has not seen."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import pairwise_distances_argmin

from ..._input.matrices import averaging_matrix, sample_rows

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
# A group may move otherwise than the whole batch, by up to this share of the batch's shift. So a
# batch without an effect cannot hide a new kind beside a known one.
_LOCAL_SHARE = 0.75


class BatchEffect(NamedTuple):
    """Where the groups lie in one batch, and how far each has moved."""

    centres: np.ndarray  # (n_groups, d)
    shifts: np.ndarray

    def remove(self, points: np.ndarray) -> np.ndarray:
        """Move each point back as far as its nearest group has moved."""
        return points - self.shifts[pairwise_distances_argmin(points, self.centres)]


def estimate_effect(points: np.ndarray, reference: np.ndarray, labels: np.ndarray) -> BatchEffect:
    """Return the effect that explains the batch's rows, but for those that fit no group.

    Any one cloud can be moved onto any group, so a shift is judged by how many groups it fills, and
    not by how many rows it explains.
    """
    points = points[sample_rows(np.arange(len(points)), _MOST_ROWS)]
    means = averaging_matrix(labels) @ reference
    usual = np.quantile(np.square(reference - means[labels]).sum(axis=1), _FITTING_SHARE)
    starts = 0 * points[0], points.mean(axis=0) - reference.mean(axis=0)
    (near, near_fill), (far, far_fill) = (_settle(points, means, usual, s) for s in starts)
    shifts = (far if far_fill > _CLEAR_LEAD * near_fill else near).astype(np.float32)
    return BatchEffect(means + shifts, shifts)


def remove_effects(points: np.ndarray, labels: np.ndarray, batches: np.ndarray) -> None:
    """Take the batches out of points, in place. The points with the label -1 are new.

    Batches are compared within the groups. One that has only new points is matched to the groups.
    """
    old, numbers = np.flatnonzero(labels >= 0), pd.factorize(batches, use_na_sentinel=False)[0]
    groups = np.unique(labels[old], return_inverse=True)[1]
    for _ in range(_N_ROUNDS):
        errors = points[old] - (averaging_matrix(groups) @ points[old])[groups]
        shifts = pd.DataFrame(errors).groupby(numbers[old]).mean()
        points -= shifts.reindex(range(numbers.max() + 1), fill_value=0).to_numpy()[numbers]
    for number in np.setdiff1d(numbers[pd.notna(batches)], numbers[old]):
        own = points[numbers == number]
        points[numbers == number] = estimate_effect(own, points[old], groups).remove(own)


def _settle(
    points: np.ndarray, means: np.ndarray, usual: float, shift: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return each group's shift once the matching has settled, and about how many are filled."""
    for _ in range(_N_ROUNDS):
        nearest = pairwise_distances_argmin(points - shift, means)
        errors = points - means[nearest]
        squares = np.square(errors - shift).sum(axis=1)
        leeway = _LOCAL_SHARE * np.linalg.norm(shift)
        fits = squares <= max(usual + leeway**2, _SLACK * np.quantile(squares, 0.1))
        counts = np.bincount(nearest, fits, len(means))
        weights = fits / (1 + counts[nearest] / _FULL_SAY)
        shift = weights @ errors / (weights.sum() + weights.max())  # a few rows move little
    local = np.zeros(means.shape)
    np.add.at(local, nearest[fits], (errors - shift)[fits] / (counts[nearest[fits], None] + 1))
    local *= (leeway / np.linalg.norm(local, axis=1, keepdims=True).clip(1e-12)).clip(max=1)
    counts = np.bincount(nearest, squares <= usual)
    return shift + local, float(np.sum(counts / (counts + 2)))
