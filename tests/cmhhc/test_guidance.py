import tracemalloc

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from sklearn.metrics import adjusted_rand_score

from skhier import CMHHC, dendrogram_purity_score
from skhier._cmhhc import guidance
from skhier._cmhhc.class_chances import Likeness, predict_classes


def crossed_blobs(n=480):
    """Eight blobs, which the labels pair and halve in a way that the features do not show."""
    rng, blobs = np.random.default_rng(0), np.arange(n) % 8
    X = rng.normal(size=(8, 20))[blobs] + 0.6 * rng.normal(size=(n, 20))
    return X.astype(np.float32), np.column_stack([blobs % 2, blobs % 4]), rng.random(n) < 0.15


def unguided(X):
    return linkage(X, "average", "cosine")[:, :2].astype(np.intp)


def guide(X, known):
    return guidance.guide_tree(unguided(X), X, known.T, np.random.default_rng(0))


def test_labels_on_two_levels_decide_the_cuts():
    X, levels, given = crossed_blobs()
    tree = CMHHC(2, random_state=0).fit(X, known=np.where(given[:, None], levels, -1)).dendrogram_
    for count, truth in zip((2, 4), levels.T, strict=True):
        assert adjusted_rand_score(truth, tree.cut(count)) > 0.95
    assert dendrogram_purity_score(np.arange(480) % 8, tree) > 0.98


@pytest.mark.parametrize("most_linked", [100, 3000])
def test_rows_beyond_those_linked_follow_their_class(monkeypatch, most_linked):
    monkeypatch.setattr(guidance, "_MOST_LINKED", most_linked)
    X, levels, given = crossed_blobs()
    assert dendrogram_purity_score(levels, unguided(X)) < 0.8
    assert dendrogram_purity_score(levels, guide(X, np.where(given[:, None], levels, -1))) > 0.98


@pytest.mark.parametrize("n_labels", [1, 2, 70])
def test_labels_that_mean_nothing_leave_the_other_rows_in_their_blobs(n_labels):
    X, known = crossed_blobs()[0], np.full((480, 1), -1)
    known[:n_labels, 0] = np.random.default_rng(0).integers(3, size=n_labels)
    others = np.where(known[:, 0] < 0, np.arange(480) % 8, np.nan)
    assert dendrogram_purity_score(others, guide(X, known)) > 0.95


def test_a_few_labels_of_many_classes_do_not_spoil_the_tree():
    gains = []
    for rng in map(np.random.default_rng, range(5)):
        levels = np.arange(400)[:, None] // [40, 8]
        X = sum(rng.normal(size=(50, 30))[classes] for classes in levels.T)
        X = (X + 1.5 * rng.normal(size=X.shape)).astype(np.float32)
        given = rng.random((400, 1)) < 0.05
        trees = unguided(X), guide(X, np.where(given, levels, -1))
        gains.append(np.diff([dendrogram_purity_score(levels, tree) for tree in trees]))
    assert np.mean(gains) > -0.01


def test_a_labelled_row_is_predicted_without_its_own_label():
    X, levels, given = crossed_blobs()
    classes, taught = np.where(given, levels[:, 1], -1), np.flatnonzero(given)
    classes[taught[0]] = (classes[taught[0]] + 1) % 4
    chances = predict_classes(Likeness.of(unguided(X), X), classes, taught, np.arange(480))
    assert chances[taught[0], levels[taught[0], 1]] > 10 * chances[taught[0], classes[taught[0]]]


def test_memory_does_not_grow_with_rows_times_classes(monkeypatch):
    monkeypatch.setattr(guidance, "_MOST_LINKED", 300)
    monkeypatch.setattr(guidance, "_MOST_TAUGHT", 200)
    rng, pairs = np.random.default_rng(0), np.arange(6000) // 2
    X = (rng.normal(size=(3000, 8))[pairs] + 0.05 * rng.normal(size=(6000, 8))).astype(np.float32)
    children = linkage(X, "single")[:, :2].astype(np.intp)
    tracemalloc.start()
    guided = guidance.guide_tree(children, X, pairs[None], rng)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000 * 3000 * 4 / 2  # half of one float32 table of rows by classes
    assert dendrogram_purity_score(pairs, guided) > 0.85
