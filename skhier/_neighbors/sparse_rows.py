"""Neighbours of CSR rows, which are never made dense."""

import numpy as np
from numba import njit
from scipy import sparse

_SKETCH_WIDTH = 128
_SKETCH_SAMPLE = 20_000

_Parts = tuple[np.ndarray, np.ndarray, np.ndarray]


def drop_unused_columns(
    points: sparse.csr_array, queries: sparse.csr_array
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return both without the columns in which neither has an entry, as with hashed features."""
    if points.shape[1] <= points.nnz:
        return points, queries
    used = np.unique(np.concatenate([points.indices, queries.indices, [0]]))
    narrow = [
        sparse.csr_array(
            (rows.data, np.searchsorted(used, rows.indices), rows.indptr),
            shape=(rows.shape[0], len(used)),
        )
        for rows in (points, queries)
    ]
    return narrow[0], narrow[1]


def count_operations(points: sparse.csr_array, queries: sparse.csr_array) -> float:
    """The work of ``search_sparse``: one step per pair of rows, and one per shared entry."""
    per_column = np.bincount(points.indices, minlength=points.shape[1])
    return float(points.shape[0]) * queries.shape[0] + float(per_column[queries.indices].sum())


def search_sparse(
    points: sparse.csr_array, k: int, queries: sparse.csr_array
) -> tuple[np.ndarray, np.ndarray]:
    """Return each query's ``k`` nearest points, unsorted, and their squared distances."""
    indices = _scan_columns(_parts(points), _parts(points.tocsc()), _parts(queries), k)
    return indices, measure_sparse(points, queries, indices)


def measure_sparse(
    points: sparse.csr_array, queries: sparse.csr_array, indices: np.ndarray
) -> np.ndarray:
    """Return the squared distance from each query to each of the points listed for it."""
    return _measure(_parts(points), _parts(queries), indices)


def sketch_basis(points: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
    """Return orthonormal columns near the leading singular directions of a sample of rows."""
    n = points.shape[0]
    sample = points[np.sort(rng.choice(n, min(n, _SKETCH_SAMPLE), replace=False))]
    sample = (sample / (abs(sample.data).max(initial=0.0) or 1.0)).astype(np.float32)
    left = rng.standard_normal((sample.shape[0], min(_SKETCH_WIDTH, *sample.shape)), np.float32)
    for _ in range(2):
        left = np.linalg.qr(sample @ (sample.T @ left))[0]
    # The columns are whitened from the short side: a QR of the long side would dominate.
    squares, rotation = np.linalg.eigh(left.T @ (sample @ (sample.T @ left)))
    floor = max(1e-5 * squares[-1], 1e-30)
    return sample.T @ (left @ (rotation / np.sqrt(np.maximum(squares, floor))))


def _parts(matrix: sparse.csr_array | sparse.csc_array) -> _Parts:
    # One type for each array, so that the kernels compile once.
    return (
        np.require(matrix.indptr, np.int64, "CW"),
        np.require(matrix.indices, np.int64, "CW").view(np.uint64),
        np.require(matrix.data, np.float64, "CW"),
    )


@njit(nogil=True, cache=True)
def _scan_columns(points: _Parts, columns: _Parts, queries: _Parts, k: int) -> np.ndarray:
    (point_starts, _, point_values), (column_starts, column_rows, column_values) = points, columns
    query_starts, query_columns, query_values = queries
    n = len(point_starts) - 1
    # Squares are summed in the order of the products, so that copies of a row cancel exactly.
    squares = np.zeros(n)
    for point in range(n):
        for value in point_values[point_starts[point] : point_starts[point + 1]]:
            squares[point] += value * value
    indices = np.zeros((len(query_starts) - 1, k), np.intp)
    dots, best = np.zeros(n), np.empty(k)
    for row in range(len(indices)):
        for entry in range(query_starts[row], query_starts[row + 1]):
            column, value = np.intp(query_columns[entry]), query_values[entry]
            span = slice(column_starts[column], column_starts[column + 1])
            holders, values = column_rows[span], column_values[span]
            for place in range(len(holders)):
                dots[holders[place]] += value * values[place]
        best[:] = worst = np.inf
        for point in range(n):
            score = squares[point] - 2 * dots[point]
            if score < worst or point < k:
                place = min(point, k - 1)
                while place and score < best[place - 1]:
                    best[place], indices[row, place] = best[place - 1], indices[row, place - 1]
                    place -= 1
                best[place], indices[row, place] = score, point
                worst = best[-1]
        dots[:] = 0.0
    return indices


@njit(nogil=True, cache=True)
def _measure(points: _Parts, queries: _Parts, indices: np.ndarray) -> np.ndarray:
    point_starts, point_columns, point_values = points
    query_starts, query_columns, query_values = queries
    distances = np.empty(indices.shape)
    for row in range(len(indices)):
        for place, point in enumerate(indices[row]):
            ours, our_end = query_starts[row], query_starts[row + 1]
            theirs, their_end = point_starts[point], point_starts[point + 1]
            total = 0.0
            while ours < our_end and theirs < their_end:
                take_ours = query_columns[ours] <= point_columns[theirs]
                take_theirs = point_columns[theirs] <= query_columns[ours]
                total += (take_ours * query_values[ours] - take_theirs * point_values[theirs]) ** 2
                ours, theirs = ours + take_ours, theirs + take_theirs
            for value in query_values[ours:our_end]:
                total += value * value
            for value in point_values[theirs:their_end]:
                total += value * value
            distances[row, place] = total
    return distances
