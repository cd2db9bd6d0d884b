"""Read views, comparisons and labels from the files that people have."""

from ._comparisons import load_comparisons
from ._labels import load_labels
from ._views import load_views

__all__ = ["load_comparisons", "load_labels", "load_views"]
