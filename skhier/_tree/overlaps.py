"""How well each branch of one tree reappears in another."""

import numpy as np

from .._jit import kernel
from .dendrogram import Dendrogram


def best_overlaps(tree: Dendrogram, other: Dendrogram) -> np.ndarray:
    """Return, for each merge of ``tree``, its largest Jaccard index with a branch of ``other``.

    The time is the sum of the sizes of the branches: O(n log n) if ``tree`` is balanced, and
    O(n^2) for a chain.
    """
    n = tree.n_leaves
    own, theirs = tree.layout, other.layout
    # A branch is larger than any below it, so the largest size in a run of gaps is that of the
    # branch where the run's two ends meet.
    largest = _tabulate_maxima(other.sizes[theirs.gaps].astype(np.int32))
    starts = own.starts[n:]
    middles = own.starts[tree.children[:, 1]]
    return _best_overlaps(theirs.starts[own.order], starts, middles, starts + tree.sizes, largest)


def _tabulate_maxima(values: np.ndarray) -> np.ndarray:
    """Entry (level, p) is the maximum of the 2**level values from p on."""
    table = np.tile(values, (len(values).bit_length(), 1))
    for level in range(1, len(table)):
        half = 1 << (level - 1)
        table[level, :-half] = np.maximum(table[level - 1, :-half], table[level - 1, half:])
    return table


@kernel
def _best_overlaps(
    places: np.ndarray,
    starts: np.ndarray,
    middles: np.ndarray,
    stops: np.ndarray,
    largest: np.ndarray,
) -> np.ndarray:
    n = len(places)
    levels = np.zeros(n, np.intp)
    for span in range(2, n):
        levels[span] = levels[span // 2] + 1
    overlaps = np.empty(n - 1)
    open_sizes, open_firsts = np.empty(n, np.intp), np.empty(n, np.intp)
    for row in range(n - 1):
        members = places[starts[row] : stops[row]]
        _merge_sorted_halves(members, middles[row] - starts[row])
        count, depth = len(members), 0
        best = 1 / count
        # Only branches where two neighbouring members meet can be best. A stack holds those
        # that are still open, as the members are read from left to right.
        for member in range(count):
            size = n + 1
            if member + 1 < count:
                low, high = members[member], members[member + 1]
                level = levels[high - low]
                size = max(largest[level, low], largest[level, high - (1 << level)])
            first = member
            while depth > 0 and open_sizes[depth - 1] < size:
                depth -= 1
                first = open_firsts[depth]
                shared = member - first + 1
                best = max(best, shared / (count + open_sizes[depth] - shared))
            open_sizes[depth], open_firsts[depth] = size, first
            depth += 1
        overlaps[row] = best
    return overlaps


@kernel
def _merge_sorted_halves(values: np.ndarray, middle: int) -> None:
    head = values[:middle].copy()
    taken, tail = 0, middle
    for position in range(len(values)):
        if taken == middle:
            break
        if tail < len(values) and values[tail] < head[taken]:
            values[position] = values[tail]
            tail += 1
        else:
            values[position] = head[taken]
            taken += 1
