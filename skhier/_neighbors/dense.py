"""Exact neighbours of dense rows.

A matrix product gives lower bounds on the squared distances, rounding error allowed for. Only
the few rows that those bounds cannot rule out are then measured, from their differences in
float64. So the result does not depend on BLAS, and nothing cancels between close rows.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from .._jit import kernel
from .._threads import map_in_threads, own_threads

# One product has at most this many points and pairs. Smaller ones stay in the CPU's cache, and
# larger ones spend less time in Python.
_TILE_POINTS = 4096
_TILE_PAIRS = 2**19
# Once this share of the pairs has had to be measured, the tighter bounds of float64 are cheaper.
_CROWDED = 0.04
# The most queries in one task. Fewer answer Ctrl-C sooner, and more make larger matrix products.
_TASK_QUERIES = 2**14
# Fewer comparisons than this are over before threads would pay for themselves.
_LEAST_SHARED_PAIRS = 2**20


def search_dense(points: np.ndarray, k: int, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each query's ``k`` nearest points and their squared distances, in O(n q d)."""
    nearest = NearestSoFar(points, k, queries, unit_scale(points, queries))
    tiles = np.array_split(np.arange(len(points)), -(-len(points) // _TILE_POINTS))

    def scan_all(asking: np.ndarray) -> None:
        for tile in tiles:
            nearest.scan(asking, tile)

    share_queries(scan_all, np.arange(len(queries)), len(points))
    return nearest.result()


def share_queries(task: Callable[[np.ndarray], None], queries: np.ndarray, n_scanned: int) -> None:
    """Call ``task`` on runs of ``queries``, each of which is compared with ``n_scanned`` points."""
    with own_threads() as n_threads:
        n_threads = n_threads if len(queries) * n_scanned >= _LEAST_SHARED_PAIRS else 1
        n_runs = n_threads * -(-len(queries) // (n_threads * _TASK_QUERIES))
        map_in_threads(task, np.array_split(queries, np.clip(n_runs, 1, max(len(queries), 1))))


def search_naively(
    points: np.ndarray, k: int, queries: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return what ``search_dense`` does by sorting all distances, which needs no compilation."""
    scale = unit_scale(points, queries)
    distances = cdist(queries * scale, points * scale, "sqeuclidean")
    indices = np.argsort(distances, axis=1, stable=True)[:, :k].copy()
    return indices, _unscaled(np.take_along_axis(distances, indices, axis=1), scale)


def unit_scale(points: np.ndarray, queries: np.ndarray) -> np.float64:
    """Return the power of two that brings the largest value near 1, where squares are safe."""
    ends = np.array([(rows.min(), rows.max()) for rows in (points, queries)], np.float64)
    if not np.isfinite(ends).all():
        raise ValueError("Cannot search for neighbours among NaN or infinite values.")
    return np.ldexp(1.0, -np.clip(np.frexp(np.abs(ends).max())[1], -1000, 1000))


class NearestSoFar:
    """Each query's ``k`` nearest among the points that it has been compared with.

    The lists are sorted by distance and then by index, so the order of the scans plays no part.
    Threads may scan for different queries at once.
    """

    def __init__(self, points: np.ndarray, k: int, queries: np.ndarray, scale: np.float64) -> None:
        self._points, self._queries, self._scale = _read_only(points), _read_only(queries), scale
        self.indices = np.full((len(queries), k), len(points), np.intp)
        self._distances = np.full((len(queries), k), np.inf)

    def scan(self, asking: np.ndarray, members: np.ndarray) -> None:
        """Compare the queries ``asking`` with the points ``members``, which are new to them."""
        k = self.indices.shape[1]
        # The nearer the origin is to the points, the tighter the bounds are.
        sample = self._points[members[:: len(members) // 32 + 1]] * self._scale
        centre = sample.sum(axis=0) / len(sample)
        n_combs = min(len(members), 32 * int(max(2.5 * k, 3 * len(members) ** 0.5) // 32 + 1))
        stored = self._lift(self._points, members, centre, np.float32, as_queries=False)
        step = _TILE_PAIRS // max(stored.shape) + 1
        for start in range(0, len(asking), step):
            rows = asking[start : start + step]
            bounds = self._lift(self._queries, rows, centre, stored.dtype.type, True) @ stored.T
            n_measured = _keep_nearest(
                *(bounds, np.empty(n_combs, bounds.dtype), self._queries, rows),
                *(self._points, members, self._scale, self.indices, self._distances),
            )
            crowded = n_measured > _CROWDED * bounds.size + (3 * k + 500) * len(rows)
            if crowded and stored.dtype == np.float32:
                stored = self._lift(self._points, members, centre, np.float64, as_queries=False)

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices and the squared distances. No scan may follow."""
        return self.indices, _unscaled(self._distances, self._scale)

    def _lift(
        self,
        rows: np.ndarray,
        chosen: np.ndarray,
        centre: np.ndarray,
        dtype: type,
        as_queries: bool,
    ) -> np.ndarray:
        """Return [p, |p|^2, 1] or [-2q, 1, |q|^2], whose dot product is just under |p - q|^2."""
        width, limits = len(centre), np.finfo(dtype)
        lifted: np.ndarray = np.empty((len(chosen), width + 2), dtype)
        squares = np.empty(len(chosen))
        _shift(rows, chosen, self._scale, centre, -2.0 if as_queries else 1.0, lifted, squares)
        shrink = 1 - (2 * width + 16) * float(limits.eps)
        lifted[:, width + as_queries] = squares * shrink - width * float(limits.tiny)
        lifted[:, width + 1 - as_queries] = 1
        return lifted


def _read_only(rows: np.ndarray) -> np.ndarray:
    """numba would compile each kernel twice, for arrays that can be written and that cannot."""
    view = np.ascontiguousarray(rows).view()
    view.flags.writeable = False
    return view


def _unscaled(distances: np.ndarray, scale: np.float64) -> np.ndarray:
    with np.errstate(over="ignore", under="ignore"):
        distances /= scale
        distances /= scale
    return distances


@kernel(fastmath={"reassoc", "contract"})
def _shift(
    rows: np.ndarray,
    chosen: np.ndarray,
    scale: float,
    centre: np.ndarray,
    factor: float,
    out: np.ndarray,
    squares: np.ndarray,
) -> None:
    """For x = scale * row - centre, write factor * x to ``out`` and |x|^2 to ``squares``."""
    for place in range(len(chosen)):
        row, total = chosen[place], 0.0
        for column in range(len(centre)):
            value = rows[row, column] * scale - centre[column]
            out[place, column] = factor * value
            total += value * value
        squares[place] = total


@kernel(fastmath={"reassoc"})
def _keep_nearest(
    bounds: np.ndarray,
    lows: np.ndarray,
    queries: np.ndarray,
    asking: np.ndarray,
    points: np.ndarray,
    members: np.ndarray,
    scale: float,
    indices: np.ndarray,
    distances: np.ndarray,
) -> int:
    """Insert into the sorted lists the points that ``bounds`` allow. Return how many it allowed.

    A row of bounds is cut into interleaved combs. Their minima, ``lows``, take one vectorised
    pass and rule out most combs whole. This is one function because each costs compile time.
    """
    n, k, n_combs, n_measured = len(members), indices.shape[1], len(lows), 0
    for row in range(len(asking)):
        query = asking[row]
        for comb in range(n_combs):
            lows[comb] = bounds[row, comb]
        for start in range(n_combs, n, n_combs):
            for comb in range(n_combs if start + n_combs <= n else n - start):
                bound = bounds[row, np.uint64(start + comb)]  # unsigned, so that it vectorises
                lows[comb] = bound if bound < lows[comb] else lows[comb]

        # If many combs could enter the list, bisect for a level that admits about k of them.
        level, low, high = distances[query, k - 1], 0.0, np.inf
        for _ in range(20):
            count = 0
            for comb in range(n_combs):
                count += lows[comb] <= level
            if count <= k + k // 8 and (count >= k or high == np.inf):
                high = level if count else -np.inf
                break
            if count < k:
                low = level
            elif level < np.inf:
                high = level
            else:
                high = 0.0
                for comb in range(n_combs):
                    high = lows[comb] if lows[comb] > high else high
            level = (low + high) / 2

        # The points under that level go first, and then the list itself rules out nearly all.
        above, limit = -np.inf, high
        while limit > above:
            for comb in range(n_combs):
                if lows[comb] > limit:
                    continue
                for member in range(comb, n, n_combs):
                    if not above < bounds[row, member] <= limit:
                        continue
                    point, worst = members[member], distances[query, k - 1]
                    if bounds[row, member] > worst or (worst == 0 and point > indices[query, -1]):
                        continue
                    n_measured += 1
                    distance = 0.0
                    for column in range(points.shape[1]):
                        step = queries[query, column] * scale - points[point, column] * scale
                        distance += step * step
                    place = k
                    while place and distance <= distances[query, place - 1]:
                        tied = distance == distances[query, place - 1]
                        if tied and point > indices[query, place - 1]:
                            break
                        place -= 1
                        if place + 1 < k:
                            distances[query, place + 1] = distances[query, place]
                            indices[query, place + 1] = indices[query, place]
                    if place < k:
                        distances[query, place], indices[query, place] = distance, point
            above, limit = limit, distances[query, k - 1]
    return n_measured
