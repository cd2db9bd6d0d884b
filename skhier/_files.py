"""The one way in which files are opened, decoded and written."""

import bz2
import gzip
import importlib
import io
import json
import lzma
import os
import re
import shutil
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from charset_normalizer import from_bytes

_OPENERS: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7z": lzma.open}
_MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")
# The library's statistics expect prose, so they get one byte. What counts is that all decodes.
_STRICT: Any = {"steps": 1, "chunk_size": 1, "threshold": 9, "preemptive_behaviour": False}


def require(module: str, purpose: object, extra: str = "io") -> Any:
    """Import an optional library that a file or an option needs, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        advice = f'run pip install ".[{extra}]" in your clone of skhier'
        raise ImportError(f"{purpose} needs {module}: {advice}.") from error


def as_spreadsheet_text(name: str) -> str:
    """Put an apostrophe before a name that a spreadsheet would run as a formula."""
    formula = re.match(r"'*[=+\-@\t\r]", name) and not re.fullmatch(r"-\d+(\.\d+)?", name)
    return f"'{name}" if formula else name


@contextmanager
def reading(path: Path, form: str) -> Iterator[None]:
    """Name the file in whatever a library raises, and silence its remarks on its own future."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            warnings.simplefilter("ignore", DeprecationWarning)
            warnings.filterwarnings("ignore", "Columns .* have mixed types")  # pandas' on a CSV
            warnings.filterwarnings("ignore", module="openpyxl|anndata|mudata")
            yield
    except (ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:  # damage surfaces as almost any kind of error
        if str(error).startswith(str(path)):
            raise
        raise ValueError(f"{path} cannot be read as {form}: {error}") from error


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """The content of a file, which may be compressed or a pipe, as a stream that can rewind."""
    with path.open("rb") as file:
        opener = _OPENERS.get(file.peek(3)[:3], lambda stream: stream)
        yield opener(file if file.seekable() else io.BytesIO(file.read()))


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """The text of a file, by default as Unicode or Windows-1252. Lines end in a line feed."""
    with reading(path, "text (see encoding=)"), open_bytes(path) as stream:
        first = block = stream.read(2**16)
        if not encoding or first.startswith(_MARKS):
            while block and block.isascii():  # which tells nothing, and may be most of a large file
                block = stream.read(2**16)
            while block[-1:] > b"\x7f" and (rest := stream.read(4)):  # no half letter
                block += rest
            unicode = json.detect_encoding(first).removesuffix("-sig")
            match = from_bytes(block or first, cp_isolation=[unicode, "cp1252"], **_STRICT).best()
            if match is None:
                raise ValueError(f"{path} is not a text table, unless it needs encoding=.")
            encoding = match.encoding.replace("utf_8", "utf_8_sig")
        stream.seek(0)
        with io.TextIOWrapper(stream, encoding) as file:
            yield file


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of ``path`` if all goes well, and else vanishes.

    It keeps the mode of the file that it replaces, and a link to that file stays a link.
    """
    if os.path.isdir(path):
        raise IsADirectoryError(f"Cannot save to {os.fspath(path)!r}: it is a folder.")
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as stream:  # a pipe or a device has no old content to keep
            yield stream
        return
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {os.fspath(path)!r}: its folder does not exist.")
    draft = target.with_name(f".skhier-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.errno is None:
            raise
        # The system's own message names the draft, or no file at all.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        if os.path.lexists(draft):
            draft.unlink()
