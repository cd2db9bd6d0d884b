"""One column of a table: its kind, how its cells are written, and their values."""

from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ._quantities import find_notation, is_day_first, parse_dates, parse_numbers

# What R, spreadsheets and databases write for a missing value.
GAP_MARKS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?", "-"})
SEPARATORS = ";|,"  # between the options that are ticked in one cell


class Field(NamedTuple):
    """How to read a column, in the table of the fit and in any later one."""

    name: Any
    kind: str
    unit: str = ""
    decimal_comma: bool = False
    day_first: bool = False
    separator: str = ";"

    def read(self, table: pd.DataFrame) -> np.ndarray:
        """Return floats, datetime64, tuples of options, or text that is empty for a gap."""
        column = table[self.name]
        if self.kind in ("number", "embedding"):
            return self._read_numbers(column)
        if self.kind == "date":
            return self._read_dates(column)
        if self.kind == "options":
            return pd.Series([split_options(cell, self.separator) for cell in column]).to_numpy()
        return column_text(column)

    def _read_numbers(self, column: pd.Series) -> np.ndarray:
        if column.dtype.kind in "biuf":
            values = column.to_numpy(np.float64, na_value=np.nan)
        else:
            cells = column.to_numpy(object)
            written = np.array([not isinstance(cell, Number | np.bool_) for cell in cells])
            values = pd.to_numeric(np.where(written, None, cells), errors="coerce").astype(float)
            rows, texts = pd.factorize(column_text(column[written]))
            values[written] = parse_numbers(list(texts), self.unit, self.decimal_comma)[rows]
        return np.where(np.isfinite(values), values, np.nan)

    def _read_dates(self, column: pd.Series) -> np.ndarray:
        if column.dtype.kind == "m":
            return (column / pd.Timedelta(days=1)).to_numpy(np.float64, na_value=np.nan)
        if column.dtype.kind == "M":
            return pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
        rows, texts = pd.factorize(column_text(column))
        return parse_dates(list(texts), self.day_first)[rows]


def fit_field(name: Any, kind: str, column: pd.Series) -> Field:
    """Find out how a column of that kind is written."""
    if column.dtype.kind in "biufmM" or kind not in ("number", "date", "options"):
        return Field(name, kind)
    cells = list(pd.unique(column_text(column)))
    if kind == "number":
        return Field(name, kind, *find_notation(cells))
    if kind == "date":
        return Field(name, kind, day_first=is_day_first(cells))
    return Field(name, kind, separator=find_separator(cells))


def find_separator(cells: list[str]) -> str:
    """Return the first of ``SEPARATORS`` that is in a tenth of the cells."""
    return next((s for s in SEPARATORS if 10 * sum(s in cell for cell in cells) >= len(cells)), ";")


def split_options(cell: Any, separator: str) -> tuple[str, ...]:
    """Return the options in a list, or in text that is written like one."""
    parts = cell if is_list(cell) else _cell_text(cell).strip("[]").split(separator)
    return tuple(filter(None, (_cell_text(part).strip("'\"") for part in parts)))


def column_text(column: pd.Series) -> np.ndarray:
    """Return each cell as text, which is empty for a gap. A list becomes its words."""
    return np.array(list(map(_cell_text, column.tolist())), dtype=object)


def without_gap_marks(texts: np.ndarray) -> np.ndarray:
    """Return the texts with None for each gap."""
    return np.where(pd.Index(texts).isin(GAP_MARKS), np.array(None), texts)


def column_vectors(column: pd.Series, width: int | None = None) -> np.ndarray:
    """Return a matrix from cells that hold lists, or their text as in a CSV file."""
    vectors = {}
    for row, cell in enumerate(column):
        if isinstance(cell, str):
            cell = [] if cell in GAP_MARKS else cell.strip().strip("[]").replace(",", " ").split()
        elif not is_list(cell):
            cell = [] if pd.isna(cell) else [cell]
        if len(cell) == 0:
            continue
        width = width or len(cell)
        try:
            vectors[row] = np.asarray(cell, np.float64).reshape(width)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Row {row} of column {column.name!r} is not a vector of {width} numbers: {error}"
            ) from error
    matrix = np.full((len(column), width or 1), np.nan)
    for row, vector in vectors.items():
        matrix[row] = vector
    return np.where(np.isfinite(matrix), matrix, np.nan)


def holds_vectors(column: pd.Series) -> bool:
    """Whether a column holds a whole vector in each cell, and not one number of it."""
    return any(isinstance(cell, str) or is_list(cell) for cell in column.dropna().iloc[:1])


def is_list(cell: Any) -> bool:
    """Whether a cell holds several values."""
    return isinstance(cell, list | tuple | set | np.ndarray)


def _cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if is_list(cell):
        return " ".join(map(str, cell))
    if pd.isna(cell):
        return ""
    # One gap turns a column of integers into floats, and size 38.0 is still size 38.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
