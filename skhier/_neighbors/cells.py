"""Cut a large set of rows into compact cells of bounded size, by nested k-means."""

from concurrent.futures import Executor
from functools import partial

import faiss
import numpy as np

_BRANCHES = 32
_SAMPLE_PER_BRANCH = 32
_ITERATIONS = 6
_BLOCK_VALUES = 2**20


def split_into_cells(
    points: np.ndarray, rows: np.ndarray, size: int, seed: int, pool: Executor
) -> list[np.ndarray]:
    """Partition ``rows`` of float32 ``points`` into cells of about ``size``, at most twice that."""
    cells, parts = [], [rows]
    while parts:
        cells += [part for part in parts if len(part) <= 2 * size]
        large = [part for part in parts if len(part) > 2 * size]
        splits = pool.map(partial(_split, points, size, seed), large)
        parts = [part for pieces in splits for part in pieces]
    return cells


def _split(points: np.ndarray, size: int, seed: int, rows: np.ndarray) -> list[np.ndarray]:
    rng = np.random.default_rng([seed, int(rows[0]), len(rows)])
    n_parts = min(_BRANCHES, len(rows) // size)
    sample = points[rng.choice(rows, n_parts * _SAMPLE_PER_BRANCH, replace=False)]
    # Each part is centred anew, so that float32 can still tell apart the rows of a tight class.
    centre = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
    means = faiss.Kmeans(
        points.shape[1],
        n_parts,
        niter=_ITERATIONS,
        seed=int(rng.integers(2**31 - 1)),
        min_points_per_centroid=1,
    )
    means.train(sample - centre)
    blocks = np.array_split(rows, min(len(rows), len(rows) * len(centre) // _BLOCK_VALUES + 1))
    labels = np.concatenate([means.assign(points[block] - centre)[1] for block in blocks])
    counts = np.bincount(labels)
    if counts.max() > 0.9 * len(rows):
        # k-means only peeled off outliers. Halving bounds the depth whatever the data.
        direction = rng.standard_normal(len(centre), np.float32)
        along = np.concatenate([(points[block] - centre) @ direction for block in blocks])
        return [np.sort(half) for half in np.array_split(rows[np.argsort(along, stable=True)], 2)]
    parts = np.split(rows[np.argsort(labels, stable=True)], np.cumsum(counts)[:-1])
    return [part for part in parts if len(part)]
