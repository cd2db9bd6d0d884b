import numpy as np
import pytest
from scipy.cluster import hierarchy

from skhier import Dendrogram
from skhier._tree.assemble import merge_along_gaps, sort_merges
from tests.disk.naive_costs import depth
from tests.tree.trees import leaves_under, random_linkage


def branches(children):
    return list(map(frozenset, leaves_under(children)))[len(children) + 1 :]


@pytest.mark.parametrize("seed", range(5))
def test_sorting_restores_scipys_linkage_from_another_bottom_up_order(seed):
    n, linkage = 40, random_linkage(40, seed)
    by_size = np.argsort(linkage[:, 3], kind="stable")
    renumbered = np.append(np.arange(n), n + np.argsort(by_size))
    merges = sort_merges(renumbered[linkage[by_size, :2].astype(int)], linkage[by_size, 2])
    np.testing.assert_array_equal(Dendrogram(*merges[:2]).to_linkage(), linkage)


@pytest.mark.parametrize("seed", range(5))
def test_inversions_ties_and_negative_values_keep_the_shape(seed):
    linkage = random_linkage(40, seed)
    children = linkage[:, :2].astype(int)
    values = np.random.default_rng(seed).integers(-2, 9, 39).astype(float)
    merges = sort_merges(children, values)
    tree = Dendrogram(merges.children, merges.heights)

    raw = dict(zip(branches(children), values, strict=True))
    assert dict(zip(branches(tree.children), merges.values, strict=True)) == raw
    linkage[:, 2] = values.clip(0)
    raised = dict(zip(branches(children), hierarchy.maxdists(linkage), strict=True))
    expected = [raised[branch] for branch in branches(tree.children)]
    np.testing.assert_allclose(tree.heights, expected, atol=1e-12)


@pytest.mark.parametrize("n", [2, 3, 60])
def test_merging_along_gaps_is_single_linkage_on_a_line(n):
    points = np.random.default_rng(n).normal(size=n)
    order = np.argsort(points)
    children = merge_along_gaps(order, np.diff(points[order]))
    expected = hierarchy.linkage(points[:, None], "single")
    np.testing.assert_array_equal(np.sort(children, axis=1), expected[:, :2])
    assert leaves_under(children)[-1] == order.tolist()


@pytest.mark.parametrize("n", [2, 8, 9, 1500])
def test_equal_gaps_merge_in_balanced_order(n):
    assert depth(merge_along_gaps(np.arange(n), np.zeros(n - 1))) == np.ceil(np.log2(n))


def test_runs_of_ties_stay_shallow_enough_for_scipy_to_draw():
    gaps = np.zeros(2999)
    gaps[[700, 2200]] = 1, 2
    merges = sort_merges(merge_along_gaps(np.arange(3000), gaps), np.sort(gaps))
    tree = Dendrogram(merges.children, merges.heights)
    assert np.bincount(tree.cut(3)).tolist() == [701, 1500, 799]
    assert hierarchy.dendrogram(tree.to_linkage(), no_plot=True)["leaves"] == list(range(3000))
