"""Hierarchical clustering from several views or from comparisons."""

from ._input.views import Views
from ._tree.dendrogram import Dendrogram
from ._version import __version__
from .metrics import dendrogram_purity_score

__all__ = [
    "Dendrogram",
    "Views",
    "__version__",
    "dendrogram_purity_score",
]
