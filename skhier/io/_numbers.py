"""Numbers as people write them. A mark that could be read in two ways is never guessed."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

_MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "?", "."})
_TRUTH = {"true": "1", "false": "0"}
_PLAIN = re.compile(r"-?[0-9][0-9.,]*")


def _grammar(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+"
    digits = rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+-]?(?:(?:{digits})(?:e[+-]?\d+)?|inf|infinity)")


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_TO_PYTHON = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or a usual mark for "no value"."""
    return cell.lower() in _MISSING


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    text = _simplify(cell)
    return any(grammar.fullmatch(text) for grammar in _GRAMMARS.values())


def mostly_numbers(cells: Iterable[str]) -> bool:
    """Whether at least half of the values, and at least one, are numbers."""
    verdicts = [is_number(cell) for cell in cells if not is_missing(cell)]
    return 2 * sum(verdicts) >= len(verdicts) > 0


def decimal_marks(cell: str) -> str:
    """The decimal marks under which a cell is a number: ``"."``, ``","``, both or none."""
    text = _simplify(cell)
    return "".join(mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(text))


def proven_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first cell that can be read in one way only."""
    marks = (decimal_marks(cell) for cell in cells if "," in cell or "." in cell)
    return next((mark for mark in marks if len(mark) == 1), None)


def to_number(cell: str, decimal: str) -> float:
    """The value of a cell, or NaN if it is not a number under that decimal mark."""
    text = _simplify(cell)
    if not _GRAMMARS[decimal].fullmatch(text):
        return np.nan
    return float(text.translate(_TO_PYTHON[decimal]))


def plain_numbers(cells: np.ndarray, decimal: str = ".") -> np.ndarray | None:
    """The fast path: the values of cells that are all written as programs write numbers."""
    foreign = "_." if decimal == "," else "_"  # Python would read the name "1_2" as twelve
    if any((np.strings.find(cells, sign) >= 0).any() for sign in foreign):
        return None
    if decimal == ",":
        cells = np.strings.replace(cells, ",", ".")
    absent = (cells == "") | (cells == "NA")
    values = np.full(len(cells), np.nan)
    try:
        values[~absent] = (cells[~absent] if absent.any() else cells).astype(np.float64)
    except ValueError:
        return None
    return values


def _simplify(cell: str) -> str:
    if _PLAIN.fullmatch(cell):
        return cell
    text = unicodedata.normalize("NFKC", cell).lower()
    text = re.sub(r" ?[$€£¥] ?", "", text.replace("\u2212", "-").replace("\u2019", "'"))
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    elif text.endswith("-"):
        text = f"-{text[:-1]}"
    return _TRUTH.get(text, re.sub(r" ?%$", "e-2", text))
