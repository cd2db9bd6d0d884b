import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import f1_score

import skhier
from skhier import MHC, Taxonomy, Views
from skhier._taxonomy.placing import exemplars

# Kinds 0 to 5 are three lineages of two. Kind 6 belongs to the first lineage, and 7 to none.
LINEAGES = np.array([0, 0, 1, 1, 2, 2, 0, 3])


def draw(sizes, seed, form="narrow"):
    rng = np.random.default_rng(seed)
    kinds = rng.permutation(np.repeat(range(len(sizes)), sizes))
    marks = np.hstack([np.eye(8)[kinds], np.eye(4)[LINEAGES[kinds]].repeat(3, axis=1)])
    if form == "narrow":
        return 6 * marks + rng.normal(size=marks.shape), kinds
    marks = np.pad(marks.repeat(15, axis=1), [(0, 0), (0, 500)])
    if form == "wide":
        return 2.5 * marks + rng.normal(size=marks.shape), kinds
    return rng.poisson((0.5 + 4 * marks) * rng.lognormal(0, 0.3, (len(kinds), 1))), kinds


def fit(form="narrow", size=50):
    X, kinds = draw([size] * 6, 0, form)
    return Taxonomy(MHC()).fit(X, levels=np.column_stack([LINEAGES[kinds], kinds]))


def new_paths(taxonomy):
    return taxonomy.changes_.query("is_new")["path"].tolist()


@pytest.mark.parametrize("form", ["narrow", "wide", "counts"])
def test_new_kinds_become_groups_under_their_own_lineages(form):
    taxonomy, (new, kinds) = fit(form), draw([15] * 6 + [25, 25], 1, form)
    before = taxonomy.groups_.set_index("id")["path"]
    taxonomy.update(new)
    assert new_paths(taxonomy) == ["1.3", "4"]
    assert taxonomy.groups_.set_index("id")["path"][before.index].equals(before)
    expected = np.array([0, 1, 3, 4, 5, 6, 2, 7])[kinds]
    assert f1_score(expected, taxonomy.labels_[300:], average=None).min() > 0.9

    later, kinds = draw([10] * 8, 2, form)
    assert new_paths(taxonomy.update(later)) == []
    assert np.mean(taxonomy.labels_[-80:] == np.array([0, 1, 3, 4, 5, 6, 2, 7])[kinds]) > 0.95


@pytest.mark.parametrize("form", ["narrow", "wide", "counts"])
@pytest.mark.parametrize("sizes", [[12] * 6, [400, 0, 0, 0, 5, 0]])
def test_known_kinds_make_no_group_even_if_one_has_become_common(form, sizes):
    taxonomy = fit(form)
    for seed in range(1, 4):
        assert new_paths(taxonomy.update(draw(sizes, seed, form)[0])) == []


def test_a_kind_that_trickles_in_becomes_one_group_and_draws_the_later_rows(tmp_path):
    taxonomy, births = fit(), []
    for seed in range(1, 9):
        before, (new, kinds) = taxonomy.groups_, draw([3] * 6 + [2], seed)
        homes = taxonomy._groups_.homes
        skhier.save(taxonomy.update(new), tmp_path / "taxonomy")
        taxonomy = skhier.load(tmp_path / "taxonomy")
        assert (taxonomy._groups_.homes[: len(homes)] == homes).all()
        births += [seed] * (len(taxonomy.groups_) - len(before))
    assert len(births) == 1
    assert births[0] <= 4
    assert (taxonomy.place(new[kinds == 6])["path"] == "1.3").all()


def test_a_new_group_that_the_user_merged_away_does_not_come_back():
    taxonomy = fit().update(draw([5] * 6 + [20], 1)[0]).merge(["1.1", "1.3"])
    assert new_paths(taxonomy.update(draw([5] * 6 + [20], 2)[0])) == []


