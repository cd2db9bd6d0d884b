"""The top of a tree as a small tree of its own, whose leaves are whole branches."""

from typing import NamedTuple

import numpy as np

from .merges import count_leaves, lay_out_leaves, reorder_merges


class TruncatedTree(NamedTuple):
    """The top merges of a tree, and the m branches that hang from them."""

    children: np.ndarray  # (m - 1, 2) the tree over the branches
    branch_of: np.ndarray  # (n,) each leaf's branch
    sizes: np.ndarray  # (m,) leaves in each branch
    roots: np.ndarray  # (m,) each branch's node in ``lower``'s numbering
    lower: np.ndarray  # (n - m, 2) the merges inside the branches

    def with_top(self, top: np.ndarray) -> np.ndarray:
        """Return the whole tree's children, with ``top`` as the tree over the branches."""
        n, m = len(self.branch_of), len(self.roots)
        nodes = np.concatenate([self.roots, np.arange(2 * n - m, 2 * n - 1)])
        return np.concatenate([self.lower, nodes[top]])


def truncate_tree(children: np.ndarray, most_branches: int) -> TruncatedTree:
    """Undo the largest merges until there are ``most_branches`` branches, or only leaves."""
    sizes = count_leaves(children)[len(children) + 1 :]
    return undo_merges(reorder_merges(children, np.argsort(sizes, kind="stable")), most_branches)


def undo_merges(children: np.ndarray, most_branches: int) -> TruncatedTree:
    """Undo the last merges until there are ``most_branches`` branches, or only leaves."""
    n = len(children) + 1
    m = min(n, most_branches)
    _, starts, sizes, _ = lay_out_leaves(children)
    lower, upper = children[: n - m], children[n - m :]
    roots = upper[upper < 2 * n - m]
    roots = roots[np.argsort(starts[roots])]
    renumbered = np.arange(2 * n - 1) - 2 * (n - m)
    renumbered[roots] = np.arange(m)
    branch_of = np.repeat(np.arange(m), sizes[roots])[starts[:n]]
    return TruncatedTree(renumbered[upper], branch_of, sizes[roots], roots, lower)
