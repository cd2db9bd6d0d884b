"""Guess what each column of a table holds. ``_input/kinds.py`` does that for a view of numbers."""

import re
from collections import Counter, defaultdict
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from .._input.matrices import sample_rows
from .._input.words import is_unspaced, split_words
from ._fields import GAP_MARKS, column_text, find_separator, is_list, split_options
from ._quantities import find_notation, look_like_dates, parse_numbers

COLUMN_KINDS = ("text", "category", "options", "number", "date", "embedding", "identifier", "drop")

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|index|code|barcode|sku|ean|isbn|zip)$|^unnamed: \d+$)"
    r"|[a-z]I[dD]$"
)
_VECTOR = re.compile(r"\[(?=.*\d)[-+.,\deE\s]*\]", re.DOTALL)
# A column is of a kind if this share of its values are. At 1, one "ask us" would make prices text.
_NEARLY_ALL = 0.9
_MOST_READ_CELLS = 2000
# With fewer rows, measurements may be consecutive integers by chance.
_FEWEST_COUNTED_ROWS = 20
# Phrases with no more distinct values than this are categories, however long they are.
_MOST_PHRASES = 20
# A few years are waves of a study. As numbers, their steps would part the rows too sharply.
_MOST_WAVES = 10
# Fewer numbered columns than this, such as q1 to q10, join the other numbers.
_NARROWEST_RUN = 16


def guess_kinds(table: pd.DataFrame) -> dict[Any, tuple[str, str]]:
    """Return each column's kind, and the reason for it."""
    numeric = [name for name, dtype in table.dtypes.items() if dtype.kind in "iuf"]
    runs: dict[Any, tuple[str, str]] = {}
    by_stem = defaultdict(list)
    for name in numeric:
        if number := re.search(r"\d+$", str(name)):
            by_stem[stem_of(name)].append((name, int(number[0])))
    for names, numbers in (zip(*run, strict=True) for run in by_stem.values()):
        # Families of genes are numbered too, but with gaps, and among many other genes.
        is_whole = max(numbers) - min(numbers) < 1.1 * len(names) or 2 * len(names) > len(numeric)
        if len(names) >= max(_NARROWEST_RUN, len(numeric) / 50) and is_whole:
            runs |= dict.fromkeys(names, ("embedding", f"one of {len(names)} numbered columns"))
    return {name: runs.get(name) or _guess_column(name, column) for name, column in table.items()}


def stem_of(name: Any) -> str:
    """Return the name that numbered columns share: "pixel" for pixel_0, pixel_1 and so on."""
    return re.sub(r"[\W_]*\d+$", "", str(name)) or "embedding"


def _guess_column(name: Any, column: pd.Series) -> tuple[str, str]:
    values = column.dropna()
    if column.dtype.kind in "OU":
        if lists := [cell for cell in values if is_list(cell) and len(cell)]:
            first, ragged = next(iter(lists[0])), len(set(map(len, lists))) > 1
            if isinstance(first, str) or (ragged and isinstance(first, Integral)):
                return "options", "lists of tags"
            return "embedding", f"lists of {len(lists[0])} numbers"
        values = pd.Series(column_text(values))
        values = values[~values.isin(GAP_MARKS)]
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
        return _guess_from_numbers(values.to_numpy(np.float64), "its type")
    cells = list(column_text(values.iloc[sample_rows(np.arange(len(values)), _MOST_READ_CELLS)]))
    if all(map(_VECTOR.fullmatch, cells)) and len({len(c.split(",")) for c in cells}) == 1:
        return "embedding", "lists of numbers, as text"
    if look_like_dates(cells[:: 1 + len(cells) // 200]).mean() >= _NEARLY_ALL:
        return "date", "dates, as text"
    ticked = [
        split_options(cell, separator) for separator in [find_separator(cells)] for cell in cells
    ]
    unit, decimal_comma = find_notation(cells)
    numbers = parse_numbers(cells, unit, decimal_comma)
    is_declared = isinstance(column.dtype, pd.CategoricalDtype) and (
        n_distinct <= _MOST_PHRASES or not unit
    )
    are_codes = is_declared or any(re.match(r"0\d+(?![\d:])", cell) for cell in cells)
    if np.isfinite(numbers).mean() >= _NEARLY_ALL and not (are_codes or _are_ticked_codes(ticked)):
        return _guess_from_numbers(numbers[np.isfinite(numbers)], "numbers, as text")
    if _are_ticked_codes(ticked) or _are_options(ticked):
        return "options", "several options in a cell"
    return _guess_from_words(cells, n_distinct, len(values))


def _guess_from_numbers(values: np.ndarray, reason: str) -> tuple[str, str]:
    if _are_whole(values):
        distinct = np.unique(values)
        if _FEWEST_COUNTED_ROWS <= len(values) == len(distinct) == np.ptp(distinct) + 1:
            return "identifier", "it counts the rows"
        is_few = len(distinct) <= min(_MOST_WAVES, len(values) / 5)
        if is_few and 1900 <= distinct[0] <= distinct[-1] <= 2100:
            return "category", f"{len(distinct)} years"
    return "number", reason


def _guess_from_words(cells: list[str], n_distinct: int, n_cells: int) -> tuple[str, str]:
    # Where there are no spaces, about three overlapping pieces make a word.
    pieces = [sum(map(is_unspaced, split_words(cell))) for cell in cells]
    n_words = np.mean([len(cell.split()) for cell in cells]) + np.mean(pieces) / 3
    if n_distinct > n_cells / 2 and n_words >= 1.5:
        return "text", f"{n_words:.0f} words a row, and values that hardly repeat"
    if n_distinct > _MOST_PHRASES and n_words >= 3:
        return "text", f"{n_words:.0f} words a row"
    if n_distinct >= _NEARLY_ALL * n_cells:
        return "identifier", "single words that hardly repeat"
    return "category", f"{n_distinct} values that repeat"


def _are_options(ticked: list[tuple[str, ...]]) -> bool:
    """Whether the parts of cells come back in other combinations, unlike those of sentences."""
    uses = Counter(option for row in set(ticked) for option in row)
    n_shared = sum(count for count in uses.values() if count > 1)
    return bool(np.mean([len(row) > 1 for row in ticked]) >= 0.05 and n_shared > 0.7 * uses.total())


def _are_ticked_codes(ticked: list[tuple[str, ...]]) -> bool:
    """Whether cells such as 4,6 list codes. Decimal commas would also give 4,4, or 4,0, or 0,4."""
    several = {row for row in ticked if len(row) > 1}
    later = {code for row in several for code in row[1:]}
    return (
        len(later) > 1
        and all(re.fullmatch(r"[1-9]\d?", code) for row in set(ticked) for code in row)
        and all(len(set(row)) == len(row) for row in several)
        and 2 * len(later & {row[0] for row in ticked if row}) >= len(later)
    )


def _are_whole(values: pd.Series | np.ndarray) -> bool:
    return bool((values == np.rint(values)).all())
