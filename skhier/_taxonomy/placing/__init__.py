"""New rows: their coordinates, their places among the groups, and the groups that they add."""

from .arrivals import Fitted, place_together, place_update
from .placer import USUAL_SHARE, Placer, fit_placer, place_points, row_confidence, start_placer
from .space import Space, fit_space, keep_exemplars, locate_rows

__all__ = [
    "USUAL_SHARE",
    "Fitted",
    "Placer",
    "Space",
    "fit_placer",
    "fit_space",
    "keep_exemplars",
    "locate_rows",
    "place_points",
    "place_together",
    "place_update",
    "row_confidence",
    "start_placer",
]