def words(sizes, seed):
    """Short texts on topics that have 30 words each, which occur in no other topic."""
    rng, kinds = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes)
    rates = np.hstack([np.full((len(kinds), 300), 0.04), 0.2 * np.eye(5)[kinds].repeat(30, axis=1)])
    return rng.poisson(rates), kinds


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_kind_whose_features_never_varied_in_the_fit_becomes_a_group(container):
    (X, y), (new, kinds) = words([100] * 4, 0), words([15] * 4 + [25], 1)
    taxonomy = Taxonomy(MHC()).fit(container(X), levels=y)
    assert taxonomy.place(container(new))["is_new"][kinds == 4].mean() > 0.9
    assert new_paths(taxonomy.update(container(new))) == ["5"]
    assert f1_score(kinds, taxonomy.labels_[400:], average=None).min() > 0.9


@pytest.mark.filterwarnings("ignore:.*columns")
@pytest.mark.parametrize("form", ["narrow", "wide", "counts"])
@pytest.mark.parametrize("flaw", ["copies", "absent columns", "an absent view", "a batch"])
def test_flaws_of_known_rows_make_no_group(form, flaw):
    def halves(X, **options):
        return Views(
            {name: pd.DataFrame(X[:, i::2]).add_prefix(name) for i, name in enumerate("ab")},
            **options,
        )

    (X, y), (new, kinds) = draw([50] * 6, 0, form), draw([20] * 6, 1, form)
    taxonomy, shift = Taxonomy(MHC()).fit(halves(X), levels=y), np.arange(X.shape[1]) % 3
    flawed = {
        "copies": halves(np.vstack([new, new[:2].repeat(12, axis=0)])),
        "absent columns": halves(new[:, : -X.shape[1] // 4]),
        "an absent view": halves(new, mask=np.column_stack([np.ones(120), np.arange(120) % 3 > 0])),
        "a batch": halves(new + shift, batch=["late"] * 120),
    }
    assert new_paths(taxonomy.update(flawed[flaw])) == []
    assert np.mean(taxonomy.labels_[300:420] == kinds) > 0.9
    assert new_paths(taxonomy.update(halves(draw([20] * 6, 2, form)[0]))) == []


def test_the_kept_rows_stay_few_and_hold_every_group(monkeypatch):
    monkeypatch.setattr(exemplars, "_MOST_ROWS", 100)
    monkeypatch.setattr(exemplars, "_FEWEST_ROWS", 100)
    taxonomy = fit("counts").update(draw([60] * 6 + [120], 1, "counts")[0])
    kept = taxonomy._space_.exemplars
    assert new_paths(taxonomy) == ["1.3"]
    assert len(kept.rows) == kept.arrays[0].shape[0] < 130
    assert np.bincount(taxonomy.labels_[kept.rows], minlength=7).min() >= 5


def test_a_curved_kind_is_one_group():
    rng = np.random.default_rng(0)
    taxonomy, turns = Taxonomy(MHC()).fit(rng.normal(size=(300, 2))), rng.uniform(0, np.pi, 200)
    arc = 8 * np.column_stack([np.cos(turns), np.sin(turns)]) + 0.3 * rng.normal(size=(200, 2))
    taxonomy.update(np.vstack([rng.normal(size=(100, 2)), arc]))
    assert len(new_paths(taxonomy)) == 1
    assert np.mean(taxonomy.labels_[400:] == taxonomy.labels_.max()) > 0.95


def test_the_shift_of_a_new_batch_makes_no_group_and_is_remembered():
    taxonomy, (new, kinds) = fit(), draw([20] * 6, 1)
    assert new_paths(taxonomy.update(Views([new + 3], batch=["late"] * 120))) == []
    assert (taxonomy.labels_[300:] == kinds).all()
    assert not taxonomy.place(Views([new[:2] + 3.01], batch=["late"] * 2))["is_new"].any()


def test_one_row_at_a_time():
    taxonomy, (new, kinds) = fit(size=5), draw([1] * 6, 1)
    for row in new:
        taxonomy.update(row[None])
    assert (taxonomy.labels_[30:] == kinds).all()
