"""What is kept of each edit, so that it can be listed and taken back."""

from typing import NamedTuple

import numpy as np

from ..._neighbors import nearest_neighbors
from ..groups import Groups
from .draft import TOP, Draft


class Step(NamedTuple):
    """One edit. Of the rows, it keeps only those whose finest group changed."""

    action: str
    ids: list[int]  # the groups that it was about
    description: str
    before: Groups  # without labels
    names: dict[int, str]  # as they were before
    rows: np.ndarray
    homes: np.ndarray  # the ids of their finest groups before
    n_rows: int  # later rows, and ids from ``next_id`` up, came from an update
    next_id: int


def record_step(
    action: str,
    ids: list[int],
    description: str,
    before: Groups,
    after: Groups,
    names: dict[int, str],
) -> Step:
    """Return what ``take_back`` needs to get from ``after`` to ``before``."""
    rows = np.flatnonzero(before.homes != after.homes).astype(np.int32)
    outline, homes = before._replace(labels=rows[:0].copy()), before.homes[rows].astype(np.int32)
    return Step(
        action, ids, description, outline, names, rows, homes, len(after.labels), after.next_id
    )


def take_back(step: Step, groups: Groups, points: np.ndarray) -> Groups:
    """Return the groups as they were before the last edit, with all that updates added since."""
    draft, now = Draft(step.before), Draft(groups)
    draft.homes, draft.next_id = now.homes.copy(), groups.next_id
    draft.homes[step.rows] = step.homes
    for group in groups.ids[groups.ids >= step.next_id].tolist():
        parent = now.parent(group)
        while parent != TOP and not draft.subgroups.get(parent):
            parent = now.parent(parent)
        draft.subgroups[parent].append(group)
        draft.subgroups[group] = []
    # Later rows follow their nearest neighbours out of a group that the edit made.
    for group in np.unique(now.homes[step.n_rows :]):
        if group < step.next_id and (step.action == "merge" or draft.subgroups.get(group) != []):
            rows = np.flatnonzero(now.homes == group)
            hosts, guests = rows[rows < step.n_rows], rows[rows >= step.n_rows]
            draft.homes[guests] = nearest_homes(points, draft.homes, hosts, guests)
    return draft.finish()


def nearest_homes(
    points: np.ndarray, homes: np.ndarray, hosts: np.ndarray, guests: np.ndarray
) -> np.ndarray:
    """Return, for each of the rows ``guests``, the finest group of the nearest of ``hosts``."""
    if (homes[hosts] == homes[hosts[0]]).all():
        return homes[hosts[:1]].repeat(len(guests))
    return homes[hosts[nearest_neighbors(points[hosts], 1, queries=points[guests])[0][:, 0]]]


def find_unchanged(before: Groups, after: Groups) -> set[int]:
    """Return the ids of the groups that hold the same rows, and whose parents do too."""
    marks = np.random.default_rng(0).integers(2**32, size=len(after.labels))
    signs = []
    for groups in (before, after):
        sums = groups.members @ np.bincount(groups.labels, marks).astype(np.int64)
        above = np.append(sums, marks.sum())[groups.parents]
        signs.append(set(zip(groups.ids.tolist(), sums, above, strict=True)))
    return {group for group, *_ in signs[0] & signs[1]}
