"""How the readers speak: the log says what was understood, a warning what deserves a look."""

import importlib
import inspect
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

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
        return f"{listing(items[: most - 1])}, ... {str(items[-1])!r}"
    return ", ".join(repr(str(item)) for item in items)


def require(module: str, path: Path) -> ModuleType:
    """Import a library of the ``io`` extra, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"Reading {path.name} needs {module.partition('.')[0]}, from the 'io' extra: run "
            'pip install ".[io]" in your clone of skhier.'
        ) from error


@contextmanager
def reading(path: Path, form: str) -> Iterator[None]:
    """Name the file in whatever a library raises on damaged input; their types are legion."""
    try:
        yield
    except (ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:
        raise ValueError(f"{path} cannot be read as {form}: {error}") from error
