"""Points whose distances explain judgments of the form "this pair is closer than that one".

With ``d = sqrt(squared distance + SOFTENING)``, such an answer has the log-odds ``2 (d(farther
pair) - d(closer pair))``. The model is a variant of stochastic triplet embedding (van der Maaten
and Weinberger, 2012, https://doi.org/10.1109/MLSP.2012.6349720).
"""

from typing import NamedTuple

import numpy as np

from .._jit import kernel

# An upper bound: a penalty flattens the dimensions that the answers do not need. More cost time.
DIMENSIONS = 10
# It makes the loss smooth where two points meet. Higher blurs the differences between close pairs.
SOFTENING = 0.25


class Questions(NamedTuple):
    """Decided questions, over the distinct pairs that they mention."""

    ends: np.ndarray  # (n_pairs, 2) points
    closer: np.ndarray  # (m,) pairs
    farther: np.ndarray
    votes: np.ndarray  # (m,) what each counts for


@kernel(fastmath=True)
def ordinal_loss(
    points: np.ndarray, floors: np.ndarray, questions: Questions
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the negative log-likelihood, and its gradients for the points and the floors, in O(m).

    A pair's floor is added to its squared distance: ``SOFTENING``, and what other columns add.
    """
    ends, closer, farther, votes = questions
    distances, pulls = np.empty(len(ends)), np.zeros(len(ends))
    for pair in range(len(ends)):
        i, j, squared = ends[pair, 0], ends[pair, 1], floors[pair]
        for axis in range(DIMENSIONS):
            squared += (points[i, axis] - points[j, axis]) ** 2
        distances[pair] = np.sqrt(squared)

    # Three short loops, so that the scattered reads and writes need not wait for exp and log.
    loss, slopes = 0.0, np.empty(len(votes))
    for answer in range(len(votes)):
        slopes[answer] = 2 * (distances[closer[answer]] - distances[farther[answer]])
    for answer in range(len(votes)):
        surprise = slopes[answer]
        odds = np.exp(-abs(surprise))
        loss += votes[answer] * (max(surprise, 0) + np.log(1 + odds))
        slopes[answer] = votes[answer] * (1 if surprise > 0 else odds) / (1 + odds)
    for answer in range(len(votes)):
        pulls[closer[answer]] += slopes[answer]
        pulls[farther[answer]] -= slopes[answer]

    gradient = np.zeros(points.shape)
    for pair in range(len(ends)):
        pulls[pair] /= distances[pair]
        i, j, pull = ends[pair, 0], ends[pair, 1], 2 * pulls[pair]
        for axis in range(DIMENSIONS):
            step = pull * (points[i, axis] - points[j, axis])
            gradient[i, axis] += step
            gradient[j, axis] -= step
    return loss, gradient, pulls
