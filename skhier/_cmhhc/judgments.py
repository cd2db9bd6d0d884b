"""Join features and similarity judgments: one embedding explains both, and the tree follows it."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import optimize, sparse
from scipy.special import expit

from .._input.axes import principal_axes
from .._input.judgments import Comparisons, check_comparisons, check_range
from .._input.matrices import averaging_matrix
from .._tree.assemble import sort_merges
from .._tree.dendrogram import Dendrogram
from .._tree.merges import count_leaves
from ..metrics._revenue import share_agreeing
from .linkage import average_linkage

# Dimensions that the judgments may add. The prior empties those that they do not need.
_N_AXES = 10
# Prior deviations of the linear map's entries, and of a judged row's own offsets. Higher values
# follow few judgments further, and also their noise.
_MAP_DEVIATION, _OFFSET_DEVIATION = 0.5, 0.3
# Steps of L-BFGS. More matter only with hundreds of judgments for each row.
_MOST_STEPS = 100
# The tree's top is rearranged over this many branches. Time grows with the fourth power.
_TOP_BRANCHES = 128
# How firmly the graph's clusters hold together while branches move. At 0, a few judgments cut
# through elongated classes. Much higher values make the judgments count for less.
_GRAPH_WEIGHT = 4.0
# The chance that a walk on the graph goes on. Lower protects only the tightest clusters.
_WALK_ON = 0.99
# With this share of all possible triplets judged, the answers count as much as the embedding's
# predictions. Lower follows the noise in the answers.
_HALF_TRUST = 0.1
# Passes over the top's branches. The search mostly ends by itself after three or four.
_MOST_SWEEPS = 10


def locate_judgments(
    comparisons: Any, row_names: Sequence[str] | None, n_rows: int
) -> np.ndarray | None:
    """Return (m, 4) row numbers, of which the first two are the closer pair, or None for None.

    A name that is no row's is an error, unless the table declares it in categorical columns. Then
    the rows are a subset, as in cross-validation, and the judgments about others are left out.
    """
    if comparisons is None:
        return None
    try:
        quadruplets, _, names = check_comparisons(comparisons)
        if names is None:
            check_range(quadruplets, n_rows, f"there are {n_rows} rows to fit")
    except (TypeError, ValueError) as error:
        raise type(error)(re.sub(r"\bX\b", "comparisons", str(error))) from None
    if names is None:
        return quadruplets
    if row_names is None:
        raise ValueError("comparisons holds names, but the rows of X have none. Pass indices.")
    counts, row_of = Counter(row_names), {name: row for row, name in enumerate(row_names)}
    if shared := [name for name in names if counts[name] > 1]:
        raise ValueError(f"comparisons holds {shared[0]!r}, which names several rows of X.")
    rows = np.array([row_of.get(name, -1) for name in names])[quadruplets]
    inside = (rows >= 0).all(axis=1)
    declared = {str(dtype) for dtype in getattr(comparisons, "dtypes", ())} == {"category"}
    if not (inside.any() if declared else inside.all()):
        row, place = np.argwhere(rows < 0)[0]
        advice = (
            "No judgment is about the rows of X alone."
            if declared
            else "If X is a subset of the rows, as in cross-validation, pass a DataFrame of "
            "categorical columns, and judgments about other rows are left out."
        )
        name = names[quadruplets[row, place]]
        raise ValueError(f"Row {row} of comparisons holds {name!r}, which is no row of X. {advice}")
    return rows[inside]


def embed_judgments(vectors: np.ndarray, quadruplets: np.ndarray) -> np.ndarray:
    """Return points whose distances explain the judgments, with the vectors as their prior.

    Row i with vector v gets the point (s v, v A + r_i). The map A carries the judgments over to
    all rows, and the offset r_i, which only judged rows have, holds what the features miss. A pair
    is called the closer one with probability expit(the other's squared distance minus its own), as
    in stochastic triplet embedding (van der Maaten and Weinberger, 2012,
    https://doi.org/10.1109/MLSP.2012.6349720). log(s^2), A and r have Gaussian priors, and take
    their most probable values. A step is linear in the judgments.
    """
    centred = vectors - vectors.mean(axis=0)
    centred /= max(np.linalg.norm(centred) / len(centred) ** 0.5, 1e-6)
    judged, places = np.unique(quadruplets.ravel(), return_inverse=True)
    features, width = centred[judged].astype(np.float64), centred.shape[1]
    subtract, closer, farther = _distinct_pairs(places.reshape(-1, 2), len(judged))
    n_pairs = subtract.shape[0]
    feature_distances = sum((subtract @ column) ** 2 for column in features.T)

    def unpack(flat: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        rows = flat[1:].reshape(-1, _N_AXES)
        return np.exp(flat[0]), _MAP_DEVIATION * rows[:width], _OFFSET_DEVIATION * rows[width:]

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weight, mapping, offsets = unpack(flat)
        gaps = subtract @ (features @ mapping + offsets)
        distances = weight * feature_distances + np.einsum("ij,ij->i", gaps, gaps)
        excess = distances[closer] - distances[farther]
        doubts = expit(excess)
        by_pair = np.bincount(closer, doubts, n_pairs) - np.bincount(farther, doubts, n_pairs)
        by_row = subtract.T @ (2 * by_pair[:, None] * gaps)
        by_axis = np.vstack([_MAP_DEVIATION * (features.T @ by_row), _OFFSET_DEVIATION * by_row])
        gradient = np.append(weight * (by_pair @ feature_distances), by_axis)
        return np.logaddexp(0, excess).sum() + flat @ flat / 2, gradient + flat

    # All zeros is a saddle point, so the map starts at the principal axes, and the offsets off 0.
    start = np.random.default_rng(0).normal(0, 0.01, (width + len(judged), _N_AXES))
    axes = principal_axes(centred, np.zeros(width), _N_AXES)[1]
    start[:width, : axes.shape[1]] = axes
    options = {"maxiter": _MOST_STEPS}
    found = optimize.minimize(
        loss_and_gradient, np.append(0, start), jac=True, method="L-BFGS-B", options=options
    )
    weight, mapping, offsets = unpack(found.x)
    added = centred @ mapping.astype(np.float32)
    added[judged] += offsets
    return np.hstack([np.float32(weight**0.5) * centred, added])


def rearrange_top(
    children: np.ndarray, graph: sparse.csr_array, points: np.ndarray, quadruplets: np.ndarray
) -> np.ndarray:
    """Move the largest branches so that the tree agrees with most triplets that ``points`` predict.

    A neighbour graph says little about far pairs, which most judgments are about. The search starts
    from the given tree and from average linkage. Of these two results and the given tree, the one
    that agrees with most of the real judgments is returned. The time is linear in the edges and
    the judgments, plus a constant.
    """
    n, m = len(points), min(len(points), _TOP_BRANCHES)
    by_size = sort_merges(children, count_leaves(children)[n:]).children
    tree, below = Dendrogram(by_size, np.arange(n - 1)), by_size[: n - m]
    branches = np.setdiff1d(by_size[n - m :], np.arange(2 * n - m, 2 * n - 1))
    branches = branches[np.argsort(tree.layout.starts[branches])]
    branch_of = np.empty(n, np.intp)
    branch_of[tree.leaf_order] = np.arange(m).repeat(tree.layout.sizes[branches])
    nodes = np.append(branches, np.arange(2 * n - m, 2 * n - 1))
    place_of = np.empty(2 * n - 1, np.intp)
    place_of[nodes] = np.arange(2 * m - 1)

    sizes, distances = tree.layout.sizes[branches], _branch_distances(graph, points, branch_of)
    gains = _triplet_gains(distances, sizes, branch_of[quadruplets])
    starts = place_of[by_size[n - m :]], average_linkage(-distances, sizes)
    moved = [np.vstack([below, nodes[regraft_by_triplets(start, gains)]]) for start in starts]
    judgments = Comparisons(quadruplets, np.ones(len(quadruplets), np.int8), None)
    return max(
        [children, *moved],
        key=lambda merges: share_agreeing(judgments, Dendrogram(merges, np.arange(n - 1))),
    )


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
    order = np.argsort(holds[m:].sum(axis=1), kind="stable")
    return np.append(np.arange(m), m + np.argsort(order))[links[order]]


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
    averaging, sizes = averaging_matrix(branch_of), np.bincount(branch_of)
    means = (averaging @ points).astype(np.float64)
    squares = averaging @ np.einsum("ij,ij->i", points, points)
    edges = (averaging @ graph @ averaging.T).toarray() * np.outer(sizes, sizes)
    visits = np.linalg.inv(np.diag(edges.sum(axis=1)) - _WALK_ON * edges)
    over_chance = visits * (1 - _WALK_ON) * edges.sum()
    return squares + squares[:, None] - 2 * means @ means.T - _GRAPH_WEIGHT * np.log1p(over_chance)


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


def _distinct_pairs(pairs: np.ndarray, n: int) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """Return the matrix that subtracts the rows of each distinct pair, and each judgment's two."""
    keys, numbers = np.unique(np.sort(pairs, axis=1) @ [n, 1], return_inverse=True)
    ends = np.column_stack(np.divmod(keys, n)).ravel()
    parts = np.tile([1.0, -1.0], len(keys)), ends, 2 * np.arange(len(keys) + 1)
    return sparse.csr_array(parts, (len(keys), n)), numbers[::2], numbers[1::2]
