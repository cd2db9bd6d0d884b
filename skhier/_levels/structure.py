"""Whether rows have any structure beyond their columns' distributions and correlations."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg
from scipy.special import ndtri

from .._input.matrices import sample_rows
from .._reduction import principal_axes

FEWEST_TESTED = 24  # rows; with fewer the test has no power
# The first sample mostly settles it. The second shows fainter or more numerous groups.
_TESTED_ROWS, _N_NULLS, _N_NEIGHBORS = (500, 2000), 2, 10
_WIDTHS = 4, 12  # the numbers of leading components that are tested
# Noise fits the null only roughly, if it is counts of varying depth, say. This much error is
# allowed for however many rows there are.
_MODEL_ERROR = 0.007


def has_structure(points: np.ndarray, min_evidence: float) -> bool:
    """Whether the rows' neighbours are nearer than by chance, by so many squared standard errors.

    The null is a Gaussian copula, as in sc-SHC (Grabski et al., 2023,
    https://doi.org/10.1038/s41592-023-01933-9). Each column is made normal by its ranks, and the
    rows are compared with Gaussian ones of exactly the same covariance. The statistic is the mean
    log distance to the 10 nearest rows, by angle, so that rows of unequal noise are no structure.

    A few groups lie in a few principal components, and all others only make distances alike. So
    only the leading ones are tested.
    """
    sizes = np.unique(np.minimum(_TESTED_ROWS, len(points)))
    samples = (points[sample_rows(np.arange(len(points)), size)] for size in sizes)
    return any(found > min_evidence for rows in samples for found in _compare_with_nulls(rows))


def _compare_with_nulls(points: np.ndarray) -> Iterator[float]:
    """Yield the evidence in ever more components."""
    normal = _normal_scores(points)
    variances, axes = principal_axes(normal, np.zeros(normal.shape[1]), max(_WIDTHS))
    noises = np.random.default_rng(0).standard_normal((_N_NULLS, len(variances), len(normal)), "f4")
    noises -= noises.mean(axis=2, keepdims=True)
    for width in np.unique(np.minimum(_WIDTHS, len(variances))):
        # Orthonormal columns times the same deviations have exactly the same covariance.
        nulls = (linalg.qr(noise[:width].T, mode="economic")[0] for noise in noises)
        deviations = np.sqrt(variances[:width], dtype=np.float32)
        own = _log_distances(normal @ axes[:, :width])
        drawn = [_log_distances(null * deviations) for null in nulls]
        # Neighbours share their distances, so two rows are worth about one independent row.
        variance = np.var(drawn) / len(points) * 2 + _MODEL_ERROR**2
        yield float(max(np.mean(drawn) - own.mean(), 0) ** 2 / variance)


def _normal_scores(points: np.ndarray) -> np.ndarray:
    scores, n = np.empty_like(points), len(points)
    # Ties are ranked at random: by position, all columns would rank them alike.
    order = np.argsort(points + 1e-9 * np.random.default_rng(0).random(points.shape), axis=0)
    np.put_along_axis(scores, order, ndtri((np.arange(n)[:, None] + 0.5) / n), axis=0)
    return scores * points.std(axis=0)


def _log_distances(rows: np.ndarray) -> np.ndarray:
    directions = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)
    cosines, k = directions @ directions.T, min(_N_NEIGHBORS, len(rows) // 8)
    np.fill_diagonal(cosines, -1)
    cosines.partition(-k, axis=1)
    squares = 2 - 2 * cosines[:, -k:].mean(axis=1)
    return np.log(squares.clip(1e-6)) / 2
