"""Plain coordinates of the rows, in which a tree's splits are judged.

Learned or smoothed vectors make even noise look clustered, so these coordinates learn nothing
from the tree or from neighbours: they are principal components of the scaled views.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import StandardScaler, normalize

from .._input.axes import principal_axes
from .._input.matrices import Matrix, per_column, row_blocks
from .._input.views import Views, presence_of, read_view

# Components of one view, and of all together. More tell finer groups apart, and cost time.
_MOST_PER_VIEW, _MOST_IN_ALL = 100, 300
# The axes are fitted on a sample of the rows, and on the columns that are used most. More of either
# find fainter components, more slowly.
_MOST_ROWS, _MOST_COLUMNS = 5000, 2**15
# Counts lose each row's total, which is sequencing depth or text length. In a view with fewer
# columns than this, or with only small scores such as 1 to 10, the total is information.
_LEAST_COUNT_COLUMNS, _HIGHEST_SCORE = 8, 10
# The values at each end of a column that may be wild. As many as a group has would blunt it.
_N_WILD = 4
# Non-negative views that are emptier than this hold counts, or frequencies such as tf-idf. They
# are read as sparse matrices. Higher takes in images.
_COUNTS_DENSITY = 0.25
_UNIT_ROWS = ("counts", "frequencies")


class ViewBasis(NamedTuple):
    """How one view is scaled, and the axes on which it is then projected."""

    columns: np.ndarray
    kind: str  # "counts", "frequencies", "measurements" or "none"
    limits: np.ndarray  # (2, n_columns), to which values are clipped
    offsets: np.ndarray
    factors: np.ndarray
    mean: np.ndarray  # of the scaled rows
    axes: np.ndarray  # (n_columns, n_components), orthonormal
    spread: float  # the root mean square length of the projected rows
    whole: np.ndarray  # which columns hold only whole numbers
    is_sparse: bool = False  # whether most values are 0

    @property
    def is_wide(self) -> bool:
        """Whether the view has more columns than axes."""
        return self.axes.shape[0] > self.axes.shape[1]

    @property
    def has_steps(self) -> bool:
        """Whether whole numbers show in the coordinates. A wide view's axes blur them."""
        return bool(self.whole.any()) and not self.is_wide


