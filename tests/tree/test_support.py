import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.preprocessing import normalize

from skhier._tree.support import view_support
from tests.tree.trees import balanced, chain, leaves_under, random_tree


def naive_support(children, vectors):
    n = len(vectors)
    rows = [vectors[[i for i in under if vectors[i].any()]] for under in leaves_under(children)]
    support = np.zeros(n - 1)
    for branch, sibling in [*children, *children[:, ::-1]]:
        if len(rows[branch]) >= 2 and len(rows[sibling]):
            inside = pdist(rows[branch], "cosine").mean()
            between = cdist(rows[branch], rows[sibling], "cosine").mean()
            support[branch - n] = (between - inside) / max(inside, between)
    return support


@pytest.mark.parametrize("make_tree", [random_tree, chain, balanced])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_matches_the_naive_silhouette_with_missing_rows(make_tree, container, dtype):
    rng = np.random.default_rng(0)
    children = make_tree(60).children
    views = [normalize(rng.normal(size=(60, width)).clip(0)) for width in (9, 30)]
    views[1][rng.random(60) < 0.4] = 0
    support = view_support(children, (container(view.astype(dtype)) for view in views))
    assert support.dtype == np.float32
    expected = np.column_stack([naive_support(children, view) for view in views])
    np.testing.assert_allclose(support, expected, atol=1e-4)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_mask_leaves_rows_out_without_changing_the_input(container):
    rng = np.random.default_rng(1)
    children, view = random_tree(40).children, normalize(rng.normal(size=(40, 5)))
    mask = rng.random((40, 1)) < 0.7
    given = container(view.copy())
    support = view_support(children, [given], mask)
    np.testing.assert_allclose(support[:, 0], naive_support(children, view * mask), atol=1e-5)
    np.testing.assert_array_equal(sparse.csr_array(given).toarray(), view)


def test_tells_an_agreeing_view_from_a_contradicting_and_a_silent_one():
    children = np.array([[0, 1], [2, 3], [4, 5]])
    agrees, contradicts = np.eye(2)[[0, 0, 1, 1]], np.eye(2)[[0, 1, 0, 1]]
    constant = normalize(np.tile(np.float32([0.3, 0.7, 0.1]), (4, 1)))
    support = view_support(children, [agrees, contradicts, constant, np.zeros((4, 2))])
    np.testing.assert_allclose(support, [[1, -0.5, 0, 0], [1, -0.5, 0, 0], [0, 0, 0, 0]])


def test_wide_sparse_view_on_a_chain():
    rng = np.random.default_rng(2)
    view = normalize(sparse.random_array((2000, 400_000), density=1e-4, rng=rng, format="csr"))
    support = view_support(chain(2000).children, [view])[:, 0]
    # Merge t has the leaves up to t + 1, and its sibling is leaf t + 2.
    cosines, t = (view @ view.T).toarray(), np.arange(1998)
    to_earlier = np.tril(1 - cosines, -1).sum(axis=1)
    inside, between = (
        to_earlier.cumsum()[t + 1] / ((t + 2) * (t + 1) / 2),
        to_earlier[t + 2] / (t + 2),
    )
    expected = (between - inside) / np.maximum(inside, between)
    np.testing.assert_allclose(support[:-1], expected, atol=1e-8)
