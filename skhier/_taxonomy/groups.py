"""The one record of who belongs where, which finding, editing and updating all return."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd


class Groups(NamedTuple):
    """Nested groups of rows, each listed before its subgroups.

    A group's *position* in this list is its row of ``groups_``, and may change with each edit.
    Its id never does. No group is empty, a group with subgroups has no rows beside theirs, and
    siblings start at the same level. A group can be its parent's only subgroup.
    """

    ids: np.ndarray  # (n_groups,)
    parents: np.ndarray  # (n_groups,) positions, or -1 at the first level
    first_levels: np.ndarray  # (n_groups,) from 0
    labels: np.ndarray  # (n_rows,) each row's finest group, as an index into ``finest``
    depth: int
    given_names: dict[int, str]  # by id
    next_id: int

    @property
    def finest(self) -> np.ndarray:
        """The positions of the groups that have no subgroups."""
        return np.setdiff1d(np.arange(len(self.ids)), self.parents)

    @property
    def homes(self) -> np.ndarray:
        """The id of each row's finest group."""
        return self.ids[self.finest][self.labels]

    @property
    def chains(self) -> np.ndarray:
        """The position of the group that holds each finest group at each level."""
        chains = np.tile(self.finest[:, None], self.depth)
        while (too_fine := self.first_levels[chains] > np.arange(self.depth)).any():
            chains[too_fine] = self.parents[chains[too_fine]]
        return chains

    @property
    def members(self) -> np.ndarray:
        """Whether each group holds each finest group."""
        chains = self.chains
        members = np.zeros((len(self.ids), len(chains)), bool)
        members[chains.T, np.arange(len(chains))] = True
        return members

    @property
    def sizes(self) -> np.ndarray:
        """The number of rows in each group."""
        return self.members @ np.bincount(self.labels)

    @property
    def levels(self) -> np.ndarray:
        """Each row's group at each level, numbered from 0 within the level."""
        return np.column_stack([pd.factorize(level)[0] for level in self.chains.T])[self.labels]

    @property
    def paths(self) -> list[str]:
        """Each group's path, such as "2.1.3"."""
        paths: list[str] = []
        n_children: Counter[int] = Counter()
        for parent in self.parents:
            n_children[parent] += 1
            above = f"{paths[parent]}." if parent >= 0 else ""
            paths.append(f"{above}{n_children[parent]}")
        return paths


def nest_levels(levels: np.ndarray, names: list[list[str | None]] | None = None) -> Groups:
    """Return the groups of nested integer labels of shape (n_rows, depth), from coarse to fine.

    Siblings are listed in the order of their labels. A group that is not split at some level
    stays the same group there, unless ``names[level][label]`` gives it another name.
    """
    _, first_rows, inverse = np.unique(levels[:, -1], return_index=True, return_inverse=True)
    lines = levels[first_rows]
    order, depth = np.lexsort(lines.T[::-1]), lines.shape[1]
    widths = [np.bincount(column) for column in lines.T]
    parents: list[int] = []
    first_levels, given, seen = [], dict[int, str | None](), dict[tuple[int, int], int]()
    for line in lines[order].tolist():
        group = -1
        for level, label in enumerate(line):
            name = names[level][label] if names else None
            is_whole = level and widths[level][label] == widths[level - 1][line[level - 1]]
            if (level, label) not in seen and not (is_whole and name in (None, given.get(group))):
                seen[level, label] = len(parents)
                given[len(parents)] = name
                parents.append(group)
                first_levels.append(level)
            group = seen.setdefault((level, label), group)
    # Coarse groups come first, so that group "2" has the id 2 until paths are renumbered.
    ids = 1 + np.argsort(np.argsort(first_levels, kind="stable"))
    return Groups(
        ids=ids,
        parents=np.array(parents),
        first_levels=np.array(first_levels),
        labels=np.argsort(order)[inverse],
        depth=depth,
        given_names={int(ids[group]): name for group, name in given.items() if name is not None},
        next_id=len(parents) + 1,
    )
