"""Plain classes that a learned tree can lose: to weak columns and views, or to their own sizes."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from skhier import CMHHC, dendrogram_purity_score
from skhier.datasets import make_nested_views


def fit(X, y):
    return CMHHC(len(set(y)), random_state=0, device="cpu").fit(X)


def assert_found(X, y, least=0.93):
    assert adjusted_rand_score(y, fit(X, y).labels_) > least


@pytest.mark.parametrize(("n_views", "n_sites"), [(1, 2), (1, 7), (2, 4)])
def test_a_site_code_costs_no_more_than_two_points(n_views, n_sites):
    rng, y = np.random.default_rng(1), np.arange(300) % 5
    views = [1.5 * rng.normal(size=(5, 7))[y] + rng.normal(size=(300, 7)) for _ in range(n_views)]
    sites = 100 * rng.integers(n_sites, size=(300, 1))
    plain, coded = (fit(X, y) for X in (views, [np.hstack([sites, view]) for view in views]))
    assert dendrogram_purity_score(y, coded) > dendrogram_purity_score(y, plain) - 0.02


def test_a_code_that_is_the_only_structure_keeps_its_say():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    assert_found(np.column_stack([5.0 * y, rng.normal(size=(200, 3))]), y)


@pytest.mark.parametrize(("n_families", "n_kinds"), [(2, 4), (4, 3)])
def test_a_view_of_the_families_alone_leaves_their_kinds(n_families, n_kinds):
    rng, y = np.random.default_rng(0), np.arange(360) % (n_families * n_kinds)
    fine, coarse = (3 * rng.normal(size=(n_families, 24))[y // n_kinds] for _ in range(2))
    fine += rng.normal(size=(y.max() + 1, 24))[y] + 0.5 * rng.normal(size=(360, 24))
    assert_found([coarse + rng.normal(size=(360, 24)), fine], y)


@pytest.mark.parametrize(("n_rows", "n_classes"), [(12, 3), (36, 4), (60, 10)])
def test_few_rows_of_many_columns(n_rows, n_classes):
    rng, y = np.random.default_rng(0), np.arange(n_rows) % n_classes
    X = rng.normal(size=(n_rows, 5000))
    X[:, :600] += rng.normal(size=(n_classes, 600))[y]
    assert_found(X, y)


@pytest.mark.parametrize("sizes", [(400, 40, 4), (250, 250, 6), (600, 80, 10, 5)])
def test_rare_classes_are_cut_off_before_a_large_one_is_halved(sizes):
    y = np.repeat(range(len(sizes)), sizes)
    assert_found(
        13 * np.eye(len(sizes), 9)[y] + np.random.default_rng(0).normal(size=(len(y), 9)), y
    )


def test_five_rows_beside_one_blob_join_last():
    assert_found(*make_blobs([500, 5], 10, random_state=0), least=0.99)


@pytest.mark.parametrize(("width", "distance", "count"), [(5, 200, 2), (30, 1000, 4), (12, 1e6, 1)])
def test_far_outliers_stay_out_of_the_ordinary_groups(width, distance, count):
    rng, y = np.random.default_rng(1), np.arange(300) % 3
    X = 4 * rng.normal(size=(3, width))[y] + rng.normal(size=(300, width))
    X[:count] += distance * rng.normal(size=(count, width))
    labels = CMHHC(3 + count, random_state=0).fit_predict(X)
    assert not np.isin(labels[:count], labels[count:]).any()
    assert adjusted_rand_score(y[count:], labels[count:]) > 0.95


@pytest.mark.parametrize(("n_patterns", "width"), [(3, 14), (6, 20)])
def test_answer_patterns_with_a_few_flips(n_patterns, width):
    rng, y = np.random.default_rng(0), np.arange(450) % n_patterns
    patterns = rng.random((n_patterns, width)) < 0.5
    assert_found((patterns[y] ^ (rng.random((450, width)) < 0.04)).astype(int), y)


def test_shapes_are_found_among_bodies_of_very_different_sizes():
    y, purities = np.arange(400) % 4, []
    for rng in map(np.random.default_rng, range(5)):
        logs = 0.4 * rng.normal(size=(4, 8))[y] + 0.05 * rng.normal(size=(400, 8))
        X = np.exp(logs + rng.normal(size=(400, 1)))
        unlogged = CMHHC(scaling="standard", random_state=0).fit(X)
        purities.append([dendrogram_purity_score(y, model) for model in (fit(X, y), unlogged)])
    found, plain = np.mean(purities, axis=0)
    assert found > max(0.9, plain + 0.1)


def test_k_neg_moves_a_tree_with_judgments():
    rng = np.random.default_rng(0)
    X, triplets = rng.normal(size=(150, 8)), rng.permutation(150).reshape(-1, 3)
    trees = [CMHHC(k_neg=k, random_state=0).fit(X, comparisons=triplets) for k in (10, 60)]
    assert adjusted_rand_score(*(model.dendrogram_.cut(8) for model in trees)) < 0.9


def test_a_view_of_little_weight_does_not_decide_through_what_it_shares():
    rng, y, seller = np.random.default_rng(0), np.arange(300) % 4, np.arange(300) % 7
    main = rng.normal(size=(4, 20))[y] + 0.4 * rng.normal(size=(7, 20))[seller]
    views = main + rng.normal(size=(300, 20)), np.eye(7)[seller] + 0.05 * rng.normal(size=(300, 7))
    alone = dendrogram_purity_score(y, fit(views[0], y))
    both = CMHHC(view_weights=[1, 0.02], random_state=0).fit(list(views))
    assert dendrogram_purity_score(y, both) > alone - 0.02


def test_fine_classes_survive_where_few_rows_show_their_axes_only_faintly():
    views, levels = make_nested_views(400, random_state=1)
    assert dendrogram_purity_score(levels[:, -1], CMHHC(random_state=0).fit(views)) > 0.9
