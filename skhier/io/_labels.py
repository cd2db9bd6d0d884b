"""Known classes from a file of their own, matched to rows that are already there."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from .._files import as_spreadsheet_text
from ._annotated import read_annotated
from ._arrays import read_arrays
from ._grid import Grid
from ._header import find_table, report_header
from ._messages import inform, listing, pick, warn
from ._names import clean, is_counting, is_unnamed, label_titles, says_id
from ._numbers import is_missing
from ._paths import ARRAYS, CELLS, FilePath, check_file, suffix
from ._sheets import read_grids
from ._source import Loaded, Request
from ._tables import find_index

_Names = Sequence[str] | None
# NumPy pads every string to the longest, so with a longer label they stay Python objects.
_LONGEST_PADDED = 200


def load_labels(
    path: FilePath,
    rows: Sequence[str] | int,
    *,
    column: str | None = None,
    header: bool | None = None,
    skip_lines: Iterable[int] | None = None,
    encoding: str | None = None,
) -> np.ndarray:
    """Read one known class for each row.

    Parameters
    ----------
    path : path
        A table of names and labels, labels alone, or any file that :func:`load_views` reads.
    rows : sequence of str, or int
        The rows' names, or their number. Labels go by name if the file has those, else by position.
    column : str, optional
        The column or variable that holds the labels, if that is not evident.
    header, skip_lines, encoding : optional
        As in :func:`load_views`.

    Returns
    -------
    ndarray of shape (n_rows,)
        Integers if every label is one. Else strings, with ``""`` for a row that has none.

    Examples
    --------
    >>> from tempfile import mkdtemp
    >>> _ = (path := Path(mkdtemp(), "a.csv")).write_text("animal,kind\\nowl,bird\\ncod,fish")
    >>> load_labels(path, ["cod", "owl"]).tolist()
    ['fish', 'bird']
    """
    names = None if isinstance(rows, int | np.integer) else [clean(name) for name in rows]
    n_rows = int(rows) if isinstance(rows, int | np.integer) else len(rows)
    request = Request(header, skip_lines, encoding)
    return read_label_file(check_file(path), "labels", column, names, n_rows, request)


def read_label_file(
    file: Path, role: str, column: str | None, names: _Names, n_rows: int, request: Request
) -> np.ndarray:
    """Read a column that plays this ``role``, such as "labels" or "batch", for these rows."""
    if suffix(file) in (*ARRAYS, *CELLS):
        read = read_arrays if suffix(file) in ARRAYS else read_annotated
        sources = read(file, Request(wanted={role: column}), with_views=False)
    else:
        grids = read_grids(file, request, "labels").values()
        grid = max(grids, key=lambda g: (column in g.cells[:9].ravel().tolist(), len(g)))
        sources = [_from_table(grid, role, column, names, n_rows, request)]
    if (target := merge_labels(sources, role, names, n_rows)) is None:
        offered = listing([name for source in sources for name in source.offered], 12)
        advice = "Name it with column= (FILE:COLUMN on the command line)"
        raise ValueError(f"{file}: which of {offered} holds the {role}? {advice}.")
    return target


def merge_labels(sources: list[Loaded], role: str, names: _Names, n_rows: int) -> np.ndarray | None:
    """Give each row its label from the first source that has one."""
    if not (sources := [source for source in sources if role in source.labels]):
        return None
    merged = _match(sources[0], role, names, n_rows)
    for source in sources[1:]:
        pairs = list(zip(merged, _match(source, role, names, n_rows), strict=True))
        if any(old and new and old != new for old, new in pairs):
            warn(f"{source.origin} disagrees with the {role} of {sources[0].origin}, which count.")
        merged = [old or new for old, new in pairs]
    distinct = set(merged)
    if all(re.fullmatch(r"[+-]?\d+(\.\d*)?(e\+?\d+)?", label, re.I) for label in distinct):
        values = np.array(merged, float)
        if (abs(values) < 2**53).all() and not (values % 1).any():
            return values.astype(np.int64)
    # "None" and "-" are ordinary classes: no treatment, a negative test.
    absent = {text for text in distinct if is_missing(text) and text.lower() not in ("none", "-")}
    if rows := [names[k] if names else k for k, label in enumerate(merged) if label in absent]:
        say = inform if role.startswith("known") else warn
        say(f"{len(rows)} of {n_rows} rows have no {role.removesuffix('s')}: {listing(rows)}.")
    dtype = str if max(map(len, distinct)) <= _LONGEST_PADDED else object
    return np.array(["" if label in absent else label for label in merged], dtype)


def _match(source: Loaded, role: str, names: _Names, n_rows: int) -> list[str]:
    labels = source.labels[role]
    if names is None or source.names is None or source.names == list(names):
        if len(labels) != n_rows:
            said = f"{source.origin} has {len(labels)} {role} for {n_rows} rows"
            raise ValueError(f"{said}, and no names by which to match them.")
        if (source.names is None) != (names is None):
            warn(f"{source.origin}: labels and rows are paired by position, not by name.")
        return labels
    listed = list(map(_spellings(names).get, source.names))
    if not any(listed):
        said = f"it has {listing(source.names, 3)}, and the rows are {listing(names, 3)}"
        raise ValueError(f"{source.origin} names none of the rows: {said}.")
    known: dict[str | None, str] = {}
    for name, label in zip(listed, labels, strict=True) if listed != list(names) else ():
        if known.setdefault(name, label) != label and name is not None:
            raise ValueError(f"{source.origin}: {name!r} is both {known[name]!r} and {label!r}.")
    return [known.get(name, "") for name in names] if known else labels


def _spellings(names: Sequence[str]) -> dict[str, str]:
    """Each name under its own spelling, and as the command line writes it in a CSV file."""
    return {name: name for name in names} | {as_spreadsheet_text(name): name for name in names}


def _from_table(
    grid: Grid, role: str, column: str | None, names: _Names, n_rows: int, request: Request
) -> Loaded:
    spellings = _spellings(names or ())
    key = _find_key(grid, spellings, column) if spellings and grid.width > 1 else None
    # In a list without names, pandas writes "" for a row that has no label.
    counted = len(grid) + len(grid.blank_lines) - n_rows in (0, 1)
    gaps = grid.blank_lines if key is None and counted else []

    def is_header(rows: Grid) -> bool:
        cells, surplus = rows.text(0), len(rows) + len(gaps) - n_rows
        if key is not None:
            return cells[key] not in spellings
        if cells == [str(j) for j in range(rows.width)] and surplus == 1:
            return report_header(rows, True)  # as pandas calls columns that have no names
        lone = rows.column(-1).count(cells[-1]) == 1
        return lone and (surplus > 0 or bool(label_titles(cells)))

    table = find_table(grid, request, None if key is None and grid.numeric[2:].any() else is_header)
    index, key = find_index(table), key if key in range(table.width) else None
    others = {title: j for j, title in enumerate(table.columns) if j != key and j not in index}
    if column is None and others:
        last = list(others)[-1:] if len(others) + (key not in (None, *index)) <= 2 else []
        column = next(iter(label_titles(others) or last), None)
    source = Loaded(grid.origin, len(table), list(others))
    if key is not None:
        source.names = table.column(key)
    elif len(others) > 1 and (first := source.offered[0]) != column:
        cells = table.column(others[first])  # may be names, though not those of the rows
        distinct = len(set(cells)) == len(table) and not is_counting(cells)
        source.names = cells if distinct and (len(others) == 2 or says_id(first)) else None
    if column is not None:
        labels = np.array(table.column(pick(others, column, grid.origin)), object)
        if len(labels) + len(gaps) == n_rows and source.names is None:
            labels = np.insert(labels, np.searchsorted(table.lines, gaps), "")
        source.labels[role] = labels.tolist()
        inform(f"{grid.origin}: column {column!r} gives the {role}.")
    return source


def _find_key(grid: Grid, spellings: dict[str, str], column: str | None) -> int | None:
    """The column that holds the most names of the rows. An index may hold some by chance."""
    scores, fullest = {}, grid.fullest
    for j in range(grid.width):
        cells = grid.column(j)
        titles = [grid.columns[j]] if grid.has_header else cells[: fullest + 1]
        shared = len(spellings.keys() & cells)
        # Classes 1, 2, 3 also occur among rows that are named 1 .. n.
        if shared and 2 * len(set(cells)) > len(cells) and column not in titles:
            cornered = j == 0 and grid.has_corner(fullest - 1)
            is_index = cornered or any(title == "index" or is_unnamed(title) for title in titles)
            scores[j] = shared * (2 if any(map(says_id, titles)) and not is_index else 1) - is_index
    return max(scores, key=scores.__getitem__, default=None)
