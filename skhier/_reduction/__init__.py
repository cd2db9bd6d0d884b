"""From views to principal components: scaling, the removal of batches, and projection."""

from .axes import gram_matrix, principal_axes
from .reducer import ViewReducer

__all__ = ["ViewReducer", "gram_matrix", "principal_axes"]
