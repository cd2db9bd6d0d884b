"""A table of comparisons: its header, the columns that hold objects, and the answers."""

from collections.abc import Sequence

import numpy as np

from ._files import pick
from ._grid import Grid
from ._header import is_unnamed, name_columns
from ._messages import inform, listing, warn
from ._names import clean, squeeze
from ._numbers import is_number, mostly_numbers

_TOP_ROWS = 30
_ROLE_WORDS = (
    {"anchor", "reference", "ref", "query", "head", "odd", "oddoneout", "central", "mostcentral"},
    {"near", "nearer", "close", "closer", "positive", "pos", "winner"},
    {"far", "farther", "further", "negative", "neg", "loser"},
)
_ROLES = {word: role for role, words in enumerate(_ROLE_WORDS) for word in words}
_ANSWER_WORDS = {"response", "responses", "answer", "answers", "choice", "chosen"}
_SIGNS = {"true": 1, "yes": 1, "y": 1, "1": 1, "+1": 1, "tie": 0, "0": 0}
_SIGNS |= {"false": -1, "no": -1, "n": -1, "-1": -1}


def find_questions(grid: Grid, width: int, header: bool | None) -> Grid:
    """Return the rows below any title and header, with their columns named."""
    filled = (grid.cells[:_TOP_ROWS] != "").sum(axis=1)
    width = min(width, filled.max())
    recurring = set(grid.cells[int((filled >= width).argmax()) :][:2000].flat)

    def is_title(row: int) -> bool:
        cells = {cell for cell in grid.row(row) if cell}
        plain = not any(map(is_number, cells)) and cells.isdisjoint(recurring)
        remark = grid.cells[row, 0].startswith("# ") or grid.cells[row, 0].endswith(":")
        return bool(filled[row] < width and (plain or remark))

    first = next((row for row in range(len(filled)) if not is_title(row)), 0)
    if header is None:
        header = _is_header(grid.take(slice(first, None)))
    return name_columns(grid, first if header else None, first)


def choose_columns(
    table: Grid, width: int, stated: Sequence[str], answers: str | None
) -> list[int]:
    """Return the columns that hold the objects, in the order of their roles."""
    positions = {title: j for j, title in enumerate(table.columns)}
    if stated:
        if len(set(stated)) != width or len(stated) != width:
            raise ValueError(f"columns must name {width} different columns; got {list(stated)}.")
        return [pick(positions, clean(title), table.origin, "column") for title in stated]
    columns = [j for j, title in enumerate(table.columns) if title != answers]
    if len(columns) > width:
        idle = [j for j in columns if _says_nothing(table, j)]
        if len(columns) - len(idle) == width:
            inform(f"{table.origin}: left out {listing([table.columns[j] for j in idle])}.")
            columns = [j for j in columns if j not in idle]
    titles = [table.columns[j] for j in columns]
    if len(columns) != width or not _ANSWER_WORDS.isdisjoint(map(squeeze, titles[2:])):
        advice = (
            " Name the objects' columns in columns= (--columns), and any column of answers in "
            "answers= (--answers)."
        )
        raise ValueError(
            f"{table.origin} has the columns {listing(titles, 12)}, but this kind of row needs "
            f"exactly {width} objects.{advice * (len(columns) >= width)}"
        )
    roles = [_ROLES.get(squeeze(title)) for title in titles]
    if width == 4 or all(role in (None, place) for place, role in enumerate(roles)):
        return columns
    if set(roles) != {0, 1, 2}:
        raise ValueError(
            f"{table.origin}: the header {listing(titles)} suggests another order than the anchor "
            "or chosen object first. State the order in columns= (--columns)."
        )
    order = [roles.index(role) for role in range(3)]
    warn(
        f"{table.origin}: the columns are read in the order {listing([titles[k] for k in order])}."
    )
    return [columns[k] for k in order]


def read_signs(table: Grid, column: int) -> np.ndarray:
    """Return +1 where a row holds as written, -1 where its reverse does, and 0 for a tie."""
    words = [cell.lower().removesuffix(".0") for cell in table.column(column)]
    # 0 is "no" beside 1 alone, and a tie beside -1.
    signs = _SIGNS if "-1" in words else _SIGNS | {"0": -1}
    for row, word in enumerate(words):
        if word not in signs:
            raise ValueError(
                f"{table.place(row, column)}: {word!r} is no answer. Write yes/no, true/false, 1/0 "
                "or 1/-1 throughout, or for a triplet the object that was chosen."
            )
    return np.array([signs[word] for word in words])


def _is_header(grid: Grid) -> bool:
    cells = [cell for cell in grid.row(0) if cell]
    if len({_ROLES.get(squeeze(cell)) for cell in cells} - {None}) > 1:
        return True
    if all(map(is_number, cells)):
        counting = [cell for cell in cells if cell.isdigit()] == list("0123"[: len(cells)])
        if counting and not grid.cells[0, 0]:
            return True
        below = grid.cells[1:_TOP_ROWS].ravel().tolist()
        if counting and below and not mostly_numbers(below):
            return True
        if counting:
            warn(
                f"{grid.place(0)} is taken as a comparison: {grid.quote(0)}. If it numbers the "
                "columns, give header=True (--header)."
            )
        return False
    if any(map(is_number, cells)) or len(grid.cells) == 1:
        return False
    if any((grid.cells[1:] == cell).any() for cell in cells):
        return False
    certain = all(map(is_number, grid.row(1))) or any(squeeze(cell) in _ROLES for cell in cells)
    if not certain:
        warn(
            f"{grid.place(0)} is taken as the header, because none of its names recurs: "
            f"{grid.quote(0)}. If it is a comparison, give header=False (--no-header)."
        )
    return True


def _says_nothing(table: Grid, column: int) -> bool:
    """Whether a column is empty, repeats one remark, or counts the rows."""
    cells, title = table.column(column), table.columns[column]
    if len(set(cells)) == 1:
        remark = not is_number(cells[0]) and cells[0].lower() not in _SIGNS
        return not cells[0] or (remark and (table.cells == cells[0]).sum() == len(cells))
    return column == 0 and table.has_header and is_unnamed(title) and len(set(cells)) == len(cells)
