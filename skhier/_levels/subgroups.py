"""Look again inside one group, where its fine differences show."""

import numpy as np
from scipy.cluster.hierarchy import ward

from .._input.matrices import sample_rows
from .._neighbors import nearest_neighbors
from .._reduction import principal_axes
from .._tree.dendrogram import Dendrogram
from .communities import follow_neighbors, link_rows
from .finding import MIN_EVIDENCE, find_levels
from .sample import draw_sample

# The group's own principal components. More bring back the noise that hid its differences.
_N_COMPONENTS = 15
# Ward's linkage takes quadratic time, so further rows follow their nearest among these.
_MOST_ROWS = 4000


def find_subgroups(
    points: np.ndarray,
    n_groups: int | None = None,
    *,
    min_size: int | None = None,
    min_evidence: float = MIN_EVIDENCE,
) -> np.ndarray:
    """Return labels from 0: ``n_groups`` of them, or the rows' most useful level, which may be one.

    The tree is Ward's, on the principal components of these rows alone.
    """
    rows = sample_rows(np.arange(len(points)), max(_MOST_ROWS, n_groups or 0))
    if len(rows) < 2:
        return np.zeros(len(points), np.intp)
    own, mean = points, points[rows].mean(axis=0)
    if points.shape[1] > _N_COMPONENTS:
        axes = principal_axes(points[rows] - mean, 0 * mean, _N_COMPONENTS)[1]
        own = (points - mean) @ axes if axes.size else points
    tree = Dendrogram.from_linkage(ward(own[rows]))
    if n_groups is None:
        sample = draw_sample(points[rows], own[rows], min_size)
        found = find_levels(tree, sample, depth=1, min_evidence=min_evidence)[:, 0]
    else:
        found = tree.cut(n_groups)
        nearest = nearest_neighbors(own[rows], min(15, len(rows) - 1))[0]
        moved = follow_neighbors([nearest], link_rows([nearest]), found)
        found = moved if len(np.unique(moved)) == n_groups else found
    labels, others = np.empty(len(points), np.intp), np.delete(np.arange(len(points)), rows)
    labels[rows] = found
    labels[others] = found[nearest_neighbors(own[rows], 1, queries=own[others])[0][:, 0]]
    return labels
