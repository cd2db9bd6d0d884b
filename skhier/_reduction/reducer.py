"""The one way from checked views to principal components."""

import warnings
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .._input.blocks import is_lazy, map_blocks
from .._input.kinds import guess_kind
from .._input.matrices import Matrix, compact, row_blocks, sample_rows, values_per_row
from .._input.views import Views, absent_of, kind_of, presence_of, read_view
from .._threads import map_in_threads, own_threads
from .batches import fit_batches, remove_batches
from .components import coordinates, fit_reduction
from .scaling import scale_rows

# The axes come from a sample of about this many values, within these numbers of rows. A larger
# sample finds fainter components, more slowly.
_SAMPLE_VALUES, _SAMPLE_ROWS = 2**23, (5_000, 20_000)


class ViewReducer(BaseEstimator):
    """Scale each view by what it holds, take its principal components, and remove the batches.

    The result, called ``components`` everywhere, is float32 of shape (n_views, n, 1 + width), and
    0 where a view is missing or narrower. It is partly whitened, and each row has length 1. Column
    0 was a constant before that, so the direction keeps what the length said. ``points`` turns it
    into plain principal components. The fit sees a bounded sample, and the rest is linear in the
    values. Views may be dense, sparse or Dask arrays.

    Parameters
    ----------
    n_components : int
        The most components of each view.
    scaling : sequence of str, optional
        Each view's kind, or "auto" for the one that the views declare, or else a guess.
    verbose : bool
        Show a progress bar over the blocks of rows.

    Attributes
    ----------
    kinds_ : list of str
    reductions_ : list of Reduction
    batch_model_ : BatchModel or None
    confounded_ : bool
        Whether the batches were left in, because they could not be told from the classes.
    """

    def __init__(
        self, n_components: int = 128, scaling: Sequence[str] | None = None, verbose: bool = False
    ) -> None:
        self.n_components = n_components
        self.scaling = scaling
        self.verbose = verbose

    def fit(self, views: Views) -> Self:
        """Learn the scalings, the axes and the batches' effects."""
        self.fit_transform(views)
        return self

    @own_threads()
    def fit_transform(self, views: Views, sample: np.ndarray | None = None) -> np.ndarray:
        """Fit, and return the components. Batches are learned from the first rows in ``sample``."""
        present = presence_of(views).T
        self.kinds_, self.reductions_ = [], []
        for view, kind in enumerate(self._stated_kinds(views)):
            most = np.clip(_SAMPLE_VALUES // values_per_row(views.arrays[view]), *_SAMPLE_ROWS)
            rows = sample_rows(np.flatnonzero(present[view]), most)
            values = compact(read_view(views, view, rows if len(rows) else np.zeros(1, np.intp)))
            self.kinds_.append(guess_kind(values) if kind == "auto" else kind)
            self.reductions_.append(fit_reduction(values, self.kinds_[-1], self.n_components))
        components = self._project(views, "Reducing" if self.verbose else "")

        self.batch_model_, self.confounded_ = None, False
        if views.batch is not None:
            sample = np.random.default_rng(0).permutation(len(views)) if sample is None else sample
            if pd.Series(views.batch[sample]).nunique() > 1:
                self.batch_model_ = fit_batches(components, present, views.batch, sample)
                self.confounded_ = self.batch_model_ is None
        return self._correct(components, views)

    def transform(self, views: Views) -> np.ndarray:
        """Return the components of new rows. A new batch's effect is estimated from these rows."""
        return self._correct(self._project(views), views)

    def points(self, components: np.ndarray) -> list[np.ndarray]:
        """Return each view's plain (n, rank) principal components, whose variances sum to 1.

        Where a view is missing they are 0, which is its mean.
        """
        points = []
        for rows, reduction in zip(components, self.reductions_, strict=True):
            gains = reduction.plain_gains() / np.sqrt(
                np.asarray(reduction.variances).sum(), dtype="f4"
            )
            points.append(coordinates(rows[:, : 1 + len(gains)]) * gains)
        return points

    def columns(self, view: int, points: np.ndarray, most: int = 100) -> np.ndarray:
        """Turn a view's points back to its scaled columns, unless those are more than ``most``."""
        basis = self.reductions_[view].basis
        if len(basis) > most:
            return points[:, :most]
        # Rounded, so that values that were tied are tied again.
        return (points @ (basis / np.linalg.norm(basis, axis=0)).T).round(5)

    def scale(self, views: Views, view: int, rows: slice | np.ndarray) -> Matrix:
        """Return some scaled rows of a view, over ``reductions_[view].scaling.columns``."""
        return scale_rows(read_view(views, view, rows), self.reductions_[view].scaling)

    def key(self, views: Views) -> object:
        """Return all that decides the components, apart from the views' values and batches."""
        return self.n_components, self._stated_kinds(views)

    def warn_if_confounded(self, stacklevel: int = 4) -> None:
        """Tell the user of an estimator's ``fit`` if the batches were left in."""
        if self.confounded_:
            warnings.warn(
                "batch is confounded with the classes: the batches lie far apart and share no "
                "groups, as when each holds one class. Removing them would remove the classes "
                "too, so they are left in, and the tree may split by batch.",
                stacklevel=stacklevel,
            )

    def _stated_kinds(self, views: Views) -> list[str]:
        asked = enumerate(self.scaling or ["auto"] * len(views.arrays))
        return [kind_of(views, view) or kind if kind == "auto" else kind for view, kind in asked]

    def _project(self, views: Views, stage: str = "") -> np.ndarray:
        if is_lazy(views):
            by_row = map_blocks(self._project_by_row, views, "Reducing", self.verbose)
            return by_row.transpose(1, 0, 2)
        width = 1 + max(reduction.basis.shape[1] for reduction in self.reductions_)
        components = np.zeros((len(self.reductions_), len(views), width), np.float32)
        reductions = [
            whole.without(absent_of(views, v)) for v, whole in enumerate(self.reductions_)
        ]

        def project(task: tuple[int, slice]) -> None:
            block, rank = components[task], reductions[task[0]].basis.shape[1]
            block[:, 0] = max(rank, 1) ** -0.5
            block[:, 1 : 1 + rank] = reductions[task[0]].project(read_view(views, *task))
            block /= np.sqrt(np.einsum("ij,ij->i", block, block, dtype=np.float64))[:, None]

        blocks = (row_blocks(matrix, 2**18) for matrix in views.arrays)  # these stay in the cache
        tasks = [(view, rows) for view, own in enumerate(blocks) for rows in own]
        map_in_threads(project, tasks, stage)
        if views.mask is not None:
            components[~views.mask.T] = 0
        return components

    def _project_by_row(self, views: Views) -> np.ndarray:
        return self._project(views).transpose(1, 0, 2)

    def _correct(self, components: np.ndarray, views: Views) -> np.ndarray:
        if self.batch_model_ is not None and views.batch is not None:
            remove_batches(self.batch_model_, components, presence_of(views).T, views.batch)
        return components
