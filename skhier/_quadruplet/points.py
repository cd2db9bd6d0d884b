"""Points whose distances explain the answers: an ordinal embedding with a logistic loss."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import pdist, squareform

from .._progress import track
from .._reduction.ordinal import DIMENSIONS, SOFTENING, Questions, ordinal_loss
from .eigenvector_splits import leading_eigenpairs
from .votes import Votes

# The ridge penalty. A higher one pulls objects with few answers to the centre; a lower one lets
# the points fit wrong answers.
_PENALTY = 4.0
# Steps of L-BFGS. More cost time and hardly change the order of the distances.
_MOST_STEPS = 50


def embed_votes(votes: Votes, verbose: bool = False) -> np.ndarray:
    """Return an (n, DIMENSIONS) array of points that explain the votes.

    L-BFGS minimises ``ordinal_loss`` plus ``_PENALTY |x|^2``, starting from classical scaling of
    the win rates. The start takes O(n^3) time and each step O(m).
    """
    start = _scale_classically(votes.win_rates())
    closer, farther, net = votes.wins()
    in_use = np.diff(votes.matrix.indptr) > 0
    renumbered = np.cumsum(in_use, dtype=np.int32) - 1
    questions = Questions(votes.ends[in_use], renumbered[closer], renumbered[farther], net)
    floors = np.full(len(questions.ends), SOFTENING)

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient, _ = ordinal_loss(flat.reshape(start.shape), floors, questions)
        return loss + _PENALTY * flat @ flat, gradient.ravel() + 2 * _PENALTY * flat

    steps = iter(track(range(_MOST_STEPS), "similarity", verbose))
    fitted = minimize(
        loss_and_gradient,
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
    return np.sqrt(pdist(points, "sqeuclidean") + SOFTENING)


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
