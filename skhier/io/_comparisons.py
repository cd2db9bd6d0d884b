"""From a file of judgments to rows for the comparison estimators."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._input.parameters import check_integer, check_option
from ..comparisons import from_most_central, from_odd_one_out
from ._answers import CODINGS, read_choices
from ._files import FilePath, as_lines, check_file, find_format, pick
from ._grid import Grid, make_grid
from ._header import name_columns
from ._messages import inform, listing, warn
from ._names import clean
from ._objects import number_objects
from ._questions import choose_columns, find_questions
from ._sheets import read_grids
from ._source import Request, as_texts
from ._variables import read_variables

QUESTION_KINDS = {
    "triplet": "the first object is nearer to the second than to the third",
    "quadruplet": "the first two objects are more alike than the last two",
    "odd-one-out": "the first object is the odd one of the three",
    "most-central": "the first object is the most central of the three",
}
_VARIABLES = dict(
    zip(QUESTION_KINDS, ("triplets", "quadruplets", "odd_one_out", "central"), strict=True)
)
_CONVERTERS = {"odd-one-out": from_odd_one_out, "most-central": from_most_central}


class _Pair(NamedTuple):
    comparisons: np.ndarray
    names: tuple[str, ...]


class LoadedComparisons(_Pair):
    """What :func:`load_comparisons` returns: a pair, which has two further attributes."""

    raters: np.ndarray | None = None
    responses: np.ndarray | None = None


def load_comparisons(
    path: FilePath,
    kind: str | None = None,
    *,
    columns: Sequence[str] = (),
    answers: str | None = None,
    coding: str | None = None,
    raters: str | None = None,
    first_index: int | None = None,
    select: str | None = None,
    header: bool | None = None,
    skip_lines: Iterable[int] | None = None,
    encoding: str | None = None,
) -> LoadedComparisons:
    """Read judgments, one per row, about objects that have names or numbers.

    Parameters
    ----------
    path : path
        Delimited text such as CSV, ``.xlsx``, ``.parquet``, ``.npy``, ``.npz`` or ``.mat``.
    kind : {"triplet", "quadruplet", "odd-one-out", "most-central"}
        What a row means. It must be given, because no file shows it. A triplet (i, j, k) says
        that i is nearer to j than to k, and a quadruplet (i, j, k, l) that i and j are more
        alike than k and l. In the other two the chosen object comes first.
    columns : sequence of str, optional
        The columns that hold the objects, in that order. Needed if there are others. Without
        a header, columns are called ``column_1``, ``column_2`` and so on.
    answers : str, optional
        The column of answers, if the objects stand in the order in which they were shown.
    coding : {"object", "yes-no", "position-0", "position-1", "last"}, optional
        What an answer is. "object": the chosen object, or the title of its column. "yes-no":
        whether the row holds or its reverse does, as yes/no, true/false, 1/0, or 1/-1 with 0 for
        a tie. These two are recognised. "position-0" and "position-1": the place of the choice
        among the options, counted from 0 or from 1; a triplet's options are its last two objects.
        "last" takes no ``answers``, and says that the chosen object is the last of each row.
    raters : str, optional
        The column that says who answered. The result's ``raters`` then has an entry for each row
        of ``comparisons``, for ``fit(comparisons, raters=)``.
    first_index : {0, 1}, optional
        The number of the first object. By default 0 if that occurs, and else 1.
    select : str, optional
        The sheet or variable to read, if there are several.
    header, skip_lines, encoding : optional
        As in :func:`load_views`. Give them if a warning shows that the table was misread.

    Returns
    -------
    comparisons : ndarray of shape (m, 3) or (m, 4)
        Triplets or quadruplets of indices from 0, ready for ``fit``. Each odd-one-out or
        most-central answer gives two triplets in a row. Ties are left out.
    names : tuple of str
        For each index, the name or number that the file uses.

    Notes
    -----
    The result unpacks as this pair. It also has ``raters``, and for triplets and quadruplets with
    ``answers`` it has ``responses``, which is False for each row that was turned round.
    ``from_responses(comparisons, responses)`` gives the rows as they were shown.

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
        meanings = "; ".join(f"{name!r}, {meaning}" for name, meaning in QUESTION_KINDS.items())
        raise ValueError(f"Say what a row means with kind= (--kind): {meanings}.")
    kind = str(kind).replace("_", "-").replace(" ", "-")
    check_option("kind", kind, list(QUESTION_KINDS))
    if first_index is not None:
        check_integer("first_index", first_index, 0, 1)
    if coding is not None:
        check_option("coding", coding, CODINGS)
        if (coding == "last") != (answers is None):
            needs = "takes no" if coding == "last" else "needs"
            raise ValueError(f"coding={coding!r} {needs} answers= (--answers).")
    file, width, stored_names = check_file(path), 4 if kind == "quadruplet" else 3, None
    request = Request(header=header, skip_lines=as_lines(skip_lines), encoding=encoding)
    columns = [clean(title) for title in columns]
    if find_format(file) == "arrays":
        table, stored_names = _read_array(file, kind, width, select, [answers, raters])
    else:
        titles = [*columns, *(clean(title) for title in (answers, raters) if title)]
        table = find_questions(_read_sheet(file, width, select, request), width, titles, request)

    positions = {title: j for j, title in enumerate(table.columns)}
    answered = pick(positions, clean(answers), table.origin, "column") if answers else None
    judged = pick(positions, clean(raters), table.origin, "column") if raters else None
    chosen = choose_columns(table, width, columns, {answered, judged}, coding == "last")
    table, rows, names = number_objects(table, chosen, first_index, request)
    inform(f"{table.origin}: {len(rows):,} rows of the kind {kind!r}.")
    if stored_names is not None and len(stored_names) == len(names):
        names = stored_names
    elif stored_names is not None:
        warn(f"{file}: its {len(stored_names)} names do not fit {len(names)} objects; not used.")

    options = {"triplet": chosen[1:], "quadruplet": chosen[::2]}.get(kind, chosen)
    choices = read_choices(table, answered, options, kind, coding)
    if kind in _CONVERTERS:
        rows, origins = _CONVERTERS[kind](rows, choices), np.arange(len(rows)).repeat(2)
    else:
        reverse, origins = [0, 2, 1] if width == 3 else [2, 3, 0, 1], np.flatnonzero(choices >= 0)
        rows = np.where(choices[:, None] == 1, rows[:, reverse], rows)[origins]
    loaded = LoadedComparisons(rows, tuple(names))
    if answered is not None and kind not in _CONVERTERS:
        loaded.responses = choices[origins] == 0
    if judged is not None:
        if "" in (ids := table.column(judged)):
            raise ValueError(f"{table.place(ids.index(''), judged)}: the cell is empty.")
        loaded.raters = np.array(ids, object)[origins]
    return loaded


