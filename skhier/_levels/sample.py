"""The rows on which levels are found: a bounded sample, free of copies."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._input.matrices import sample_rows
from .._neighbors import nearest_neighbors
from .._threads import map_in_threads
from .._tree.dendrogram import Dendrogram

# Large data are sampled, so that the smallest group that is asked for keeps this many rows.
_ROWS_OF_LEAST_GROUP, _FEWEST_SAMPLED = 20, 20_000
_N_NEIGHBORS = 20
# Points have a spread of about 1. Beyond these decimals, equal values differ by rounding.
_DECIMALS = 4
# A column with at most this many values is a scale, such as a rating, on which rows tie by chance.
_MOST_STEPS = 30
_FEWEST_DISTINCT = 12
# A tied value is spread over at most this many times the step below, so that a real gap stays one.
_WIDEST_STEP = 3


class Sample(NamedTuple):
    """Some of the rows, and their nearest neighbours among themselves."""

    rows: np.ndarray  # (m,) sorted
    points: np.ndarray  # (m, d)
    jitter: np.ndarray  # (m, d) what spreads their tied values
    neighbors: list[np.ndarray]  # (m, k) in each space, nearest first
    squares: np.ndarray  # (m, k) of the distances to them in the first space
    min_size: int  # the fewest of these rows in a group


def draw_sample(
    points: np.ndarray, vectors: np.ndarray | None = None, min_size: int | None = None
) -> Sample:
    """Sample the rows, and find their neighbours by ``points`` and by the learned ``vectors``.

    By default a group has at least 5 rows, or one in a thousand if that is more.
    """
    n = len(points)
    min_size = min_size or max(5, n // 1000)
    rows = sample_rows(np.arange(n), max(_FEWEST_SAMPLED, _ROWS_OF_LEAST_GROUP * n // min_size))
    min_size = max(2, round(min_size * len(rows) / n))
    rows = rows[drop_copies(points[rows])]
    own, k = points[rows].round(_DECIMALS).astype(np.float32), min(_N_NEIGHBORS, len(rows) - 1)
    jitter = _draw_jitter(own)
    # A little jitter keeps the first of many equal rows from being everybody's neighbours.
    spaces = [own + jitter / 10] + ([] if vectors is None else [vectors[rows]])
    neighbors, squares = zip(*map_in_threads(partial(nearest_neighbors, k=k), spaces), strict=True)
    return Sample(rows, own, jitter, list(neighbors), squares[0], min_size)


def nearest_in_tree(tree: Dendrogram, rows: np.ndarray) -> np.ndarray:
    """Return for each leaf the position in ``rows`` of one that it meets first."""
    starts, leaves = tree.layout.starts, np.arange(tree.n_leaves)
    order = np.argsort(starts[rows])
    after = np.searchsorted(starts[rows[order]], starts[leaves])
    left, right = order[(after - 1).clip(0)], order[after.clip(max=len(rows) - 1)]
    to_left, to_right = (tree.lowest_common_ancestors(leaves, rows[side]) for side in (left, right))
    return np.where(to_left < to_right, left, right)


def drop_copies(points: np.ndarray) -> np.ndarray:
    """Return the rows that remain without copies, each set of which would pass for a group.

    Where all columns are scales, equal rows are different objects. Only a factor by which every
    row is repeated is then taken out. A handful of profiles are kinds in themselves, and stay.
    """
    points = points.round(_DECIMALS)
    order = np.argsort(points @ np.random.default_rng(0).normal(size=points.shape[1]))
    steps = abs(np.diff(points[order], axis=0)).max(axis=1)
    firsts = np.flatnonzero(np.append(True, steps > 1.5 * 10.0**-_DECIMALS))
    if len(firsts) < _FEWEST_DISTINCT:
        return np.arange(len(points))
    n_values = _count_values(np.sort(points, axis=0))
    if n_values.max() > _MOST_STEPS or np.count_nonzero(n_values == len(firsts)) > 1:
        return np.sort(order[firsts])
    counts = np.diff(firsts, append=len(points))
    places = np.arange(len(points)) - firsts.repeat(counts)
    return np.sort(order[places % counts.min() == 0])


def _draw_jitter(points: np.ndarray) -> np.ndarray:
    """Return what spreads each value evenly up to the next, lest a scale's steps be gaps.

    The lowest value reaches well into the others, since scaled counts jump from zero.
    """
    rng, jitter = np.random.default_rng(0), np.zeros_like(points)
    ranked, n = np.sort(points, axis=0), len(points)
    # Rounding alone ties many values of a long column, but no one value is then common.
    has_common = (ranked[n // 200 :] == ranked[: n - n // 200]).any(axis=0)
    n_values = _count_values(ranked)
    for column in np.flatnonzero((n_values > 1) & (n_values < 0.95 * n) & has_common):
        values, which, counts = np.unique(points[:, column], False, True, True)
        steps = np.pad(np.diff(values), (0, 1), "edge")
        widths = np.minimum(steps, _WIDEST_STEP * np.pad(steps[:-1], (1, 0), "edge"))
        widths[0] = np.quantile(values[which[which > 0]], 0.2) - values[0]
        jitter[:, column] = rng.uniform(0, (widths * (counts > 1))[which])
    return jitter


def _count_values(ranked: np.ndarray) -> np.ndarray:
    return 1 + np.count_nonzero(np.diff(ranked, axis=0), axis=0)
