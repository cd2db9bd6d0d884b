"""Add rows to the groups, and make new groups of the kinds that were not there."""

import numpy as np

from ..groups import Groups
from .placer import WAITING, Placer, place_points


def place_update(
    placer: Placer,
    points: np.ndarray,
    groups: Groups,
    new: np.ndarray,
    *,
    min_size: int,
    min_evidence: float,
) -> tuple[np.ndarray, np.ndarray, Placer]:
    """Return the new rows' finest groups, the new groups' parents, and a placer to be renewed."""
    labels = np.searchsorted(groups.finest, place_points(placer, points, groups, new)[0][:, -1])
    standing = np.append(placer.standing, np.full(len(new), WAITING, np.int8))
    return labels, np.empty(0, np.intp), placer._replace(rows=placer.rows[:0], standing=standing)
