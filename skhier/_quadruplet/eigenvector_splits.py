"""A tree from the top down, by eigenvectors of a dense similarity matrix."""

import numpy as np
from scipy.linalg import eigh

from .._tree.assemble import merge_along_gaps

# The least share of a group on either side of its split. A lower value can split off smaller
# groups, but lets the tree grow deep, and each level costs an eigenvector.
_LEAST_SHARE = 1 / 16


def split_by_eigenvectors(similarity: np.ndarray) -> np.ndarray:
    """Split each group by the signs of the leading eigenvector of its centred block.

    This is spectral bisection. The time is O(n^3), most of it for the first split.
    """
    n = len(similarity)
    order, gaps = np.arange(n), np.empty(n - 1)
    pending = [(0, n)]
    while pending:
        start, stop = pending.pop()
        size, members = stop - start, order[start:stop]
        if size < 2:
            continue
        block = similarity[np.ix_(members, members)]
        block -= block.sum() / (size * (size - 1))
        np.fill_diagonal(block, 0)
        vector = leading_eigenpairs(block, 1)[1][:, 0]
        order[start:stop] = members[np.argsort(vector, kind="stable")]
        least = int(np.ceil(size * _LEAST_SHARE))
        middle = start + int(np.clip((vector < 0).sum(), least, size - least))
        gaps[middle - 1] = size
        pending += [(start, middle), (middle, stop)]
    return merge_along_gaps(order, gaps)


def leading_eigenpairs(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the ``count`` largest eigenvalues of a symmetric matrix, and their vectors."""
    values, vectors = eigh(matrix, subset_by_index=[len(matrix) - count, len(matrix) - 1])
    if len(values) < count:  # LAPACK can come back short when eigenvalues are tied
        values, vectors = np.linalg.eigh(matrix)
    return values[-count:], vectors[:, -count:]
