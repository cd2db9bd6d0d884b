import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from skhier import CMHHC, MHC, Taxonomy, Views
from skhier._saving.taxonomy_format_2 import OldPlacer, recover_points
from skhier._taxonomy.placing import placer
from tests.taxonomy.planted import cells, fit_cells, group_of


def test_new_rows_of_known_kinds_reach_their_groups():
    taxonomy, _, kinds = fit_cells()
    new, new_kinds = cells(seed=1, prefix="new")
    placed = taxonomy.place(new)
    assert placed.index.tolist() == list(new.row_names)
    assert 0.01 < placed["is_new"].mean() < 0.1
    known = ~placed["is_new"].to_numpy()
    paths = np.array([group_of(taxonomy, kinds == kind).path for kind in range(5)])
    assert (placed["path"] == paths[new_kinds])[known].all()
    assert placed["confidence"][known].min() > 0.9


def test_a_row_between_two_kinds_stops_at_their_lineage():
    taxonomy, views, kinds = fit_cells()
    between = [array[kinds < 2].mean(axis=0, keepdims=True) for array in views.arrays]
    lineage = group_of(taxonomy, kinds == 0).path.partition(".")[0]
    placed = taxonomy.place(between).iloc[0]
    assert (placed.path, placed.confidence > 0.8) == (lineage, True)
    assert taxonomy.place(between, min_confidence=0).path[0].startswith(f"{lineage}.")


def test_a_kind_that_the_fit_never_saw_is_new():
    taxonomy = Taxonomy(MHC()).fit(cells(sizes=(60, 60, 60, 60))[0])
    new, kinds = cells(seed=1)
    placed = taxonomy.place(new)
    assert roc_auc_score(kinds == 4, placed["novelty"]) > 0.99
    assert placed["is_new"][kinds == 4].all()
    assert placed["confidence"][kinds == 4].max() < 0.8


def test_confidence_and_support_tell_how_often_overlapping_groups_are_confused():
    X, y = make_blobs(10_000, centers=[[-1.2, 0], [1.2, 0], [0, 9]], random_state=0)
    taxonomy = Taxonomy(MHC()).fit(X[:6000], levels=y[:6000])
    groups = [group_of(taxonomy, y[:6000] == kind) for kind in range(3)]
    placed = taxonomy.place(X[6000:], min_confidence=0)
    right = placed["path"] == np.array([group.path for group in groups])[y[6000:]]
    bins = np.digitize(placed["confidence"], [0.7, 0.9])
    errors = (right - placed["confidence"]).groupby(bins).mean()
    assert len(errors) == 3
    assert errors.abs().max() < 0.07
    # The best possible classifier is right for 88.5% of the first two classes.
    assert [group.support for group in groups] == pytest.approx([0.87, 0.87, 1], abs=0.03)


@pytest.mark.parametrize("sizes", [(40, 40, 40, 40, 40), (100, 0, 0, 0, 0)])
def test_the_shift_of_a_new_donor_is_removed(sizes):
    views, kinds = cells()
    taxonomy = Taxonomy(MHC()).fit(Views(views, batch=np.arange(len(kinds)) % 2))
    new, new_kinds = cells(sizes, seed=1)
    shifted = [array + 2 for array in new.arrays]
    assert taxonomy.place(shifted)["is_new"].mean() > 0.9
    moved = Views(shifted, batch=["third"] * len(new))
    assert taxonomy.place(moved)["is_new"].mean() < 0.15
    labels = np.array([taxonomy.labels_[kinds == kind][0] for kind in range(5)])
    assert (taxonomy.predict(moved) == labels[new_kinds]).all()


@pytest.mark.parametrize("n_known", [(10, 10, 10), (30, 0, 0)])
def test_a_new_kind_that_fills_a_new_batch_is_not_taken_for_its_shift(n_known):
    rng = np.random.default_rng(1)
    centres, y = 3 * rng.normal(size=(4, 12)), np.arange(240) % 3
    taxonomy = Taxonomy(MHC()).fit(centres[y] + rng.normal(size=(240, 12)))
    z = np.repeat(range(4), [*n_known, 90])
    new = centres[z] + 0.5 + rng.normal(size=(120, 12))
    is_new = taxonomy.place(Views([new], batch=["late"] * 120))["is_new"]
    assert is_new[z == 3].all()
    assert is_new[z < 3].mean() < 0.2


def test_many_rows_show_a_kind_that_one_row_does_not():
    rng = np.random.default_rng(0)
    taxonomy = Taxonomy(MHC()).fit(rng.normal(size=(600, 40)))
    is_moved = np.arange(260) < 60
    new = rng.normal(size=(260, 40)) + 0.75 * is_moved[:, None]
    together = taxonomy.place(new)
    alone = pd.concat([taxonomy.place(rows) for rows in np.split(new[:60], 15)])
    assert together["is_new"][is_moved].mean() > 0.75 > 0.6 > alone["is_new"].mean()
    assert together["is_new"][~is_moved].mean() < 0.12


