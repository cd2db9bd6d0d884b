"""Plain coordinates of the rows, in which groups are judged and new rows are placed.

Learned or smoothed vectors make even noise look clustered, so these coordinates learn nothing
from the tree or from neighbours: they are the principal components of the scaled views.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from .._input.blocks import map_blocks
from .._input.matrices import Matrix, compact, per_column, row_blocks
from .._input.views import Views, presence_of, priors_of, replace_views
from .._input.wide import UsedColumns, find_used_columns, narrow_matrix, narrow_views
from .axes import principal_axes
from .components import unit
from .reducer import ViewReducer
from .scaling import fit_scaling, scale_rows

# Components of one view, and of all together. More tell finer groups apart, and cost time.
_MOST_PER_VIEW, _MOST_IN_ALL = 100, 300
_COVARIANCE_ROWS = 20_000
# A long text keeps more of its length on the axes than a short one on the same topic.
_COMPARED_BY_ANGLE = ("counts", "frequencies")


class Projection(NamedTuple):
    """The map from checked views to points."""

    reducer: ViewReducer
    weights: np.ndarray  # (n_views,) the sum of each view's variances
    covariance: np.ndarray  # of the points, from which a missing view is predicted
    used_columns: UsedColumns | None = None  # of very wide sparse views

    def locate(self, views: Views) -> np.ndarray:
        """Return the points, each from its own row alone. Only the fit's batches are removed."""
        views = narrow_views(views, self.used_columns)
        return fill_missing_views(_project(self.reducer, self.weights, views), self.covariance)

    def refit(self, arrays: list[Matrix], present: np.ndarray, is_heeded: np.ndarray) -> np.ndarray:
        """Return the points of a few thousand rows on axes of their own, in the heeded views."""
        count, parts = _count_components(len(arrays)), []
        for view in np.flatnonzero(is_heeded * self.weights):
            rows, kind = arrays[view][present[:, view]], self.reducer.kinds_[view]
            rows = compact(narrow_matrix(rows, find_used_columns(rows)).astype(np.float64))
            # Measurements take long to describe, and seldom gain a column that was constant.
            is_kept = kind == "measurements" and self.used_columns is None
            scaling = self.reducer.reductions_[view].scaling if is_kept else fit_scaling(rows, kind)
            scaled = scale_rows(rows, scaling)
            mean = per_column(scaled.mean(axis=0)).astype(np.float32)
            variances, axes = principal_axes(scaled, mean, count, 4 * count)
            found = (scaled @ axes - mean @ axes) / np.sqrt(variances.sum() + 1e-12)
            found = unit(found) if kind in _COMPARED_BY_ANGLE and len(axes) > count else found
            parts.append(np.full((len(present), axes.shape[1]), np.nan, np.float32))
            parts[-1][present[:, view]] = found * self.weights[view] ** 0.5
        points = np.hstack([*parts, np.zeros((len(present), 1), np.float32)])
        return fill_missing_views(points, _measure_covariance(points))

    @property
    def loses_columns(self) -> bool:
        """Whether some view is cut to its leading components."""
        sizes = np.array([len(reduction.basis) for reduction in self.reducer.reductions_])
        return bool(np.any((sizes > _count_components(len(sizes))) * self.weights))


