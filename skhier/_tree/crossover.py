"""The best of two trees over the same leaves, part by part."""

from collections import defaultdict

import numpy as np

from .moves import LEAST_GAIN, merge_costs


def keep_cheaper_parts(
    tree: np.ndarray, rival: np.ndarray, weights: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Return ``tree``, with ``rival``'s merges wherever those cost less.

    The groups that both trees contain cut them into matching parts whose costs are independent,
    so the result costs no more than either tree. ``weights`` and ``sizes`` are as in ``moves``.
    """
    m = len(sizes)
    shared = set(_leaf_sets(tree)) & set(_leaf_sets(rival))
    (merges, costs), (rival_merges, rival_costs) = (
        _cut_into_parts(children, shared, merge_costs(children, weights, sizes))
        for children in (tree, rival)
    )
    kept = []
    for part, cost in costs.items():
        is_cheaper = rival_costs[part] < cost - LEAST_GAIN * abs(cost)
        kept += rival_merges[part] if is_cheaper else merges[part]
    kept.sort(key=lambda pair: (pair[0] | pair[1]).bit_count())
    node_of = {1 << leaf: leaf for leaf in range(m)}
    node_of.update((left | right, m + row) for row, (left, right) in enumerate(kept))
    return np.array([(node_of[left], node_of[right]) for left, right in kept], np.intp)


def _cut_into_parts(children: np.ndarray, tops: set[int], prices: np.ndarray) -> tuple[dict, dict]:
    """Return the merges of each part and their cost, by the set of leaves at the part's top."""
    merges, costs = defaultdict(list), defaultdict[int, float](float)
    sets = _leaf_sets(children)
    part_of = list(sets)
    for row, (left, right) in reversed(list(enumerate(children.tolist()))):
        part = part_of[len(children) + 1 + row]
        merges[part].append((sets[left], sets[right]))
        costs[part] += prices[row]
        for child in (left, right):
            if sets[child] not in tops:
                part_of[child] = part
    return merges, costs


def _leaf_sets(children: np.ndarray) -> list[int]:
    """Each node's leaves, as the bits of an integer."""
    sets = [1 << leaf for leaf in range(len(children) + 1)]
    for left, right in children.tolist():
        sets.append(sets[left] | sets[right])
    return sets
