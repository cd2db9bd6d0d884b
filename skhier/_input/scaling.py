"""Scale a view by what it holds: counts, frequencies or measurements."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .matrices import Matrix, per_column

KINDS = ("counts", "frequencies", "measurements", "none")

# Of a wider sparse view, the most used columns are kept. More cost memory in the saved model.
_MOST_SPARSE_COLUMNS = 2**16
# Columns are described from about this many values, and from no fewer rows than the second.
_DESCRIBED_VALUES, _FEWEST_DESCRIBED_ROWS = 2**21, 1000
# This share of a view's non-zero values, and always one, may be negative or fractional without
# changing its kind. A higher share would take rounded measurements for counts.
_STRAY_SHARE = 0.01
# Below this share of non-zero values a view is read as words or peaks. Higher takes in images.
_SPARSE_DENSITY = 0.12
# A column keeps the square root of its spread against the median column's, up to this factor.
# 1 gives z-scores, and a higher factor trusts the columns' units more.
_MOST_SIZE_RATIO = 1.8
# Values beyond this many robust deviations are compressed. Higher leaves outliers more say.
_LINEAR_RANGE = 2.0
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


def guess_kind(sample: Matrix) -> str:
    """Tell from some of its rows whether a view holds counts, frequencies or measurements.

    A view that is mostly zero and never negative holds counts if its values are whole, and
    otherwise frequencies. A denser one of whole numbers holds counts only if it looks as if each
    row had been sampled to some depth. Grey levels, ratings and a table of ages and incomes do not.
    """
    used = _take_columns(_spaced_rows(sample), _varying_columns(sample))
    values = used.data[used.data != 0] if sparse.issparse(used) else used[used != 0]
    n_strays = max(1, _STRAY_SHARE * len(values))
    if len(values) < 10 or used.shape[1] < 3 or np.count_nonzero(values < 0) > n_strays:
        return "measurements"
    whole = np.count_nonzero(values != np.rint(values)) <= n_strays
    if len(values) < _SPARSE_DENSITY * used.shape[0] * used.shape[1]:
        return "counts" if whole else "frequencies"
    return "counts" if whole and _varies_in_depth(_dense(used)) else "measurements"


def fit_scaling(sample: Matrix, kind: str) -> ViewScaling:
    """Learn from a float64 sample of its rows how to scale a view of that kind.

    Counts become ``idf * log(1 + x * m / t)`` in rows of length 1, where ``t`` is the row's total,
    ``m`` the median total, and ``idf = 1 + log((1 + n) / (1 + rows that use the column))``.
    Frequencies become square roots in rows of length 1, which is Hellinger's distance. For
    measurements see ``_fit_measurements``. The cost is linear in the sample's values.
    """
    columns = _varying_columns(sample)
    used, zeros = _take_columns(sample, columns), np.zeros(len(columns))
    if len(columns) == 0:
        return ViewScaling(columns, False, zeros, zeros, False)
    if kind == "measurements":
        return _fit_measurements(used, columns)
    low, high = per_column(used.min(axis=0)), per_column(used.max(axis=0))
    n, uses = used.shape[0], per_column((used != 0).sum(axis=0))
    if kind == "none":
        offsets = np.where(uses == n, low / 2 + high / 2, 0.0)
        reach = np.maximum(high - offsets, offsets - low).max()
        return ViewScaling(columns, False, offsets, zeros + reach, False)
    if kind == "frequencies":
        return ViewScaling(columns, True, zeros, zeros + np.sqrt(abs(high).max()), True)
    totals = per_column(_apply(used, lambda x, _: x.clip(0, _FARTHEST)).sum(axis=1))
    library_size = float(np.median(totals[totals > 0])) if totals.any() else 1.0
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


def _varying_columns(sample: Matrix) -> np.ndarray:
    columns = np.flatnonzero(per_column(sample.max(axis=0)) > per_column(sample.min(axis=0)))
    if sparse.issparse(sample) and len(columns) > _MOST_SPARSE_COLUMNS:
        uses = per_column((sample != 0).sum(axis=0))[columns]
        columns = np.sort(columns[np.argsort(-uses, kind="stable")[:_MOST_SPARSE_COLUMNS]])
    return columns


def _varies_in_depth(rows: np.ndarray) -> bool:
    """Whether row totals vary, no ceiling caps the columns, and no one column makes the totals."""
    rows = rows.clip(0, _FARTHEST)
    totals, tops = rows.sum(axis=1), np.partition(rows, -2, axis=0)[-2]  # past a stray value
    low, middle, high = np.quantile(totals, [0.25, 0.5, 0.75])
    at_ceiling = np.mean(tops >= 0.95 * np.quantile(tops, 0.9, method="nearest"))
    largest_share = (rows / totals.clip(1)[:, None]).mean(axis=0).max()
    return bool(high - low > 0.2 * middle and at_ceiling < 0.4 and largest_share < 0.8)


def _fit_measurements(used: Matrix, columns: np.ndarray) -> ViewScaling:
    """Take roots of a skewed non-negative view, compress outliers, and even out the columns.

    A column becomes ``arcsinh((x - median) / 2s)``, with ``s`` its robust deviation. Units may
    mean something (pixels, components) or nothing (metres beside grams), so each column then gets
    the square root of its spread against the others', within limits.
    """
    low, high = per_column(used.min(axis=0)), per_column(used.max(axis=0))
    reach = np.maximum(abs(low), abs(high))
    rows = _dense(used) / reach
    centred = rows - rows.mean(axis=0)
    squares = centred * centred
    skews = (squares * centred).mean(axis=0) / squares.mean(axis=0).clip(1e-100) ** 1.5
    n_strays = max(1, _STRAY_SHARE * np.count_nonzero(rows))
    take_roots = bool(np.count_nonzero(rows < 0) <= n_strays and np.median(skews) > 0.5)
    if take_roots:
        rows, reach = _signed_root(rows), np.sqrt(reach)

    medians = np.median(rows, axis=0)
    gaps = abs(rows - medians)
    typical, second_largest = np.partition(gaps, [len(gaps) // 2, -2], axis=0)[[len(gaps) // 2, -2]]
    # Where most values are equal the median gap is 0, and the mean gap stands in for it.
    deviations = np.maximum(1.48 * typical, np.minimum(gaps, second_largest).mean(axis=0) / 4)
    widths = _LINEAR_RANGE * np.where(deviations > 0, deviations.clip(1e-30), 1)
    spreads = _arcsinh(((rows - medians) / widths).clip(-_FARTHEST, _FARTHEST)).std(axis=0)
    spreads[deviations == 0] = 1  # a column with one lone value must not outweigh the others
    log_sizes = (np.log(reach) + np.log(widths) + np.log(spreads)) / 2
    limit = np.log(_MOST_SIZE_RATIO)
    gains = np.exp((log_sizes - np.median(log_sizes)).clip(-limit, limit)) / spreads
    with np.errstate(over="ignore", under="ignore"):
        divisors = (widths * reach).clip(_FLOAT.smallest_subnormal, _FLOAT.max)
    return ViewScaling(
        columns, take_roots, medians * reach, divisors, False, 0.0, gains.astype(np.float32)
    )


def _take_columns(rows: Matrix, columns: np.ndarray) -> Matrix:
    if len(columns) == rows.shape[1]:
        return rows
    return rows[:, columns] if sparse.issparse(rows) else rows.take(columns, axis=1)


def _spaced_rows(rows: Matrix) -> Matrix:
    """Return evenly spaced rows, few enough to hold as a dense array."""
    most = max(_DESCRIBED_VALUES // max(rows.shape[1], 1), _FEWEST_DESCRIBED_ROWS)
    return rows[:: -(-rows.shape[0] // most)]


def _dense(rows: Matrix) -> np.ndarray:
    some = _spaced_rows(rows)
    return some.toarray() if sparse.issparse(some) else some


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
