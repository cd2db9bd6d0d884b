"""Hierarchical clustering from several views or from comparisons."""

from ._input.views import Views
from ._tree.dendrogram import Dendrogram
from ._version import __version__

__all__ = [
    "Dendrogram",
    "Views",
    "__version__",
]
