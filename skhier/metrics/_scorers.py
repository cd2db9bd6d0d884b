"""Dendrogram purity in the form that scikit-learn's searches call."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.estimator import last_step
from .._base.feature_estimator import FeatureTreeEstimator, leaf_keys, place_rows
from .._input.labels import read_levels
from .._input.matrices import is_table
from .._tree.convert import as_dendrogram
from .._tree.dendrogram import Dendrogram
from ._purity import level_purity


def dendrogram_purity(estimator: Any, X: Any, y: Any = None, *, average: str = "micro") -> float:
    """Score a fitted estimator by dendrogram purity. Pass it to a search as ``scoring``.

    The rows of ``X`` are placed in the fitted tree, as by ``predict``, and the tree that this
    induces on them is scored. For the training rows, in any order, that is the fitted tree.

    Parameters
    ----------
    estimator : estimator of skhier, or a Pipeline or search that ends in one
        Already fitted.
    X : views, or comparisons
        Training rows, held-out rows or a mix. Comparisons are not read.
    y : array-like, Series or dict
        One label per row of ``X``; for an estimator of comparisons, one per object. Several
        columns are levels, and rows without a label are left out.
    average : {"micro", "macro"}, default="micro"
        "macro" counts each class the same. For a search, bind it with ``functools.partial``.

    Returns
    -------
    float
        From 0 to 1. If the rows are all of one class, or no two are, every tree is as good as
        any other: the result is 1, with a warning.

    See Also
    --------
    dendrogram_purity_score : The metric, for any tree.
    make_purity_scorer : For searches over comparisons.

    Examples
    --------
    >>> from skhier import MHC
    >>> model = MHC().fit([[9, 1], [8, 1], [1, 9], [1, 8]])
    >>> dendrogram_purity(model, [[7, 2], [2, 7], [9, 2], [2, 9]], ["a", "b", "a", "b"])
    1.0
    """
    model, X = last_step(estimator, X)
    tree = as_dendrogram(model)
    if not hasattr(model, "dendrogram_"):
        raise TypeError(
            f"{type(model).__name__} cannot place rows in its tree. Score its training rows with "
            "dendrogram_purity_score(y, estimator), or search with make_purity_scorer(y)."
        )
    if not isinstance(model, FeatureTreeEstimator):
        return _purity_or_warn(read_levels(y, tree.n_leaves, tree.names, "y"), tree, average)
    leaves, names = place_rows(model, X)
    levels = read_levels(y, len(leaves), names, "y")
    return _purity_or_warn(levels, tree.induced_tree(leaves) if len(leaves) > 1 else tree, average)


def make_purity_scorer(labels: Any) -> Callable[..., float]:
    """Return a scorer that holds the labels and scores the fitted tree itself.

    A search hands its scorer one label per row of ``X``. Comparisons have one label per object
    instead, so bind the labels here and call the search's ``fit`` without ``y``.

    Parameters
    ----------
    labels : array-like, Series or dict
        One label per leaf. A dict or a Series is matched to named leaves by name.

    Returns
    -------
    callable
        ``scorer(estimator, X, y=None)``, which reads neither ``X`` nor ``y``.

    Examples
    --------
    >>> from skhier import QuadrupletAL
    >>> triplets = [[0, 1, 2], [1, 0, 3], [2, 3, 0], [3, 2, 1]]
    >>> scorer = make_purity_scorer(["cat", "cat", "dog", "dog"])
    >>> scorer(QuadrupletAL().fit(triplets), triplets)
    1.0
    """
    return _BoundPurity(labels)


class _BoundPurity:
    """A class rather than a closure, so that a fitted search can be pickled."""

    def __init__(self, labels: Any) -> None:
        # A search turns a scorer's error into NaN, so find what can be found now.
        values = list(labels.values()) if isinstance(labels, dict) else labels
        values = np.asarray(values) if is_table(values) else values
        if (read_levels(values, 0 if values is None else len(values), None, "labels") < 0).all():
            raise ValueError("labels holds no label: every entry is None, NaN or empty.")
        self.labels = labels

    def __call__(self, estimator: Any, X: Any = None, y: Any = None) -> float:
        tree = as_dendrogram(estimator)
        keys = leaf_keys(estimator, tree)
        return _purity_or_warn(read_levels(self.labels, tree.n_leaves, keys, "labels"), tree)

    def __repr__(self) -> str:
        return f"make_purity_scorer(<{len(self.labels)} labels>)"


def _purity_or_warn(levels: np.ndarray, tree: Dendrogram, average: str = "micro") -> float:
    """Return the mean purity of the levels, where one that no tree could get wrong counts as 1."""
    purities = np.ones(len(levels))
    for level, classes in enumerate(levels):
        n_classes, n_labelled = classes.max() + 1, np.count_nonzero(classes >= 0)
        if n_labelled == 0:
            raise ValueError("None of the scored rows has a label.")
        if 1 < n_classes < n_labelled:
            purities[level] = level_purity(classes, tree, average)
            continue
        problem = "are all of one class" if n_classes == 1 else "are each of a different class"
        warnings.warn(
            f"The {n_labelled} scored rows {problem}, so purity is 1 for any tree. Default folds "
            "do not shuffle: use cv=KFold(shuffle=True) with large folds, or cv=AllRows().",
            stacklevel=3,
        )
    return float(purities.mean())
