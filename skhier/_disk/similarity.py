"""The similarities that the disk can be trained on."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._input.matrices import Matrix, averaging_matrix, row_blocks
from .._tree.across import mean_across
from .._tree.branches import TruncatedTree
from .._tree.heights import mean_dissimilarity
from .._tree.merges import count_leaves


@dataclass(frozen=True)
class Cosine:
    """Similarities of rows of length 1 or 0: HypHC's (1 + cos) / 2, or CMHHC's max(0, cos)^3."""

    vectors: np.ndarray
    cubed: bool = False

    def __len__(self) -> int:
        return len(self.vectors)

    def of_cosines(self, cosines: Matrix) -> Matrix:
        """Return the similarities at these cosines, an array or a tensor."""
        return cosines.clip(min=0) ** 3 if self.cubed else (1 + cosines) / 2

    def between_branches(self, truncated: TruncatedTree) -> np.ndarray:
        """Return the (m, m) mean similarities; if ``cubed``, the similarity at the mean cosine."""
        members = averaging_matrix(truncated.branch_of).astype(np.float64).tocsc()
        means = sum(members[:, rows] @ self.vectors[rows] for rows in row_blocks(self.vectors))
        return self.of_cosines(means @ np.transpose(means))

    def dissimilarities(self, children: np.ndarray) -> np.ndarray:
        """Return the mean of 1 - cos between each merge's children."""
        return mean_dissimilarity(children, self.vectors)


@dataclass(frozen=True)
class Precomputed:
    """A symmetric matrix of similarities from 0 to 1, dense or CSR. Its diagonal plays no part."""

    matrix: Matrix

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def between_branches(self, truncated: TruncatedTree) -> np.ndarray:
        """Return the (m, m) mean similarities."""
        members = averaging_matrix(truncated.branch_of).astype(np.float64)
        means = members @ (members @ self.matrix).T
        return np.ascontiguousarray(means.toarray() if sparse.issparse(means) else means)

    def dissimilarities(self, children: np.ndarray) -> np.ndarray:
        """Return the mean of 1 - similarity between each merge's children."""
        return (1 - mean_across(self.matrix, children)).clip(min=0)


Similarity = Cosine | Precomputed


def separation(similarity: Similarity, children: np.ndarray) -> float:
    """Return the sum over pairs of their dissimilarity times the leaves under their ancestor.

    Dasgupta's cost is a constant minus a multiple of this; for cubed cosines it is a stand-in.
    """
    sizes = count_leaves(children)[children].astype(np.float64)
    return float((sizes.sum(axis=1) * sizes.prod(axis=1)) @ similarity.dissimilarities(children))
