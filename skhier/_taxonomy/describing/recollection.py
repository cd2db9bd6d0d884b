"""Describe the groups of a taxonomy that was stored without its rows' values."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..groups import Groups

Markers = dict[str, list[tuple[str, float]]]

# An old group is a part of any group that holds this share of its rows.
_HELD = 0.8


class Recollection(NamedTuple):
    """The groups as formats 1 and 2 described them, which is all that is known of the rows."""

    labels: np.ndarray
    members: np.ndarray  # (n_groups, n_finest)
    names: list[str]
    markers: list[Markers]
    typical: list[list[int]]


def recall_store(
    table: pd.DataFrame, groups: Groups, row_names: Sequence[str] | None
) -> Recollection:
    """Return what stands in for a store, from a stored ``groups_`` in the order of ``groups``."""
    numbers = {name: row for row, name in enumerate(row_names or ())}
    typical = [[numbers.get(row, row) for row in rows] for rows in table["typical_rows"]]
    return Recollection(
        groups.labels, groups.members, list(table["name"]), list(table["markers"]), typical
    )


def recall_groups(old: Recollection, groups: Groups) -> list[tuple[str, Markers, list[int]]]:
    """Return each group's name, markers and typical rows, from the old groups that it holds.

    A union is named after its parts, and has their markers, with effects averaged by size. A part
    of an old group has its name and none of its markers. Rows that came later have neither.
    """
    labels, members = groups.labels[: len(old.labels)], groups.members
    cells = np.zeros((members.shape[1], old.members.shape[1]))
    np.add.at(cells, (labels, old.labels), 1)
    shared = members @ cells @ old.members.T
    old_sizes, sizes = old.members @ cells.sum(axis=0), members @ cells.sum(axis=1)
    recalled = []
    for holds, counts, size, total in zip(members, shared, sizes, groups.sizes, strict=True):
        parts, left = [], np.ones(old.members.shape[1], bool)
        for part in np.argsort(-old_sizes, kind="stable"):
            if counts[part] >= _HELD * old_sizes[part] and left[old.members[part]].all():
                parts.append(part)
                left &= ~old.members[part]
        name = " + ".join(old.names[part] for part in parts[:3]) + " + …" * (len(parts) > 3)
        if not parts and size > total / 2:
            name = f"part of {old.names[np.argmax(counts**2 / old_sizes)]}"
        effects: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for part in parts:
            for view, found in old.markers[part].items():
                for feature, effect in found:
                    effects[view][feature] += float(effect * (counts[part] / counts[parts].sum()))
        markers = {
            view: sorted(e.items(), key=lambda m: -max(m[1], -m[1] / 2))[:10]
            for view, e in effects.items()
        }
        if len(parts) == 1:
            markers = old.markers[parts[0]]
        typical = [row for part in parts for row in old.typical[part] if holds[labels[row]]]
        recalled.append((name, markers, typical if len(parts) == 1 else []))
    return recalled
