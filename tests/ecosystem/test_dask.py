import os
import re

import dask.array as da
import numpy as np
import pytest
import torch
from distributed import Client, LocalCluster
from joblib import parallel_config
from scipy import sparse
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from threadpoolctl import threadpool_limits

from skhier import Views, dendrogram_purity
from skhier._input import blocks
from skhier.model_selection import branch_support
from skhier.preprocessing import PerView, _present_rows
from tests.ecosystem.cases import OF_FEATURES, cells, quick, triplets

VIEWS, Y = cells(noise=2)
NEW = cells(seed=1, noise=2)[0]
NO_ROWS = np.empty((0, 0))


@pytest.fixture(scope="module", autouse=True)
def client():
    """One worker process on loopback. Dask gives it one thread, so this process takes one too."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    options = {"host": "127.0.0.1", "dashboard_address": None}
    quiet_port = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=1, scheduler_kwargs=quiet_port, **options
        ) as cluster,
        Client(cluster) as client,
        threadpool_limits(1),
    ):
        yield client
    torch.set_num_threads(threads)


@pytest.fixture
def in_blocks(monkeypatch):
    """Treat these small arrays as a fit treats large ones."""
    monkeypatch.setattr(blocks, "_SMALL_VALUES", 0)
    monkeypatch.setattr(_present_rows, "_MOST_VALUES", 100)


def lazy(views):
    rna = da.from_array(views["rna"], chunks=(25, 4))
    return Views({"rna": rna, "protein": da.from_array(views["protein"], chunks=(40, 6))})


@pytest.mark.parametrize("kind", OF_FEATURES)
def test_dask_arrays_give_the_results_of_numpy_arrays(kind):
    model = quick(kind, n_clusters=10).fit(VIEWS)
    assert quick(kind).fit(lazy(VIEWS)).dendrogram_ == model.dendrogram_
    np.testing.assert_array_equal(model.predict(lazy(VIEWS)), model.labels_)
    np.testing.assert_array_equal(model.predict(lazy(NEW)), model.predict(NEW))
    assert model.score(lazy(NEW)) == model.score(NEW)
    if kind == "CMHHC":
        np.testing.assert_allclose(model.transform(lazy(NEW)), model.transform(NEW), atol=1e-5)


def test_blocks_run_on_the_worker(client):
    model = quick("MHC").fit(VIEWS)
    seen = model._map_blocks(lambda block: np.array([[os.getpid(), len(block)]]), lazy(NEW))
    (worker,) = client.run(os.getpid).values()
    assert worker != os.getpid()
    assert seen.tolist() == [[worker, 25], [worker, 25], [worker, 10]]


def test_sparse_chunks_unknown_sizes_and_plain_arrays_mix():
    model = quick("MHC", n_clusters=10).fit(VIEWS)
    rna, keep = lazy(NEW)["rna"].rechunk({1: -1}), np.arange(60) >= 25
    expected = model.predict(NEW)
    sparse_chunks = rna.map_blocks(sparse.csr_matrix)
    np.testing.assert_array_equal(model.predict([sparse_chunks, NEW["protein"]]), expected)
    filtered = rna[da.from_array(keep, 25)]
    np.testing.assert_array_equal(model.predict([filtered, NEW["protein"][keep]]), expected[keep])


def test_workers_find_missing_views_and_name_stray_nan_by_its_true_row():
    model = quick("MHC", n_clusters=10).fit(VIEWS)
    views = NEW[np.arange(60)]
    views["protein"][30] = np.nan
    np.testing.assert_array_equal(model.predict(lazy(views)), model.predict(views))
    views["protein"][52, 1] = np.nan
    with pytest.raises(ValueError, match="'protein' contains NaN, first in row 52"):
        model.predict(lazy(views))


def test_searches_and_resampling_match_a_run_in_series():
    folds = KFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(quick("CMHHC"), {"k_pos": [3, 8]}, scoring=dendrogram_purity, cv=folds)
    search.set_params(refit=False, error_score="raise")
    rows = triplets(300)[0]
    fitted = [(quick("MHC").fit(VIEWS), VIEWS), (quick("QuadrupletAL").fit(rows), rows)]

    def run(n_jobs):
        scores = search.set_params(n_jobs=n_jobs).fit(VIEWS, Y).cv_results_["mean_test_score"]
        supports = [
            branch_support(*pair, n_resamples=3, n_jobs=n_jobs, random_state=0) for pair in fitted
        ]
        return np.concatenate([scores, *supports])

    in_series = run(1)
    with parallel_config("dask"):
        np.testing.assert_array_equal(run(-1), in_series)


def test_a_failed_block_is_named_by_its_rows(in_blocks):
    def fail_in_second_block(block, block_id):
        return block if block_id[0] != 1 else 1 / 0

    rna = da.from_array(VIEWS["rna"], (25, 9)).map_blocks(fail_in_second_block, meta=NO_ROWS)
    with pytest.raises(ValueError, match="rows 25 to 49 failed with ZeroDivisionError"):
        quick("CMHHC").fit(rna)


def test_a_pipeline_transforms_and_reduces_on_the_worker(in_blocks, capsys):
    model = quick("CMHHC", verbose=True)
    pipeline = make_pipeline(PerView(Normalizer()), model).fit(lazy(cells()[0]))
    np.testing.assert_array_equal(model.labels_, Y)
    np.testing.assert_array_equal(pipeline.predict(lazy(cells(seed=1)[0])), Y)
    assert re.search(r"Reducing: 100%.* 3/3", capsys.readouterr().err)


def test_a_worker_that_dies_in_a_fit_leaves_the_tree_the_same(client, in_blocks, tmp_path):
    def die_in_the_last_pass(block, block_id):
        if block_id[0] == 2:
            with open(tmp_path / "visits", "a") as visits:
                visits.write("x")
            if (tmp_path / "visits").stat().st_size == 3:
                os._exit(1)
        return block

    rna = da.from_array(VIEWS["rna"], (20, 9))
    before = client.run(os.getpid)
    model = quick("CMHHC").fit(rna.map_blocks(die_in_the_last_pass, meta=NO_ROWS))
    assert client.run(os.getpid) != before
    assert model.dendrogram_ == quick("CMHHC").fit(rna).dendrogram_
