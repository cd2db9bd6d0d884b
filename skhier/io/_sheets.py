"""Tables as grids: CSV and its kin, workbooks and Parquet, all read by pandas."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from ._files import read_text, stem, suffix
from ._grid import Grid, from_frame, trim
from ._messages import inform, reading, require
from ._names import clean, says_id
from ._numbers import PLAIN, TEXT, read_cells
from ._source import Request

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_SAMPLE_LINES = 60  # more would outvote a longer preamble, and take longer


def read_grids(path: Path, request: Request, content: str) -> dict[str, Grid]:
    """Read a workbook's sheets by title, or one table, of features, labels or comparisons."""
    if suffix(path) in (".xlsx", ".xlsm"):
        grids = dict(_read_workbook(path))
    elif suffix(path) in (".parquet", ".pq"):
        grids = {stem(path): _read_parquet(path, request)}
    else:
        grids = {stem(path): _read_delimited(path, request, content)}
    grids = {k: g[~np.isin(g.lines, list(request.skip_lines or ()))] for k, g in grids.items()}
    if not any(grids.values()):
        raise ValueError(f"{path} is empty.")
    return {title: grid for title, grid in grids.items() if len(grid)}


def _read_delimited(path: Path, request: Request, content: str) -> Grid:
    text = read_text(path, request.encoding)
    # Comments, Excel's sep= line and Markdown's fences become blank lines.
    preamble = re.findall(r'\A(?:(?:# .*|##.*|```.*|"?sep=."?|[ \t]*)\n)*', text)[0]
    text = re.sub(r"\n```.*", "\n", "\n" * preamble.count("\n") + text[len(preamble) :])
    declared = re.findall(r'(?m)^"?sep=(.)', preamble)
    separator = declared[0] if declared else _find_separator(text, content, request.decimal)
    if separator != ",":
        inform(f"{path}: cells are separated by {_SEPARATORS.get(separator, separator)}.")
    if not request.transpose and (n_lines := text.count("\n")) > request.most_rows:
        n_quoted = sum(cell.count("\n") for cell in re.findall(r'"[^"]*"', text))
        request.check_rows(n_lines - n_quoted - len(re.findall(r"(?m)^\n", text)) - 1, path)

    if '\n""\n' in text or text.startswith('""\n'):  # how pandas writes a gap in a lone column
        text = re.sub(r'(?m)^""$', separator, text)
    grid = _split(str(path), text, separator)
    _check_quotes(grid, text)
    grid = trim(grid[:-1])
    if request.header is False or len(grid) < 2:
        return grid
    _restore_corner(grid, content == "features")
    # The last comment may be the header, as numpy.savetxt writes it.
    comment = _split("", "".join(re.findall(r"(?m)^# +(.*\n)", preamble)[-1:]), separator)
    fits = len(comment) == 2 and comment.lengths[0] == grid.width
    return replace(grid, comment=comment.text(0)) if fits else grid


def _split(origin: str, text: str, separator: str) -> Grid:
    """Cut text into cells. A last row is added, whose quote closes any that was left open.

    pandas reads all cells as one column, in which a line break is a cell of its own. So rows may
    differ in length, and a table with a column per gene costs no more than a tall one.
    """
    if separator == " ":
        if "  " in (text := text.replace("\t", " ")):
            text = re.sub(r'("[^"\n]*")|  +', lambda found: found[1] or " ", text)
        text = text.replace(" \n", "\n").replace("\n ", "\n").lstrip(" ")
    end, parts = f"{separator}\n{separator}", []
    data = io.BytesIO((text + 'x"\n').replace("\n", end).encode(errors="replace"))
    layout = {"sep": "\0", "lineterminator": separator, "names": ["cell"], "chunksize": 2**17}
    as_written = {"dtype": object, "na_filter": False, "skip_blank_lines": False}
    for chunk in pd.read_csv(data, skipinitialspace=separator != " ", **layout, **as_written):
        cells = chunk["cell"].to_numpy(copy=True)
        breaks = (ends := cells == "\n").astype(np.int32)
        if '"' in text and end in "\0".join(cells):
            breaks[:] = [cell.count("\n") for cell in cells]
            cells[:] = [cell.replace(end, "\n") for cell in cells]
        parts.append((*read_cells(cells), ends, breaks))
    data.close()
    *flat, ends, breaks = map(np.concatenate, zip(*parts, strict=True))
    parts.clear()
    starts = np.r_[0, (stops := np.flatnonzero(ends))[:-1] + 1]
    lines = np.r_[0, breaks.cumsum(out=breaks)[stops[:-1]]] + 1
    written = (stops - starts > 1) | (flat[2][starts] > 0)
    starts, stops, lines = starts[written], stops[written], lines[written]
    # One or two overlong lines, such as a title full of commas, must not widen every row.
    lengths = stops - starts
    width = min(lengths.max(), 16 + max(16 * int(lengths.mean()), np.sort(lengths)[-3:][0]))
    places = np.minimum(starts[:, None] + np.arange(width), stops[:, None])
    cells, values, kinds = (flat.pop(0)[places] for _ in range(3))
    return Grid(origin, cells, values, kinds, lines, lengths, separator=separator)


