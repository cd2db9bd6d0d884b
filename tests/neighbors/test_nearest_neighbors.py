import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info, threadpool_limits

from skhier import _threads
from skhier._neighbors import approximate, dense, nearest_neighbors, search
from skhier._neighbors.sparse_rows import SparseSearch


def naive_neighbors(points, k, queries=None):
    squares = cdist(points if queries is None else queries, points, "sqeuclidean")
    if queries is None:
        np.fill_diagonal(squares, np.inf)
    indices = np.argsort(squares, axis=1, stable=True)[:, :k]
    return indices, np.take_along_axis(squares, indices, axis=1)


def clumps(n, spread, width=16, n_clumps=5, seed=0):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(n_clumps, width))[rng.integers(n_clumps, size=n)]
    return (centres + spread * rng.normal(size=(n, width))).astype(np.float32)


def recall(found, truth):
    return (found[:, :, None] == truth[:, None, :]).sum() / truth.size


RNG = np.random.default_rng(0)
POINTS = {
    "plain": RNG.normal(size=(400, 7)),
    "lattice": RNG.integers(3, size=(400, 4)),
    "near-identical": clumps(700, 1e-7),
    "copies": clumps(700, 0.0),
    "far from the origin": 1e6 + RNG.normal(size=(400, 7)),
    "huge": 1e100 * RNG.normal(size=(200, 3)),
    "tiny": 1e-100 * RNG.normal(size=(200, 3)),
    "mixed scales": RNG.normal(size=(300, 3)) * 10.0 ** RNG.integers(-30, 30, size=(300, 1)),
    "reversed": RNG.normal(size=(200, 6))[::-1, ::-2],
    "sorted": np.sort(RNG.normal(size=(900, 1)), axis=0),
    "all zero": np.zeros((200, 2)),
}


@pytest.mark.parametrize("k", [1, 10, 150])
@pytest.mark.parametrize("kind", POINTS)
@pytest.mark.parametrize("naive_pairs", [0, 10**6])
def test_exact_search_is_the_naive_one(kind, k, naive_pairs, monkeypatch):
    monkeypatch.setattr(search, "_NAIVE_PAIRS", naive_pairs)
    monkeypatch.setattr(dense, "_TILE_PAIRS", 30_000)
    monkeypatch.setattr(dense, "_TILE_POINTS", 300)
    points = POINTS[kind]
    for queries in (None, points[::7].copy()):
        indices, squares = nearest_neighbors(points, k, queries=queries)
        expected_indices, expected_squares = naive_neighbors(points, k, queries)
        np.testing.assert_array_equal(indices, expected_indices)
        np.testing.assert_allclose(squares, expected_squares, rtol=1e-12)


@pytest.mark.parametrize("k", [1, 299])
def test_sparse_search_is_the_naive_one(k):
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.geomspace(0.005, 2, 40), size=(300, 40))  # rare and common columns
    counts[100:180], counts[200:220] = counts[0], 0
    for queries in (None, counts[:50] * 2):
        found = nearest_neighbors(sparse.csr_array(counts), k, queries=queries)
        np.testing.assert_equal(found, naive_neighbors(counts, k, queries))


def test_sparse_rows_may_have_any_width():
    narrow = sparse.random_array((50, 30), density=0.3, format="csr", random_state=0)
    wide = sparse.csr_array(
        (narrow.data, narrow.indices.astype(np.int64) * 10**10, narrow.indptr), (50, 10**12)
    )
    expected = naive_neighbors(narrow.toarray(), 3)[0]
    np.testing.assert_array_equal(nearest_neighbors(wide, 3)[0], expected)


def test_smallest_inputs():
    np.testing.assert_equal(nearest_neighbors(np.eye(2), 1), ([[1], [0]], [[2], [2]]))
    assert nearest_neighbors(np.eye(2), 2, queries=np.empty((0, 2)))[0].shape == (0, 2)


@pytest.mark.parametrize(
    ("points", "k", "queries", "message"),
    [
        (np.eye(3), 3, None, "k must be from 1 to 2"),
        (np.eye(3), 0, None, "k must be from 1 to 2"),
        (np.eye(3), 1, np.eye(2), "2 columns"),
        (np.full((3, 3), np.nan), 1, None, "NaN"),
    ],
)
def test_bad_arguments(points, k, queries, message):
    with pytest.raises(ValueError, match=message):
        nearest_neighbors(points, k, queries=queries)


@pytest.fixture
def small_index(monkeypatch):
    """Make 3,000 rows a large input, of which each query scans at most a fifth."""
    monkeypatch.setattr(search, "_EXACT_GRAPH_ROWS", 0)
    monkeypatch.setattr(search, "_EXACT_QUERY_ROWS", 0)
    monkeypatch.setattr(approximate, "_CELL_ROWS", 32)
    calls, run = [], search.search_approximately
    monkeypatch.setattr(search, "search_approximately", lambda *a: calls.append(a) or run(*a))
    yield calls
    assert calls


@pytest.mark.parametrize(("spread", "scale"), [(0.3, 1), (1e-5, 1), (0.3, np.float64(1e60))])
def test_approximate_search_finds_most_neighbours(small_index, spread, scale):
    points = clumps(3000, spread, width=8) * scale
    for queries in (None, points[::-1].copy()):
        indices, squares = nearest_neighbors(points, 5, queries=queries)
        assert recall(indices, naive_neighbors(points, 5, queries)[0]) > 0.93
        steps = (points if queries is None else queries)[:, None] - points[indices].astype(float)
        np.testing.assert_allclose(squares, (steps**2).sum(axis=2), rtol=1e-12)
        assert (np.diff(squares) >= 0).all()


