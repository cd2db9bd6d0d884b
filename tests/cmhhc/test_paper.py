"""The published route."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import parametrize_with_checks

from skhier import CMHHC, Views, dendrogram_purity_score
from skhier._cmhhc.paper.mining import hard_sets, manifold_similarity, mine_triplets
from skhier._cmhhc.paper.stages import PAPER
from skhier._cmhhc.paper.torch import training
from skhier._disk.decode import decode
from skhier.datasets import make_nested_views

from .naive_graphs import naive_graph, neighbors_of
from .test_cmhhc import nested_groups

SHORT = {
    **{"method": "paper", "random_state": 0, "device": "cpu"},
    **{"hidden_sizes": (16,), "latent_size": 8, "head_sizes": (8,), "n_neighbors": 10},
    **{"pretrain_steps": 2, "align_steps": 5, "finetune_steps": 5, "disk_steps": 3},
    **{"learning_rate": 4e-3, "finetune_learning_rate": 0.02, "disk_learning_rate": 0.02},
}


def short(**parameters):
    return CMHHC(**SHORT | parameters)


@pytest.fixture(scope="module")
def views():
    return make_nested_views(160, n_features=24, distraction=0.5, random_state=0)[0]


@parametrize_with_checks([short(n_neighbors="auto", align_steps=1, finetune_steps=1, disk_steps=1)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_defaults_are_those_of_the_appendix():
    settings = PAPER.automatic(2500, 2500, {})
    assert settings["hidden_sizes"] == (500, 500, 2000)
    assert [settings[f"{stage}_steps"] for stage in ("pretrain", "finetune")] == [2000, 500]
    assert (settings["n_neighbors"], settings["negatives"]) == (50, "relaxed")


def test_each_stage_leaves_its_curve_and_its_bar(views, capsys):
    model = short(verbose=True).fit(views)
    lengths = {name: len(curve) for name, curve in model.loss_curves_.items()}
    assert lengths == {"reconstruction": 12, "contrastive": 10, "triplet": 5, "disk": 3}
    shown = capsys.readouterr().err
    assert all(f"{stage}: 100%" in shown for stage in ("pretrain", "align", "fine-tune", "disk"))
    assert nested_groups(decode(model.embedding_)) == nested_groups(model.children_)


def test_it_finds_classes_and_places_rows_that_lack_a_view():
    rng, y = np.random.default_rng(0), np.arange(240) % 4
    views = [rng.normal(size=(4, 20))[y] + 0.5 * rng.normal(size=(240, 20)) for _ in range(2)]
    views = Views(views, mask=np.arange(240)[:, None] % 7 != [0, 1])
    model = short(n_clusters=4, align_steps=80, disk_steps=60).fit(views[:200])
    assert dendrogram_purity_score(y[:200], model) > 0.95
    assert np.mean(model.predict(views[200:]) == model.labels_[y[200:]]) > 0.9


def test_the_triplet_loss_reaches_encoders_head_and_metric(views):
    before, after = (
        short(loss_weights=(0, 0, 1), margin=4, finetune_steps=s).fit(views) for s in (0, 40)
    )
    weights = [
        [m._embedder_.layers[0][0], m._embedder_.layers[-1][0], m._embedder_.metric]
        for m in (before, after)
    ]
    for old, new in zip(*weights, strict=True):
        assert np.abs(new - old).max() > 0.05  # far more than weight decay
    assert after.loss_curves_["triplet"][-10:].mean() < after.loss_curves_["triplet"][:10].mean()


def test_with_memory_the_autoencoders_are_trained_once(views, tmp_path, monkeypatch):
    stages_run, descend = [], training.descend
    monkeypatch.setattr(training, "descend", lambda *a: stages_run.append(a[0]) or descend(*a))
    cached = [short(memory=str(tmp_path), k_pos=k).fit(views) for k in (5, 9)]
    assert stages_run == ["pretrain", "align", "fine-tune", "fine-tune"]
    assert cached[1].dendrogram_ == short(k_pos=9).fit(views).dendrogram_


@pytest.mark.parametrize("hint", [{"known": np.arange(160) % 2}, {"comparisons": [[0, 1, 2]]}])
def test_hints_that_it_would_ignore_are_refused(views, hint):
    with pytest.raises(ValueError, match="neither known nor comparisons"):
        short().fit(views, **hint)


@pytest.mark.parametrize("strict", [False, True])
def test_mined_triplets_come_from_the_papers_sets(vectors, strict):
    neighbors, anchors = neighbors_of(vectors, 5), np.arange(300)
    step = naive_graph(neighbors) / naive_graph(neighbors).sum(axis=1)[:, None]
    walks = sum(np.linalg.matrix_power(step, t) for t in (1, 2, 3)) / 3
    manifold = manifold_similarity(neighbors, anchors)
    np.testing.assert_allclose(manifold, walks, atol=1e-6)

    sets = hard_sets(-cdist(vectors, vectors), manifold, anchors, 8, 60, strict)
    for row, near in enumerate(neighbors_of(vectors, 60)):
        reached = [other for other in np.argsort(-manifold[row]) if manifold[row, other] > 0]
        assert set(np.flatnonzero(sets[0][row])) == set(reached[:8]) - set(near[:8])
        pool = set(near) if strict else set(range(300)) - set(near) - {row}
        assert set(np.flatnonzero(sets[1][row])) == pool - set(reached[:60])
    rows = mine_triplets(vectors, 5, 8, 60, strict, np.random.default_rng(0)).rows
    assert rows.size
    assert sets[0][rows[0], rows[1]].all()
    assert sets[1][rows[0], rows[2]].all()
