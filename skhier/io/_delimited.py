"""CSV, TSV and their kin: the encoding, the separator, and the cells."""

import codecs
import csv
import gzip
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from ._grid import Grid, make_grid
from ._messages import inform, reading, warn
from ._numbers import is_number

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_SAMPLE_LINES = 60


def read_delimited(
    path: Path, encoding: str | None, several_columns: bool, decimal: str | None
) -> Grid:
    """Read a text table. With ``several_columns``, spaces may separate words as well."""
    content = path.read_bytes()
    if content.startswith(b"\x1f\x8b"):
        with reading(path, "gzip"):
            content = gzip.decompress(content)
    encoding = _find_encoding(path, content, encoding)

    def lines() -> Iterator[str]:
        text = io.TextIOWrapper(io.BytesIO(content), encoding)
        return ("\n" if line.startswith("```") else line.replace("\0", "") for line in text)

    sample = list(islice(filter(str.strip, lines()), _SAMPLE_LINES))
    body = lines()
    if sample and (declared := re.fullmatch(r'"?sep=(.)"?\n', sample[0])):
        separator, body = declared[1], ("\n" if line == sample[0] else line for line in body)
    else:
        separator = _find_separator(sample, several_columns)
    if separator == decimal and not any('"' in line for line in sample):
        separator = ";"  # one column of numbers with decimal commas
    if separator != ",":
        inform(f"{path}: cells are separated by {_SEPARATORS.get(separator, separator)}.")
    return make_grid(str(path), _numbered_rows(path, body, separator), separator)


def _find_encoding(path: Path, content: bytes, stated: str | None) -> str:
    marked = [name for mark, name in _BYTE_ORDER_MARKS.items() if content.startswith(mark)]
    start = content[:4096]
    if marked or stated:
        candidates = marked[:1] or [str(stated)]
    elif start[1::2].count(0) > len(start) / 4 > 8 * start[::2].count(0):
        candidates = ["utf-16-le"]
    elif start[::2].count(0) > len(start) / 4 > 8 * start[1::2].count(0):
        candidates = ["utf-16-be"]
    elif re.search(rb"[\x01-\x08\x0e-\x19]", start):
        raise ValueError(
            f"{path} is not a text table. The other formats are known by their extensions: "
            ".xlsx, .npy, .npz, .mat, .h5ad and .h5mu."
        )
    else:
        candidates = ["utf-8", "cp1252", "latin-1"]
    for encoding in candidates:
        try:
            content.decode(encoding)
        except LookupError:
            raise ValueError(f"There is no text encoding {encoding!r}.") from None
        except UnicodeError:
            continue
        if encoding != candidates[0]:
            warn(
                f"{path} is not UTF-8, and was read as Western European ({encoding}). If names "
                "look wrong, give encoding= (--encoding), such as cp1251, gbk or shift_jis."
            )
        return encoding
    raise ValueError(f"{path} is not valid {candidates[0]} text.")


def _find_separator(sample: list[str], several_columns: bool) -> str:
    """Of the separators that cut most lines alike, the one that lays bare the most digits."""
    scores: dict[str, tuple[bool, float, int]] = {}
    for separator in _SEPARATORS:
        try:
            rows = list(_split(sample, separator))
        except csv.Error:
            continue
        widths = Counter(len(row) for row in rows if len(row) > 1)
        regular = max(widths.values(), default=0)
        if 2 * widths.total() <= len(rows) and not (regular > 1 and len(rows[-1]) > 1):
            continue
        cells = [cell.strip() for row in rows for cell in row[:50]]
        numbers = [cell for cell in cells if is_number(cell)]
        # Names hold spaces too, so spaces are the last resort.
        if separator != " " or (not scores and (several_columns or 2 * len(numbers) > len(cells))):
            share = sum(map(len, numbers)) / max(1, sum(map(len, cells)))
            scores[separator] = (2 * regular > len(rows), round(share, 1), regular)
    return max(scores, key=scores.__getitem__, default=",")


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _numbered_rows(
    path: Path, lines: Iterable[str], separator: str
) -> Iterator[tuple[int, list[str]]]:
    line = 1
    try:
        for row in _split(lines, separator):
            breaks = "".join(row).count("\n")
            if breaks and any("\n" in cell and cell.count(separator) > 1 for cell in row):
                raise csv.Error("one cell runs on over the next lines")
            yield line, row
            line += 1 + breaks
    except csv.Error as error:
        raise ValueError(f"{path}, line {line}: a quote is not closed ({error}).") from error
