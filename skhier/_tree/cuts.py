"""Which cuts of a tree are worth looking at."""

import numpy as np


def score_cuts(heights: np.ndarray, most_groups: int) -> np.ndarray:
    """Score the cuts into 2 .. ``most_groups`` groups by the gap in height that each spans."""
    from_the_top = np.append(heights[::-1], 0.0)[:most_groups]
    return -np.diff(from_the_top)
