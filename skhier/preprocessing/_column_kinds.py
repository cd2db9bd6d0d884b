"""Guess what a table's columns hold, and read each one as its kind."""

import re
from collections import Counter
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

COLUMN_KINDS = ("text", "category", "number", "date", "embedding", "identifier", "drop")

# A word has two letters or digits, but in Chinese and Japanese each character counts as one.
WORD = r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]{2,}"

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|index|code|barcode|sku|ean|isbn|zip)$|^unnamed: \d+$)"
    r"|[a-z]I[dD]$"
)
_VECTOR = r"\s*\[[-+.,\deE\s]*\d[-+.,\deE\s]*\]\s*"
_AROUND_DIGITS = re.compile(r"[$€£¥₹%]|(?<=\d),(?=\d{3}(?!\d))")  # as in $1,200 and 15%
_ISO_DATE = r"\d{4}-\d\d-\d\d([T ].*)?"
# A column is of a kind if this share of its values are. At 1, one "n/a" would make prices text.
_NEARLY_ALL = 0.9
# With fewer rows, measurements may be consecutive integers by chance.
_FEWEST_COUNTED_ROWS = 20
# Phrases with no more distinct values than this are categories, however long they are.
_MOST_PHRASES = 20
# Fewer numbered columns than this, such as q1 to q10, join the other numbers.
_NARROWEST_EMBEDDING = 16


def guess_kinds(table: pd.DataFrame) -> dict[Any, tuple[str, str]]:
    """Return each column's kind, and the reason for it."""
    numeric = [name for name, dtype in table.dtypes.items() if dtype.kind in "iuf"]
    runs = Counter(stem_of(name) for name in numeric if str(name)[-1:].isdigit())
    kinds = {
        name: ("embedding", f"one of {runs[stem_of(name)]} numbered columns")
        for name in numeric
        if str(name)[-1:].isdigit() and runs[stem_of(name)] >= _NARROWEST_EMBEDDING
    }
    return {name: kinds.get(name) or _guess_kind(name, table[name]) for name in table.columns}


def stem_of(name: Any) -> str:
    """Return the name that numbered columns share: "pixel" for pixel_0, pixel_1 and so on."""
    return re.sub(r"[\W_]*\d+$", "", str(name)) or "embedding"


def column_text(column: pd.Series) -> pd.Series:
    """Return each cell as text, which is empty for a gap. A list of tags becomes their words."""
    cells = (" ".join(map(str, cell)) if _is_list(cell) else cell for cell in column)
    return pd.Series([_cell_text(cell) for cell in cells], dtype=object)


def column_numbers(column: pd.Series) -> np.ndarray:
    """Return floats, with NaN for a gap, for infinity and for text that is no number."""
    if column.dtype.kind not in "biuf":
        bare = (_AROUND_DIGITS.sub("", c) if isinstance(c, str) else c for c in column)
        column = pd.to_numeric(pd.Series(bare, dtype=object), errors="coerce")
    values = column.to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def column_days(column: pd.Series) -> np.ndarray:
    """Return days since 1970, or a duration's days, with NaN for a gap."""
    if column.dtype.kind != "m":
        dates = pd.to_datetime(column.astype(object), errors="coerce", utc=True, format="mixed")
        column = dates - pd.Timestamp(0, tz="UTC")
    return (column / pd.Timedelta(days=1)).to_numpy(np.float64, na_value=np.nan)


def column_vectors(column: pd.Series, width: int | None = None) -> np.ndarray:
    """Return a matrix from cells that hold lists, or their text as in a CSV file."""
    vectors = {}
    for row, cell in enumerate(column):
        if isinstance(cell, str):
            cell = cell.strip().strip("[]").replace(",", " ").split()
        elif not _is_list(cell):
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
    return any(isinstance(cell, str) or _is_list(cell) for cell in column.dropna().iloc[:1])


def _guess_kind(name: Any, column: pd.Series) -> tuple[str, str]:
    values = column.dropna()
    if column.dtype.kind == "O":
        if lists := [cell for cell in values if _is_list(cell) and len(cell)]:
            first, ragged = lists[0][0], len(set(map(len, lists))) > 1
            if isinstance(first, str) or (ragged and isinstance(first, Integral)):
                return "text", "lists of tags"
            return "embedding", f"lists of {len(lists[0])} numbers"
        values = column_text(values)
        values = values[values != ""]
    n_distinct = values.nunique()
    if n_distinct < 2:
        return "drop", "one value" if n_distinct else "no values"
    if _IDENTIFIER_NAME.search(str(name)) and (column.dtype.kind != "f" or _are_whole(values)):
        if n_distinct >= _NEARLY_ALL * len(values):
            return "identifier", "its name, and values that hardly repeat"
        return "category", f"its name, and {n_distinct} values that repeat"
    if column.dtype.kind in "mM":
        return "date", "its type"
    if column.dtype.kind in "iuf":
        return _guess_from_numbers(values)
    return _guess_from_text(column_text(values), isinstance(column.dtype, pd.CategoricalDtype))


def _guess_from_numbers(values: pd.Series) -> tuple[str, str]:
    consecutive = values.is_unique and values.max() - values.min() == len(values) - 1
    if len(values) >= _FEWEST_COUNTED_ROWS and consecutive and _are_whole(values):
        return "identifier", "it counts the rows"
    return "number", "its type"


def _guess_from_text(values: pd.Series, declared_category: bool) -> tuple[str, str]:
    if values.str.fullmatch(_VECTOR).all():
        return "embedding", "lists of numbers, as text"
    if values.str.fullmatch(_ISO_DATE).mean() >= _NEARLY_ALL:
        return "date", "dates, as text"
    is_number = ~np.isnan(column_numbers(values))
    are_codes = declared_category or values.str.match(r"0\d").any()
    if is_number.mean() >= _NEARLY_ALL and not are_codes:
        return "number", f"numbers, as text, and {np.sum(~is_number)} other values as gaps"
    n_distinct = values.nunique()
    n_words = values.str.count(r"[\u3040-\u30ff\u3400-\u9fff]|\S+").mean()
    if n_distinct > len(values) / 2 and n_words >= 1.5:
        return "text", f"{n_words:.0f} words a row, and values that hardly repeat"
    if n_distinct > _MOST_PHRASES and n_words >= 3:
        return "text", f"{n_words:.0f} words a row"
    if n_distinct >= _NEARLY_ALL * len(values):
        return "identifier", "single words that hardly repeat"
    return "category", f"{n_distinct} values that repeat"


def _are_whole(values: pd.Series) -> bool:
    return bool((values % 1 == 0).all())


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | np.ndarray)


def _cell_text(cell: Any) -> str:
    if pd.isna(cell):
        return ""
    # One gap turns a column of integers into floats, and size 38.0 is still size 38.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
