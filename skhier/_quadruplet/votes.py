"""The answers as a sparse antisymmetric matrix over pairs of objects."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import squareform

from .._tree.across import sum_across
from .._tree.merges import lay_out_leaves


class Votes(NamedTuple):
    """``matrix[e, f]`` is the net vote for "pair e is closer than pair f".

    Pairs are numbered as in SciPy's condensed distance matrices.
    """

    matrix: sparse.csr_array
    ends: np.ndarray  # (n (n - 1) / 2, 2) the two objects of each pair, the lower first
    n_objects: int

    def net_wins(self) -> np.ndarray:
        """Return each pair's wins minus losses as a square matrix: the AddS similarity."""
        return squareform(self.matrix.sum(axis=1, dtype=np.float64))

    def appearances(self) -> np.ndarray:
        """Return each pair's wins plus losses as a square matrix."""
        return squareform(abs(self.matrix).sum(axis=1, dtype=np.float64))

    def wins(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the closer pair, the farther pair and the net vote of each decided question."""
        entries = self.matrix.tocoo()
        won = entries.data > 0
        return entries.row[won], entries.col[won], entries.data[won]

    def sample(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Return up to ``most`` evenly spaced questions as quadruplets, and their net votes."""
        closer, farther, net = (part[:: 1 + self.matrix.nnz // (2 * most)] for part in self.wins())
        return np.hstack([self.ends[closer], self.ends[farther]]), net.copy()

    def win_rates(self) -> np.ndarray:
        """Return each pair's net wins per comparison, shrunk by one imaginary win and one loss."""
        return self.net_wins() / (self.appearances() + 2)

    def losses_across(self, children: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Count the comparisons that the pairs across each merge lost, and that they were in."""
        played = sum_across(self.appearances(), children)
        return (played - sum_across(self.net_wins(), children)) / 2, played

    def net_agreement(self, children: np.ndarray) -> float:
        """Return the votes that a tree agrees with, minus those that it contradicts."""
        layout, matrix = lay_out_leaves(children), self.matrix
        sizes = layout.sizes[self.n_objects :].astype(np.int16)
        spans = sizes[layout.lowest_common_ancestors(*self.ends.T)]
        meets_first = spans.repeat(np.diff(matrix.indptr)) < spans.take(matrix.indices)
        return (matrix.data * meets_first).sum(dtype=np.float64)


def count_votes(
    quadruplets: np.ndarray, n_objects: int, majority: bool, weights: np.ndarray | None = None
) -> Votes:
    """Net the answers to each question. With ``majority``, a question casts at most one vote."""
    ends = np.column_stack(np.triu_indices(n_objects, 1)).astype(np.int16)
    closer = _number_pairs(quadruplets[:, 0], quadruplets[:, 1], n_objects)
    farther = _number_pairs(quadruplets[:, 2], quadruplets[:, 3], n_objects)
    votes = np.ones(len(closer), np.float32) if weights is None else weights.astype(np.float32)
    wins = sparse.csr_array((votes, (closer, farther)), shape=(len(ends), len(ends)))
    matrix = wins - wins.T
    if majority:
        np.clip(matrix.data, -1, 1, out=matrix.data)
    return Votes(matrix, ends, n_objects)


def _number_pairs(first: np.ndarray, second: np.ndarray, n_objects: int) -> np.ndarray:
    """Return each unordered pair's place in a condensed matrix."""
    low, high = np.minimum(first, second), np.maximum(first, second)
    return low * (2 * n_objects - low - 3) // 2 + high - 1
