"""Take each batch's shift out of the coordinates."""

import numpy as np
import pandas as pd
from scipy import linalg

from .._input.views import Views
from .sums import group_means, indicator

# The ridge on a branch's mean, per row. It gives to the batches whatever either could explain.
# Lower trusts the few rows that link one batch's branches to another's more.
_BRANCH_RIDGE = 0.05
# A new batch's rows are matched to groups, and its shift is estimated again, this many times.
_N_ROUNDS = 10


def number_batches(views: Views) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of each row's batch, or -1 if it is not known, and the batches' names."""
    return pd.factorize(np.full(len(views), None) if views.batch is None else views.batch)


def remove_shifts(points: np.ndarray, batches: np.ndarray, branches: np.ndarray) -> np.ndarray:
    """Subtract each batch's shift from the points, in place, and return the shifts.

    A point is its branch's mean plus its batch's shift, by least squares. Plain centring would
    invent shifts wherever batches hold different mixes of groups. -1 is no batch, or no branch.
    """
    if batches.max() < 0:
        return np.zeros((0, points.shape[1]))
    by_branch = indicator(branches, branches.max() + 1)
    by_batch = indicator(np.where(branches < 0, -1, batches), batches.max() + 1)
    sizes, shared = by_batch.sum(axis=1), by_branch @ by_batch.T
    shares = shared / (sizes + 1)
    system = np.diag(by_branch.sum(axis=1) * (1 + _BRANCH_RIDGE)) - shares @ shared.T
    means = linalg.solve(system, by_branch @ points - shares @ (by_batch @ points))
    sums = by_batch @ points - shared.T @ means
    # A row is left out of its own shift, or a small batch would pull it to its branch's mean.
    rows = np.flatnonzero(batches >= 0)
    counted = (branches[rows] >= 0)[:, None]
    own = counted * (points[rows] - means[branches[rows]])
    points[rows] -= (sums[batches[rows]] - own) / (sizes[batches[rows], None] + 1 - counted)
    return sums / (sizes[:, None] + 1)


def estimate_shift(points: np.ndarray, reference: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the shift of a batch that the fit has not seen, which brings it nearest the groups."""
    means, outcomes = group_means(reference, labels), []
    for shift in (np.zeros(points.shape[1]), points.mean(axis=0) - reference.mean(axis=0)):
        for _ in range(_N_ROUNDS):
            nearest = ((points - shift) @ means.T - (means**2).sum(axis=1) / 2).argmax(axis=1)
            errors = points - means[nearest]
            shift = errors.sum(axis=0) / (len(points) + 1)
        outcomes.append((((errors - shift) ** 2).sum() + shift @ shift, shift))
    return min(outcomes, key=lambda outcome: outcome[0])[1]
