"""Notice distances that were passed as similarities, which would turn the tree inside out.

A zero diagonal alone proves nothing, because graphs have one too. But the rows of two similar
objects resemble each other, so among distances it is the small entries whose rows do.
"""

import numpy as np
from scipy import sparse

from .._input.matrices import Matrix

_SAMPLE_ROWS = 300  # more make the verdict surer, in quadratic time
# A sparse matrix is a neighbour graph where its rows have at most this many entries. A higher
# limit also judges denser graphs, in quadratic time.
_MOST_NEIGHBORS = 200
# Entries are distances if their correlation with the resemblance of their rows is this far below
# 0, and by this many standard errors. With less, random similarities would be taken for distances.
_LEAST_CORRELATION = 0.15
_STANDARD_ERRORS = 2.5


def looks_like_distances(matrix: Matrix) -> bool:
    """Whether the diagonal is 0, and the larger an entry is, the less alike its two rows are."""
    n = matrix.shape[0]
    rows = np.sort(np.random.default_rng(0).choice(n, min(n, _SAMPLE_ROWS), replace=False))
    is_sparse = sparse.issparse(matrix)
    sample = matrix[rows][:, rows].toarray() if is_sparse else matrix[np.ix_(rows, rows)]
    sample = sample / (np.abs(sample, dtype=np.float64).max() or 1.0)
    if np.abs(sample.diagonal()).max() > 1e-6 or sample.min() < -1e-6:
        return False
    with np.errstate(all="ignore"):  # a constant has no correlation, and NaN compares as False
        if np.mean(sample > 0) > 0.6:
            return _are_opposed(*_entries_and_profiles(sample))
        return _are_opposed(*_edges_and_shared_neighbors(matrix, rows))


def _entries_and_profiles(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each pair's entry, and the correlation between the rest of its two rows."""
    np.fill_diagonal(sample, sample.sum(axis=1) / (len(sample) - 1))
    pairs = np.triu_indices(len(sample), 1)
    return sample[pairs], np.nan_to_num(np.corrcoef(sample)[pairs])


def _edges_and_shared_neighbors(matrix: Matrix, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each edge of these rows, relative to its row's largest, and its shared neighbours."""
    entries: list[float] = []
    shared: list[float] = []
    for row in rows:
        edges = sparse.csr_array(matrix[[row]], dtype=np.float64)
        if 1 < edges.nnz <= _MOST_NEIGHBORS and edges.data.max() > 0:
            onward = sparse.csr_array(matrix[edges.indices] != 0)
            ends = np.repeat(np.arange(edges.nnz), np.diff(onward.indptr))
            shared.extend(np.bincount(ends, np.isin(onward.indices, edges.indices), edges.nnz))
            entries.extend(edges.data / edges.data.max())
    return np.array(entries), np.array(shared)


def _are_opposed(entries: np.ndarray, resemblances: np.ndarray) -> bool:
    if len(entries) < 3:
        return False
    margin = max(_LEAST_CORRELATION, _STANDARD_ERRORS / np.sqrt(len(entries)))
    return bool(np.corrcoef(entries, resemblances)[0, 1] < -margin)
