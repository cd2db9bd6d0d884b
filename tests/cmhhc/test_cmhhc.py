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

QUICK = {
    "hidden_sizes": (16,),
    "latent_size": 8,
    "pretrain_steps": 2,
    "align_steps": 5,
    "finetune_steps": 5,
    "loss_weights": (1, 1, 1),
    "random_state": 0,
    "device": "cpu",
}
CHANGES = {
    "tau": 0.1,
    "tau_c": 1.0,
    "n_neighbors": 5,
    "k_pos": 6,
    "k_neg": 25,
    "negatives": "relaxed",
    "margin": 3.0,
    "view_weights": {"view_0": 1, "view_1": 3},
    "fusion": (1, 0, 0),
    "scaling": {"view_0": "none"},
    "smoothing": 0.2,
    "n_components": 5,
    "hidden_sizes": (8, 8),
    "latent_size": 4,
    "head_sizes": (8, 4),
    "metric_size": 5,
    "loss_weights": (1, 1, 0),
    "noise": 0.0,
    "pretrain_steps": 0,
    "align_steps": 9,
    "finetune_steps": 0,
    "batch_size": 16,
    "learning_rate": 0.05,
    "finetune_learning_rate": 0.05,
    "n_init": 6,
    "disk_init": "random",
    "disk_steps": 9,
    "disk_learning_rate": 0.1,
    "random_state": 1,
}
NOT_ABOUT_THE_TREE = {"n_clusters", "view_sizes", "memory", "n_jobs", "device", "verbose"}
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


def quick(**parameters):
    return CMHHC(**QUICK | parameters)


def nested_groups(children):
    tree = Dendrogram(children, np.arange(len(children)))
    return {frozenset(tree.leaves(node)) for node in range(2 * tree.n_leaves - 1)}


@pytest.fixture(scope="module")
def views():
    return make_nested_views(160, n_features=24, distraction=0.5, random_state=0)[0]


@pytest.fixture(scope="module")
def fitted(views):
    return quick().fit(views)


