"""Gather the supported splits into a few nested levels of groups."""

import heapq
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from .splits import Splits
from .sums import indicator

_MOST_LEVELS = 5  # with depth="auto"; more are hard to read
# A level is added where the splits above it are this many times as strong as those below, or
# where a level would multiply the number of groups by more than the most. None multiplies it by
# less than the least. Lower values of any of the three give more levels.
_CLEAR_GAP = 1.8
_LEAST_GROWTH, _MOST_GROWTH = 1.25, 4


class Nesting(NamedTuple):
    """The groups, each listed before its subgroups and from left to right."""

    paths: list[str]
    nodes: np.ndarray  # (n_groups,)
    parents: np.ndarray  # (n_groups,) -1 at the first level
    chains: np.ndarray  # (n_finest, depth) the group that holds each finest group at each level

    @property
    def members(self) -> np.ndarray:
        """Whether each group holds each finest group."""
        return (self.chains == np.arange(len(self.paths))[:, None, None]).any(axis=2)

    @property
    def first_levels(self) -> np.ndarray:
        """The first column of ``chains`` in which each group appears."""
        return np.unique(self.chains, return_index=True)[1] % self.chains.shape[1]


def nest_groups(splits: Splits, points: np.ndarray, depth: int | None = None) -> Nesting:
    """Arrange the ends of the splits in ``depth`` levels, or in as many as their strengths show."""
    strengths = _pool_strengths(_measure_strengths(splits, points), splits.parents)
    limits = _choose_limits(np.sort(strengths)[::-1], depth)
    split_levels = (strengths[:, None] < limits).sum(axis=1)
    holders = []  # at each level, the node that holds each finest group
    for level in range(depth or len(limits) + 1):
        ends = splits.select(split_levels <= level).ends
        holders.append(ends[splits.ends_under(ends).argmax(axis=0)])
    numbers, nodes = pd.factorize(np.column_stack(holders).ravel())
    chains, parents = numbers.reshape(-1, len(holders)), np.full(len(nodes), -1)
    is_split = chains[:, 1:] != chains[:, :-1]
    parents[chains[:, 1:][is_split]] = chains[:, :-1][is_split]
    return Nesting(_write_paths(parents), nodes, parents, chains)


def _write_paths(parents: np.ndarray) -> list[str]:
    paths: list[str] = []
    n_children: Counter[int] = Counter()
    for parent in parents:
        n_children[parent] += 1
        above = f"{paths[parent]}." if parent >= 0 else ""
        paths.append(f"{above}{n_children[parent]}")
    return paths


def _measure_strengths(splits: Splits, points: np.ndarray) -> np.ndarray:
    """Return ``log(d^2 sqrt(size / rank))`` for each split, whose sides' means are ``d`` apart.

    Ward's full weight on size would halve a large lineage before it parted two small ones. The
    rank of the split among the tree's merges, from the top, adds what the estimator has learned.
    """
    tree, holds = splits.tree, splits.ends_under(splits.sides.ravel())
    counts = holds @ tree.layout.sizes[splits.ends]
    means = holds @ (indicator(splits.labels, len(splits.ends)) @ points) / counts[:, None]
    squares = ((means[::2] - means[1::2]) ** 2).sum(axis=1)
    merges = tree.lowest_common_ancestors(*tree.leaf_order[tree.layout.starts[splits.sides.T]])
    ranks = tree.n_leaves - 1 - merges
    return np.log(squares.clip(1e-12) / np.sqrt(ranks / counts[::2] + ranks / counts[1::2]))


def _pool_strengths(strengths: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Average each split with stronger ones below it, until none is stronger than its parent.

    This is isotonic regression on a tree, as in the weakest-link pruning of decision trees.
    """
    means, counts = strengths.copy(), np.ones(len(strengths))
    heaps: list[list[tuple[float, int]]] = [[] for _ in range(len(strengths) + 1)]
    for split in reversed(range(len(strengths))):
        below = heaps[split]
        while below and -below[0][0] > means[split]:
            other = heapq.heappop(below)[1]
            counts[split] += counts[other]
            means[split] += (means[other] - means[split]) * counts[other] / counts[split]
        for entry in [*below, (-means[split], split)]:
            heapq.heappush(heaps[parents[split]], entry)
    for split in range(1, len(means)):
        means[split] = min(means[split], means[parents[split]])
    return means


def _choose_limits(falling: np.ndarray, depth: int | None) -> np.ndarray:
    """Return the weakest strength in each level but the last.

    Levels are added one at a time, at the widest gap in strength, with a preference for numbers
    of groups far from those that are levels already.
    """
    counts, gaps = np.arange(2, len(falling) + 1), -np.diff(falling)
    chosen = np.array([1, len(falling) + 1])
    while len(counts) and len(chosen) <= (depth or _MOST_LEVELS):
        above = np.searchsorted(chosen, counts)
        finer, coarser = chosen[above], chosen[above - 1]
        growth = np.minimum(finer / counts, counts / coarser)
        merits = gaps * np.log(growth) ** 2
        if depth is None:
            is_crowded = finer > _MOST_GROWTH * np.maximum(coarser, 2)
            merits *= (is_crowded | (gaps > np.log(_CLEAR_GAP))) & (growth >= _LEAST_GROWTH)
        if merits.max() <= 0:
            break
        chosen = np.sort(np.append(chosen, counts[merits.argmax()]))
    return falling[chosen[1:-1] - 2]
