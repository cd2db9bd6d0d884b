"""The one entry to the neighbour searches."""

from typing import Any

import numpy as np
from scipy import sparse


def nearest_neighbors(
    points: Any, k: int, *, queries: Any = None, rng: np.random.Generator | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices and squared distances of each query's ``k`` nearest points."""
    points = points.astype(np.float64)
    asked = points if queries is None else queries.astype(np.float64)
    norms = (points * points).sum(axis=1)
    indices, distances = np.empty((asked.shape[0], k), np.intp), np.empty((asked.shape[0], k))
    for start in range(0, asked.shape[0], 256):
        block = asked[start : start + 256]
        dots = block @ points.T
        scores = norms - 2 * (dots.toarray() if sparse.issparse(dots) else dots)
        scores += (block * block).sum(axis=1)[:, None]
        if queries is None:
            np.fill_diagonal(scores[:, start:], np.inf)
        best = np.sort(np.argpartition(scores, k - 1, axis=1)[:, :k], axis=1)
        found = np.take_along_axis(scores, best, axis=1).clip(0)
        order = np.argsort(found, axis=1, kind="stable")
        indices[start : start + 256] = np.take_along_axis(best, order, axis=1)
        distances[start : start + 256] = np.take_along_axis(found, order, axis=1)
    return indices, distances
