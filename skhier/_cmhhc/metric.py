"""Learn a metric from mined pairs, in closed form."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from .._neighbors import nearest_neighbors, neighbor_graph
from .._reduction import principal_axes
from .._reduction.spheres import lift_height, to_sphere, whiten
from .._threads import map_in_threads

# The metric works on this many leading axes of the fused vectors. More cost cubic time.
_WIDTH = 300
# What a pair of neighbours counts for, against a hard pair. At 0, a class with no more rows than
# there are neighbours has only pairs that leave it. At 1, chance likenesses are learned.
_EASY_WEIGHT = 0.15
_ROWS_A_TASK = 1250


def learn_metric(
    fused: np.ndarray, n_neighbors: int, metric_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix and offset that centre, whiten by mined pairs, narrow and lift vectors."""
    mean = fused.mean(axis=0)
    axes = principal_axes(fused, mean, max(_WIDTH, metric_size))[1]
    if not axes.size:
        return np.zeros((fused.shape[1], 1), np.float32), np.ones(1, np.float32)
    points = (fused - mean) @ axes

    def mine(rows: np.ndarray) -> sparse.csr_array:
        return weigh_positives(nearest_neighbors(rows, n_neighbors)[0])

    # Neighbours in a first metric are more often of one class, so the pairs are mined twice.
    first = whiten_pairs(points, mine(points))
    whitening = whiten_pairs(points, mine(to_sphere(points @ first)))
    whitened = points @ whitening
    variances, leading = principal_axes(whitened, whitened.mean(axis=0), max(metric_size - 1, 1))
    matrix = axes @ whitening @ leading
    offset = np.append(-mean @ matrix, lift_height(variances))[:metric_size]
    matrix = np.pad(matrix, [(0, 0), (0, 1)])[:, :metric_size]
    return matrix.astype(np.float32), offset.astype(np.float32)


def weigh_positives(neighbors: np.ndarray) -> sparse.csr_array:
    """Return the positives: rows two steps apart on the graph. Hard ones are no neighbours.

    A pair's weight is the squared chance that two steps lead from one row to the other, which is
    high if they share many neighbours. Such rows differ as two members of one class do, and in the
    ways that distance makes too much of. The cost is O(n k^2) for k neighbours.
    """
    step = normalize(neighbor_graph(neighbors), "l1")
    discounts = (1 - _EASY_WEIGHT) * step.sign() + sparse.eye_array(len(neighbors), dtype="f4")

    def weigh(rows: slice) -> sparse.csr_array:
        walks = step[rows] @ step
        walks.data **= 2
        return walks - walks * discounts[rows]

    return sparse.vstack(map_in_threads(weigh, gen_batches(len(neighbors), _ROWS_A_TASK)), "csr")


def whiten_pairs(points: np.ndarray, pairs: sparse.csr_array) -> np.ndarray:
    """Return the linear map that shrinks the directions in which the weighted pairs differ.

    With P the covariance of their differences, the map is (P + ridge)^-1/2, as in relevant
    component analysis (Bar-Hillel et al., 2005, https://jmlr.org/papers/v6/bar-hillel05a.html).
    It costs O(pairs x d + n d^2 + d^3).
    """
    degrees = pairs.sum(axis=0) + pairs.sum(axis=1)
    half = points.T @ (degrees[:, None] / 2 * points - pairs @ points)
    return whiten(half + half.T)
