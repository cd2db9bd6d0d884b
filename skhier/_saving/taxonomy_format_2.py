"""How a taxonomy of format 2 turns new rows into points.

It keeps no training rows from which today's coordinates could be fitted, so it keeps its own.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from .._input.blocks import map_blocks
from .._input.matrices import Matrix, averaging_matrix
from .._input.views import Views, absent_of, presence_of, read_view
from .._reduction.points import fill_missing_views

_UNIT_ROWS = ("counts", "frequencies")


class OldPlacer(NamedTuple):
    """The placer of format 2, which held its reference points. It exists only while loading."""

    points: np.ndarray
    labels: np.ndarray
    reaches: np.ndarray
    slope: float
    intercept: float
    strangeness: np.ndarray


class ViewBasis(NamedTuple):
    """How one view is scaled, and the axes on which it is then projected."""

    columns: np.ndarray
    kind: str  # "counts", "frequencies", "measurements" or "none"
    limits: np.ndarray  # (2, n_columns), to which values are clipped
    offsets: np.ndarray
    factors: np.ndarray
    mean: np.ndarray  # of the scaled rows
    axes: np.ndarray  # (n_columns, n_components)
    spread: float
    whole: np.ndarray
    is_sparse: bool = False

    def project(self, block: Matrix, absent: np.ndarray | None) -> np.ndarray:
        """Return the points of some rows. Absent columns count as their training means."""
        if not len(self.columns):
            return np.zeros((block.shape[0], 1))
        has_unit_rows = self.kind in _UNIT_ROWS
        block = (sparse.csr_array(block) if self.is_sparse else block)[:, self.columns]
        if self.kind == "counts":
            block = abs(block).log1p() if sparse.issparse(block) else np.log1p(abs(block))
        if sparse.issparse(block):
            block.data = block.data.clip(*self.limits[:, block.indices])
            shifts = sparse.csr_array(self.offsets[None])[np.zeros(block.shape[0], np.intp)]
            block = (block - shifts) @ sparse.diags_array(self.factors)
        else:
            block = (block.clip(*self.limits) - self.offsets) * self.factors
        axes = self.axes if absent is None else self.axes * ~absent[self.columns, None]
        found = (normalize(block) if has_unit_rows else block) @ axes - self.mean @ axes
        if has_unit_rows and axes.shape[0] > axes.shape[1]:
            return normalize(found)
        return (found / self.spread).clip(-1e6, 1e6)


class OldProjection(NamedTuple):
    """The map from checked views to points."""

    bases: list[ViewBasis]
    covariance: np.ndarray

    def locate(self, views: Views) -> np.ndarray:
        """Return the points, each from its own row alone."""
        return fill_missing_views(map_blocks(self._project, views), self.covariance)

    def _project(self, views: Views) -> np.ndarray:
        parts = []
        for view, basis in enumerate(self.bases):
            part = basis.project(read_view(views, view, slice(None)), absent_of(views, view))
            parts.append(np.where(presence_of(views)[:, view, None], part, np.nan))
        return np.hstack(parts, dtype=np.float32)


def estimate_shift(points: np.ndarray, reference: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the shift that brings a new batch nearest to the groups."""
    means, outcomes = averaging_matrix(labels) @ reference.astype(np.float64), []
    for shift in (np.zeros(points.shape[1]), points.mean(axis=0) - reference.mean(axis=0)):
        for _ in range(10):
            nearest = ((points - shift) @ means.T - (means**2).sum(axis=1) / 2).argmax(axis=1)
            errors = points - means[nearest]
            shift = errors.sum(axis=0) / (len(points) + 1)
        outcomes.append((((errors - shift) ** 2).sum() + shift @ shift, shift))
    return min(outcomes, key=lambda outcome: outcome[0])[1]


def recover_points(placer: OldPlacer, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return every row's point, and the reference rows. Other rows get their group's mean.

    Beyond 20,000 rows the reference was a sample: the rows with the lowest draws.
    """
    draws = np.random.default_rng(0).random(len(labels))
    points = (averaging_matrix(placer.labels) @ placer.points).astype(np.float32)[labels]
    is_reference = np.zeros(len(labels), bool)
    for label, count in enumerate(np.bincount(placer.labels)):
        members = np.flatnonzero(labels == label)
        rows = np.sort(members[np.argsort(draws[members])[:count]])
        points[rows], is_reference[rows] = placer.points[placer.labels == label], True
    return points, np.flatnonzero(is_reference)
