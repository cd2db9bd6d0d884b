"""Whatever the valid input, every estimator gives a sound tree and leaves the input alone."""

import copy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import Parallel, delayed, parallel_config
from scipy import sparse
from scipy.cluster.hierarchy import dendrogram, fcluster, is_valid_linkage
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from skhier import Views, dendrogram_purity_score
from skhier._tree.merges import number_by_first_row
from tests.ecosystem.cases import OF_COMPARISONS, OF_FEATURES, QUICK, data_for, quick

SEEDED = settings(max_examples=25, deadline=None, derandomize=True, database=None)
NOISE = np.random.default_rng(0).normal(size=(40, 5))
FORMS = {
    "plain": lambda x: x,
    "huge": lambda x: x * 1e307,
    "tiny": lambda x: x * 1e-315,
    "columns of both": lambda x: x * np.resize([1e300, 1e-300], x.shape[1]),
    "float32 at its end": lambda x: (x * 3e37).astype(np.float32),
    "float16": lambda x: x.astype(np.float16),
    "int8": lambda x: x.astype(np.int8),
    "boolean": lambda x: x > 0,
    "read-only": lambda x: np.broadcast_to(x, x.shape),
    "Fortran": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-1],
    "nullable": lambda x: pd.DataFrame(x.round()).convert_dtypes(),
    "sparse": lambda x: sparse.csc_matrix(x * (x > 1)),
    "all zero": np.zeros_like,
    "empty sparse": lambda x: sparse.csr_array(x.shape),
    "copies": lambda x: x[np.arange(len(x)) % 2],
}
WITHOUT_CLASSES = {"all zero", "empty sparse", "copies"}
HARD_INPUT = {
    **{name: [form(NOISE), NOISE[:, :2]] for name, form in FORMS.items()},
    "all rows identical": [np.ones((40, 3)), np.ones((40, 2))],
    "two rows": [NOISE[:2], NOISE[2:4]],
    "two identical rows": [np.ones((2, 3))],
    "ten rows": [NOISE[:10]],
    "one column": [NOISE[:, :1]],
    "20 views": [np.roll(NOISE, shift, axis=0) for shift in range(20)],
    "a graph in pieces": [1e3 * np.repeat(np.eye(4), 15, axis=0) + np.resize(NOISE, (60, 4))],
    "a view that one row has": Views([NOISE, NOISE], mask=np.arange(40)[:, None] < [40, 1]),
    "a view that no row has": [NOISE, np.full((40, 2), np.nan)],
}


def assert_sound(model, n):
    linkage = model.linkage_matrix_
    assert is_valid_linkage(linkage, throw=True)
    assert linkage[-1, 3] == n
    assert (np.diff(linkage[:, 2]) > 0).all()
    for array in (linkage, model.merge_values_, getattr(model, "embedding_", 0)):
        assert np.isfinite(array).all()
    for k in range(1, n + 1):
        groups = model.dendrogram_.cut(k)
        assert groups.max() + 1 == k
        np.testing.assert_array_equal(groups, number_by_first_row(fcluster(linkage, k, "maxclust")))


def values_of(X):
    views = X.arrays if isinstance(X, Views) else X
    return [np.asarray(view.toarray() if sparse.issparse(view) else view, float) for view in views]


def check_views(model, X):
    before = copy.deepcopy(values_of(X))
    model.set_params(n_clusters=2).fit(X)
    assert_sound(model, len(before[0]))
    assert np.isfinite(model.dendrogram_.view_support).all()
    for old, new in zip(before, values_of(X), strict=True):
        np.testing.assert_array_equal(old, new)
    placed = model.predict(X)
    rows = np.nan_to_num(np.hstack(before))
    first_copies = (rows[:, None] == rows).all(axis=2).argmax(axis=1)
    np.testing.assert_array_equal(placed, model.labels_[first_copies])
    halves = [view / 2 for view in before]  # new rows, each placed whatever comes with it
    assert model.predict(halves)[-1] == model.predict([view[-1:] for view in halves])[0]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", OF_FEATURES)
@pytest.mark.parametrize("name", HARD_INPUT)
def test_hard_views(kind, name):
    check_views(quick(kind), HARD_INPUT[name])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", OF_FEATURES)
