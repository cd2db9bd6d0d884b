"""From views to the unit vectors whose cosines HypHC uses.

What is computed depends on the values alone, and not on whether they are stored dense or sparse.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler
from sklearn.utils import gen_batches
from sklearn.utils.extmath import randomized_svd

from .._input.matrices import Matrix, per_column, row_blocks
from .._input.views import Views, read_view

# Beyond this many standard scores (256 MB), rows are projected on this many principal components.
# Raising either keeps the cosines truer, and costs memory and time.
_MOST_EXACT_VALUES = 2**26
_N_COMPONENTS = 128
# So are rows that are nearly empty, once there are this many scores per nonzero value and this
# many in all. Raising either lets a small sparse input take more memory.
_SCORES_PER_NONZERO = 256
_FEW_VALUES = 2**22
# The components are fitted to a sample of rows, and to the columns that it uses most. More of
# either find them more exactly, and take longer.
_SAMPLE_ROWS = 8192
_SAMPLE_COLUMNS = 2**16
_BLOCK_VALUES = 2**21  # scores held in float64 at a time
# A new value counts as at most this many times its column's largest, so that squares stay finite.
_FARTHEST = 1e100


class ColumnScaling(NamedTuple):
    """One view's standard scores: ``x[columns] / peaks * gains - offsets``."""

    columns: np.ndarray  # those that vary
    peaks: np.ndarray  # dividing by the largest magnitude first keeps squares in range
    gains: np.ndarray
    offsets: np.ndarray
    directions: np.ndarray | None  # (columns, k), if the scores are projected


def fit_scalings(views: Views, rng: np.random.Generator) -> list[ColumnScaling]:
    """Measure each column, and find principal components if the scores are too many to hold."""
    scalings = [_measure_columns(views, view) for view in range(len(views.arrays))]
    width = sum(len(scaling.columns) for scaling in scalings)
    n_scores = len(views) * width
    if width <= _N_COMPONENTS or n_scores <= _FEW_VALUES:
        return scalings
    if n_scores <= _MOST_EXACT_VALUES and n_scores <= _SCORES_PER_NONZERO * _count_nonzeros(views):
        return scalings
    return _with_components(views, scalings, rng)


def standard_scores(
    views: Views, scalings: list[ColumnScaling], rows: slice | np.ndarray, only: int | None = None
) -> np.ndarray:
    """Return the scores of some rows, perhaps projected, in all views or ``only`` in one."""
    chosen = range(len(scalings)) if only is None else [only]
    parts = (_scores_of_view(views, view, rows, scalings[view]) for view in chosen)
    return np.hstack(list(parts)) if scalings[0].directions is None else np.asarray(sum(parts))


