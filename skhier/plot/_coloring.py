"""Which colour each node of a tree gets."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_rgba_array
from numpy.typing import ArrayLike

from .._explorer.colors import encode_labels, palette
from .._input.parameters import check_integer
from .._tree.convert import final_estimator
from .._tree.dendrogram import Dendrogram
from ._style import GREY

_OWNING_SHARE = 2 / 3  # higher leaves more branches grey; it must stay above a half


class Coloring(NamedTuple):
    """Classes or groups on a tree. The last colour, which -1 picks, is grey."""

    owners: np.ndarray  # (2n - 1,) the class that each node belongs to, or -1
    colors: np.ndarray  # (n_classes + 1, 4) RGBA
    names: list[str]

    def of(self, nodes: np.ndarray) -> np.ndarray:
        """Return the nodes' colours."""
        return self.colors[self.owners[nodes]]


def color_tree(tree: Dendrogram, labels: ArrayLike | None, n_clusters: int | None) -> Coloring:
    """Colour by label if there are labels, else by the groups of a cut, by default the best."""
    if n_clusters is not None:
        check_integer("n_clusters", n_clusters, 1, tree.n_leaves)
    if labels is not None:
        codes, names = encode_labels(labels, tree.n_leaves, tree.names)
        owners = _dominant_classes(tree, codes)
    else:
        n_clusters = n_clusters or int(tree.rank_cuts(1)[0])
        owners = tree.cut(n_clusters)[tree.leaf_order][tree.layout.starts]
        owners[2 * tree.n_leaves - n_clusters :] = -1
        names = [f"group {group}" for group in range(n_clusters)]
    return Coloring(owners, to_rgba_array([*palette(len(names)), GREY]), names)


def chosen_cut(model: Any, labels: ArrayLike | None, n_clusters: int | None) -> int | None:
    """Return ``n_clusters``, or the model's own number of groups if nothing else was asked."""
    if labels is None and n_clusters is None:
        return getattr(final_estimator(model), "n_clusters_", None)
    return n_clusters


def _dominant_classes(tree: Dendrogram, codes: np.ndarray) -> np.ndarray:
    """Find the class that holds most of each node's labelled leaves, in O(n log n)."""
    n, in_order = tree.n_leaves, codes[tree.leaf_order]
    # Each node's span is measured along the line of the labelled leaves alone.
    before, starts = np.append(0, np.cumsum(in_order >= 0)), tree.layout.starts[n:]
    starts, sizes = before[starts], before[starts + tree.sizes] - before[starts]
    in_order = in_order[in_order >= 0]
    # A class with over half of the leaves also wins the vote on each bit of its number.
    candidates = np.zeros(n - 1, np.intp)
    for bit in range(int(codes.max()).bit_length()):
        ones = np.append(0, np.cumsum(in_order >> bit & 1))
        candidates += (2 * (ones[starts + sizes] - ones[starts]) > sizes) * 2**bit
    keys, firsts = np.sort(in_order * n + np.arange(len(in_order))), candidates * n + starts
    counts = np.searchsorted(keys, firsts + sizes) - np.searchsorted(keys, firsts)
    is_owned = (counts >= _OWNING_SHARE * sizes) & (counts > 0)
    return np.append(codes, np.where(is_owned, candidates, -1))
