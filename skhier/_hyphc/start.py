"""The tree from which HypHC starts."""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from sklearn.utils.extmath import randomized_svd

from .._disk.similarity import Cosine, Similarity, separation
from .._tree.assemble import balance_ties
from .._tree.coarsening import coarsen
from .splits import split_top_down

# More eigenvectors of a dense matrix guide the splits more truly, and take longer to find.
_EIGENVECTORS = 64


def starting_tree(similarity: Similarity, rng: np.random.Generator) -> np.ndarray:
    """Return children: top-down splits of vectors, or average linkage of a sparse graph.

    A dense matrix gets the cheaper of the two, with the splits on its leading eigenvectors.
    """
    if isinstance(similarity, Cosine):
        return split_top_down(similarity.vectors, rng)
    matrix = similarity.matrix
    if sparse.issparse(matrix):
        return coarsen(matrix, 1, by_size=True).children
    merges = linkage(1 - squareform(matrix, checks=False), "average")
    bottom_up, _ = balance_ties(merges[:, :2], merges[:, 2].round(12))
    top_down = split_top_down(_coordinates(matrix, rng), rng)
    return max(bottom_up, top_down, key=lambda children: separation(similarity, children))


def _coordinates(matrix: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return rows whose inner products come near the doubly centred matrix, as in kernel PCA."""
    seed = int(rng.integers(2**32))
    leading = randomized_svd(matrix, _EIGENVECTORS, n_iter=1, random_state=seed)[0]
    basis = np.linalg.qr(np.column_stack([np.ones(len(matrix)), leading])).Q[:, 1:]
    values, rotation = np.linalg.eigh(basis.T @ matrix @ basis)
    return basis @ (rotation * np.sqrt(values.clip(min=0)))
