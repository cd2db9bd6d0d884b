import numpy as np
import pytest
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import squareform

from skhier import Dendrogram
from skhier._taxonomy.branches import extend_tree, gather_groups, reorder_leaves
from skhier._taxonomy.groups import nest_levels


def random_tree(seed, n=60, has_ties=False):
    rng = np.random.default_rng(seed)
    points = rng.integers(2, size=(n, 2)) * 1.0 if has_ties else rng.normal(size=(n, 3))
    tree = Dendrogram.from_linkage(linkage(points, "average"))
    return Dendrogram(tree.children, tree.heights, None, ["v"], rng.random((n - 1, 1))), points


def meetings(tree):
    return squareform(cophenet(tree.to_linkage()))


def test_a_tree_whose_branches_are_the_groups_is_kept():
    tree = random_tree(0)[0]
    assert gather_groups(tree, nest_levels(tree.cut([3, 20, 60])))[0] is tree


@pytest.mark.parametrize("has_ties", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_any_groups_become_branches_whose_rows_meet_in_the_same_order(seed, has_ties):
    tree = random_tree(seed, has_ties=has_ties)[0]
    fine = np.random.default_rng(seed).geometric(0.2, 60)
    groups = nest_levels(np.column_stack([fine % 2, fine % 6, fine]))
    gathered, nodes = gather_groups(tree, groups)
    for node, holds in zip(nodes, groups.members, strict=True):
        assert sorted(gathered.leaves(node)) == np.flatnonzero(holds[groups.labels]).tolist()
    rows = np.flatnonzero(fine == 1)
    assert has_ties or gathered.induced_tree(rows) == tree.induced_tree(rows)


def test_one_moved_row_leaves_the_tree_over_the_groups_as_it_was():
    centres = np.array([0, 10, 40, 200])[np.arange(200) % 4, None]
    tree = Dendrogram.from_linkage(linkage(np.random.default_rng(0).normal(centres), "average"))
    labels = np.append(np.arange(199) % 4, 0)
    gathered = gather_groups(tree, nest_levels(labels[:, None]))[0]
    np.testing.assert_allclose(meetings(gathered)[:4, :4], meetings(tree)[:4, :4], rtol=0.4)
    assert (gathered.cut(4) == labels).all()


def test_new_rows_join_their_nearest_and_leave_the_old_tree_whole():
    tree, points = random_tree(0)
    new = np.vstack([points[[7, 7, 9]] + 1e-3, points[:5] + 50])
    grown = extend_tree(tree, np.vstack([points, new]), np.repeat([0, 1], [63, 5]), None)
    np.testing.assert_allclose(meetings(grown)[:60, :60], meetings(tree))
    for rows in ([7, 60, 61], [9, 62], [63, 64, 65, 66, 67]):
        assert sorted(grown.leaves(grown.common_ancestor(rows))) == rows
    assert grown.view_support[grown.lowest_common_ancestors([0], [1])] == pytest.approx(
        tree.view_support[tree.lowest_common_ancestors([0], [1])]
    )


def test_reordered_leaves_meet_as_they_did():
    tree, order = random_tree(0)[0], np.random.default_rng(0).permutation(60)
    expected = meetings(tree)[np.ix_(order, order)]
    np.testing.assert_array_equal(meetings(reorder_leaves(tree, order, None)), expected)
