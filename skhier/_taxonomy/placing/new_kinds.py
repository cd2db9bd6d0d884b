"""Find the kinds among new rows that the earlier rows lack.

New and earlier rows are linked in one tree, which does not know which is which. If nothing new has
come, every branch holds them in the same proportion, up to chance. A new kind is a branch with
hardly any earlier row. So a known kind that has merely become common is not new.
"""

import numpy as np
from sklearn.preprocessing import normalize

from ..._input.matrices import sample_rows
from ..._levels.sample import drop_copies
from ..._neighbors import nearest_neighbors, neighbor_graph
from ..._reduction.spheres import to_sphere
from ..._tree.coarsening import coarsen
from ..._tree.merges import lay_out_leaves
from .regrouping import regroup_kinds

_N_NEIGHBORS, _N_TOUCHED = 10, 15  # that build the tree, and that say which branches touch
# A new kind's branch is expected to hold this share of the earlier rows that chance would give it.
_STRAY_SHARE = 0.15
# The best of many branches looks good by chance, so beyond so many new rows the evidence pays
# Bonferroni's price.
_ROWS_A_TEST = 1000
# A kind was there if the inner half of its branch holds so many earlier rows, and they are this
# share of the branch's earlier rows and this share of all its rows, or that first share of a group.
_FEWEST_EARLIER, _INNER_SHARE, _MANY = 3, 0.3, 0.1
# A branch's contrast is how much farther its rows are from so many closest earlier rows than from
# each other. Below the first factor it needs twice the evidence. Below the second, it may be a
# known group that was measured a little differently.
_N_CLOSEST, _APART, _FAR = 4, 1.07, 1.5
_EVIDENCE_IF_FAR = 0.75  # the share of the evidence that suffices above the second factor
_N_AROUND = 30  # the fewest rows around a branch that say how common new rows are there


def find_new_kinds(
    points: np.ndarray, labels: np.ndarray, min_size: int, min_evidence: float
) -> np.ndarray:
    """Return each point's kind, numbered from 0, or -1 if it is of no new kind.

    ``labels`` has the finest group of each earlier point, and -1 for each new one. A branch's
    evidence is twice the log of a likelihood ratio, which chance alone lifts above ``t`` with a
    probability of at most ``exp(-t / 2)``. The time is close to linear in the points.
    """
    kinds, rows = np.full(len(points), -1), drop_copies(points)
    kinds[rows] = _scan_branches(points[rows], labels[rows], min_size, min_evidence)
    return kinds


def _scan_branches(
    points: np.ndarray, labels: np.ndarray, min_size: int, min_evidence: float
) -> np.ndarray:
    kinds, is_new = np.full(len(points), -1), labels < 0
    new, earlier = np.flatnonzero(is_new), np.flatnonzero(~is_new)
    if len(new) < min_size or len(earlier) < 2:
        return kinds
    k, vectors = min(_N_NEIGHBORS, len(points) - 1), to_sphere(points - points.mean(axis=0))
    nearest = nearest_neighbors(vectors, min(_N_TOUCHED, len(points) - 1))[0]
    # Half a step to its neighbours takes out some of each row's own noise.
    smoothed = normalize(vectors + normalize(neighbor_graph(nearest[:, :k]), "l1") @ vectors)
    layout = lay_out_leaves(coarsen(neighbor_graph(nearest_neighbors(smoothed, k)[0]), 1).children)
    starts, stops = layout.starts, layout.starts + layout.sizes
    passed = np.append(0, np.cumsum(is_new[layout.order]))
    counts = passed[stops] - passed[starts]
    homes = labels.copy()
    homes[new] = labels[
        earlier[nearest_neighbors(points[earlier], 1, queries=points[new])[0][:, 0]]
    ]

    has_drifted = _have_all_drifted(nearest, homes, is_new)
    bar = min_evidence + 2 * np.log(max(len(new) / _ROWS_A_TEST, 1))
    shares, is_open = np.full(len(counts), max(is_new.mean(), _STRAY_SHARE)), counts >= min_size
    far_bar = _EVIDENCE_IF_FAR * bar
    while (evidence := is_open * _weigh(counts, layout.sizes, shares)).max() > far_bar:
        node = evidence.argmax()
        rows = layout.order[starts[node] : stops[node]]
        is_below = (starts >= starts[node]) & (stops <= stops[node])
        is_open &= (starts > starts[node]) | (stops < stops[node])
        members = rows[is_new[rows]]
        contrast = _measure_contrast(
            points[sample_rows(members, 100)], points[new], points[earlier]
        )
        if contrast > _FAR:
            stands_out = not (has_drifted and _are_missed(members, homes, is_new))
        elif evidence[node] <= bar:
            continue
        else:
            share = max(shares[node], _share_around(smoothed, rows, is_new, kinds >= 0))
            is_clear = _weigh(len(members), len(rows), share) > bar * (1 + (contrast < _APART))
            stands_out = is_clear and not (has_drifted or _are_missed(members, homes, is_new))
        if not stands_out or _was_there(points, rows, labels):
            # Then the parts of the branch are no news either, unless they stand out within it.
            shares[is_below] = np.maximum(shares[is_below], (len(members) + 1) / (len(rows) + 2))
            continue
        is_open &= ~is_below
        kinds[members] = kinds.max() + 1
    return regroup_kinds(points, nearest, is_new, kinds, min_size, 2 * min_evidence)


