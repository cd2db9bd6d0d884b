"""Scale a view by what it holds: counts, frequencies, measurements and so on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from .._input.kinds import STRAY_SHARE, VIEW_KINDS
from .._input.matrices import Matrix, per_column, thin_rows

KINDS = (*VIEW_KINDS, "standard", "none")

# Of a wider sparse view, the most used columns are kept. More cost memory in the saved model.
_MOST_SPARSE_COLUMNS = 2**16
# Deeper counts are scaled down to this mean of the non-zero ones, or the logarithm would spend most
# of its range on their background.
_DEEPEST_COUNT = 16
# Standard scores leave out the columns of a single row if fewer than this share of values is not 0.
_NEARLY_EMPTY = 1 / 256
# A column keeps the square root of its spread against the median column's, up to this factor.
# 1 gives z-scores, and a higher factor trusts the columns' units more.
_MOST_SIZE_RATIO = 1.8
# Values beyond this many robust deviations are compressed. Higher leaves outliers more say.
_LINEAR_RANGE = 2.0
# A column takes logarithms if that lowers the log of the ratio of its two tails by this much.
_LEAST_SYMMETRY_GAIN = 0.7
# A code has at most this many values. Only views up to this width are searched, in quadratic time.
_MOST_CODES, _WIDEST_WITH_CODES = 12, 1000
# What is left of an idle code. The learned metric amplifies it up to five times.
_IDLE_CODE = 0.03
# Keeps rows far outside the sample, and their squares, within float32.
_FARTHEST = 1e12
_FLOAT = np.finfo(np.float64)


class ViewScaling(NamedTuple):
    """The steps that scale one view. ``scale_rows`` gives their order."""

    columns: np.ndarray
    take_roots: bool
    offsets: np.ndarray
    divisors: np.ndarray
    unit_rows: bool
    library_size: float = 0.0  # unless 0, rows are scaled to this total, and take log(1 + x)
    tail_gains: np.ndarray | None = None  # if given, values take arcsinh, and then these factors


def fit_scaling(sample: Matrix, kind: str) -> ViewScaling:
    """Learn from a float64 sample of its rows how to scale a view of that kind.

    Counts become ``idf * log(1 + x * m / t)`` in rows of length 1, where ``t`` is the row's total,
    ``m`` the median total but at most 16 for each non-zero value of the mean row, and
    ``idf = 1 + log((1 + n) / (1 + rows that use the column))``.
    Frequencies become square roots in rows of length 1, which is Hellinger's distance. Binary
    columns get steps of 1, "standard" gives z-scores, and embeddings and "none" keep their
    proportions. For measurements see ``_fit_measurements``. The cost is linear in the values.
    """
    by_column = sample.tocsc() if sparse.issparse(sample) else sample
    low, high = per_column(by_column.min(axis=0)), per_column(by_column.max(axis=0))
    n, uses = sample.shape[0], per_column((by_column != 0).sum(axis=0))
    columns = np.flatnonzero(high > low)
    if sparse.issparse(sample):
        columns = np.sort(columns[np.argsort(-uses[columns], kind="stable")[:_MOST_SPARSE_COLUMNS]])
    low, high, uses = low[columns], high[columns], uses[columns]
    used, zeros = _take_columns(sample, columns), np.zeros(len(columns))
    if len(columns) == 0:
        return ViewScaling(columns, False, zeros, zeros, False)
    if kind == "measurements":
        return _fit_measurements(used, columns, low, high)
    offsets = np.where(uses == n, low / 2 + high / 2, 0.0)  # a sparse column stays sparse
    reach = np.maximum(high - offsets, offsets - low)
    if kind in ("none", "embedding"):
        return ViewScaling(columns, False, offsets, zeros + reach.max(), False)
    if kind == "binary":
        return ViewScaling(columns, False, offsets, (high - low).clip(max=_FLOAT.max), False)
    if kind == "standard":
        bounded = scale_rows(sample, ViewScaling(columns, False, offsets, reach, False))
        deviations = reach * StandardScaler(with_mean=False).fit(bounded).scale_
        # A column that one row uses says nothing about which rows are alike.
        kept = uses > (uses.sum() < _NEARLY_EMPTY * np.prod(sample.shape))
        divisors = deviations[kept].clip(_FLOAT.smallest_subnormal)
        return ViewScaling(columns[kept], False, offsets[kept], divisors, False)
    if kind == "frequencies":
        return ViewScaling(columns, True, zeros, zeros + np.sqrt(abs(high).max()), True)
    totals = per_column(_apply(used, lambda x, _: x.clip(0, _FARTHEST)).sum(axis=1))
    library_size = float(np.median(totals[totals > 0])) if totals.any() else 1.0
    library_size = min(library_size, float(_DEEPEST_COUNT * uses.sum() / n))
    idf = 1 + np.log((1 + n) / (1 + uses))
    return ViewScaling(columns, False, zeros, 1 / idf, True, library_size)


def scale_rows(block: Matrix, scaling: ViewScaling) -> Matrix:
    """Return the scaled float32 columns of a float64 block, dense or CSR as it came."""
    block = _take_columns(block, scaling.columns)
    if scaling.library_size:
        block = _apply(block, lambda x, _: x.clip(0, _FARTHEST))
        factors = scaling.library_size / per_column(block.sum(axis=1)).clip(1e-150)
        block = _apply(_scale_each_row(block, factors), lambda x, _: np.log1p(x.astype(np.float32)))
    if scaling.take_roots:
        block = _apply(block, lambda x, _: _signed_root(x))
    with np.errstate(over="ignore"):
        if scaling.offsets.any():
            offsets = scaling.offsets[None]
            if sparse.issparse(block):
                offsets = sparse.csr_array(offsets)[np.zeros(block.shape[0], np.intp)]
            block = block - offsets
        block = _apply(block, lambda x, at: (x / scaling.divisors[at]).astype(np.float32))
    block = _apply(block, lambda x, _: x.clip(-_FARTHEST, _FARTHEST, out=x))
    if (gains := scaling.tail_gains) is not None:
        block = _apply(block, lambda x, at: _arcsinh(x) * gains[at])
    if scaling.unit_rows:
        lengths = np.sqrt(per_column((block * block).sum(axis=1)))
        block = _scale_each_row(block, (1 / lengths.clip(1e-30)).astype(np.float32))
    return block


def _fit_measurements(
    used: Matrix, columns: np.ndarray, low: np.ndarray, high: np.ndarray
) -> ViewScaling:
    """Undo skew, compress outliers, and even out the columns.

    A skewed non-negative view takes roots. A column then becomes ``arcsinh((x - median) / 2s)``,
    with ``s`` its robust deviation, or its logarithm if it is positive and that is more symmetric.
    Units may mean something (pixels, components) or nothing (metres beside grams), so each column
    gets the square root of its spread against the others', within limits. One that is nearly
    constant but for a few rows gets less.
    """
    reach, rows = np.maximum(abs(low), abs(high)), thin_rows(used)
    rows = (rows.toarray() if sparse.issparse(rows) else rows) / reach
    centred = rows - rows.mean(axis=0)
    squares = centred * centred
    skews = (squares * centred).mean(axis=0) / squares.mean(axis=0).clip(1e-100) ** 1.5
    n_strays = max(1, STRAY_SHARE * np.count_nonzero(rows))
    take_roots = bool(np.count_nonzero(rows < 0) <= n_strays and np.median(skews) > 0.5)
    ranked = np.sort(rows, axis=0)
    tail = int(STRAY_SHARE * len(rows))
    ends = ranked[[tail, len(rows) // 2, -1 - tail]]
    take_logs = (low > 0) & _is_more_symmetric_in_logs(ends)
    if take_roots:
        rows, ranked, reach = _signed_root(rows), _signed_root(ranked), np.sqrt(reach)

    medians = (ranked[len(rows) // 2] + ranked[(len(rows) - 1) // 2]) / 2
    gaps = abs(rows - medians)
    typical, second_largest = np.partition(gaps, [len(gaps) // 2, -2], axis=0)[[len(gaps) // 2, -2]]
    # Where most values are equal the median gap is 0, and the mean gap stands in for it.
    deviations = np.maximum(1.48 * typical, np.minimum(gaps, second_largest).mean(axis=0) / 4)
    widths = _LINEAR_RANGE * np.where(deviations > 0, deviations.clip(1e-30), 1)
    # Above its width arcsinh is a logarithm, which also takes a later row's 0.
    medians[take_logs], widths[take_logs] = 0, ranked[tail, take_logs].clip(1e-30) / 2
    compressed = _arcsinh(((rows - medians) / widths).clip(-_FARTHEST, _FARTHEST))
    spreads = compressed.std(axis=0)
    spreads[deviations == 0] = 1  # a column with one lone value must not outweigh the others
    log_sizes = (np.log(reach) + np.log(widths) + np.log(spreads)) / 2
    limit = np.log(_MOST_SIZE_RATIO)
    sizes = np.exp((log_sizes - np.median(log_sizes)).clip(-limit, limit) * ~take_logs)
    varied = np.mean(gaps > 0, axis=0).clip(1 / len(rows), 0.5)
    sizes *= np.sqrt(varied / np.median(varied)).clip(max=1)
    gains = sizes * _trust_codes(ranked, compressed) / spreads
    with np.errstate(over="ignore", under="ignore"):
        divisors = (widths * reach).clip(_FLOAT.smallest_subnormal, _FLOAT.max)
    return ViewScaling(
        columns, take_roots, medians * reach, divisors, False, 0.0, gains.astype(np.float32)
    )


def _is_more_symmetric_in_logs(ends: np.ndarray) -> np.ndarray:
    """Compare the two tails of each column, from its low, middle and high values."""
    plain, logs = (
        np.diff(np.log(np.diff(values, axis=0).clip(1e-30)), axis=0)[0]
        for values in (ends, np.log(ends.clip(1e-30)))
    )
    return abs(logs) < plain - _LEAST_SYMMETRY_GAIN


def _trust_codes(ranked: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return a factor for each column, which is small for a code that no other column goes with.

    A column of few values parts the rows sharply whether or not it matters, as a site's number
    does. It loses its say only beside measurements that go with each other.
    """
    (n, width), trust = rows.shape, np.ones(rows.shape[1])
    is_code = np.count_nonzero(np.diff(ranked, axis=0), axis=0) < min(_MOST_CODES, n // 10)
    if not 0 < is_code.sum() < width - 1 or width > _WIDEST_WITH_CODES:
        return trust
    scores = (rows - rows.mean(axis=0)) / rows.std(axis=0).clip(1e-30)
    shared = (scores.T @ scores / n) ** 2 * (1 - np.eye(width))
    is_related = shared.max(axis=0) > (2 * np.log(width) + 8) / n  # by chance, 1 column in 500
    if is_related[~is_code].mean() > 0.5:
        trust[is_code & ~is_related] = _IDLE_CODE
    return trust


def _take_columns(rows: Matrix, columns: np.ndarray) -> Matrix:
    if len(columns) == rows.shape[1]:
        return rows
    return rows[:, columns] if sparse.issparse(rows) else rows.take(columns, axis=1)


def _apply(block: Matrix, function: Callable[[np.ndarray, Matrix], np.ndarray]) -> Matrix:
    """Map the values by a function that keeps 0, and that is also told their columns."""
    if not sparse.issparse(block):
        return function(block, slice(None))
    parts = function(block.data, block.indices), block.indices, block.indptr
    return sparse.csr_array(parts, block.shape)


def _scale_each_row(block: Matrix, factors: np.ndarray) -> Matrix:
    if sparse.issparse(block):
        return _apply(block, lambda x, _: x * np.repeat(factors, np.diff(block.indptr)))
    return block * factors[:, None]


def _signed_root(values: np.ndarray) -> np.ndarray:
    return np.copysign(np.sqrt(abs(values)), values)


def _arcsinh(values: np.ndarray) -> np.ndarray:
    # NumPy vectorises log and sqrt on every CPU, which makes this several times faster.
    return np.copysign(np.log(abs(values) + np.sqrt(values * values + 1)), values)
