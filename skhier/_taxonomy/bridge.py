"""Levels from the valleys between a tree's branches, as plain functions."""

from typing import Any

import numpy as np
from scipy.cluster.hierarchy import linkage

from .._tree.dendrogram import Dendrogram
from .groups import Groups
from .nesting import nest_groups
from .splits import find_candidates, keep_supported
from .strays import assign_rows, shed_twigs


def find_levels(
    tree: Dendrogram, points: np.ndarray, *, depth: Any, min_size: Any, min_evidence: float
) -> np.ndarray:
    """Return nested labels, from coarse to fine."""
    min_size = min_size or max(5, len(points) // 1000)
    splits = keep_supported(find_candidates(tree, min_size), points, min_evidence)
    splits = shed_twigs(splits, points, min_size)
    return nest_groups(splits, points, depth).chains[assign_rows(splits, points)]


def split_rows(points: np.ndarray, n_groups: int | None) -> np.ndarray:
    """Return the labels of the rows' own groups."""
    tree = Dendrogram.from_linkage(linkage(points, "ward"))
    if n_groups:
        return tree.cut(n_groups)
    return find_levels(tree, points, depth=1, min_size=None, min_evidence=15)[:, 0]


def measure_trust(points: np.ndarray) -> None:
    """The valleys give nothing to rate groups by."""


def rate_groups(trust: None, groups: Groups) -> np.ndarray:
    """Return each group's separation and stability, which are not known."""
    return np.full((2, len(groups.ids)), np.nan)
