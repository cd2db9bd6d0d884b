"""Scores of a tree against labels, similarities or comparisons."""

from ._aari import aari
from ._dasgupta import dasgupta_cost
from ._comparisons import comparison_agreement, comparison_revenue
from ._purity import dendrogram_purity_score
from ._scorers import dendrogram_purity, make_purity_scorer

__all__ = [
    "aari",
    "dasgupta_cost",
    "comparison_agreement",
    "comparison_revenue",
    "dendrogram_purity",
    "dendrogram_purity_score",
    "make_purity_scorer",
]
