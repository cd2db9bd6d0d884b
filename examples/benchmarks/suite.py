"""The multi-view sets, and how their fits are spread over the cores."""

import itertools

import numpy as np
from joblib import Parallel, delayed, parallel_config

from skhier import dendrogram_purity_score

# Purity in Lin et al. (IJCAI 2022), table 1.
PAPER_SETS = ("mnist_usps", "bdgp", "coil20", "multi_fashion")
PUBLISHED = {
    "Ward": (80.38, 58.61, 80.81, 72.33),
    "UFit": (21.67, 69.20, 55.41, 25.94),
    "HypHC": (32.99, 31.21, 28.50, 25.65),
    "MHC": (78.27, 89.14, 66.50, 54.81),
    "CMHHC": (94.49, 91.53, 84.89, 96.25),
}


def other_sets(folder):
    """Every set in the folder with labels and several views, but for the paper's."""

    def is_multiview(path):
        with np.load(path) as stored:
            return {"view_1", "y"} <= set(stored.files)

    return [
        p.stem for p in sorted(folder.glob("*.npz")) if p.stem not in PAPER_SETS and is_multiview(p)
    ]


def over_grid(work, *axes):
    """Return ``{point: work(*point)}`` for each point of the grid, with one thread per call."""
    points = list(itertools.product(*axes))
    with parallel_config("loky", inner_max_num_threads=1):
        results = Parallel(-1, batch_size=1)(delayed(work)(*point) for point in points)
    return dict(zip(points, results, strict=True))


def purity(labels, tree):
    """Dendrogram purity in percent."""
    return 100 * dendrogram_purity_score(labels, tree)


def with_spread(values, digits=1):
    """The mean, and in brackets the range."""
    return f"{np.mean(values):.{digits}f} ({np.ptp(values):.{digits}f})"
