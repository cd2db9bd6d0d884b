"""From a file of judgments to rows for the comparison estimators."""

from collections import namedtuple
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from .._input.parameters import check_integer, check_option
from ..comparisons import from_most_central, from_odd_one_out
from . import _questions
from ._grid import Grid, from_frame
from ._messages import inform, listing, pick, warn
from ._names import as_texts, clean
from ._numbers import EMPTY
from ._paths import ARRAYS, FilePath, check_file, suffix
from ._sheets import read_grids
from ._source import Request
from ._variables import read_variables

QUESTION_KINDS = {
    "triplet": "the first object is nearer to the second than to the third",
    "quadruplet": "the first two objects are more alike than the last two",
    "odd-one-out": "the first object is the odd one of the three",
    "most-central": "the first object is the most central of the three",
}
_VARIABLES = {"triplet": "triplets", "quadruplet": "quadruplets"}
_VARIABLES |= {"odd-one-out": "odd_one_out", "most-central": "central"}
_CONVERTERS = {"odd-one-out": from_odd_one_out, "most-central": from_most_central}


class LoadedComparisons(namedtuple("Pair", ["comparisons", "names"])):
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
        What a row means, which no file shows. :doc:`/files` explains these and the codings.
    columns : sequence of str, optional
        The columns that hold the objects, in that order. Needed if there are others.
    answers, raters : str, optional
        The column of answers, if the objects stand as they were shown, and that of who answered.
    coding : {"object", "yes-no", "position-0", "position-1", "last"}, optional
        What an answer is. The first two are recognised.
    first_index : {0, 1}, optional
        The number of the first object. By default 0 if that occurs, and else 1.
    select, header, skip_lines, encoding : optional
        As in :func:`load_views`.

    Returns
    -------
    comparisons : ndarray of shape (m, 3) or (m, 4)
        Triplets or quadruplets of indices from 0, without ties and unanswered trials. Each
        odd-one-out or most-central answer gives two triplets in a row.
    names : tuple of str
        For each index, the name or number that the file uses. The pair also has the attributes
        ``raters`` and ``responses``, which is False for each row that its answer turned round.

    Examples
    --------
    >>> from tempfile import mkdtemp
    >>> _ = (path := Path(mkdtemp(), "a.csv")).write_text("odd,second,third\\ncar,cat,dog")
    >>> comparisons, names = load_comparisons(path, "odd-one-out")
    >>> np.array(names)[comparisons].tolist()
    [['cat', 'dog', 'car'], ['dog', 'cat', 'car']]
    """
    if kind is None:
        meanings = "; ".join(f"{name!r}, {meaning}" for name, meaning in QUESTION_KINDS.items())
        raise ValueError(f"Say what a row means with kind=: {meanings}.")
    kind = str(kind).replace("_", "-").replace(" ", "-")
    check_option("kind", kind, list(QUESTION_KINDS))
    check_integer("first_index", first_index or 0, 0, 1)
    if coding is not None:
        check_option("coding", coding, _questions.CODINGS)
        if (coding == "last") != (answers is None):
            needs = "takes no" if coding == "last" else "needs"
            raise ValueError(f"coding={coding!r} {needs} answers=.")
    file, width, stored_names = check_file(path), 4 if kind == "quadruplet" else 3, None
    request, columns = Request(header, skip_lines, encoding), [clean(title) for title in columns]
    extras = [clean(title) for title in (answers, raters) if title]
    if suffix(file) in ARRAYS:
        table, stored_names = _read_array(file, kind, width, select, extras)
    else:
        grids = read_grids(file, request, "comparisons")
        wide = [title for title, grid in grids.items() if grid.width >= width] or list(grids)
        if select is None and len(wide) > 1:
            raise ValueError(f"{file} has the sheets {listing(wide)}; choose with select=.")
        grid = pick(grids, select or wide[0], file, "sheet")
        table = _questions.find_questions(grid, columns + extras, request)

    positions = {title: j for j, title in enumerate(table.columns)}
    answered = pick(positions, clean(answers), table.origin) if answers else None
    judged = pick(positions, clean(raters), table.origin) if raters else None
    chosen = [pick(positions, title, table.origin) for title in columns]
    if columns and not len(set(columns)) == len(columns) == width:
        raise ValueError(f"columns must name {width} different columns; got {columns}.")
    chosen = chosen or _questions.choose_columns(table, width, {answered, judged}, coding == "last")
    table = _questions.drop_idle_rows(table, chosen, answered) if skip_lines is None else table
    rows, names = _questions.number_objects(table, chosen, first_index, skip_lines is None)
    inform(f"{table.origin}: {len(rows):,} rows of the kind {kind!r}.")
    if stored_names is not None and len(stored_names) == len(names):
        names = stored_names
    elif stored_names is not None:
        warn(f"{file}: its {len(stored_names)} names do not fit {len(names)} objects; not used.")

    options = {"triplet": chosen[1:], "quadruplet": chosen[::2]}.get(kind, chosen)
    choices = _questions.read_choices(table, answered, options, kind, coding)
    if kind in _CONVERTERS:
        rows, origins = _CONVERTERS[kind](rows, choices), np.arange(len(rows)).repeat(2)
    else:
        reverse, origins = [0, 2, 1] if width == 3 else [2, 3, 0, 1], np.flatnonzero(choices >= 0)
        rows = np.where(choices[:, None] == 1, rows[:, reverse], rows)[origins]
    loaded = LoadedComparisons(rows, tuple(names))
    if answered is not None and kind not in _CONVERTERS:
        loaded.responses = choices[origins] == 0
    if judged is not None:
        table.refuse(table.kinds[:, judged] == EMPTY, [judged], "the cell is empty")
        loaded.raters = np.array(table.column(judged), object)[origins]
    return loaded


def _read_array(
    file: Path, kind: str, width: int, select: str | None, extras: list[str]
) -> tuple[Grid, list[str] | None]:
    variables = read_variables(file)
    tables = {k: v for k, v in variables.items() if isinstance(v, np.ndarray) and v.ndim == 2}
    fitting = [name for name, rows in tables.items() if rows.shape[1] == width] or list(tables)
    name = select or (fitting[0] if len(fitting) == 1 else _VARIABLES[kind])
    rows = pick(tables, name, f"{file} (choose with select=)", "table")
    if name in _VARIABLES.values() and name != _VARIABLES[kind] and select is None:
        raise ValueError(f"{file} holds {name!r}, which does not sound like kind={kind!r}.")
    frame = pd.DataFrame(rows).rename(columns=lambda j: f"column_{j + 1}")
    for title in (title for title in extras if title in variables):  # answers and raters
        if variables[title].size != len(rows):
            raise ValueError(f"{file}: {title!r} needs an entry for each row of {name!r}.")
        frame[title] = variables[title].ravel()
    table = replace(from_frame(f"{file}, {name!r}", frame), lines=np.arange(len(rows)))
    named = rows.dtype.kind in "iuf" and "names" in variables
    return table, as_texts(variables["names"]) if named else None
