"""Known classes from a file of their own, matched to rows that are already there."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ._annotated import read_annotated
from ._arrays import as_labels, find_labels
from ._files import (
    ANNOTATED_SUFFIXES,
    ARRAY_SUFFIXES,
    FilePath,
    check_file,
    pick,
    read_grids,
    read_variables,
)
from ._grid import Grid
from ._header import find_table, name_columns
from ._messages import inform, listing, warn
from ._names import as_spreadsheet_text, clean, is_counting, label_columns, says_id
from ._source import Request, Source, as_target, as_texts

_ADVICE = "Name it with column= (--labels FILE:COLUMN)."


def load_labels(
    path: FilePath,
    rows: Sequence[str] | int,
    *,
    column: str | None = None,
    encoding: str | None = None,
) -> np.ndarray:
    """Read one known class for each row.

    Parameters
    ----------
    path : path
        A table of names and labels, a table or array of labels alone, or any file that
        :func:`load_views` reads.
    rows : sequence of str, or int
        The names of the rows to label, or their number if they have no names. Labels are
        matched by name if the file has those names, and else by position.
    column : str, optional
        The column or variable that holds the labels, if that is not evident.
    encoding : str, optional
        Of a text file that is neither Unicode nor Western European.

    Returns
    -------
    ndarray of shape (n_rows,)
        Integers if every label is one. Else strings, with ``""`` for a row that has none.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "kinds.csv")
    ...     _ = path.write_text("animal,kind\\nowl,bird\\ncod,fish\\n")
    ...     load_labels(path, ["cod", "owl"]).tolist()
    ['fish', 'bird']
    """
    file = check_file(path)
    names = None if isinstance(rows, int | np.integer) else [clean(name) for name in rows]
    n_rows = int(rows) if isinstance(rows, int | np.integer) else len(rows)
    if file.suffix.lower() in ARRAY_SUFFIXES:
        sources = [_from_arrays(file, column)]
    elif file.suffix.lower() in ANNOTATED_SUFFIXES:
        sources = read_annotated(file, Request(labels=column), with_views=False)
    else:
        grids = list(read_grids(file, encoding).values())
        grid = max(grids, key=lambda g: (column in g.cells[:9].ravel().tolist(), len(g.cells)))
        sources = [_from_table(grid, names, n_rows, column)]
    target = merge_labels([source for source in sources if source.labels], names, n_rows)
    if target is None:
        offered = [name for source in sources for name in source.offered]
        raise ValueError(f"{file}: which of {listing(offered, 12)} holds the labels? {_ADVICE}")
    return target


def merge_labels(
    sources: Sequence[Source], names: list[str] | None, n_rows: int
) -> np.ndarray | None:
    """Give each row its label from the first source that has one."""
    if not sources:
        return None
    merged = [""] * n_rows
    for source in sources:
        labels = _match(source, names, n_rows)
        if any(old and new and old != new for old, new in zip(merged, labels, strict=True)):
            warn(f"{source.origin} disagrees with the labels of {sources[0].origin}, which count.")
        merged = [old or new for old, new in zip(merged, labels, strict=True)]
    target = as_target(merged)
    if unlabelled := np.flatnonzero(target.astype(str) == "").tolist():
        rows = unlabelled if names is None else [names[row] for row in unlabelled]
        warn(f"{len(rows)} of {n_rows} rows have no label: {listing(rows)}.")
    return target


def _match(source: Source, names: list[str] | None, n_rows: int) -> list[str]:
    labels = source.labels or []
    if names is None or source.names is None or source.names == names:
        if len(labels) != n_rows:
            raise ValueError(
                f"{source.origin} has {len(labels)} labels for {n_rows} rows, and no names by "
                "which to match them."
            )
        if source.names != names:
            warn(f"{source.origin}: labels are paired with the rows by position, not by name.")
        return labels
    originals = _spellings(names)
    listed = [originals.get(name) for name in source.names]
    if listed == names:
        return labels
    known: dict[str | None, str] = {}
    for name, label in zip(listed, labels, strict=True):
        if known.setdefault(name, label) != label and name is not None:
            raise ValueError(f"{source.origin}: {name!r} is both {known[name]!r} and {label!r}.")
    if set(known) == {None}:
        raise _no_shared_name(source.origin, source.names, names)
    return [known.get(name, "") for name in names]


def _spellings(names: Sequence[str]) -> dict[str, str]:
    """Each name under its own spelling, and as the command line writes it in a CSV file."""
    return {name: name for name in names} | {as_spreadsheet_text(name): name for name in names}


def _no_shared_name(origin: str, listed: Sequence[str], names: Sequence[str]) -> ValueError:
    return ValueError(
        f"{origin} names none of the rows: it has {listing(listed, 3)}, and the rows are "
        f"{listing(names, 3)}."
    )


def _from_arrays(path: Path, column: str | None) -> Source:
    variables = read_variables(path)
    source = Source(str(path), 0, offered=list(variables))
    if len(variables) == 1 and column is None:
        column = source.offered[0]
    if (key := find_labels(variables, column)) is not None:
        source.labels = as_labels(variables[key])
        source.names = as_texts(variables["names"]) if "names" in variables else None
    return source


def _from_table(grid: Grid, names: list[str] | None, n_rows: int, column: str | None) -> Source:
    spellings = _spellings(names or ())
    width = grid.cells.shape[1]
    shared = [
        len(spellings.keys() & map(clean, grid.column(j))) for j in range(width * bool(names))
    ]
    key = int(np.argmax(shared)) if width > 1 and any(shared) else None
    if key is not None and 2 * len(set(grid.column(key))) <= len(grid.cells):
        key = None  # classes 1, 2, 3 also occur among rows that are named 1 .. n

    wide = width > 2 and (key is None or clean(grid.cells[0, key]) not in spellings)
    table = find_table(grid, None) if wide else _narrow_table(grid, key, spellings, n_rows)
    firsts = table.column(0)
    named = len(set(firsts)) == len(firsts) and (width == 2 or says_id(table.columns[0]))
    if key is None and width > 1 and named and not is_counting(firsts):
        if names is not None:
            raise _no_shared_name(grid.origin, firsts, names)
        warn(f"{grid.origin}: the rows to label have no names, so labels are paired by position.")
    others = {title: j for j, title in enumerate(table.columns) if j != key}
    if column is None and width <= 2:
        column = (label_columns(others) or list(others))[-1]
    column = column or next(iter(label_columns(others)), None)

    source = Source(grid.origin, len(table.cells), offered=list(others))
    if column is not None:
        source.labels = [
            clean(c) for c in table.column(pick(others, column, grid.origin, "column"))
        ]
        source.names = None if key is None else [clean(cell) for cell in table.column(key)]
        inform(f"{grid.origin}: labels come from column {column!r}.")
    return source


def _narrow_table(grid: Grid, key: int | None, spellings: dict[str, str], n_rows: int) -> Grid:
    """Find the header of a table that may hold no number to tell it by."""
    first = int((grid.cells[:9] != "").sum(axis=1).argmax())
    cells = grid.row(first)
    if key is not None:
        has_header = clean(cells[key]) not in spellings
    else:
        lone = grid.column(-1).count(cells[-1]) == 1
        has_header = lone and (len(grid.cells) - first > n_rows or bool(label_columns(cells)))
    return name_columns(grid, first if has_header else None, first)
