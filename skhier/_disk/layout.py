"""From a tree to points in the disk that decode to it."""

import numpy as np

from .._tree.merges import lay_out_leaves

# Where laid-out points lie. Any radius decodes to the same tree; nearer to 1, depths spread more.
RADIUS = 0.999


def lay_out(children: np.ndarray) -> np.ndarray:
    """Return (n, 2) points on one circle, from which ``decode`` recovers the same groups."""
    return on_circle(lay_out_angles(children), RADIUS)


def lay_out_angles(children: np.ndarray) -> np.ndarray:
    """Put the leaves in order, each gap growing with the size of its merge.

    A parent's gap is then about 1 / n^2 above its children's, which float64 resolves beyond ten
    million leaves, however deep the tree is.
    """
    n = len(children) + 1
    _, starts, sizes, _ = lay_out_leaves(children)
    widths = sizes[n:].astype(np.float64)
    gap_before = np.zeros(n)
    gap_before[starts[children[:, 1]]] = widths
    positions = np.cumsum(gap_before)
    closing_gap = 1.25 * widths[-1]  # the widest of all, at which decoding opens the circle
    return positions[starts[:n]] * (2 * np.pi / (positions[-1] + closing_gap))


def on_circle(angles: np.ndarray, radius: float) -> np.ndarray:
    """Return the (n, 2) points at these angles."""
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])
