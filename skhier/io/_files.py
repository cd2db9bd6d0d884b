"""Paths, the format that each one has, and the way from its bytes to text."""

import bz2
import gzip
import lzma
import os
import re
from pathlib import Path
from typing import Any

from charset_normalizer import CharsetMatch, from_bytes

from ._messages import reading, warn

FilePath = str | os.PathLike[str]

ARRAYS = (".npy", ".npz", ".mat", ".mtx", ".mm")
CELLS = (".h5ad", ".h5mu", ".h5", "folder")
_PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth")
_NOT_READ = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".rds", ".zip", ".tar")
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7z": lzma.open}
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1", "utf_16_le", "utf_16_be"]
_BINARY = re.compile(r"[\x01-\x08\x0e-\x19]")
_OTHER_FORMAT = re.compile(  # Matrix Market, XML, HTML, JSON, LIBSVM
    r'(?i)\s*(%%MatrixMarket|<\?xml|<!doctype|<html|\{\s*"|\[\s*[\[{]|\[[\d.-]+,'
    r"|[+-]?\d+( \d+:[\d.e+-]+){2})"
)


def check_file(given: FilePath) -> Path:
    """Return the path of a file that exists, is not empty, and may be of a known format."""
    if not isinstance(given, str | os.PathLike):
        raise TypeError(f"Expected the path of a file; got {type(given).__name__}.")
    path = Path(given).expanduser()
    if path.is_dir() and not any(path.glob("*matrix.mtx*")):
        raise IsADirectoryError(f"{path} is a folder without a 10x matrix; name the files in it.")
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    if path.is_file() and path.stat().st_size == 0:
        raise ValueError(f"{path} is empty.")
    if suffix(path) in _PICKLES:
        raise ValueError(f"{path} is a pickle, which could run code. Save it as .npz or CSV.")
    if suffix(path) in _NOT_READ:
        raise ValueError(f"{path}: {suffix(path)} is not read. Save it as CSV, .xlsx or .npz.")
    return path


def suffix(path: Path) -> str:
    """The extension in lower case, apart from that of a compression."""
    return "folder" if path.is_dir() else _uncompressed(path).suffix.lower()


def stem(path: Path) -> str:
    """The file's name without its extensions."""
    return _uncompressed(path).stem or path.resolve().name


def read_bytes(path: Path, size: int = -1) -> bytes:
    """The content of a file, which may be compressed, or only its first ``size`` bytes."""
    with path.open("rb") as file, reading(path, "a compressed file"):
        opener = _OPENERS.get(file.peek(3)[:3])
        return (opener(file) if opener else file).read(size)


def read_text(path: Path, encoding: str | None) -> str:
    """The text of a file, in which every line ends in a line feed."""
    data = read_bytes(path)
    if encoding and not data.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
        with reading(path, f"{encoding} text"):
            text = data.decode(encoding)
    else:
        matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf"))
        text = str(found := min(matches, key=_implausibility))
        if "utf" not in "".join(found.could_be_from_charset) and not _BINARY.search(text[:4096]):
            warn(f"{path} is read as Western European. If names look wrong, give encoding=.")
    if _BINARY.search(text[:4096]) or _OTHER_FORMAT.match(text):
        raise ValueError(f"{path} is not a text table. Other formats are known by their extension.")
    return re.sub(r"\r\n?", "\n", text).replace("\0", "") + "\n"


def _implausibility(match: CharsetMatch) -> tuple[bool, int]:
    """A table has lines and few NULs. The library's own ranking expects prose."""
    text = str(match)
    garbled = ("\n" not in text and "\r" not in text) or 8 * text.count("\0") > len(text)
    return garbled, min(_ENCODINGS.index(name) for name in match.could_be_from_charset)


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in (".gz", ".bz2", ".xz") else path
