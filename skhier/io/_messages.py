"""How the readers speak: the log says what was understood, a warning what deserves a look."""

import inspect
import logging
import warnings
from collections.abc import Mapping, Sequence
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