@pytest.mark.parametrize("n_clumps", [1, 3, 200])
def test_approximate_search_gives_copies_their_first_copies(small_index, n_clumps):
    points = clumps(4000, 0.0, n_clumps=n_clumps)
    np.testing.assert_equal(nearest_neighbors(points, 4), naive_neighbors(points, 4))


def test_a_central_cell_does_not_draw_all_rows():
    points = np.random.default_rng(0).normal(size=(6000, 4))
    cells = np.split(np.arange(6000), 20)
    centres = np.vstack([np.zeros(4), 100 + points[:19]])
    probes = approximate._route_members(points, cells, centres, 4, np.float64(1))
    np.testing.assert_array_equal(probes[:, 0], np.repeat(np.arange(20), 300))
    assert (probes == 0).any(axis=1).all()
    assert (np.diff(np.sort(probes)) > 0).all()


def test_the_seed_alone_decides_the_approximate_result(small_index, monkeypatch):
    points = clumps(3000, 1.0, width=32)

    def run(seed):
        return nearest_neighbors(points, 5, rng=np.random.default_rng(seed))[0]

    alone = run(1)
    monkeypatch.setattr(dense, "_LEAST_SHARED_PAIRS", 0)
    monkeypatch.setattr(dense, "_TASK_QUERIES", 700)
    with threadpool_limits(3, "blas"), ThreadPoolExecutor(2) as pool:
        before = threadpool_info()
        same, other = pool.map(run, [1, 2])
        assert threadpool_info() == before
    np.testing.assert_array_equal(same, alone)
    assert (other != alone).any()


def test_large_sparse_input_is_searched_through_a_sketch(monkeypatch):
    monkeypatch.setattr(search, "_EXACT_QUERY_ROWS", 2000)
    monkeypatch.setattr(search, "_SPARSE_STEPS", 0)
    monkeypatch.delattr(SparseSearch, "scan_all_pairs")
    rng = np.random.default_rng(0)
    topics = np.arange(3000) % 100
    columns = topics[:, None] * 40 + rng.integers(40, size=(3000, 15))
    words = sparse.csr_array((np.ones(columns.size), columns.ravel(), np.arange(3001) * 15))
    indices, squares = nearest_neighbors(words, 3)
    assert (topics[indices] == topics[:, None]).mean() > 0.95
    np.testing.assert_allclose(squares[:, 0], ((words - words[indices[:, 0]]) ** 2).sum(axis=1))


@pytest.mark.parametrize("n_common", [0, 1, 10])
def test_rows_that_rarely_overlap_are_not_compared_pair_by_pair(n_common, monkeypatch):
    monkeypatch.setattr(search, "_EXACT_QUERY_ROWS", 0)
    monkeypatch.delattr(SparseSearch, "scan_all_pairs")
    monkeypatch.delattr(SparseSearch, "sketch")
    rng = np.random.default_rng(0)
    common = rng.random((1000, n_common)) * (rng.random((1000, n_common)) < 1 / max(n_common, 1))
    rare = np.eye(600)[rng.integers(600, size=1000)] * rng.uniform(0.5, 1.5, (1000, 1))
    rows = np.hstack([common, rare])
    indices, squares = nearest_neighbors(sparse.csr_array(rows), 4)
    expected_indices, expected_squares = naive_neighbors(rows, 4)
    np.testing.assert_array_equal(indices, expected_indices)
    np.testing.assert_allclose(squares, expected_squares)


def test_harder_data_gets_more_visits():
    easy, hard = (np.random.default_rng(0).normal(size=(3000, width)) for width in (2, 10))
    assert approximate._count_visits(easy, 20, easy, easy[:30], RNG) <= 6
    assert approximate._count_visits(hard, 20, hard, hard[:30], RNG) > 10


def test_queries_whose_cells_hold_too_few_points_are_searched_exactly(monkeypatch):
    monkeypatch.setattr(approximate, "_CELL_ROWS", 1)
    monkeypatch.setattr(approximate, "_FEWEST_VISITS", 1)
    monkeypatch.setattr(approximate, "_NEIGHBORS_PER_VISIT", 100)
    points = clumps(600, 1.0)
    indices, squares = approximate.search_approximately(points, 40, points, RNG)
    assert (np.diff(np.sort(indices)) > 0).all()
    np.testing.assert_allclose(squares, ((points[:, None] - points[indices]) ** 2).sum(2), 1e-5)


def test_without_a_known_blas_the_search_takes_openmps_threads(monkeypatch):
    pools = _threads.ThreadpoolController().select(user_api="openmp")
    monkeypatch.setattr(_threads, "_find_pools", lambda: pools)
    runs = []
    with pools.limit(limits=3):
        dense.share_queries(runs.append, np.arange(9), 2**24)
    assert len(runs) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_threads_leave_torch_alone_and_survive_a_fork():
    script = """
import multiprocessing, numpy as np, threadpoolctl, torch
from skhier._neighbors import nearest_neighbors
torch.set_num_threads(2)
threadpoolctl.threadpool_limits(2, "blas")
x = np.random.default_rng(0).random((20000, 8), np.float32)
def run(): return nearest_neighbors(x, 3)[0]
first = run()
assert torch.get_num_threads() == 2
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert (pool.apply_async(run).get(100) == first).all()
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=300)
