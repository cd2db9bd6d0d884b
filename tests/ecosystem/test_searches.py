import pickle

import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.cluster import AgglomerativeClustering
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skhier import Views, dendrogram_purity, dendrogram_purity_score, make_purity_scorer
from skhier.model_selection import AllRows
from skhier.preprocessing import PerView
from tests.ecosystem.cases import OF_COMPARISONS, OF_FEATURES, cells, quick, triplets

VIEWS, Y = cells(noise=2.5)
FOLDS = KFold(2, shuffle=True, random_state=0)


@pytest.mark.parametrize("cv", [AllRows(), FOLDS], ids=["all rows", "folds"])
@pytest.mark.parametrize("prefix", ["", "tree__"], ids=["bare", "pipeline"])
def test_a_search_over_mining_runs_in_two_processes(cv, prefix):
    model = quick("CMHHC")
    if prefix:
        model = Pipeline([("scale", PerView(StandardScaler())), ("tree", model)])
    grid = {f"{prefix}k_pos": [3, 8], f"{prefix}k_neg": [15]}
    search = GridSearchCV(model, grid, scoring=dendrogram_purity, cv=cv, error_score="raise")
    with parallel_config("loky", inner_max_num_threads=1):
        search.set_params(n_jobs=2).fit(VIEWS, Y)
    assert (search.cv_results_["mean_test_score"] > 0.4).all()
    assert search.score(VIEWS, Y) == pytest.approx(dendrogram_purity_score(Y, search))


@pytest.mark.parametrize("cv", [AllRows(), FOLDS], ids=["all rows", "folds"])
def test_a_search_reaches_into_per_view(cv):
    pipeline = make_pipeline(PerView(FunctionTransformer()), quick("MHC"))
    grid = {"perview__transformer__func": [lambda view: np.sin(1000 * view), None]}
    search = GridSearchCV(pipeline, grid, scoring=dendrogram_purity, cv=cv).fit(*cells(noise=0.8))
    assert (search.best_index_, search.best_score_) == (1, 1)


@pytest.mark.parametrize("cv", [AllRows(), FOLDS], ids=["all rows", "folds"])
def test_a_search_without_labels_prefers_a_good_tree_to_a_random_one(cv):
    search = GridSearchCV(quick("HypHC", n_steps=0), {"init": ["random", "tree"]}, cv=cv)
    assert search.fit(cells()[0]).best_params_ == {"init": "tree"}


@pytest.mark.parametrize("kind", OF_FEATURES)
def test_training_rows_are_recognised_by_content(kind):
    model = quick(kind).fit(VIEWS)
    purity = dendrogram_purity_score(Y, model)
    order = np.random.default_rng(0).permutation(len(Y))
    assert dendrogram_purity(model, VIEWS[order], Y[order]) == pytest.approx(purity)
    assert model.score(VIEWS[order]) == pytest.approx(model.score(VIEWS))

    # As many rows as in training, but others: taking them for the training rows gives about 1/3.
    clean = quick(kind).fit(cells()[0])
    others, y = cells(seed=1)
    assert dendrogram_purity(clean, others[order], y[order]) == 1


def test_copies_with_different_labels_keep_their_own_leaves():
    views, y = VIEWS[np.arange(60) % 20], np.arange(60) // 15
    model = quick("MHC").fit(views)
    assert dendrogram_purity(model, views, y) == pytest.approx(dendrogram_purity_score(y, model))


def test_unshuffled_folds_of_one_class_warn():
    order = np.argsort(Y)
    with pytest.warns(UserWarning, match="all of one class.*shuffle"):
        cross_val_score(quick("MHC"), VIEWS[order], Y[order], scoring=dendrogram_purity, cv=3)


@pytest.mark.parametrize("n_rows", [1, 3])
def test_a_fold_without_a_pair_warns_and_gives_no_nan(n_rows):
    model = quick("MHC").fit(VIEWS)
    with pytest.warns(UserWarning, match="purity is 1 for any tree"):
        assert dendrogram_purity(model, VIEWS[:n_rows], Y[:n_rows]) == 1


