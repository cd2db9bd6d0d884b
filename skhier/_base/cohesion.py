"""A score without labels: how low in a tree rows meet their neighbours.

The neighbours come from the views' principal components, and from nothing that a fit learns or
tunes, so the score compares any two trees over the same rows.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from .._input.fingerprints import fingerprint_rows
from .._input.views import Views
from .._input.wide import find_used_columns, narrow_views
from .._neighbors import nearest_neighbors, neighbor_graph
from .._reduction import ViewReducer
from .._reduction.components import unit
from .._tree.dendrogram import Dendrogram
from .caching import call_cached

MOST_SCORED_ROWS = 2000
_N_NEIGHBORS = 10
# Principal components kept of each view. More let noise choose the neighbours.
_N_COMPONENTS = 10


def neighbor_cohesion(walks: sparse.coo_array, tree: Dendrogram) -> float:
    """Return 1 - E sqrt(share of the leaves under the ancestor where a walk's two ends meet)."""
    moved = walks.row != walks.col
    if not moved.any():
        return 0.0
    sizes = tree.sizes[tree.lowest_common_ancestors(walks.row[moved], walks.col[moved])]
    return float(1 - np.average(np.sqrt(sizes / tree.n_leaves), weights=walks.data[moved]))


def walk_neighbors(views: Views, memory: Any = None) -> sparse.coo_array:
    """Return the chance that two steps, each to a near neighbour, lead from one row to another.

    Two steps favour the pairs that share many neighbours. A search scores each setting on the same
    rows, so the result is kept in ``memory``.
    """
    reducer = ViewReducer(_N_COMPONENTS)
    key = fingerprint_rows(views), views.view_sizes, views.batch, reducer.key(views)
    return call_cached(memory, key, _take_two_steps, reducer, views)


def _take_two_steps(reducer: ViewReducer, views: Views) -> sparse.coo_array:
    views = narrow_views(views, [find_used_columns(matrix) for matrix in views.arrays])
    rows = unit(np.hstack(list(reducer.fit_transform(views))))
    nearest = nearest_neighbors(rows, int(np.clip(len(rows) // 5, 1, _N_NEIGHBORS)))[0]
    step = normalize(neighbor_graph(nearest), "l1")
    return sparse.coo_array(step @ step)
