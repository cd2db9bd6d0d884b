"""What CMHHC, HypHC and MHC share: views in, and new rows placed in the fitted tree."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags, get_tags

from .._input.blocks import RowFunction, gather, is_lazy, is_small, map_blocks, scan
from .._input.fingerprints import find_first_copies, fingerprint_rows
from .._input.frames import is_frame
from .._input.labels import check_batch_sizes
from .._input.matrices import MOST_ROWS, sample_rows
from .._input.pairing import RowKeys
from .._input.schema import join_columns
from .._input.validation import as_views, check_values, count_rows
from .._input.views import Views, presence_of, read_view, row_keys, select_rows
from .._input.wide import UsedColumns, find_used_columns, narrow_views
from .._tree.convert import final_estimator
from .._tree.dendrogram import Dendrogram
from .cohesion import MOST_SCORED_ROWS, neighbor_cohesion, walk_neighbors
from .estimator import ViewsMixin
from .tree_estimator import TreeEstimator

_AVERAGED_ROWS = 500


class FeatureTreeEstimator(ViewsMixin, TreeEstimator):
    """A tree over rows of features. Subclasses write ``_fit`` and ``_nearest_leaves``."""

    view_sizes: Sequence[int] | None
    verbose: bool
    _removes_batches = False
    _fills_absent = False  # whether ``_nearest_leaves`` copes with the columns that new rows lack
    _fits_in_blocks = False  # whether ``_fit`` takes Dask arrays as they are
    _used_columns_: UsedColumns | None = None  # only a very wide sparse view sets it

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the tree.

        Parameters
        ----------
        X : Views, list or dict of matrices, AnnData, MuData, DataFrame or matrix
            The views, dense or sparse, with one row per object.
        y : ignored
        """
        with self._fitting() as twin:
            views = twin._check_fit_views(X)
            twin._fit(views)
            twin._pick_level(views)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Place rows in the fitted tree, and return the labels of their leaves.

        A training row is placed at its own leaf, or at that of its first identical copy. Any
        other row is placed at the most similar training row.

        Parameters
        ----------
        X : Views, list or dict of matrices, AnnData, MuData, DataFrame or matrix
            The views that ``fit`` saw. Dask arrays are processed on the workers.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        leaves = self._map_blocks(self._place_block, self._check_new_views(X))
        return self.labels_[leaves]

    def score(self, X: Any, y: Any = None) -> float:
        """Measure, without labels, how low in the tree rows meet their neighbours.

        The rows are placed in the tree as by ``predict``. A walk starts at one of them and takes
        two steps, each to one of the 10 nearest over all views together. With ``s`` the share
        of the rows under the ancestor where its ends meet, the score is ``1 - mean(sqrt(s))``.
        No parameter changes the neighbours, so it compares settings and estimators on the same
        ``X``. Of more than 2,000 rows a fixed sample is scored.

        It tells a good tree from a poor one, but a search among sensible settings needs labels.

        Parameters
        ----------
        X : Views, list or dict of matrices, AnnData, MuData, DataFrame or matrix
            Training rows or held-out rows.
        y : ignored

        Returns
        -------
        float
            From 0 to 1, and higher is better. A random balanced tree gets about 0.2.
        """
        views = self._check_new_views(X)
        if len(views) < 2:
            raise ValueError("score needs at least 2 rows; got 1 sample.")
        rows = sample_rows(np.arange(len(views)), MOST_SCORED_ROWS)
        views = check_values(gather(select_rows(views, rows)), rows.tolist())
        leaves, _ = place_rows(self, views)
        walks = walk_neighbors(views, getattr(self, "memory", None))
        return neighbor_cohesion(walks, self.dendrogram_.induced_tree(leaves))

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns seen in ``fit``, view by view, if all had names."""
        names = join_columns(getattr(self, "_column_names_", [None]))
        if names is None:
            raise AttributeError(f"This {type(self).__name__} has seen no feature names.")
        return np.array(names, dtype=object)

    def _fit(self, views: Views) -> object:
        """Check the parameters, build the tree and call ``_set_tree``."""
        raise NotImplementedError

    def _check_shape(self, views: Views) -> None:
        """Raise if the views are past one of the method's limits. No value has been read yet."""

    def _nearest_leaves(self, views: Views) -> np.ndarray:
        """Return the most similar training row for each of these checked rows."""
        raise NotImplementedError

    def _check_fit_views(self, X: Any) -> Views:
        pairwise = get_tags(self).input_tags.pairwise
        if is_frame(X) and pairwise:
            X = [X]  # its columns name rows, so a "__" in them marks no view
        self._check_row_limit(count_rows(X))
        views = as_views(X, self.view_sizes)
        if len(views) < 2:
            raise ValueError(f"A tree needs at least 2 rows; got {len(views)} sample(s).")
        self._check_row_limit(len(views))
        self._check_shape(views)
        self._check_n_clusters(len(views))
        if views.batch is not None and not self._removes_batches:
            warnings.warn(
                f"{type(self).__name__} does not remove batches here, so the tree may split by "
                "them.",
                stacklevel=3,
            )
        elif views.batch is not None:
            check_batch_sizes(views.batch)
        self._remember_views(views)
        if (numbers := row_keys(views).numbers) is not None:
            self._row_numbers_ = numbers
        if not self._fits_in_blocks or is_small(views):
            views = gather(views, self.verbose)
        used = [find_used_columns(matrix) for matrix in views.arrays]
        if any(columns is not None for columns in used) and not pairwise:
            self._used_columns_ = used
        views, self._fingerprints_ = scan(narrow_views(views, self._used_columns_), self.verbose)
        for view, name in enumerate(views.view_names):
            if views.feature_names[view] and not self._fills_absent:
                rows = sample_rows(np.flatnonzero(presence_of(views)[:, view]), _AVERAGED_ROWS)
                self._remember_means(name, read_view(views, view, rows))
        return views

    def _check_row_limit(self, n_rows: int) -> None:
        if n_rows > MOST_ROWS:
            raise ValueError(
                f"{type(self).__name__} takes at most {MOST_ROWS:,} rows; got {n_rows:,}. "
                "Fit on a sample, and place the rest with predict."
            )

    def _check_new_views(self, X: Any) -> Views:
        """Match ``X`` to the fitted views. ``_map_blocks`` checks the values of Dask arrays."""
        views = self._conform_views(X)
        views = self._fill_absent(views, () if self._fills_absent else views.view_names)
        if len(views) == 0:
            raise ValueError("X has 0 sample(s), while a minimum of 1 is required.")
        return views if is_lazy(views) else check_values(views)

    def _map_blocks(self, function: RowFunction, views: Views) -> np.ndarray:
        """Stack ``function`` of each block of rows, which it gets checked and in memory."""
        if self._used_columns_ is not None:
            function = partial(_on_used_columns, function, self._used_columns_)
        return map_blocks(function, views, "Placing rows", self.verbose)

    def _match_training_rows(self, views: Views) -> np.ndarray:
        """Return the first training row that equals each of these checked rows, or -1."""
        return find_first_copies(fingerprint_rows(views), self._fingerprints_)

    def _place_block(self, views: Views) -> np.ndarray:
        leaves = self._match_training_rows(views)
        unseen = np.flatnonzero(leaves < 0)
        if len(unseen):
            leaves[unseen] = self._nearest_leaves(select_rows(views, unseen))
        return leaves

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def place_rows(model: FeatureTreeEstimator, X: Any) -> tuple[np.ndarray, RowKeys]:
    """Return each row's leaf and name. In the whole training set, copies keep their own leaves."""
    views = model._check_new_views(X)
    if len(views) == model.n_leaves_:
        prints = model._map_blocks(fingerprint_rows, views)
        given, known = (np.argsort(p, kind="stable") for p in (prints, model._fingerprints_))
        if np.array_equal(prints[given], model._fingerprints_[known]):
            return known[np.argsort(given)], row_keys(views)
    return model._map_blocks(model._place_block, views), row_keys(views)


def leaf_keys(model: Any, tree: Dendrogram) -> RowKeys:
    """Return what labels are matched to: the tree's names, and the index of the fitted frame."""
    model = final_estimator(model)
    numbers = getattr(final_estimator(getattr(model, "estimator_", model)), "_row_numbers_", None)
    fits = numbers is not None and len(numbers) == tree.n_leaves
    return RowKeys(tree.names, numbers if fits else None)


def check_training_rows(model: FeatureTreeEstimator, X: Any) -> Views:
    """Return ``X`` as checked views in memory, if it is what the model was fitted on."""
    views = check_values(gather(model._check_new_views(X)))
    if not np.array_equal(model._map_blocks(fingerprint_rows, views), model._fingerprints_):
        raise ValueError("X must be the rows that the estimator was fitted on, in that order.")
    return views


def _on_used_columns(function: RowFunction, used: UsedColumns, views: Views) -> np.ndarray:
    return function(narrow_views(views, used))
