"""Share the queries of a search among threads."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

# The most queries in one task. Fewer answer Ctrl-C sooner, and more make larger matrix products.
_TASK_QUERIES = 2**14
# Fewer comparisons than this are over before threads would pay for themselves.
_LEAST_SHARED_PAIRS = 2**24
# BLAS has one thread count for the whole process, so only one search at a time may change it.
_BLAS_IS_LIMITED = threading.Lock()


def run_in_threads(task: Callable[[np.ndarray], None], queries: np.ndarray, n_scanned: int) -> None:
    """Call ``task`` on runs of ``queries``, each of which is compared with ``n_scanned`` points.

    There are as many threads as BLAS may use, which follows OMP_NUM_THREADS, threadpoolctl and
    joblib. Apple's Accelerate does not say, so there OpenMP's number counts. Meanwhile BLAS
    itself has one thread, because half of the work lies outside it.
    """
    n_tasks = -(-len(queries) // _TASK_QUERIES)
    if len(queries) * n_scanned >= _LEAST_SHARED_PAIRS:
        pools = ThreadpoolController()
        blas = pools.select(user_api="blas")
        n_threads = min(
            (pool["num_threads"] for pool in blas.info() or pools.info()), default=cpu_count()
        )
        if n_threads > 1:
            runs = np.array_split(queries, min(len(queries), n_threads * -(-n_tasks // n_threads)))
            with _BLAS_IS_LIMITED, blas.limit(limits=1), ThreadPoolExecutor(n_threads) as pool:
                list(pool.map(task, runs))
            return
    for run in np.array_split(queries, max(n_tasks, 1)):
        task(run)
