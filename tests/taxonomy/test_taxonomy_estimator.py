import io
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from Bio import Phylo
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import skhier
from skhier import CMHHC, MHC, HypHC, QuadrupletAL, QuadrupletKernelAL, Taxonomy
from skhier.model_selection import AllRows
from skhier.preprocessing import PerView, TableViews
from tests.saved.make_fixtures import as_input, table_arrays
from tests.saved.text_encoder import count_letters
from tests.taxonomy.planted import cells, fit_cells, judgments


@parametrize_with_checks([Taxonomy(MHC())])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "estimator",
    [
        CMHHC(random_state=0, align_steps=20),
        HypHC(n_steps=0, random_state=0),
        make_pipeline(PerView(StandardScaler()), MHC()),
    ],
    ids=["CMHHC", "HypHC", "Pipeline"],
)
def test_it_reads_the_tree_of_any_estimator_of_features(estimator):
    views, kinds = cells()
    taxonomy = Taxonomy(estimator).fit(views)
    assert adjusted_rand_score(kinds, taxonomy.labels_) == 1
    assert (taxonomy.predict(views) == taxonomy.labels_).all()
    assert not hasattr(estimator, "n_features_in_")


@pytest.mark.parametrize("estimator", [QuadrupletAL(), QuadrupletKernelAL()])
def test_with_judgments_the_typical_objects_name_the_groups(estimator):
    triplets, responses, kinds = judgments()
    raters = np.arange(len(triplets)) % 3
    taxonomy = Taxonomy(estimator, depth=1).fit(triplets, responses=responses, raters=raters)
    assert adjusted_rand_score(kinds, taxonomy.labels_) == 1
    assert set(taxonomy.estimator_.rater_weights_) == {0, 1, 2}
    for group in taxonomy.groups_.itertuples():
        assert group.name == ", ".join(group.typical_rows[:3])
        assert len({name[:3] for name in group.typical_rows}) == 1
    with pytest.raises(ValueError, match="built from comparisons"):
        taxonomy.place(triplets)


def test_random_judgments_are_one_group_and_a_pipeline_gets_the_fit_arguments():
    triplets, responses, _ = judgments()
    pipeline, shuffled = (
        make_pipeline(QuadrupletAL()),
        np.random.default_rng(0).permutation(responses),
    )
    assert Taxonomy(pipeline).fit(triplets, responses=responses).labels_.max() == 2
    assert Taxonomy(pipeline).fit(triplets, responses=shuffled).labels_.max() == 0


def test_known_labels_reach_the_estimator_through_a_pipeline():
    class Recording(MHC):
        def fit(self, X, y=None, known=None):
            super().fit(X).known_ = known
            return self

    views, kinds = cells()
    taxonomy = Taxonomy(make_pipeline(PerView(StandardScaler()), Recording()))
    assert taxonomy.fit(views, known=kinds).estimator_[-1].known_ is kinds


def test_precomputed_similarities_give_groups_without_markers():
    views, kinds = cells()
    similarities = 1 + np.corrcoef(np.hstack(views.arrays))
    taxonomy = Taxonomy(HypHC(affinity="precomputed", n_steps=0, random_state=0)).fit(similarities)
    assert adjusted_rand_score(kinds, taxonomy.labels_) == 1
    assert not any(taxonomy.groups_["markers"])
    assert (taxonomy.predict(similarities[:20]) == taxonomy.labels_[:20]).all()


def test_a_table_of_text_gives_words():
    rng = np.random.default_rng(0)
    topics = [["oven", "flour", "bake", "dough"], ["goal", "match", "team", "score"]]
    filler = [f"word{i}" for i in range(150)]
    texts = [" ".join([*rng.choice(topics[i % 2], 6), *rng.choice(filler, 6)]) for i in range(120)]
    table = pd.DataFrame({"text": texts})
    taxonomy = Taxonomy(make_pipeline(TableViews(), MHC())).fit(table)
    names = taxonomy.place(table[:2])["name"]
    for name, topic in zip(names, topics, strict=True):
        assert set(name.split(", ")) <= set(topic)


def test_a_frozen_fit_is_reused_and_other_rows_are_refused():
    taxonomy, views, _ = fit_cells()
    frozen = Taxonomy(FrozenEstimator(taxonomy.estimator_))
    assert frozen.fit(views).estimator_ is taxonomy.estimator_
    pd.testing.assert_frame_equal(frozen.groups_, taxonomy.groups_)
    with pytest.raises(ValueError, match="has 100 rows, not 290"):
        frozen.fit(views[:100])
    with pytest.raises(ValueError, match="but row 0 is not"):
        frozen.fit(cells(seed=1)[0])
    pd.testing.assert_frame_equal(frozen.groups_, taxonomy.groups_)


