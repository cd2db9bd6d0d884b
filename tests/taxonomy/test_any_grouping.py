"""Taxonomies of the user's own labels and trees."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.cluster.hierarchy import linkage
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skhier
from skhier import CMHHC, MHC, Dendrogram, Taxonomy
from tests.taxonomy.naive import rows_by_path
from tests.taxonomy.planted import KINDS, LINEAGES, cells

VIEWS, TRUTH = cells()
TABLE = pd.DataFrame(VIEWS["rna"], VIEWS.row_names, VIEWS.feature_names[0])
LEVELS = pd.DataFrame(
    {"lineage": np.array(["B", "T", "myeloid"])[LINEAGES[TRUTH]], "kind": np.array(KINDS)[TRUTH]},
    TABLE.index,
)


def rows_by_name(taxonomy):
    return dict(zip(taxonomy.groups_["name"], rows_by_path(taxonomy).values(), strict=True))


def test_given_levels_keep_their_rows_and_names_in_any_order_of_rows(tmp_path):
    skhier.save(Taxonomy().fit(TABLE, levels=LEVELS[::-1]), tmp_path / "t.skhier")
    taxonomy = skhier.load(tmp_path / "t.skhier")
    expected = {n: set(np.flatnonzero(c == n)) for _, c in LEVELS.items() for n in set(c)}
    assert rows_by_name(taxonomy) == expected
    assert taxonomy.place(TABLE)["name"].equals(LEVELS["kind"])
    markers = taxonomy.groups_.set_index("name")["markers"]["T helper"]
    assert next(iter(markers.values()))[0][0] == "rna T helper"
    assert "'myeloid / monocyte'" in taxonomy.to_newick()


def test_numbers_are_kept_as_labels_and_get_automatic_names():
    labels = np.random.default_rng(0).permutation(5)[TRUTH]
    taxonomy = Taxonomy(MHC()).fit(TABLE, levels=labels)
    assert (taxonomy.labels_ == labels).all()
    assert taxonomy.groups_["name"].str.contains("rna").all()


def test_rows_without_a_label_form_groups_of_their_own():
    levels = LEVELS.copy()
    levels.loc[(TRUTH == 1) | (TRUTH == 4), "kind"] = None
    levels.iloc[0] = None
    named = rows_by_name(Taxonomy(MHC()).fit(TABLE, levels=levels))
    assert set(named) == {"B", "B naive", "other B", "T", *KINDS[2:4], "myeloid", "unlabelled"}
    assert named["unlabelled"] == {0}
    assert named["other B"] == set(np.flatnonzero(TRUTH == 1)) - {0}


def test_levels_that_are_not_nested_name_the_odd_row():
    levels = LEVELS.copy()
    levels.iloc[0, 0] = "B" if levels.iloc[0, 0] != "B" else "T"
    with pytest.raises(ValueError, match=r"must be nested.* Row 'cell0' has the label"):
        Taxonomy(MHC()).fit(TABLE, levels=levels)


@pytest.mark.parametrize("named", [False, True])
def test_groups_are_read_from_a_given_tree(named, tmp_path):
    tree = linkage(TABLE, "ward")
    if named:
        tree = Dendrogram.from_linkage(linkage(TABLE[::-1], "ward"), TABLE.index[::-1])
    skhier.save(clone(Taxonomy(tree)).fit(TABLE), tmp_path / "t.skhier")
    taxonomy = skhier.load(tmp_path / "t.skhier")
    assert taxonomy.dendrogram_.names == VIEWS.row_names
    assert adjusted_rand_score(TRUTH, taxonomy.dendrogram_.cut(5)) == 1
    assert adjusted_rand_score(TRUTH, taxonomy.predict(TABLE)) == 1
    with pytest.raises(ValueError, match="it has 9 rows, not 290"):
        taxonomy.fit(TABLE[:9])


@pytest.mark.parametrize("form", [TABLE, TABLE.reset_index(drop=True), TABLE.to_numpy()])
def test_a_frozen_fit_is_matched_to_rows_in_another_order(form):
    frozen, order = FrozenEstimator(MHC().fit(form)), np.random.default_rng(0).permutation(290)
    taxonomy = Taxonomy(frozen).fit(getattr(form, "iloc", form)[order])
    assert adjusted_rand_score(TRUTH[order], taxonomy.labels_) == 1
    in_order = frozen.estimator.dendrogram_.cut(40)[order]
    assert adjusted_rand_score(in_order, taxonomy.dendrogram_.cut(40)) == 1


def test_a_frozen_fit_refuses_other_values_under_its_names():
    frozen = FrozenEstimator(MHC().fit(TABLE))
    with pytest.raises(ValueError, match="must be the rows that the tree was built from"):
        Taxonomy(frozen).fit(TABLE[::-1].set_axis(TABLE.index))


def test_known_classes_name_the_groups_that_they_fill():
    known = LEVELS[:60].copy()
    known.loc[TRUTH[:60] == 3, "kind"] = None
    named = rows_by_name(Taxonomy(linkage(TABLE, "ward"), depth=2).fit(TABLE, known=known))
    for kind in (0, 1, 2, 4):
        assert named[KINDS[kind]] == set(np.flatnonzero(kind == TRUTH))
    assert "T killer" not in named
    scattered = np.array(["a", "b", "c"])[np.arange(290) % 3]
    assert not {"a", "b", "c"} & set(
        rows_by_name(Taxonomy(linkage(TABLE, "ward")).fit(TABLE, known=scattered))
    )


@pytest.mark.parametrize("estimator", [None, make_pipeline(CMHHC(random_state=0))])
def test_routed_arguments_reach_the_taxonomy_and_its_estimator(estimator):
    X, known = TABLE.to_numpy(), np.where(np.arange(290) < 90, np.arange(290) % 2, np.nan)
    guided = CMHHC(random_state=0).fit(StandardScaler().fit_transform(X), known=known)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), Taxonomy(estimator))
        labels = pipeline.fit_predict(X, known=known, levels=TRUTH)
    model = pipeline[-1].estimator_
    assert (model[-1] if estimator else model).dendrogram_ == guided.dendrogram_
    assert (labels == TRUTH).all()


def test_a_notebook_shows_the_groups_as_text():
    assert "Taxonomy()" in Taxonomy()._repr_html_()
    taxonomy = Taxonomy(MHC()).fit(TABLE, levels=LEVELS).rename({"B": "<b>"})
    page = taxonomy._repr_mimebundle_()["text/html"]
    assert page == taxonomy._repr_html_()
    assert "&lt;b&gt;" in page
    assert page.count("<tr>") == 1 + len(taxonomy.groups_)
    many = Taxonomy(MHC()).fit(
        TABLE, levels=np.column_stack([TRUTH, 20 * TRUTH + TABLE.index.str[-1].astype(int)])
    )
    assert many._repr_html_().count("<tr>") == 6


def test_names_outlive_a_step_that_returns_arrays():
    taxonomy = Taxonomy(make_pipeline(StandardScaler(), MHC())).fit(TABLE, levels=LEVELS[::-1])
    assert taxonomy.place(TABLE)["name"].equals(LEVELS["kind"])
    with pytest.raises(ValueError, match="Row 'cell5' is already in the taxonomy"):
        taxonomy.update(TABLE[5:9])


def test_a_tree_without_names_is_over_the_rows_as_they_stand():
    shuffled = TABLE.reset_index(drop=True).sample(frac=1, random_state=0)
    taxonomy = Taxonomy(linkage(shuffled, "ward")).fit(shuffled)
    assert adjusted_rand_score(TRUTH[shuffled.index], taxonomy.labels_) == 1


def test_known_labels_are_paired_by_name_behind_a_step_that_returns_arrays():
    taxonomy = Taxonomy(make_pipeline(StandardScaler(), CMHHC(random_state=0)))
    known = LEVELS["kind"][::4]
    expected = taxonomy.fit(TABLE, known=known.reindex(TABLE.index).to_numpy()).dendrogram_
    assert taxonomy.fit(TABLE, known=known[::-1]).dendrogram_ == expected
