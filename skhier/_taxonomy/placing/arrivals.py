"""Judge rows that arrive together: each one by its neighbours, and all of them for new kinds."""

from typing import NamedTuple

import numpy as np

from ..._input.matrices import averaging_matrix, sample_rows
from ..._input.views import Views, absent_of
from ..._levels.finding import MIN_EVIDENCE
from ..._neighbors import nearest_neighbors
from ..._reduction.points import Projection
from ..._threads import own_threads
from ..groups import Groups
from .batches import remove_effects
from .exemplars import (
    choose_exemplars,
    compare_rows,
    complete_columns,
    count_exemplars,
    read_exemplars,
)
from .new_kinds import find_new_kinds
from .placer import USUAL_SHARE, Placer, follow_leaders, place_points
from .space import Space
from .spreading import spread_groups

_LEAST_KIND = 5
_MOST_SEARCHED = 10_000  # new rows of narrow views, for kinds
# At least this share of all rows is settled. Lower notices a slower trickle, and a burst later.
_SETTLED_SHARE = 2 / 3
# A kind is inside a group if the group holds this share of the earlier rows that are closest to it.
_INSIDE, _N_CLOSEST = 0.85, 10


class Fitted(NamedTuple):
    """What a taxonomy knows of its own rows."""

    space: Space
    placer: Placer
    points: np.ndarray
    groups: Groups


