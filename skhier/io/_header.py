"""Where a table of features starts and ends: titles, the header, units, totals, footnotes."""

import re
from dataclasses import replace

import numpy as np

from ._grid import Grid
from ._messages import inform, warn
from ._names import clean, says_id, squeeze
from ._numbers import is_missing, is_number, mostly_numbers, proven_mark, to_number

_SAMPLE_ROWS = 40
_TOTAL_WORDS = frozenset(
    {"total", "totals", "grandtotal", "sum", "mean", "average", "median", "summe", "gesamt"}
)


def find_table(grid: Grid, header: bool | None) -> Grid:
    """Return the rows of data, with their columns named."""
    n_rows = len(grid.cells)
    sample = grid.cells[n_rows // 2 :: max(1, n_rows // (2 * _SAMPLE_ROWS))]
    numeric = [j for j, cells in enumerate(sample.T.tolist()) if mostly_numbers(cells)]
    if not numeric:
        fullest = int((grid.cells[:_SAMPLE_ROWS] != "").sum(axis=1).argmax())
        return name_columns(grid, None if header is False else fullest, fullest)

    first = next((row for row in range(n_rows) if _is_data(grid.row(row), numeric)), 0)
    top = None if header is False else _text_header(grid, first, numeric)
    if top is not None:
        if header is None and 3 * sum(is_number(grid.cells[top, j]) for j in numeric) >= len(
            numeric
        ):
            _doubt_header(grid, top)
        start = next((r for r in range(top + 1, first) if not _is_units(grid, r, numeric)), first)
    elif header or (header is None and _is_numeric_header(grid.take(slice(first, None)), numeric)):
        top, start = first, first + 1
    else:
        start = _start_without_header(grid, first, numeric)
    return _without_footer(name_columns(grid, top, start), numeric)


def name_columns(grid: Grid, top: int | None, start: int) -> Grid:
    """Take row ``top`` as the header and the rows from ``start`` on as data; say what is not."""
    start = start if top is None else max(start, top + 1)
    for row in range(start):
        if row != top:
            doubtful = any(map(is_number, grid.row(row))) or (top is not None and row > top)
            (warn if doubtful else inform)(f"{grid.place(row)} is skipped: {grid.quote(row)}.")
    body = grid.take(slice(start, None))
    if not len(body.cells):
        raise ValueError(f"{grid.origin} has a header but no rows of data.")
    titles = [""] * grid.cells.shape[1] if top is None else _titles(grid, top, body)
    columns = [title or f"column_{number}" for number, title in enumerate(titles, 1)]
    return replace(body, columns=columns, has_header=top is not None)


def is_unnamed(column: str) -> bool:
    """Whether a column's name was made up, here or by pandas."""
    return bool(re.fullmatch(r"column_\d+|Unnamed: \d+(\.\d+)?", column))


def _titles(grid: Grid, top: int, body: Grid) -> list[str]:
    titles, length = [clean(cell) for cell in grid.row(top)], int(grid.lengths[top])
    titles[0] = re.sub(r"^# +", "", titles[0])
    if grid.separator == " " and titles[0] == "#" and length > body.lengths.max():
        return [*titles[1:], ""]  # as numpy.savetxt writes it
    longer = body.lengths > length
    if grid.separator is None or not (body.cells[:, length:] != "").any():
        return titles
    firsts = body.column(0)
    # A lone column with decimal commas would also split in two.
    halves = length == 1 and grid.separator == "," and all(map(is_number, firsts))
    distinct = len(set(firsts)) == len(firsts) and not halves
    if longer.all() and length + 1 == len(titles) and distinct and not says_id(titles[0]):
        return ["", *titles[:-1]]  # R leaves out the cell above the row names
    raise _too_many_cells(body, int(longer.argmax()), length)


def _too_many_cells(grid: Grid, row: int, length: int) -> ValueError:
    return ValueError(
        f"{grid.place(row)} has {grid.lengths[row]} cells, but the header has {length}. "
        f"A name or number that holds {grid.separator!r} must be in quotes."
    )


def _is_data(row: list[str], numeric: list[int]) -> bool:
    return 2 * sum(is_number(row[j]) for j in numeric) > len(numeric)


def _text_header(grid: Grid, first: int, numeric: list[int]) -> int | None:
    """Of the rows above the data, the one that gives the most columns a name of their own."""
    scores = {}
    for row in range(first):
        cells = grid.row(row)
        words = [cells[j] for j in numeric if not is_missing(cells[j])]
        # Only the corner may be empty in a header that names no more than half of the columns.
        enough = 2 * len(words) + bool(cells[numeric[-1]]) > len(numeric)
        if enough and not all(map(is_number, words)):
            scores[row] = (len(set(words)), not cells[0].startswith("# "))
    return max(scores, key=scores.__getitem__, default=None)


def _is_units(grid: Grid, row: int, numeric: list[int]) -> bool:
    cells = grid.row(row)
    values = [cells[j] for j in numeric]
    if all(map(is_missing, values)):
        return 0 not in numeric and not cells[0]
    return not any(value[:1].isdigit() for value in values if value != "1") and (
        not cells[0] or not any(re.search(r"\d", value) for value in values)
    )


def _start_without_header(grid: Grid, first: int, numeric: list[int]) -> int:
    """Skip titles, but not rows of data that merely lack values."""
    for row in range(first):
        cells = grid.row(row)
        filled = [cell for cell in cells if cell]
        cut_short = grid.lengths[row] < grid.lengths[first]
        alone = len(filled) == 1 < len(cells) and (cut_short or not is_number(filled[0]))
        if alone or cells[0].startswith("# "):
            continue
        values = [cells[j] for j in numeric]
        if all(is_missing(value) or is_number(value) for value in values):
            return row
        if row == first - 1 and grid.separator and cut_short:
            raise _too_many_cells(grid, first, grid.lengths[row])
    return first


def _is_numeric_header(grid: Grid, numeric: list[int]) -> bool:
    """Whether the first row names its columns with years, wavelengths or 0, 1, 2 ..."""
    if len(grid.cells) < 3:
        return False
    cells, below = grid.row(0), grid.take(slice(1, _SAMPLE_ROWS))
    words = [cells[j] for j in numeric if not (is_number(cells[j]) or is_missing(cells[j]))]
    firsts = below.column(0)
    corner = not cells[0] and all(firsts) and len(set(firsts)) == len(firsts)
    corner = corner and (0 not in numeric or all(map(str.isdigit, firsts)))

    mark = proven_mark(grid.cells[:_SAMPLE_ROWS].flat) or "."
    rows = grid.cells[:_SAMPLE_ROWS].tolist()
    values = np.array([[to_number(row[j], mark) for j in numeric] for row in rows])
    values = values[:, np.isfinite(values[0])]
    if corner or (says_id(cells[0]) and not (values[0] % 1).any()):
        inform(f"{grid.place(0)} is the header.")
        return True
    likely, possible = _stands_out(values[np.isfinite(values).all(axis=1)])
    short = bool(grid.separator) and (below.lengths == grid.lengths[0] + 1).all()
    if likely or short or says_id(cells[0]) or (words and not re.search(r"\d", "".join(words))):
        _doubt_header(grid, 0)
        return True
    if possible:
        warn(
            f"{grid.place(0)} is taken as data: {grid.quote(0)}. If it names the columns, give "
            "header=True (--header)."
        )
    return False


def _doubt_header(grid: Grid, row: int) -> None:
    warn(
        f"{grid.place(row)} is taken as the header: {grid.quote(row)}. If it is data, give "
        "header=False (--no-header)."
    )


def _stands_out(values: np.ndarray) -> tuple[bool, bool]:
    """Whether the first row is likely, and possibly, a scale rather than a measurement."""
    first, others, width = values[0], values[1:], values.shape[1]
    if width < 2 or not len(others):
        return False, False
    like_years = (values >= 1800) & (values <= 2100) & (values % 1 == 0)
    if like_years[0].all() and like_years[1:].mean() < 0.1:
        return True, True
    steps = np.diff(values, axis=1)
    monotone = np.abs(np.sign(steps).sum(axis=1)) == width - 1
    regular = monotone & (np.isclose(steps, steps[:, :1]).all(axis=1) | (width >= 8))
    outside = ((first < others.min(axis=0)) | (first > others.max(axis=0))).mean() > 0.5
    alone_whole = not (first % 1).any() and (others % 1 != 0).mean(axis=0).max() > 0.8
    if (first == np.arange(width)).all() and (alone_whole or outside):
        return True, True
    if width >= 3 and regular[0] and regular[1:].mean() < 0.1:
        return bool(width >= 5 or outside or alone_whole), True
    return False, bool(monotone[0] and alone_whole and outside)


def _without_footer(table: Grid, numeric: list[int]) -> Grid:
    end = len(table.cells)
    while end > 1:
        filled = [cell for cell in table.row(end - 1) if cell]
        alone = len(filled) == 1 and not is_number(filled[0]) and not is_missing(filled[0])
        # A lone name with all its separators is a row that lacks this view.
        footnote = alone and (table.lengths[end - 1] < len(table.columns) or 0 in numeric)
        total = squeeze(filled[0].rstrip(":")) in _TOTAL_WORDS
        if not (total or (footnote and len(table.columns) > 1)):
            break
        end -= 1
        warn(f"{table.place(end)} is skipped as a total or a footnote: {table.quote(end)}.")
    return table.take(slice(end))
