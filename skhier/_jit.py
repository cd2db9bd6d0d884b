"""The one way in which this package compiles a function with numba."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from pickle import UnpicklingError
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache

# Python takes about as long for this many items as numba needs to start and to compile a loop.
_INTERPRETED_ITEMS = 50_000


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile ``function`` at its first call, and let other threads run while it does.

    Write ``@kernel``, or ``@kernel(fastmath=...)`` with any option of ``numba.njit``. The machine
    code is cached on disk where that is possible, and otherwise each process compiles it anew.
    A kernel may call only kernels of its own file, because the cache ignores changes to others.
    Loops over scalars compile quickly. Each NumPy function adds tenths of a second, and assigning
    an array to a slice adds seconds, so leave those to the caller.
    """
    if function is None:
        return partial(kernel, **options)
    options |= {"nogil": True, "no_cfunc_wrapper": True}  # the wrapper only costs compile time
    compiled: Any = njit(function, **options)
    with suppress(RuntimeError):  # numba found no folder that it may write to
        compiled._cache = _OptionalCache(function)
    return compiled


def light_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like ``kernel``, for one pass over the first argument, but compiled only once that pays.

    Python runs the loop until all calls together have had many items. So a small fit, or cutting
    a small saved tree, does not wait for numba. The results are the same either way.
    """
    compiled, n_items = kernel(function), 0

    @wraps(function)
    def run(items: Any, *arguments: Any) -> Any:
        nonlocal n_items
        n_items += len(items)
        return (function if n_items < _INTERPRETED_ITEMS else compiled)(items, *arguments)

    return run


class _OptionalCache(FunctionCache):
    """What ``cache=True`` installs, except that a full disk or a damaged file fails no call."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # damage surfaces as almost any kind of error
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError, EOFError, UnpicklingError):  # it reads the index first
            super().save_overload(sig, data)
