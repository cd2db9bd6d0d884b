"""Share work among threads of our own, while BLAS has only one.

A fit is many small products with other work in between. BLAS's idle threads spin meanwhile, and
NumPy and SciPy each bring their own, so left alone they make a fit slower than one thread is.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from ._progress import track

_Result = TypeVar("_Result")

_find_pools = cache(ThreadpoolController)
# BLAS has one thread count for the whole process. The last caller to leave gives it back.
_lock, _restore, _counts = threading.Lock(), ExitStack(), list[int]()


@contextmanager
def own_threads() -> Iterator[int]:
    """Hold BLAS to one thread, and yield how many it was allowed.

    That follows OMP_NUM_THREADS, threadpoolctl and joblib. Apple's Accelerate does not say, so
    there OpenMP's number counts.
    """
    with _lock:
        if _counts:
            _counts.append(_counts[0])
        else:
            blas = _find_pools().select(user_api="blas")
            allowed = [pool["num_threads"] for pool in blas.info() or _find_pools().info()]
            _restore.enter_context(blas.limit(limits=1))
            _counts.append(min(allowed, default=cpu_count()))
    try:
        yield _counts[0]
    finally:
        with _lock:
            _counts.pop()
            if not _counts:
                _restore.close()


def map_in_threads(
    function: Callable[[Any], _Result], items: Iterable[Any], stage: str = ""
) -> list[_Result]:
    """Return ``function`` of each item. It should spend its time where the GIL is released.

    A ``stage`` is the title of a progress bar.
    """
    items = list(items)
    with own_threads() as n_threads:
        if min(n_threads, len(items)) < 2:
            return list(map(function, track(items, stage, bool(stage))))
        with ThreadPoolExecutor(n_threads) as pool:
            results = pool.map(function, items)
            return [next(results) for _ in track(items, stage, bool(stage))]