def _weigh(
    n_new: np.ndarray | int, size: np.ndarray | int, share: np.ndarray | float
) -> np.ndarray:
    """Return the evidence for a new kind, against new rows being ``share`` of all."""
    expected = 1 - _STRAY_SHARE * (1 - share)
    return 2 * (n_new * np.log(expected / share) + (size - n_new) * np.log(_STRAY_SHARE))


def _share_around(
    vectors: np.ndarray, rows: np.ndarray, is_new: np.ndarray, has_kind: np.ndarray
) -> float:
    """Return the share of new rows around a branch, other kinds aside, less a standard error."""
    others = np.setdiff1d(np.flatnonzero(~has_kind), rows, assume_unique=True)
    closeness = (vectors @ vectors[rows].mean(axis=0))[others]
    around = others[np.argsort(-closeness)[: len(rows) + _N_AROUND]]
    share = is_new[around].sum() / (len(around) + 1)
    return float(share - np.sqrt(share * (1 - share) / (len(around) + 1)))


def _was_there(points: np.ndarray, rows: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the branch's earlier rows are of its kind, and are many or are a group already."""
    own = labels[rows]
    squares = np.square(points[rows] - points[rows[own < 0]].mean(axis=0)).sum(axis=1)
    inner = own[np.argsort(squares)[: len(rows) // 2]]
    held = np.bincount(inner[inner >= 0], minlength=labels.max() + 1)
    sizes = np.bincount(labels[labels >= 0])
    if np.any(
        np.bincount(own[own >= 0], minlength=len(sizes)) > np.maximum(sizes / 2, len(rows) / 5)
    ):
        return True
    if np.any((held > _INNER_SHARE * sizes) & (held > max(1, len(rows) / 50))):
        return True
    return held.sum() >= max(_FEWEST_EARLIER, _INNER_SHARE * np.sum(own >= 0), _MANY * len(rows))


def _have_all_drifted(nearest: np.ndarray, homes: np.ndarray, is_new: np.ndarray) -> bool:
    """Whether, in many groups at once, most new rows keep to themselves."""
    is_apart = is_new & (is_new[nearest].mean(axis=1) > (1 + is_new.mean()) / 2)
    apart, came, held = (
        np.bincount(homes[rows], minlength=homes.max() + 1) for rows in (is_apart, is_new, ~is_new)
    )
    has_drifted = 2 * apart > came
    return bool(has_drifted.sum() > 2 and held[has_drifted].sum() > held.sum() / 3)


def _are_missed(members: np.ndarray, homes: np.ndarray, is_new: np.ndarray) -> bool:
    """Whether most members are about as many as their groups lack, and so may have drifted off."""
    taken, came, held = (
        np.bincount(homes[rows], minlength=homes.max() + 1) for rows in (members, is_new, ~is_new)
    )
    due = held * came.sum() / held.sum()
    is_missed = (came - taken < due / 2) & (taken < 2 * due)
    return bool(taken[is_missed].sum() >= len(members) / 2)


def _measure_contrast(own: np.ndarray, new: np.ndarray, earlier: np.ndarray) -> float:
    """Return the rows' squared distance to earlier rows, over that to other new rows.

    New rows with less noise are closer to each other without being elsewhere. So the divisor is at
    least the mean of that distance and the one that those earlier rows have among themselves.
    """
    nearest, across = nearest_neighbors(earlier, min(_N_CLOSEST, len(earlier)), queries=own)
    within = [_reach_others(new, own), _reach_others(earlier, earlier[nearest[:, 0]])]
    return float(across.mean() / max(within[0], np.mean(within), 1e-9))


def _reach_others(points: np.ndarray, own: np.ndarray) -> float:
    """Return the mean squared distance from some of the points to the closest of the others."""
    squares = nearest_neighbors(points, min(_N_CLOSEST + 1, len(points)), queries=own)[1]
    return float(squares[:, 1:].mean())