@own_threads()
def place_together(
    fitted: Fitted, views: Views, new: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each new point's best group at each level, the confidence in each, and its novelty.

    One row of a new kind often looks like an odd row of a known one, while many rows show it
    clearly. So the rows of a kind that an update would make a group are ranked above usual rows.
    """
    space, placer, points, groups = fitted
    if not isinstance(space.projection, Projection):  # format 2 judged each row alone
        return place_points(placer, points, groups, new)
    verbose, n = space.projection.reducer.verbose, len(points)
    chosen, confidence, novelty = place_points(placer, points, groups, new, verbose)
    if len(new) >= _LEAST_KIND:
        labels = _judge(fitted, views, new, np.zeros(n, bool), _LEAST_KIND, MIN_EVIDENCE, False)[0]
        is_new = labels[n:] >= len(groups.finest)
        novelty[is_new] = 1 - (1 - USUAL_SHARE) * (1 - novelty[is_new]) / 2
    return chosen, confidence, novelty


def place_update(
    fitted: Fitted, views: Views, new: np.ndarray, *, min_size: int | None, min_evidence: float
) -> tuple[np.ndarray, np.ndarray, Placer, Space]:
    """Return the new rows' finest groups, the new groups' parents, and the placer and the space.

    Labels past the finest groups stand for the new groups, and a parent is a position or -1. The
    rows of recent updates count as evidence for a new kind, but stay where they are.
    """
    space, placer, points, groups = fitted
    n, m, n_finest = len(points), len(new), len(groups.finest)
    is_recent = (np.arange(n) >= placer.n_settled) & (placer.leaders < 0)
    # A group that is mostly recent rows is a kind that has been seen.
    is_seen = np.bincount(groups.labels, is_recent) > 0.75 * np.bincount(groups.labels)
    is_recent &= ~is_seen[groups.labels]
    labels, parents = _judge(fitted, views, new, is_recent, min_size or _LEAST_KIND, min_evidence)

    leaders = np.append(placer.leaders, np.full(m, -1, np.int32))
    for label in range(n_finest, n_finest + len(parents)):
        followers, rows = np.flatnonzero(labels[:n] == label), np.flatnonzero(labels[n:] == label)
        nearest = nearest_neighbors(new[rows], 1, queries=points[followers])[0][:, 0]
        leaders[n + rows], leaders[followers] = n + rows, n + rows[nearest]
    n_settled = max(placer.n_settled, int(_SETTLED_SHARE * (n + m)))
    renewed = placer._replace(rows=placer.rows[:0], n_settled=n_settled, leaders=leaders)

    if (old := space.exemplars) is not None:
        is_kept = choose_exemplars(labels, count_exemplars(views))
        added = read_exemplars(views, rows := np.flatnonzero(is_kept[n:]), n)
        donors = nearest_neighbors(points[old.rows], 1, queries=new[rows])[0][:, 0]
        added = complete_columns(added, views, old.select(donors))
        space = space._replace(exemplars=old.select(np.flatnonzero(is_kept[old.rows])).join(added))
    return labels[n:], parents, renewed, space


def _judge(
    fitted: Fitted,
    views: Views,
    new: np.ndarray,
    is_recent: np.ndarray,
    min_size: int,
    min_evidence: float,
    places_all: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the group for which each old and new row votes, and the parents of the new groups.

    Without ``places_all``, the new rows keep the label -1 if none is of a new kind.
    """
    space, placer, points, groups = fitted
    n, m, chains = len(points), len(new), groups.chains
    labels = np.append(follow_leaders(groups.labels, placer.leaders), np.full(m, -1))
    old, projection = space.exemplars, space.projection
    if old is not None and isinstance(projection, Projection) and _lose_columns(projection, views):
        some = read_exemplars(views, sample_rows(np.arange(m), count_exemplars(views)), n)
        rows, compared = np.append(old.rows, some.rows), compare_rows(old, some, views, projection)
        if space.effects:
            remove_effects(compared, labels[rows], np.array(old.batches + some.batches))
    else:
        rows = np.append(placer.rows, n + sample_rows(np.arange(m), _MOST_SEARCHED))
        compared = np.vstack([points[placer.rows], new[rows[len(placer.rows) :] - n]])

    earlier = np.where(np.pad(is_recent, (0, m))[rows], -1, labels[rows])
    kinds, parents = find_new_kinds(compared, earlier, min_size, min_evidence), list[int]()
    for kind in np.flatnonzero(np.bincount(1 + kinds[rows >= n], minlength=1)[1:] > 1):
        labels[rows[kinds == kind]] = len(chains)
        parent = _find_parent(compared[kinds == kind], compared, earlier, groups)
        line = chains[(chains == parent).any(axis=1).argmax()]
        is_shared = np.arange(len(line)) <= np.flatnonzero(line == parent).max(initial=-1)
        chains = np.vstack([chains, np.where(is_shared, line, len(groups.ids) + len(parents))])
        parents.append(parent)
    if parents or places_all:
        if len(rows) < n + m:
            reference = np.union1d(placer.rows, np.flatnonzero(labels[:n] >= len(groups.finest)))
            rows = np.append(reference, n + np.arange(m))
            compared = np.vstack([points[reference], new])
        is_young = np.pad(_mark_young(placer, groups), (0, len(parents)), constant_values=True)
        # A recent row may be of a kind that was noticed after it came, so its vote is found anew.
        is_open = np.pad(is_recent, (0, m))[rows] & ~is_young[labels[rows]] & is_young.any()
        votes = np.where(is_open, -1, labels[rows])
        found = spread_groups(compared, votes, rows >= n, chains, is_young)
        labels[rows[~is_open]] = found[~is_open]
    return labels, np.array(parents, np.intp)


def _mark_young(placer: Placer, groups: Groups) -> np.ndarray:
    """Mark the finest groups of which most rows are not settled yet."""
    sizes = np.bincount(groups.labels)
    return 2 * np.bincount(groups.labels[placer.n_settled :], minlength=len(sizes)) > sizes


def _lose_columns(projection: Projection, views: Views) -> bool:
    """Whether the points leave out some of what the old rows or the new ones have."""
    lacks = views.mask is not None or any(
        absent_of(views, v) is not None for v in range(len(views.arrays))
    )
    return lacks or projection.loses_columns


def _find_parent(kind: np.ndarray, points: np.ndarray, labels: np.ndarray, groups: Groups) -> int:
    """Go down from the top for as long as the kind lies inside a group that has subgroups.

    Some group is closest even to an unrelated kind, so the kind must also be nearer to that group
    than the next group is.
    """
    points, labels = points[labels >= 0], labels[labels >= 0]
    closest = labels[nearest_neighbors(points, min(_N_CLOSEST, len(points)), queries=kind)[0]]
    shares = groups.members @ np.bincount(closest.ravel(), minlength=len(groups.finest))
    seen, labels = np.unique(labels, return_inverse=True)
    members, parent = groups.members[:, seen], -1
    means = members @ (averaging_matrix(labels) @ points) / members.sum(axis=1)[:, None].clip(1)
    while True:
        children = np.flatnonzero((groups.parents == parent) & members.any(axis=1))
        best = children[shares[children].argmax()]
        others = np.vstack([kind.mean(axis=0), means[children[children != best]]])
        own, *between = np.square(others - means[best]).sum(axis=1)
        is_inside = shares[best] >= _INSIDE * closest.size and own <= min(between, default=own)
        if not (is_inside and best in groups.parents):
            return parent
        parent = int(best)
