import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer

from skhier import Views
from skhier._input.kinds import guess_kind
from skhier._reduction import ViewReducer
from skhier._reduction.axes import principal_axes
from skhier._reduction.scaling import fit_scaling, scale_rows
from skhier._reduction.scatter import scatter_products


def cosines(view, n_components=8, kind="auto"):
    rows = ViewReducer(n_components, [kind]).fit_transform(Views([view]))[0]
    return rows @ rows.T


@pytest.fixture
def counts():
    return np.random.default_rng(0).poisson(0.1, (60, 40)).astype(float)


@pytest.fixture
def measurements():
    return np.random.default_rng(0).normal(size=(60, 6)) * [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(("width", "exact_side"), [(30, 1500), (200, 1500), (200, 10)])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_axes_are_those_of_the_svd(width, exact_side, container, monkeypatch):
    monkeypatch.setattr("skhier._reduction.axes._EXACT_SIDE", exact_side)
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(80, 5)) @ rng.normal(size=(5, width)) + 1).astype(np.float32)
    variances, axes = principal_axes(container(rows), rows.mean(axis=0), 3)
    _, singular, right = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    np.testing.assert_allclose(variances, singular[:3] ** 2 / 80, rtol=1e-3)
    np.testing.assert_allclose(np.abs(right[:3] @ axes), np.eye(3), atol=1e-2)


@pytest.mark.parametrize("density", [0.02, 0.1, 0.5])  # by pairs, by sparse rows, by dense rows
def test_products_with_the_scatter_matrix_are_the_plain_ones(density):
    rng = np.random.default_rng(0)
    rows = sparse.csr_array(rng.normal(size=(400, 200)) * (rng.random((400, 200)) < density))
    rows = rows[:, rng.permutation(200)]  # which leaves the indices unsorted
    basis, scatter = rng.normal(size=(200, 8)), rows.toarray().T @ rows.toarray()
    times, between = scatter_products(rows, 8)
    np.testing.assert_allclose(times(basis), scatter @ basis, atol=1e-3)
    np.testing.assert_allclose(between(basis), basis.T @ scatter @ basis, atol=1e-2)


def test_counts_become_tf_idf_of_their_logarithms_at_the_median_depth(counts):
    counts = counts[counts.any(axis=1)]
    scaling, totals = fit_scaling(counts, "counts"), counts.sum(axis=1, keepdims=True)
    logarithms = np.log1p(counts / totals * np.median(totals))
    expected = TfidfTransformer().fit_transform(logarithms).toarray()[:, scaling.columns]
    np.testing.assert_allclose(scale_rows(counts, scaling), expected, atol=1e-6)
    np.testing.assert_allclose(scale_rows(7 * counts, scaling), expected, atol=1e-6)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_deep_counts_are_scaled_to_a_mean_of_16_where_they_are_not_zero(counts, container):
    deep = 1000 * counts[counts.any(axis=1)]
    depth = 16 * np.count_nonzero(deep, axis=1).mean()
    logarithms = np.log1p(deep / deep.sum(axis=1, keepdims=True) * depth)
    scaled = scale_rows(container(deep), fit_scaling(container(deep), "counts"))
    expected = TfidfTransformer().fit_transform(logarithms)
    np.testing.assert_allclose(sparse.csr_array(scaled).toarray(), expected.toarray(), atol=1e-6)


def test_sparse_and_dense_agree(counts, measurements):
    measurements[:, :3] *= measurements[:, :3] > 0
    for view in (counts, measurements):
        np.testing.assert_allclose(cosines(sparse.csr_array(view)), cosines(view), atol=1e-4)


@pytest.mark.parametrize("factor", [1e-310, 1e-150, 1e150, 5e306])
def test_a_views_unit_does_not_matter(counts, measurements, factor):
    for view in (counts / np.pi, measurements):
        np.testing.assert_allclose(
            cosines(view * factor, kind=guess_kind(view)), cosines(view), atol=1e-4
        )


def test_a_large_offset_loses_no_precision(measurements):
    np.testing.assert_allclose(cosines(measurements - 1e9), cosines(measurements), atol=1e-4)


def test_one_column_in_huge_units_does_not_hide_the_others():
    rng = np.random.default_rng(0)
    groups = np.repeat([-1, 1], 50)
    view = np.column_stack(
        [1e9 * rng.normal(size=100), groups[:, None] + rng.normal(size=(100, 8)) / 4]
    )
    assert (cosines(view) * np.outer(groups, groups)).mean() > 0.3


def test_a_single_column_keeps_its_order():
    similarity = cosines(np.linspace(-3, 5, 20)[:, None])
    assert (np.diff(similarity[0]) < 0).all()


def test_a_new_row_far_outside_stays_finite(measurements):
    reducer = ViewReducer(8).fit(Views([measurements * 1e-200]))
    rows = reducer.transform(Views([measurements * 1e200]))[0]
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), 1, rtol=1e-5)


def test_a_new_zero_is_shifted_alike_when_sparse(measurements):
    scaling, new = fit_scaling(measurements + 100, "measurements"), np.eye(6)
    np.testing.assert_allclose(
        scale_rows(sparse.csr_array(new), scaling).toarray(), scale_rows(new, scaling), rtol=1e-6
    )


def test_points_are_the_plain_principal_components(counts, measurements):
    views, reducer = Views([measurements, counts]), ViewReducer(8)
    for view, points in enumerate(reducer.points(reducer.fit_transform(views))):
        expected = PCA(points.shape[1]).fit_transform(reducer.scale(views, view, slice(None)))
        expected /= np.sqrt(expected.var(axis=0).sum())
        np.testing.assert_allclose(abs(points), abs(expected), atol=1e-3)