def test_known_rows_are_placed_alike_in_any_company():
    taxonomy, new = fit_cells()[0], cells(seed=1)[0]
    pd.testing.assert_frame_equal(taxonomy.place(new)[:3], taxonomy.place(new[:3]), atol=1e-3)


def test_a_sample_of_reference_rows_keeps_rare_groups_through_an_edit(monkeypatch):
    monkeypatch.setattr(placer, "_MOST_ROWS", 100)
    X, y = make_blobs([500, 480, 10, 10], 10, random_state=1)
    taxonomy = Taxonomy(MHC()).fit(X, levels=np.array([0, 1, 2, 0])[y])
    assert len(taxonomy._placer_.rows) < 150
    taxonomy.split(taxonomy.groups_["id"][0], 2)
    assert np.bincount(taxonomy.labels_).tolist().count(10) == 2
    assert (taxonomy.predict(X) == taxonomy.labels_).all()
    assert taxonomy.groups_["support"].min() == 1


def test_absent_columns_extra_ones_and_a_view_left_out():
    taxonomy, new = fit_cells()[0], cells(seed=1)[0]
    expected = taxonomy.predict(new)
    rna, protein = map(pd.DataFrame, new.arrays, [None] * 2, new.feature_names)
    fewer = {"rna": rna.iloc[:, :3:-1].assign(other=9.0), "protein": protein}
    with pytest.warns(UserWarning, match="4 of") as caught:
        assert np.mean(taxonomy.predict(fewer) == expected) > 0.97
    assert len(caught) == 1
    assert np.mean(taxonomy.predict({"rna": rna}) == expected) > 0.97


def counts(seed):
    rng = np.random.default_rng(seed)
    means = np.ones((3, 150)) + 12 * np.eye(3).repeat(5, axis=1) @ np.eye(15, 150)
    return rng.poisson(means[np.arange(150) % 3] * rng.lognormal(0, 0.3, (150, 1)))


def per_million(values):
    return 1e6 * values / values.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        (np.asarray, lambda x: np.log1p(per_million(x) / 100)),
        (np.asarray, lambda x: (x - x.mean(axis=0)) / x.std(axis=0)),
        (np.log1p, np.asarray),
    ],
)
def test_rows_on_another_scale_are_refused(fitted, given):
    taxonomy = Taxonomy(MHC()).fit(fitted(counts(0)))
    for call in (taxonomy.place, taxonomy.update):
        with pytest.raises(ValueError, match="X is on another scale"):
            call(given(counts(1)))


def test_counts_per_million_are_placed_as_counts():
    taxonomy = Taxonomy(CMHHC(random_state=0)).fit(counts(0))
    assert (taxonomy.predict(per_million(counts(1))) == taxonomy.predict(counts(1))).all()


def test_a_dask_array_is_placed_block_by_block():
    dask = pytest.importorskip("dask")
    array = pytest.importorskip("dask.array")
    X = make_blobs(150, 1000, random_state=0)[0]
    taxonomy = Taxonomy(MHC()).fit(X)
    large = array.tile(array.from_array(X), (30, 1))
    with dask.config.set(scheduler="synchronous"):
        taxonomy.predict(large[:150])
        tracemalloc.start()
        labels = taxonomy.predict(large)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert (labels == np.tile(taxonomy.labels_, 30)).all()
    assert peak < large.nbytes / 2


def test_hashed_features_give_groups_and_places():
    rng, y = np.random.default_rng(0), np.arange(300) % 3
    columns = rng.choice(2**21, (3, 40))[y[:, None], rng.integers(40, size=(300, 20))]
    X = sparse.csr_array(
        (np.ones(6000), (np.arange(300).repeat(20), columns.ravel())), (300, 2**21)
    )
    taxonomy = Taxonomy().fit(X[:240])
    assert adjusted_rand_score(y, np.append(taxonomy.labels_, taxonomy.predict(X[240:]))) == 1
    assert adjusted_rand_score(y, taxonomy.update(X[240:]).labels_) == 1


def test_the_sampled_reference_of_format_2_returns_to_its_rows():
    X, y = make_blobs([900, 100], random_state=0)
    rows = np.flatnonzero(np.random.default_rng(0).random(1000) < np.array([0.1, 0.3])[y])
    points, found = recover_points(OldPlacer(X[rows], y[rows], *[None] * 4), y)
    assert (found == rows).all()
    np.testing.assert_allclose(points[rows], X[rows], rtol=1e-6)
