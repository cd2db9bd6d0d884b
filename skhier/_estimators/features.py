"""What CMHHC, HypHC and MHC share: views in, and new rows placed in the fitted tree."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._input.gate import check_views
from .._input.views import Views
from .base import TreeEstimator


class FeatureTreeEstimator(TreeEstimator):
    """A tree over rows of features. Subclasses write ``_fit`` and ``_nearest_leaves``."""

    view_sizes: Sequence[int] | None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the tree.

        Parameters
        ----------
        X : Views, list or dict of matrices, MuData, DataFrame or matrix
            The views, dense or sparse, with one row per object.
        y : ignored
        """
        with self._fitting() as twin:
            twin._fit(twin._check_fit_views(X))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return, for each row, the label of the leaf at which it is placed in the tree."""
        check_is_fitted(self)
        return self.labels_[self._nearest_leaves(self._check_new_views(X))]

    def _fit(self, views: Views) -> None:
        """Check the parameters, build the tree and call ``_set_tree``."""
        raise NotImplementedError

    def _nearest_leaves(self, views: Views) -> np.ndarray:
        """Return the most similar training row for each of these checked rows."""
        raise NotImplementedError

    def _check_fit_views(self, X: Any) -> Views:
        views = check_views(X, self.view_sizes)
        if len(views) < 2:
            raise ValueError(f"A tree needs at least 2 rows; got {len(views)} sample(s).")
        self._check_n_clusters(len(views))
        self.n_features_in_ = views.shape[1]
        self.view_names_ = views.view_names
        self.view_sizes_ = views.view_sizes
        return views

    def _check_new_views(self, X: Any) -> Views:
        views = check_views(X, self.view_sizes)
        if views.view_sizes != self.view_sizes_:
            raise ValueError(f"X has views of widths {views.view_sizes}, not {self.view_sizes_}.")
        return views

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
