import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from joblib import Parallel, delayed
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, squareform
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import parametrize_with_checks

import skhier
from skhier import HypHC, dendrogram_purity, dendrogram_purity_score
from skhier._disk.decode import decode
from skhier._hyphc import precomputed
from skhier.metrics import dasgupta_cost
from tests.disk.naive_costs import depth, groups, leaf_lists, paper_similarity

X, Y = make_blobs(90, n_features=6, centers=3, random_state=0)
W = paper_similarity(X)
COUNTS = np.random.default_rng(0).poisson(1, (40, 5))


def quick(**parameters):
    return HypHC(**{"n_steps": 3, "batch_size": 64, "random_state": 0} | parameters)


def assert_sound(model):
    linkage, n = model.linkage_matrix_, model.n_leaves_
    assert hierarchy.is_valid_linkage(linkage)
    assert (np.diff(linkage[:, 2]) > 0).all()
    assert np.isfinite(model.merge_values_).all()
    for k in {1, 2, n // 2, n - 1}:
        labels = model.dendrogram_.cut(k)
        assert len(set(labels)) == k
        assert adjusted_rand_score(labels, hierarchy.fcluster(linkage, k, "maxclust")) == 1
    assert groups(decode(model.embedding_)) == groups(model.children_)


@parametrize_with_checks([quick()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("given", ["features", "matrix"])
def test_iris_costs_less_than_with_any_scipy_linkage(given):
    iris = load_iris().data
    w = paper_similarity(iris)
    model = quick().fit(iris) if given == "features" else quick(affinity="precomputed").fit(w)
    distances = squareform(1 - w, checks=False).clip(0)
    for method in ("single", "average", "complete", "ward"):
        assert dasgupta_cost(w, model) < dasgupta_cost(w, hierarchy.linkage(distances, method))


@pytest.mark.parametrize(
    ("name", "target"), [("zoo", 280_219), ("glass", 2.899e6), ("segmentation", 3.341e9)]
)
def test_costs_on_real_data(shared, name, target):
    features = np.load(shared / "data" / f"{name}.npz")["view_0"]
    model = HypHC(random_state=0).fit(features)
    assert 2 * dasgupta_cost(paper_similarity(features), model) <= target


@pytest.mark.parametrize("init", ["tree", "random"])
def test_merge_values_are_mean_dissimilarities(init):
    model = quick(init=init).fit(X)
    under = leaf_lists(model.children_)
    means = [2 - 2 * W[np.ix_(under[a], under[b])].mean() for a, b in model.children_]
    np.testing.assert_allclose(model.merge_values_, means, atol=1e-5)
    assert_sound(model)


@pytest.mark.parametrize("init", ["tree", "random"])
@pytest.mark.parametrize(
    "change",
    [{"tau_c": 1}, {"n_steps": 5}, {"batch_size": 7}, {"learning_rate": 0.1}, {"random_state": 1}],
    ids=str,
)
def test_each_parameter_changes_the_tree(init, change):
    noise = np.random.default_rng(0).normal(size=(150, 8))  # has many trees of nearly one cost
    usual = {"init": init, "n_steps": 20, "learning_rate": 0.03}
    first, second = (quick(**usual | more).fit(noise).children_ for more in ({}, change))
    assert groups(first) != groups(second)


def test_a_view_of_noise_supports_the_classes_less():
    noise = np.random.default_rng(0).normal(size=(90, 2))
    tree = quick().fit({"signal": X, "noise": noise}).dendrogram_
    assert tree.view_names == ("signal", "noise")
    signal, unrelated = tree.view_support[tree.sizes == 30].T
    assert signal.min() > 0.5 > unrelated.max()


@pytest.mark.parametrize("affinity", ["cosine", "dense", "sparse"])
def test_new_rows_join_their_class_also_after_saving(affinity, tmp_path):
    matrix = {"cosine": X, "dense": W, "sparse": sparse.csr_array(W * (W > 0.8))}[affinity]
    known = slice(None) if affinity == "cosine" else slice(60)
    model = quick(n_clusters=3, affinity="cosine" if affinity == "cosine" else "precomputed")
    skhier.save(model.fit(matrix[:60, known]), tmp_path / "model")
    labels = skhier.load(tmp_path / "model").predict(matrix[:, known])
    np.testing.assert_array_equal(labels[:60], model.labels_)
    assert adjusted_rand_score(Y, labels) == 1


def test_folds_of_a_precomputed_matrix():
    model = quick(affinity="precomputed")
    scores = cross_val_score(model, W, Y, scoring=dendrogram_purity, cv=KFold(2))
    assert scores.tolist() == [1, 1]


@pytest.mark.parametrize("factor", [1e3, 1e90, 1e300])
def test_a_new_row_far_outside_the_training_range_is_placed_by_its_direction(factor):
    corners = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    rows = corners[np.arange(80) % 4] + np.random.default_rng(0).normal(0, 0.1, (80, 3))
    model = quick(n_clusters=4).fit(rows / factor)
    assert model.predict(corners[::-1] * factor).tolist() == [3, 2, 1, 0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", ["dense", "float32", "csr", "graph"])
def test_distances_get_a_warning_and_similarities_with_a_zero_diagonal_do_not(form):
    matrix = {
        "dense": cdist(X, X),
        "float32": cdist(X, X, "cosine").astype(np.float32),
        "csr": sparse.csr_array(cdist(X, X, "cityblock")),
        "graph": kneighbors_graph(X, 10, mode="distance"),
    }[form]
    with pytest.warns(UserWarning, match="looks like distances") as said:
        quick(affinity="precomputed").fit(matrix)
    assert said[0].filename == __file__
    values = matrix.data if sparse.issparse(matrix) else matrix
    values[:] = np.where(values > 1e-6, np.exp(-values / values.mean()), 0)
    assert dendrogram_purity_score(Y, quick(affinity="precomputed").fit(matrix)) > 0.95


def test_dense_and_sparse_word_counts_give_trees_of_one_quality(shared):
    with np.load(shared / "data" / "bbcsport.npz") as stored:
        views, y = [stored["view_0"], stored["view_1"]], stored["y"]
    forms = views, [sparse.csr_array(view) for view in views]
    dense, csr = (dendrogram_purity_score(y, quick(n_steps=0).fit(form)) for form in forms)
    assert csr == pytest.approx(dense, abs=0.005)
    assert csr > 0.78


@pytest.mark.parametrize(("init", "n", "n_steps"), [("tree", 3000, 3), ("random", 60, 300)])
def test_a_neighbour_graph_in_pieces(init, n, n_steps):
    points, y = make_blobs(n, n_features=6, centers=3, random_state=0)
    model = quick(affinity="precomputed", init=init, n_steps=n_steps, batch_size=512)
    model.fit(kneighbors_graph(points, 15))
    assert dendrogram_purity_score(y, model) > 0.9


def test_wide_sparse_rows_stay_sparse():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 3
    topical, stray = rng.integers(100, size=(600, 10)), rng.integers(400_000, size=(600, 50))
    words = np.hstack([topical + 100 * y[:, None], stray]).ravel()
    counts = sparse.csr_array((np.ones(words.size), words, np.arange(601) * 60), (600, 400_000))
    quick().fit(X)
    tracemalloc.start()
    model = quick().fit(counts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6  # dense float32 would take 960 MB
    assert dendrogram_purity_score(y, model) > 0.9


HARD = {
    "all identical": np.ones((50, 3)),
    "all identical, sparse": sparse.csr_array((50, 300)),
    "two rows": X[:2],
    "nearly empty": sparse.eye_array(2100),
    "one column": X[:, :1],
    "a view of zeros": [X, np.zeros((90, 2))],
    "a wide sparse view and one of zeros": [sparse.eye_array(90, 200, k=9), np.zeros((90, 2))] * 2,
    "twenty views": [X[:, :2] + view for view in range(20)],
    "huge": X / np.abs(X).max() * 1.7e308,
    "tiny": X * 1e-320,
    "integer": COUNTS.astype(np.uint8),
    "boolean": COUNTS > 0,
    "fortran": np.asfortranarray(X),
    "reversed": X[::-1, ::-1],
    "read-only": np.broadcast_to(X, X.shape),
    "nullable": pd.DataFrame(COUNTS, dtype="Int64"),
}
HARD_MATRICES = {
    "constant": np.ones((30, 30)),
    "two rows": np.eye(2),
    "no edges": sparse.eye_array(30),
    "whole float range": (2 * W - 1) * 1.7e308,
    "huge edges": sparse.csr_array(W * 1.7e308),
    "tiny": W * 1e-320,
    "boolean": W > 0.9,
    "one-sided": sparse.csr_array(np.triu(W > 0.9)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("init", ["tree", "random"])
@pytest.mark.parametrize(
    ("affinity", "name"),
    [("cosine", name) for name in HARD] + [("precomputed", name) for name in HARD_MATRICES],
)
def test_hard_input(affinity, name, init):
    data = (HARD if affinity == "cosine" else HARD_MATRICES)[name]
    assert_sound(quick(affinity=affinity, init=init).fit(data))


@pytest.mark.parametrize("matrix", [W, sparse.csr_array(3 * W)])
@pytest.mark.parametrize("affinity", ["cosine", "precomputed"])
def test_the_input_is_not_modified(affinity, matrix):
    given = matrix.copy()
    quick(affinity=affinity).fit(given)
    assert abs(given - matrix).max() == 0


@pytest.mark.parametrize("given", ["features", "random start", "matrix"])
def test_scipy_draws_1500_identical_rows(given):
    rows = np.vstack([np.repeat(X[:1], 1500, axis=0), X[1:20]])
    model = {
        "features": lambda: quick().fit(rows),
        "random start": lambda: quick(init="random").fit(rows),
        "matrix": lambda: quick(affinity="precomputed").fit(paper_similarity(rows)),
    }[given]()
    assert depth(model.children_) < 40
    assert len(hierarchy.dendrogram(model.linkage_matrix_, no_plot=True)["leaves"]) == 1519
    assert given == "random start" or frozenset(range(1500)) in groups(model.children_)


def test_threads_and_workers_give_the_same_points_and_touch_no_global_generator():
    def points(seed):
        return HypHC(init="random", n_steps=10, batch_size=64, random_state=seed).fit(X).embedding_

    before = torch.get_rng_state()
    in_series = [points(0), points(1)]
    with ThreadPoolExecutor(2) as pool:
        np.testing.assert_array_equal(list(pool.map(points, (0, 1))), in_series)
    np.testing.assert_array_equal(Parallel(2)([delayed(points)(0)]), in_series[:1])
    assert torch.equal(before, torch.get_rng_state())


def test_verbose_shows_a_bar(capsys):
    quick().fit(X)
    assert capsys.readouterr().err == ""
    quick(verbose=True).fit(X)
    assert "disk" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("affinity", "rbf"),
        ("init", "pca"),
        ("tau_c", 0),
        ("n_steps", -1),
        ("batch_size", 10**12),
        ("learning_rate", np.nan),
        ("device", "cuda:99"),
        ("n_clusters", 91),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        quick(**{name: value}).fit(X)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [(X, "square"), ([W, W], "one square"), (sparse.csr_array(-W), "row 0"), (W, "80 rows")],
)
def test_bad_matrices_are_explained(matrix, message, monkeypatch):
    monkeypatch.setattr(precomputed, "MOST_DENSE_ROWS", 80)
    with pytest.raises(ValueError, match=message):
        quick(affinity="precomputed").fit(matrix)


@pytest.mark.cuda
def test_a_gpu_reaches_the_cost_of_the_cpu():
    on_gpu, on_cpu = (HypHC(device=d, random_state=0).fit(X) for d in ("cuda", "cpu"))
    assert_sound(on_gpu)
    assert dasgupta_cost(W, on_gpu) == pytest.approx(dasgupta_cost(W, on_cpu), rel=1e-3)
