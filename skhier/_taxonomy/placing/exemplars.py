"""Some of a taxonomy's rows as they were given, with which new rows are compared on equal terms.

The fit's principal components leave out what only a new kind has, and fit the noise of the old
rows alone. Components that are fitted to old and new rows together have neither fault.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._input.lazy import stack_rows
from ..._input.matrices import Matrix, row_blocks
from ..._input.views import Views, absent_of, presence_of, read_view
from ..._reduction.points import Projection

# The most rows, and of fewer wide ones the most non-zero values in a view. More show rarer kinds,
# and cost time and room in a file.
_MOST_ROWS, _FEWEST_ROWS, _MOST_VALUES = 5000, 500, 2**22
_ROWS_A_GROUP = 10  # so that a rare group is not taken for a new kind
_PROBED_ROWS = 100


class Exemplars(NamedTuple):
    """A sample of the rows, with their values in each view."""

    rows: np.ndarray  # (m,) sorted
    arrays: list[Matrix]  # CSR if most values are 0
    present: np.ndarray  # (m, n_views)
    batches: list[str | None]

    def select(self, kept: np.ndarray) -> "Exemplars":
        """Return the exemplars at these positions."""
        arrays, batches = [array[kept] for array in self.arrays], [self.batches[i] for i in kept]
        return Exemplars(self.rows[kept], arrays, self.present[kept], batches)

    def join(self, other: "Exemplars") -> "Exemplars":
        """Return these rows and then the others."""
        arrays = [stack_rows(pair) for pair in zip(self.arrays, other.arrays, strict=True)]
        present, batches = np.vstack([self.present, other.present]), self.batches + other.batches
        return Exemplars(np.append(self.rows, other.rows), arrays, present, batches)


def count_exemplars(views: Views) -> int:
    """Return how many rows like these are kept."""
    first = slice(0, min(len(views), _PROBED_ROWS))
    widest = max((read_view(views, v, first) != 0).sum() for v in range(len(views.arrays)))
    return int(np.clip(_MOST_VALUES * first.stop / max(widest, 1), _FEWEST_ROWS, _MOST_ROWS))


def choose_exemplars(labels: np.ndarray, most: int) -> np.ndarray:
    """Mark about so many rows, and some of each group. More rows only unmark earlier ones."""
    chances = np.maximum(most / len(labels), _ROWS_A_GROUP / np.bincount(labels).clip(1))
    return np.random.default_rng(0).random(len(labels)) < chances[labels]


def read_exemplars(views: Views, rows: np.ndarray, first: int = 0) -> Exemplars:
    """Read these rows, which are numbered from ``first`` in the taxonomy."""
    arrays = []
    for view, matrix in enumerate(views.arrays):
        runs = [rows[run] for run in row_blocks(matrix) if run.start < max(len(rows), 1)]
        arrays.append(stack_rows([_pack(read_view(views, view, run)) for run in runs]))
    batches = [None] * len(rows) if views.batch is None else views.batch[rows].tolist()
    return Exemplars(first + rows, arrays, presence_of(views)[rows], batches)


def complete_columns(new: Exemplars, views: Views, donors: Exemplars) -> Exemplars:
    """Give each new row the values of its donor in the columns that ``views`` lack."""
    arrays = list(new.arrays)
    for view, given in enumerate(donors.arrays):
        if (absent := absent_of(views, view)) is not None:
            arrays[view] = _pack(arrays[view] + _scale_columns(given, absent))
    return new._replace(arrays=arrays)


def compare_rows(
    old: Exemplars, new: Exemplars, views: Views, projection: Projection
) -> np.ndarray:
    """Return the points of the old rows and then the new, on axes that are fitted to both.

    Only what both have counts: the columns of ``views``, and the views that most of each have.
    """
    both = old.join(new)
    for view, array in enumerate(both.arrays):
        if (absent := absent_of(views, view)) is not None:
            both.arrays[view] = _scale_columns(array, ~absent)
    shares = np.minimum(old.present.mean(axis=0), new.present.mean(axis=0))
    least = shares[projection.weights > 0].max() / 2
    return projection.refit(both.arrays, both.present, (shares >= least) & both.present.any(axis=0))


def _scale_columns(rows: Matrix, factors: np.ndarray) -> Matrix:
    return sparse.csr_array(rows * factors) if sparse.issparse(rows) else rows * factors


def _pack(rows: Matrix) -> Matrix:
    """Return the rows in the least room that loses nothing."""
    if sparse.issparse(rows) or 2 * np.count_nonzero(rows) < rows.size:
        rows = sparse.csr_array(rows)
    with np.errstate(over="ignore"):
        narrow = rows.astype(np.float32)
    values = (part.data if sparse.issparse(part) else part for part in (rows, narrow))
    return narrow if np.array_equal(*values) else rows
