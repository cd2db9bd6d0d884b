"""Queries on a tree that is only an array of children. Nothing here recurses: trees can be chains.

Leaves are nodes ``0 .. n-1``, and row ``t`` of ``children`` creates node ``n + t``.
"""

from typing import NamedTuple

import numpy as np

from .._jit import kernel, light_kernel


class LeafLayout(NamedTuple):
    """The leaves drawn left to right, where every node covers one run of positions."""

    order: np.ndarray  # (n,) the leaf at each position
    starts: np.ndarray  # (2n - 1,) each node's first position
    sizes: np.ndarray  # (2n - 1,) leaves under each node
    gaps: np.ndarray  # (n - 1,) the merge that joins positions p and p + 1

    def lowest_common_ancestors(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the merge at which each pair of leaves meets: the latest one between them."""
        positions = self.starts[: len(self.order)]
        a, b = positions[first], positions[second]
        return _range_maxima(self.gaps, np.minimum(a, b), np.maximum(a, b))


def lay_out_leaves(children: np.ndarray) -> LeafLayout:
    """Order the leaves with each first child on the left, as SciPy's ``leaves_list`` does."""
    n = len(children) + 1
    sizes = count_leaves(children)
    skipped = np.zeros(2 * n - 1)
    skipped[children[:, 1]] = sizes[children[:, 0]]
    starts = sum_from_root(children, skipped).astype(np.intp)
    order, gaps = np.empty(n, dtype=np.intp), np.empty(n - 1, dtype=np.intp)
    order[starts[:n]] = np.arange(n)
    gaps[starts[children[:, 1]] - 1] = np.arange(n - 1)
    return LeafLayout(order, starts, sizes, gaps)


def count_leaves(children: np.ndarray) -> np.ndarray:
    """Return the number of leaves under each node."""
    n = len(children) + 1
    return sum_from_leaves(children, np.arange(2 * n - 1) < n).astype(np.intp)


def count_pairs(children: np.ndarray) -> np.ndarray:
    """Return the number of pairs of leaves that each merge joins."""
    return count_leaves(children)[children].prod(axis=1)


def sum_from_leaves(children: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Given a value per node, return the sum over each node and all its descendants."""
    sums = values.astype(np.float64)
    _add_children(as_kernel_input(children), sums)
    return sums


def sum_from_root(children: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Given a value per node, return the sum over each node and all its ancestors."""
    sums = values.astype(np.float64)
    _add_parents(as_kernel_input(children), sums)
    return sums


def reorder_merges(children: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Return the same tree with its merges in this order, and its nodes numbered to match."""
    n = len(children) + 1
    renumbered = np.arange(2 * n - 1)
    renumbered[n + order] = np.arange(n, 2 * n - 1)
    return renumbered[children[order]]


def as_kernel_input(children: np.ndarray) -> np.ndarray:
    """Return ``children`` in the one type and memory order for which kernels are compiled."""
    return np.require(children, np.intp, ["C", "W"])


def strictly_increasing(values: np.ndarray) -> np.ndarray:
    """The least non-negative, strictly increasing sequence at or above ``values``."""
    # Non-negative doubles sort like their bit patterns, where +1 is one nextafter step.
    bits = np.where(values > 0, values, 0.0).astype(np.float64).view(np.int64)
    steps = np.arange(len(bits))
    return (np.maximum.accumulate(bits - steps) + steps).view(np.float64)


def number_by_first_row(labels: np.ndarray) -> np.ndarray:
    """Renumber groups 0, 1, ... in the order of their first rows."""
    _, first_rows, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_rows))[inverse]


@light_kernel
def _add_children(children: np.ndarray, sums: np.ndarray) -> None:
    n = len(children) + 1
    for row in range(n - 1):
        sums[n + row] += sums[children[row, 0]] + sums[children[row, 1]]


@light_kernel
def _add_parents(children: np.ndarray, sums: np.ndarray) -> None:
    n = len(children) + 1
    for row in range(n - 2, -1, -1):
        sums[children[row, 0]] += sums[n + row]
        sums[children[row, 1]] += sums[n + row]


@kernel
def _range_maxima(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return the largest of ``values[start:stop]`` for each range, or -1, by a segment tree."""
    n = len(values)
    segments = np.empty(2 * n, np.intp)
    for position in range(n):
        segments[n + position] = values[position]
    for segment in range(n - 1, 0, -1):
        segments[segment] = max(segments[2 * segment], segments[2 * segment + 1])
    maxima = np.empty(len(starts), np.intp)
    for query in range(len(starts)):
        low, high, best = starts[query] + n, stops[query] + n, -1
        while low < high:
            if low & 1:
                best = max(best, segments[low])
            if high & 1:
                best = max(best, segments[high - 1])
            low, high = (low + 1) >> 1, high >> 1
        maxima[query] = best
    return maxima
