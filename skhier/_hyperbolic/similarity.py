"""The similarities that the disk can be trained on."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._builders.branches import Crown
from .._input.matrices import Matrix, row_blocks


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

    def between_branches(self, crown: Crown) -> np.ndarray:
        """Return the (m, m) mean similarities; if ``cubed``, the similarity at the mean cosine."""
        members = _averaging_matrix(crown).tocsc()
        means = sum(members[:, rows] @ self.vectors[rows] for rows in row_blocks(self.vectors))
        return self.of_cosines(means @ np.transpose(means))


@dataclass(frozen=True)
class Precomputed:
    """A symmetric matrix of similarities, dense or CSR. Its diagonal plays no part."""

    matrix: Matrix

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def between_branches(self, crown: Crown) -> np.ndarray:
        """Return the (m, m) mean similarities."""
        members = _averaging_matrix(crown)
        means = members @ (members @ self.matrix).T
        return np.ascontiguousarray(means.toarray() if sparse.issparse(means) else means)


Similarity = Cosine | Precomputed


def _averaging_matrix(crown: Crown) -> sparse.csr_array:
    branch_of = crown.branch_of
    return sparse.csr_array((1 / crown.sizes[branch_of], (branch_of, np.arange(len(branch_of)))))
