"""Trees as plain sets of leaves, for brute-force twins."""

import numpy as np


def random_children(n, rng):
    roots, children = list(range(n)), []
    for node in range(n, 2 * n - 1):
        children.append([roots.pop(rng.integers(len(roots))) for _ in range(2)])
        roots.append(node)
    return np.array(children)


def chain_children(n):
    return np.column_stack([np.r_[0, np.arange(n, 2 * n - 2)], np.arange(1, n)])


def branches(children):
    """The leaves under each merge."""
    n = len(children) + 1
    nodes = [frozenset([leaf]) for leaf in range(n)]
    for left, right in children:
        nodes.append(nodes[left] | nodes[right])
    return nodes[n:]


def ancestor(all_branches, i, j):
    return next(branch for branch in all_branches if i in branch and j in branch)
