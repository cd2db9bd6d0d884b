"""Scores of a tree against labels, similarities or comparisons."""

from ._aari import aari
from ._purity import dendrogram_purity_score

__all__ = [
    "aari",
    "dendrogram_purity_score",
]