@pytest.mark.parametrize("name", [name for name in FORMS if name not in WITHOUT_CLASSES])
def test_new_rows_in_any_form_join_their_class(kind, name):
    classes = np.arange(80) // 2 % 2
    rows = np.random.default_rng(0).normal(6 * np.eye(2)[classes].repeat(4, axis=1) - 3, 0.3)
    model = quick(kind, n_clusters=2).fit(FORMS[name](rows[:40]))
    assert adjusted_rand_score(classes[:40], model.labels_) == 1
    np.testing.assert_array_equal(model.predict(FORMS[name](rows[40:])), model.labels_)


@pytest.mark.filterwarnings("error::UserWarning", "ignore:Only one view counts")
@pytest.mark.parametrize("kind", OF_FEATURES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("pattern", [[1], [1, 2, 3], [5, 0, -1, 2]], ids=str)
def test_rows_that_differ_only_in_length_are_told_apart(kind, form, pattern):
    rng, classes = np.random.default_rng(0), np.arange(120) % 4
    lengths = 1 + classes + rng.normal(0, 0.05, 120)
    rows = np.outer(lengths, pattern) * rng.normal(1, 0.002, (120, len(pattern)))
    assert dendrogram_purity_score(classes, quick(kind).fit(form(rows))) > 0.9


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("kind", ["MHC", "HypHC"])
def test_lengths_that_vary_beside_the_directions_get_no_warning(kind):
    lengths = np.random.default_rng(0).lognormal(0, 2, (40, 1))
    for rows in (lengths * NOISE, lengths * np.eye(2)[np.arange(40) % 2], NOISE[:, :1] > 0):
        assert_sound(quick(kind).fit(rows), 40)


@pytest.mark.parametrize("kind", OF_FEATURES)
@SEEDED
@given(
    n=st.integers(2, 40),
    shapes=st.lists(
        st.tuples(st.integers(1, 5), st.sampled_from(list(FORMS))), min_size=1, max_size=3
    ),
)
def test_any_views(kind, n, shapes):
    check_views(quick(kind), [FORMS[form](NOISE[:n, :width].copy()) for width, form in shapes])


@pytest.mark.filterwarnings("ignore::UserWarning")  # about objects that nobody compared
@pytest.mark.parametrize("kind", OF_COMPARISONS)
@SEEDED
@given(n=st.integers(4, 25), m=st.integers(1, 300), width=st.sampled_from([3, 4]))
def test_any_comparisons(kind, n, m, width):
    rows = np.random.default_rng(m).random((m, n)).argsort(axis=1)[:, :width]
    before = rows.copy()
    assert_sound(quick(kind, n_objects=n).fit(rows), n)
    np.testing.assert_array_equal(rows, before)


@pytest.mark.parametrize("kind", OF_FEATURES)
@pytest.mark.parametrize("n_others", [0, 40])
def test_scipy_draws_1500_identical_rows(kind, n_others):
    rows = np.vstack([np.tile([1.0, 2, 3, 4, 5], (1500, 1)), NOISE[:n_others]])
    linkage = quick(kind).fit([rows, rows[:, :2]]).linkage_matrix_
    assert len(dendrogram(linkage, no_plot=True)["leaves"]) == 1500 + n_others


@pytest.mark.parametrize("kind", ["CMHHC", "HypHC"])
@pytest.mark.parametrize("n", [7, 8, 9, 17])
def test_any_row_count_beside_the_batch_size(kind, n):
    check_views(quick(kind, batch_size=8), [NOISE[:n], NOISE[-n:]])


@pytest.mark.parametrize("kind", OF_FEATURES)
def test_too_many_rows_are_refused_before_they_are_read(kind):
    with pytest.raises(ValueError, match="at most 10,000,000 rows"):
        quick(kind).fit(np.broadcast_to(np.ones(1000), (10**9, 1000)))


def fit_on_one_thread(kind):
    import torch

    torch.set_num_threads(1)
    return quick(kind).fit(data_for(kind)[0]).dendrogram_


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_fits_at_once_give_the_trees_of_fits_in_series(backend):
    import torch

    kinds, n_threads = [kind for kind in QUICK for _ in range(2)], torch.get_num_threads()
    limit = {"inner_max_num_threads": 1} if backend == "loky" else {}
    try:
        with threadpool_limits(1), parallel_config(backend, **limit):
            in_series = list(map(fit_on_one_thread, kinds))
            assert Parallel(2)(map(delayed(fit_on_one_thread), kinds)) == in_series
    finally:
        torch.set_num_threads(n_threads)
