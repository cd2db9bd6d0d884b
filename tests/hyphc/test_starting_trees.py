import numpy as np
import pytest
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from sklearn.datasets import make_blobs
from sklearn.neighbors import kneighbors_graph

from skhier._hyphc.splits import split_top_down
from skhier._tree.coarsening import coarsen
from skhier.metrics import dasgupta_cost, dendrogram_purity_score
from tests.disk.naive_costs import depth, groups


def link_graph(graph):
    return coarsen(graph, 1, by_size=True).children


def test_splits_find_blobs_beyond_the_sample_size():
    X, y = make_blobs(9000, n_features=10, centers=4, random_state=0)
    assert dendrogram_purity_score(y, split_top_down(X, np.random.default_rng(0))) > 0.99


def test_splits_keep_copies_together_and_balanced():
    X = np.vstack([np.ones((9000, 3)), np.eye(3)])
    tree = split_top_down(X, np.random.default_rng(0))
    assert frozenset(range(9000)) in groups(tree)
    assert depth(tree) <= 14 + 3


def test_splits_stay_shallow_when_only_single_rows_can_be_cut_off():
    assert depth(split_top_down(np.eye(600), np.random.default_rng(0))) < 60


def test_graph_linkage_is_as_cheap_as_exact_average_linkage():
    X, _ = make_blobs(600, centers=3, cluster_std=2, random_state=0)
    graph = sparse.csr_array(kneighbors_graph(X, 8, mode="distance"))
    graph.data = np.exp(-graph.data)
    graph = (graph + graph.T) / 2
    exact = linkage(1 - squareform(graph.toarray()), "average")
    assert dasgupta_cost(graph, link_graph(graph)) < 1.15 * dasgupta_cost(graph, exact)


@pytest.mark.parametrize("shape", ["star", "steep path", "no edges", "one edge"])
def test_awkward_graphs_take_few_rounds(shape):
    n = 1000
    others = np.arange(1, n)
    ends, weights = {
        "star": ((0 * others, others), np.ones(n - 1)),
        "steep path": ((others - 1, others), 0.6**others),
        "no edges": (([0], [1]), [0.0]),
        "one edge": (([3], [700]), [1.0]),
    }[shape]
    graph = sparse.csr_array((weights, ends), shape=(n, n))
    tree = link_graph(graph + graph.T)
    assert frozenset(range(n)) in groups(tree)
    assert depth(tree) < 50  # a chain has 999


def test_pieces_of_a_graph_join_last():
    graph = sparse.block_diag([np.ones((k, k)) for k in (1, 2, 30, 7)], format="csr")
    pieces = {frozenset(range(*ends)) for ends in [(1, 3), (3, 33), (33, 40)]}
    assert pieces <= groups(link_graph(sparse.csr_array(graph)))
