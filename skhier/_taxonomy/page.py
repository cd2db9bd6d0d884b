"""A taxonomy in the form that the explorer draws: each group as one whole branch."""

import numpy as np
import pandas as pd

from .._explorer.page import NamedGroup
from .._tree.assemble import merge_along_gaps
from .._tree.dendrogram import Dendrogram
from .._tree.merges import strictly_increasing
from .levels import Nesting
from .splits import label_branches


def describe_groups(
    tree: Dendrogram, groups: pd.DataFrame, nesting: Nesting, labels: np.ndarray
) -> tuple[Dendrogram, list[NamedGroup]]:
    """Return the tree with its strays inside their groups, and the groups as its branches."""
    gathered = _gather_strays(tree, nesting.nodes[nesting.chains[:, -1]], labels)
    names = tree.names or range(tree.n_leaves)
    named = []
    for group, holds in zip(groups.itertuples(), nesting.members, strict=True):
        rows = np.flatnonzero(holds[labels]).tolist()
        row_by_name = {names[row]: row for row in rows}
        markers = [(view, *marker) for view, found in group.markers.items() for marker in found]
        named.append(
            NamedGroup(
                node=gathered.common_ancestor(rows),
                path=group.path,
                name=str(group.name),
                support=float(group.support),
                markers=sorted(markers, key=lambda marker: -abs(marker[2])),
                typical=[row_by_name[name] for name in group.typical_rows],
            )
        )
    return gathered, named


def _gather_strays(tree: Dendrogram, finest: np.ndarray, labels: np.ndarray) -> Dendrogram:
    """Hang each finest group's strays just above its branch, in O(n log n).

    The leaves are lined up by group, and neighbours in the line join in the order in which they
    do in ``tree``. Every merge keeps the height and the support of the one that it stands for.
    """
    n, starts = tree.n_leaves, tree.layout.starts
    is_stray = label_branches(tree, finest) < 0
    line = np.lexsort((starts[:n], is_stray, starts[finest[labels]]))
    left, right = line[:-1], line[1:]
    inside = labels[left] == labels[right]
    # Towards another group, a stray stands where its group's branch does.
    anchors = tree.leaf_order[starts[finest[labels]]]
    merges = tree.lowest_common_ancestors(
        np.where(inside, left, anchors[left]), np.where(inside, right, anchors[right])
    )
    own_top = finest[labels[left]] - n
    joins_strays = inside & is_stray[right] & ~is_stray[left]
    merges = np.where(inside, np.minimum(merges, own_top), merges)
    ranks = 2 * merges + joins_strays
    origins = np.sort(merges)
    support = None if tree.view_support is None else tree.view_support[origins]
    heights = strictly_increasing(tree.heights[origins])
    return Dendrogram(merge_along_gaps(line, ranks), heights, tree.names, tree.view_names, support)
