import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.utils.estimator_checks import parametrize_with_checks

import skhier
from skhier import CMHHC, Dendrogram, Views, dendrogram_purity, dendrogram_purity_score
from skhier._base import cohesion
from skhier._cmhhc.torch import alignment
from skhier._disk.decode import decode
from skhier.datasets import make_nested_views
from skhier.metrics import aari
from skhier.model_selection import AllRows

QUICK = {"random_state": 0, "device": "cpu"}
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


def quick(**parameters):
    return CMHHC(**QUICK | {"align_steps": 5} | parameters)


def nested_groups(children):
    tree = Dendrogram(children, np.arange(len(children)))
    return {frozenset(tree.leaves(node)) for node in range(2 * tree.n_leaves - 1)}


@pytest.fixture(scope="module")
def views():
    return make_nested_views(160, n_features=24, distraction=0.5, random_state=0)[0]


@pytest.fixture(scope="module")
def fitted(views):
    return quick().fit(views)


@parametrize_with_checks([CMHHC(**QUICK)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_n_clusters_decides_the_labels_alone(views, fitted):
    model = quick(n_clusters=7).fit(views)
    assert model.dendrogram_ == fitted.dendrogram_
    np.testing.assert_array_equal(model.labels_, fitted.dendrogram_.cut(7))


def test_the_embedding_decodes_to_the_tree(fitted):
    assert (np.linalg.norm(fitted.embedding_, axis=1) < 1).all()
    assert nested_groups(decode(fitted.embedding_)) == nested_groups(fitted.children_)


def test_merge_values_are_mean_dissimilarities_of_the_learned_vectors(views, fitted):
    vectors, leaves = fitted.transform(views), fitted.dendrogram_.leaves
    expected = [1 - (vectors[leaves(a)] @ vectors[leaves(b)].T).mean() for a, b in fitted.children_]
    np.testing.assert_allclose(fitted.merge_values_, expected, atol=1e-5)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("seed", [0, None])
def test_only_the_seed_decides_and_no_global_generator_moves(views, seed, device):
    def global_state():
        torch_states = [torch.get_rng_state(), *torch.cuda.get_rng_state_all()]
        numpy_state = np.random.get_state()  # noqa: NPY002
        return (
            random.getstate(),
            numpy_state[1].tolist(),
            numpy_state[2],
            [s.tolist() for s in torch_states],
        )

    before = global_state()
    first, second = (quick(random_state=seed, device=device).fit(views) for _ in range(2))
    assert global_state() == before
    assert (first.dendrogram_ == second.dendrogram_) == (seed is not None)


@pytest.mark.parametrize("device", DEVICES)
def test_defaults_recover_a_tree_that_only_the_views_together_show(device):
    views, levels = make_nested_views(1600, random_state=0)
    noise = np.random.default_rng(0).normal(size=(1600, 40))
    model = CMHHC(random_state=0, device=device).fit(
        [view[:1200] for view in (*views.arrays, noise)]
    )
    assert aari(levels[:1200], model.dendrogram_) > 0.9
    assert model.view_weights_[2] == 0
    curve = model.loss_curves_["contrastive"]
    assert curve[-20:].mean() < curve[:5].mean()

    new = [view[1200:] for view in (*views.arrays, noise)]
    nearest = (model.transform(new) @ model._vectors_.T).argmax(axis=1)
    assert np.mean(levels[nearest, -1] == levels[1200:, -1]) > 0.95


@pytest.mark.cuda
def test_a_model_fitted_on_a_gpu_works_without_one(views, tmp_path, monkeypatch):
    model = quick(device="cuda").fit(views[:100])
    skhier.save(model, tmp_path / "model.skhier")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    code = (
        "import sys, numpy, skhier; model = skhier.load(sys.argv[1]);"
        "print(model.predict(list(numpy.load(sys.argv[2]))).tolist())"
    )
    np.save(tmp_path / "new.npy", views[100:].arrays)
    command = [sys.executable, "-c", code, tmp_path / "model.skhier", tmp_path / "new.npy"]
    assert subprocess.check_output(command, text=True).strip() == str(
        model.predict(views[100:]).tolist()
    )


def test_restarts_keep_the_lowest_contrastive_loss(views):
    models = [quick(n_init=n_init).fit(views) for n_init in (1, 3, 6)]
    losses = [model.loss_curves_["contrastive"].mean() for model in models]
    assert losses[0] >= losses[1] >= losses[2] < losses[0]


@pytest.mark.parametrize(
    ("cv", "runs"), [(AllRows(), 1), (KFold(2, shuffle=True, random_state=0), 3)]
)
@pytest.mark.parametrize("seed", [0, None])
def test_with_memory_a_search_aligns_once_per_fold(views, tmp_path, monkeypatch, cv, runs, seed):
    calls, align_once = [], alignment._align_once
    monkeypatch.setattr(alignment, "_align_once", lambda *a: calls.append(1) or align_once(*a))
    grid = {"k_pos": [5, 10], "k_neg": [20, 30]}
    model = quick(memory=str(tmp_path), random_state=seed)
    search = GridSearchCV(model, grid, scoring=dendrogram_purity, cv=cv, error_score="raise")
    search.fit(views, np.arange(160) % 2)
    assert len(calls) == runs
    if seed is not None:
        assert (
            search.best_estimator_.dendrogram_
            == quick(**search.best_params_).fit(views).dendrogram_
        )


def test_with_memory_each_set_of_rows_is_searched_once_for_the_score(views, tmp_path, monkeypatch):
    calls, link = [], cohesion.neighbor_graph
    plain, cached = (quick(memory=memory).fit(views) for memory in (None, str(tmp_path)))
    parts = views[:80], views[80:], views[:80]
    expected = [plain.score(part) for part in parts]
    monkeypatch.setattr(cohesion, "neighbor_graph", lambda v: calls.append(1) or link(v))
    assert [cached.score(part) for part in parts] == expected
    assert len(calls) == 2


def test_counts_above_n_are_capped_and_exposed(views):
    with pytest.warns(UserWarning, match="is too large") as caught:
        model = quick(n_neighbors=99, k_pos=99, k_neg=999).fit(views[:30])
    assert [str(w.message).split("=")[0] for w in caught] == ["n_neighbors", "k_pos", "k_neg"]
    assert (model.n_neighbors_, model.k_pos_, model.k_neg_) == (14, 14, 14)


def test_a_view_of_weight_zero_has_no_say(views):
    first, second = views.arrays
    trees = [
        CMHHC(view_weights=[1, 0], **QUICK).fit([first, other]) for other in (second, second[::-1])
    ]
    np.testing.assert_array_equal(trees[0].view_weights_, [1, 0])
    np.testing.assert_array_equal(trees[0].linkage_matrix_, trees[1].linkage_matrix_)


def test_a_row_whose_only_view_has_weight_zero_is_named(views):
    mask = np.ones((160, 2), bool)
    mask[7:40, 0] = False
    with pytest.raises(ValueError, match="view_weights gives 0 to every view that row 7 has"):
        quick(view_weights=[1, 0]).fit(Views(list(views.arrays), mask=mask))


def test_a_cache_of_another_version_is_not_used(views, tmp_path, monkeypatch):
    calls, align_once = [], alignment._align_once
    monkeypatch.setattr(alignment, "_align_once", lambda *a: calls.append(1) or align_once(*a))
    for version in ("1", "1", "2"):
        monkeypatch.setattr("skhier._base.caching.__version__", version)
        quick(memory=str(tmp_path)).fit(views)
    assert len(calls) == 2


def test_the_callers_torch_settings_change_nothing(views, fitted):
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode():
            assert quick().fit(views).dendrogram_ == fitted.dendrogram_
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_rows_that_lack_a_view_join_their_class():
    views, levels = make_nested_views(400, distraction=0, noise=0.5, random_state=0)
    mask = np.ones((400, 2), bool)
    mask[:80, 0] = mask[80:160, 1] = False
    model = quick(align_steps=60).fit(Views(list(views.arrays), mask=mask))
    assert dendrogram_purity_score(levels[:, -1], model) > 0.95


def test_a_very_wide_sparse_view_stays_sparse(monkeypatch):
    rng = np.random.default_rng(0)
    classes = np.arange(200) % 2
    words = np.hstack(
        [
            rng.integers(400_000, size=(200, 10)),
            rng.integers(20, size=(200, 10)) + 20 * classes[:, None],
        ]
    )
    counts = sparse.csr_array((np.ones(4000), words.ravel(), np.arange(201) * 20), (200, 400_000))
    toarray = sparse.csr_array.toarray
    monkeypatch.setattr(
        sparse.csr_array,
        "toarray",
        lambda m: toarray(m) if np.prod(m.shape) <= 400_000 else pytest.fail("dense"),
    )
    assert dendrogram_purity_score(classes, CMHHC(**QUICK).fit(counts)) > 0.99


def test_divergence_raises_and_leaves_no_tree(views):
    model = quick(learning_rate=1e30)
    with pytest.raises(FloatingPointError, match="learning_rate"):
        model.fit(views)
    assert not hasattr(model, "children_")


def test_defaults_beat_the_paper_on_bdgp(shared):
    with np.load(shared / "data" / "bdgp.npz") as data:
        model = CMHHC(random_state=0).fit([data["view_0"], data["view_1"]])
        assert dendrogram_purity_score(data["y"], model) > 0.9153


def test_sizes_beyond_the_limits_are_refused(views, monkeypatch):
    with pytest.raises(ValueError, match="at most 64 views"):
        quick().fit([views.arrays[0]] * 65)
    monkeypatch.setattr("skhier._cmhhc.parameters._MOST_COMPONENT_VALUES", 2 * 160 * 23)
    with pytest.raises(ValueError, match="is 7,680, above the limit"):
        quick().fit(views)
