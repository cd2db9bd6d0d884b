import numpy as np
import pytest

from skhier._tree.branches import truncate_tree
from skhier._tree.checks import check_children
from skhier._tree.crossover import keep_cheaper_parts
from skhier._tree.moves import balance_if_free, merge_costs, regraft
from tests.disk.naive_costs import depth, groups, leaf_lists, naive_cost, symmetric
from tests.metrics.naive_trees import chain_children, random_children


def problem(n, seed):
    rng = np.random.default_rng(seed)
    return random_children(n, rng), symmetric(n, rng), rng.integers(1, 6, n)


def cost_of_groups(family, weights, sizes):
    pairs = zip(*np.triu_indices(len(sizes), 1), strict=True)
    rows = {group: sizes[list(group)].sum() for group in family}
    return sum(weights[i, j] * min(rows[g] for g in family if {i, j} <= g) for i, j in pairs)


def all_regrafts(children):
    family = groups(children)
    for branch in family:
        rest = {group - branch for group in family} - {frozenset()}
        for sibling in rest:
            grown = {group | branch if sibling < group else group for group in rest}
            yield grown | {sibling | branch} | {group for group in family if group <= branch}


@pytest.mark.parametrize("seed", range(12))
def test_regrafting_ends_where_no_move_helps(seed):
    tree, weights, sizes = problem(2 + seed, seed)
    moved = regraft(tree, weights, sizes, 100)
    check_children(moved)
    cost = naive_cost(weights, moved, sizes)
    assert merge_costs(moved, weights, sizes).sum() == pytest.approx(cost)
    assert cost <= naive_cost(weights, tree, sizes) + 1e-9
    best = min(cost_of_groups(family, weights, sizes) for family in all_regrafts(moved))
    assert cost == pytest.approx(best, rel=1e-5)


def test_each_tree_gives_its_better_half():
    weights = np.zeros((6, 6))
    weights[[0, 1, 3, 4], [1, 0, 4, 3]] = 1
    good_left = np.array([[0, 1], [6, 2], [3, 5], [8, 4], [7, 9]])
    good_right = np.array([[0, 2], [6, 1], [3, 4], [8, 5], [7, 9]])
    both = keep_cheaper_parts(good_left, good_right, weights, np.ones(6))
    assert naive_cost(weights, both) == 4


@pytest.mark.parametrize("seed", range(10))
def test_the_kept_parts_cost_no_more_than_either_tree(seed):
    start, weights, sizes = problem(25, seed)
    rivals = [regraft(start, weights + problem(25, s)[1], sizes, 1) for s in (20, 21)]
    kept = keep_cheaper_parts(*rivals, weights, sizes)
    check_children(kept)
    least = min(naive_cost(weights, rival, sizes) for rival in rivals)
    assert naive_cost(weights, kept, sizes) <= least + 1e-9


def test_a_chain_is_balanced_only_among_equals():
    assert depth(balance_if_free(chain_children(64), np.ones((64, 64)), np.ones(64))) == 6
    later = np.maximum.outer(np.arange(64), np.arange(64))
    assert depth(balance_if_free(chain_children(64), 1 / (1.0 + later), np.ones(64))) == 63


@pytest.mark.parametrize("most", [2, 7, 40, 99])
def test_the_truncated_tree_and_its_branches_make_up_the_tree(most):
    for tree in (random_children(40, np.random.default_rng(most)), chain_children(40)):
        truncated = truncate_tree(tree, most)
        whole = truncated.with_top(truncated.children)
        check_children(whole)
        assert groups(whole) == groups(tree)
        assert len(truncated.sizes) == min(most, 40)
        for branch, root in enumerate(truncated.roots):
            members = np.flatnonzero(truncated.branch_of == branch).tolist()
            assert sorted(leaf_lists(whole)[root]) == members
            assert truncated.sizes[branch] == len(members)
