"""Euclidean nearest neighbours: exact while that is cheap, approximate beyond."""

from .search import nearest_neighbors

__all__ = ["nearest_neighbors"]
