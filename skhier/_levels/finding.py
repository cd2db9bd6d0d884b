"""From a tree to nested levels of groups."""

import numpy as np
import pandas as pd
from sklearn.metrics import euclidean_distances

from .._input.matrices import averaging_matrix
from .._tree.dendrogram import Dendrogram
from .choice import CLEAR_DROP, choose_cuts
from .communities import BORDER_RESOLUTION, follow_neighbors, link_rows
from .gaps import gap_evidence
from .sample import Sample, nearest_in_tree
from .splits import Splits, find_candidates, mark_continua, mark_gaps, weigh_gaps
from .strengths import measure_strengths
from .structure import FEWEST_TESTED, has_structure

MIN_EVIDENCE = 15.0
# A continuum of n rows is cut into at most about this many times sqrt(n) groups.
_FINENESS = 2.5
_RARE_SHARE = 0.02  # of all rows


def find_levels(
    tree: Dendrogram,
    sample: Sample,
    *,
    depth: int | None = None,
    min_evidence: float = MIN_EVIDENCE,
    is_guided: bool = False,
) -> np.ndarray:
    """Return each leaf's group on each level, as (n, L) labels from coarse to fine.

    A split is made where the rows thin out between its sides, or where its branch has more
    structure than noise has. A few of the cuts along those splits become levels, and rows on a
    border join the group of their neighbours. That last step is left out if labels or judgments
    have guided the tree, since the neighbours know nothing of them.
    """
    levels = np.zeros((1, len(sample.rows)), np.intp)
    if len(sample.rows) >= 2 * sample.min_size:
        splits = find_candidates(tree.induced_tree(sample.rows), sample.min_size)
        cuts, resolution = _find_cuts(splits, sample, depth, min_evidence, is_guided)
        if cuts:
            levels = _assign_rows(cuts, sample, is_guided, resolution)
    levels = levels[np.arange(depth or len(levels)).clip(max=len(levels) - 1)]
    return levels.T[nearest_in_tree(tree, sample.rows)]


def _find_cuts(
    splits: Splits, sample: Sample, depth: int | None, min_evidence: float, is_guided: bool
) -> tuple[list[Splits], float]:
    """Return the cuts, and the resolution at which rows may then cross their borders."""
    points = sample.points
    strengths = measure_strengths(splits, points, is_guided)
    order = np.argsort(-strengths, kind="stable")
    ranks = np.argsort(order)
    surplus = weigh_gaps(splits, order, sample, min_evidence)
    has_gap = mark_gaps(splits, surplus)
    if _stands_out(splits.select(has_gap), sample, min_evidence):
        # A split about as strong as one with a gap is likely to have one, so its bar is halved.
        is_alike = strengths > strengths[has_gap].min() - np.log(CLEAR_DROP)
        has_gap = mark_gaps(splits, surplus + is_alike * min_evidence / 2)
    else:
        has_gap[:] = False
    wanted = ranks < _FINENESS * len(points) ** 0.5
    kept = mark_continua(splits, has_gap, wanted, points, min_evidence)
    if not kept.any():
        return [], 0.0
    order = order[kept[order]]
    falling = strengths[order]
    lifetimes = -np.diff(falling, append=strengths[~kept].max(initial=falling[-1] - 1)).clip(max=0)
    shares = splits.tree.layout.sizes[splits.sides[order]] / len(points)
    counts = choose_cuts(shares, lifetimes, depth, bool(has_gap[kept].all()))
    # If most splits only lead down to a rare group's gap, they slice a cloud. A majority heals it.
    has_rare = (shares[surplus[order] > 0] < _RARE_SHARE).any()
    is_sliced = has_rare and 2 * np.sum(has_gap & (surplus < 0)) >= len(order)
    resolution = 0.0 if is_sliced else BORDER_RESOLUTION
    return [splits.select(kept & (ranks <= ranks[order[n - 1]])) for n in counts], resolution


def _stands_out(splits: Splits, sample: Sample, min_evidence: float) -> bool:
    """Whether the rows have structure, or some branch has a gap to all the other rows.

    A gap between two sides alone can be the tree's doing, if it put the rows in between elsewhere.
    """
    points, n = sample.points, len(sample.rows)
    if not len(splits.sides):
        return False
    if n >= FEWEST_TESTED and has_structure(points, min_evidence):
        return True
    for node in splits.sides.ravel():
        inside = splits.tree.leaves(node)
        rows = np.append(inside, np.delete(np.arange(n), inside))
        if gap_evidence(points[rows], len(inside), n, sample.jitter[rows]) > min_evidence:
            return True
    return False


def _assign_rows(
    cuts: list[Splits], sample: Sample, is_guided: bool, resolution: float
) -> np.ndarray:
    """Go down the cuts, and give each row a subgroup of the group that it has."""
    points, graph = sample.points, link_rows(sample.neighbors)
    levels, ends = [np.zeros(len(points), np.intp)], np.array([2 * len(points) - 2])
    for cut in cuts:
        above, parents = levels[-1], cut.ends_under(ends).argmax(axis=0)
        means = averaging_matrix(cut.labels + 1)[1:] @ points
        # A group can be reached only from its parent, and none from the small branches' label -1.
        costs = np.where(parents == above[:, None], euclidean_distances(points, means), np.inf)
        labels = _rehouse(cut.labels, np.pad(costs, [(0, 0), (0, 1)], constant_values=np.inf))
        if not is_guided:
            labels = follow_neighbors(sample.neighbors, graph, labels, above, resolution)
        sizes = pd.Series(np.bincount(labels, minlength=len(parents)))
        is_largest = sizes.groupby(parents).rank(method="first", ascending=False) == 1
        costs[:, (sizes < sample.min_size) & ~is_largest] = np.inf
        labels = _rehouse(labels, costs)
        levels.append(labels)
        ends = cut.ends
    numbered = np.array([np.unique(labels, return_inverse=True)[1] for labels in levels])
    is_finer = np.diff(numbered.max(axis=1)) > 0
    return numbered[1:][is_finer] if is_finer.any() else numbered[:1]


def _rehouse(labels: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Give the cheapest group to each row whose own costs infinity."""
    return np.where(np.isinf(costs[np.arange(len(labels)), labels]), costs.argmin(axis=1), labels)