def _check_quotes(grid: Grid, text: str) -> None:
    """A row may span lines. Two stray quotes pass for that, but leave each line a whole row."""
    stops = np.r_[grid.lines[1:], text.count("\n") + 2]
    spanning = np.flatnonzero(stops - grid.lines > 1) if '"' in text else ()
    lines = text.split("\n") if len(spanning) else []
    for row in spanning:
        spanned = list(filter(str.strip, lines[grid.lines[row] - 1 : stops[row] - 1]))
        whole = {line.count(grid.separator or "") + 1 for line in spanned} == {grid.lengths[row]}
        odd, is_last = "".join(spanned).count('"') % 2, row == len(grid) - 1
        if is_last or (len(spanned) > 1 and (odd or (whole and grid.lengths[row] > 2))):
            raise ValueError(f"{grid.place(row)}: a quote is not closed.")


def _find_separator(text: str, content: str, decimal: str | None) -> str:
    """Of the separators that cut most lines alike, the one that lays bare the most digits."""
    lines = [line[0] for line in islice(re.finditer(r"(?m)^.*\S.*", text), _SAMPLE_LINES)]
    lines = [s if len(s) < 5000 else s[:5000] + '"' * (s[:5000].count('"') % 2) for s in lines]
    sample, scores = "\n".join(lines) + "\n", dict[str, tuple]()
    for separator in filter(sample.__contains__, _SEPARATORS):
        grid = _split("", sample, separator)
        grid = grid[: max(1, len(grid) - 1)]
        widths = grid.lengths.clip(max=50)
        regular = np.bincount(widths[widths > 1], minlength=1).max()
        if (widths > 1).mean() <= 0.5 and not (regular > 1 and widths[-1] > 1):
            continue
        sizes, numbers = np.frompyfunc(len, 1, 1)(grid.cells), grid.kinds > TEXT
        sizes[numbers & (sizes == 0)] = 16
        if separator == " ":  # names hold spaces too, so spaces are the last resort
            n_first, n_last = (len(set(grid.cells[range(len(grid)), j])) for j in (0, widths - 1))
            keyed = min(n_first, n_last) < max(n_first, n_last) == len(set(lines)) == len(grid) > 3
            quoted = all(re.search(r'" \S|\S "', line) for line in lines[-3:])
            numeric = grid.numeric.any() if content == "features" else numbers.mean() > 0.5
            beaten = any(score[0] for score in scores.values())
            if beaten or not (content == "comparisons" or keyed or quoted or numeric):
                continue
        share = round(sizes[numbers].sum() / max(1, sizes.sum()), 1)
        scores[separator] = (2 * regular > len(grid), share, regular)
    best = max(scores, key=scores.__getitem__, default=",")
    return ";" if best == decimal and '"' not in sample else best  # one column of decimal commas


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


def _read_workbook(path: Path) -> Iterator[tuple[str, Grid]]:
    require("openpyxl", path)
    with reading(path, "an Excel workbook"), pd.ExcelFile(path, engine="openpyxl") as file:
        for sheet in file.book.worksheets:
            if sheet.sheet_state != "visible":
                inform(f"{path}: the hidden sheet {sheet.title!r} is not read.")
                continue
            frame = file.parse(sheet.title, header=None, dtype=object, na_filter=False)
            stored = frame.fillna("#ERROR").to_numpy(object)  # NaN stands for #DIV/0! and its like
            read = read_cells(np.frompyfunc(str, 1, 1)(stored.ravel()))
            cells, values, kinds = (part.reshape(stored.shape) for part in read)
            # A stored 1.234 says nothing about the decimal mark of the numbers that were typed.
            kinds[np.vectorize(isinstance, [bool])(stored, float)] = PLAIN
            origin = f"{path}, sheet {sheet.title!r}" if len(file.sheet_names) > 1 else str(path)
            lines, lengths = np.arange(len(frame)) + 1, np.full(len(frame), frame.shape[1])
            yield sheet.title, trim(Grid(origin, cells, values, kinds, lines, lengths))


def _read_parquet(path: Path, request: Request) -> Grid:
    """A stored index becomes the first column, and a column of lists a matrix."""
    parquet = require("pyarrow.parquet", path, "parquet")
    with reading(path, "Parquet"):
        request.check_rows(0 if request.transpose else parquet.read_metadata(path).num_rows, path)
        frame, vectors = pd.read_parquet(path, engine="pyarrow").rename(columns=clean), {}
        if frame.index.name or not frame.index.equals(pd.RangeIndex(len(frame))):
            titles = [title or "column_1" for title in frame.index.names]
            frame = frame.reset_index(names=titles, allow_duplicates=True)
        for title, column in frame.items():
            rows = column.dropna().tolist() if column.dtype == object else []
            if rows and isinstance(rows[0], np.ndarray) and rows[0].dtype.kind in "biuf":
                vectors[title] = np.full((len(frame), len(rows[0])), np.nan)
                vectors[title][column.notna()] = np.stack(rows)
    return from_frame(str(path), frame.drop(columns=[*vectors]), has_header=True, vectors=vectors)
