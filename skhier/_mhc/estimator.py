"""Multi-view hierarchical clustering by rounds of nearest-neighbour links."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._base.feature_estimator import FeatureTreeEstimator
from .._base.lengths import differ_mainly_in_length, sample_for_lengths
from .._input.kinds import guess_kind
from .._input.matrices import Matrix, per_column
from .._input.parameters import Seed, make_generator
from .._input.views import Views, pick_views, read_view
from .._reduction import ViewReducer
from .._tree.support import view_support
from .directions import Polar, nearest_fused, read_polar
from .missing_views import fill_directions
from .rounds import link_in_rounds

# Measurements are taken to be in several units if a column spans this many times the median one.
_UNIT_RATIO = 100


class MHC(FeatureTreeEstimator):
    """A tree from rounds of nearest-neighbour links, with no training and nothing to tune.

    This is our reading of the method of Zheng, Zhu and Ma (2020,
    https://arxiv.org/abs/2010.07573). The distance between two clusters is the mean over the views
    of ``1 - cos`` between their mean rows. In each round every cluster links to its nearest, and
    what is connected becomes one cluster. A round's links are applied shortest first, which gives
    a binary tree in which each round is a cut.

    Cosines are taken of the rows as they are. If there are batches, or if a view mixes units or its
    rows differ mainly in length, they are those of its scaled and corrected principal components.

    A row that lacks a view takes the mean of its 10 nearest rows that have it. Up to 20,000 rows
    the neighbours are exact, in O(n^2 d) time, and the tree does not depend on the order of the
    rows, ties aside. Beyond they are approximate, in O(n d log n). The limit is 10,000,000 rows.

    Parameters
    ----------
    n_clusters : int or "auto", default=2
        The number of groups in ``labels_``, which does not change the tree. ``"auto"`` gives the
        most useful level, as ``Taxonomy(depth=1)`` does, and that may be one group.
    view_sizes : sequence of int, optional
        Cuts one matrix into views of these widths, for when an earlier step has joined them.
        Each view then counts the same, whatever its width.
    random_state : int, Generator or RandomState, optional
        Seeds the approximate neighbour search. Pass an int to get the same tree again from more
        than 20,000 rows. With fewer it has no effect.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    levels_ : ndarray of shape (n_rows, n_rounds)
        The partition after each round, from the single cluster to the finest.
    dendrogram_ : Dendrogram
        Heights count rounds: ``dendrogram_.cut(height=t + 1)`` is ``levels_[:, -1 - t]``.
    children_, linkage_matrix_ : ndarray
        The tree as scikit-learn and SciPy write it.
    merge_values_ : ndarray of shape (n_rows - 1,)
        The distance along each merge's link, from 0 to 2. It can fall from round to round.
    labels_ : ndarray of shape (n_rows,)
        The cut into ``n_clusters_`` groups.
    n_leaves_, n_features_in_ : int
        The numbers of rows and columns seen in ``fit``.

    Examples
    --------
    >>> shape = [[9, 1], [8, 1], [9, 4], [8, 4], [1, 9], [1, 8], [4, 9], [4, 8]]
    >>> colour = [[1, 0, 0]] * 4 + [[0, 1, 1]] * 4
    >>> model = MHC().fit([shape, colour])
    >>> model.levels_.T
    array([[0, 0, 0, 0, 0, 0, 0, 0],
           [0, 0, 0, 0, 1, 1, 1, 1],
           [0, 0, 1, 1, 2, 2, 3, 3]])
    >>> model.predict([[[2, 7]], [[np.nan] * 3]])
    array([1])
    """

    _removes_batches = True

    def __init__(
        self,
        n_clusters: int | str = 2,
        *,
        view_sizes: Sequence[int] | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.view_sizes = view_sizes
        self.random_state = random_state
        self.verbose = verbose

    def _fit(self, views: Views) -> None:
        rng = make_generator(self.random_state)
        polars = read_polar(views)
        self._reducer_, self._reduced_ = None, _views_to_reduce(polars, views)
        if self._reduced_:
            self._reducer_ = ViewReducer(verbose=self.verbose)
            components = self._reducer_.fit_transform(pick_views(views, self._reduced_))
            self._reducer_.warn_if_confounded()
            self._put_in(components, polars)
        if views.mask is not None:
            polars = fill_directions(polars, views.mask, rng)
        merges, self.levels_ = link_in_rounds(polars, rng, self.verbose)
        self._directions_ = [polar.directions for polar in polars]
        support = view_support(merges.children, self._directions_, views.mask)
        self._set_tree(merges, views.row_names, views.view_names, support)

    def _nearest_leaves(self, views: Views) -> np.ndarray:
        polars = read_polar(views)
        if self._reducer_ is not None:
            self._put_in(self._reducer_.transform(pick_views(views, self._reduced_)), polars)
        queries = [polar.directions for polar in polars]
        return nearest_fused(self._directions_, 1, queries, np.random.default_rng(0))[0][:, 0]

    def _put_in(self, components: np.ndarray, polars: list[Polar]) -> None:
        for view, polar in zip(self._reduced_, read_polar(Views(list(components))), strict=True):
            polars[view] = polar


def _views_to_reduce(polars: list[Polar], views: Views) -> list[int]:
    """Return the views whose raw cosines would mislead: by batches, by units or by lengths."""
    sample, has_batches = sample_for_lengths(len(views)), pd.Series(views.batch).nunique() > 1
    return [
        view
        for view, (directions, log_lengths) in enumerate(polars)
        if has_batches
        or differ_mainly_in_length(directions[sample], log_lengths[sample])
        or _mixes_units(read_view(views, view, sample))
    ]


def _mixes_units(rows: Matrix) -> bool:
    spans = per_column(rows.max(axis=0)) / 2 - per_column(rows.min(axis=0)) / 2
    is_uneven = spans.any() and spans.max() / _UNIT_RATIO > np.median(spans[spans > 0])
    return bool(is_uneven) and guess_kind(rows) == "measurements"
