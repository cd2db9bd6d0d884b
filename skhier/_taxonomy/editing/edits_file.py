"""The file of edits that the explorer saves. docs/curation.md describes it."""

import inspect
import json
from collections.abc import Collection
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from .edits import ACTIONS, Editor

_VERSION = 1


def replay_file(
    path: str | PathLike[str], editor: Editor, fingerprints: Collection[str]
) -> dict[int, str]:
    """Carry out a file's edits, and return the names that it wants the groups to keep, by id."""
    content = Path(path).read_bytes()
    where = f"Cannot apply {fspath(path)!r}"
    try:
        file = _check_header(json.loads(content), fingerprints)
        shown = {int(group): name for group, name in dict(file.get("names") or {}).items()}
    except (TypeError, ValueError) as error:
        raise ValueError(f"{where}: {error}") from None
    for number, edit in enumerate(file["edits"], 1):
        try:
            _replay(edit, editor)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{where}, edit {number}: {error}") from None
    is_text = {g: name for g, name in shown.items() if isinstance(name, str) and name.strip()}
    return {editor.new_ids.get(group, group): name for group, name in is_text.items()}


def _check_header(file: Any, fingerprints: Collection[str]) -> dict[str, Any]:
    if not isinstance(file, dict) or file.get("format") != "skhier-edits":
        raise ValueError("it is not a file of edits, as the explorer saves them.")
    if file.get("version", _VERSION) != _VERSION:
        raise ValueError(f"it has the unknown version {file['version']!r}. Upgrade skhier.")
    if "taxonomy" in file and file["taxonomy"] not in fingerprints:
        raise ValueError("its edits were made for another taxonomy.")
    if not isinstance(file.get("edits"), list):
        raise ValueError("it has no list of edits.")
    return file


def _replay(edit: Any, editor: Editor) -> None:
    if not isinstance(edit, dict) or edit.get("action") not in ACTIONS:
        raise ValueError(f"its action must be one of {', '.join(ACTIONS)}.")
    if edit["action"] == "rename":
        edit = {"action": "rename", "names": {edit.get("group"): edit.get("name")}}
    arguments = {key: value for key, value in edit.items() if key != "action"}
    inspect.signature(getattr(editor, edit["action"])).bind(**arguments)  # names a wrong key
    editor.apply(**edit)
