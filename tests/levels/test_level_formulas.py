from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.cluster.hierarchy import ward
from scipy.stats import entropy, power_divergence
from sklearn.isotonic import isotonic_regression
from sklearn.linear_model import Ridge
from sklearn.metrics import normalized_mutual_info_score

from skhier import Dendrogram
from skhier._levels import splits
from skhier._levels.choice import choose_cuts
from skhier._levels.communities import move_rows
from skhier._levels.gaps import _RIDGE, _dip_evidence, _discriminant_scores
from skhier._levels.sample import nearest_in_tree
from skhier._levels.strengths import _pool_strengths


def random_tree(n, seed):
    return Dendrogram.from_linkage(ward(np.random.default_rng(seed).normal(size=(n, 5))))


def test_a_dip_counts_and_a_slope_does_not():
    slope = np.sort(np.random.default_rng(0).exponential(size=5000))
    assert _dip_evidence(slope[:4000], slope[4000:]) < 10
    # 20 rows in one grid cell beside 10 empty ones: G = 2 * 20 * log(11).
    assert _dip_evidence(np.full(20, -1e-3), np.ones(20)) > 2 * 20 * np.log(11)


def test_dip_evidence_is_the_best_of_scipys_g_tests():
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=150), rng.normal(4, 1, 100)
    edges = np.median(left) + (np.median(right) - np.median(left)) * np.linspace(-0.5, 1.5, 25)
    cells = np.histogram(np.append(left, right), edges)[0]

    def best_g(dip, ends):
        pairs = [(window, dip) for window in combinations(ends, 2)]
        counts = np.array([[cells[a:b].sum() for a, b in pair] for pair in pairs])
        widths = np.diff(pairs)[:, :, 0]
        even = counts.sum(axis=1, keepdims=True) * widths / widths.sum(axis=1, keepdims=True)
        is_dip = counts[:, 1] < even[:, 1]
        return power_divergence(counts[is_dip], even[is_dip], axis=1, lambda_=0)[0].max(initial=0)

    dips = [(a, b) for a, b in combinations(range(6, 19), 2) if b - a > 1]
    found = [min(best_g(v, range(v[0] + 1)), best_g(v, range(v[1], 25))) for v in dips]
    assert _dip_evidence(left, right) == pytest.approx(max(found))


@pytest.mark.parametrize("seed", range(5))
def test_the_marked_splits_are_the_top_of_the_tree_that_is_worth_most(seed):
    rng, candidates = np.random.default_rng(seed), splits.find_candidates(random_tree(120, seed), 3)
    surplus = np.where(rng.random(len(candidates.sides)) < 0.3, rng.uniform(0, 8), -9)

    def best_top(split):
        below = [best_top(child) for child in np.flatnonzero(candidates.parents == split)]
        worth = max(surplus[split], -splits._TOLL) + sum(worth for worth, _ in below)
        return (worth, {split}.union(*(kept for _, kept in below))) if worth > 0 else (0, set())

    assert set(np.flatnonzero(splits.mark_gaps(candidates, surplus))) == best_top(0)[1]


@pytest.mark.parametrize("seed", range(5))
def test_one_level_is_the_cut_that_agrees_best_with_the_likely_cuts(seed):
    tree, lifetimes = random_tree(80, seed), np.random.default_rng(seed).exponential(size=12)
    cuts = [tree.cut(k) for k in range(2, 14)]
    chances = lifetimes * [entropy(np.bincount(cut)) for cut in cuts]
    expected = [[normalized_mutual_info_score(a, b) for a in cuts] @ chances for b in cuts]
    shares = tree.layout.sizes[tree.children[::-1][:12]] / 80
    assert choose_cuts(shares, lifetimes, 1, False).tolist() == [np.argmax(expected) + 1]


def test_each_leaf_finds_a_sampled_leaf_that_it_meets_first():
    tree, rows = random_tree(60, 0), np.arange(0, 60, 7)
    found = rows[nearest_in_tree(tree, rows)]
    for leaf in range(60):
        meetings = tree.lowest_common_ancestors(np.full(len(rows), leaf), rows)
        assert tree.lowest_common_ancestors([leaf], [found[leaf]]) == meetings.min()


@pytest.mark.parametrize("resolution", [0, 1, 3])
def test_rows_move_until_no_move_raises_the_modularity(resolution):
    rng = np.random.default_rng(0)
    weights = np.triu(rng.random((40, 40)) * (rng.random((40, 40)) < 0.2), 1)
    weights += weights.T
    gains = weights - resolution * np.outer(weights.sum(0), weights.sum(0)) / weights.sum()
    labels = np.arange(40) % 6
    for _ in range(10):
        labels = move_rows(sparse.csr_array(weights), labels, rng.permutation(40), resolution)
    np.fill_diagonal(gains, 0)
    for row in range(40):
        by_group = np.bincount(labels, gains[row])
        assert by_group[labels[row]] >= by_group[labels[weights[row] > 0]].max() - 1e-9


@pytest.mark.parametrize("width", [6, 40])
def test_discriminant_scores_are_those_of_refits_without_the_row(width):
    rows, sides = np.random.default_rng(0).normal(size=(15, width)), np.arange(15) >= 6
    ridge, expected = _RIDGE * ((rows - rows.mean(axis=0)) ** 2).sum() / min(15, width), []
    for row in range(15):
        others = np.arange(15) != row
        expected += [*Ridge(ridge).fit(rows[others], sides[others]).predict(rows[[row]])]
    np.testing.assert_allclose(_discriminant_scores(rows, 6)[0], expected, atol=1e-8)


def test_pooling_along_a_chain_is_isotonic_regression():
    strengths = np.random.default_rng(0).normal(size=30) - np.arange(30) / 10
    pooled = _pool_strengths(strengths, np.arange(30) - 1)
    np.testing.assert_allclose(pooled, isotonic_regression(strengths, increasing=False))
