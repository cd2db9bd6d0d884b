"""Pictures of a tree, on matplotlib. A picture of one panel takes ``ax=`` and returns it."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ImportError("skhier.plot needs matplotlib: install it, or skhier's extra 'plot'.")

from ._clustermap import clustermap
from ._data_map import data_map
from ._dendrogram import dendrogram
from ._disk import disk
from ._heatmap import heatmap
from ._losses import loss_curves
from ._subtree import subtree

__all__ = ["clustermap", "data_map", "dendrogram", "disk", "heatmap", "loss_curves", "subtree"]
