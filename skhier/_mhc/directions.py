"""Rows as directions and lengths, and the cosine distance fused over their views."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._input.matrices import Matrix, row_blocks
from .._input.views import Views, read_view
from .._neighbors import nearest_neighbors

# Dense directions are kept in float64 up to this many values, and in float32 beyond. A higher
# limit tells nearly parallel rows apart in larger inputs, with twice the memory.
_FLOAT64_VALUES = 2**23


class Polar(NamedTuple):
    """The rows of one view, in a form whose sums neither overflow nor vanish."""

    directions: Matrix  # dense or CSR, rows of length 1 or 0
    log_lengths: np.ndarray  # -inf for a zero row


def read_polar(views: Views) -> list[Polar]:
    """Read each view in blocks. A row that lacks the view is zero in it."""
    dense_width = sum(array.shape[1] for array in views.arrays if not sparse.issparse(array))
    dtype = np.float64 if len(views) * dense_width <= _FLOAT64_VALUES else np.float32
    polars = []
    for view, array in enumerate(views.arrays):
        if sparse.issparse(array):
            polars.append(_to_polar(read_view(views, view, slice(None))))
            continue
        directions, log_lengths = np.empty(array.shape, dtype), np.empty(len(views))
        for rows in row_blocks(array):
            directions[rows], log_lengths[rows] = _to_polar(read_view(views, view, rows))
        polars.append(Polar(directions, log_lengths))
    return polars


def add_rows(polar: Polar, members: np.ndarray, groups: np.ndarray, n_groups: int) -> Polar:
    """Return the sum of the rows in each group, where ``members[i]`` is in ``groups[i]``."""
    log_lengths = polar.log_lengths[members]
    longest = np.full(n_groups, np.finfo(np.float64).min)
    np.maximum.at(longest, groups, log_lengths)
    weights = np.exp(log_lengths - longest[groups]).astype(polar.directions.dtype)
    summing = sparse.csr_array((weights, (groups, members)), (n_groups, len(polar.log_lengths)))
    directions, relative = _to_polar(summing @ polar.directions)
    return Polar(directions, relative + longest)


def nearest_fused(
    points: Sequence[Matrix], k: int, queries: Sequence[Matrix] | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return each query's ``k`` points of least mean 1 - cos over the views, and that mean.

    Both are lists of directions, one matrix per view. A zero row has cosine 0 with every row.
    Without ``queries`` the points are the queries, and each may find itself.
    """
    zeros = _count_zero_views(points)
    query_zeros = zeros if queries is None else _count_zero_views(queries)
    # With one more column all points are equally long, so that distances rank them as cosines do.
    padding = np.sqrt(zeros - zeros.min())
    padded = bool(padding.any())
    asked = stored = _side_by_side(points, padding if padded else None)
    if padded or queries is not None:
        asked = _side_by_side(queries or points, np.zeros(len(query_zeros)) if padded else None)
    if not sparse.issparse(asked):
        asked = asked.astype(stored.dtype, copy=False)  # or the search would widen all the points
    indices, squares = nearest_neighbors(stored, k, queries=asked, rng=rng)
    distances = (squares + zeros.min() + query_zeros[:, None]) / (2 * len(points))
    blank = query_zeros == len(points)
    indices[blank], distances[blank] = np.arange(k), 1.0
    return indices, distances


def _to_polar(rows: Matrix) -> Polar:
    """Overwrite ``rows`` with their directions, dividing by the largest entry first."""
    if sparse.issparse(rows):
        rows.sum_duplicates()
        owners = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
        peaks = np.zeros(rows.shape[0])
        np.maximum.at(peaks, owners, np.abs(rows.data))
        rows.data /= np.where(peaks > 0, peaks, 1)[owners]
        lengths = np.sqrt(np.bincount(owners, rows.data**2, len(peaks)))
        rows.data /= lengths.clip(1)[owners]
        rows.eliminate_zeros()
    else:
        peaks = np.abs(rows).max(axis=1)
        rows /= np.where(peaks > 0, peaks, 1)[:, None]
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        rows /= lengths.clip(1)[:, None]
    with np.errstate(divide="ignore"):
        return Polar(rows, np.log(peaks, dtype=np.float64) + np.log(lengths, dtype=np.float64))


def _count_zero_views(directions: Sequence[Matrix]) -> np.ndarray:
    return np.sum(
        [np.diff(d.indptr) == 0 if sparse.issparse(d) else ~d.any(axis=1) for d in directions],
        axis=0,
    )


def _side_by_side(directions: Sequence[Matrix], last_column: np.ndarray | None) -> Matrix:
    parts = list(directions)
    if last_column is not None:
        parts.append(last_column[:, None].astype(parts[0].dtype))
    if any(map(sparse.issparse, parts)):
        return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")
    return parts[0] if len(parts) == 1 else np.hstack(parts)
