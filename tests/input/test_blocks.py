"""Dask, Zarr and HDF5 views on Dask's local scheduler. tests/ecosystem has those on a cluster."""

import dask.array as da
import h5py
import numpy as np
import pytest
import zarr
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from skhier import MHC, Views
from skhier._input import blocks, lazy, stored
from skhier._input.blocks import gather, is_lazy, map_blocks, scan
from skhier._input.matrices import values_per_row
from skhier._input.views import read_view
from skhier.preprocessing import PerView, _present_rows
from tests.ecosystem.cases import quick

X = np.random.default_rng(0).normal(size=(100, 8))
X[np.abs(X) < 0.8] = 0
GAPPY = X.copy()
GAPPY[[3, *range(20, 40), 77]] = np.nan
PRESENT = ~np.isnan(GAPPY[:, 0])


def dense(matrix):
    return sparse.csr_array(matrix).toarray()


def chunked(values, storage, chunks=(20, 8)):
    return da.from_array(values, chunks).map_blocks(storage)


def spoiled_from_row_40(spoil):
    def make(block, block_info=None):
        return spoil(block) if block_info[0]["array-location"][0][0] == 40 else block

    return da.from_array(X, (20, 8)).map_blocks(make, meta=np.empty((0, 0)))


@pytest.fixture(params=[np.asarray, sparse.csr_array, sparse.csr_matrix, sparse.csc_matrix])
def storage(request):
    return request.param


def test_a_scan_finds_what_it_finds_in_memory(storage):
    expected, expected_prints = scan(Views([storage(GAPPY), X]))
    views, prints = scan(Views([chunked(GAPPY, storage, (30, 3)), X]))
    assert is_lazy(views)
    np.testing.assert_array_equal(prints, expected_prints)
    np.testing.assert_array_equal(views.mask, expected.mask)
    assert values_per_row(views.arrays[0]) == values_per_row(expected.arrays[0])
    rows = np.array([90, 3, 4, 90, 0])
    np.testing.assert_array_equal(dense(read_view(views, 0, rows)), np.nan_to_num(GAPPY[rows]))


def test_blocks_are_bounded_and_bring_their_names_and_batches(monkeypatch):
    monkeypatch.setattr(lazy, "_MOST_BLOCK_VALUES", 8 * 30)
    names = [f"row {row}" for row in range(100)]
    views = Views([da.from_array(X, (50, 2))], row_names=names, batch=names)
    seen = map_blocks(lambda b: np.array([[len(b), b.row_names[0], b.batch[0]]], object), views)
    assert seen.tolist() == [
        [size, names[start], names[start]]
        for start, size in [(0, 30), (30, 20), (50, 30), (80, 20)]
    ]


def test_only_the_blocks_of_wanted_rows_are_read():
    views = Views([spoiled_from_row_40(lambda block: 1 / 0)])
    np.testing.assert_array_equal(read_view(views, 0, np.array([39, 60])), X[[39, 60]])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda block: 1 / 0, "rows 40 to 59 failed with ZeroDivisionError"),
        (lambda block: block[1:], r"rows 40 to 59 .* has shape \(19, 8\)"),
        (lambda block: np.full(block.shape, "a"), "rows 40 to 59 .* as numbers"),
        (lambda block: np.where(np.eye(20, 8, -5), np.inf, block), "infinity, first in row 45"),
    ],
)
def test_a_bad_block_is_named_by_its_rows(spoil, message):
    with pytest.raises(ValueError, match=message):
        MHC().fit(spoiled_from_row_40(spoil))
    with pytest.raises(ValueError, match=message):
        MHC().fit(X).predict(spoiled_from_row_40(spoil))


def test_verbose_counts_the_blocks(capsys):
    model = MHC().fit(chunked(X, np.asarray))
    assert capsys.readouterr().err == ""
    model.set_params(verbose=True).predict(chunked(X, np.asarray))
    assert "5/5" in capsys.readouterr().err


def test_zarr_and_hdf5_arrays_are_read_in_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "_BLOCK_VALUES", 8 * 25)
    array = zarr.open(tmp_path / "x.zarr", mode="w", shape=X.shape, chunks=(10, 4), dtype="f8")
    array[:] = X
    with h5py.File(tmp_path / "x.h5", "w") as file:
        views = Views([array, file.create_dataset("x", data=X)])
    assert [view.chunksize for view in views.arrays] == [(20, 8), (25, 8)]
    np.testing.assert_array_equal(gather(views).arrays, [X, X])


def test_cmhhc_reduces_in_blocks_and_builds_the_tree_of_the_fit_in_memory(storage, monkeypatch):
    expected = quick("CMHHC").fit(Views([storage(GAPPY)], row_names=range(100))[PRESENT])
    monkeypatch.setattr(blocks, "_SMALL_VALUES", 0)
    monkeypatch.setattr("skhier._base.feature_estimator.gather", None)
    model = quick("CMHHC").fit(Views([chunked(GAPPY, storage)], row_names=range(100))[PRESENT])
    np.testing.assert_array_equal(model.dendrogram_.cut(10), expected.dendrogram_.cut(10))


def test_per_view_gives_small_results_in_memory(storage):
    expected = PerView(MaxAbsScaler()).fit_transform([storage(GAPPY)])
    result = PerView(MaxAbsScaler()).fit_transform([chunked(GAPPY, storage)])
    assert not is_lazy(result)
    np.testing.assert_array_equal(result.mask, expected.mask)
    np.testing.assert_allclose(dense(result.arrays[0]), dense(expected.arrays[0]))


def test_per_view_fits_on_a_sample_and_leaves_large_results_in_their_blocks(monkeypatch):
    monkeypatch.setattr(_present_rows, "_MOST_VALUES", 8 * 50)
    step = PerView([StandardScaler(), PCA(2)])
    result = step.fit_transform([chunked(GAPPY, np.asarray), chunked(X, np.asarray)])
    scaler, pca = step.transformers_.values()
    assert scaler.n_samples_seen_ == pca.n_samples_ == 50
    assert [type(array) for array in result.arrays] == [da.Array, np.ndarray]
    np.testing.assert_allclose(result.arrays[0], np.nan_to_num(scaler.transform(GAPPY)))
    np.testing.assert_allclose(result.arrays[1], pca.transform(X))
