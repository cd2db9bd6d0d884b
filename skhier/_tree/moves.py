"""Local moves that lower Dasgupta's cost of a small tree.

The m leaves stand for groups of rows: ``sizes`` counts each group's rows, and ``weights`` is the
symmetric (m, m) array of summed similarities between groups. The cost (Dasgupta, 2016,
https://arxiv.org/abs/1510.05043) is the sum over merges of ``size * cut``: the rows under the
merge, times the weight between its two children.
"""

import numpy as np

from .._jit import kernel
from .assemble import balance_ties
from .merges import lay_out_leaves, reorder_merges, sum_from_leaves

# A smaller gain, as a share of a part's own cost, is rounding, and would unbalance ties.
LEAST_GAIN = 1e-6


def regraft(
    children: np.ndarray, weights: np.ndarray, sizes: np.ndarray, most_sweeps: int
) -> np.ndarray:
    """Cut off each subtree in turn and put it back where it costs least, in O(m^2) a sweep.

    This is subtree pruning and regrafting. Let the branch have r rows, and let pull(v) be the
    weight between it and the leaves of node v. As the sibling of v, it adds to the cost::

        (size(v) + r) pull(v) + sum over ancestors a of v: r cut(a) + (size(a) + r) pull(o)

    where o is the child of a that does not hold v. The sum is the toll of v, and one pass down
    the tree gives it for all nodes.
    """
    m = len(sizes)
    links, parent = np.array(children, np.intp, order="C"), np.full(2 * m - 1, -1)
    parent[links] = np.arange(m, 2 * m - 1)[:, None]
    size, cut = _sizes_and_cuts(links, weights, sizes)
    merges, scratch = np.empty(m - 1, np.intp), (np.empty_like(parent), *np.empty((2, 2 * m - 1)))
    _sweep(links, parent, merges, size, cut, np.ascontiguousarray(weights), scratch, most_sweeps)
    return reorder_merges(links, merges[::-1] - m)


