"""What every estimator of views gains from the reducer."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from skhier import CMHHC, MHC, HypHC, Views, dendrogram_purity_score
from skhier._input.views import replace_views
from skhier._reduction import ViewReducer

MODELS = [CMHHC(4, random_state=0), HypHC(4, n_steps=0, random_state=0), MHC(4)]
Y = np.arange(240) % 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_batches_stay_out_of_the_tree(model):
    rng, batch = np.random.default_rng(0), np.arange(240) // 80
    X = (2 * rng.normal(size=(4, 30))[Y] + 3 * rng.normal(size=(3, 30))[batch]) + rng.normal(
        size=(240, 30)
    )
    assert dendrogram_purity_score(Y, model.fit(X)) < 0.7
    model.fit(Views(X[::3], batch=batch[::3]))
    assert adjusted_rand_score(Y, model.predict(Views(X, batch=batch))) > 0.95


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("direction", [[1], [1, 2, 3]])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_rows_that_differ_in_length_alone_are_told_apart(model, direction):
    X = np.outer(Y + 1 + 0.05 * np.random.default_rng(0).normal(size=240), direction)
    assert dendrogram_purity_score(Y[:200], model.fit(X[:200])) > 0.95
    leaves = model.set_params(n_clusters=200).fit(X[:200]).predict(X[200:])
    model.set_params(n_clusters=4)
    assert np.mean(Y[leaves] == Y[200:]) > 0.95


@pytest.mark.parametrize("kind", ["measurements", "counts"])
def test_absent_columns_are_predicted_from_the_others(kind):
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(600, 4)) @ rng.normal(size=(4, 60)) / 3
    X = (
        rng.poisson(20 * np.exp(logs))
        if kind == "counts"
        else 5 + logs + rng.normal(0, 0.1, logs.shape)
    )
    reducer, absent = ViewReducer(8, [kind]).fit(Views(X[:500])), np.arange(60) % 3 == 0
    whole, lacking = (
        reducer.points(reducer.transform(views))[0]
        for views in (
            Views(X[500:]),
            replace_views(Views(X[500:] * ~absent), absent={"view_0": absent}),
        )
    )
    assert np.square(whole - lacking).sum() < 0.04 * np.square(whole).sum()  # the mean gives 0.11


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_rows_that_lack_a_fifth_of_the_columns_keep_their_class(model):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(9 + rng.normal(size=(4, 50))[Y] + rng.normal(size=(240, 50))).add_prefix(
        "c"
    )
    expected = model.fit(table[:160]).predict(table[160:])
    with pytest.warns(UserWarning, match="10"):
        assert np.mean(model.predict(table.iloc[160:, 10:]) == expected) > 0.95
