import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.frozen import FrozenEstimator

from skhier import MHC, Taxonomy, Views
from skhier._taxonomy.describing import (
    collect_store,
    compare_groups,
    describe_groups,
    extend_store,
    store,
)
from skhier._taxonomy.groups import nest_levels
from skhier.preprocessing import TableViews
from tests.taxonomy.planted import KINDS, LINEAGES, cells, fit_cells, group_of, over_ward
from tests.taxonomy.test_names import shop


def genes(kinds=None):
    """Counts in which each of three kinds has five genes of its own."""
    kinds = np.arange(240) % 3 if kinds is None else kinds
    rates = np.full((3, 150), 0.1)
    rates[np.arange(3).repeat(5), np.arange(15)] = 4
    counts = np.random.default_rng(0).poisson(rates[kinds])
    return pd.DataFrame(counts, columns=[f"Gene{j}a" for j in range(150)]), kinds


def test_planted_markers_come_first_and_name_the_group():
    taxonomy, views, kinds = fit_cells()
    for kind, name in enumerate(KINDS[:4]):
        group = group_of(taxonomy, kinds == kind)
        assert set(group["name"].split(", ")) == {f"rna {name}", f"protein {name}"}
        for view in ("rna", "protein"):
            # The lineage's markers are shared with the sibling, so they are none of this group.
            sibling = KINDS[kind ^ 1]
            assert [m for m, _ in group.markers[view][:2]] == [
                f"{view} {name}",
                f"{view} {sibling}",
            ]
            assert all(abs(effect) < 1 for _, effect in group.markers[view][2:])
        assert {kinds[views.row_names.index(row)] for row in group.typical_rows} == {kind}


def test_the_effect_is_cohens_d_against_the_siblings():
    taxonomy, views, kinds = fit_cells()
    own, sibling = (views["rna"][kinds == kind, 2] for kind in (2, 3))
    d = (own.mean() - sibling.mean()) / np.sqrt((own.var(ddof=1) + sibling.var(ddof=1)) / 2)
    assert group_of(taxonomy, kinds == 2).markers["rna"][0] == ("rna T helper", pytest.approx(d))


def test_a_feature_of_donors_is_no_marker_even_where_their_mixes_differ():
    views, kinds = cells()
    rng = np.random.default_rng(0)
    donors = (LINEAGES[kinds] == 0) ^ (rng.random(len(kinds)) < 0.1)
    table = pd.DataFrame(views["rna"], columns=views.feature_names[0])
    table["donor gene"] = rng.normal(size=len(kinds)) + 3 * donors
    table = table.drop(columns=["rna T1", "rna T2", "rna T3", "rna M1", "rna M2", "rna M3"])
    frozen = Taxonomy(FrozenEstimator(MHC().fit(table)))

    def markers(X):
        return {m for found in frozen.fit(X).groups_["markers"] for m, _ in found["view_0"]}

    assert "donor gene" in markers(table)
    assert "donor gene" not in markers(Views(table, batch=donors))
    assert "rna B0" in markers(Views(table, batch=donors))


def test_sparse_counts_give_what_dense_ones_do_whatever_the_depth():
    rng, kinds = np.random.default_rng(0), np.arange(240) % 3
    rates = np.full((3, 150), 0.1)
    rates[np.arange(3).repeat(5), np.arange(15)] = 4
    counts = rng.poisson(rates[kinds] * rng.lognormal(0, 0.3, (240, 1)))
    dense, packed = (Taxonomy(MHC()).fit(X) for X in (counts, sparse.csr_array(counts)))
    assert dense.groups_["name"].tolist() == packed.groups_["name"].tolist()
    for kind in range(3):
        found = group_of(packed, kinds == kind).markers["view_0"]
        assert {name for name, _ in found[:5]} == {f"x{5 * kind + i}" for i in range(5)}


@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_units_change_nothing(factor, offset):
    X = cells()[0]["rna"]
    plain = over_ward(X)
    scaled = Taxonomy(FrozenEstimator(plain.estimator_)).fit(X * factor + offset)
    columns = ["path", "name", "size", "support"]
    pd.testing.assert_frame_equal(scaled.groups_[columns], plain.groups_[columns])


def test_shares_are_those_of_the_cells_with_a_count():
    counts, kinds = genes()
    groups = Taxonomy().fit(counts, levels=kinds).groups_
    for kind, group in enumerate(groups.itertuples()):
        assert group.markers["view_0"]
        for (gene, _), pair in zip(group.markers["view_0"], group.shares["view_0"], strict=True):
            has = counts[gene] > 0
            assert pair == pytest.approx((has[kinds == kind].mean(), has[kinds != kind].mean()))


