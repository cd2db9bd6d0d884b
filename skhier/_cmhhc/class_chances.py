"""Predict every row's class from the labels of some, by the learned vectors and by the tree."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy import optimize, sparse
from scipy.special import log_softmax, softmax
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from .._tree.merges import LeafLayout, count_leaves, lay_out_leaves

_RIDGE, _SHRINKAGE = 0.1, 0.3  # of the kernels, and of the covariance within the classes
# The narrow kernel reaches about as far as this neighbour among the labelled rows.
_NARROW_RANK = 5
# Softer chances keep a row's second guess, by which alike rows stay together when both are wrong.
_TEMPERING = 0.6
# Only so many of a row's chances are kept, so that memory does not grow with the classes.
_N_LIKELIEST = 16
# The share of labels that is taken to be wrong. Lower obeys labels against their surroundings.
_WRONG_SHARE = 0.05


class Likeness(NamedTuple):
    """What the features alone say about two rows."""

    vectors: np.ndarray  # centred, of length 1
    layout: LeafLayout
    closeness: np.ndarray  # of the rows that meet at each merge, and last of a row to itself

    @classmethod
    def of(cls, children: np.ndarray, vectors: np.ndarray) -> Self:
        """Closeness falls from 1 to 0 with the logarithm of the smallest common branch's size."""
        n = len(vectors)
        closeness = np.append(1 - np.log(count_leaves(children)[n:]) / np.log(n), 1)
        centred = normalize(vectors - vectors.mean(axis=0))
        return cls(centred, lay_out_leaves(children), closeness.astype(np.float32))

    def compare(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the closeness in the tree, and the cosine, of each first row to each second."""
        pairs = first.repeat(len(second)), np.tile(second, len(first))
        merges = self.layout.lowest_common_ancestors(*pairs).reshape(len(first), -1)
        return self.closeness[merges], self.vectors[first] @ self.vectors[second].T


def predict_classes(
    likeness: Likeness, classes: np.ndarray, taught: np.ndarray, sample: np.ndarray
) -> sparse.csr_array:
    """Return each row's chances of the classes. Each ``taught`` row is predicted by the others.

    Three kernel ridge regressions score the classes: by a broad and a narrow Gaussian kernel, and
    by closeness in the tree. Their chances for the ``sample`` rows give two more scores, which
    rest on unlabelled rows too: the cosine with each class's mean, and a linear discriminant. The
    scores' weights in a softmax make the left-out labels likeliest.
    """
    present, numbers = np.unique(classes[taught], return_inverse=True)
    targets = np.eye(len(present), dtype=np.float32)[numbers]
    gaps = np.sort(1 - likeness.compare(taught, taught)[1], axis=1)
    widths = np.array([gaps.mean(), np.median(gaps[:, : 1 + _NARROW_RANK][:, -1])]).clip(1e-3)

    def kernels(rows: np.ndarray) -> np.ndarray:
        closeness, cosines = likeness.compare(rows, taught)
        return np.stack([closeness, *(np.exp((cosines - 1) / width) for width in widths)])

    inverses = np.linalg.inv(kernels(taught) + _RIDGE * np.eye(len(taught), dtype=np.float32))
    slopes = inverses @ targets
    left_out = targets - slopes / np.diagonal(inverses, axis1=1, axis2=2)[..., None]
    has_peer = np.bincount(numbers)[numbers] > 1
    positions = np.full(len(classes), -1)
    positions[taught] = np.arange(len(taught))

    def regress(rows: np.ndarray) -> np.ndarray:
        scores, own = kernels(rows) @ slopes, positions[rows]
        scores[:, own >= 0] = left_out[:, own[own >= 0]]
        return scores

    weights = _weigh_scores(left_out[:, has_peer], targets[has_peer])
    guessed = softmax(np.tensordot(weights, regress(sample), 1), axis=1)
    own = positions[sample]
    guessed[own >= 0] = targets[own[own >= 0]]
    compare_means = _fit_means(likeness.vectors, sample, guessed)
    scores = np.concatenate([left_out, compare_means(taught)])
    weights, blocks = _weigh_scores(scores[:, has_peer], targets[has_peer]), []
    for rows in row_runs(len(classes)):
        scores = np.concatenate([regress(rows), compare_means(rows)])
        chances = softmax(_TEMPERING * np.tensordot(weights, scores, 1), axis=1)
        best = np.argsort(-chances, axis=1)[:, :_N_LIKELIEST]
        places = np.arange(len(rows)).repeat(best.shape[1]), present[best].ravel()
        values = np.take_along_axis(chances, best, axis=1).ravel()
        blocks.append(sparse.csr_array((values, places), (len(rows), classes.max() + 1)))
    return sparse.vstack(blocks, format="csr")


def heed_labels(predicted: sparse.csr_array, classes: np.ndarray) -> sparse.csr_array:
    """Update each labelled row's chances by its own label, with Bayes' rule."""
    rows, n_classes = np.flatnonzero(classes >= 0), predicted.shape[1]
    odds = max(n_classes - 1, 1) * (1 - _WRONG_SHARE) / _WRONG_SHARE
    lifts = odds * np.maximum(predicted[rows, classes[rows]], 1 / n_classes).astype(np.float32)
    lifted = predicted + sparse.csr_array((lifts, (rows, classes[rows])), predicted.shape)
    return normalize(lifted, "l1")


def row_runs(n: int) -> Iterator[np.ndarray]:
    """Yield runs of row numbers, short enough to be compared with thousands of other rows."""
    return (np.arange(rows.start, rows.stop) for rows in gen_batches(n, 1024))


def _fit_means(
    vectors: np.ndarray, sample: np.ndarray, chances: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """Return what gives rows their cosines with the classes' means, plain and whitened.

    The means are those of the sorted ``sample`` under these chances, each without the row itself.
    """
    means = chances.T @ vectors[sample] / chances.sum(axis=0).clip(1e-6)[:, None]
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov((vectors[sample] - chances @ means).T)))
    whitening = (axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-9)).astype("f4")
    maps = normalize, lambda points: normalize(points @ whitening)
    sums = [chances.T @ to_unit(vectors[sample]) for to_unit in maps]

    def compare(rows: np.ndarray) -> np.ndarray:
        at = np.searchsorted(sample, rows).clip(max=len(sample) - 1)
        own, cosines = chances[at] * (sample[at] == rows)[:, None], []
        for to_unit, total in zip(maps, sums, strict=True):
            products = to_unit(vectors[rows]) @ total.T
            squares = np.square(total).sum(axis=1) - 2 * own * products + own**2
            cosines.append((products - own) / np.sqrt(squares.clip(1e-6)))
        return np.array(cosines)

    return compare


def _weigh_scores(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs, excess = log_softmax(np.tensordot(weights, scores, 1), axis=1), weights - 1
        gradient = np.tensordot(scores, np.exp(logs) - targets, 2)
        return excess @ excess / 100 - (logs * targets).sum(), excess / 50 + gradient

    found = optimize.minimize(loss, np.ones(len(scores)), jac=True, bounds=optimize.Bounds(0))
    return found.x.astype(np.float32)
