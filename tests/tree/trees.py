"""Trees of known shapes, and names that trip up careless writers."""

import numpy as np
from scipy.cluster.hierarchy import linkage

from skhier import Dendrogram

AWKWARD_NAMES = [
    "<b>",
    "O'Neil (2)",
    "=1+1",
    "北京",
    "</script><script>window.broken = true</script>",
    'say "hi", twice',
    "snake_case",
    "a:b;[c]",
    "$x^2$ & \\frac",
    "<!--",
    " padded ",
    "007",
]


def random_linkage(n, seed=0, method="average"):
    return linkage(np.random.default_rng(seed).normal(size=(n, 3)), method)


def random_tree(n, seed=0, names=None):
    return Dendrogram.from_linkage(random_linkage(n, seed), names)


def chain(n):
    grown = np.append(0, np.arange(n, 2 * n - 2))
    return Dendrogram(np.column_stack([grown, np.arange(1, n)]), np.arange(1.0, n))


def balanced(n):
    return Dendrogram(np.arange(2 * n - 2).reshape(-1, 2), np.arange(1.0, n))


def leaves_under(children):
    """Every node's leaves from left to right, the slow and obvious way."""
    leaves = [[leaf] for leaf in range(len(children) + 1)]
    for left, right in children:
        leaves.append(leaves[left] + leaves[right])
    return leaves
