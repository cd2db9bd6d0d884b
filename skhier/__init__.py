"""Hierarchical clustering from several views or from comparisons."""

from importlib import import_module as _import_module

from ._estimators.cmhhc import CMHHC
from ._estimators.hyphc import HypHC
from ._estimators.mhc import MHC
from ._estimators.quadruplet import QuadrupletAL
from ._estimators.quadruplet_kernel import QuadrupletKernelAL
from ._input.views import Views
from ._tree.dendrogram import Dendrogram
from ._version import __version__
from .io._saved import load, save
from .metrics import dendrogram_purity, dendrogram_purity_score, make_purity_scorer

__all__ = [
    "CMHHC",
    "MHC",
    "Dendrogram",
    "HypHC",
    "QuadrupletAL",
    "QuadrupletKernelAL",
    "Views",
    "__version__",
    "dendrogram_purity",
    "dendrogram_purity_score",
    "load",
    "make_purity_scorer",
    "save",
]

_ON_FIRST_USE = ("active", "comparisons", "datasets", "model_selection", "plot", "preprocessing")


def __getattr__(name: str) -> object:
    """Let ``skhier.plot`` and its like work after a bare ``import skhier``."""
    if name in _ON_FIRST_USE:
        return _import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
