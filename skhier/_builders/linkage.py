"""Average linkage on cosine dissimilarity."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from .assemble import SortedMerges, balance_ties, sort_merges


def average_linkage(
    vectors: np.ndarray,
    *,
    rng: np.random.Generator | None = None,
    neighbors: np.ndarray | None = None,
) -> SortedMerges:
    """Return the average-linkage tree of rows of length 1 or 0."""
    rows = vectors.astype(np.float64)
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
    merges = linkage(squareform(1 - rows @ rows.T, checks=False).clip(0), "average")
    return sort_merges(*balance_ties(merges[:, :2].astype(np.intp), merges[:, 2]))
