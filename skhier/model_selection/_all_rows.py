"""The splitter that does not split."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator


class AllRows(BaseCrossValidator):
    """A splitter with one split, which fits on every row and scores on every row.

    Labels never reach ``fit``, so a tree cannot memorise them, and the tree over all rows is
    usually the one that is wanted. The best score is still the best of several: to estimate
    how new rows will fare, use ordinary folds.

    Examples
    --------
    >>> list(AllRows().split(np.zeros((3, 2))))
    [(array([0, 1, 2]), array([0, 1, 2]))]
    """

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield every row of ``X`` as the training set and as the test set. The rest is ignored."""
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        yield np.arange(n_rows), np.arange(n_rows)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return 1, whatever the arguments."""
        return 1
