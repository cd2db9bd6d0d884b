from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.optimize import approx_fprime, minimize
from sklearn.datasets import load_digits
from sklearn.model_selection import KFold, cross_validate

from skhier import CMHHC, QuadrupletAL, dendrogram_purity_score
from skhier._cmhhc import judgments, rearrangement
from skhier._tree.dendrogram import Dendrogram
from skhier.metrics import comparison_agreement

N = 160
NAMES = np.array([f"item {row}" for row in range(N)])


def make_items(seed=0):
    """The features show shape strongly and colour faintly. People go by colour."""
    rng = np.random.default_rng(seed)
    shape, colour = np.arange(N) % 4, np.arange(N) // 4 % 3
    X = np.hstack([np.eye(4)[shape].repeat(3, axis=1), 0.6 * np.eye(3)[colour]])
    return X + rng.normal(0, 0.1, X.shape), colour


def judge(labels, rows, count, seed=0):
    drawn = np.random.default_rng(seed).choice(rows, (20 * count, 3))
    a, b, c = labels[drawn].T
    return drawn[(a == b) & (a != c) & (drawn[:, 0] != drawn[:, 1])][:count]


def fit(X, **hints):
    return CMHHC(random_state=0).fit(X, **hints)


@pytest.mark.filterwarnings("ignore:.*(appear in no|too few to place)")
def test_both_together_beat_each_alone():
    X, colour = make_items()
    given, held = np.split(judge(colour, np.arange(N), 1200), [200])
    alone = fit(X), QuadrupletAL(n_objects=N).fit(given)
    best = max(comparison_agreement(held, model) for model in alone)
    assert 1 - comparison_agreement(held, fit(X, comparisons=given)) < (1 - best) / 4


def test_rows_that_nobody_judged_follow():
    X, colour = make_items()
    held = judge(colour, np.arange(N // 2, N), 500)
    model = fit(X, comparisons=judge(colour, np.arange(N // 2), 300))
    assert comparison_agreement(held, model) > 0.95
    assert comparison_agreement(held, fit(X)) < 0.75


def test_judgments_overrule_useless_features():
    X, labels = np.random.default_rng(0).normal(size=(60, 5)), np.arange(60) % 3
    model = fit(X, comparisons=judge(labels, np.arange(60), 2000))
    assert dendrogram_purity_score(labels, model) > 0.95


def test_a_few_judgments_do_not_break_good_classes():
    X, digits = (part[:900] for part in load_digits(return_X_y=True))
    alone = dendrogram_purity_score(digits, fit(X))
    for seed in range(3):
        model = fit(X, comparisons=judge(digits, np.arange(900), 100, seed))
        assert dendrogram_purity_score(digits, model) > alone - 0.03


def test_names_and_quadruplets_give_the_same_tree():
    X, colour = make_items()
    given = judge(colour, np.arange(N), 100)
    expected = fit(X, comparisons=given).children_
    for same in (NAMES[given], given[:, [0, 1, 0, 2]]):
        assert np.array_equal(fit(pd.DataFrame(X, NAMES), comparisons=same).children_, expected)


@pytest.mark.parametrize("rows", [[0, 1, 2], [0, 0, 0], [0, 0, 1, 1], [0, 0, 1, 2, 3, 4, 5]])
def test_few_rows_and_copies(rows):
    model = fit(make_items()[0][rows], comparisons=[[0, 1, 2]])
    assert model.n_leaves_ == len(rows)
    assert np.isfinite(model.linkage_matrix_).all()


def test_judgments_go_with_known_labels_and_copies():
    X, colour = make_items()
    X, colour = X.repeat(2, axis=0), colour.repeat(2)
    known = [label if row % 10 == 0 else None for row, label in enumerate(colour)]
    model = fit(X, known=known, comparisons=judge(colour, np.arange(2 * N), 200))
    assert dendrogram_purity_score(colour, model) > 0.95


@pytest.mark.parametrize(
    ("names", "given", "message"),
    [
        (NAMES, [[0, 1, 2], [0, 1, N]], f"Row 1 of comparisons holds the index {N}"),
        (NAMES, [[0, 1, -1]], "Row 0 of comparisons holds -1"),
        (NAMES, [[0, 0, 1]], "pairs an object with itself"),
        (NAMES, np.empty((0, 3), int), "comparisons holds no comparison"),
        (NAMES, [["item 0", "item 1", "typo"]], "'typo', which is no row of X"),
        (NAMES, pd.DataFrame([["a", "b", "c"]], dtype="category"), "No judgment is about"),
        (None, [["item 0", "item 1", "item 2"]], "the rows of X have none"),
        (NAMES[:80].repeat(2), [["item 0", "item 1", "item 2"]], "names several rows"),
    ],
)
def test_bad_judgments_are_refused_before_training(names, given, message, monkeypatch):
    monkeypatch.delattr("skhier._cmhhc.estimator.ViewReducer")
    X = make_items()[0]
    with pytest.raises(ValueError, match=message):
        fit(X if names is None else pd.DataFrame(X, names), comparisons=given)


def test_a_fold_uses_only_the_judgments_about_its_own_rows():
    X, colour = make_items()
    frame, given = pd.DataFrame(X, NAMES), judge(colour, np.arange(N), 400)
    params = {"comparisons": pd.DataFrame(NAMES[given], dtype="category")}
    folds = KFold(2, shuffle=True, random_state=0)
    found = cross_validate(
        CMHHC(random_state=0), frame, cv=folds, params=params, return_estimator=True
    )
    for model, (train, _) in zip(found["estimator"], folds.split(X), strict=True):
        own = np.searchsorted(train, given[np.isin(given, train).all(axis=1)])
        assert np.array_equal(model.children_, fit(X[train], comparisons=own).children_)


def test_the_gradient_matches_finite_differences(monkeypatch):
    rng, errors = np.random.default_rng(0), []

    def checked(function, start, **options):
        at = rng.normal(size=start.shape)
        errors.append(abs(function(at)[1] - approx_fprime(at, lambda x: function(x)[0])).max())
        return minimize(function, start, **options)

    monkeypatch.setattr(judgments.optimize, "minimize", checked)
    quadruplets = np.array([rng.permutation(8)[:4] for _ in range(20)])
    judgments.embed_judgments(rng.normal(size=(10, 3)).astype(np.float32), quadruplets)
    assert errors == [pytest.approx(0, abs=1e-4)]


@pytest.mark.parametrize("seed", range(5))
def test_regrafting_recovers_the_tree_whose_triplets_it_is_given(seed):
    rng, m = np.random.default_rng(seed), 12

    def triplets(children):
        tree, gains = Dendrogram(children, np.arange(m - 1)), np.zeros((m, m, m))
        for a, b in combinations(range(m), 2):
            meets = tree.lowest_common_ancestors(np.full(m, a), np.arange(m))
            gains[a, b] = gains[b, a] = meets > meets[b]
        return gains

    truth, start = (linkage(rng.random((m, 2)), "average")[:, :2].astype(int) for _ in range(2))
    gains = triplets(truth)
    assert not np.array_equal(triplets(start), gains)
    assert np.array_equal(triplets(rearrangement.regraft_by_triplets(start, gains)), gains)
