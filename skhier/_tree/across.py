"""Sums and means of a square matrix over the pairs of leaves that each merge joins."""

import numpy as np
from scipy import sparse

from .._input.matrices import Matrix, read_rows, row_blocks
from .._jit import kernel
from .merges import count_pairs, lay_out_leaves


def sum_across(matrix: Matrix, children: np.ndarray) -> np.ndarray:
    """Return the sum between each merge's two children, in O(n^2), or O(nnz log n) if sparse."""
    layout, twice = lay_out_leaves(children), np.zeros(len(children))
    if sparse.issparse(matrix):
        edges = matrix.tocoo()
        merges = layout.lowest_common_ancestors(edges.row, edges.col)
        return np.bincount(merges + 1, edges.data.astype(np.float64), len(children) + 1)[1:] / 2
    for rows in row_blocks(matrix):
        _add_rows(read_rows(matrix, rows), layout.starts[rows], layout.order, layout.gaps, twice)
    return twice / 2


def mean_across(matrix: Matrix, children: np.ndarray) -> np.ndarray:
    """Return the mean between each merge's two children."""
    return sum_across(matrix, children) / count_pairs(children)


@kernel
def _add_rows(
    block: np.ndarray, positions: np.ndarray, order: np.ndarray, gaps: np.ndarray, sums: np.ndarray
) -> None:
    """Walk outwards from each row's leaf: it meets a leaf at the latest merge passed so far."""
    for row, own in enumerate(positions):
        for step, stop in ((1, len(order)), (-1, -1)):
            merge, total = 0, 0.0
            for position in range(own + step, stop, step):
                passed = gaps[position - 1 if step > 0 else position]
                if passed > merge:
                    sums[merge] += total
                    merge, total = passed, 0.0
                total += block[row, order[position]]
            sums[merge] += total
