"""Judge rows that arrive together: each one by its neighbours, and all of them for new kinds."""

import numpy as np
from sklearn.metrics import euclidean_distances

from ..._input.matrices import averaging_matrix
from ..._levels.finding import MIN_EVIDENCE
from ..._neighbors import nearest_neighbors
from ..._reduction.points import Projection
from ..groups import Groups
from .new_kinds import find_new_kinds
from .placer import USUAL_SHARE, Placer, choose_groups, place_points
from .space import Space

_LEAST_KIND = 5
# A young group with fewer rows loses votes that it should win, so it is given its kind's rows.
_ENOUGH = 20
# At least this share of all rows is settled. Lower notices a slower trickle, and a burst later.
_SETTLED_SHARE = 2 / 3
# A kind is inside a group if it is nearer to it than to the next, by this share of the squared
# distance between the two. A subgroup scores about 1, and an unrelated kind about 0.
_INSIDE = 0.5


def place_together(
    space: Space, placer: Placer, points: np.ndarray, groups: Groups, new: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each new point's best group at each level, the confidence in each, and its novelty.

    One row of a new kind often looks like an odd row of a known one, while many rows show it
    clearly. So the rows of a kind that an update would make a group are ranked above usual rows.
    """
    if not isinstance(space.projection, Projection):  # format 2 judged each row alone
        return place_points(placer, points, groups, new)
    verbose = space.projection.reducer.verbose
    chosen, confidence, novelty = place_points(placer, points, groups, new, verbose)
    earlier = points[placer.rows], placer.votes(groups), space.projection.wide_views
    is_new = find_new_kinds(new, *earlier, _LEAST_KIND, MIN_EVIDENCE) >= 0
    novelty[is_new] = 1 - (1 - USUAL_SHARE) * (1 - novelty[is_new]) / 2
    return chosen, confidence, novelty


def place_update(
    space: Space,
    placer: Placer,
    points: np.ndarray,
    groups: Groups,
    new: np.ndarray,
    *,
    min_size: int | None,
    min_evidence: float,
) -> tuple[np.ndarray, np.ndarray, Placer]:
    """Return the new rows' finest groups, the new groups' parents, and a placer to be renewed.

    Labels past the finest groups stand for the new groups, and a parent is a position or -1. The
    rows of recent updates count as evidence for a new kind, but stay where they are.
    """
    labels = choose_groups(placer, points, groups, new)
    n, m, min_size = len(points), len(new), min_size or _LEAST_KIND
    is_settled, votes = placer.rows < placer.n_settled, placer.votes(groups)
    recent = placer.rows[~is_settled]
    arrived = np.vstack([new, points[recent]])
    earlier = points[placer.rows[is_settled]], votes[is_settled], space.projection.wide_views
    kinds = find_new_kinds(arrived, *earlier, min_size, min_evidence)

    leaders, parents = np.append(placer.leaders, np.full(m, -1, np.int32)), list[int]()
    for kind in np.unique(kinds[:m][kinds[:m] >= 0]):
        rows, before = np.flatnonzero(kinds[:m] == kind), recent[kinds[m:] == kind]
        homes = groups.labels[leaders[before][leaders[before] >= 0]]
        if 4 * len(homes) > len(before):  # the kind has its group, or the user merged that away
            if len(homes) >= _ENOUGH:
                continue
            labels[rows[~np.isin(labels[rows], homes)]] = np.bincount(homes).argmax()
        elif len(rows) > 1:
            labels[rows] = len(groups.finest) + len(parents)
            parents.append(
                _find_parent(arrived[kinds == kind].mean(axis=0), placer, points, groups)
            )
        else:
            continue
        followers = before[leaders[before] < 0]
        nearest = nearest_neighbors(new[rows], 1, queries=points[followers])[0][:, 0]
        leaders[n + rows], leaders[followers] = n + rows, n + rows[nearest]
    n_settled = max(placer.n_settled, int(_SETTLED_SHARE * (n + m)))
    renewed = placer._replace(rows=placer.rows[:0], n_settled=n_settled, leaders=leaders)
    return labels, np.array(parents, np.intp), renewed


def _find_parent(centre: np.ndarray, placer: Placer, points: np.ndarray, groups: Groups) -> int:
    """Go down from the top for as long as the kind lies inside a group that has subgroups."""
    labels, members = placer.votes(groups), groups.members
    means = averaging_matrix(labels) @ points[placer.rows]
    means = members @ means / members.sum(axis=1, keepdims=True)
    squares, parent = np.square(means - centre).sum(axis=1), -1
    while True:
        children = np.flatnonzero(groups.parents == parent)
        best, *others = children[np.argsort(squares[children])]
        if best not in groups.parents:
            return parent
        if others:
            between = euclidean_distances(means[[best]], means[others[:1]], squared=True).item()
            if squares[best] > between or squares[others[0]] - squares[best] < _INSIDE * between:
                return parent
        parent = int(best)
