"""Whether rows have any structure beyond their columns' distributions and correlations."""

import numpy as np
from scipy import linalg
from scipy.special import ndtri

from .._input.matrices import sample_rows
from .._threads import map_in_threads

FEWEST_TESTED = 24  # rows; with fewer the test has no power
_MOST_TESTED_ROWS, _N_NULLS, _N_NEIGHBORS = 500, 2, 10
_ROWS_A_COLUMN, _FEWEST_COLUMNS = 10, 4
# Noise fits the null only roughly, if it is counts of varying depth, say. This much error is
# allowed for however many rows there are.
_MODEL_ERROR = 0.007


def structure_evidence(points: np.ndarray) -> float:
    """Return the square of how many standard errors nearer the rows' neighbours are than by chance.

    The null is a Gaussian copula, as in sc-SHC (Grabski et al., 2023,
    https://doi.org/10.1038/s41592-023-01933-9). Each column is made normal by its ranks, and the
    rows are compared with Gaussian ones of exactly the same covariance. The statistic is the mean
    log distance to the 10 nearest rows, by angle, so that rows of unequal noise are no structure.

    Among few rows, many columns make all distances alike. So the widest are also tested alone.
    """
    n_widest = max(len(points) // _ROWS_A_COLUMN, _FEWEST_COLUMNS)
    if len(points) < _MOST_TESTED_ROWS and n_widest < points.shape[1]:
        widest = np.argsort(-points.var(axis=0), kind="stable")[:n_widest]
        return max(_compare_with_null(points), _compare_with_null(points[:, widest]))
    return _compare_with_null(points[sample_rows(np.arange(len(points)), _MOST_TESTED_ROWS)])


def _compare_with_null(points: np.ndarray) -> float:
    rng, normal = np.random.default_rng(0), _normal_scores(points)
    mixing = linalg.qr(normal, mode="r")[0][: min(normal.shape)]

    def measure(noise: np.ndarray | None) -> np.ndarray:
        if noise is None:
            return _log_distances(normal)
        return _log_distances(linalg.qr(noise - noise.mean(axis=0), mode="economic")[0] @ mixing)

    noises = rng.standard_normal((_N_NULLS, len(normal), len(mixing)), np.float32)
    *nulls, own = map_in_threads(measure, [*noises, None])
    excess = np.mean(nulls) - own.mean()
    # Neighbours share their distances, so two rows are worth about one independent row.
    variance = np.var(nulls) / len(points) * 2 + _MODEL_ERROR**2
    return float(max(excess, 0) ** 2 / variance)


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
    squares = 2 - 2 * np.partition(cosines, -k, axis=1)[:, -k:].mean(axis=1)
    return np.log(squares.clip(1e-6)) / 2
