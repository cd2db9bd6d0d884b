"""Learn a metric from mined pairs, in closed form."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._input.axes import principal_axes
from .._neighbors import nearest_neighbors
from .embedding import lift_height, to_sphere
from .mining import weigh_positives

# The metric works on this many leading axes of the fused vectors. More cost cubic time.
_WIDTH = 300
# The ridge, in mean variances of the pairs' differences, and its largest share of their sum. A
# lower ridge whitens more, which parts fine classes better and blurs the broad ones.
_RIDGE, _LARGEST_RIDGE = 1.7, 0.04
# The learned vectors keep this share of their variance. Less gives narrower, faster vectors.
_KEPT_VARIANCE = 0.995


class Metric(NamedTuple):
    """The map from fused vectors to learned ones, before they get length 1."""

    matrix: np.ndarray
    offset: np.ndarray
    neighbors: np.ndarray | None  # of the fused vectors, if any pairs were mined


def learn_metric(fused: np.ndarray, n_neighbors: int | None, metric_size: int) -> Metric:
    """Centre the vectors, whiten them by the mined pairs, narrow them and lift them.

    With ``n_neighbors=None`` no pairs are mined, and nothing is whitened.
    """
    mean = fused.mean(axis=0)
    axes = principal_axes(fused, mean, max(_WIDTH, metric_size))[1]
    if not axes.size:
        return Metric(np.zeros((fused.shape[1], 1), np.float32), np.ones(1, np.float32), None)
    points = (fused - mean) @ axes
    whitening, neighbors = np.eye(points.shape[1], dtype=np.float32), None
    if n_neighbors is not None:
        neighbors = nearest_neighbors(points, n_neighbors)[0]
        whitening = whiten_pairs(points, weigh_positives(neighbors))
        # Neighbours in the first metric are more often of one class, so they give a better one.
        better = nearest_neighbors(to_sphere(points @ whitening), n_neighbors)[0]
        whitening = whiten_pairs(points, weigh_positives(better))
    matrix, height = _narrow(points, whitening, metric_size)
    offset = np.append(-mean @ axes @ matrix, height)[:metric_size]
    matrix = np.pad(axes @ matrix, [(0, 0), (0, 1)])[:, :metric_size]
    return Metric(matrix.astype(np.float32), offset.astype(np.float32), neighbors)


def whiten_pairs(points: np.ndarray, pairs: sparse.csr_array) -> np.ndarray:
    """Return the linear map that shrinks the directions in which the weighted pairs differ.

    With P the covariance of their differences, the map is (P + ridge)^-1/2, as in relevant
    component analysis (Bar-Hillel et al., 2005, https://jmlr.org/papers/v6/bar-hillel05a.html).
    It costs O(pairs x d + n d^2 + d^3).
    """
    degrees = pairs.sum(axis=0) + pairs.sum(axis=1)
    half = points.T @ (degrees[:, None] / 2 * points - pairs @ points)
    variances, axes = np.linalg.eigh((half + half.T).astype(np.float64))
    variances = variances.clip(0) + 1e-12
    ridge = min(_RIDGE / len(variances), _LARGEST_RIDGE)
    return (axes / np.sqrt(variances / variances.sum() + ridge)).astype(np.float32)


def _narrow(
    points: np.ndarray, whitening: np.ndarray, metric_size: int
) -> tuple[np.ndarray, float]:
    """Return the map to the whitened points' leading axes, and the height that lifts them."""
    whitened = points @ whitening
    variances, axes = np.linalg.eigh((whitened.T @ whitened).astype(np.float64) / len(points))
    variances, axes = variances[::-1].clip(0), axes[:, ::-1]
    width = 1 + np.searchsorted(np.cumsum(variances), _KEPT_VARIANCE * variances.sum())
    width = min(width, max(metric_size - 1, 1))
    scale = variances[:width].sum() ** -0.5
    return whitening @ axes[:, :width] * scale, lift_height(variances[:width]) * scale
