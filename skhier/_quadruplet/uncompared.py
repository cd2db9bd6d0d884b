"""A place in the tree for objects that no answer mentions."""

import numpy as np

from .._tree.assemble import SortedMerges, merge_along_gaps
from .._tree.merges import lay_out_leaves, strictly_increasing


def add_uncompared(merges: SortedMerges, compared: np.ndarray) -> SortedMerges:
    """Extend a tree over the ``compared`` objects (a mask) to all of them.

    The others form one balanced branch that joins the median merge. At the root they would take
    one group from every cut.
    """
    n, n_known = len(compared), int(compared.sum())
    if n_known == n:
        return merges
    order, starts, sizes, gaps = lay_out_leaves(merges.children)
    host = (n_known - 2) // 2
    place = starts[n_known + host] + sizes[n_known + host]
    new_order = np.insert(np.flatnonzero(compared)[order], place, np.flatnonzero(~compared))
    new_gaps = np.insert(gaps.astype(float), place - 1, [host + 0.5] + [-1] * (n - n_known - 1))
    source = np.sort(new_gaps).clip(0).astype(np.intp)  # the old merge whose height each takes
    heights = strictly_increasing(merges.heights[source])
    return SortedMerges(merge_along_gaps(new_order, new_gaps), heights, merges.values[source])
