"""Checks of what a ``Dendrogram`` is made from. Each returns a read-only copy."""

import numpy as np
from numpy.typing import ArrayLike


def check_children(given: ArrayLike) -> np.ndarray:
    """Raise unless the rows join every node but the root exactly once, after its creation."""
    numbers = np.asarray(given)
    if numbers.dtype.kind not in "iuf" or not np.isfinite(numbers).all() or (numbers % 1).any():
        raise ValueError("children must hold whole node numbers.")
    children = _frozen(numbers, np.intp)
    if children.ndim != 2 or children.shape[1] != 2 or len(children) == 0:
        raise ValueError(f"children must have shape (n - 1, 2), n >= 2; got {children.shape}.")
    n = len(children) + 1
    unborn = ((children < 0) | (children >= np.arange(n, 2 * n - 1)[:, None])).any(axis=1)
    if unborn.any():
        row = int(unborn.argmax())
        raise ValueError(
            f"Row {row} of children joins {children[row].tolist()}, but only nodes "
            f"0 to {n + row - 1} exist by then."
        )
    uses = np.bincount(children.ravel())
    if uses.max() > 1:
        raise ValueError(f"Node {int(uses.argmax())} is merged more than once in children.")
    return children


def check_heights(heights: ArrayLike, n_merges: int) -> np.ndarray:
    """Raise unless there is one height per merge, each above the one before."""
    array = _frozen(heights, np.float64)
    if array.shape != (n_merges,):
        raise ValueError(f"heights must have shape ({n_merges},); got {array.shape}.")
    legal = np.isfinite(array) & (array >= 0)
    # By their bits, because the CPU may be set to read the smallest numbers as 0.
    legal[1:] &= np.diff(np.abs(array).view(np.int64)) > 0
    if not legal.all():
        row = int(legal.argmin())
        raise ValueError(
            "heights must be finite, non-negative and strictly increasing, but row "
            f"{row} is {array[row]}. Dendrogram.from_linkage repairs ties and inversions."
        )
    return array


def check_view_support(view_support: ArrayLike, n_merges: int, n_views: int) -> np.ndarray:
    """Raise unless there is a finite value for each merge and view."""
    array = _frozen(view_support, np.float32)
    if array.shape != (n_merges, n_views):
        raise ValueError(
            "view_support needs one row per merge and one column per entry of view_names, "
            f"{n_merges, n_views}; got {array.shape}."
        )
    if not np.isfinite(array).all():
        raise ValueError("view_support has NaN or infinity; use 0 where a view cannot tell.")
    return array


def _frozen(values: ArrayLike, dtype: type) -> np.ndarray:
    array: np.ndarray = np.array(values, dtype=dtype, order="C")
    array.flags.writeable = False
    return array
