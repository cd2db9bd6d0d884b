"""Learn a metric from mined triplets, in closed form."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from .._input.axes import principal_axes
from .._neighbors import nearest_neighbors
from .embedding import lift_height
from .mining import Triplets, mine_triplets
from .settings import MiningSettings

# Pairs are mined among this many rows at most. More find closer pairs, in quadratic time.
MOST_MINED_ROWS = 5000
# The metric works on this many leading axes of the fused vectors. More cost cubic time.
_WIDTH = 300
# No direction may make up much more than 1 / this of the distance between positives. Higher
# whitens more, which parts fine classes better and blurs the topics of texts.
_FEWEST_DIRECTIONS = 25
# A direction is stretched by up to this power of how much more negatives differ along it than
# positives. Higher lets the negatives rule. The power falls to 0 as k_neg nears half the rows,
# where negatives are just typical pairs, and following them only costs the faint directions.
_NEGATIVE_POWER = 0.25
# The learned vectors keep this share of their variance. Less gives narrower, faster vectors.
_KEPT_VARIANCE = 0.995


def learn_metric(
    fused: np.ndarray, mining: MiningSettings | None, metric_size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, Triplets]:
    """Return the matrix and offset that take fused vectors to learned ones, and the triplets.

    Without ``mining`` the fused vectors are only centred, narrowed and lifted.
    """
    mean = fused.mean(axis=0)
    axes = principal_axes(fused, mean, max(_WIDTH, metric_size))[1]
    points = (fused - mean) @ axes
    triplets = Triplets(np.empty((3, 0), np.intp), np.empty(0, np.float32))
    if mining is not None and axes.size:
        neighbors = nearest_neighbors(points, mining.n_neighbors)[0]
        triplets = mine_triplets(points, neighbors, mining, rng)
        power = _NEGATIVE_POWER * (1 - 2 * mining.k_neg / len(points))
        axes = axes @ discriminate(points, triplets, power)
    return *_finish_metric(fused, axes, metric_size), triplets


def discriminate(points: np.ndarray, triplets: Triplets, power: float) -> np.ndarray:
    """Return the linear map that shrinks what positives differ in, and keeps what negatives do.

    With P and N the covariances of the differences within positive and within negative pairs, the
    map is (P + trace(P) / 25)^-1/2, as in relevant component analysis (Bar-Hillel et al., 2005,
    https://jmlr.org/papers/v6/bar-hillel05a.html), followed by ``power`` of the ratio of N to
    P. It costs O(triplets x d^2 + d^3).
    """
    anchors, positives, negatives = points[triplets.rows]
    identity = np.eye(points.shape[1])
    near, far = (_covariance(anchors - rows, triplets.weights) for rows in (positives, negatives))
    if not near.trace() > 1e-12:
        return identity
    variances, axes = np.linalg.eigh(near)
    whitening = axes / np.sqrt(variances + near.trace() / _FEWEST_DIRECTIONS)
    near, far = (whitening.T @ matrix @ whitening for matrix in (near, far))
    # The floor keeps faint directions from seeming decisive.
    floor = 0.1 * near.trace() / len(near) * identity
    ratios, directions = linalg.eigh(far + floor, near + floor)
    return whitening @ (directions * ratios**power) @ directions.T @ (near + floor)


def triplet_losses(stages: Sequence[np.ndarray], triplets: Triplets, margin: float) -> np.ndarray:
    """Return the mean of ``[margin + |a - p|^2 - |a - n|^2]+`` for each set of unit vectors."""
    losses = []
    for vectors in stages if len(triplets.weights) else ():
        anchors, positives, negatives = vectors[triplets.rows[:, ::8]]  # a sample will do
        gaps = 2 * np.einsum("ij,ij->i", anchors, negatives - positives)
        losses.append((margin + gaps).clip(0).mean())
    return np.array(losses)


def _finish_metric(
    fused: np.ndarray, axes: np.ndarray, metric_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix and offset that centre ``fused @ axes``, narrow it, and lift it."""
    mean = fused.mean(axis=0)
    variances, eigenvectors = np.linalg.eigh(_covariance((fused - mean) @ axes.astype(np.float32)))
    variances, eigenvectors = variances[::-1].clip(0), eigenvectors[:, ::-1]
    if not variances.any():
        return np.zeros((fused.shape[1], 1), np.float32), np.ones(1, np.float32)
    width = 1 + np.searchsorted(np.cumsum(variances), _KEPT_VARIANCE * variances.sum())
    width = min(width, max(metric_size - 1, 1))
    scale = variances[:width].sum() ** -0.5
    matrix = np.pad(axes @ eigenvectors[:, :width] * scale, [(0, 0), (0, 1)])
    offset = -mean @ matrix
    offset[-1] = lift_height(variances[:width]) * scale
    return matrix[:, :metric_size].astype(np.float32), offset[:metric_size].astype(np.float32)


def _covariance(rows: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    if weights is not None:
        rows = rows * np.sqrt(weights, dtype=np.float32)[:, None]
    return (rows.T @ rows).astype(np.float64) / max(len(rows), 1)
