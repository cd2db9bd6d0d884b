"""Let old pickles find the classes that have moved."""

import sys
from functools import partial
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any


def register_old_modules() -> None:
    """Make the old modules importable, as empty stand-ins that forward the names in ``MOVED``."""
    sys.meta_path.append(_OldModules())


class _OldModules:
    """Python's last finder, which is asked only about modules that do not exist."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        if name.startswith("skhier.") and any(path.startswith(f"{name}.") for path in _moved()):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """Leave it to Python."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_find_moved, module.__name__)


def _find_moved(module: str, name: str) -> Any:
    if f"{module}.{name}" not in _moved():
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return resolve_name(_moved()[f"{module}.{name}"])


def _moved() -> dict[str, str]:
    from .stored import MOVED  # only now, so that ``import skhier`` loads no NumPy

    return MOVED
