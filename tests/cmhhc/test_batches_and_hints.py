import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, cross_validate
from sklearn.neighbors import NearestNeighbors

import skhier
from skhier import CMHHC, Views, dendrogram_purity, dendrogram_purity_score


def study(n=600, n_batches=3, shift=2.0):
    """Four classes in every batch, and a fifth in batch 0 alone."""
    rng = np.random.default_rng(0)
    batch, y = np.arange(n) % n_batches, rng.integers(4, size=n)
    y[(batch == 0) & (rng.random(n) < 0.3)] = 4
    effects = rng.normal(size=(5, 30))[y] + shift * rng.normal(size=(n_batches, 30))[batch]
    return effects + rng.normal(size=(n, 30)), y, batch


def model(n_clusters=5):
    return CMHHC(n_clusters, random_state=0)


@pytest.mark.parametrize(("n", "n_batches"), [(600, 3), (2000, 50)])
def test_batches_leave_the_tree_and_a_class_of_one_batch_stays(n, n_batches):
    X, y, batch = study(n, n_batches)
    assert dendrogram_purity_score(y, model().fit(X)) < 0.7
    views = Views([X], batch=batch)
    fitted = model().fit(views)
    assert dendrogram_purity_score(y, fitted, average="macro") > 0.95
    near = NearestNeighbors(n_neighbors=10).fit(fitted.transform(views)).kneighbors()[1]
    assert (batch[near] == batch[:, None])[y < 4].mean() < 1 / n_batches + 0.1


def test_new_rows_of_seen_and_unseen_batches_find_their_class(tmp_path):
    X, y, batch = study(800, 4)
    views, seen = Views([X], batch=batch), (batch < 3) & (np.arange(800) < 600)
    skhier.save(model().fit(views[seen]), tmp_path / "model")
    fitted = skhier.load(tmp_path / "model")
    class_of = [np.bincount(y[seen][fitted.labels_ == group]).argmax() for group in range(5)]
    for new in (~seen & (batch < 3), batch == 3):
        assert np.mean(np.take(class_of, fitted.predict(views[new])) == y[new]) > 0.95


def test_a_batch_of_one_row_and_rows_without_a_batch_are_placed():
    X, y, batch = study(shift=0.5)
    labels = [None, "", "alone", *map(str, batch[3:])]
    assert dendrogram_purity_score(y, model().fit(Views([X], batch=labels))) > 0.97


def test_batches_that_are_the_classes_are_left_in_with_a_warning():
    X, y, _ = study(shift=0)
    with pytest.warns(UserWarning, match="batch is confounded with the classes"):
        fitted = model().fit(Views([X], batch=y))
    assert fitted.dendrogram_ == model().fit(X).dendrogram_


def paired_blobs():
    """Six blobs. Features cannot tell that 0 and 3, and 1 and 4, are one class each."""
    rng, blobs = np.random.default_rng(0), np.arange(600) % 6
    X = rng.normal(size=(6, 20))[blobs] + 0.7 * rng.normal(size=(600, 20))
    y = np.array([0, 1, 2, 0, 1, 3])[blobs]
    return X, y, np.where((rng.random(600) < 0.15) & (y < 2), y, np.nan)


@pytest.mark.parametrize("wrong", [0, 0.1])
def test_known_labels_join_their_classes_and_spare_the_others(wrong):
    X, y, known = paired_blobs()
    known = np.where(np.random.default_rng(1).random(600) < wrong, 1 - known, known)
    others = np.where(np.isnan(known), y, np.nan)
    assert dendrogram_purity_score(others, model().fit(X)) < 0.9
    assert dendrogram_purity_score(others, model().fit(X, known=known), average="macro") > 0.97


def test_known_labels_come_by_position_or_by_name_and_y_is_not_one():
    X, y, known = paired_blobs()
    views, given = Views([X], row_names=[f"r{i}" for i in range(600)]), ~np.isnan(known)
    expected = model().fit(views, known=known).dendrogram_
    as_text = ["ab"[label] if is_given else "" for label, is_given in zip(y, given, strict=True)]
    by_name = {f"r{i}": y[i] for i in np.flatnonzero(given)}
    for form in (as_text, by_name, pd.Series(by_name)):
        assert model().fit(views, known=form).dendrogram_ == expected
    assert model().fit(views, y).dendrogram_ == model().fit(views, known=[None] * 600).dendrogram_
    with pytest.raises(ValueError, match="known must hold one label for each of the 600"):
        model().fit(views, known=known[1:])


def test_cross_validation_leaks_no_label():
    X, y, _ = paired_blobs()
    train, test = next(KFold(3, shuffle=True, random_state=0).split(X))
    scrambled = y.copy()
    scrambled[test] = np.random.default_rng(0).permutation(y[test])
    options = {"cv": [(train, test)], "scoring": dendrogram_purity, "return_estimator": True}
    runs = [cross_validate(model(), X, y, params={"known": k}, **options) for k in (y, scrambled)]
    assert runs[0]["test_score"] == runs[1]["test_score"] > 0.97
    assert runs[0]["estimator"][0].dendrogram_ == runs[1]["estimator"][0].dendrogram_


def test_the_score_prefers_the_tree_without_the_batches():
    X, _, batch = study()
    views = Views([X], batch=batch)
    assert model().fit(views).score(views) > model().fit(X).score(views) + 0.1