def test_a_gene_that_is_on_or_off_names_a_group_before_one_that_is_only_higher():
    counts, kinds = genes()
    counts["Loud"] = np.random.default_rng(1).poisson(np.where(kinds == 0, 45, 25))
    group = Taxonomy().fit(counts, levels=kinds).groups_.iloc[0]
    assert "Loud" in dict(group.markers["view_0"])
    assert set(group["name"].split(", ")) <= set(counts.columns[:5])


def test_a_few_odd_rows_in_one_batch_give_a_group_no_marker_that_it_lacks():
    counts, kinds = genes()
    batch = (kinds == 0) & (np.arange(len(kinds)) > 24)  # 9 rows of kind 0 meet the others
    counts["Odd"] = np.where(batch, 0, np.where(kinds == 0, 20, 2))
    groups = Taxonomy().fit(Views(counts, batch=batch), levels=kinds).groups_
    assert dict(groups["markers"][0]["view_0"]).get("Odd", 0) <= 0


def test_two_groups_are_compared_with_each_other_alone():
    counts, kinds = genes()
    kept = collect_store(Views(counts), np.zeros((len(kinds), 1)), kinds)
    table = compare_groups(kept, kinds == 0, kinds == 1).set_index("feature")
    assert set(table.index[table["effect"] > 1]) == set(counts.columns[:5])
    assert set(table.index[table["effect"] < -1]) == set(counts.columns[5:10])
    assert np.allclose(table["outside"], (counts[kinds == 1] > 0).mean()[table.index])


@pytest.fixture
def small_store(monkeypatch):
    monkeypatch.setattr(store, "_MOST_ROWS", 300)
    monkeypatch.setattr(store, "_MOST_VALUES", 2000)


def test_the_store_is_bounded_and_keeps_a_small_group_and_its_markers(small_store):
    counts, kinds = genes(np.repeat([0, 1, 2], [2000, 1000, 12]))
    taxonomy = Taxonomy().fit(counts, levels=kinds)
    kept = taxonomy._store_
    assert np.bincount(kinds[kept.rows]).tolist() == [144, 144, 12]
    assert np.bincount(kinds[kept.rows], kept.weights) == pytest.approx([2000, 1000, 12])
    assert kept.sources[0].values.nnz <= 2000
    assert set(taxonomy.groups_["name"][2].split(", ")) <= set(counts.columns[10:15])


def test_a_store_that_grew_describes_as_one_that_was_collected_at_once():
    table, kinds = shop()
    order = np.argsort(kinds, kind="stable")  # the last kind, with its words and colour, is new
    table, kinds = table.iloc[order], kinds[order]
    views, points = TableViews().fit_transform(table), np.eye(3)[kinds]
    old = (kinds < 2).sum()
    grown = extend_store(
        collect_store(views[:old], points[:old], kinds[:old]), views[old:], points, kinds
    )
    groups = nest_levels(kinds[:, None])
    first, second = (
        describe_groups(kept, groups, points, None)[0]
        for kept in (grown, collect_store(views, points, kinds))
    )
    assert first["name"].tolist() == second["name"].tolist()
    assert first["typical_texts"].tolist() == second["typical_texts"].tolist()
    for ours, theirs in zip(first["markers"], second["markers"], strict=True):
        assert all(dict(ours[view]) == pytest.approx(dict(theirs[view])) for view in theirs)


def test_a_store_stays_bounded_as_it_grows(small_store):
    counts, kinds = genes(np.arange(1500) // 500)
    views, points = Views(counts), np.eye(3)[kinds]
    kept = collect_store(views[:500], points[:500], kinds[:500])
    for stop in (1000, 1500):
        kept = extend_store(kept, views[stop - 500 : stop], points[:stop], kinds[:stop])
    assert np.bincount(kinds[kept.rows]).tolist() == [100, 100, 100]
    assert np.bincount(kinds[kept.rows], kept.weights) == pytest.approx([500] * 3)
    assert kept.sources[0].values.nnz <= 2000


def test_of_a_dask_array_only_the_sample_is_kept(small_store):
    array = pytest.importorskip("dask.array")
    counts, kinds = genes(np.arange(900) % 3)
    lazy, plain = (
        collect_store(Views(X), np.eye(3)[kinds], kinds).sources[0].values
        for X in (array.from_array(counts.to_numpy(), (200, -1)), counts.to_numpy())
    )
    assert lazy.shape[0] == 300
    assert (lazy != plain).nnz == 0
