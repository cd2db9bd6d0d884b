"""From points in the disk to a tree."""

import numpy as np

from .._tree.assemble import merge_along_gaps


def decode(embedding: np.ndarray) -> np.ndarray:
    """Return the children of the tree that joins pairs with the deepest ancestors first.

    At equal radii that is single linkage on the angle: open the circle at its widest gap and
    close the others from the narrowest up. Exact, in O(n log n). It gives the tree of the exact
    decoding of Chami et al. (2020, https://arxiv.org/abs/2010.00402).
    """
    if not np.isfinite(embedding).all():
        raise ValueError("Cannot decode points that are NaN or infinite.")
    angles = np.arctan2(embedding[:, 1], embedding[:, 0], dtype=np.float64)
    order = np.argsort(angles, kind="stable")
    gaps = np.diff(angles[order], append=angles[order[0]] + 2 * np.pi)
    first = int(gaps.argmax()) + 1
    return merge_along_gaps(np.roll(order, -first), np.roll(gaps, -first)[:-1])
