"""Refit an estimator to a random part of the rows or the answers that it was fitted on."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from .._base.feature_estimator import FeatureTreeEstimator, check_training_rows, place_rows
from .._input.comparison_table import Names
from .._input.judgments import check_comparisons, check_range
from .._input.labels import check_labels
from .._input.pairing import RowNames, follow_frame
from .._input.responses import number_raters
from .._input.views import Views, row_keys
from .._quadruplet.base import ComparisonTreeEstimator, had_responses
from .._tree.dendrogram import Dendrogram

# The share of the rows of features, or of their groups, in each refit. Lower is a harder test.
_SHARE_OF_ROWS = 0.8


class TrainingRows(NamedTuple):
    """Rows of features, with the group of each."""

    template: Any
    views: Views
    groups: np.ndarray

    @classmethod
    def of(cls, model: FeatureTreeEstimator, X: Any, groups: Any) -> Self:
        """Check that ``X`` is what the model was fitted on."""
        if get_tags(model).input_tags.pairwise:
            raise ValueError("branch_support resamples rows of features, not a precomputed matrix.")
        views = check_training_rows(model, X)
        template = clone(model).set_params(view_sizes=None, n_clusters=1, verbose=False)
        return cls(
            template, views, _number_groups(groups, np.ones(len(views), bool), row_keys(views))
        )

    def resample(self, rng: np.random.Generator) -> Dendrogram:
        """Fit most of the rows, and place the others in their tree."""
        drawn = _draw_groups(self.groups, _SHARE_OF_ROWS, rng)
        if drawn.sum() < 2:
            drawn[rng.choice(np.flatnonzero(~drawn))] = True
        model = clone(self.template)
        if hasattr(model, "random_state"):
            model.set_params(random_state=int(rng.integers(2**31 - 1)))
        model.fit(self.views[drawn])
        leaves = np.cumsum(drawn) - 1
        if not drawn.all():
            leaves[~drawn] = place_rows(model, self.views[~drawn])[0]
        return model.dendrogram_.induced_tree(leaves)


class Study(NamedTuple):
    """Ordered comparisons of indices, with the weight and the group of each."""

    template: Any
    rows: np.ndarray
    weights: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(
        cls, model: ComparisonTreeEstimator, X: Any, responses: Any, raters: Any, groups: Any
    ) -> Self:
        """Check that ``X`` is what the model was fitted on, and keep the answers that count."""
        check_is_fitted(model)
        if responses is None and had_responses(model):
            raise ValueError("The estimator was fitted with responses: pass them here too.")
        (rows, signs, names), n = check_comparisons(X, responses), model.n_leaves_
        if names != model.object_names_:
            raise ValueError("X must be the comparisons of the fit, but it names other objects.")
        check_range(rows, n, f"the tree has {n} leaves")
        raters, groups = follow_frame(X, raters, "raters"), follow_frame(X, groups, "groups")
        weights = _fitted_weights(model, groups if raters is None else raters, len(rows))
        used = (signs != 0) & (weights > 0)
        if not used.any():
            raise ValueError("Every answer is a tie, so there is nothing to resample.")
        template = numbered_clone(model, n, names)
        return cls(template, rows[used], weights[used], _number_groups(groups, used))

    def resample(self, rng: np.random.Generator) -> Dendrogram:
        """Fit half of the groups."""
        return self.refit(_draw_groups(self.groups, 0.5, rng), rng)

    def refit(self, drawn: np.ndarray, rng: np.random.Generator) -> Dendrogram:
        """Fit the drawn rows. One of weight w takes part with the chance w."""
        kept = drawn & (rng.random(len(drawn)) < self.weights)
        return clone(self.template).fit(self.rows[kept if kept.any() else drawn]).dendrogram_

    def toss_coins(self, rng: np.random.Generator) -> Self:
        """Return a study with the same questions and random answers."""
        is_turned = rng.random((len(self.rows), 1)) < 0.5
        return self._replace(rows=np.where(is_turned, self.rows[:, [2, 3, 0, 1]], self.rows))


def numbered_clone(estimator: Any, n_objects: int, names: Names) -> Any:
    """Return an unfitted copy that takes indices and keeps every object, whichever rows it gets."""
    template = clone(estimator).set_params(n_objects=n_objects, n_clusters=1, verbose=False)
    if not isinstance(getattr(estimator, "init", ""), str):
        template.set_params(init=check_labels(estimator.init, n_objects, names, "init"))
    return template


def _fitted_weights(model: ComparisonTreeEstimator, raters: Any, n_rows: int) -> np.ndarray:
    known = model.rater_weights_
    if min(known.values(), default=1) == 1:
        return np.ones(n_rows)
    if raters is not None:
        rater, ids = number_raters(raters, n_rows, "raters")
        if set(ids) == set(known):
            return np.array([known[who] for who in ids])[rater]
    raise ValueError("The estimator was fitted with raters: pass the same here as raters=.")


def _number_groups(groups: Any, used: np.ndarray, keys: RowNames = None) -> np.ndarray:
    if groups is None:
        return np.arange(used.sum())
    given = check_labels(groups, len(used), keys, "groups")
    ids, numbers = np.unique(given[used], return_inverse=True)
    if len(ids) < 2:
        raise ValueError("groups must hold at least two groups, or there is nothing to resample.")
    return numbers


def _draw_groups(groups: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Mark the rows of a random share of the groups, without replacement."""
    n_groups = groups.max() + 1
    return np.isin(groups, rng.permutation(n_groups)[: max(1, int(share * n_groups))])
