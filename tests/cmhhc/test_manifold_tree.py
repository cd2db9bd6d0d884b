"""Mining, the metric and the linkage, each against a naive twin or a planted answer."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, squareform
from scipy.stats import zscore
from sklearn.datasets import load_digits, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from skhier import CMHHC, dendrogram_purity_score
from skhier._cmhhc.linkage import average_linkage, manifold_linkage
from skhier._cmhhc.structure import excess_clustering, reliability
from skhier._neighbors import neighbor_graph
from skhier._tree import coarsening
from skhier._tree.convert import as_dendrogram
from skhier.datasets import make_nested_views
from tests.metrics.naive_trees import branches

from .naive_graphs import naive_graph, neighbors_of


def scipy_branches(similarity):
    distances = squareform(similarity.max() - similarity, checks=False)
    return set(branches(linkage(distances, "average")[:, :2].astype(int)))


def test_average_linkage_with_sizes_is_scipys_on_repeated_rows():
    rng = np.random.default_rng(0)
    points, sizes = rng.normal(size=(30, 3)), rng.integers(1, 5, 30)
    owners = np.repeat(np.arange(30), sizes)
    expected = scipy_branches(-cdist(points[owners], points[owners]))
    expected = {frozenset(owners[list(branch)]) for branch in expected}
    found = branches(average_linkage(-cdist(points, points), sizes))
    assert set(found) == {branch for branch in expected if len(branch) > 1}


def test_the_tree_is_average_linkage_on_the_manifold_similarity(vectors):
    neighbors = neighbors_of(vectors, 8)
    graph, cosines = naive_graph(neighbors), vectors.astype(float) @ vectors.T
    noise = min(1, 10 * (1 - np.average(cosines, weights=graph)) / (1 - cosines.mean()))
    graph += 1e-5 * graph.mean()
    visits = np.linalg.inv(np.diag(graph.sum(axis=1)) - 0.99 * graph)
    walks, points = zscore(np.log(visits), axis=None), vectors * [4, 2, 1, 0]
    similarity = walks + 0.5 * noise * zscore(cosines, axis=None)
    similarity -= noise * (similarity.mean(axis=0) + similarity.mean(axis=1, keepdims=True))
    distances = squareform(similarity.max() - similarity, checks=False)
    tops = fcluster(linkage(distances, "average"), 4, "maxclust")
    same = tops[:, None] == tops
    at_top = walks - 3 * noise * zscore(cdist(points, points, "sqeuclidean"), axis=None)
    between = normalize(same, "l1") @ at_top @ normalize(same, "l1").T
    found = manifold_linkage(neighbor_graph(neighbors), vectors, points)[0]
    assert set(branches(found)) == scipy_branches(np.where(same, similarity + 100, between))


def test_coarsening_sums_the_graph_over_the_branches_that_it_makes(vectors):
    neighbors = neighbors_of(vectors, 8)
    coarse = coarsening.coarsen(neighbor_graph(neighbors), 20)
    members = np.eye(20)[coarse.cluster_of]
    expected = members.T @ naive_graph(neighbors) @ members
    np.testing.assert_allclose(coarse.graph.toarray(), expected, rtol=1e-4)
    nodes = [{row} for row in range(300)]
    for left, right in coarse.children:
        nodes.append(nodes[left] | nodes[right])
    assert [nodes[node] for node in coarse.nodes] == [set(np.flatnonzero(m)) for m in members.T]


@pytest.mark.parametrize("partners", [np.arange(300) ^ 1, np.r_[1, np.zeros(299, int)]])
def test_coarsening_takes_few_rounds_on_pieces_and_on_a_star(partners, monkeypatch):
    rounds, contract = [], coarsening.contract
    monkeypatch.setattr(coarsening, "contract", lambda *a: rounds.append(1) or contract(*a))
    assert len(coarsening.coarsen(neighbor_graph(partners[:, None]), 5).nodes) == 5
    assert len(rounds) < 40


def test_a_graph_of_many_pieces_is_joined_by_their_means():
    rng, y = np.random.default_rng(0), np.arange(1600) // 400
    rows = normalize(np.eye(4)[y] + 0.1 * rng.normal(size=(1600, 4))).astype(np.float32)
    pairs = neighbor_graph((np.arange(1600) ^ 1)[:, None])
    assert (
        dendrogram_purity_score(y, as_dendrogram(manifold_linkage(pairs, rows, rows).children))
        > 0.99
    )


def test_noise_is_told_from_structure():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(600, 40)).astype(np.float32)
    assert abs(excess_clustering(points / np.linalg.norm(points, axis=1)[:, None])) < 0.03
    points[:, :10] += 3 * rng.normal(size=(30, 10))[np.arange(600) % 30]
    assert excess_clustering(points / np.linalg.norm(points, axis=1)[:, None]) > 0.1
    assert reliability(points)[:10].min() > 0.4
    assert reliability(points)[12:].max() < 0.1


@pytest.mark.parametrize("seed", range(2))
def test_small_lineages_are_parted_before_a_large_one_is_split(seed):
    rng = np.random.default_rng(seed)
    kinds = np.repeat(range(4), [200, 200, 50, 50])
    lineages = np.array([0, 0, 1, 2])[kinds]
    views = [
        3 * rng.normal(size=(3, 30))[lineages]
        + rng.normal(size=(4, 30))[kinds]
        + rng.normal(size=(500, 30))
        for _ in range(2)
    ]
    assert adjusted_rand_score(lineages, CMHHC(3, random_state=0).fit_predict(views)) == 1


def test_answers_that_share_options_stay_together_although_the_graph_is_in_pieces():
    habits, purities = np.arange(300) % 3, []
    for rng in map(np.random.default_rng, range(3)):
        two_of_three = np.kron(np.eye(3), 1 - np.eye(3))[3 * habits + rng.integers(3, size=300)]
        model = CMHHC(random_state=0).fit([two_of_three, rng.normal(size=(300, 1))])
        purities.append(dendrogram_purity_score(habits, model))
    assert min(purities) > 0.98


def test_a_noisy_lineage_that_holds_most_rows_is_not_cut_at_the_top():
    kinds, purities = np.repeat(range(8), [90] * 6 + [50, 50]), []
    for rng in map(np.random.default_rng, range(4)):
        rows = 0.4 * rng.normal(size=(2, 60))[kinds // 6] + 0.5 * rng.normal(size=(8, 60))[kinds]
        model = CMHHC(random_state=0).fit(rows + rng.normal(size=rows.shape))
        purities.append(dendrogram_purity_score(kinds // 6, model))
    assert np.mean(purities) > 0.98


def test_a_distinct_class_of_five_rows_gets_a_group():
    rng, y = np.random.default_rng(0), np.repeat(range(3), [500, 50, 5])
    rows = 3 * rng.normal(size=(3, 30))[y] + rng.normal(size=(555, 30))
    assert adjusted_rand_score(y, CMHHC(3, random_state=0).fit_predict(rows)) > 0.95


def test_outliers_do_not_spoil_the_cut_of_the_digits():
    X, y = load_digits(return_X_y=True)
    model = CMHHC(10, random_state=0).fit([X[:, :32], X[:, 32:]])
    assert adjusted_rand_score(y, model.labels_) > 0.7
    assert dendrogram_purity_score(y, model) > 0.8


def test_private_groups_do_not_split_the_classes_when_rows_are_many():
    views, levels = make_nested_views(8000, random_state=0)
    model = CMHHC(align_steps=200, random_state=0).fit(views)
    assert dendrogram_purity_score(levels[:, -1], model) > 0.97


def test_private_groups_that_mix_with_shared_components_stay_muted():
    views, levels = make_nested_views(2000, random_state=1)
    assert dendrogram_purity_score(levels[:, -1], CMHHC(random_state=0).fit(views)) > 0.97


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_rows", [600, 1500, 12_000])
def test_thin_curves_are_not_broken_up(n_rows, seed):
    X, y = make_moons(n_rows, noise=0.05, random_state=seed)
    assert dendrogram_purity_score(y, CMHHC(random_state=0).fit(X)) > 0.99
