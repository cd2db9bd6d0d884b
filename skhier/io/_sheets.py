"""Tables of any format as grids. Workbooks and Parquet are read by pandas."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from .._files import reading, require
from ._delimited import read_delimited
from ._grid import Grid, from_frame, trim
from ._messages import inform
from ._names import clean
from ._numbers import read_stored
from ._paths import stem, suffix
from ._source import Request


def read_grids(path: Path, request: Request, content: str) -> dict[str, Grid]:
    """Read a workbook's sheets by title, or one table, of features, labels or comparisons."""
    if suffix(path) in (".xlsx", ".xlsm"):
        grids = dict(_read_workbook(path))
    elif suffix(path) in (".parquet", ".pq"):
        grids = {stem(path): _read_parquet(path)}
    else:
        grids = {stem(path): read_delimited(path, request, content)}
    grids = {k: g[~np.isin(g.lines, list(request.skip_lines or ()))] for k, g in grids.items()}
    if not any(grids.values()):
        raise ValueError(f"{path} is empty.")
    return {title: grid for title, grid in grids.items() if len(grid)}


def _read_workbook(path: Path) -> Iterator[tuple[str, Grid]]:
    require("openpyxl", path)
    with reading(path, "an Excel workbook"), pd.ExcelFile(path, engine="openpyxl") as file:
        for sheet in file.book.worksheets:
            if sheet.sheet_state != "visible":
                inform(f"{path}: the hidden sheet {sheet.title!r} is not read.")
                continue
            frame = file.parse(sheet.title, header=None, dtype=object, na_filter=False)
            stored = frame.fillna("#ERROR").to_numpy(object)  # NaN stands for #DIV/0! and its like
            origin = f"{path}, sheet {sheet.title!r}" if len(file.sheet_names) > 1 else str(path)
            lines, lengths = np.arange(len(frame)) + 1, np.full(len(frame), frame.shape[1])
            yield sheet.title, trim(Grid(origin, *read_stored(stored), lines, lengths))


def _read_parquet(path: Path) -> Grid:
    """A stored index becomes the first column, and a column of lists a matrix."""
    require("pyarrow.parquet", path, "parquet")
    with reading(path, "Parquet"):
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
