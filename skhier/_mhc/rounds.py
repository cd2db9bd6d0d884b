"""Rounds in which every cluster links to its nearest, and the binary tree that they define."""

import numpy as np

from .._jit import light_kernel
from .._progress import track
from .._tree.assemble import SortedMerges, balance_ties, follow_to_ends, sort_merges
from .directions import Polar, add_rows, nearest_fused


def link_in_rounds(
    polars: list[Polar], rng: np.random.Generator, verbose: bool
) -> tuple[SortedMerges, np.ndarray]:
    """Link each cluster to its nearest and merge what is connected, until one cluster is left.

    A round's links become binary merges, shortest first and equal ones in balanced order. Returns
    the tree and the levels, where ``levels[:, -1 - t]`` is the cut at height ``t + 1``.
    """
    n = len(polars[0].log_lengths)
    children, nodes, labels = np.empty((n - 1, 2), np.intp), np.arange(n), np.arange(n)
    levels, lengths = [], []
    # Each round at least halves the clusters.
    for _ in track(range(n.bit_length() - 1), "linking", verbose):
        if len(nodes) == 1:
            continue
        partners, distances = _nearest_others(polars, rng)
        groups, nodes, used = _merge_linked(partners, distances, nodes, children)
        polars = [add_rows(polar, np.arange(len(groups)), groups, len(nodes)) for polar in polars]
        labels = groups[labels]
        levels.append(labels)
        lengths.append(distances[used])
    return _assemble(children, lengths), np.column_stack(levels[::-1])


def _nearest_others(polars: list[Polar], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    indices, distances = nearest_fused([polar.directions for polar in polars], 2, None, rng)
    rows = np.arange(len(indices))
    place = (indices[:, 0] == rows).astype(np.intp)
    return indices[rows, place], _round_to_ties(distances[rows, place])


def _round_to_ties(values: np.ndarray) -> np.ndarray:
    """Keep 12 significant digits, so that values which only rounding has parted are equal."""
    fractions, exponents = np.frexp(values)
    return np.ldexp(np.round(fractions * 2.0**40), exponents - 40)


def _assemble(children: np.ndarray, lengths: list[np.ndarray]) -> SortedMerges:
    """Distances can fall from round to round, so heights count rounds and ranks instead."""
    heights = [t + np.arange(1, len(links) + 1) / len(links) for t, links in enumerate(lengths)]
    # Equal links of one round share the height of the first, which marks them as a tie.
    tied = [h[np.searchsorted(links, links)] for h, links in zip(heights, lengths, strict=True)]
    balanced = sort_merges(*balance_ties(children, np.concatenate(tied))).children
    return SortedMerges(balanced, np.concatenate(heights), np.concatenate(lengths))


def _merge_linked(
    partners: np.ndarray, distances: np.ndarray, nodes: np.ndarray, children: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Write a merge to ``children`` for each link that closes no cycle, as Kruskal's method does.

    Returns each cluster's group, numbered by first member, each group's node, and the links used.
    """
    order, firsts = np.argsort(distances, stable=True), np.arange(len(nodes))
    is_used = np.zeros(len(nodes), bool)
    _apply_links(order, partners, firsts, nodes, children, is_used)
    kept, groups = np.unique(follow_to_ends(firsts), return_inverse=True)
    return groups, nodes[kept], order[is_used[order]]


@light_kernel
def _apply_links(
    order: np.ndarray,
    partners: np.ndarray,
    firsts: np.ndarray,
    nodes: np.ndarray,
    children: np.ndarray,
    is_used: np.ndarray,
) -> None:
    """Union-find, in which ``firsts`` leads from each cluster to the first member of its group."""
    n = len(children) + 1
    row = n - len(nodes)
    for link in order:
        ours, theirs = link, partners[link]
        while firsts[ours] != ours or firsts[theirs] != theirs:
            firsts[ours], firsts[theirs] = firsts[firsts[ours]], firsts[firsts[theirs]]
            ours, theirs = firsts[ours], firsts[theirs]
        if ours != theirs:
            first, second = (ours, theirs) if ours < theirs else (theirs, ours)
            children[row, 0], children[row, 1] = nodes[first], nodes[second]
            firsts[second], nodes[first], is_used[link] = first, n + row, True
            row += 1
