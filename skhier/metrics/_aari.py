"""The averaged adjusted Rand index."""

from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

from .._base.feature_estimator import leaf_keys
from .._input.labels import read_levels
from .._tree.convert import as_dendrogram


def aari(true_levels: Any, tree: Any) -> float:
    """Measure how well a tree's cuts recover several true levels of grouping.

    Each level is compared with the cut into as many groups, by the adjusted Rand index, and
    the indices are averaged [1]_. The result is 1 for a perfect tree and near 0 by chance.

    Parameters
    ----------
    true_levels : array-like of shape (n, n_levels) or (n,)
        One labelling of the leaves per column. Leaves without a label are left out.
    tree : Dendrogram, fitted estimator, linkage matrix or array of children
        The tree to score. The order of its merges decides the cuts.

    Returns
    -------
    float

    Notes
    -----
    O(n log n) time per level.

    References
    ----------
    .. [1] Ghoshdastidar, Perrot and von Luxburg, "Foundations of comparison-based hierarchical
       clustering", NeurIPS 2019. https://arxiv.org/abs/1811.00928

    Examples
    --------
    >>> levels = [[0, 0], [0, 0], [0, 1], [1, 2]]
    >>> aari(levels, [[0, 1], [2, 4], [3, 5]])
    1.0
    """
    model, tree = tree, as_dendrogram(tree)
    indices = []
    for truth in read_levels(true_levels, tree.n_leaves, leaf_keys(model, tree), "true_levels"):
        labelled = np.flatnonzero(truth >= 0)
        if len(labelled) < 2:
            raise ValueError("Each column of true_levels needs at least two labels.")
        groups = tree.induced_tree(labelled).cut(truth.max() + 1)
        indices.append(adjusted_rand_score(truth[labelled], groups))
    return float(np.mean(indices))