@parametrize_with_checks([quick(pretrain_steps=1, align_steps=1, finetune_steps=1, disk_steps=1)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_every_parameter_is_tried_below():
    assert set(CHANGES) | NOT_ABOUT_THE_TREE == set(CMHHC().get_params())


@pytest.mark.parametrize("name", CHANGES)
def test_each_parameter_changes_the_tree(views, fitted, name):
    if name in ("tau_c", "disk_steps", "disk_learning_rate", "disk_init"):
        in_disk = {"disk_init": "random", "disk_steps": 5}
        fitted = fitted if name == "disk_init" else quick(**in_disk).fit(views)
        changed = quick(**in_disk | {name: CHANGES[name]}).fit(views)
    else:
        changed = quick(**{name: CHANGES[name]}).fit(views)
    assert nested_groups(changed.children_) != nested_groups(fitted.children_)


def test_n_clusters_decides_the_labels_alone(views, fitted):
    model = quick(n_clusters=7).fit(views)
    assert model.dendrogram_ == fitted.dendrogram_
    np.testing.assert_array_equal(model.labels_, fitted.dendrogram_.cut(7))


@pytest.mark.parametrize("disk_init", ["tree", "random"])
def test_the_embedding_decodes_to_the_tree(views, disk_init):
    model = quick(disk_init=disk_init, disk_steps=2).fit(views)
    assert (np.linalg.norm(model.embedding_, axis=1) < 1).all()
    assert nested_groups(decode(model.embedding_)) == nested_groups(model.children_)


def test_merge_values_are_mean_dissimilarities_of_the_learned_vectors(views, fitted):
    vectors, leaves = fitted.transform(views), fitted.dendrogram_.leaves
    expected = [1 - (vectors[leaves(a)] @ vectors[leaves(b)].T).mean() for a, b in fitted.children_]
    np.testing.assert_allclose(fitted.merge_values_, expected, atol=1e-5)


def test_each_stage_leaves_its_curve(fitted):
    lengths = {name: len(curve) for name, curve in fitted.loss_curves_.items()}
    assert lengths == {"reconstruction": 12, "contrastive": 10, "triplet": 7, "disk": 0}


def test_the_triplet_loss_reaches_encoders_head_and_metric_layer(views):
    before, after = (
        quick(loss_weights=(0, 0, 1), margin=4, finetune_steps=s).fit(views) for s in (0, 40)
    )
    weights = [
        [m._embedder_.layers[0][0], m._embedder_.layers[-1][0], m._embedder_.metric]
        for m in (before, after)
    ]
    for old, new in zip(*weights, strict=True):
        assert np.abs(new - old).max() > 5e-3  # far more than weight decay
    assert after.loss_curves_["triplet"][-10:].mean() < after.loss_curves_["triplet"][:10].mean()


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
    models = [quick(finetune_steps=0, n_init=n_init).fit(views) for n_init in (1, 3, 6)]
    losses = [model.loss_curves_["contrastive"].mean() for model in models]
    assert losses[0] >= losses[1] >= losses[2] < losses[0]


@pytest.mark.parametrize(
    ("cv", "runs"), [(AllRows(), 1), (KFold(2, shuffle=True, random_state=0), 3)]
)
@pytest.mark.parametrize("seed", [0, None])
def test_with_memory_a_search_pretrains_once_per_fold(views, tmp_path, monkeypatch, cv, runs, seed):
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
    calls, link = [], cohesion._link_neighbors
    plain, cached = (quick(memory=memory).fit(views) for memory in (None, str(tmp_path)))
    parts = views[:80], views[80:], views[:80]
    expected = [plain.score(part) for part in parts]
    monkeypatch.setattr(cohesion, "_link_neighbors", lambda v: calls.append(1) or link(v))
    assert [cached.score(part) for part in parts] == expected
    assert len(calls) == 2


def test_counts_above_n_are_capped_and_exposed(views):
    with pytest.warns(UserWarning, match="is too large") as caught:
        model = quick(n_neighbors=99, k_pos=99, k_neg=999).fit(views[:30])
    assert [str(w.message).split("=")[0] for w in caught] == ["n_neighbors", "k_pos", "k_neg"]
    assert (model.n_neighbors_, model.k_pos_, model.k_neg_) == (14, 14, 14)


def test_a_view_of_weight_zero_has_no_say(views):
    first, second = views.arrays
    trees = [quick(view_weights=[1, 0]).fit([first, other]) for other in (second, second[::-1])]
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
    assert dendrogram_purity_score(classes, quick().fit(counts)) > 0.99


def test_divergence_raises_and_leaves_no_tree(views):
    model = quick(learning_rate=1e30)
    with pytest.raises(FloatingPointError, match="learning_rate"):
        model.fit(views)
    assert not hasattr(model, "children_")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, -1) for name in CHANGES),
        ("tau", 0),
        ("tau", np.nan),
        ("k_pos", 2.5),
        ("smoothing", 1),
        ("head_sizes", ()),
        ("hidden_sizes", (8, 0)),
        ("fusion", (0, 0, 0)),
        ("loss_weights", (1, 1)),
        ("view_weights", [1, 1, 1]),
        ("view_weights", {"rna": 1}),
        ("view_weights", "equal"),
        ("scaling", {"rna": "counts"}),
        ("scaling", ["counts"]),
        ("scaling", "log"),
        ("n_clusters", 161),
        ("n_jobs", 0),
        ("memory", 3),
        ("device", "tpu"),
    ],
)
def test_a_bad_parameter_is_named_before_any_training(views, monkeypatch, name, value):
    monkeypatch.setattr(alignment, "_align_once", lambda *_: pytest.fail("trained"))
    with pytest.raises(ValueError, match=name):
        quick(**{name: value}).fit(views)


def test_verbose_shows_a_bar_per_stage(views, capsys):
    quick(verbose=True, disk_steps=2).fit(views)
    shown = capsys.readouterr().err
    assert all(f"{stage}: 100%" in shown for stage in ("pretrain", "align", "fine-tune", "disk"))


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
