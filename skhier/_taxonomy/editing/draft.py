"""Groups while they are being changed. docs/curation.md states the rules of each edit."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..groups import Groups

TOP = -1  # stands for the parent of the first level


class Draft:
    """A copy of the groups that can be changed by id. ``finish`` makes a record of it again."""

    def __init__(self, groups: Groups) -> None:
        ids = [*groups.ids.tolist(), TOP]
        self.start = groups
        self.homes = groups.homes
        self.names = dict(groups.given_names)
        self.next_id = groups.next_id
        self.subgroups: dict[int, list[int]] = {group: [] for group in ids}
        self.split_levels: dict[int, int] = {}  # at which a group's subgroups start
        for group, parent, level in zip(ids, groups.parents, groups.first_levels, strict=False):
            self.subgroups[ids[parent]].append(group)
            self.split_levels[ids[parent]] = level

    def merge(self, groups: Sequence[int], name: str | None) -> int:
        """Join groups, none of which lies in another, and return the id of the result."""
        keeper = next((group for group in groups if self.subgroups[group]), groups[0])
        names = [name, self.names.get(keeper)]
        for group in (group for group in groups if group != keeper):
            if self.subgroups[keeper] and not self.subgroups[group]:
                self.move(group, keeper)
            else:
                names.append(self.names.get(group))
                self._hand_over(group, keeper)
        self._prune()
        if name := next(filter(None, names), None):
            self.names[keeper] = name
        elif (parent := self.parent(keeper)) != TOP and self.subgroups[parent] == [keeper]:
            self._hand_over(keeper, parent)
            return parent
        return keeper

    def move(self, group: int, parent: int) -> None:
        """Make a group the last subgroup of another, which must not lie in it."""
        self.subgroups[self.parent(group)].remove(group)
        self.subgroups[parent].append(group)

    def add(self, parent: int, rows: np.ndarray) -> int:
        """Make these rows the last subgroup of a group, and return its id."""
        group, self.next_id = self.next_id, self.next_id + 1
        self.subgroups[parent].append(group)
        self.subgroups[group], self.homes[rows] = [], group
        return group

    def open(self, group: int) -> int | None:
        """Put the rows of a finest group into a subgroup, so that it can take others beside it."""
        return None if self.subgroups[group] else self.add(group, self.rows(group))

    def parent(self, group: int) -> int:
        """Return the id of a group's parent."""
        return next(parent for parent, below in self.subgroups.items() if group in below)

    def family(self, group: int) -> list[int]:
        """Return a group and all groups inside it, each before its subgroups."""
        return [member for member, _ in self._walk(group)]

    def rows(self, group: int) -> np.ndarray:
        """Return the rows of a group."""
        return np.flatnonzero(np.isin(self.homes, self.family(group)))

    def finish(self) -> Groups:
        """Return the groups that have rows, without the levels that the changes left empty."""
        self._prune()
        ids, parents = np.array(list(self._walk(TOP))[1:]).T
        places = np.full(self.next_id + 1, -1)  # the last is that of TOP
        places[ids] = np.arange(len(ids))
        levels = np.full(len(ids) + 1, -1)
        for place, parent in enumerate(parents):
            # New subgroups start at the last level, which leaves the coarser ones as they were.
            wanted = self.split_levels.get(parent, self.start.depth - 1)
            levels[place] = max(wanted, levels[places[parent]] + 1)
        emptied = np.setdiff1d(self.start.first_levels, levels)
        finest = np.flatnonzero(~np.isin(ids, parents))
        return Groups(
            ids=ids,
            parents=places[parents],
            first_levels=levels[:-1] - np.searchsorted(emptied, levels[:-1]),
            labels=np.searchsorted(finest, places[self.homes]),
            depth=int(max(self.start.depth, levels.max() + 1) - len(emptied)),
            given_names={group: name for group, name in self.names.items() if places[group] >= 0},
            next_id=self.next_id,
        )

    def _hand_over(self, group: int, heir: int) -> None:
        self.subgroups[self.parent(group)].remove(group)
        self.subgroups[heir] += self.subgroups.pop(group)
        self.homes[self.homes == group] = heir

    def _prune(self) -> None:
        has_rows = np.bincount(self.homes, minlength=self.next_id) > 0
        for group in reversed(self.family(TOP)):
            below = self.subgroups[group]
            below[:] = [child for child in below if has_rows[child] or self.subgroups[child]]

    def _walk(self, group: int) -> Iterator[tuple[int, int]]:
        """Yield the ids of a group's family, each with that of its parent."""
        waiting = [(group, TOP)]
        while waiting:
            yield (entry := waiting.pop())
            waiting += [(child, entry[0]) for child in reversed(self.subgroups[entry[0]])]
