import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config

from skhier import Views
from skhier.model_selection import branch_support
from tests.ecosystem.cases import OF_COMPARISONS, cells, data_for, quick, triplets


def class_branches(model, y):
    tree = model.dendrogram_
    under = [y[tree.leaves(tree.n_leaves + row)] for row in range(tree.n_leaves - 1)]
    return np.array([len(set(labels)) == 1 and 3 * len(labels) == len(y) for labels in under])


@pytest.mark.parametrize("kind", ["MHC", *OF_COMPARISONS])
def test_true_classes_have_full_support_and_noise_has_less(kind):
    X, y = data_for(kind)
    model = quick(kind).fit(X)
    support = branch_support(model, X, n_resamples=8, random_state=0)
    assert support[class_branches(model, y)].tolist() == [1, 1, 1]
    assert support[-1] == 1
    with parallel_config("threading"):
        again = branch_support(model, X, n_resamples=8, random_state=0, n_jobs=2)
    np.testing.assert_array_equal(again, support)

    rng = np.random.default_rng(0)
    noise = rng.normal(size=(60, 30)) if kind == "MHC" else rng.permuted(X, axis=1)
    model.fit(noise)
    support = branch_support(model, noise, n_resamples=8, random_state=0)
    sizes = model.dendrogram_.sizes
    assert support[(sizes > len(y) / 5) & (sizes < len(y) * 0.6)].mean() < 0.7


def test_names_and_responses_give_the_same_support():
    rows, y = triplets()
    names = np.array([f"item {index:02}" for index in range(len(y))])
    model = quick("QuadrupletAL", init=y).fit(rows)
    expected = branch_support(model, rows, n_resamples=3, random_state=0)

    holds = np.arange(len(rows)) % 2 == 0
    table = pd.DataFrame(names[np.where(holds[:, None], rows, rows[:, [0, 2, 1]])])
    model.set_params(init=dict(zip(names, y, strict=True))).fit(table, responses=holds)
    found = branch_support(model, table, responses=holds, n_resamples=3, random_state=0)
    np.testing.assert_array_equal(found, expected)
    with pytest.raises(ValueError, match="fitted with responses"):
        branch_support(model, table)


def test_missing_views_and_few_rows_can_be_resampled():
    views, y = cells()
    views = Views(views.arrays, mask=np.arange(120).reshape(60, 2) % 7 > 0)
    model = quick("MHC").fit(views)
    support = branch_support(model, views, n_resamples=2, random_state=0)
    assert support[class_branches(model, y)].tolist() == [1, 1, 1]
    pair = quick("MHC", n_clusters=2).fit(views[:2])
    assert branch_support(pair, views[:2], n_resamples=2, random_state=0).tolist() == [1]
    # Two of these three rows are of one class, and meet first in any refit that has the third.
    rows = views[[*np.flatnonzero(y == y[0])[:2], np.argmax(y != y[0])]]
    three = quick("MHC", n_clusters=2).fit(rows)
    support = branch_support(three, rows, match="exact", n_resamples=12, random_state=0)
    assert support[0] >= 0.5


def test_other_data_are_refused():
    views, _ = cells()
    with pytest.raises(ValueError, match="fitted on, in that order"):
        branch_support(quick("MHC").fit(views), views[::-1])
