"""Neighbours and their graph, by brute force."""

import numpy as np
from scipy.spatial.distance import cdist


def neighbors_of(rows, k):
    return cdist(rows, rows).argsort(axis=1)[:, 1 : k + 1]


def naive_graph(neighbors):
    named = np.zeros((len(neighbors),) * 2)
    np.put_along_axis(named, neighbors, np.arange(1, neighbors.shape[1] + 1) ** -0.5, axis=1)
    return named + named.T
