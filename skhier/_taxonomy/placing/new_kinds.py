"""Find the kinds among new rows that the earlier rows lack.

If nothing new has come, new and earlier rows are mixed evenly everywhere. A new kind is a ball that
holds far more new rows than that allows, which is Kulldorff's scan statistic, and whose middle
holds hardly any earlier row. So a known kind that has merely become common is not new.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.optimize import isotonic_regression
from scipy.sparse.csgraph import connected_components
from scipy.special import xlogy
from sklearn.preprocessing import normalize

from ..._input.matrices import sample_rows
from ..._levels.gaps import gap_evidence
from ..._levels.sample import draw_sample
from ..._neighbors import nearest_neighbors

_MOST_NEW_ROWS, _MOST_LINKED_ROWS = 10_000, 1000
_N_NEIGHBORS = 15
# Balls are grown from the likeliest rows first, until this many in a row have come to nothing.
_N_FAILURES = 12
# Each round centres a ball on its new rows, and lets it grow by up to this factor.
_MOST_ROUNDS, _GROWTH = 8, 3
# The best of many balls looks good by chance, so the evidence pays Bonferroni's price for one test
# in so many new rows, unless the ball's contrast with the earlier rows is this high.
_ROWS_A_TEST, _FAR_OUT = 100, 2.0
# A kind was there if its ball's inner half holds so many earlier rows, and they are this share of
# the ball's earlier rows and this share of all its rows, or are that first share of a group.
_FEWEST_EARLIER, _INNER_SHARE, _MANY = 3, 0.3, 0.1
# A new kind's squared distances to so many closest earlier rows exceed its own by this factor.
_N_CLOSEST, _APART = 4, 1.12
# Up to this factor, they may be a known group that was measured a little differently.
_DRIFT = 1.5


def find_new_kinds(
    new: np.ndarray,
    earlier: np.ndarray,
    labels: np.ndarray,
    wide_views: Sequence[tuple[slice, bool]],
    min_size: int,
    min_evidence: float,
) -> np.ndarray:
    """Return each new point's kind, numbered from 0, or -1 if it is of no new kind.

    ``labels`` are the earlier points' finest groups. ``wide_views`` has the columns of each view
    that was cut to its leading components, and whether it is compared by angle. Time is linear in
    the new points.
    """
    kinds = np.full(len(new), -1)
    if len(new) < min_size:
        return kinds
    sample = sample_rows(np.arange(len(new)), _MOST_NEW_ROWS)
    new, earlier = _even_out(new, earlier, wide_views)
    points, m = np.vstack([new[sample], earlier]), len(sample)
    k = min(_N_NEIGHBORS, len(points) - 1)
    nearest = nearest_neighbors(points, k + 1, queries=points[:m])[0]

    def is_new(ball: np.ndarray, evidence: float) -> bool:
        members = ball[ball < m]
        if evidence <= min_evidence or len(members) < min_size or _was_there(ball, m, labels):
            return False
        contrast = _measure_contrast(points, m, members)
        cost = 2 * np.log(max(m / _ROWS_A_TEST, 1)) * (contrast < _FAR_OUT)
        return contrast > _APART and evidence > min_evidence + cost

    parts = [
        part
        for members in _scan(points, nearest, is_new)
        for part in _split_at_gaps(points, _drop_known(points, m, members), min_size, min_evidence)
        if len(part) >= min_size and _stands_out(points, m, part, labels)
    ]
    if not parts:
        return kinds
    found = _join_parts(points, nearest, parts, min_evidence)
    # The other rows, those that were not sampled among them, join by a majority.
    around = found[nearest_neighbors(points, k, queries=new)[0]]
    middles = np.sort(around, axis=1)[:, k // 2]
    kinds = np.where(2 * (around == middles[:, None]).sum(axis=1) > k, middles, -1)
    kinds[sample] = np.where(found[:m] >= 0, found[:m], kinds[sample])
    return kinds


def _even_out(
    new: np.ndarray, earlier: np.ndarray, wide_views: Sequence[tuple[slice, bool]]
) -> tuple[np.ndarray, np.ndarray]:
    """Return copies in which new rows cannot be told from earlier ones by their noise.

    A wide view's last components fit the noise of the training rows alone, so new rows lie nearer
    to the middle and to each other. Such components are muted by how much less the new rows vary.
    """
    new, earlier = new.copy(), earlier.copy()
    for columns, by_angle in wide_views:
        now, before = (np.square(x[:, columns]).mean(axis=0) + 1e-12 for x in (new, earlier))
        ratios = isotonic_regression(now / before, increasing=False).x
        leading = np.average(ratios, weights=before**2)
        kept = np.sqrt(ratios / (leading if by_angle else min(leading, 1))).clip(0, 1)
        for points, gains in ((new, kept**2), (earlier, kept**3)):
            muted = points[:, columns] * gains
            points[:, columns] = normalize(muted) if by_angle else muted
    return new, earlier


def _scan(
    points: np.ndarray, nearest: np.ndarray, is_new: Callable[[np.ndarray, float], bool]
) -> Iterator[np.ndarray]:
    """Yield the new rows of each ball that passes. The new rows come first among the points."""
    m, failures, is_tried = len(nearest), 0, np.zeros(len(points), bool)
    promise = _measure_surplus(nearest < m, m / len(points))
    squares = np.einsum("ij,ij->i", points, points)
    for seed in np.argsort(-promise.max(axis=1), kind="stable"):
        if is_tried[seed]:
            continue
        start = nearest[seed, : 1 + promise[seed].argmax()]
        ball, evidence = _grow_ball(points, squares, start[np.isfinite(squares[start])], m)
        is_tried[start] = is_tried[ball] = True
        if is_new(ball, evidence):
            yield ball[ball < m]
            squares[ball[ball < m]], failures = np.inf, 0  # no later ball counts these again
        elif (failures := failures + 1) == _N_FAILURES:
            return


def _grow_ball(
    points: np.ndarray, squares: np.ndarray, ball: np.ndarray, m: int
) -> tuple[np.ndarray, float]:
    """Return the rows of the ball with the largest surplus, innermost first, and that surplus."""
    best, evidence = ball, 0.0
    for _ in range(_MOST_ROUNDS):
        members = ball[ball < m]
        if len(members) < 2:
            break
        centre = points[members].mean(axis=0)
        distances = squares - 2 * (points @ centre) + centre @ centre
        distances[members] *= (len(members) / (len(members) - 1)) ** 2  # each one is left out
        most = min(_GROWTH * len(ball) + _N_NEIGHBORS, np.isfinite(squares).sum())
        order = np.argpartition(distances, most - 1)[:most]
        order = order[np.argsort(distances[order], kind="stable")]
        surplus = _measure_surplus(order < m, m / len(points))
        ball = order[: 1 + surplus.argmax()]
        if surplus.max() <= evidence:
            break
        best, evidence = ball, float(surplus.max())
    return best, evidence


def _measure_surplus(is_new: np.ndarray, share: float) -> np.ndarray:
    """Return the binomial statistic G of each run's beginnings, or 0 where new rows are few."""
    sizes = np.arange(1, is_new.shape[-1] + 1)
    shares = np.cumsum(is_new, axis=-1) / sizes
    gains = xlogy(shares, shares / share) + xlogy(1 - shares, (1 - shares) / (1 - share))
    return 2 * sizes * gains * (shares > share)


