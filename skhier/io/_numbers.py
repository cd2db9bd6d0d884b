"""Numbers as people write them. A mark that could be read in two ways is never guessed."""

import re
import unicodedata

import numpy as np
import pandas as pd

from ._names import clean

# The kinds of cell. POINT and COMMA prove the decimal mark; 1.234 and 1,234 leave it open.
EMPTY, MISSING, TEXT, PLAIN, POINT, COMMA, OPEN_POINT, OPEN_COMMA = range(8)

_MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "?", "."})
_WORDS = {"true": "1", "false": "0", "inf": "1e999", "-inf": "-1e999", "infinity": "1e999"}
_GRAMMAR = r"[+-]?((\d+|[1-9]\d?\d?([T ']\d\d\d)+)([D]\d*)?|[D]\d+)(e[+-]?\d+)?"
_GRAMMARS = [re.compile(_GRAMMAR.translate(str.maketrans("DT", marks))) for marks in (".,", ",.")]
_TO_PYTHON = [str.maketrans("", "", ", '"), str.maketrans(",", ".", ". '")]
_TO_ONES, _SIMPLE = bytes.maketrans(b"0123456789", 10 * b"1"), rb"-?1+([.,]1+)?([eE][+-]?1+)?"


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or a usual mark for "no value"."""
    return cell.lower() in _MISSING


def read_cells(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the text, the value and the kind of each cell. An open mark counts as decimal.

    Simple numbers that differ only in their digits are of one kind, and are converted together.
    """
    ones = "\0".join(cells).encode(errors="replace").translate(_TO_ONES).split(b"\0")
    codes, forms = pd.factorize(np.array(ones[: len(cells)], object))
    known = [_read_cell(form.decode())[2] if re.fullmatch(_SIMPLE, form) else 0 for form in forms]
    texts, values, kinds = cells.copy(), np.zeros(len(cells)), np.array(known, np.int8)[codes]
    commas = (kinds == COMMA) | (kinds == OPEN_COMMA)
    values[commas] = [float(cell.replace(",", ".")) for cell in cells[commas]]
    points = (kinds > 0) & ~commas
    values[points] = cells[points]
    kinds[(kinds >= OPEN_POINT) & (abs(values) < 1)] -= 2  # 0.125 sets off no thousands
    # The value gives a long fraction back, and its text would take ten times the memory.
    texts[np.array([b".111111" in form for form in forms], bool)[codes] & points] = ""
    codes, spellings = pd.factorize(cells[rest := kinds == 0])
    read = np.fromiter(map(_read_cell, spellings), "O,f8,i1", len(spellings))
    texts[rest], values[rest], kinds[rest] = (read[part][codes] for part in ("f0", "f1", "f2"))
    return texts, values, kinds


def _read_cell(cell: str) -> tuple[str, float, int]:
    text = _WORDS.get((cell := clean(cell)).lower(), cell)
    if (missing := is_missing(text)) or text[0].isalpha():
        return cell, np.nan, TEXT if not missing else MISSING if text else EMPTY
    text = unicodedata.normalize("NFKC", text).lower()
    text = re.sub(r" ?[$€£¥] ?", "", text.replace("\u2212", "-").replace("\u2019", "'"))
    text = re.sub(r" ?%$", "e-2", re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", text))
    point, comma = (grammar.fullmatch(text) for grammar in _GRAMMARS)
    if not (point or comma):
        return cell, np.nan, TEXT
    either = OPEN_POINT if "." in text else OPEN_COMMA if "," in text else PLAIN
    kind = either if point and comma else POINT if point else COMMA
    return cell, float(text.translate(_TO_PYTHON[kind in (COMMA, OPEN_COMMA)])), kind
