"""CSV and its kin. The csv module cuts the ragged top of a file, and pandas the rows below."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from .._files import open_text
from ._grid import PARTS, Grid, from_frame, trim
from ._messages import inform, warn
from ._names import LABEL_WORDS, says_id, squeeze
from ._numbers import OPEN_POINT, POINT, TEXT, are_plain, read_cells
from ._source import Request

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
# Comments, GEO's metadata, Markdown's fence, Excel's sep= line, and blank lines.
_PREAMBLE = re.compile(r'# |##|!\w+_\w+|```|"?sep=."?$|\s*$')
_OTHER_FORMAT = re.compile(  # binary, Matrix Market, XML, HTML, JSON, LIBSVM
    r"(?is).*[\x01-\x08\x0e-\x19]|\s*(%%MatrixMarket|<\?xml|<!doctype|<html"
    r'|\{\s*"|\[\s*[\[{]|\[[\d.-]+,|[+-]?\d+( \d+:[\d.e+-]+){2})'
)
_CLOSING = ("", "```", "!series_matrix_table_end")
_SAMPLE_LINES = 60  # more would outvote a longer preamble, and take longer
_TOP_CELLS = 5_000
_AS_WRITTEN: dict = {"index_col": False, "keep_default_na": False, "skip_blank_lines": False}
_AS_WRITTEN |= {"skipinitialspace": True, "na_values": [""]}


def read_delimited(path: Path, request: Request, content: str) -> Grid:
    """Read a table whose ``content`` is "features", "labels" or "comparisons"."""
    with open_text(path, request.encoding) as file:
        if _OTHER_FORMAT.match(file.read(4096)):
            raise ValueError(f"{path} is not a text table. Other formats go by their extension.")
        if file.encoding == "cp1252" != request.encoding:
            warn(f"{path} is read as Western European. If names look wrong, give encoding=.")
        file.seek(0)
        preamble = list(takewhile(_PREAMBLE.match, file))
        file.seek(0)
        sample = list(islice(filter(str.strip, islice(file, len(preamble), None)), _SAMPLE_LINES))
        declared = re.findall(r'(?m)^"?sep=(.)', "".join(preamble))
        separator = declared[0] if declared else _find_separator(sample, content, request.decimal)
        if separator != ",":
            inform(f"{path}: cells are separated by {_SEPARATORS.get(separator, separator)}.")
        file.seek(0)
        lines = ("\n" if k < len(preamble) else line for k, line in enumerate(file))
        grid = _cut(str(path), lines, separator, np.inf if content == "labels" else _TOP_CELLS)
        grid = _read_rest(file, grid, request) if grid.lengths[-1] else grid
    _check_quotes(grid)
    if len(grid := trim(grid)) < 2 or request.header is False:
        return grid
    _restore_corner(grid, content == "features")
    # The last comment may be the header, as numpy.savetxt writes it.
    comment = _cut("", re.findall(r"(?m)^# +(.*\n)", "".join(preamble))[-1:], separator)
    return replace(grid, comment=comment.text(0)) if comment.lengths[0] == grid.width else grid


def _cut(origin: str, lines: Iterable[str], separator: str, most_cells: float = np.inf) -> Grid:
    """Cut lines into cells. If they run out, the last row has none, unless a quote is open."""
    csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document
    reader = csv.reader(_tidy(lines, separator), delimiter=separator, skipinitialspace=True)
    rows, ends, n_cells = [], [0], 0
    for row in reader:
        rows.append(row)
        ends.append(reader.line_num)
        if (n_cells := n_cells + len(row)) > most_cells and len(rows) > _SAMPLE_LINES and row:
            break
    else:
        if rows[-1] and origin:
            raise ValueError(f"{origin}, line {ends[-2] + 1}: a quote is not closed.")
    written = [k for k, row in enumerate(rows) if row or k == len(rows) - 1]
    lengths = np.array([len(rows[k]) for k in written])
    # One overlong line, such as a title full of commas, must not widen every row.
    width = min(lengths.max(), 16 + np.sort(lengths)[-2:][0] if len(lengths) > 3 else 2**31)
    parts = read_cells(np.array([*chain.from_iterable(rows), ""], object))
    starts, columns = np.cumsum(lengths) - lengths, np.arange(width)
    places = np.where(columns < lengths[:, None], starts[:, None] + columns, -1)
    cells, values, kinds = (part[places] for part in parts)
    return Grid(origin, cells, values, kinds, np.array(ends)[written] + 1, lengths, (), separator)


def _tidy(lines: Iterable[str], separator: str) -> Iterator[str]:
    for line in lines:
        line = line.replace("\0", "")
        if line.strip(" \n") in _CLOSING:
            line = "\n"
        elif separator == " ":
            line = line.replace("\t", " ").strip(" \n") + "\n"
        yield f"{separator}\n" if line == '""\n' else line  # pandas' gap in a lone column
    yield "\n"


def _read_rest(file: TextIO, top: Grid, request: Request) -> Grid:
    """Add the rows below the top. pandas converts the plain numbers that name nothing."""
    sample, asked = top[len(top) // 2 :], {request.row_names, *request.wanted.values()}
    mark = request.decimal or sample.likely_mark()
    doubtful = top.separator == ";" and POINT not in sample.kinds
    written = (sample.kinds == OPEN_POINT).any(axis=0) & doubtful
    written[0] |= all(cell.endswith(".0") for cell in sample.cells[:, 0])  # an index of floats
    written |= [not are_plain(cells, mark) for cells in sample.cells.T.tolist()]
    for row, j in np.argwhere((top.kinds == TEXT) & ~written).tolist():
        written[j] |= (t := top.cells[row, j]) in asked or says_id(t) or squeeze(t) in LABEL_WORDS
    n_above = top.lines[-1] + "".join(top.cells[-1]).count("\n")
    # One more column shows a row that is too long. pandas applies dtype= slowly to a wide table.
    dtypes = dict.fromkeys(np.flatnonzero(written).tolist(), "object") | {top.width: "category"}
    types = {"converters": dict.fromkeys(dtypes, str)} if top.width > 500 else {"dtype": dtypes}
    layout = {"sep": r"\s+" if top.separator == " " else top.separator, "decimal": mark, **types}
    try:
        frame = pd.read_csv(file, names=range(top.width + 1), **layout, **_AS_WRITTEN)
    except pd.errors.ParserError as error:  # it counts below the top: lines from 1, rows from 0
        above = {"line": n_above, "row": n_above + 1}
        said = re.sub(r"(line|row) (\d+)", lambda n: f"line {above[n[1]] + int(n[2])}", str(error))
        raise ValueError(f"{top.origin} has a stray quote or separator. {said}") from error
    if not any(frame[top.width].dropna()):
        del frame[top.width]
    grid, n = from_frame(top.origin, frame, len(top)), len(top)
    for part in PARTS:
        getattr(grid, part)[:n, : top.width] = getattr(top, part)
    spans = np.ones(len(grid) - n, int)
    for cells in (grid.cells[n:, j] for j in np.flatnonzero(written)):
        spans += [cell.count("\n") for cell in cells] if "\n" in "".join(cells) else 0
    lines = np.r_[top.lines, n_above + 1 + spans.cumsum() - spans]
    lengths = np.r_[top.lengths, grid.width - (grid.kinds[n:, ::-1] > 0).argmax(axis=1)]
    return replace(grid, lines=lines, lengths=lengths, separator=top.separator)


def _check_quotes(grid: Grid) -> None:
    """A row may span lines. Two stray quotes pass for that, but leave each line a whole row."""
    mark, gaps = str(grid.separator), np.diff(grid.lines, append=grid.lines[-1] + 2) > 1
    texts = {row: mark.join(grid.text(row)[: grid.lengths[row]]) for row in np.flatnonzero(gaps)}
    spanning = {row: text for row, text in texts.items() if "\n" in text}
    for row, text in spanning.items():
        lengths = {line.count(mark) + 1 for line in text.split("\n") if line}
        if lengths != {grid.lengths[row]} or not (grid.lengths[row] > 2 or text.count('"') % 2):
            return
    if spanning:
        raise ValueError(f"{grid.place(min(spanning))}: a quote is not closed.")


def _find_separator(lines: list[str], content: str, decimal: str | None) -> str:
    """Of the separators that cut most lines alike, the one that lays bare the most digits."""
    lines = [s if len(s) < 2000 else s[:2000] + '"' * (s[:2000].count('"') % 2) for s in lines]
    sample, scores = "".join(lines), dict[str, tuple]()
    for separator in filter(sample.__contains__, _SEPARATORS):
        grid = _cut("", lines, separator)
        grid = grid[: max(1, len(grid) - 1)]
        widths = grid.lengths.clip(max=50)
        regular = np.bincount(widths[widths > 1], minlength=1).max()
        if (widths > 1).mean() <= 0.5 and not (regular > 1 and widths[-1] > 1):
            continue
        sizes, numbers = np.frompyfunc(len, 1, 1)(grid.cells), grid.kinds > TEXT
        if separator == " ":  # names hold spaces too, so spaces are the last resort
            n_first, n_last = (len(set(grid.cells[range(len(grid)), j])) for j in (0, widths - 1))
            keyed = min(n_first, n_last) < max(n_first, n_last) == len(set(lines)) == len(grid) > 3
            quoted = all(re.search(r'" \S|\S "', line) for line in lines[-3:])
            numeric = grid.numeric.any() if content == "features" else numbers.mean() > 0.5
            beaten = any(score[0] for score in scores.values())
            if beaten or not (content == "comparisons" or keyed or quoted or numeric):
                continue
        share = round(sizes[numbers].sum() / max(1, sizes.sum()), 1)
        scores[separator] = (2 * regular > len(grid), regular == len(grid), share, regular)
    best = max(scores, key=scores.__getitem__, default=",")
    # One column of decimal commas, which only a fraction such as 1,05 tells from two columns.
    halves = re.search(r",0\d", sample) and re.fullmatch(r"(-?(0|[1-9]\d*)(,\d+)?\n)+", sample)
    return ";" if (best == decimal and '"' not in sample) or (halves and not decimal) else best


def _restore_corner(grid: Grid, features: bool) -> None:
    """R leaves out the title of the row names. Move such a header right, as pandas writes it."""
    top = grid.fullest - 1
    if top < 0 or grid.lengths[top] != grid.width - 1 or grid.lines[top] + 1 < grid.lines[top + 1]:
        return
    headers, title = grid.repeats(top), grid.cells[top, 0]
    below = grid[~headers & (grid.lengths >= grid.width)]
    firsts, numeric = below.column(0), below.numeric
    numbered = all(map(str.isdigit, firsts))
    fits = numbered or (numeric.any() and not numeric[0] and TEXT not in below.kinds[0, numeric])
    fits &= len(set(firsts)) * headers.sum() >= len(firsts) >= 0.6 * (len(grid) - top - 1)
    if grid.separator == "," and (says_id(title) or (grid.width == 2 and numbered)):
        # A comma in a name, or a decimal comma, adds a cell too.
        halves = numeric[1] and all(map(str.isdigit, below.column(-1)))
        fits &= numbered and not (halves and (says_id(title) or features))
    if fits and not title.endswith(":"):
        for part in (grid.cells, grid.values, grid.kinds):
            part[headers] = np.roll(part[headers], 1, axis=1)
        grid.lengths[headers] += 1