def _read_sheet(file: Path, width: int, select: str | None, request: Request) -> Grid:
    grids = read_grids(file, request, "comparisons")
    if select is not None:
        return pick(grids, select, file, "sheet")
    wide = [title for title, grid in grids.items() if grid.cells.shape[1] >= width] or list(grids)
    if len(wide) > 1:
        raise ValueError(f"{file} has the sheets {listing(wide)}; choose with select= (--select).")
    return grids[wide[0]]


def _read_array(
    file: Path, kind: str, width: int, select: str | None, extras: list[str | None]
) -> tuple[Grid, list[str] | None]:
    variables = read_variables(file, Request())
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
    # Answers and raters may be variables of their own, which then become further columns.
    further = {k: as_texts(variables[k]) for k in extras if k is not None and k in variables}
    if any(len(column) != len(variables[name]) for column in further.values()):
        raise ValueError(
            f"{file}: {listing(list(further))} need an entry for each row of {name!r}."
        )
    distinct, codes = np.unique(variables[name].ravel(), return_inverse=True)
    cells = np.array(as_texts(distinct), object)[codes].reshape(variables[name].shape)
    joined = np.column_stack([cells, *further.values()])
    grid = make_grid(f"{file}, {name!r}", joined, lines=np.arange(len(cells)))
    table = name_columns(grid, None, 0, Request())
    table.columns[cells.shape[1] :] = further
    numbered = variables[name].dtype.kind in "iuf" and "names" in variables
    return table, as_texts(variables["names"]) if numbered else None
