"""Tell what a view holds, which decides how it is scaled."""

import numpy as np
from scipy import sparse

from .matrices import Matrix, per_column, thin_rows

VIEW_KINDS = ("counts", "frequencies", "binary", "embedding", "measurements")

# This share of a view's non-zero values, and always one, may be negative, fractional or far out
# without changing how it is read. A higher share would take rounded measurements for counts.
STRAY_SHARE = 0.01
# Below this share of non-zero values a view is read as words or peaks. Higher takes in images.
_SPARSE_DENSITY = 0.12
_NARROWEST_EMBEDDING = 32
# Counts lose their total, which in fewer columns than the first is too much of what they say. Up to
# the second, whole numbers that never reach zero may be lengths.
_FEWEST_COUNTS, _MOST_LENGTHS = 8, 100


def guess_kind(sample: Matrix) -> str:
    """Return one of ``VIEW_KINDS`` for a view, from some of its rows as floats.

    counts
        Whole numbers that are mostly zero, or whose rows seem to be sampled each to some depth.
    frequencies
        Other values that are mostly zero and never negative, such as tf-idf weights.
    binary
        A denser view in which each column has two values.
    embedding
        Many signed columns of one scale, in rows of about one length.
    measurements
        All else: lengths in whole millimetres, grey levels, ratings, ages beside incomes.
    """
    rows = thin_rows(sample)
    if not rows.shape[0]:
        return "measurements"
    rows = rows[:, per_column(rows.max(axis=0)) > per_column(rows.min(axis=0))]
    values = rows.data[rows.data != 0] if sparse.issparse(rows) else rows[rows != 0]
    if len(values) < 10 or rows.shape[1] < 3:
        return "measurements"
    n_strays = max(1, STRAY_SHARE * len(values))
    signed = np.count_nonzero(values < 0) > n_strays
    whole = np.count_nonzero(values != np.rint(values)) <= n_strays
    if len(values) < _SPARSE_DENSITY * rows.shape[0] * rows.shape[1]:
        return "measurements" if signed else "counts" if whole else "frequencies"
    rows = rows.toarray() if sparse.issparse(rows) else rows
    if len(rows) > 2 and ((rows == rows.min(axis=0)) | (rows == rows.max(axis=0))).all():
        return "binary"
    if signed:
        return "embedding" if _is_embedding(rows / abs(values).max()) else "measurements"
    rows = rows.clip(0, 1e12)
    return "counts" if whole and _varies_in_depth(rows) and _is_sampled(rows) else "measurements"


def _is_embedding(rows: np.ndarray) -> bool:
    """Whether the rows have one length, or nearly so with columns that are alike and centred."""
    if rows.shape[1] < _NARROWEST_EMBEDDING:
        return False
    short, usual, long = np.quantile(np.linalg.norm(rows, axis=1), [0.1, 0.5, 0.9])
    narrow, typical, wide = np.quantile(rows.std(axis=0), [0.1, 0.5, 0.9])
    if long - short < 0.01 * usual:
        return bool(wide < 10 * narrow)  # one huge and steady column also fixes the length
    is_centred = np.median(abs(rows.mean(axis=0))) < typical
    return bool(long - short < 0.5 * usual and wide < 1.6 * narrow and is_centred)


def _varies_in_depth(rows: np.ndarray) -> bool:
    """Whether row totals vary, no ceiling caps the columns, and no one column makes the totals."""
    totals, tops = rows.sum(axis=1), np.partition(rows, -2, axis=0)[-2]  # past a stray value
    low, middle, high = np.quantile(totals, [0.25, 0.5, 0.75])
    at_ceiling = np.mean(tops >= 0.95 * np.quantile(tops, 0.9, method="nearest"))
    largest_share = (rows / totals.clip(1)[:, None]).mean(axis=0).max()
    return bool(high - low > 0.2 * middle and at_ceiling < 0.4 and largest_share < 0.8)


def _is_sampled(rows: np.ndarray) -> bool:
    """Whether the rows' proportions scatter as counts do, and not as the shapes of bodies.

    Counts scatter at least as Poisson's do. A few columns of them also reach zero, or else
    share a depth and differ widely between rows of one depth.
    """
    expected = np.outer(rows.sum(axis=1), rows.sum(axis=0) / rows.sum()).clip(1e-12)
    if (
        rows.shape[1] < _FEWEST_COUNTS
        or np.median(((rows - expected) ** 2 / expected).mean(axis=0)) < 0.5
    ):
        return False
    if rows.shape[1] >= _MOST_LENGTHS or np.median(rows.min(axis=0)) == 0:
        return True
    logs = np.log1p(rows)
    depths = logs.mean(axis=1, keepdims=True)
    scatter, spread = np.median((logs - depths).std(axis=0)), depths.std()
    is_shared = spread > 1.4 * scatter / np.sqrt(rows.shape[1] - 1)  # 1 for independent columns
    return bool(is_shared and scatter > np.clip(0.8 * spread, 0.3, 0.5))
