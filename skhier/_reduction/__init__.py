"""From views to principal components: scaling, the removal of batches, and projection."""

from .axes import principal_axes
from .reducer import ViewReducer
from .scatter import gram_matrix

__all__ = ["ViewReducer", "gram_matrix", "principal_axes"]
