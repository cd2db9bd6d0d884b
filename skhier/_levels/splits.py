"""The splits of a tree that are large enough to count, and those that the data support."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._tree.dendrogram import Dendrogram
from .gaps import gap_evidence
from .sample import Sample
from .structure import FEWEST_TESTED, has_structure

# What a split without evidence costs the splits below it, which makes up for their number. Higher
# overlooks more groups that hang deep in a cloud.
_TOLL = 1.5
# After this many ever weaker splits in a row without a gap, no more are tested.
_PATIENCE = 30
# In a smaller branch the test for structure misses most kinds, and is not repeated.
_FEWEST_RETESTED = 60


@dataclass(frozen=True)
class Splits:
    """Splits of a tree, each listed before those below it."""

    tree: Dendrogram
    sides: np.ndarray  # (m, 2) the two nodes that it parts
    tops: np.ndarray  # (m,) the side of the split above, or the root, in which it lies
    parents: np.ndarray  # (m,) the split above, or -1

    @cached_property
    def ends(self) -> np.ndarray:
        """The nodes that these splits leave unsplit, from left to right."""
        nodes = np.setdiff1d(np.append(self.sides, 2 * self.tree.n_leaves - 2), self.tops)
        return nodes[np.argsort(self.tree.layout.starts[nodes])]

    @cached_property
    def labels(self) -> np.ndarray:
        """The number of the end that holds each leaf, or -1 in a branch too small to count."""
        labels = np.full(self.tree.n_leaves, -1)
        for number, node in enumerate(self.ends):
            labels[self.tree.leaves(node)] = number
        return labels

    def ends_under(self, nodes: np.ndarray) -> np.ndarray:
        """Return whether each of these nodes holds each end."""
        layout = self.tree.layout
        offsets = layout.starts[self.ends] - layout.starts[nodes, None]
        return (offsets >= 0) & (offsets < layout.sizes[nodes, None])

    def select(self, kept: np.ndarray) -> "Splits":
        """Return the marked splits, among which must be the parent of each."""
        numbers = np.append(np.cumsum(kept) - 1, -1)
        return Splits(self.tree, self.sides[kept], self.tops[kept], numbers[self.parents[kept]])


def find_candidates(tree: Dendrogram, min_size: int) -> Splits:
    """Return the merges with at least ``min_size`` leaves on both sides."""
    n, sizes = tree.n_leaves, tree.layout.sizes
    found: list[tuple[int, int, int, int]] = []
    waiting = [(2 * n - 2, 2 * n - 2, -1)]
    while waiting:
        node, top, parent = waiting.pop()
        if sizes[node] < 2 * min_size:
            continue
        left, right = tree.children[node - n]
        if min(sizes[left], sizes[right]) >= min_size:
            waiting += [(left, left, len(found)), (right, right, len(found))]
            found.append((left, right, top, parent))
        else:
            waiting.append((left if sizes[left] > sizes[right] else right, top, parent))
    table = np.array(found, np.intp).reshape(-1, 4)
    return Splits(tree, table[:, :2], table[:, 2], table[:, 3])


def weigh_gaps(
    splits: Splits, order: np.ndarray, sample: Sample, min_evidence: float
) -> np.ndarray:
    """Return each split's evidence for a gap, less ``min_evidence``.

    They are tested in ``order``, until gaps have ceased. The others get minus infinity.
    """
    tree, surplus, n_failed = splits.tree, np.full(len(order), -np.inf), 0
    points, jitter = sample.points[tree.leaf_order], sample.jitter[tree.leaf_order]
    starts, sizes = tree.layout.starts, tree.layout.sizes
    for split, (left, right) in zip(order, splits.sides[order], strict=True):
        rows = slice(starts[left], starts[right] + sizes[right])
        evidence = gap_evidence(points[rows], sizes[left], tree.n_leaves, jitter[rows])
        surplus[split] = evidence - min_evidence
        n_failed = 0 if surplus[split] > 0 else n_failed + 1
        if n_failed == _PATIENCE:
            break
    return surplus


def mark_gaps(splits: Splits, surplus: np.ndarray) -> np.ndarray:
    """Mark the top part of the tree whose summed ``surplus`` of evidence is highest.

    A split without a gap is kept if the splits below it pay its toll: two halves of a
    hundred distinct groups can look like one cloud.
    """
    worth = np.append(surplus.clip(-_TOLL), 0)  # the last entry stands for the parent -1
    for split in reversed(range(len(surplus))):
        worth[splits.parents[split]] += max(worth[split], 0)
    kept = np.append(worth[:-1] > 0, True)
    for split, parent in enumerate(splits.parents):
        kept[split] &= kept[parent]
    return kept[:-1]


def mark_continua(
    splits: Splits, settled: np.ndarray, wanted: np.ndarray, points: np.ndarray, min_evidence: float
) -> np.ndarray:
    """Mark the ``settled`` splits, and below them the ``wanted`` ones that cut some structure.

    A branch is tested again whenever it has halved, at half the bar, since structure is then
    likely. Once it is too small for that, it shares the verdict on the branch above.
    """
    tree, kept = splits.tree, np.append(settled, True)
    tested_sizes = np.full(len(kept), np.inf)
    for split in np.flatnonzero(wanted & ~settled):
        parent, rows = splits.parents[split], tree.leaves(splits.tops[split])
        if not kept[parent] or len(rows) < FEWEST_TESTED:
            continue
        if np.isinf(tested_sizes[parent]):
            tested_sizes[split], bar = len(rows), min_evidence
        elif _FEWEST_RETESTED <= len(rows) < tested_sizes[parent] / 2:
            tested_sizes[split], bar = len(rows), min_evidence / 2
        else:
            tested_sizes[split], kept[split] = tested_sizes[parent], True
            continue
        kept[split] = has_structure(points[rows], bar)
    return kept[:-1]
