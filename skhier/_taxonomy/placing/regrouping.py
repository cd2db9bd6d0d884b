"""Make kinds of the branches of new rows: join those that mix, and part those with a gap."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.sparse.csgraph import connected_components

from ..._input.matrices import sample_rows
from ..._levels.gaps import gap_evidence
from ..._levels.sample import draw_sample
from ..._neighbors import nearest_neighbors

_MIXED_SHARE = 0.15  # of the smaller one's edges, which join two branches of one kind
_MOST_LINKED_ROWS = 1000
# Seen along one line, a curve seems to have a gap. But its halves touch, with a step between them
# that is less than this share of the distance between their means.
_CURVE_STEP = 0.1


def regroup_kinds(
    points: np.ndarray,
    nearest: np.ndarray,
    is_new: np.ndarray,
    branches: np.ndarray,
    min_size: int,
    min_evidence: float,
) -> np.ndarray:
    """Return each point's kind, from its branch. Both are numbered from 0, with -1 for none."""
    # A branch can miss a stretch of a long kind, so it spreads wherever there are only new rows.
    free = np.flatnonzero(is_new & is_new[nearest].all(axis=1))
    while len(free := free[branches[free] < 0]):
        branches[free] = branches[nearest[free]].max(axis=1)
        if branches[free].max() < 0:
            break
    links, sizes = _count_links(branches, nearest), np.bincount(branches[branches >= 0])
    joins = links >= _MIXED_SHARE * nearest.shape[1] * np.minimum.outer(sizes, sizes)
    for first, second in np.argwhere(np.triu(links * ~joins)):
        joins[first, second] = _are_one_curve(points[branches == first], points[branches == second])
    n_joined, joined = connected_components(joins)
    joined, kinds = np.append(joined, -1)[branches], np.full(len(branches), -1)
    waiting = [np.flatnonzero(joined == kind) for kind in reversed(range(n_joined))]
    while waiting:
        rows = waiting.pop()
        if parts := _split_at_gap(points, nearest, rows, min_size, min_evidence):
            waiting += parts
        else:
            kinds[rows] = kinds.max() + 1
    return kinds


def _count_links(labels: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    links = np.zeros((labels.max() + 2,) * 2)
    np.add.at(links, (labels[:, None], labels[nearest]), 1)
    return (links + links.T)[:-1, :-1]


def _are_one_curve(left: np.ndarray, right: np.ndarray) -> bool:
    step = nearest_neighbors(left, 1, queries=right)[1].min()
    return bool(step < _CURVE_STEP**2 * np.square(left.mean(axis=0) - right.mean(axis=0)).sum())


def _split_at_gap(
    points: np.ndarray, nearest: np.ndarray, rows: np.ndarray, min_size: int, min_evidence: float
) -> list[np.ndarray]:
    """Return the two sides of Ward's top split if it has a density gap, or else nothing."""
    if len(rows) < 2 * min_size:
        return []
    some, sides = points[sample_rows(rows, _MOST_LINKED_ROWS)], np.full(len(points), -1)
    halves = fcluster(ward(some), 2, "maxclust") - 1
    sides[rows] = halves[nearest_neighbors(some, 1, queries=points[rows])[0][:, 0]]
    parts = [np.flatnonzero(sides == side) for side in (1, 0)]
    if min(map(len, parts)) < min_size:
        return []
    is_curve = _count_links(sides, nearest)[0, 1] and _are_one_curve(*(points[p] for p in parts))
    return [] if is_curve or _measure_gap(points, *parts) <= min_evidence else parts


def _measure_gap(points: np.ndarray, left: np.ndarray, right: np.ndarray) -> float:
    left, right = left[:_MOST_LINKED_ROWS], right[:_MOST_LINKED_ROWS]
    sample = draw_sample(points[np.append(left, right)])
    n_left = int(np.count_nonzero(sample.rows < len(left)))
    if not 1 < n_left < len(sample.rows) - 1:  # one side is all copies
        return np.inf
    return gap_evidence(sample.points, n_left, len(points), sample.jitter)
