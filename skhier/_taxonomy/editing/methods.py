"""The methods by which a user corrects a Taxonomy."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Self

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..fitted import FittedGroups
from .edits import Editor
from .edits_file import replay_file
from .history import find_unchanged, take_back

Group = int | str


class EditableGroups(FittedGroups):
    """Edits that work in place, need no ``X``, and either complete or change nothing."""

    def rename(self, names: Mapping[Any, str]) -> Self:
        """Give groups names of your own, which every later output, edit and update keeps.

        Parameters
        ----------
        names : dict
            The new names, by id, path or present name, as in ``{"2.1": "T cells"}``. No two
            groups may share a name.

        Returns
        -------
        self
        """
        return self._edit("rename", names=names) if len(names) else self

    def merge(self, groups: Sequence[Group], name: str | None = None) -> Self:
        """Join groups into one, which has the id and the place of the first.

        If any has subgroups, the first such group is the one that stays. It takes the others'
        subgroups, and a group that has none becomes one of its subgroups.

        Parameters
        ----------
        groups : list of int or str
            Two or more ids, paths or names. They need not be siblings.
        name : str, optional
            By default the first name that you gave to one of them, or else an automatic one.

        Returns
        -------
        self
        """
        return self._edit("merge", groups=groups, name=name)

    def split(self, group: Group, n_groups: int | str = "auto") -> Self:
        """Give a group subgroups, by looking at its rows alone.

        Parameters
        ----------
        group : int or str
            Its id, path or name. It keeps all three. Subgroups that it has are replaced, unless
            you have named one.
        n_groups : int or "auto", default="auto"
            The number of subgroups. "auto" raises an error if the rows show none.

        Returns
        -------
        self
        """
        return self._edit("split", group=group, n_groups=n_groups)

    def move(self, group: Group, to: Group | None) -> Self:
        """Make a group, with all that it holds, the last subgroup of another.

        Parameters
        ----------
        group : int or str
            Its id, path or name.
        to : int, str or None
            The new parent, or None for the first level. If it has no subgroups, its own rows
            become its first.

        Returns
        -------
        self
        """
        return self._edit("move", group=group, to=to)

    def assign(self, rows: Any, to: Group | None, *, new_group: str | bool = False) -> Self:
        """Put rows into a group. A group that loses all of its rows is gone.

        Parameters
        ----------
        rows : array-like of str, int or bool
            The rows' names, their positions, or a mask. A pandas Index holds names.
        to : int, str or None
            The group's id, path or name. If it has subgroups, each row goes to that of the
            group's nearest row.
        new_group : str or bool, default=False
            Make the rows a new subgroup of ``to``, with this name or, for True, an automatic one.
            ``to=None`` then stands for the first level.

        Returns
        -------
        self
        """
        if new_group is False:
            return self._edit("assign", rows=rows, to=to)
        return self._edit("create", rows=rows, to=to, name=None if new_group is True else new_group)

    def apply_edits(self, path: str | PathLike[str]) -> Self:
        """Carry out the edits that the explorer saved: all of them, or none.

        Parameters
        ----------
        path : str or path
            A JSON file, made for this taxonomy as it is now or as it was earlier.

        Returns
        -------
        self
        """
        editor = self._open_editor()
        return self._keep_edits(editor, replay_file(path, editor, self._versions_))

    def undo(self) -> Self:
        """Take back the last edit. Rows and groups that ``update`` added since then stay.

        Returns
        -------
        self
        """
        check_is_fitted(self)
        if not self._steps_:
            raise ValueError("There is no edit to undo.")
        *steps, last = self._steps_
        groups = take_back(last, self._groups_, self._points_)
        taken, names = set(last.names.values()), self._names().items()
        later = {g: name for g, name in names if g >= last.next_id and name not in taken}
        with self._changing() as twin:
            twin._steps_ = steps
            twin._set_groups(groups, last.names | later)
        return self

    @property
    def edits_(self) -> pd.DataFrame:
        """The edits so far, oldest first: ``action``, the ``ids`` and a ``description``."""
        listed = [(step.action, list(step.ids), step.description) for step in self._steps_]
        return pd.DataFrame(listed, columns=["action", "ids", "description"])

    def _edit(self, action: str, **arguments: Any) -> Self:
        editor = self._open_editor()
        editor.apply(action, **arguments)
        return self._keep_edits(editor, {})

    def _open_editor(self) -> Editor:
        check_is_fitted(self)
        rows, settings = self.dendrogram_.names, self._check_settings()
        return Editor(self._groups_, self._names(), self._points_, rows, settings)

    def _keep_edits(self, editor: Editor, shown: dict[int, str]) -> Self:
        groups = editor.groups
        unchanged = find_unchanged(self._groups_, groups)
        kept = {group: name for group, name in editor.names.items() if group in unchanged}
        for group, name in shown.items():
            if name not in (kept | groups.given_names).values():
                kept[group] = name
        with self._changing() as twin:
            twin._steps_ = [*self._steps_, *editor.steps]
            twin._set_groups(groups, kept)
        return self
