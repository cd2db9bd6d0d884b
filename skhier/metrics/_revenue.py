"""Scores of a tree against comparisons."""

from typing import Any

import numpy as np

from .._input.judgments import Comparisons, check_comparisons, check_range
from .._tree.convert import as_dendrogram
from .._tree.dendrogram import Dendrogram


def comparison_revenue(X: Any, tree: Any, *, responses: Any = None) -> int:
    """Return the revenue of a tree on comparisons. Higher is better.

    The sum, over the answers "i and j are more alike than k and l", of ``T(k, l) - T(i, j)``,
    where ``T`` counts the leaves under a pair's lowest common ancestor [1]_. Every repeat counts,
    and ties add nothing. It takes O(n + m log n) time for m comparisons of n objects.

    Parameters
    ----------
    X : array-like or DataFrame of shape (m, 3) or (m, 4)
        Triplets or quadruplets of leaf indices, or of the tree's names.
    tree : Dendrogram, fitted estimator, linkage matrix or array of children
        The tree to score.
    responses : array-like of shape (m,), optional
        Booleans or signs that say whether each row holds.

    Returns
    -------
    int

    References
    ----------
    .. [1] Mandal, Perrot and Ghoshdastidar, "A revenue function for comparison-based hierarchical
       clustering", TMLR 2023. https://arxiv.org/abs/2211.16459

    Examples
    --------
    >>> comparison_revenue([[0, 1, 2], [2, 3, 0], [0, 3, 1]], [[0, 1], [2, 3], [4, 5]])
    2
    """
    return int(_margins(check_comparisons(X, responses), as_dendrogram(tree)).sum())


def comparison_agreement(X: Any, tree: Any, *, responses: Any = None) -> float:
    """Return the share of comparisons that a tree agrees with, from 0 to 1.

    An answer agrees when the lowest common ancestor of its closer pair has fewer leaves than that
    of its farther pair. Equal sizes count one half, so chance is 0.5. Tied answers are left out.
    It takes O(n + m log n) time for m comparisons of n objects.

    Parameters
    ----------
    X : array-like or DataFrame of shape (m, 3) or (m, 4)
        Triplets or quadruplets of leaf indices, or of the tree's names.
    tree : Dendrogram, fitted estimator, linkage matrix or array of children
        The tree to score.
    responses : array-like of shape (m,), optional
        Booleans or signs that say whether each row holds.

    Returns
    -------
    float

    Examples
    --------
    >>> comparison_agreement([[0, 1, 2], [0, 2, 3]], [[0, 1], [2, 3], [4, 5]])
    0.75
    """
    return share_agreeing(check_comparisons(X, responses), as_dendrogram(tree))


def share_agreeing(comparisons: Comparisons, tree: Dendrogram, strict: bool = True) -> float:
    """The agreement. Unless ``strict``, an answer about an object outside the tree is one half."""
    margins = _margins(comparisons, tree, strict)
    if len(margins) == 0:
        raise ValueError("Every answer is a tie, so there is nothing to agree with.")
    return float(np.sign(margins).mean() + 1) / 2


def _margins(comparisons: Comparisons, tree: Dendrogram, strict: bool = True) -> np.ndarray:
    """Leaves under the farther pair's ancestor minus those under the closer pair's."""
    n = tree.n_leaves
    if comparisons.names is not None:
        leaves = _find_leaves(comparisons, tree, strict)
    else:
        if strict:
            check_range(comparisons.quadruplets, n, f"the tree has {n} leaves")
        leaves = comparisons.decided
    known = (leaves < n).all(axis=1)
    i, j, k, l = leaves[known].T  # noqa: E741
    margins, meet = np.zeros(len(leaves), np.int64), tree.lowest_common_ancestors
    margins[known] = tree.sizes[meet(k, l)] - tree.sizes[meet(i, j)]
    return margins


def _find_leaves(comparisons: Comparisons, tree: Dendrogram, strict: bool) -> np.ndarray:
    if tree.names is None:
        raise ValueError("X holds names, but the tree has none. Pass leaf indices.")
    names = comparisons.names or ()
    leaf_of = {name: leaf for leaf, name in enumerate(tree.names)}
    leaves = np.array([leaf_of.get(name, tree.n_leaves) for name in names], np.int32)
    unknown = leaves[comparisons.quadruplets] == tree.n_leaves
    if unknown.any() and (strict or unknown.all()):
        row, place = np.argwhere(unknown)[0]
        name = names[comparisons.quadruplets[row, place]]
        raise ValueError(f"Row {row} of X holds {name!r}, which is no leaf of the tree.")
    return leaves[comparisons.decided]
