"""How strongly each view supports each branch of a tree."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from .._input.matrices import Matrix
from .heights import mean_dissimilarity
from .merges import count_pairs, sum_from_leaves

# Unit vectors in float32 leave about 1e-7 of noise in 1 - cos; below this nothing is measured.
_RESOLUTION = 1e-6


def view_support(
    children: np.ndarray, view_vectors: Iterable[Matrix], mask: np.ndarray | None = None
) -> np.ndarray:
    """Return the silhouette of each merge's branch against its sibling, in each view.

    With ``a`` the mean of 1 - cos over pairs of distinct rows in the branch and ``b`` its mean
    between the branch and its sibling, the support is ``(b - a) / max(a, b)`` (after Rousseeuw,
    1987, https://doi.org/10.1016/0377-0427(87)90125-7). It is exact, and costs
    one :func:`mean_dissimilarity` per view.

    Each view's rows have length 1, or 0 where it is missing, and a False in the (n, n_views)
    ``mask`` also leaves a row out. The result has shape (n - 1, n_views). It is 0 where a view
    cannot tell: at the root, and where it has fewer than two rows of the branch or none of the
    sibling.
    """
    children = np.asarray(children, np.intp)
    all_pairs, columns = count_pairs(children), []
    for view, vectors in enumerate(view_vectors):
        present = _has_direction(vectors)
        if mask is not None and (present & ~mask[:, view]).any():
            present &= mask[:, view]
            vectors = sparse.diags_array(present.astype(vectors.dtype)) @ vectors
        cosine_sums = (1 - mean_dissimilarity(children, vectors)) * all_pairs
        columns.append(_silhouettes(children, cosine_sums, present))
    return np.column_stack(columns)


def _has_direction(vectors: Matrix) -> np.ndarray:
    if sparse.issparse(vectors):
        return np.asarray(abs(vectors).sum(axis=1)).ravel() > 0
    return np.asarray(vectors.any(axis=1))


def _silhouettes(children: np.ndarray, cosine_sums: np.ndarray, present: np.ndarray) -> np.ndarray:
    """``cosine_sums`` is over the pairs that each merge joins. A missing row adds 0 to it."""
    n = len(present)
    counts = sum_from_leaves(children, np.pad(present, (0, n - 1)))
    n_pairs = counts[children[:, 0]] * counts[children[:, 1]]
    across = np.where(n_pairs > 0, n_pairs - cosine_sums, 0).clip(min=0)
    inside = sum_from_leaves(children, np.pad(across, (n, 0)))[n:]
    inside /= (counts[n:] * (counts[n:] - 1) / 2).clip(min=1)
    between = np.full(2 * n - 1, np.nan)
    between[children] = (across / np.where(n_pairs > 0, n_pairs, np.nan))[:, None]
    larger = np.maximum(inside, between[n:])
    can_tell = (counts[n:] >= 2) & (larger > _RESOLUTION)
    return np.divide(between[n:] - inside, larger, np.zeros(n - 1, np.float32), where=can_tell)
