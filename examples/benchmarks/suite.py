"""The labelled sets, and how their fits are cached and spread over the cores."""

import itertools
import os

import numpy as np
from joblib import Memory, Parallel, delayed, parallel_config

from skhier import CMHHC, dendrogram_purity_score

# With a folder here, the parts share their fits and a stopped run resumes. Nothing in it expires,
# so empty it when skhier changes.
CACHE = os.environ.get("SKHIER_BENCHMARK_CACHE")
remember = Memory(CACHE, verbose=0).cache

PAPER_SETS = ("mnist_usps", "bdgp", "coil20", "multi_fashion")


def cmhhc(seed, **setting):
    """CMHHC on the CPU, with the stages before mining in the cache."""
    return CMHHC(random_state=seed, device="cpu", memory=CACHE, **setting)


def over_grid(work, *axes):
    """Return ``{point: work(*point)}`` for each point of the grid, with one thread per call."""
    points = list(itertools.product(*axes))
    with parallel_config("loky", inner_max_num_threads=1):
        results = Parallel(-1, batch_size=1)(delayed(work)(*point) for point in points)
    return dict(zip(points, results, strict=True))


def grid_array(work, *axes):
    """The results of ``over_grid`` as an array, whose first axes are the grid's."""
    results = np.array(list(over_grid(work, *axes).values()))
    return results.reshape(*map(len, axes), *results.shape[1:])


def purity(labels, tree):
    """Dendrogram purity in percent."""
    return 100 * dendrogram_purity_score(labels, tree)


def with_spread(values, digits=1):
    """The mean, and in brackets the range."""
    return f"{np.mean(values):.{digits}f} ({np.ptp(values):.{digits}f})"
