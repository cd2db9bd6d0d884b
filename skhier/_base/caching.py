"""Keep the stages that a search repeats in an estimator's ``memory``."""

from collections.abc import Callable
from typing import Any, TypeVar

from sklearn.utils.validation import check_memory

from .._version import __version__

Result = TypeVar("Result")


def call_cached(memory: Any, key: object, stage: Callable[..., Result], *args: Any) -> Result:
    """Return ``stage(*args)``, or what this version of it gave before under the same ``key``.

    The key must hold all that decides the result. Fingerprints stand for views in it, because they
    are far quicker to hash than the values.
    """
    cached = check_memory(memory).cache(_call, ignore=["stage", "args"])
    return cached((__version__, stage.__name__, key), stage, args)


def _call(key: object, stage: Callable[..., Result], args: tuple[Any, ...]) -> Result:
    return stage(*args)
