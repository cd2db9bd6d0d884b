"""Time and memory follow the values that the input holds, and limits follow its shape."""

import pickle
import tracemalloc
from contextlib import contextmanager

import dask.array as da
import numpy as np
import pytest
from scipy import sparse

import skhier
from skhier import CMHHC, MHC, HypHC, Views, dendrogram_purity_score
from skhier.model_selection import branch_support
from tests.ecosystem.cases import OF_COMPARISONS, OF_FEATURES, data_for, quick


@contextmanager
def memory_below(megabytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * 2**20
    finally:
        tracemalloc.stop()


def unreadable(*shape):
    return da.zeros(shape, chunks=(10**6, -1)).map_blocks(lambda _: 1 / 0, meta=np.empty((0, 0)))


def hashed(seed, n_columns, spacing):
    """50 rows of 4 entries each. Rows of one class draw from the same columns."""
    rng, rows = np.random.default_rng(seed), np.arange(50).repeat(4)
    columns = rows % 3 * 40 + rng.random((50, n_columns)).argsort(axis=1)[:, :4].ravel()
    return sparse.csr_array((rng.random(200) + 1, (rows, columns * spacing)), (50, 120 * spacing))


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (MHC(), unreadable(10**7 + 1, 2), "at most 10,000,000 rows"),
        (MHC(), {"tall": sparse.coo_array((2 * 10**9, 5))}, "at most 10,000,000 rows"),
        (HypHC(affinity="precomputed"), unreadable(30_001, 30_001), "may have 30,000 rows"),
        (HypHC(affinity="precomputed"), unreadable(40, 30), "one square matrix"),
        (CMHHC(), [unreadable(10**7, 500)] * 10, "above the limit"),
        (CMHHC(), [unreadable(10, 2)] * 65, "at most 64 views"),
    ],
    ids=["rows", "sparse rows", "similarities", "not square", "components", "views"],
)
def test_limits_are_checked_before_any_value_is_read(model, X, message):
    with memory_below(20), pytest.raises(ValueError, match=message):
        model.fit(X)


@pytest.mark.parametrize("kind", OF_FEATURES)
def test_two_billion_columns_cost_what_their_values_cost(kind, tmp_path):
    spacing = 2 * 10**9 // 120
    X, new, y = hashed(0, 6, spacing), hashed(1, 7, spacing), np.arange(50) % 3
    quick(kind).fit(hashed(0, 6, 1)).predict(hashed(1, 7, 1))  # imports and compilation
    with memory_below(200):
        model = quick(kind).fit(X)
        skhier.save(model, tmp_path / "model.skhier")
        model = skhier.load(tmp_path / "model.skhier")
        assert model.n_features_in_ == X.shape[1]
        assert dendrogram_purity_score(y, model.dendrogram_) > 0.95
        np.testing.assert_array_equal(model.predict(X), model.labels_)
        np.testing.assert_array_equal(model.predict(new), model.labels_)
        assert model.score(new) > 0.3


def test_unseen_columns_count_in_a_new_row_as_they_do_in_a_narrow_view():
    def leaves(spacing):
        model = MHC(50).fit([hashed(0, 6, spacing), hashed(2, 6, spacing)])
        return model.predict([hashed(1, 20, spacing), hashed(3, 7, spacing)])

    np.testing.assert_array_equal(leaves(10**7), leaves(1))
    wide, narrow = (
        branch_support(MHC().fit(X), X, n_resamples=1, random_state=0)
        for X in (hashed(0, 6, 10**7), hashed(0, 6, 1))
    )
    np.testing.assert_array_equal(wide, narrow)


@pytest.mark.filterwarnings("ignore:MHC does not remove")
def test_one_huge_label_is_not_the_width_of_all(tmp_path):
    names = ["x" * 50_000, *map(str, range(1, 2000))]
    labels = [names[0], *"ab" * 999, "a"]
    X = np.random.default_rng(0).normal(size=(2000, 3))
    MHC().fit(X)
    with memory_below(100):  # padded to the longest, each list would take 400 MB
        model = MHC().fit(Views([X], row_names=names, batch=labels))
        for y in (
            labels,
            [[label, label] for label in labels],
            dict(zip(names, labels, strict=True)),
        ):
            dendrogram_purity_score(y, model.dendrogram_)
        model.dendrogram_.to_html(tmp_path / "tree.html", labels=labels)
        model.dendrogram_.to_newick()
        skhier.save(model, tmp_path / "model.skhier")
        assert skhier.load(tmp_path / "model.skhier").dendrogram_.names == tuple(names)


@pytest.mark.parametrize("kind", ["MHC", *OF_COMPARISONS])
def test_distances_are_the_heights_of_the_merges(kind):
    assert not hasattr(quick(kind), "distances_")
    model = pickle.loads(pickle.dumps(quick(kind).fit(data_for(kind)[0])))
    np.testing.assert_array_equal(model.distances_, model.dendrogram_.heights)
