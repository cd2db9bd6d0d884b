"""Which rows of a table are data, and which are titles, headers, units, totals or footnotes."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ._grid import Grid, pick_columns
from ._messages import inform, listing, warn
from ._names import says_id, squeeze
from ._numbers import EMPTY, MISSING, PLAIN, TEXT
from ._programs import find_tallies
from ._source import Request

Judge = Callable[[Grid], bool] | None
_SUMMARY = re.compile(
    r"((grand)?totals?|sum(me)?|gesamt|mean|average|avg|median|sd|sem?|st(an)?d(ard)?(dev\w*)?"
    r"|stdev\w*|[257][05]%|var(iance)?|min(imum)?|max(imum)?|count|n):?"
)


def find_table(grid: Grid, request: Request, judge: Judge = None, top: int | None = None) -> Grid:
    """Return the rows of data, with their columns named, and say what is left out.

    A table of features starts at its first row of numbers, below a header of words. Other tables
    may hold no number, so they start at the first full row, and ``judge`` says if it is a header.
    ``top`` is the row of the header, if that is known.
    """
    if grid.has_header:
        return grid
    numeric = grid[len(grid) // 2 :].numeric & (judge is None)
    numeric[0] &= numeric[1:].any() or not grid.has_corner(grid.fullest - 1)  # an index beside text
    top, start = _find_top(grid, numeric, request.header, judge) if top is None else (top, top)
    for row in range(start if top is None else top):
        say = warn if (grid.kinds[row] > TEXT).any() else inform
        say(f"{grid.place(row)} is skipped as a title: {grid.quote(row)}.")
    skipped = np.arange(len(grid)) < (start if top is None else top + 1)
    if top is not None and request.skip_lines is None:
        qualtrics = '{"ImportId":' in "".join(grid.cells[top + 2 : top + 3].flat)
        skipped[: top + 3 if qualtrics else start] = True
        whole = np.all(np.isin(grid.kinds[top : top + 100], (EMPTY, PLAIN)), axis=1)
        if not whole[0] or whole.mean() < 0.5:  # else a row of data may equal the header
            skipped |= grid.repeats(top)  # files that were joined repeat the header
        report_skipped(grid, np.flatnonzero(skipped[top + 1 :]) + top + 1, "part of the header")
    if guessing := numeric.any() and request.skip_lines is None:
        report_skipped(grid, np.flatnonzero(tallies := find_tallies(grid) & ~skipped), "no gene")
        skipped |= tallies
    if not len(table := grid[~skipped]):
        raise ValueError(f"{grid.origin} has a header but no rows of data.")
    length = min(grid.width, table.lengths.max()) if top is None else grid.lengths[top]
    too_long = table.kinds[:, length:].any(axis=1) | (table.lengths > grid.width)
    for row in np.flatnonzero(too_long).tolist():
        said = f"{table.place(row)} has {table.lengths[row]} cells, but the header has {length}"
        raise ValueError(f"{said}. Quote a cell that holds {grid.separator!r}, or see decimal=','.")
    titles = (grid.comment or [""] * length)[:length] if top is None else grid.text(top)[:length]
    columns = [title or f"column_{number}" for number, title in enumerate(titles, 1)]
    table = replace(table.crop(0, length), columns=columns, has_header=any(titles))
    return _cut_footer(table, numeric[:length]) if guessing else table


def report_header(rows: Grid, is_header: bool, reason: str = "") -> bool:
    """Warn that the first row was taken as the header, or as data, though it might be the other."""
    said = f"{rows.place(0)} is taken as {'the header' if is_header else 'data'}{reason}"
    warn(f"{said}: {rows.quote(0)}. If that is wrong, give header={not is_header}.")
    return is_header


def report_skipped(grid: Grid, rows: np.ndarray, role: str) -> None:
    """Warn of rows below the header that were left out on a guess."""
    if len(rows):
        others = f", and so is each of {listing(grid.lines[rows[1:]].tolist())}" * (len(rows) > 1)
        said = f"{grid.place(rows[0])} is skipped as {role}: {grid.quote(rows[0])}{others}"
        warn(f"{said}. Choose the lines yourself with skip_lines=, or keep all with skip_lines=[].")


def _find_top(
    grid: Grid, numeric: np.ndarray, header: bool | None, judge: Judge
) -> tuple[int | None, int]:
    """Return the row of the header, if there is one, and the first row of data."""
    filled, titled = np.count_nonzero(grid.kinds, axis=1), numeric if numeric.any() else ~numeric
    full = 2 * (grid.kinds[:, numeric] > TEXT).sum(axis=1) > numeric.sum()
    full = full if numeric.any() else filled >= np.median(filled[len(grid) // 2 :])
    # Such as "Exported:,2024", or a line of another length with a blank one below it.
    colon, usual = re.compile(r":$" if grid.width > 1 else r":\s"), np.median(grid.lengths)
    remarks = [k for k in range(len(grid[:30])) if filled[k] < 3 and colon.search(grid.cells[k, 0])]
    remarks = [] if colon.search(grid.cells[-1, 0]) else remarks  # all names may end so
    if TEXT in grid.kinds[0] and np.ptp(grid.lines[:2]) > 1 and grid.lengths[0] != usual:
        remarks.append(0)
    full[remarks] = False
    first = int(full.argmax())

    # Of the rows above, the header is the first that gives the most columns a name of their own.
    above, scores = [row for row in range(first) if row not in remarks], {}
    for row in above if header is not False else ():
        kinds, adjacent = grid.kinds[row, titled], grid.lines[row] + 1 == grid.lines[first]
        enough = 2 * (kinds > MISSING).sum() + bool(kinds[-1]) > len(kinds)
        # Taken as the header, a short row leads to the error that the others are too long.
        short = adjacent and 1 < grid.lengths[row] < grid.lengths[first]
        fits = grid.has_corner(row) or (numeric.any() and TEXT in kinds and (enough or short))
        if not fits and judge and enough and adjacent and not short:  # some titles are left empty
            fits = not judge(grid[first:]) and judge(grid[row:])
        if fits:
            scores[row] = len(set(grid.cells[row, titled][kinds > MISSING])), filled[row]
    top = max(scores, key=scores.__getitem__, default=None)
    if top is None and header is not False:
        judge = judge or (lambda rows: not numeric.any() or _is_scale(rows, numeric))
        top = first if (header and not any(grid.comment)) or judge(grid[first:]) else None
    elif top is not None and header is None and numeric.any():
        apart = grid.lines[top] + 1 < grid.lines[top + 1] and top + 1 == first
        if apart and _is_scale(grid[first:], numeric):  # the words were a title
            top = first
        elif TEXT in grid.kinds[top, numeric] and (grid.kinds[top, numeric] > TEXT).mean() >= 1 / 3:
            report_header(grid[top:], True)
    below = (row for row in above if top is None or row > top)
    return top, next((row for row in below if _is_data(grid[row:], numeric, top)), first)


def _is_data(rows: Grid, numeric: np.ndarray, top: int | None) -> bool:
    """Whether a row above the first full one has gaps or a slip, and is no title or unit."""
    kinds, cells = rows.kinds[0], rows.cells[0]
    n_words, named = (kinds[numeric] == TEXT).sum(), kinds[~numeric].any()
    if top is None:
        alone = np.count_nonzero(kinds) == 1 < rows.width or not numeric.any()
        prose = alone and (TEXT in kinds or rows.lengths[0] < rows.lengths[1])
        title = prose and set(cells[kinds > 0]).isdisjoint(rows.cells[1:2000].flat)
        return not (n_words or title)
    slip = r".*\d" if named and n_words == 1 else r"[<>~-]?\d"
    slips = (re.match(slip, cell) for cell in rows.text(0, numeric) if cell != "1")
    return any(slips) if n_words else bool(named or numeric[0])


def _is_scale(rows: Grid, numeric: np.ndarray) -> bool:
    """Whether the first row of numbers names its columns, with years, wavelengths or 0, 1, 2."""
    values = rows.values[:40, numeric & np.isfinite(rows.values[0])]
    usable = np.isfinite(values).all(axis=1) & ~rows[:40].repeats(0)
    first, others = values[0], values[1:][usable[1:]]
    corner, *names = rows[:40].column(0)
    words, whole = "".join(rows.cells[0, numeric & (rows.kinds[0] == TEXT)]), not (first % 1).any()
    if len(rows) < 3 or not others.size:
        return False
    if (rows.has_corner(0) and not words) or (says_id(corner) and whole):
        return True
    steps = np.diff(np.vstack([first, others]))
    monotone = abs(np.sign(steps).sum(axis=1)) == len(first) - 1
    regular = monotone & (np.isclose(steps, steps[:, :1]).all(axis=1) | (len(first) >= 8))
    scale = len(first) >= 3 and regular[0] and regular[1:].mean() < 0.1
    counts = rows.text(0, numeric) == [str(k) for k in range(len(first))]  # as pandas writes them
    outside = ((first < others.min(axis=0)) | (first > others.max(axis=0))).mean() > 0.5
    alone_whole = whole and (others % 1 != 0).mean(axis=0).max() > 0.8
    years = np.isin(first, range(1800, 2101)).all() and (abs(others - 1950) < 151).mean() < 0.1
    likely = years or ((counts or scale) and (outside or alone_whole)) or (scale and len(first) > 4)
    if says_id(corner) or (words and not re.search(r"\d", words)) or (likely and len(first) > 1):
        return report_header(rows, True)
    far = first.min() > others.max() + 10 * np.ptp(others)
    stranger = not re.search(r"\d", corner) and all(re.search(r"\d", name) for name in names)
    apart = far or (alone_whole and outside) or (whole and stranger)
    return (likely or counts or scale or (monotone[0] and apart)) and report_header(rows, False)


def _cut_footer(table: Grid, numeric: np.ndarray) -> Grid:
    """Cut off footnotes, and last rows such as Mean and SD whose numbers are what they say."""
    is_note = {}
    for row in range(len(table) - 1, 0, -1):
        word, *rest = filter(None, table.text(row))
        # A lone name with all its separators is a row that lacks this view.
        lacks_view = table.lengths[row] == table.width and not numeric[0]
        note = TEXT in table.kinds[row] and not (rest or lacks_view) and table.width > 1
        if not (note or _SUMMARY.fullmatch(squeeze(word))):
            break
        is_note[row] = note or "total" in word.lower()
    above = min(is_note, default=len(table))
    ends = (row for row, note in is_note.items() if note or _sums_up(table, row, above, numeric))
    end = min(ends, default=len(table))
    values = pick_columns(table.values[:end], np.flatnonzero(numeric))
    edges = [0, *range(max(4, end - 4), end)] if end > 4 else []
    found = {row: _which_summary(values, row) for row in edges}
    sure = end > 10 and not np.isin(values[:50], (0, 1)).all()  # else a sum may be by chance
    skipped = [*(row for row in edges if sure and found[row] == "sum"), *range(end, len(table))]
    report_skipped(table, np.array(skipped, int), "a total or a footnote")
    # A mean may be data, such as the centre of a designed experiment.
    for row in sorted({*range(above, end), *filter(found.get, edges)} - {*skipped}):
        warn(f"{table.place(row)} is kept: {table.quote(row)}. If it is a total, see skip_lines=.")
    return table[~np.isin(np.arange(len(table)), skipped)]


def _which_summary(values: np.ndarray, row: int) -> str | None:
    """Whether a row is the sum or the mean of those above it, or the first of all the others."""
    rest, own = values[:row] if row else values[1:], values[row]
    with np.errstate(invalid="ignore"):  # infinity is refused later
        total, margin = rest.sum(axis=0), np.ptp(rest[:300], axis=0) / 200
        sizes = {"sum": 1, "mean": len(rest)} if np.count_nonzero(margin * own) > 1 else {}
        return next((k for k, n in sizes.items() if all(abs(own - total / n) <= margin)), None)


def _sums_up(table: Grid, row: int, n_above: int, numeric: np.ndarray) -> bool:
    """Whether a row has gaps, or most of its numbers are one statistic of the rows above."""
    own, values = table.values[row, numeric], np.ma.masked_invalid(table.values[:n_above, numeric])
    spread, count = values.std(axis=0, ddof=1), values.count(axis=0)
    found = [f(values, axis=0) for f in (np.sum, np.mean, np.ma.median, np.min, np.max, np.std)]
    found += [spread, spread**2, spread / np.sqrt(count), count]
    decimals = [len(re.sub(r"^[^.,]*.?", "", cell)) for cell in table.text(row, numeric)]
    rounding = 0.51 * 0.1 ** np.minimum(decimals, 6)
    return np.isnan(own).any() or any((abs(s - own) <= rounding).mean() > 0.5 for s in found)
