"""Let old pickles find the classes that have moved."""

import sys
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from .stored import MOVED

_SOURCES = Path(__file__).parents[2]


def register_old_modules() -> None:
    """Make the old modules importable, as empty stand-ins that forward the names in the table."""
    for path in MOVED:
        name = path.rpartition(".")[0]
        # A package that still exists needs no stand-in, and must not be hidden by one.
        while name not in sys.modules and not _SOURCES.joinpath(*name.split(".")).is_dir():
            sys.modules[name] = module = ModuleType(name)
            vars(module)["__getattr__"] = partial(_find_moved, name)
            name = name.rpartition(".")[0]


def _find_moved(module: str, name: str) -> Any:
    if f"{module}.{name}" not in MOVED:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return resolve_name(MOVED[f"{module}.{name}"])
