"""Whiten points by how alike rows differ, and lift them onto a sphere."""

import numpy as np

from .components import unit

# Points are lifted off the origin by this many deviations of a typical direction before they get
# length 1. 0 compares them by angle alone, and a high value by Euclidean distance.
_LIFT = 2.0
# The ridge, as a share of the differences' summed variance. A lower ridge whitens more, which parts
# fine classes better and blurs the broad ones.
_RIDGE = 0.01


def whiten(scatter: np.ndarray) -> np.ndarray:
    """Return (P + ridge)^-1/2, with P the scatter scaled to a trace of 1."""
    variances, axes = np.linalg.eigh(scatter.astype(np.float64))
    variances = variances.clip(0) + 1e-12
    return (axes / np.sqrt(variances / variances.sum() + _RIDGE)).astype(np.float32)


def lift_height(variances: np.ndarray) -> float:
    """Return the constant to append to centred points with these variances along their axes."""
    return float(_LIFT * np.sqrt(variances @ variances / variances.sum()))


def to_sphere(points: np.ndarray) -> np.ndarray:
    """Return unit vectors, whose cosines follow the distances between these centred points."""
    height = lift_height(points.var(axis=0) + 1e-12)
    return unit(np.pad(points, ((0, 0), (0, 1)), constant_values=height))