def merge_costs(children: np.ndarray, weights: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return each merge's share of the cost: its rows times the weight between its children."""
    size, cut = _sizes_and_cuts(children, weights, sizes)
    return (size * cut)[len(sizes) :]


def balance_if_free(children: np.ndarray, weights: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Undo the chains that moves leave among interchangeable leaves, if that costs nothing."""
    size, cut = _sizes_and_cuts(children, weights, sizes)
    mean_similarities = cut[len(sizes) :] / size[children].prod(axis=1)
    balanced, _ = balance_ties(children, mean_similarities.astype(np.float32))
    is_free = merge_costs(balanced, weights, sizes).sum() <= (1 + 1e-9) * (size @ cut)
    return balanced if is_free else children


def _sizes_and_cuts(
    children: np.ndarray, weights: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows under each node, and the weight between its children."""
    m = len(sizes)
    order, starts, counts, _ = lay_out_leaves(children)
    in_order = weights[order][:, order]
    spans = list(map(slice, starts.tolist(), (starts + counts).tolist()))
    cuts = [in_order[spans[a], spans[b]].sum(dtype=np.float64) for a, b in children.tolist()]
    return sum_from_leaves(children, np.pad(sizes, (0, m - 1))), np.pad(cuts, (m, 0))


@kernel
def _sweep(
    links: np.ndarray,
    parent: np.ndarray,
    merges: np.ndarray,
    size: np.ndarray,
    cut: np.ndarray,
    weights: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    most_sweeps: int,
) -> None:
    """Move branches in place. Node m + i has the children ``links[i]``, in no order of merges."""
    stack, pull, toll = scratch
    m = len(weights)
    root = 2 * m - 2
    _list_merges(links, root, stack, merges)
    for _ in range(most_sweeps):
        moved = False
        for branch in range(2 * m - 1):
            if branch == root:
                continue
            joint = parent[branch]
            home = links[joint - m, 0] + links[joint - m, 1] - branch
            _pull_on_nodes(links, merges, weights, branch, stack, pull, toll)
            _account(links, parent, size, cut, pull, branch, -1.0)
            _add_tolls(links, merges, size, cut, pull, size[branch], toll)
            toll[joint] = np.inf
            target = _cheapest_place(size, pull, toll, branch, home)
            if target != home:
                root = _replace_child(links, parent, joint, home, root)
                root = _replace_child(links, parent, target, joint, root)
                links[joint - m, 0], links[joint - m, 1] = target, branch
                parent[target], size[joint], cut[joint] = joint, size[target], 0.0
                _list_merges(links, root, stack, merges)
                moved = True
            _account(links, parent, size, cut, pull, branch, 1.0)
        if not moved:
            break


@kernel
def _list_merges(links: np.ndarray, root: int, stack: np.ndarray, merges: np.ndarray) -> None:
    """Fill ``merges`` with the nodes that are not leaves, in pre-order."""
    m = len(links) + 1
    stack[0], top = root, 0
    for position in range(m - 1):
        node = merges[position] = stack[top]
        top -= 1
        for side in range(1, -1, -1):
            if links[node - m, side] >= m:
                top += 1
                stack[top] = links[node - m, side]


@kernel
def _pull_on_nodes(
    links: np.ndarray,
    merges: np.ndarray,
    weights: np.ndarray,
    branch: int,
    inside: np.ndarray,
    pull: np.ndarray,
    toll: np.ndarray,
) -> None:
    """Set ``pull`` to the weight between ``branch`` and each node's other leaves.

    ``toll`` is cleared, and set to infinity inside the branch, where it cannot go.
    """
    m = len(weights)
    for node in range(len(pull)):
        pull[node] = toll[node] = 0.0
    inside[0], n_inside, n_done = branch, 1, 0
    while n_done < n_inside:
        node, n_done = inside[n_done], n_done + 1
        if node >= m:
            inside[n_inside], inside[n_inside + 1] = links[node - m, 0], links[node - m, 1]
            n_inside += 2
        else:
            for leaf in range(m):
                pull[leaf] += weights[node, leaf]
    for place in range(n_inside):
        pull[inside[place]], toll[inside[place]] = 0.0, np.inf
    for place in range(m - 2, -1, -1):
        node = merges[place]
        pull[node] = pull[links[node - m, 0]] + pull[links[node - m, 1]]


@kernel
def _account(
    links: np.ndarray,
    parent: np.ndarray,
    size: np.ndarray,
    cut: np.ndarray,
    pull: np.ndarray,
    branch: int,
    sign: float,
) -> None:
    """Add ``branch`` to its ancestors' sizes and cuts, or take it out."""
    m = len(links) + 1
    node = branch
    while parent[node] >= 0:
        above = parent[node]
        size[above] += sign * size[branch]
        cut[above] += sign * pull[links[above - m, 0] + links[above - m, 1] - node]
        node = above


@kernel
def _add_tolls(
    links: np.ndarray,
    merges: np.ndarray,
    size: np.ndarray,
    cut: np.ndarray,
    pull: np.ndarray,
    rows: float,
    toll: np.ndarray,
) -> None:
    """Add what the merges above each node charge for letting a branch of ``rows`` through."""
    m = len(links) + 1
    for node in merges:
        left, right = links[node - m, 0], links[node - m, 1]
        through, grown = toll[node] + rows * cut[node], size[node] + rows
        toll[left] += through + grown * pull[right]
        toll[right] += through + grown * pull[left]


@kernel
def _cheapest_place(
    size: np.ndarray, pull: np.ndarray, toll: np.ndarray, branch: int, home: int
) -> int:
    """Return the node whose sibling ``branch`` should be: ``home``, unless another is better."""
    rows = size[branch]
    best, least = home, toll[home] + (size[home] + rows) * pull[home]
    least -= LEAST_GAIN * abs(least)
    for node in range(len(size)):
        price = toll[node] + (size[node] + rows) * pull[node]
        if price < least:
            best, least = node, price
    return best


@kernel
def _replace_child(links: np.ndarray, parent: np.ndarray, old: int, new: int, root: int) -> int:
    """Hang ``new`` where ``old`` hangs, and return the root."""
    above = parent[new] = parent[old]
    if above < 0:
        return new
    row = above - len(links) - 1
    links[row, 0 if links[row, 0] == old else 1] = new
    return root