@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline])
def test_a_search_that_splits_a_list_of_views_is_stopped(wrap):
    with pytest.raises(ValueError, match=r"Wrap the list in skhier\.Views"):
        GridSearchCV(wrap(quick("MHC")), {}, cv=2).fit(list(VIEWS.arrays) * 2)
    with pytest.raises(ValueError, match=r"Wrap the list in skhier\.Views"):
        cross_val_score(wrap(quick("MHC")), VIEWS.arrays, cv=2)
    as_list = FunctionTransformer(lambda X: [X[:, :9], X[:, 9:]])
    assert cross_val_score(make_pipeline(as_list, quick("MHC")), np.hstack(VIEWS.arrays)).min() > 0


def test_a_plain_list_fails_as_the_manual_says():
    search = GridSearchCV(quick("MHC"), {}, scoring=dendrogram_purity, cv=AllRows())
    with pytest.raises(ValueError, match=r"inconsistent numbers of samples: \[2, 60\]"):
        search.fit(list(VIEWS.arrays), Y)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_mudata_can_be_split_into_folds():
    views, y = cells()
    frames = {
        name: pd.DataFrame(views[name]).add_prefix(name).rename(str) for name in views.view_names
    }
    frames["protein"] = frames["protein"][10:]
    data = mudata.MuData({name: anndata.AnnData(frame) for name, frame in frames.items()})
    labels = pd.Series(y, index=frames["rna"].index)[data.obs_names]
    for X in (data, Views(data)):
        scores = cross_val_score(quick("MHC"), X, labels, scoring=dendrogram_purity, cv=FOLDS)
        assert scores.tolist() == [1, 1]


def test_precomputed_similarities_work_in_folds():
    views, y = cells()
    model = quick("HypHC", affinity="precomputed")
    similarities = np.corrcoef(views["rna"]) + 1
    assert cross_val_score(model, similarities, y, scoring=dendrogram_purity, cv=FOLDS).min() == 1


@pytest.mark.parametrize("kind", OF_COMPARISONS)
@pytest.mark.parametrize("named", [False, True])
def test_comparisons_are_searched_with_bound_labels(kind, named):
    rows, labels = triplets()
    if named:
        rows = pd.DataFrame(rows).map("item {}".format)
        labels = pd.Series(labels).rename("item {}".format)
    grid = {"repeats": ["majority", "count"]}
    search = GridSearchCV(quick(kind), grid, scoring=make_purity_scorer(labels), cv=2).fit(rows)
    assert search.best_score_ == 1
    assert dendrogram_purity(pickle.loads(pickle.dumps(search)), rows, labels) == 1


def test_scorers_explain_misuse():
    foreign = AgglomerativeClustering().fit(VIEWS["rna"])
    with pytest.raises(TypeError, match="make_purity_scorer"):
        dendrogram_purity(foreign, VIEWS["rna"], Y)
    assert make_purity_scorer(Y)(foreign) == dendrogram_purity_score(Y, foreign)
    with pytest.raises(ValueError, match="labels holds no label"):
        make_purity_scorer([None, np.nan])
    with pytest.raises(ValueError, match="y is None"):
        dendrogram_purity(quick("MHC").fit(VIEWS), VIEWS)


def test_score_of_many_rows_comes_from_a_sample(monkeypatch):
    views, _ = cells(600)
    model = quick("MHC").fit(views)
    monkeypatch.setattr("skhier._base.feature_estimator.MOST_SCORED_ROWS", 100)
    placed, place = [], model._place_block
    monkeypatch.setattr(model, "_place_block", lambda rows: placed.append(len(rows)) or place(rows))
    # Every walk stays in its class, which is about a third of the sample.
    assert model.score(views) > 1 - np.sqrt(0.4)
    assert placed == [100]
