"""How far a feature sets a group apart from the rows around it."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._input.matrices import Matrix, per_column

# A marker's effect is at least this large, and this many standard errors. Higher lists fewer.
_LEAST_EFFECT, _LEAST_ERRORS = 0.3, 3
# Numbers grow only logarithmically beyond this many times the range of their middle 80%.
_LINEAR_RANGE = 5
_N_ROUNDS = 5  # of estimating the batches' shifts


class Contrasts(NamedTuple):
    """Sets of sampled rows. Each of the first is compared with the rest of a set around it."""

    labels: np.ndarray  # (n_rows,)
    weights: np.ndarray  # (n_rows,)
    batches: np.ndarray  # (n_rows,) numbered from 0
    members: np.ndarray  # (n_sets, n_labels) whether each set holds each label
    around: np.ndarray  # (n_contrasts,) a set

    def add_up(self, values: Matrix, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return each set's weighted sums of ``values``, which are those of ``rows``."""
        by_label = _sum_by(self.labels[rows], values, self.weights[rows], self.members.shape[1])
        return sparse.csr_array(self.members, dtype=np.float64) @ by_label


def measure_effects(values: Matrix, present: np.ndarray, contrasts: Contrasts) -> np.ndarray:
    """Return Cohen's d for each contrast and feature, or 0 where it is negligible.

    Means and variances are taken inside each batch, so a feature that only tells batches apart
    has no effect. The batches' differences are averaged with the weights ``n1 n2 / (n1 + n2)``.
    """
    n_contrasts, around = len(contrasts.around), contrasts.around
    differences, total = np.zeros((n_contrasts, values.shape[1])), np.zeros((n_contrasts, 1))
    scatter, freedom = np.zeros((2, *differences.shape)), np.zeros((2, *total.shape))
    for batch in np.unique(contrasts.batches):
        rows = np.flatnonzero((contrasts.batches == batch) & present)
        weights = contrasts.weights[rows]
        sizes = contrasts.add_up(np.column_stack([1 / weights, np.ones(len(rows))]), rows)
        sizes = np.stack([sizes[:n_contrasts], sizes[around] - sizes[:n_contrasts]])
        if not len(compared := np.flatnonzero(sizes[..., 0].min(axis=0) > 0.5)):
            continue
        counts, masses = sizes[:, compared, :1].round(), sizes[:, compared, 1:]
        block = values[rows].astype(np.float64)
        sums, squares = contrasts.add_up(block, rows), contrasts.add_up(block**2, rows)
        means = []
        for side, (count, mass) in enumerate(zip(counts, masses, strict=True)):
            first, second = (
                power[around[compared]] - power[compared] if side else power[compared]
                for power in (sums, squares)
            )
            means.append(first / mass)
            scatter[side, compared] += (second - first * means[side]) * (count / mass)
            freedom[side, compared] += count - 1
        precision = counts.prod(axis=0) / counts.sum(axis=0)
        differences[compared] += precision * (means[0] - means[1])
        total[compared] += precision
    differences /= total.clip(1e-9)
    spreads = np.sqrt((scatter.clip(0) / freedom.clip(1)).mean(axis=0) + 1e-12)
    # A feature that is constant on both sides would have an infinite effect.
    effects = differences / np.maximum(spreads, abs(differences) / 100)
    least = np.maximum(_LEAST_EFFECT, _LEAST_ERRORS / np.sqrt(total.clip(1e-9)))
    if sparse.issparse(values) and contrasts.batches.any():
        # A batch with a few odd rows of a group must not give it a gene that the rest lack.
        sums, sizes = contrasts.add_up(values), contrasts.add_up(present[:, None]).clip(1e-9)
        effects *= effects * ((sums / sizes)[:n_contrasts] - (sums / sizes)[around]) > 0
    return effects * (abs(effects) >= least) * freedom.all(axis=0)


def score_features(values: Matrix, labels: np.ndarray) -> np.ndarray:
    """Return how far each feature strays in any label, against that label's farthest feature."""
    values = standardize(values)
    values = values if sparse.issparse(values) else np.nan_to_num(values, copy=False)
    sizes = np.bincount(labels)[:, None]
    sums = _sum_by(labels, values, np.ones(len(labels), values.dtype), len(sizes))
    mean = sums.sum(axis=0) / len(labels)
    variance = (per_column((values**2).sum(axis=0)) / len(labels) - mean**2).clip(1e-12)
    # The floor keeps a feature that only one row has from straying far.
    strays = abs(sums - sizes * mean) / np.sqrt(variance + variance.mean() / 10)
    return (strays / strays.max(axis=1, keepdims=True).clip(1e-9)).max(axis=0)


def standardize(values: Matrix) -> Matrix:
    """Return values of about size 1, whatever their units. Zeros of a sparse matrix stay."""
    if sparse.issparse(values):
        return values / (float(abs(values.data).max(initial=0)) or 1.0)
    if not values.size:
        return values
    ordered = np.sort(values[:: 1 + len(values) // 1000], axis=0)  # NaN comes last
    ranks = np.outer([0.1, 0.5, 0.9], (~np.isnan(ordered)).sum(axis=0)).astype(np.intp)
    low, middle, high = np.nan_to_num(np.take_along_axis(ordered, ranks, axis=0))
    centred = values - middle
    widths = np.where(high > low, high - low, np.fmax.reduce(abs(centred), axis=0))
    with np.errstate(over="ignore"):
        scaled = centred / np.where(widths > 0, widths, 1)
    far = abs(scaled) > _LINEAR_RANGE
    beyond = np.log1p(abs(scaled[far]).clip(max=1e9) - _LINEAR_RANGE)
    scaled[far] = np.copysign(_LINEAR_RANGE + beyond, scaled[far])
    return scaled


def level_batches(values: np.ndarray, contrasts: Contrasts) -> np.ndarray:
    """Subtract what each batch adds to the means of the labels. NaN stays."""
    if not contrasts.batches.any():
        return values
    known = ~np.isnan(values)

    def means(cells: np.ndarray, groups: np.ndarray) -> np.ndarray:
        parts = np.ones(len(groups)), groups.max() + 1
        sums = _sum_by(groups, np.where(known, cells, 0), *parts)
        return (sums / _sum_by(groups, known, *parts).clip(1))[groups]

    shifted = values
    for _ in range(_N_ROUNDS):
        shifted = values - means(values - means(shifted, contrasts.labels), contrasts.batches)
    return shifted


def _sum_by(labels: np.ndarray, values: Matrix, weights: np.ndarray, n_labels: int) -> np.ndarray:
    places = labels.astype(np.int32), np.arange(len(labels), dtype=np.int32)
    sums = sparse.csr_array((weights, places), (n_labels, len(labels))) @ values
    return sums.toarray() if sparse.issparse(sums) else sums
