"""Dasgupta's cost."""

from typing import Any

import numpy as np

from .._input.matrices import as_matrix
from .._tree.across import sum_across
from .._tree.convert import as_dendrogram


def dasgupta_cost(similarities: Any, tree: Any) -> float:
    """Return Dasgupta's cost of a tree. Lower is better, and no labels are needed.

    The cost [1]_ is ``sum(similarities[i, j] * size(i, j) for i < j)``, where ``size`` is the
    number of leaves under the pair's lowest common ancestor. So a cheap tree joins similar leaves
    early. The HypHC paper sums over ordered pairs, and its figures are twice this.

    Parameters
    ----------
    similarities : array-like or sparse matrix of shape (n, n)
        In the order of the leaves. The diagonal is ignored, and a pair whose two entries differ
        counts with their mean.
    tree : Dendrogram, fitted estimator, linkage matrix or array of children
        The tree to score. Its heights play no part.

    Returns
    -------
    float

    Notes
    -----
    O(n^2) time for a dense matrix, which is read in blocks, and O(n + nnz log n) for a sparse one.

    References
    ----------
    .. [1] Dasgupta, "A cost function for similarity-based hierarchical clustering", STOC 2016.
       https://arxiv.org/abs/1510.05043

    Examples
    --------
    >>> similarities = [[0, 5, 1], [5, 0, 1], [1, 1, 0]]
    >>> dasgupta_cost(similarities, [[0, 1], [3, 2]])
    16.0
    >>> dasgupta_cost(similarities, [[0, 2], [3, 1]])
    20.0
    """
    tree, matrix = as_dendrogram(tree), as_matrix(similarities, "similarities")
    if matrix.shape != (tree.n_leaves, tree.n_leaves):
        raise ValueError(
            f"similarities must have one row and one column for each of the {tree.n_leaves} "
            f"leaves; got shape {matrix.shape}."
        )
    weights = sum_across(matrix, tree.children)
    if not np.isfinite(weights).all():
        raise ValueError("similarities contains NaN or infinity, or values too large to add up.")
    return float(weights @ tree.sizes)