@pytest.mark.parametrize("frozen", [False, True])
def test_a_stored_taxonomy_keeps_its_names_and_places_alike(tmp_path, frozen):
    views = skhier.Views(cells()[0], batch=np.arange(290) % 2)
    taxonomy = Taxonomy(FrozenEstimator(MHC().fit(views)) if frozen else MHC()).fit(views)
    skhier.save(taxonomy.rename({"1": "first"}), tmp_path / "t.skhier")
    new = skhier.Views(cells(seed=1)[0], batch=np.arange(290) % 3)
    for loaded in (skhier.load(tmp_path / "t.skhier"), pickle.loads(pickle.dumps(taxonomy))):
        pd.testing.assert_frame_equal(loaded.groups_, taxonomy.groups_)
        pd.testing.assert_frame_equal(loaded.place(new), taxonomy.place(new))
        assert loaded.batch_.tolist() == views.batch.tolist()
        assert repr(loaded) == repr(taxonomy)
        assert (loaded.estimator_.predict(new) == taxonomy.estimator_.predict(new)).all()


def test_a_new_name_follows_into_places_and_newick():
    taxonomy, views, _ = fit_cells()
    old = taxonomy.place(views[:1]).iloc[0]
    taxonomy.rename({old["name"]: "it's (mine)"})
    taxonomy.groups_.sort_values("size", inplace=True)
    assert taxonomy.place(views[:1]).iloc[0][["path", "name"]].tolist() == [old.path, "it's (mine)"]
    tree = Phylo.read(io.StringIO(taxonomy.to_newick()), "newick")
    branches = {clade.name: clade for clade in tree.get_nonterminals()}
    assert views.row_names[0] in [leaf.name for leaf in branches["it's (mine)"].get_terminals()]
    for group in taxonomy.groups_.itertuples():
        assert branches[group.name].count_terminals() == group.size
        assert branches[group.name].comment == f"&&NHX:B={group.support:.4g}"


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"1": "fine", "9.9": "x"}, "No group has the path or the name '9.9'"),
        ({"1": "same", "2": "same"}, "Two groups would be named 'same'"),
        ({"1": None}, "must be some text"),
    ],
)
def test_a_refused_renaming_changes_nothing(names, message):
    taxonomy = fit_cells()[0]
    before = taxonomy.groups_["name"].tolist()
    with pytest.raises(ValueError, match=message):
        taxonomy.rename(names)
    assert taxonomy.groups_["name"].tolist() == before


@pytest.mark.parametrize(
    "parameters", [{"depth": 0}, {"depth": "deep"}, {"min_size": 1}, {"min_evidence": -1}]
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        fit_cells(**parameters)


def test_a_wide_view_whose_rows_differ_only_in_length_adds_nothing():
    views, kinds = cells()
    model = MHC().fit(views["rna"])
    frozen = BaseEstimator()
    frozen.dendrogram_, frozen.scaling_ = model.dendrogram_, {"flat": "frequencies"}
    flat = np.outer(2.0 ** (np.arange(len(kinds)) % 3), np.ones(256))
    taxonomy = Taxonomy(FrozenEstimator(frozen)).fit({"rna": views["rna"], "flat": flat})
    assert adjusted_rand_score(kinds, taxonomy.labels_) == 1


def test_a_search_stands_for_its_best_pipeline():
    views, kinds = cells()
    pipeline = make_pipeline(PerView(StandardScaler()), "passthrough", MHC())
    search = GridSearchCV(pipeline, {"mhc__n_clusters": [2]}, cv=AllRows())
    taxonomy = Taxonomy(search).fit(views)
    assert adjusted_rand_score(kinds, taxonomy.predict(views)) == 1


@pytest.mark.parametrize("inside", [False, True])
def test_a_pipeline_is_saved_without_the_users_code(tmp_path, inside):
    table, new = (as_input(table_arrays(seed)) for seed in (0, 1))
    step = TableViews({"title": "text"}, text_encoder=lambda texts: count_letters(texts))
    taxonomy = Taxonomy(MHC(), namer=lambda group: f"mine {group.id}")
    model = make_pipeline(step, taxonomy)
    if inside:
        model = taxonomy.set_params(estimator=make_pipeline(step, MHC()))
    skhier.save(model.fit(table), tmp_path / "t.skhier")
    loaded = skhier.load(tmp_path / "t.skhier")
    with pytest.raises(ValueError, match="text_encoder"):
        loaded.predict(new)
    (loaded.estimator_ if inside else loaded)[0].set_params(text_encoder=count_letters)
    assert (loaded.predict(new) == model.predict(new)).all()
    loaded = loaded if inside else loaded[-1]
    assert (loaded.namer, loaded.groups_["name"][0]) == (None, "mine 1")


def test_a_verbose_fit_of_one_view_shows_each_stage(capsys):
    Taxonomy(CMHHC(verbose=True)).fit(np.random.default_rng(0).normal(size=(200, 5)))
    shown = re.findall(r"([A-Z][a-z ]+): 100%", capsys.readouterr().err)
    assert list(dict.fromkeys(shown)) == [
        *("Reducing", "Embedding", "Finding neighbours", "Linking"),
        *("Finding groups", "Describing groups"),
    ]
