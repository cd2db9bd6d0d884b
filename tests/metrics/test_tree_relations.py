from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.cluster.hierarchy import linkage

from skhier import Views, dendrogram_purity_score
from skhier._base.cohesion import neighbor_cohesion, walk_neighbors
from skhier._tree.convert import as_dendrogram
from skhier._tree.overlaps import best_overlaps
from tests.input.checked import check_views
from tests.metrics.naive_trees import ancestor, branches, chain_children, random_children


@pytest.mark.parametrize("n", [2, 3, 17, 33])
def test_best_overlaps_match_brute_force(n):
    rng = np.random.default_rng(n)
    trees = [chain_children(n), *(random_children(n, rng) for _ in range(4))]
    for first in trees:
        for second in trees:
            others = branches(second) + [{leaf} for leaf in range(n)]
            expected = [max(len(a & b) / len(a | b) for b in others) for a in branches(first)]
            found = best_overlaps(as_dendrogram(first), as_dendrogram(second))
            np.testing.assert_allclose(found, expected)


def test_rows_meet_in_the_induced_tree_where_their_leaves_do():
    rng = np.random.default_rng(0)
    children, leaves = random_children(20, rng), rng.integers(20, size=30)
    fitted, induced = (
        branches(children),
        branches(as_dendrogram(children).induced_tree(leaves).children),
    )
    for i, j in combinations(range(30), 2):
        if leaves[i] == leaves[j]:
            assert set(leaves[list(ancestor(induced, i, j))]) == {leaves[i]}
        else:
            under = np.isin(leaves, list(ancestor(fitted, leaves[i], leaves[j])))
            assert ancestor(induced, i, j) == set(np.flatnonzero(under))


def test_rows_at_one_leaf_do_not_give_away_sorted_labels():
    induced = as_dendrogram([[0, 1]]).induced_tree(np.zeros(200, int))
    assert dendrogram_purity_score(np.arange(200) // 100, induced) < 0.55


def cohesion(views, tree):
    return neighbor_cohesion(walk_neighbors(views), tree)


def test_cohesion_by_hand():
    # Each row has one neighbour: 0-1, 1-0, 2-1, 3-2. Walks of two steps join 0 with 2, by weights
    # 1/3 and 1/3, and 1 with 3, by 1/6 and 1/2.
    views = Views([np.array([[-4.0], [-3], [-0.5], [6]])])
    chain = as_dendrogram([[0, 2], [4, 1], [5, 3]])
    assert cohesion(views, chain) == pytest.approx(1 - (np.sqrt(2 / 4) + 1) / 2)


@pytest.mark.parametrize("density", [0.05, 1])
def test_cohesion_ignores_storage_scale_and_empty_views(density):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 200)) * (rng.random((60, 200)) < density)
    tree = as_dendrogram(linkage(X, "average", "cosine"))
    expected = cohesion(Views([X]), tree)
    assert expected > cohesion(Views([X]), as_dendrogram(random_children(60, rng)))
    empty = [np.zeros((60, 2)), np.ones((60, 5)), np.full((60, 3), np.nan)]
    for views in ([sparse.csr_array(X)], [X * 1e300], [X * 1e-300], [X, *empty]):
        assert cohesion(check_views(views), tree) == pytest.approx(expected)