def unit_vectors(
    views: Views, scalings: list[ColumnScaling], only: int | None = None
) -> np.ndarray:
    """Return the ``standard_scores`` of all rows, in float32 and scaled to length 1 or 0."""
    width = standard_scores(views, scalings, slice(1), only).shape[1]
    step = max(1, _BLOCK_VALUES // max(_dense_width(views), width, 1))
    vectors = np.zeros((len(views), max(width, 1)), np.float32)
    for rows in gen_batches(len(views), step):
        scores = standard_scores(views, scalings, rows, only)
        lengths = np.linalg.norm(scores, axis=1, keepdims=True)
        vectors[rows, :width] = scores / np.where(lengths > 0, lengths, 1.0)
    return vectors


def _measure_columns(views: Views, view: int) -> ColumnScaling:
    peaks, scaler = np.zeros(views.view_sizes[view]), StandardScaler(with_mean=False)
    for block in _present_blocks(views, view):
        peaks = np.maximum(peaks, per_column(abs(block).max(axis=0)))
    if not peaks.any():
        return ColumnScaling(np.empty(0, np.intp), peaks[:0], peaks[:0], peaks[:0], None)
    peaks[peaks == 0] = 1.0
    for block in _present_blocks(views, view):
        scaler.partial_fit(_rescaled(block, peaks, np.ones_like(peaks)))
    columns = np.flatnonzero(scaler.var_ > 0)
    gains = scaler.var_[columns] ** -0.5
    return ColumnScaling(columns, peaks[columns], gains, scaler.mean_[columns] * gains, None)


def _with_components(
    views: Views, scalings: list[ColumnScaling], rng: np.random.Generator
) -> list[ColumnScaling]:
    """Reduce each view uncentred, which keeps it sparse, and then all of them together."""
    n_rows = np.clip(_MOST_EXACT_VALUES // (_dense_width(views) + 1), _N_COMPONENTS, _SAMPLE_ROWS)
    rows = np.sort(rng.permutation(len(views))[:n_rows])
    reduced, scores = [], []
    for view, scaling in enumerate(scalings):
        sample = _uncentred(views, view, rows, scaling)
        # A column that only one sampled row uses says nothing about which rows are alike.
        uses = (sample != 0).sum(axis=0)
        kept = np.sort(np.argsort(-uses, stable=True)[: min(np.sum(uses > 1), _SAMPLE_COLUMNS)])
        basis = _leading_directions(sample[:, kept], _N_COMPONENTS + 1, rng)  # one is the mean
        reduced.append(ColumnScaling._make([*(field[kept] for field in scaling[:4]), basis]))
        scores.append(_scores_of_view(views, view, rows, reduced[-1]))
    joint = _leading_directions(np.hstack(scores), _N_COMPONENTS, rng)
    shares = np.split(joint, np.cumsum([part.shape[1] for part in scores[:-1]], dtype=int))
    return [
        scaling._replace(directions=(scaling.directions @ share).astype(np.float32))
        for scaling, share in zip(reduced, shares, strict=True)
    ]


def _leading_directions(rows: Matrix, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return right singular vectors as columns. Each row counts the same, whatever its length."""
    if rows.shape[1] <= count:
        return np.eye(rows.shape[1])
    squares = (rows * rows).sum(axis=1)
    unit_rows = sparse.diags_array(np.where(squares > 0, squares, 1.0) ** -0.5) @ rows
    return randomized_svd(unit_rows, count, n_iter=3, random_state=int(rng.integers(2**32)))[2].T


def _scores_of_view(
    views: Views, view: int, rows: slice | np.ndarray, scaling: ColumnScaling
) -> np.ndarray:
    """Return dense scores that are 0, the mean, where the view is missing."""
    scores, offsets = _uncentred(views, view, rows, scaling), scaling.offsets
    if scaling.directions is not None:
        scores, offsets = scores @ scaling.directions, offsets @ scaling.directions
    elif sparse.issparse(scores):
        scores = scores.toarray()
    return scores - (offsets if views.mask is None else np.outer(views.mask[rows, view], offsets))


def _uncentred(views: Views, view: int, rows: slice | np.ndarray, scaling: ColumnScaling) -> Matrix:
    block = read_view(views, view, rows)
    if len(scaling.columns) < block.shape[1]:
        block = block[:, scaling.columns]
    return _rescaled(block, scaling.peaks, scaling.gains)


def _rescaled(block: Matrix, peaks: np.ndarray, gains: np.ndarray) -> Matrix:
    """Overwrite a block with ``block / peaks * gains``."""
    values, at = (block.data, block.indices) if sparse.issparse(block) else (block, slice(None))
    with np.errstate(over="ignore"):
        values[:] = (values / peaks[at]).clip(-_FARTHEST, _FARTHEST) * gains[at]
    return block


def _present_blocks(views: Views, view: int) -> Iterator[Matrix]:
    for rows in row_blocks(views.arrays[view]):
        block = read_view(views, view, rows)
        if views.mask is not None:
            block = block[np.flatnonzero(views.mask[rows, view])]
        if block.shape[0]:
            yield block


def _count_nonzeros(views: Views) -> int:
    each_view = (_present_blocks(views, view) for view in range(len(views.arrays)))
    return sum((block != 0).sum() for blocks in each_view for block in blocks)


def _dense_width(views: Views) -> int:
    return sum(array.shape[1] for array in views.arrays if not sparse.issparse(array))