def fit_points(
    views: Views, model: Any = None, components: np.ndarray | None = None
) -> tuple[Projection, np.ndarray]:
    """Return the projection, and the rows' float32 points with the batches removed.

    Each view's variances sum to its weight, of at most 1. A narrow view keeps its scaled columns,
    in which ties show. ``model`` is an estimator that was fitted on these views, and lends its
    reducer or its choice of scalings, and ``components`` are those of its fit, if they are at hand.
    Dask arrays are reduced on the workers.
    """
    reducer, kinds = getattr(model, "reducer_", None), getattr(model, "scaling_", {})
    # Or a table's lone column of prices would count as much as all of its text.
    weights = np.asarray(getattr(model, "view_weights_", priors_of(views)), np.float64)
    weights = weights / weights.max() if weights.any() else np.ones(len(weights))
    used = [find_used_columns(matrix) for matrix in views.arrays]
    narrowed = used if any(columns is not None for columns in used) else None
    views = narrow_views(views, narrowed)
    if reducer is None or not _can_serve(reducer, views):
        scaling = [kinds.get(name, "auto") for name in views.view_names]
        verbose = getattr(model, "verbose", False)
        reducer = ViewReducer(_count_components(len(weights)), scaling, verbose)
        components = reducer.fit_transform(views)
    if components is None:
        points = _project(reducer, weights, views)
    else:
        points = _join_views(reducer, weights, components, views)
    covariance = _measure_covariance(points)
    projection = Projection(reducer, weights, covariance, narrowed)
    return projection, fill_missing_views(points, covariance)


def fill_missing_views(points: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Replace NaN, in place, by a linear prediction from the views that the row has."""
    rows = np.flatnonzero(np.isnan(points.sum(axis=1)))
    patterns, which = np.unique(np.isnan(points[rows]), axis=0, return_inverse=True)
    for number, lost in enumerate(patterns):
        alike, known = rows[which.ravel() == number], covariance[np.ix_(~lost, ~lost)]
        slopes = linalg.pinvh(known, rtol=1e-3) @ covariance[np.ix_(~lost, lost)]
        points[np.ix_(alike, lost)] = points[np.ix_(alike, ~lost)] @ slopes
    return points


def _measure_covariance(points: np.ndarray) -> np.ndarray:
    sample = np.nan_to_num(points[:: -(-len(points) // _COVARIANCE_ROWS)]).astype(np.float64)
    return sample.T @ sample / len(sample)


def _count_components(n_views: int) -> int:
    return max(2, min(_MOST_PER_VIEW, _MOST_IN_ALL // n_views))


def _can_serve(reducer: ViewReducer, views: Views) -> bool:
    """A model may have ignored the batches, and one from an old file has no variances."""
    saw_batches = views.batch is None or reducer.batch_model_ is not None or reducer.confounded_
    return saw_batches and all(part.variances is not None for part in reducer.reductions_)


def _project(reducer: ViewReducer, weights: np.ndarray, views: Views) -> np.ndarray:
    if views.batch is not None:
        seen = set(reducer.batch_model_.names if reducer.batch_model_ else ())
        batch = np.array([name if name in seen else None for name in views.batch], object)
        views = replace_views(views, batch=batch)

    def project_block(block: Views) -> np.ndarray:
        return _join_views(reducer, weights, reducer.transform(block), block)

    return map_blocks(project_block, views, "Locating", reducer.verbose)


def _join_views(
    reducer: ViewReducer, weights: np.ndarray, components: np.ndarray, views: Views
) -> np.ndarray:
    """Return the views' points side by side, with NaN where a row lacks the view."""
    count, blocks = _count_components(len(views.arrays)), []
    for rows in row_blocks(components[0]):
        parts = []
        for view, part in enumerate(reducer.points(components[:, rows])):
            basis, variances = reducer.reductions_[view].basis, reducer.reductions_[view].variances
            if len(basis) <= count:
                part = reducer.columns(view, part, count)
            elif reducer.kinds_[view] in _COMPARED_BY_ANGLE:
                part = unit(part[:, :count])
            elif variances is not None and part.shape[1] > count:
                part = part[:, :count] * np.sqrt(variances.sum() / variances[:count].sum())
            if not (weights[view] and part.size):
                part = np.zeros((len(part), 1))
            part *= weights[view] ** 0.5
            parts.append(np.where(presence_of(views)[rows, view, None], part, np.nan))
        blocks.append(np.hstack(parts, dtype=np.float32))
    return np.concatenate(blocks)
