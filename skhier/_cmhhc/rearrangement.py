"""Rearrange the top of a tree so that it agrees with similarity judgments."""

import numpy as np
from scipy import sparse

from .._input.judgments import Comparisons
from .._tree.branches import truncate_tree
from .._tree.coarsening import contract
from .._tree.convert import as_dendrogram
from .._tree.merges import reorder_merges
from ..metrics._revenue import share_agreeing
from .linkage import STOPPING, average_linkage, count_visits, squared_distances

# The tree's top is rearranged over this many branches. Time grows with the fourth power.
_TOP_BRANCHES = 128
# How firmly the graph's clusters hold together while branches move. At 0, a few judgments cut
# through elongated classes. Much higher values make the judgments count for less.
_GRAPH_WEIGHT = 4.0
# With this share of all possible triplets judged, the answers count as much as the embedding's
# predictions. Lower follows the noise in the answers.
_HALF_TRUST = 0.1
# Passes over the top's branches. The search mostly ends by itself after three or four.
_MOST_SWEEPS = 10


def rearrange_top(
    children: np.ndarray, graph: sparse.csr_array, points: np.ndarray, quadruplets: np.ndarray
) -> np.ndarray:
    """Move the largest branches so that the tree agrees with most triplets that ``points`` predict.

    A neighbour graph says little about far pairs, which most judgments are about. The search starts
    from the given tree and from average linkage. Of these two results and the given tree, the one
    that agrees with most of the real judgments is returned. The time is linear in the edges and
    the judgments, plus a constant.
    """
    truncated = truncate_tree(children, _TOP_BRANCHES)
    distances = _branch_distances(graph, points, truncated.branch_of)
    gains = _triplet_gains(distances, truncated.sizes, truncated.branch_of[quadruplets])
    starts = truncated.children, average_linkage(-distances, truncated.sizes)
    moved = [truncated.with_top(regraft_by_triplets(start, gains)) for start in starts]
    judgments = Comparisons(quadruplets, np.ones(len(quadruplets), np.int8), None)
    return max([children, *moved], key=lambda tree: share_agreeing(judgments, as_dendrogram(tree)))


def regraft_by_triplets(children: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Cut off each subtree in turn and put it back where it gains most, in O(m^4) a sweep.

    The tree earns ``gains[a, b, c]``, which equals ``gains[b, a, c]``, if a and b meet before c
    joins them. A subtree that goes below node v joins v's leaves before those of v's sibling. So
    what it earns beside a node is a sum over the path from the root.
    """
    m = len(gains)
    links, parent = children.copy(), np.full(2 * m - 1, -1)
    parent[links] = np.arange(m, 2 * m - 1)[:, None]
    holds = _descendants(parent)
    # [s, a, b]: the gain if s joins a before b does, over that if it stays outside both.
    entering = gains - gains.transpose(2, 0, 1)
    least_gain = 1e-9 * abs(gains).max()
    for _ in range(_MOST_SWEEPS):
        before = parent.copy()
        for branch in range(2 * m - 1):
            if (joint := parent[branch]) < 0:
                continue
            inside = holds[branch, :m]
            others = holds[:, :m] * (1 - inside)
            towards = others @ entering[inside > 0].sum(axis=0)
            steps = np.zeros(2 * m - 1)
            steps[links] = (towards[links] * others[links[:, ::-1]]).sum(axis=2)
            earned = steps @ holds
            if earned[target := earned.argmax()] > earned[branch] + least_gain:
                home = links[joint - m].sum() - branch
                parent[home] = parent[joint]
                parent[joint], parent[target] = parent[target], joint
                links = np.argsort(parent)[1:].reshape(-1, 2)
                holds = _descendants(parent)
        if np.array_equal(parent, before):
            break
    return reorder_merges(links, np.argsort(holds[m:].sum(axis=1), kind="stable"))


def _descendants(parent: np.ndarray) -> np.ndarray:
    """Return the matrix with a 1 at [u, v] if v is u or lies below it."""
    holds = np.zeros((len(parent), len(parent)))
    above = nodes = np.arange(len(parent))
    while len(nodes):
        holds[above, nodes] = 1
        above = parent[above]
        above, nodes = above[above >= 0], nodes[above >= 0]
    return holds


def _branch_distances(
    graph: sparse.csr_array, points: np.ndarray, branch_of: np.ndarray
) -> np.ndarray:
    """Return mean squared distances, shortened between branches that a walk on the graph links."""
    edges = contract(graph, branch_of).toarray().astype(np.float64)
    visits = count_visits(edges, np.bincount(branch_of) / len(branch_of))
    over_chance = visits * STOPPING * edges.sum()
    return squared_distances(points, branch_of) - _GRAPH_WEIGHT * np.log1p(over_chance)


def _triplet_gains(distances: np.ndarray, sizes: np.ndarray, quadruplets: np.ndarray) -> np.ndarray:
    """Return [a, b, c]: the expected net vote of the rows of a and b for each other, against c."""
    votes = np.tanh((distances[:, None, :] - distances[:, :, None]) / 2)
    a, b, _, c = quadruplets[quadruplets[:, 0] == quadruplets[:, 2]].T
    # Where many of all possible triplets were judged, the answers correct the predicted votes.
    n_possible = float(sizes.sum()) ** 3 / 2
    corrections = (1 - votes[a, b, c]) / (len(a) / n_possible + _HALF_TRUST)
    votes *= np.einsum("a,b,c->abc", *[sizes.astype(np.float64)] * 3)
    np.add.at(votes, (a, b, c), corrections)
    np.add.at(votes, (a, c, b), -corrections)
    return votes + votes.transpose(1, 0, 2)