def _was_there(ball: np.ndarray, m: int, labels: np.ndarray) -> bool:
    """Whether the ball's earlier rows are of its kind, and are many or are a group already."""
    inner = ball[: len(ball) // 2]
    held = np.bincount(labels[inner[inner >= m] - m], minlength=labels.max() + 1)
    if np.any((held > _INNER_SHARE * np.bincount(labels)) & (held > max(1, len(ball) / 50))):
        return True
    return held.sum() >= max(_FEWEST_EARLIER, _INNER_SHARE * np.sum(ball >= m), _MANY * len(ball))


def _stands_out(points: np.ndarray, m: int, members: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the members are apart, and are more than a group's own new rows that have drifted."""
    contrast = _measure_contrast(points, m, members)
    if not _APART < contrast < _DRIFT:
        return contrast > _APART
    homes = labels[nearest_neighbors(points[m:], 1, queries=points[:m])[0][:, 0]]
    home = np.bincount(homes[members]).argmax()
    n_due, n_members = m * np.mean(labels == home), np.count_nonzero(homes[members] == home)
    n_left = np.count_nonzero(homes == home) - n_members
    return bool(n_left > n_due / 2 or len(members) > 2 * n_due)


def _measure_contrast(points: np.ndarray, m: int, members: np.ndarray) -> float:
    """Return the members' squared distance to earlier rows, over that to other new rows.

    New rows with less noise are closer to each other without being elsewhere. So the divisor is at
    least the mean of that distance and the one that those earlier rows have among themselves.
    """
    new, earlier, own = points[:m], points[m:], points[sample_rows(np.sort(members), 100)]
    nearest, across = nearest_neighbors(earlier, min(_N_CLOSEST, len(earlier)), queries=own)
    within = [_reach_others(new, own).mean(), _reach_others(earlier, earlier[nearest[:, 0]]).mean()]
    return float(across.mean() / max(within[0], np.mean(within), 1e-9))


def _reach_others(points: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Return the mean squared distance from some of the points to the closest of the others."""
    return nearest_neighbors(points, min(_N_CLOSEST + 1, len(points)), queries=own)[1][:, 1:].mean(
        1
    )


def _drop_known(points: np.ndarray, m: int, members: np.ndarray) -> np.ndarray:
    """Leave out the members that are nearer to the earlier rows around than to the members."""
    own, earlier = points[members], points[m:]
    k = min(_N_NEIGHBORS, len(own) // 2, len(earlier))
    means = (
        own[nearest_neighbors(own, k)[0]].mean(axis=1),
        earlier[nearest_neighbors(earlier, k, queries=own)[0]].mean(axis=1),
    )
    inside, outside = (np.square(own - mean).sum(axis=1) for mean in means)
    return members[inside <= _APART * outside]


def _join_parts(
    points: np.ndarray, nearest: np.ndarray, parts: list[np.ndarray], min_evidence: float
) -> np.ndarray:
    """Return each point's kind, or -1. Parts that touch without a very clear gap are one kind."""
    found, joins = np.full(len(points), -1), np.zeros((len(parts), len(parts)), bool)
    for number, part in enumerate(parts):
        found[part] = number
    # A ball misses the ends of a long kind, so it spreads wherever there are only new rows.
    free = np.flatnonzero((nearest < len(nearest)).all(axis=1))
    while len(free := free[found[free] < 0]):
        around = np.sort(found[nearest[free]], axis=1)[:, -min(_N_CLOSEST, nearest.shape[1])]
        if around.max() < 0:
            break
        found[free] = around
    parts = [np.flatnonzero(found == number) for number in range(len(parts))]
    for number, part in enumerate(parts):
        links = np.bincount(1 + found[nearest[part]].ravel(), minlength=1 + len(parts))[1:]
        for other in np.flatnonzero(links[:number] >= _N_NEIGHBORS):
            joins[number, other] = not _have_gap(points, part, parts[other], 2 * min_evidence)
    return np.append(connected_components(joins)[1], -1)[found]


def _have_gap(points: np.ndarray, left: np.ndarray, right: np.ndarray, min_evidence: float) -> bool:
    sample = draw_sample(points[np.append(left[:_MOST_LINKED_ROWS], right[:_MOST_LINKED_ROWS])])
    n_left = int(np.count_nonzero(sample.rows < min(len(left), _MOST_LINKED_ROWS)))
    if not 1 < n_left < len(sample.rows) - 1:  # one side is all copies
        return True
    return gap_evidence(sample.points, n_left, len(points), sample.jitter) > min_evidence


def _split_at_gaps(
    points: np.ndarray, rows: np.ndarray, min_size: int, min_evidence: float
) -> list[np.ndarray]:
    """Part the kinds that one ball holds, wherever Ward's top split has a density gap."""
    parts, waiting = [], [rows]
    while waiting:
        rows = waiting.pop()
        some = sample_rows(rows, _MOST_LINKED_ROWS)
        if len(rows) >= 2 * min_size:
            sides = fcluster(ward(points[some]), 2, "maxclust") == 1
            is_left = sides[nearest_neighbors(points[some], 1, queries=points[rows])[0][:, 0]]
            left, right = rows[is_left], rows[~is_left]
            is_large = min(len(left), len(right)) >= min_size
            if is_large and _have_gap(points, left, right, min_evidence):
                waiting += [right, left]
                continue
        parts.append(rows)
    return parts
