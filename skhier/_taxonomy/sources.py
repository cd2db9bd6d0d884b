"""Fit the wrapped estimator, and find the views that its tree was built from."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._base.estimator import last_step
from .._input.blocks import gather
from .._input.fingerprints import find_first_copies, fingerprint_rows
from .._input.gate import as_views, check_values
from .._input.judgments import check_comparisons, check_range
from .._input.responses import number_raters
from .._input.schema import Schema, conform_views
from .._input.views import Views
from .._tree.convert import as_dendrogram, final_estimator

_NOT_THE_SAME = "X must be what the frozen estimator was fitted on, in the same order"


def fit_estimator(estimator: Any, X: Any, fit_params: dict[str, Any]) -> Any:
    """Return a fitted clone, or the model inside a ``FrozenEstimator``."""
    if isinstance(estimator, FrozenEstimator):
        return estimator.estimator
    if not hasattr(estimator, "fit"):
        raise TypeError(
            "estimator must be one of skhier's estimators, a Pipeline that ends in one, or a "
            f"FrozenEstimator; got {type(estimator).__name__}."
        )
    if isinstance(estimator, Pipeline) and not get_config()["enable_metadata_routing"]:
        last = estimator.steps[-1][0]
        fit_params = {k if "__" in k else f"{last}__{k}": v for k, v in fit_params.items()}
    return clone(estimator).fit(X, **fit_params)


def reads_comparisons(model: Any) -> bool:
    """Whether the fitted model's rows were judgments rather than objects."""
    return hasattr(final_estimator(model), "object_names_")


def has_features(model: Any) -> bool:
    """Whether the columns that the fitted model saw describe the objects."""
    return not (reads_comparisons(model) or get_tags(final_estimator(model)).input_tags.pairwise)


def read_training_views(model: Any, X: Any, fit_params: dict[str, Any]) -> Views:
    """Return one checked row for each leaf of the fitted model's tree."""
    model, X = last_step(model, X)
    tree = as_dendrogram(model)
    if reads_comparisons(model):
        given = {name.rpartition("__")[2]: value for name, value in fit_params.items()}
        return Views([_similarities(model, X, given.get("responses"), given.get("raters"))])
    views = as_views(X if has_features(model) else [X], getattr(model, "view_sizes", None))
    views = check_values(gather(views))
    if len(views) != tree.n_leaves:
        raise ValueError(f"{_NOT_THE_SAME}: it has {len(views)} rows, not {tree.n_leaves}.")
    return views


def check_same_rows(model: Any, views: Views) -> None:
    """Raise unless a model that was fitted earlier finds each row at the leaf of its number."""
    model = final_estimator(model)
    if hasattr(model, "predict"):
        prints = fingerprint_rows(views)
        moved = model.predict(views) != model.labels_[find_first_copies(prints, prints)]
        if moved.mean() > 0.02:  # a transformer may round differently in fit and in transform
            raise ValueError(f"{_NOT_THE_SAME}, but row {moved.argmax()} is not.")


def read_new_views(model: Any, X: Any, schema: Schema) -> Views:
    """Return ``X`` as checked views like those of the fit."""
    if reads_comparisons(model):
        raise ValueError(
            "This taxonomy was built from comparisons, so it has no features to go by. Add the "
            "new objects' comparisons and fit again."
        )
    views = conform_views(last_step(model, X)[1], schema, "Taxonomy")
    if len(views) == 0:
        raise ValueError("X has 0 sample(s), while a minimum of 1 is required.")
    return check_values(gather(views))


def _similarities(model: Any, X: Any, responses: Any, raters: Any) -> np.ndarray:
    """Return each pair's wins minus its losses, over the root of its number of comparisons."""
    comparisons, n = check_comparisons(X, responses), model.n_leaves_
    rows, weights = comparisons.quadruplets, abs(comparisons.signs).astype(np.float64)
    if comparisons.names is None:
        check_range(rows, n, f"the tree has {n} leaves")
    else:
        leaves = pd.Index(model.object_names_ or ()).get_indexer(comparisons.names)
        if leaves.min() < 0:
            raise ValueError(f"{_NOT_THE_SAME}, but it has {comparisons.names[leaves.argmin()]!r}.")
        rows = leaves[rows]
    if raters is not None:
        rater, ids = number_raters(raters, len(rows), "raters")
        weights *= np.array([model.rater_weights_.get(name, 1.0) for name in ids])[rater]
    wins, losses = (
        sparse.coo_array((weights, pairs.T), (n, n)).toarray() for pairs in np.hsplit(rows, 2)
    )
    net, asked = wins - losses, wins + losses
    similarities = (net + net.T) / np.sqrt(asked + asked.T).clip(1)
    np.fill_diagonal(similarities, similarities.max(axis=1))  # an object is most like itself
    return similarities
