import numpy as np
import pytest
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import pdist

from skhier import MHC, Dendrogram
from skhier._tree.cuts import rank_peaks, score_cuts


def blobs(n_groups, size=30):
    noise = np.random.default_rng(0).normal(size=(n_groups * size, 16))
    return 12 * np.repeat(np.eye(n_groups, 16), size, axis=0) + noise


def test_the_score_is_the_correlation_over_all_pairs():
    tree = Dendrogram.from_linkage(linkage(blobs(3, 10), "average"))
    meetings = cophenet(tree.to_linkage())
    expected = [np.corrcoef(pdist(tree.cut([k])) > 0, meetings)[0, 1] for k in range(2, 30)]
    pairs = np.array([len(tree.leaves(a)) * len(tree.leaves(b)) for a, b in tree.children])
    scores = score_cuts(tree.heights, pairs) * tree.heights[-1] / meetings.std()
    np.testing.assert_allclose(scores, [*expected, 0])


def test_peaks_come_before_slopes():
    assert rank_peaks(np.array([8, 9, 7, 1, 3, 2])).tolist() == [1, 4, 0, 2, 5, 3]


@pytest.mark.parametrize("n_groups", [2, 5, 12])
def test_plain_groups_are_counted(n_groups):
    assert Dendrogram.from_linkage(linkage(blobs(n_groups), "average")).rank_cuts()[0] == n_groups


def test_auto_finds_the_number_of_plain_groups():
    model = MHC("auto").fit(blobs(6))
    assert model.n_clusters_ == 6 == len(set(model.labels_))


@pytest.mark.parametrize("n", [2, 3, 9])
def test_a_tree_without_structure_still_has_a_cut(n):
    ranked = Dendrogram.from_linkage(linkage(np.zeros((n, 1)))).rank_cuts(99)
    assert sorted(ranked) == list(range(2, max(2, n // 2) + 1))
