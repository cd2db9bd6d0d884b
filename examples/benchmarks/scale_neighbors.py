"""The neighbour libraries that ``scale.py --only neighbors`` compares. Each finds 10 per row."""

import multiprocessing

import numpy as np
from harness import timed

from skhier._neighbors import nearest_neighbors
from skhier._neighbors.dense import search_dense
from skhier.datasets import make_nested_views

K = 11  # with the row itself
FIRST_USE_ROWS = 21_000


def exact(rows):
    return search_dense(rows, K, rows)[0]


def ours(rows):
    return nearest_neighbors(rows, K, queries=rows)[0]


def faiss_graph(rows):
    import faiss

    index = faiss.IndexHNSWFlat(rows.shape[1], 16)
    index.hnsw.efSearch = 32
    index.add(rows)
    return index.search(rows, K)[1]


def usearch_graph(rows):
    from usearch.index import Index

    index = Index(
        ndim=rows.shape[1], metric="l2sq", dtype="f32", expansion_add=40, expansion_search=32
    )
    index.add(np.arange(len(rows)), rows)
    return index.search(rows, K).keys


def nn_descent(rows):
    from pynndescent import NNDescent

    return NNDescent(rows, n_neighbors=K, random_state=0).neighbor_graph[0]


LIBRARIES = {
    "exact": exact,
    "faiss inverted file, as used here": ours,
    "faiss HNSW": faiss_graph,
    "usearch": usearch_graph,
    "pynndescent": nn_descent,
}


def measure_library(name, n_rows):
    """Return one row of the table. Call it in a new process, so that imports are counted."""
    import torch

    torch.set_num_threads(1)
    search = LIBRARIES[name]
    rows = np.hstack(make_nested_views(n_rows, random_state=0)[0].arrays)
    few = rows[:FIRST_USE_ROWS]
    first, cold = timed(search, few)
    second, warm = timed(search, few)
    found, seconds = timed(search, rows)
    truth = search_dense(rows, K, rows[:1000])[0][:, 1:]
    recall = (truth[:, :, None] == found[:1000, None, :]).any(axis=2).mean()

    child = multiprocessing.get_context("fork").Process(target=search, args=(few,))
    child.start()
    child.join(5 + 5 * warm)
    after_fork = {None: "hangs", 0: "works"}.get(child.exitcode, "aborts")
    child.kill()
    return [
        f"{max(0, cold - warm):.1f}",
        f"{seconds:.1f}",
        f"{100 * recall:.1f}",
        "yes" if np.array_equal(first, second) else "no",
        "kept" if torch.get_num_threads() == 1 else "changed",
        after_fork,
    ]
