"""From a file of judgments to rows for the comparison estimators."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.dtypes import StringDType

from .._input.parameters import check_integer, check_option
from ..comparisons import from_most_central, from_odd_one_out, from_responses
from ._files import ARRAY_SUFFIXES, FilePath, check_file, pick, read_grids, read_variables
from ._grid import Grid
from ._header import name_columns
from ._messages import inform, listing, warn
from ._names import clean
from ._objects import number_objects
from ._questions import choose_columns, find_questions, read_signs
from ._source import as_texts

KINDS = {
    "triplet": "the first object is nearer to the second than to the third",
    "quadruplet": "the first two objects are more alike than the last two",
    "odd-one-out": "the first object is the odd one of the three",
    "most-central": "the first object is the most central of the three",
}
_VARIABLES = dict(zip(KINDS, ("triplets", "quadruplets", "odd_one_out", "central"), strict=True))
_CONVERTERS = {"odd-one-out": from_odd_one_out, "most-central": from_most_central}


class LoadedComparisons(NamedTuple):
    """What :func:`load_comparisons` returns."""

    comparisons: np.ndarray
    names: tuple[str, ...]


def load_comparisons(
    path: FilePath,
    kind: str | None = None,
    *,
    columns: Sequence[str] = (),
    answers: str | None = None,
    first_index: int | None = None,
    select: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> LoadedComparisons:
    """Read judgments, one per row, about objects that have names or numbers.

    Parameters
    ----------
    path : path
        CSV, TSV or other delimited text, ``.xlsx``, ``.npy``, ``.npz`` or ``.mat``.
    kind : {"triplet", "quadruplet", "odd-one-out", "most-central"}
        What a row means. It must be given, because no file shows it. A triplet (i, j, k) says
        that i is nearer to j than to k, and a quadruplet (i, j, k, l) that i and j are more
        alike than k and l. In the other two the chosen object comes first.
    columns : sequence of str, optional
        The columns that hold the objects, in that order. Needed if there are others. Without
        a header, columns are called ``column_1``, ``column_2`` and so on.
    answers : str, optional
        A column that says whether the row holds or its reverse does (yes/no, true/false, 1/0,
        or 1/-1 with 0 for a tie), or which of three objects was chosen.
    first_index : {0, 1}, optional
        The number of the first object. By default 0 if that occurs, and else 1.
    select : str, optional
        The sheet or variable to read, if there are several.
    header : bool, optional
        Whether the table has a row of column names. By default this is found out.
    encoding : str, optional
        Of a text file that is neither Unicode nor Western European.

    Returns
    -------
    comparisons : ndarray of shape (m, 3) or (m, 4)
        Triplets or quadruplets of indices from 0, ready for ``fit``. Each odd-one-out or
        most-central answer gives two triplets in a row. Ties are left out.
    names : tuple of str
        For each index, the name or number that the file uses.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "answers.csv")
    ...     _ = path.write_text("odd,second,third\\ncar,cat,dog\\n")
    ...     comparisons, names = load_comparisons(path, "odd-one-out")
    >>> np.array(names)[comparisons].tolist()
    [['cat', 'dog', 'car'], ['dog', 'cat', 'car']]
    """
    if kind is None:
        meanings = "; ".join(f"{name!r}, {meaning}" for name, meaning in KINDS.items())
        raise ValueError(f"Say what a row means with kind= (--kind): {meanings}.")
    kind = str(kind).replace("_", "-").replace(" ", "-")
    check_option("kind", kind, list(KINDS))
    if first_index is not None:
        check_integer("first_index", first_index, 0, 1)
    file, width, stored_names = check_file(path), 4 if kind == "quadruplet" else 3, None
    if file.suffix.lower() in ARRAY_SUFFIXES:
        table, stored_names = _read_array(file, kind, width, select)
    else:
        table = find_questions(_read_sheet(file, width, select, encoding), width, header)

    answers = answers and clean(answers)
    positions = {title: j for j, title in enumerate(table.columns)}
    answered = None if answers is None else pick(positions, answers, table.origin, "column")
    chosen = choose_columns(table, width, columns, answers)
    rows, names = number_objects(table, chosen, first_index)
    _check_distinct(table, rows, names)
    inform(f"{table.origin}: {len(rows):,} rows, in which {KINDS[kind]}.")
    if stored_names is not None and len(stored_names) == len(names):
        names = stored_names
    elif stored_names is not None:
        warn(f"{file}: its {len(stored_names)} names do not fit {len(names)} objects; not used.")
    return LoadedComparisons(_ordered(table, kind, rows, chosen, answered), tuple(names))


def _read_sheet(file: Path, width: int, select: str | None, encoding: str | None) -> Grid:
    grids = read_grids(file, encoding, several_columns=True)
    if select is not None:
        return pick(grids, select, file, "sheet")
    wide = [title for title, grid in grids.items() if grid.cells.shape[1] >= width] or list(grids)
    if len(wide) > 1:
        raise ValueError(f"{file} has the sheets {listing(wide)}; choose with select= (--select).")
    return grids[wide[0]]


def _read_array(
    file: Path, kind: str, width: int, select: str | None
) -> tuple[Grid, list[str] | None]:
    variables = read_variables(file)
    tables = [k for k, v in variables.items() if isinstance(v, np.ndarray) and v.ndim == 2]
    fitting = [k for k in tables if variables[k].shape[1] == width] or tables
    name = select or (fitting[0] if len(fitting) == 1 else _VARIABLES[kind])
    if name not in tables:
        raise ValueError(
            f"{file} has no table {name!r}; choose one of [{listing(tables)}] with select= "
            "(--select)."
        )
    if name in _VARIABLES.values() and name != _VARIABLES[kind] and select is None:
        raise ValueError(f"{file} holds {name!r}, which does not sound like kind={kind!r}.")
    cells = np.asarray(variables[name]).astype(StringDType())
    lines = np.arange(len(cells))
    grid = Grid(
        f"{file}, {name!r}", cells, lines, np.full(len(cells), cells.shape[1]), lines[:0], None
    )
    names = as_texts(variables["names"]) if "names" in variables else None
    numbered = variables[name].dtype.kind in "iuf"
    return name_columns(grid, None, 0), names if numbered else None


def _check_distinct(table: Grid, rows: np.ndarray, names: list[str]) -> None:
    first, second = np.sort(rows[:, :2]), np.sort(rows[:, [0, 2] if rows.shape[1] == 3 else [2, 3]])
    faulty = (first[:, 0] == first[:, 1]) | (second[:, 0] == second[:, 1])
    faulty |= (first == second).all(axis=1)
    if faulty.any():
        row = int(faulty.argmax())
        raise ValueError(
            f"{table.place(row)} compares an object or a pair with itself: "
            f"{listing([names[index] for index in rows[row]])}."
        )


def _ordered(
    table: Grid, kind: str, rows: np.ndarray, columns: list[int], answers: int | None
) -> np.ndarray:
    if answers is None:
        return _CONVERTERS[kind](rows) if kind in _CONVERTERS else rows
    picked = np.column_stack([table.cells[:, j] == table.cells[:, answers] for j in columns])
    if kind in _CONVERTERS:
        if not (known := picked.any(axis=1)).all():
            place = table.place(int(known.argmin()), answers)
            raise ValueError(f"{place}: the answer is none of the row's three objects.")
        return _CONVERTERS[kind](rows, picked.argmax(axis=1))
    if kind == "triplet" and picked[:, 1:].any(axis=1).all():
        return from_responses(rows, picked[:, 1])
    signs = read_signs(table, answers)
    if not signs.all():
        inform(f"{table.origin}: {np.count_nonzero(signs == 0):,} ties are left out.")
    return from_responses(rows, signs)
