"""A score without labels: how low in a tree rows meet their neighbours.

The neighbours come from the views, scaled by what they hold, and from nothing that a fit learns or
tunes, so the score compares any two trees over the same rows.
"""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from .._input.kinds import guess_kind
from .._input.matrices import Matrix, compact
from .._input.views import Views, read_view
from .._input.wide import find_used_columns, narrow_matrix
from .._reduction import gram_matrix
from .._reduction.scaling import fit_scaling, scale_rows
from .._tree.dendrogram import Dendrogram

MOST_SCORED_ROWS = 2000
_N_NEIGHBORS = 10
# Principal components kept of each view. More let noise choose the neighbours.
_N_COMPONENTS = 20
_FEW_COLUMNS = 3  # so few leave angles too little to go by


def neighbor_cohesion(walks: sparse.coo_array, tree: Dendrogram) -> float:
    """Return 1 - E sqrt(share of the leaves under the ancestor where a walk's two ends meet)."""
    moved = walks.row != walks.col
    if not moved.any():
        return 0.0
    sizes = tree.sizes[tree.lowest_common_ancestors(walks.row[moved], walks.col[moved])]
    return float(1 - np.average(np.sqrt(sizes / tree.n_leaves), weights=walks.data[moved]))


def walk_neighbors(views: Views) -> sparse.coo_array:
    """Return the chance that two steps, each to a near neighbour, lead from one row to another.

    Two steps favour the pairs that share many neighbours. The time is O(n^2) per view.
    """
    one_way = _link_neighbors(views)
    step = normalize(one_way + one_way.T, "l1")
    return sparse.coo_array(step @ step)


def _link_neighbors(views: Views) -> sparse.csr_array:
    """Link each row to its nearest ones. A view in which a row is missing or 0 has no say on it."""
    n = len(views)
    total = np.zeros((n, n))
    for view in range(len(views.arrays)):
        matrix = read_view(views, view, slice(None))
        rows = np.flatnonzero(np.asarray((matrix != 0).sum(axis=1)))
        if len(rows) > 1:
            matrix = compact(narrow_matrix(matrix, find_used_columns(matrix))[rows])
            points = scale_rows(matrix, fit_scaling(matrix, guess_kind(matrix)))
            total[np.ix_(rows, rows)] += _closeness(points.astype(np.float64))
    rows = np.flatnonzero(total.any(axis=1))
    if len(rows) < 2:
        return sparse.csr_array((n, n))
    closeness = total[np.ix_(rows, rows)]
    # Noise settles ties, which would otherwise go by rounding or by the order of the rows.
    closeness += np.random.default_rng(0).random(closeness.shape) * 1e-9
    np.fill_diagonal(closeness, -np.inf)
    k = int(np.clip(len(rows) // 5, 1, _N_NEIGHBORS))
    nearest = rows[np.argpartition(closeness, -k, axis=1)[:, -k:]].ravel()
    return sparse.csr_array((np.full(len(nearest), 1 / k), (rows.repeat(k), nearest)), (n, n))


def _closeness(points: Matrix) -> np.ndarray:
    """Return cosines of the leading components, or for narrow views a like measure of distance."""
    gram = gram_matrix(points)
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    squares = gram.diagonal()
    if squares.max() < 1e-12:
        return np.zeros_like(gram)
    if points.shape[1] <= _FEW_COLUMNS:
        return 1 + (gram - (squares + squares[:, None]) / 2) / squares.mean()
    axes, variances, _ = randomized_svd(gram, _N_COMPONENTS, random_state=0)
    leading = axes * variances**0.25  # half whitened, so that the first few do not rule
    leading /= np.linalg.norm(leading, axis=1, keepdims=True).clip(1e-6)
    return leading @ leading.T