def fit_space(
    views: Views, kinds: Mapping[str, str]
) -> tuple[list[ViewBasis], np.ndarray, np.ndarray]:
    """Return each view's basis, the covariance of the coordinates, and the rows' coordinates.

    ``kinds`` says by view name how to scale, and the kinds that it lacks are guessed.
    """
    n_components = max(2, min(_MOST_PER_VIEW, _MOST_IN_ALL // len(views.arrays)))
    bases = []
    for view, name in enumerate(views.view_names):
        rows = np.flatnonzero(presence_of(views)[:, view])
        rows = np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_ROWS])
        bases.append(_fit_basis(read_view(views, view, rows), kinds.get(name), n_components))
    points = np.hstack([_project(views, view, basis) for view, basis in enumerate(bases)])
    sample = np.nan_to_num(points[:: 1 + len(points) // (4 * _MOST_ROWS)]).astype(np.float64)
    covariance = sample.T @ sample / len(sample)
    return bases, covariance, _fill_missing_views(points, covariance)


def locate_rows(views: Views, bases: list[ViewBasis], covariance: np.ndarray) -> np.ndarray:
    """Return the coordinates of new rows."""
    points = np.hstack([_project(views, view, basis) for view, basis in enumerate(bases)])
    return _fill_missing_views(points, covariance)


def draw_jitter(
    views: Views, bases: list[ViewBasis], covariance: np.ndarray, points: np.ndarray
) -> np.ndarray | float:
    """Return how far the points move if whole numbers are spread over their unit intervals.

    Without this, the step from 0 to 1 would be a valley.
    """
    if not any(basis.has_steps for basis in bases):
        return 0.0
    rng, moved = np.random.default_rng(0), points.copy()
    edges = np.cumsum([basis.axes.shape[1] for basis in bases])
    for view, (basis, part) in enumerate(zip(bases, np.hsplit(moved, edges[:-1]), strict=True)):
        if basis.has_steps:
            part[:] = _project(views, view, basis, rng)
        part[~presence_of(views)[:, view]] = np.nan
    return _fill_missing_views(moved, covariance) - points


def scaled_blocks(
    views: Views, view: int, basis: ViewBasis, dither: np.random.Generator | None = None
) -> Iterator[tuple[slice, Matrix]]:
    """Yield runs of rows, and their scaled values in ``basis.columns``."""
    for rows in row_blocks(views.arrays[view]) if len(basis.columns) else ():
        block = read_view(views, view, rows)
        block = sparse.csr_array(block) if basis.is_sparse else block
        block = block[:, basis.columns] if len(basis.columns) < block.shape[1] else block
        if dither is not None:
            block = block + basis.whole * dither.uniform(-0.5, 0.5, block.shape)
        yield rows, _scale(block, basis.kind, basis.limits, basis.offsets, basis.factors)


def _project(
    views: Views, view: int, basis: ViewBasis, dither: np.random.Generator | None = None
) -> np.ndarray:
    """Return one view's coordinates, whose variances sum to 1. NaN where it is missing."""
    points = np.zeros((len(views), basis.axes.shape[1]), np.float32)
    # A long text keeps more of its length on the axes than a short one on the same topic.
    by_angle = basis.kind in _UNIT_ROWS and basis.is_wide
    for rows, block in scaled_blocks(views, view, basis, dither):
        found = block @ basis.axes - basis.mean @ basis.axes
        points[rows] = normalize(found) if by_angle else (found / basis.spread).clip(-1e6, 1e6)
    points[~presence_of(views)[:, view]] = np.nan
    return points


def _fill_missing_views(points: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Replace NaN, in place, by a linear prediction from the views that the row has."""
    rows = np.flatnonzero(np.isnan(points).any(axis=1))
    patterns, which = np.unique(np.isnan(points[rows]), axis=0, return_inverse=True)
    for number, lost in enumerate(patterns):
        alike, known = rows[which.ravel() == number], covariance[np.ix_(~lost, ~lost)]
        slopes = linalg.pinvh(known, rtol=1e-3) @ covariance[np.ix_(~lost, lost)]
        points[np.ix_(alike, lost)] = points[np.ix_(alike, ~lost)] @ slopes
    return points


def _fit_basis(sample: Matrix, kind: str | None, n_components: int) -> ViewBasis:
    sample = sample if sample.shape[0] else np.zeros((1, sample.shape[1]))  # no row has the view
    uses = per_column((sample != 0).sum(axis=0))
    extremes = np.array([per_column(sample.min(axis=0)), per_column(sample.max(axis=0))])
    columns = np.flatnonzero(extremes[1] > extremes[0])
    columns = np.sort(columns[np.argsort(-uses[columns], kind="stable")[:_MOST_COLUMNS]])
    if not len(columns):
        empty = np.zeros(0)
        return ViewBasis(columns, "none", empty, empty, empty, empty, np.zeros((0, 1)), 1.0, empty)
    uses, extremes = uses[columns], extremes[:, columns]
    is_sparse = bool(uses.mean() < _COUNTS_DENSITY * sample.shape[0])
    sample = (sparse.csr_array(sample) if is_sparse else sample)[:, columns]
    whole = per_column((sample != np.round(sample)).sum(axis=0)) == 0
    kind = kind or _guess_kind(extremes, whole, is_sparse)

    scaling = _fit_scaling(sample, kind, uses, extremes)
    scaled = _scale(sample, kind, *scaling)
    mean = per_column(scaled.mean(axis=0))
    axes = _fit_axes(scaled, mean, n_components)
    spread = max(float(np.sqrt((scaled @ axes).var(axis=0).sum())), 1e-6)
    return ViewBasis(columns, kind, *scaling, mean, axes, spread, whole, is_sparse)


def _guess_kind(extremes: np.ndarray, whole: np.ndarray, is_sparse: bool) -> str:
    if len(whole) < _LEAST_COUNT_COLUMNS or extremes.min() < 0:
        return "measurements"
    if whole.all() and (is_sparse or extremes.max() > _HIGHEST_SCORE):
        return "counts"
    return "frequencies" if is_sparse else "measurements"


def _fit_scaling(
    sample: Matrix, kind: str, uses: np.ndarray, extremes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the columns' limits, offsets and factors. ``uses`` counts their non-zero values."""
    n, limits = sample.shape[0], np.outer([-np.inf, np.inf], np.ones(len(uses)))
    if kind == "measurements" and not sparse.issparse(sample) and n > 2 * _N_WILD:
        # Far outside the usual values, so that a wild one cannot flatten its column.
        low, high = np.partition(sample, [_N_WILD, -1 - _N_WILD], axis=0)[[_N_WILD, -1 - _N_WILD]]
        spans = np.where(high > low, high - low, np.inf)
        limits = np.array([low - spans, high + spans])
    low, high = extremes.clip(*limits)
    # Only columns without a zero are shifted, so that a sparse view stays sparse.
    offsets = np.where((uses == n) & (kind not in _UNIT_ROWS), low / 2 + high / 2, 0.0)
    reach = np.maximum(high - offsets, offsets - low).clip(1e-300)
    if kind == "counts":
        return limits, offsets, 1 + np.log((1 + n) / (1 + uses))
    if kind != "measurements":
        return limits, offsets, np.full(len(uses), 1 / reach.max())
    bounded = _scale(sample, kind, limits, offsets, 1 / reach)  # so that squares cannot overflow
    return limits, offsets, 1 / reach / StandardScaler(with_mean=False).fit(bounded).scale_


def _fit_axes(scaled: Matrix, mean: np.ndarray, count: int) -> np.ndarray:
    """A narrow view keeps its columns, and so does one whose scaled rows are all alike."""
    if len(mean) > count:
        _, axes = principal_axes(scaled.astype(np.float32), mean.astype(np.float32), count)
        if axes.size:
            return axes
    return np.eye(len(mean), min(len(mean), count), dtype=np.float32)


def _scale(
    block: Matrix, kind: str, limits: np.ndarray, offsets: np.ndarray, factors: np.ndarray
) -> Matrix:
    """Give counts log(1 + x), idf and unit rows, frequencies unit rows, measurements z-scores."""
    if kind == "counts":
        block = abs(block).log1p() if sparse.issparse(block) else np.log1p(abs(block))
    if sparse.issparse(block):
        block = block.copy()
        block.data = block.data.clip(*limits[:, block.indices])
        shifts = sparse.csr_array(offsets[None])[np.zeros(block.shape[0], np.intp)]
        block = (block - shifts) @ sparse.diags_array(factors)
    else:
        block = (block.clip(*limits) - offsets) * factors
    return normalize(block) if kind in _UNIT_ROWS else block
