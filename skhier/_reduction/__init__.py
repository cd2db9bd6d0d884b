"""From views to principal components: scaling, the removal of batches, and projection."""

from .axes import principal_axes
from .reducer import ViewReducer

__all__ = ["ViewReducer", "principal_axes"]
