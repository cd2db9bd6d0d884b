"""Approximate neighbours of dense rows, from an inverted file.

The points are stored in small cells, and each query is compared exactly with the points of the
cells whose centres are nearest to it. A sample of queries is solved exactly first, to learn how
many cells are needed. That number is bounded, so the time is O(n d log n). The result depends on
the seed, but not on the number of threads.
"""

from collections.abc import Iterator

import numpy as np

from .cells import split_into_cells
from .dense import NearestSoFar, search_dense, share_queries, unit_scale

# Smaller cells find as many neighbours among fewer rows, but make BLAS less efficient.
_CELL_ROWS = 256
# A cell that would grow to this many times the size of the largest draws no rows from others.
_OVERFULL = 4
# A query visits as many cells as give this recall on the sample. Raising any of these three finds
# more neighbours in more time.
_RECALL = 0.98
# It visits at least this many, and at most one more for every few neighbours. In noise, where many
# rows are almost equally near, more visits would change which are found but hardly how near.
_FEWEST_VISITS = 5
_NEIGHBORS_PER_VISIT = 3
# More sampled queries estimate the recall better, and each costs a scan of all the points.
_SAMPLE_QUERIES = 200
# A stored row looks for the cells to visit among this many around its own.
_SHORTLIST = 160


def search_approximately(
    points: np.ndarray, k: int, queries: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return ``k`` near points for each query, nearest first, and their squared distances."""
    scale = unit_scale(points, queries)
    stored = _without_surplus_copies(points, k, rng)
    cells = split_into_cells(points, stored, max(_CELL_ROWS, k), scale, rng)
    means = [(points[cell] * scale).mean(axis=0) / scale for cell in cells]
    centres = np.array(means, points.dtype)
    n_visits = _count_visits(points, k, queries, centres, rng)

    visits = _route_members(points, cells, centres, n_visits, scale)
    members = {cell: stored[places] for cell, places in _group(visits[stored, 0])}
    if queries is not points:
        visits = np.full((len(queries), n_visits), -1, np.int32)
    unrouted = np.flatnonzero(visits[:, 0] < 0)
    if len(unrouted):
        asked = queries if len(unrouted) == len(queries) else queries[unrouted]
        visits[unrouted] = search_dense(centres, n_visits, asked)[0]
    indices, distances = np.empty((len(queries), k), np.intp), np.empty((len(queries), k))

    def visit_cells(asking: np.ndarray) -> None:
        nearest = NearestSoFar(points, k, queries[asking], scale)  # a copy stays in the cache
        # The nearest cell goes first, so that its points rule out most of the others.
        for planned in (visits[asking, :1], visits[asking, 1:]):
            for cell, places in _group(planned.ravel()):
                if cell in members:
                    nearest.scan(places // planned.shape[1], members[cell])
        indices[asking], distances[asking] = nearest.result()

    share_queries(visit_cells, np.argsort(visits[:, 0], stable=True), n_visits * _CELL_ROWS)
    short = np.flatnonzero(indices[:, -1] == len(points))  # their cells held fewer than k points
    if len(short):
        indices[short], distances[short] = search_dense(points, k, queries[short])
    return indices, distances


def _without_surplus_copies(points: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Return all rows but the copies after a row's k-th, which are nobody's neighbours."""
    words = points.view(np.uint16)
    hashes = np.einsum("ij,j->i", words, rng.integers(2**64, size=words.shape[1], dtype=np.uint64))
    order = np.argsort(hashes, stable=True)
    surplus = np.zeros(len(points), bool)
    surplus[order[k:]] = hashes[order[k:]] == hashes[order[:-k]]
    return np.flatnonzero(~surplus)


def _count_visits(
    points: np.ndarray, k: int, queries: np.ndarray, centres: np.ndarray, rng: np.random.Generator
) -> int:
    """Return how many of a query's nearest cells hold the share ``_RECALL`` of its neighbours."""
    if k < _NEIGHBORS_PER_VISIT:
        return min(len(centres), _FEWEST_VISITS)
    sample = queries[rng.choice(len(queries), min(len(queries), _SAMPLE_QUERIES), replace=False)]
    # The nearest may be the query itself, which says nothing. The 32 farthest say enough.
    neighbors = search_dense(points, k, sample)[0][:, 1:][:, -32:]
    homes = search_dense(centres, 1, points[neighbors.ravel()])[0].reshape(neighbors.shape)
    most = min(len(centres), _FEWEST_VISITS + k // _NEIGHBORS_PER_VISIT)
    visits = search_dense(centres, most, sample)[0]
    recalls = (homes[:, :, None] == visits[:, None, :]).mean(axis=(0, 1)).cumsum()
    return min(most, max(_FEWEST_VISITS, int(np.searchsorted(recalls, _RECALL)) + 1))


def _route_members(
    points: np.ndarray,
    cells: list[np.ndarray],
    centres: np.ndarray,
    n_visits: int,
    scale: np.float64,
) -> np.ndarray:
    """Return each row's nearest cells, of which the first stores it, or -1 for a row in no cell."""
    shortlists = search_dense(centres, min(len(cells), _SHORTLIST), centres)[0]
    visits = np.full((len(points), n_visits), -1, np.int32)

    def route(chosen: np.ndarray) -> None:
        for own in chosen:
            nearest = NearestSoFar(centres, n_visits, points[cells[own]], scale)
            nearest.scan(np.arange(len(cells[own])), shortlists[own])
            visits[cells[own]] = nearest.indices

    share_queries(route, np.arange(len(cells)), _CELL_ROWS * _SHORTLIST)
    # In noisy data one central cell would draw all rows, so they stay in their own instead.
    overfull = np.bincount(visits[:, 0] + 1)[1:] > _OVERFULL * max(map(len, cells))
    for own, cell in enumerate(cells if overfull.any() else []):
        staying = cell[overfull[visits[cell, 0]]]
        others = visits[staying]
        places = np.argsort(others == own, axis=1, stable=True)[:, :-1]
        visits[staying, 0], visits[staying, 1:] = own, np.take_along_axis(others, places, axis=1)
    return visits


def _group(cells: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each cell that occurs, and the places where it does."""
    order = np.argsort(cells)
    for places in np.split(order, np.flatnonzero(np.diff(cells[order])) + 1):
        if len(places):
            yield int(cells[places[0]]), places
