"""A planted tree seen through views that each hold a stronger, unrelated grouping."""

import numpy as np

from .._input.matrices import row_blocks
from .._input.parameters import Seed, check_integer, check_real, make_generator
from .._input.views import Views

_N_LEVELS = 4
_N_PRIVATE_GROUPS = 8
# Half the distance between two sibling branches, from the top split down. Larger is easier.
_SPLIT_SIZES = 4.5 * 0.8 ** np.arange(_N_LEVELS)


def make_nested_views(
    n_samples: int = 2000,
    n_views: int = 2,
    n_features: int = 64,
    *,
    distraction: float = 2.0,
    noise: float = 1.0,
    random_state: Seed = None,
) -> tuple[Views, np.ndarray]:
    """Plant a binary tree of 16 classes in views that each carry a stronger, unrelated grouping.

    Each of the tree's 15 splits moves its two branches apart along a direction of its own,
    by less at each level down. Each view draws those directions anew, and adds 8 groups that
    are independent of the classes and of the other views, and Gaussian noise. So the tree is
    all that the views share.

    Parameters
    ----------
    n_samples : int, default=2000
        The number of rows. The classes are as equal in size as this allows.
    n_views : int, default=2
        The number of views. Each one adds evidence for the tree.
    n_features : int, default=64
        Columns in each view, at least 23: one direction per split and per private group.
    distraction : float, default=2.0
        A private group's distance from the origin, as a multiple of a class's. Raise it to
        mislead methods that do not align the views, or set it to 0 for an easy problem.
    noise : float, default=1.0
        The standard deviation in each column. Sibling classes lie 4.6 apart in each view, so
        they begin to overlap above 1.
    random_state : int, RandomState or Generator, optional
        Pass an integer to get the same data on every call.

    Returns
    -------
    views : Views
        The views, as float32.
    levels : ndarray of shape (n_samples, 4)
        The true 2, 4, 8 and 16 groups. The last column holds the classes.

    Examples
    --------
    >>> views, levels = make_nested_views(320, random_state=0)
    >>> views
    Views(320 rows; view_0: 64, view_1: 64)
    >>> levels.max(axis=0) + 1
    array([ 2,  4,  8, 16])
    """
    n_classes = 2**_N_LEVELS
    n_directions = n_classes - 1 + _N_PRIVATE_GROUPS
    check_integer("n_samples", n_samples, 1)
    check_integer("n_views", n_views, 1)
    check_integer("n_features", n_features, n_directions)
    check_real("distraction", distraction, 0)
    check_real("noise", noise, 0)
    rng = make_generator(random_state)

    classes = rng.permutation(n_samples) % n_classes
    shifts = np.arange(_N_LEVELS)[::-1]
    coordinates = np.zeros((n_classes, n_classes - 1))
    for level, shift in enumerate(shifts):
        branch = np.arange(n_classes) >> shift
        split = 2**level - 1 + branch // 2
        coordinates[np.arange(n_classes), split] = _SPLIT_SIZES[level] * (-1) ** branch

    arrays = []
    for _ in range(n_views):
        directions = np.linalg.qr(rng.normal(size=(n_features, n_directions)))[0].T
        class_centres = coordinates @ directions[: n_classes - 1]
        group_centres = distraction * np.linalg.norm(_SPLIT_SIZES) * directions[n_classes - 1 :]
        groups = rng.integers(_N_PRIVATE_GROUPS, size=n_samples)
        view = rng.standard_normal((n_samples, n_features), dtype=np.float32)
        view *= noise
        for rows in row_blocks(view):
            view[rows] += class_centres[classes[rows]] + group_centres[groups[rows]]
        arrays.append(view)
    return Views(arrays), classes[:, None] >> shifts
