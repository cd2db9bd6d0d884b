from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score, euclidean_distances

from skhier import Dendrogram, dendrogram_purity_score
from skhier.metrics import aari
from tests.metrics.naive_trees import ancestor, branches, chain_children, random_children

NAMED = Dendrogram([[0, 1], [2, 3], [4, 5]], [1, 2, 3], names=["a", "b", "c", "d"])


def naive_purity(y, children):
    nodes = branches(children)
    pairs = [(i, j) for i, j in combinations(range(len(y)), 2) if y[i] == y[j]]
    return np.mean([np.mean(y[list(ancestor(nodes, i, j))] == y[i]) for i, j in pairs])


@pytest.mark.parametrize("n_classes", [1, 2, 5, 25])
def test_purity_matches_brute_force(n_classes):
    rng = np.random.default_rng(n_classes)
    for children in [chain_children(30), *(random_children(30, rng) for _ in range(10))]:
        y = rng.integers(n_classes, size=30)
        assert dendrogram_purity_score(y, children) == pytest.approx(naive_purity(y, children))


def test_purity_of_a_long_chain_with_many_classes():
    n = 200_000
    # Class c is the leaves 2c and 2c + 1, which meet above 2c + 2 leaves.
    expected = np.mean(1 / np.arange(1, n // 2 + 1))
    assert dendrogram_purity_score(np.arange(n) // 2, chain_children(n)) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "published"), [("mnist_usps", 80.38), ("bdgp", 58.61)])
def test_ward_scores_as_published(shared, name, published):
    with np.load(shared / "data" / f"{name}.npz") as data:
        X, y = np.hstack([data["view_0"], data["view_1"]]).astype(float), data["y"]
    tree = linkage(squareform(euclidean_distances(X), checks=False), "ward")
    assert round(100 * dendrogram_purity_score(y, tree), 2) == published


def test_every_form_of_tree_scores_alike():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 3)), rng.integers(3, size=30)
    Z, model = linkage(X, "ward"), AgglomerativeClustering().fit(X)
    for tree in (Z, Z.tolist(), Dendrogram.from_linkage(Z), model, model.children_):
        assert dendrogram_purity_score(y, tree) == pytest.approx(naive_purity(y, model.children_))


@pytest.mark.parametrize(
    "y",
    [
        [-1.5, -1.5, 7, 7],
        [[0], [0], [1], [1]],
        np.array([1, 1, "1", "1"], dtype=object),
        pd.Categorical(["x", "x", "y", "y"]),
        pd.Series([0, 0, 1, 1]),
        pd.Series([0, 0, 1, 1], index=[9, 4, 7, 5]),
        pd.Series([0, 1, 0, 1], index=["a", "c", "b", "d"]),
        {"a": 0, "c": 1, "extra": 2, "b": 0, "d": 1},
    ],
)
def test_labels_come_by_position_or_by_name(y):
    assert dendrogram_purity_score(y, NAMED) == 1


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 0, 1], "each of the 4"),
        ([None, "", np.nan, None], "every label in y is missing"),
        ([[0, 0], [0, 1], [1, 2], [1, 3]], "column 1 of y differs"),
        ([0, 1, 2, 3], "two leaves of one class"),
        (pd.Series([0, 0, 1, 1], index=["a", "b", "c", "z"]), "no label for 'd'"),
        (pd.Series([0, 0, 1, 1], index=["a", "b", "c", "c"]), "'c' repeats"),
        (None, "y is None"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        dendrogram_purity_score(y, NAMED)


@pytest.mark.parametrize("gap", [None, np.nan, "", pd.NA])
def test_rows_without_a_label_are_left_out(gap):
    rng = np.random.default_rng(0)
    y, children = rng.integers(4, size=30), random_children(30, rng)
    kept = np.flatnonzero(y < 3)
    nodes = [branch & set(kept) for branch in branches(children)]
    pairs = [(i, j) for i, j in combinations(kept, 2) if y[i] == y[j]]
    expected = np.mean([np.mean(y[list(ancestor(nodes, i, j))] == y[i]) for i, j in pairs])
    labels = [["a", "b", "c", gap][label] for label in y]
    assert dendrogram_purity_score(labels, children) == pytest.approx(expected)
    assert aari(["a", gap, "b", "b"], NAMED) == 1


def test_masked_and_blank_labels_count_as_missing():
    tree = [[0, 1], [4, 2], [5, 3]]
    assert dendrogram_purity_score([0, 1, 0, 0], tree) < 1
    assert dendrogram_purity_score(np.ma.array([0, 1, 0, 0], mask=[0, 1, 0, 0]), tree) == 1
    assert dendrogram_purity_score(["a", "  ", "a", "a"], tree) == 1


def test_macro_purity_is_the_mean_of_each_class_and_levels_are_averaged():
    rng = np.random.default_rng(1)
    y, children = rng.permutation([0] * 20 + [1] * 7 + [2] * 2 + [3]), random_children(30, rng)
    nodes = branches(children)
    each = [
        np.mean([np.mean(y[list(ancestor(nodes, *pair))] == c) for pair in combinations(rows, 2)])
        for c, rows in ((c, np.flatnonzero(y == c)) for c in range(3))
    ]
    assert dendrogram_purity_score(y, children, average="macro") == pytest.approx(np.mean(each))
    levels = np.column_stack([y // 2, y])
    expected = np.mean([naive_purity(level, children) for level in levels.T])
    assert dendrogram_purity_score(levels, children) == pytest.approx(expected)
    assert dendrogram_purity_score(pd.DataFrame(levels), children) == pytest.approx(expected)


def test_things_that_are_no_tree_are_refused():
    with pytest.raises(ValueError, match="Is it fitted"):
        dendrogram_purity_score([0, 0], AgglomerativeClustering())
    with pytest.raises(ValueError, match="tree must be"):
        dendrogram_purity_score(NAMED, [0, 0, 1, 1])


def test_aari_matches_scipy_and_scikit_learn():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 2))
    Z = linkage(X, "average")
    levels = np.column_stack([np.zeros(40), X[:, 0] > 0, (X > 0) @ [1, 2], np.arange(40)])
    each = [adjusted_rand_score(y, cut_tree(Z, len(set(y))).ravel()) for y in levels.T]
    assert aari(levels, Z) == pytest.approx(np.mean(each))
    assert aari(pd.DataFrame(levels), Z) == pytest.approx(np.mean(each))
    assert aari(levels[:, 2], Z) == pytest.approx(each[2])
    with pytest.raises(ValueError, match="true_levels must hold one label for each of the 40"):
        aari(levels.T, Z)
