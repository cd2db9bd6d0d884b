"""The mined pairs, the metric and the prototypes, against naive twins or a planted answer."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import normalize

from skhier import CMHHC, dendrogram_purity_score
from skhier._cmhhc.metric import weigh_positives, whiten_pairs
from skhier._cmhhc.prototypes import pull_to_prototypes

from .test_manifold_tree import naive_graph, neighbors_of


def faint_classes(n_rows=900, n_classes=4, spread=0.3):
    rng, y = np.random.default_rng(0), np.arange(n_rows) % n_classes
    rows = spread * rng.normal(size=(n_classes, 200))[y] + rng.normal(size=(n_rows, 200))
    return normalize(rows - rows.mean(axis=0)).astype(np.float32), y


def test_positives_are_two_steps_apart_and_count_less_if_they_are_neighbours(vectors):
    neighbors = neighbors_of(vectors, 5)
    step = normalize(naive_graph(neighbors), "l1")
    expected = (step @ step) ** 2 * np.where(step == 0, 1, 0.15) * (1 - np.eye(300))
    np.testing.assert_allclose(weigh_positives(neighbors).toarray(), expected, atol=1e-7)


def test_the_metric_whitens_the_differences_within_pairs():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(40, 5)) * [1, 2, 3, 4, 5]
    weights = rng.random((40, 40)) * (rng.random((40, 40)) < 0.2)
    differences = points[:, None] - points
    covariance = np.einsum("ij,ijk,ijl->kl", weights, differences, differences)
    expected = np.linalg.inv(covariance / covariance.trace() + 0.01 * np.eye(5))
    whitening = whiten_pairs(points, sparse.csr_array(weights))
    np.testing.assert_allclose(whitening @ whitening.T, expected, atol=1e-4)


def test_prototypes_bring_rows_of_one_faint_class_together():
    rows, y = faint_classes()
    pulled = pull_to_prototypes(rows, 300, np.random.default_rng(0))
    np.testing.assert_allclose(np.linalg.norm(pulled, axis=1), 1, atol=1e-5)
    before, after = ((y[neighbors_of(x, 10)] == y[:, None]).mean() for x in (rows, pulled))
    assert 1 - after < (1 - before) / 3


@pytest.mark.parametrize(("n_rows", "k_neg"), [(4, 1), (19, 1), (40, 19), (40, 1)])
def test_few_or_equal_rows_have_a_finite_pull(n_rows, k_neg):
    for rows in (faint_classes(n_rows)[0], np.ones((n_rows, 1), np.float32)):
        pulled = pull_to_prototypes(rows, k_neg, np.random.default_rng(0))
        np.testing.assert_allclose(np.linalg.norm(pulled, axis=1), 1, atol=1e-5)


def test_k_neg_sets_the_size_of_the_classes_that_gain():
    rows, y = faint_classes(spread=0.22)
    broad, narrow = (CMHHC(k_neg=k, random_state=0).fit(rows) for k in ("auto", 5))
    assert dendrogram_purity_score(y, broad) > dendrogram_purity_score(y, narrow) + 0.03
