"""Single and complete linkage by asking, with O(n^2) questions."""

import numpy as np

from .._progress import track
from .._tree.assemble import SortedMerges, balance_ties, sort_merges
from ._interview import Ask
from ._numbering import pair_up

_GONE = -1  # in place of a pair


def link_by_asking(ask: Ask, n: int, complete: bool, verbose: bool) -> SortedMerges:
    """Run the nearest-neighbour chain algorithm (Muellner, 2011, https://arxiv.org/abs/1109.2378).

    A merge's value is its rank among the merges.
    """
    # For any two clusters, the pair of objects that decides their linkage.
    deciding = pair_up(*np.indices((n, n), np.int32, sparse=True))
    np.fill_diagonal(deciding, _GONE)
    nodes, chain = np.arange(n), [0]
    children, merge_pairs = np.empty((n - 1, 2), np.intp), np.empty(n - 1, np.int32)
    for row in track(range(n - 1), "linkage", verbose):
        # Answers that contradict each other can lead back to any link, not only the last but one.
        while (nearest := _knock_out(ask, deciding[chain[-1]])) not in chain:
            chain.append(nearest)
        kept, dropped = sorted((nearest, chain[-1]))
        chain = chain[: chain.index(nearest)] or [kept]
        children[row], merge_pairs[row] = nodes[[kept, dropped]], deciding[kept, dropped]
        deciding[kept, dropped] = deciding[dropped, kept] = _GONE
        others = np.flatnonzero(deciding[kept] != _GONE)
        first, second = deciding[kept, others], deciding[dropped, others]
        union = np.where(_beats(ask, first, second) != complete, first, second)
        deciding[kept, others] = deciding[others, kept] = union
        deciding[dropped] = deciding[:, dropped] = _GONE
        nodes[kept] = n + row
    return sort_merges(*balance_ties(children, _count_closer(ask, merge_pairs)))


def _beats(ask: Ask, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether the first pair is closer. Ties follow one fixed order, or the chain could circle."""
    signs = ask(first, second)
    return (signs > 0) | ((signs == 0) & (first < second))


def _knock_out(ask: Ask, pairs: np.ndarray) -> int:
    """Return the place of the closest pair, with one batch per round.

    Empty places stay in the draw, so that a later search meets mostly matches already played.
    """
    places = np.arange(len(pairs))
    while len(places) > 1:
        winners, challengers = places[::2].copy(), places[1::2]
        first, second = pairs[winners[: len(challengers)]], pairs[challengers]
        upset, match = first == _GONE, (first != _GONE) & (second != _GONE)
        if match.any():
            upset[match] = _beats(ask, second[match], first[match])
        winners[: len(challengers)][upset] = challengers[upset]
        places = winners
    return int(places[0])


def _count_closer(ask: Ask, pairs: np.ndarray) -> np.ndarray:
    """Count the pairs closer than each, by a quicksort that asks one batch per depth."""
    ranks, unsettled = np.zeros(len(pairs), np.intp), np.arange(len(pairs))
    unsettled = unsettled[np.random.default_rng(0).permutation(len(pairs))]  # for fair pivots
    while len(unsettled):
        _, pivots, run = np.unique(ranks[unsettled], return_index=True, return_inverse=True)
        signs = ask(pairs[unsettled], pairs[unsettled[pivots[run]]])
        closer, not_farther = (np.bincount(run, side)[run] for side in (signs > 0, signs >= 0))
        ranks[unsettled] += np.select([signs == 0, signs < 0], [closer, not_farther]).astype(int)
        unsettled = unsettled[signs != 0]
    return ranks
