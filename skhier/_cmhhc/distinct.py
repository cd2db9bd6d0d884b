"""Work on each distinct row once: copies would crowd out real neighbours."""

import numpy as np

from .._tree.convert import as_dendrogram
from .._tree.merges import number_by_first_row

# An anchor, one row in each of its two neighbourhoods, and a negative.
_FEWEST_ROWS = 4


class DistinctRows:
    """The first copy of each row, repeated if there are fewer than mining needs."""

    def __init__(self, fingerprints: np.ndarray) -> None:
        self.place_of = number_by_first_row(fingerprints)
        first_copies = np.unique(self.place_of, return_index=True)[1]
        self.rows = np.resize(first_copies, max(len(first_copies), _FEWEST_ROWS))
        self.all_rows = len(first_copies) == len(fingerprints) >= _FEWEST_ROWS

    def sample(self, most: int) -> np.ndarray:
        """Up to ``most`` distinct rows in a shuffled but fixed order, which a cache can match."""
        return np.random.default_rng(0).permutation(self.rows)[:most]

    def select(self, values: np.ndarray) -> np.ndarray:
        """From one value per row to one per distinct row."""
        return values if self.all_rows else values[self.rows]

    def select_labels(self, classes: np.ndarray) -> np.ndarray | None:
        """Like ``select`` for (n_levels, n) class numbers, where any copy's label beats a -1."""
        levels, rows = np.nonzero(classes >= 0)
        found = np.full((len(classes), len(self.rows)), -1)
        found[levels, self.place_of[rows]] = classes[levels, rows]
        return found if len(rows) else None

    def locate(self, rows: np.ndarray | None) -> np.ndarray | None:
        """From row numbers to those of the distinct rows."""
        return None if rows is None else self.place_of[rows]

    def expand(self, values: np.ndarray) -> np.ndarray:
        """From one value per distinct row to one per row."""
        return values if self.all_rows else values[self.place_of]

    def expand_tree(self, children: np.ndarray) -> np.ndarray:
        """From a tree over the distinct rows to one over all, where copies join first."""
        if self.all_rows:
            return children
        return as_dendrogram(children).induced_tree(self.place_of).children
