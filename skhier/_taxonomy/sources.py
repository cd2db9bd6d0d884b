"""Fit the wrapped estimator, and find the rows that its tree was built from."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._base.estimator import last_step
from .._base.feature_estimator import FeatureTreeEstimator, place_rows
from .._cmhhc.estimator import CMHHC, Reading, fit_and_read
from .._input.annotated import is_annotated
from .._input.blocks import scan
from .._input.frames import row_names_of
from .._input.matrices import is_table
from .._input.pairing import find_rows
from .._input.validation import as_views
from .._input.views import Views, replace_views, row_keys
from .._quadruplet.coordinates import locate_objects
from .._tree.convert import as_dendrogram, final_estimator
from .._tree.dendrogram import Dendrogram
from .branches import reorder_leaves

_NOT_THE_SAME = "X must be the rows that the tree was built from"
# A transformer may round otherwise in fit than in transform, so this share of rows may be astray.
_MOST_ASTRAY = 0.02


def choose_estimator(estimator: Any) -> Any:
    """Return what builds the tree, or None if ``estimator`` is a tree already."""
    if estimator is None:
        return CMHHC(random_state=0)
    return estimator if hasattr(estimator, "fit") else None


def fit_tree(estimator: Any, X: Any, fit_params: dict[str, Any]) -> tuple[Any, Dendrogram, Reading]:
    """Return the fitted model or None, its tree, and the rows, to which the leaves are matched."""
    model, reading = choose_estimator(estimator), None
    if type(model) is CMHHC:
        reading = fit_and_read(model := clone(model), X, **fit_params)
        tree = model.dendrogram_
    else:
        model, tree = _fit_any(estimator, X, fit_params)
    if reading is None:
        given = {name.rpartition("__")[2]: value for name, value in fit_params.items()}
        views, prints = scan(_read_training_views(model, tree, X, given))
        reading = Reading(views, prints, None, _read_vectors(model, views))
    if model is None or isinstance(estimator, FrozenEstimator):
        tree = _match_leaves(model, tree, *reading[:2])
    elif tree.names is None and reading.views.row_names:  # scikit-learn's steps keep none
        tree = reorder_leaves(tree, np.arange(tree.n_leaves), reading.views.row_names)
    return model, tree, reading


def _fit_any(estimator: Any, X: Any, fit_params: dict[str, Any]) -> tuple[Any, Dendrogram]:
    """Return a fitted clone, the model inside a ``FrozenEstimator`` or None, and the tree."""
    if isinstance(estimator, FrozenEstimator):
        return estimator.estimator, as_dendrogram(estimator.estimator)
    if (model := choose_estimator(estimator)) is None:
        if not isinstance(estimator, Dendrogram | np.ndarray | list | pd.DataFrame):
            raise TypeError(
                "estimator must be one of skhier's estimators, a Pipeline that ends in one, a "
                "FrozenEstimator, a Dendrogram or a linkage matrix; "
                f"got {type(estimator).__name__}."
            )
        if unused := set(fit_params) - {"known"}:
            raise TypeError(f"The tree is given, so there is no fit to take {min(unused)}=.")
        return None, as_dendrogram(estimator)
    if isinstance(model, Pipeline) and is_table(X):
        fit_params = {
            name: _in_order_of(X, value) if name.endswith("known") else value
            for name, value in fit_params.items()
        }
    if isinstance(model, Pipeline) and not get_config()["enable_metadata_routing"]:
        last = model.steps[-1][0]
        fit_params = {k if "__" in k else f"{last}__{k}": v for k, v in fit_params.items()}
    model = clone(model).fit(X, **fit_params)
    return model, as_dendrogram(model)


def _in_order_of(X: Any, labels: Any) -> Any:
    """Pair labels with the index of ``X`` now, since a step that returns arrays will drop it."""
    is_indexed = is_table(labels) and labels.index.is_unique and labels.index.isin(X.index).all()
    return labels.reindex(X.index).to_numpy() if is_indexed else labels


def reads_comparisons(model: Any) -> bool:
    """Whether the fitted model's rows were judgments rather than objects."""
    return hasattr(final_estimator(model), "object_names_")


def has_features(model: Any) -> bool:
    """Whether the columns that the fitted model saw describe the objects."""
    if model is None:
        return True
    return not (reads_comparisons(model) or get_tags(final_estimator(model)).input_tags.pairwise)


def _read_vectors(model: Any, views: Views) -> np.ndarray | None:
    """Return the rows' learned vectors, if the model has any."""
    model = final_estimator(model)
    return np.asarray(model.transform(views)) if isinstance(model, CMHHC) else None


def _read_training_views(model: Any, tree: Dendrogram, X: Any, given: dict[str, Any]) -> Views:
    """Return one row for each leaf of the tree."""
    model, last = last_step(model, X)
    if reads_comparisons(model):
        return locate_objects(model, last, given.get("responses"), given.get("raters"))
    views = as_views(last if has_features(model) else [last], getattr(model, "view_sizes", None))
    if len(views) != tree.n_leaves:
        raise ValueError(f"{_NOT_THE_SAME}: it has {len(views)} rows, not {tree.n_leaves}.")
    return restore_row_names(views, X)


def restore_row_names(views: Views, X: Any) -> Views:
    """Give the views the index of ``X``, if a step that returns bare arrays has dropped it."""
    if views.row_names is None and is_table(X) and len(X) == len(views):
        return replace_views(views, row_names=row_names_of(X.index))
    return views


def _match_leaves(model: Any, tree: Dendrogram, views: Views, prints: np.ndarray) -> Dendrogram:
    """Return a tree that was built earlier, with its leaves in the order and names of the rows.

    Rows are matched by name. Those that an estimator knows by their values are matched by these.
    """
    n, model = len(views), final_estimator(model)
    leaves = find_rows(tree.names, n, row_keys(views), "The tree")
    if isinstance(model, FeatureTreeEstimator):
        found = place_rows(model, views)[0]
        if leaves is None and not (tree.names and views.row_names) and len(set(found)) == n:
            leaves = found
        by_leaf = prints if leaves is None else prints[np.argsort(leaves)]
        if (astray := by_leaf[found] != prints).mean() > _MOST_ASTRAY:
            raise ValueError(f"{_NOT_THE_SAME}, but row {astray.argmax()} is not.")
    if leaves is not None and len(set(leaves)) < n:
        raise ValueError(f"{_NOT_THE_SAME}, but some of its names repeat.")
    return reorder_leaves(tree, np.arange(n) if leaves is None else leaves, views.row_names)


def prepare_new_rows(model: Any, X: Any) -> Any:
    """Return ``X`` as it reaches the last step of the fitted model."""
    if reads_comparisons(model):
        raise ValueError(
            "This taxonomy was built from comparisons, so it has no features to go by. Add the "
            "new objects' comparisons and fit again."
        )
    return last_step(model, X)[1]


def read_maps(X: Any, n_rows: int) -> dict[str, np.ndarray]:
    """Return the first two columns of each entry of ``obsm`` that has two or three."""
    entries = X.obsm.items() if is_annotated(X) else ()
    arrays = {key: np.asarray(v) for key, v in entries if v.shape in ((n_rows, 2), (n_rows, 3))}
    return {k: v[:, :2].astype(np.float32) for k, v in arrays.items() if v.dtype.kind == "f"}
