"""How the readers speak: the log says what was understood, a warning what deserves a look."""

import importlib
import inspect
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

inform = logging.getLogger("skhier.io").info


def warn(message: str) -> None:
    """Warn from the line that called the reader."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, UserWarning, stacklevel=level)


def listing(items: Sequence[object], most: int = 6) -> str:
    """Quote the items, or only the first few and the last."""
    if len(items) > most:
        return f"{listing(items[: most - 1])}, ... {listing(items[-1:])}"
    return ", ".join(repr(t if len(t) <= 60 else f"{t[:57]}...") for t in map(str, items))


def pick(parts: Mapping[str, Any], name: str, origin: object, noun: str = "column") -> Any:
    """Return the part that the user named, or say which there are."""
    if name not in parts:
        raise ValueError(f"{origin} has no {noun} {name!r}; it has {listing(list(parts), 12)}.")
    return parts[name]


def require(module: str, path: Path, extra: str = "io") -> Any:
    """Import an optional library, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        advice = f'run pip install ".[{extra}]" in your clone of skhier'
        raise ImportError(f"Reading {path.name} needs {module}: {advice}.") from error


@contextmanager
def reading(path: Path, form: str) -> Iterator[None]:
    """Name the file in whatever a library raises, and silence its remarks on its own future."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            warnings.simplefilter("ignore", DeprecationWarning)
            warnings.filterwarnings("ignore", module="openpyxl|anndata|mudata")
            yield
    except (ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:  # damage surfaces as almost any kind of error
        if str(error).startswith(str(path)):
            raise
        raise ValueError(f"{path} cannot be read as {form}: {error}") from error
