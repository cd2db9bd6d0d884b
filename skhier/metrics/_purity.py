"""Dendrogram purity."""

from typing import Any

import numpy as np

from .._base.feature_estimator import leaf_keys
from .._input.labels import read_levels
from .._input.parameters import check_option
from .._jit import kernel
from .._tree.convert import as_dendrogram
from .._tree.dendrogram import Dendrogram


def dendrogram_purity_score(y: Any, tree: Any, *, average: str = "micro") -> float:
    """Measure how well a tree keeps each class together, from 0 to 1.

    Take two distinct leaves of one class, and that class's share of the leaves under their
    lowest common ancestor. Purity is the mean of that share over all such pairs [1]_. It is 1
    exactly when every class is a subtree, and heights play no part.

    Parameters
    ----------
    y : array-like of shape (n,) or (n, n_levels), Series, DataFrame or dict
        One class per leaf, of any type. With a column for each level of a taxonomy, the result
        is the mean over the levels. A leaf whose label is None, NaN or "" is left out of that
        level. If the leaves have names, labels that are indexed by them are matched by name.
    tree : Dendrogram, fitted estimator, linkage matrix or array of children
        Trees from SciPy and from ``AgglomerativeClustering`` are welcome.
    average : {"micro", "macro"}, default="micro"
        "micro" counts every pair the same, so large classes decide the result. "macro" is the
        mean of each class's own purity: choose it when rare classes matter. Classes of one leaf
        have no pair, and count in neither.

    Returns
    -------
    float

    Notes
    -----
    O(n log n) time and O(n) memory, whatever the tree's depth and the number of classes.

    References
    ----------
    .. [1] Heller and Ghahramani, "Bayesian hierarchical clustering", ICML 2005.
       https://doi.org/10.1145/1102351.1102389

    Examples
    --------
    >>> children = [[0, 1], [2, 3], [4, 5]]
    >>> dendrogram_purity_score(["a", "a", "b", "b"], children)
    1.0
    >>> dendrogram_purity_score(["a", "b", "a", "b"], children)
    0.5
    """
    model, tree = tree, as_dendrogram(tree)
    levels = read_levels(y, tree.n_leaves, leaf_keys(model, tree), "y")
    for level, classes in enumerate(levels):
        if classes.max() + 1 == np.count_nonzero(classes >= 0):
            where = f"column {level} of y" if len(levels) > 1 else "y"
            fault = "differs" if classes.max() >= 0 else "is missing"
            raise ValueError(
                f"Purity needs two leaves of one class, but every label in {where} {fault}."
            )
    return float(np.mean([level_purity(classes, tree, average) for classes in levels]))


def level_purity(classes: np.ndarray, tree: Dendrogram, average: str) -> float:
    """Return the purity for classes that are numbered from 0, with -1 for no label."""
    check_option("average", average, ("micro", "macro"))
    if classes.min() < 0:
        labelled = np.flatnonzero(classes >= 0)
        classes, tree = classes[labelled], tree.induced_tree(labelled)
    # Line each class up from left to right. Every merge with that class on both sides is then
    # the meeting point of exactly one pair of neighbours in the line.
    line = tree.leaf_order[np.argsort(classes[tree.leaf_order], kind="stable")]
    same_class = classes[line[:-1]] == classes[line[1:]]
    merges = np.where(same_class, tree.lowest_common_ancestors(line[:-1], line[1:]), tree.n_leaves)
    on_left = _reach_back(merges)[same_class]
    on_right = _reach_back(merges[::-1].copy())[::-1][same_class]
    shares = (on_left + on_right) / tree.sizes[merges[same_class]]
    n_pairs = on_left * on_right
    if average == "macro":
        owners = classes[line[1:]][same_class]
        n_pairs = n_pairs / np.bincount(owners, n_pairs)[owners]
    return float(np.average(shares, weights=n_pairs))


@kernel
def _reach_back(merges: np.ndarray) -> np.ndarray:
    """For each entry, the distance back to the last one that is no smaller, or past the start."""
    reach = np.empty(len(merges), np.intp)
    for position in range(len(merges)):
        before = position - 1
        while before >= 0 and merges[before] < merges[position]:
            before -= reach[before]
        reach[position] = position - before
    return reach
