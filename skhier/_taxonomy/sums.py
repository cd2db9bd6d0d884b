"""Sums and means of the rows in each group."""

import numpy as np
from scipy import sparse


def indicator(labels: np.ndarray, n_labels: int) -> sparse.csr_array:
    """Return the matrix that sums rows by label. Label -1 is left out."""
    rows = np.flatnonzero(labels >= 0)
    return sparse.csr_array((np.ones(len(rows)), (labels[rows], rows)), (n_labels, len(labels)))


def group_means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the mean point of each label from 0 up."""
    sums = indicator(labels, labels.max() + 1)
    return (sums @ points) / sums.sum(axis=1).clip(1)[:, None]
