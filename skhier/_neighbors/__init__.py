"""Euclidean nearest neighbours: exact while that is cheap, approximate beyond."""

from .graph import neighbor_graph
from .search import nearest_neighbors

__all__ = ["nearest_neighbors", "neighbor_graph"]
