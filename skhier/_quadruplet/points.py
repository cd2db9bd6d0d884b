"""Points whose distances explain the answers: an ordinal embedding with a logistic loss."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import pdist, squareform

from .._jit import kernel
from .._progress import track
from .eigenvector_splits import leading_eigenpairs
from .votes import Votes

# An upper bound: the penalty flattens the dimensions that the answers do not need. More cost time.
DIMENSIONS = 10
# The ridge penalty. A higher one pulls objects with few answers to the centre; a lower one lets
# the points fit wrong answers.
_PENALTY = 4.0
# Added to each squared distance, which makes the loss smooth where two points meet. A higher value
# blurs the differences between close pairs.
_SOFTENING = 0.25
# Steps of L-BFGS. More cost time and hardly change the order of the distances.
_MOST_STEPS = 50


def fit_points(votes: Votes, verbose: bool = False) -> np.ndarray:
    """Return an (n, DIMENSIONS) array of points that explain the votes.

    With ``d(e) = sqrt(|x_i - x_j|^2 + _SOFTENING)`` for a pair e = (i, j), the answer "e is closer
    than f" has the log-odds ``2 (d(f) - d(e))``. L-BFGS minimises the negative log-likelihood plus
    ``_PENALTY |x|^2``, starting from classical scaling of the win rates. The start takes O(n^3)
    time and each step O(m). The model is a variant of stochastic triplet embedding (van der Maaten
    and Weinberger, 2012, https://doi.org/10.1109/MLSP.2012.6349720).
    """
    start = _scale_classically(votes.win_rates())
    closer, farther, net = votes.wins()
    in_use = np.diff(votes.matrix.indptr) > 0
    renumbered = np.cumsum(in_use, dtype=np.int32) - 1
    closer, farther = renumbered[closer], renumbered[farther]
    ends = votes.ends[in_use]
    steps = iter(track(range(_MOST_STEPS), "similarity", verbose))
    fitted = minimize(
        lambda flat: _loss_and_gradient(flat.reshape(start.shape), ends, closer, farther, net),
        start.ravel(),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": _MOST_STEPS},
        callback=lambda _: next(steps, None),
    )
    list(steps)  # an early stop completes the bar
    return fitted.x.reshape(start.shape)


def to_embedding(points: np.ndarray, n_objects: int, uncompared: np.ndarray) -> np.ndarray:
    """Turn the points to their principal axes, and put objects without answers at the centre."""
    centred, embedding = points - points.mean(axis=0), np.zeros((n_objects, DIMENSIONS))
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    embedding[np.delete(np.arange(n_objects), uncompared)] = centred @ axes
    return embedding


def smooth_distances(points: np.ndarray) -> np.ndarray:
    """Return the model's distance d of every pair, in SciPy's condensed order."""
    return np.sqrt(pdist(points, "sqeuclidean") + _SOFTENING)


def log_odds(points: np.ndarray, quadruplets: np.ndarray) -> np.ndarray:
    """Return, for each row, the log-odds that its first pair is judged the closer one."""
    distances = squareform(smooth_distances(points))
    return 2 * (distances[*quadruplets.T[2:]] - distances[*quadruplets.T[:2]])


def _scale_classically(similarity: np.ndarray) -> np.ndarray:
    centred = similarity - similarity.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    values, vectors = leading_eigenpairs(centred, min(DIMENSIONS, len(similarity)))
    points = np.zeros((len(similarity), DIMENSIONS))
    points[:, : len(values)] = vectors * np.sqrt(np.abs(values))
    return points


@kernel(fastmath=True)
def _loss_and_gradient(
    points: np.ndarray, ends: np.ndarray, closer: np.ndarray, farther: np.ndarray, net: np.ndarray
) -> tuple[float, np.ndarray]:
    distances, pulls = np.empty(len(ends)), np.zeros(len(ends))
    for pair in range(len(ends)):
        i, j, squared = ends[pair, 0], ends[pair, 1], _SOFTENING
        for axis in range(DIMENSIONS):
            squared += (points[i, axis] - points[j, axis]) ** 2
        distances[pair] = np.sqrt(squared)

    # Three short loops, so that the scattered reads and writes need not wait for exp and log.
    loss, slopes = _PENALTY * (points**2).sum(), np.empty(len(net))
    for answer in range(len(net)):
        slopes[answer] = 2 * (distances[closer[answer]] - distances[farther[answer]])
    for answer in range(len(net)):
        surprise = slopes[answer]
        odds = np.exp(-abs(surprise))
        loss += net[answer] * (max(surprise, 0) + np.log(1 + odds))
        slopes[answer] = 2 * net[answer] * (1 if surprise > 0 else odds) / (1 + odds)
    for answer in range(len(net)):
        pulls[closer[answer]] += slopes[answer]
        pulls[farther[answer]] -= slopes[answer]

    gradient = 2 * _PENALTY * points
    for pair in range(len(ends)):
        i, j, pull = ends[pair, 0], ends[pair, 1], pulls[pair] / distances[pair]
        for axis in range(DIMENSIONS):
            step = pull * (points[i, axis] - points[j, axis])
            gradient[i, axis] += step
            gradient[j, axis] -= step
    return loss, gradient.ravel()
