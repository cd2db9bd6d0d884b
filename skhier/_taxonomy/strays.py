"""Strays: the rows of twigs that are too small or too faint to be groups."""

import numpy as np
from scipy.spatial.distance import cdist

from .splits import Splits
from .sums import group_means

# A stray goes against the tree if its squared distance to a group is this many times smaller.
# Lower overrules the tree more often.
_CLEARLY_NEARER = 2
# Most rows of a group with less support look like those of other groups. Higher gives fewer groups.
_LEAST_SUPPORT = 0.5


def shed_twigs(splits: Splits, points: np.ndarray, min_size: int) -> Splits:
    """Lower each end past the twigs at its top that clearly lie elsewhere, which become strays.

    A neighbour graph ties a rare group to the nearest rows of a common one, however far they are.
    """
    tree, sides = splits.tree, splits.sides.copy()
    n, sizes, means = tree.n_leaves, tree.layout.sizes, group_means(points, splits.labels)
    for own, end in enumerate(splits.ends):
        node = end
        while sizes[node] > min_size:
            twig, node = sorted(tree.children[node - n], key=sizes.__getitem__)
            if not sizes[twig] < min_size <= sizes[node]:
                break
            squares = ((points[tree.leaves(twig)].mean(axis=0) - means) ** 2).sum(axis=1)
            if squares[own] > _CLEARLY_NEARER * squares.min():
                sides[splits.sides == end] = node
    return Splits(tree, sides, splits.tops, splits.parents)


def assign_rows(splits: Splits, points: np.ndarray) -> np.ndarray:
    """Return each row's finest group.

    A stray joins the nearest group below where it hangs, unless another is clearly nearer.
    """
    labels, means = splits.labels.copy(), group_means(points, splits.labels)
    for top, is_below in zip(splits.tops[::-1], splits.ends_under(splits.tops[::-1]), strict=True):
        rows = splits.tree.leaves(top)
        strays = rows[labels[rows] < 0]
        squares = cdist(points[strays], means, "sqeuclidean")
        labels[strays] = (squares / np.where(is_below, _CLEARLY_NEARER, 1)).argmin(axis=1)
    return labels
