"""Check and carry out edits, each given as the dict that a file of edits holds."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..._input.frames import as_pandas
from ..._input.pairing import pair_rows
from ..._input.parameters import check_integer_or_auto
from ..._levels.subgroups import find_subgroups
from ..groups import Groups
from .draft import TOP, Draft
from .history import Step, nearest_homes, record_step

ACTIONS = ("rename", "merge", "split", "move", "assign", "create")


class Editor:
    """Carries out one edit after another, on copies. Each action returns what it did, in words."""

    def __init__(
        self,
        groups: Groups,
        names: dict[int, str],
        points: np.ndarray,
        row_names: Sequence[str] | None,
        settings: dict[str, Any],
    ) -> None:
        self.groups, self.names, self.points, self.row_names = groups, names, points, row_names
        self.settings = settings
        self.steps: list[Step] = []
        self.new_ids: dict[int, int] = {}  # by the negative ids that a file gave them

    def apply(self, action: str, **arguments: Any) -> None:
        """Carry out one of ``ACTIONS``."""
        self.draft = Draft(self.groups)
        ids, description = getattr(self, action)(**arguments)
        groups = self.draft.finish()
        names = {g: self.names[g] for g in groups.ids.tolist() if g in self.names}
        names |= groups.given_names
        taken = list(names.values())
        for group, name in names.items():
            if name != self.names.get(group) and taken.count(name) > 1:
                raise ValueError(f"Two groups would be named {name!r}.")
        self.steps.append(record_step(action, ids, description, self.groups, groups, self.names))
        self.groups, self.names = groups, names

    def rename(self, names: Mapping[Any, str]) -> tuple[list[int], str]:
        """Give groups these names."""
        if not hasattr(names, "items"):
            raise TypeError(f"rename takes a dict, as in {{'2.1': 'T cells'}}; got {names!r}.")
        given = {self.find(key): _check_name(name, key) for key, name in names.items()}
        self.draft.names |= given
        return list(given), "; ".join(f"{self._call(g)} to {name!r}" for g, name in given.items())

    def merge(self, groups: Sequence[Any], name: str | None = None) -> tuple[list[int], str]:
        """Join groups into one."""
        listed = list(groups) if pd.api.types.is_list_like(groups) else [groups]
        ids = list(dict.fromkeys(map(self.find, listed)))
        if len(ids) < 2:
            raise ValueError(f"merge needs a list of at least two groups; got {groups!r}.")
        for group in ids:
            if inner := set(self.draft.family(group)[1:]) & set(ids):
                raise ValueError(
                    f"Cannot merge {self._call(group)} with {self._call(min(inner))}, which lies "
                    "inside it."
                )
        self.draft.merge(ids, None if name is None else _check_name(name, listed[0]))
        return ids, " and ".join(map(self._call, ids))

    def split(self, group: Any, n_groups: int | str = "auto") -> tuple[list[int], str]:
        """Give a group new subgroups, found among its rows alone."""
        group, draft = self.find(group), self.draft
        rows, called = draft.rows(group), self._call(group)
        if named := [inner for inner in draft.family(group)[1:] if inner in draft.names]:
            raise ValueError(
                f"Splitting {called} would replace {self._call(named[0])}, which has a name of "
                "yours. Split one of its subgroups, or move that group out first."
            )
        if len(rows) < 2:
            raise ValueError(f"Cannot split {called}, which has only one row.")
        count = check_integer_or_auto("n_groups", n_groups, 2, len(rows))
        parts = pd.Series(rows).groupby(find_subgroups(self.points[rows], count, **self.settings))
        if parts.ngroups < 2:
            raise ValueError(f"The rows of {called} show no subgroups. n_groups=2 forces a split.")
        for _, part in parts:
            draft.add(group, part.to_numpy())
        return [group], f"{called} into {parts.ngroups}"

    def move(self, group: Any, to: Any, rest: int | None = None) -> tuple[list[int], str]:
        """Put a group under another."""
        group, parent = self.find(group), TOP if to is None else self.find(to)
        if parent in self.draft.family(group):
            raise ValueError(
                f"Cannot move {self._call(group)} under itself or one of its own subgroups."
            )
        self._remember(rest, self.draft.open(parent))
        self.draft.move(group, parent)
        return [group, parent][
            : 1 + (parent != TOP)
        ], f"{self._call(group)} to {self._call(parent)}"

    def assign(self, rows: Any, to: Any) -> tuple[list[int], str]:
        """Put rows into a group, or if it has subgroups into those of its nearest rows."""
        rows, group, draft = self._find_rows(rows), self.find(to), self.draft
        hosts = draft.rows(group)
        if not draft.subgroups[group]:
            draft.homes[rows] = group
        elif len(guests := np.setdiff1d(rows, hosts)):
            draft.homes[guests] = nearest_homes(self.points, draft.homes, hosts, guests)
        return [group], f"{len(rows):,} row(s) to {self._call(group)}"

    def create(
        self, rows: Any, to: Any, name: str | None = None, id: Any = None, rest: Any = None
    ) -> tuple[list[int], str]:
        """Make a new group of these rows, under another."""
        rows, parent = self._find_rows(rows), TOP if to is None else self.find(to)
        self._remember(rest, self.draft.open(parent))
        self._remember(id, group := self.draft.add(parent, rows))
        if name is not None:
            self.draft.names[group] = _check_name(name, "new")
        return [group], f"{len(rows):,} row(s) to a new group under {self._call(parent)}"

    def find(self, key: Any) -> int:
        """Return the id of the group with this id, path or name."""
        ids = self.groups.ids.tolist()
        if isinstance(key, Integral) and not isinstance(key, bool):
            if (group := self.new_ids.get(int(key), int(key))) not in ids:
                raise ValueError(f"No group has the id {key}. A path is text, such as '2.1'.")
            return group
        if not isinstance(key, str):
            raise ValueError(f"A group is given by its id, its path or its name; got {key!r}.")
        found = [group for group, path in zip(ids, self.groups.paths, strict=True) if path == key]
        found = found or [group for group, name in self.names.items() if name == key]
        if not found:
            raise ValueError(f"No group has the path or the name {key!r}.")
        if len(found) > 1:
            raise ValueError(f"Several groups are named {key!r}. Give a path or an id.")
        return found[0]

    def _find_rows(self, rows: Any) -> np.ndarray:
        """Return the distinct positions of rows that are given by name, position or mask."""
        n, names, rows = len(self.points), self.row_names, as_pandas(rows)
        rows = list(rows) if isinstance(rows, set) else rows
        given = np.atleast_1d(np.asarray(rows).tolist())
        if not given.size:
            found = given
        elif given.dtype == bool:
            found = np.flatnonzero(pair_rows(rows, n, names, "rows, as a mask,"))
        elif given.ndim > 1 or given.dtype.kind not in "iuU":
            raise ValueError(f"rows must be names, positions or a mask; got {given.dtype} values.")
        elif given.dtype.kind == "U" or (names and isinstance(rows, pd.Index)):
            if len(unknown := given[~pd.Index(given.astype(str)).isin(names or ())]):
                raise ValueError(f"No row is named {str(unknown[0])!r}.")
            found = np.flatnonzero(pd.Index(names).isin(given.astype(str)))
            if len(found) > len(set(given)):
                raise ValueError("Several rows share one of these names. Give their positions.")
        elif len(outside := given[(given < 0) | (given >= n)]):
            raise ValueError(f"There is no row {outside[0]}: the positions run from 0 to {n - 1}.")
        else:
            found = np.unique(given)
        if not len(found):
            raise ValueError("rows must pick at least one row.")
        return found

    def _remember(self, new_id: Any, group: int | None) -> None:
        if new_id is not None and group is not None:
            if not isinstance(new_id, int) or new_id >= 0:
                raise ValueError(f"A new group needs a negative id; got {new_id!r}.")
            self.new_ids[new_id] = group

    def _call(self, group: int) -> str:
        if group == TOP:
            return "the top"
        path = self.groups.paths[self.groups.ids.tolist().index(group)]
        return f"{path} ({self.names[group]})" if group in self.names else path


def _check_name(name: Any, key: Any) -> str:
    if not isinstance(name, str) or not name.strip():
        raise ValueError(f"The new name of group {key!r} must be some text; got {name!r}.")
    return str(name)
