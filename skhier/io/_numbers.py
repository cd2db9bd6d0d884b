"""Numbers as people write them. A mark that could be read in two ways is never guessed."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ._names import as_texts, clean

# The kinds of cell. POINT and COMMA prove the decimal mark; 1.234 and 1,234 leave it open.
EMPTY, MISSING, TEXT, PLAIN, POINT, COMMA, OPEN_POINT, OPEN_COMMA = range(8)

_MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "?", "."})
_WORDS = {"true": "1", "false": "0", "inf": "1e999", "-inf": "-1e999", "infinity": "1e999"}
_RESERVED = ["NaN", *(f(w) for w in (*_MISSING, *_WORDS) for f in (str, str.upper, str.title))]
_GRAMMAR = r"[+-]?((\d+|[1-9]\d?\d?([T ']\d\d\d)+)([D]\d*)?|[D]\d+)(e[+-]?\d+)?"
_GRAMMARS = [re.compile(_GRAMMAR.translate(str.maketrans("DT", marks))) for marks in (".,", ",.")]
_TO_PYTHON = [str.maketrans("", "", ", '"), str.maketrans(",", ".", ". '")]
_USUAL = re.compile(r"-?\d+[.,](\d\d?|\d{4,})([eE][+-]?\d+)?")


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or a usual mark for "no value"."""
    return cell.lower() in _MISSING


def are_plain(cells: Iterable[str], mark: str) -> bool:
    """Whether all cells are empty, or numbers of which a float with this mark loses nothing."""
    number = rf"(-?(0|[1-9]\d{{0,14}})([{mark}]\d+)?([eE][+-]?\d+)?)?"
    return all(map(re.compile(number).fullmatch, set(cells)))


def read_cells(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the text, the value and the kind of each cell. An open mark counts as decimal."""
    flat = cells.ravel().tolist()
    texts = np.fromiter(map(str.strip if "".join(flat).isascii() else clean, flat), object)
    values, kinds = np.full(len(flat), np.nan), np.full(len(flat), TEXT, np.int8)
    rest = ~np.strings.isalpha(texts.astype("U1")) | pd.Index(texts, object).isin(_RESERVED)
    codes, spellings = pd.factorize(texts[rest])
    read = np.fromiter(map(_read_cell, spellings), "f8,i1", len(spellings))
    values[rest], kinds[rest] = read["f0"][codes], read["f1"][codes]
    return texts.reshape(cells.shape), values.reshape(cells.shape), kinds.reshape(cells.shape)


def read_stored(stored: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same for cells of any type. A stored 1.234 says nothing about the decimal mark."""
    if pd.api.types.infer_dtype(stored := np.where(pd.isna(stored), "", stored)) == "string":
        return read_cells(stored)
    cells, values, kinds = read_cells(np.array(as_texts(stored), object).reshape(stored.shape))
    kinds[np.vectorize(isinstance, [bool])(stored, float)] = PLAIN
    return cells, values, kinds


def _read_cell(cell: str) -> tuple[float, int]:
    if cell.isdecimal():
        return float(cell), PLAIN
    if _USUAL.fullmatch(cell):
        return float(cell.replace(",", ".")), COMMA if "," in cell else POINT
    text = _WORDS.get(cell.lower(), cell)
    if (missing := is_missing(text)) or text[0].isalpha():
        return np.nan, TEXT if not missing else MISSING if text else EMPTY
    text = unicodedata.normalize("NFKC", text).lower()
    text = re.sub(r" ?[$€£¥] ?", "", text.replace("\u2212", "-").replace("\u2019", "'"))
    text = re.sub(r" ?%$", "e-2", re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", text))
    point, comma = (grammar.fullmatch(text) for grammar in _GRAMMARS)
    if not (point or comma):
        return np.nan, TEXT
    either = OPEN_POINT if "." in text else OPEN_COMMA if "," in text else PLAIN
    kind = either if point and comma else POINT if point else COMMA
    return float(text.translate(_TO_PYTHON[kind in (COMMA, OPEN_COMMA)])), kind
