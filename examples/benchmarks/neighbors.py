"""Our neighbour search by size, and beside four other indexes at equal recall.

Times are CPU seconds on one thread. Needs the extra ``benchmarks`` and Debian's
``dataset-fashion-mnist``.
"""

import time
from functools import cache

import faiss
import numpy as np
from harness import fashion_mnist, parse_arguments, write_table
from scipy import sparse
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from skhier import MHC, Views
from skhier._neighbors import nearest_neighbors
from skhier.datasets import make_nested_views

K = 15
N_CHECKED = 1000


def cpu_timed(work, *args):
    start = time.process_time()
    return work(*args), time.process_time() - start


@cache
def fashion_components():
    return fashion_mnist(400)[0]


def recall_for(rows):
    """Return what measures the share of the first rows' true neighbours that a result lists."""
    truth = nearest_neighbors(rows, K + 1, queries=rows[:N_CHECKED])[0][:, 1:]
    return lambda found: (truth[:, :, None] == found[:N_CHECKED, None, :]).any(axis=2).mean()


def ours(rows):
    return nearest_neighbors(rows, K)[0]


# Each peer builds its index, and returns a search for some rows with a given effort.
def faiss_inverted_file(rows):
    index = faiss.index_factory(rows.shape[1], f"IVF{len(rows) // 256},Flat")
    index.cp.niter = 6
    index.train(rows)
    index.add(rows)
    return lambda asked, effort: index.search(
        asked, K + 1, params=faiss.SearchParametersIVF(nprobe=effort)
    )[1]


def faiss_graph(rows):
    index = faiss.IndexHNSWFlat(rows.shape[1], 16)
    index.add(rows)
    return lambda asked, effort: index.search(
        asked, K + 1, params=faiss.SearchParametersHNSW(efSearch=effort)
    )[1]


def usearch_graph(rows):
    from usearch.index import Index

    index = Index(ndim=rows.shape[1], metric="l2sq", dtype="f32", expansion_add=40)
    index.add(np.arange(len(rows)), rows, threads=1)

    def search(asked, effort):
        index.expansion_search = effort
        return index.search(asked, K + 1, threads=1).keys

    return search


def nn_descent(rows, length):
    from pynndescent import NNDescent

    return NNDescent(rows, n_neighbors=length, random_state=0, n_jobs=1).neighbor_graph[0]


def libraries():
    rows = normalize(fashion_components()[:, :64])
    recall = recall_for(rows)
    ours(rows[:10_000])  # compiles
    found, our_seconds = cpu_timed(ours, rows)
    target = recall(found)
    results = {"skhier": (found, our_seconds)}
    peers = {
        "faiss, inverted file": faiss_inverted_file,
        "faiss, HNSW": faiss_graph,
        "usearch, HNSW": usearch_graph,
    }
    for name, build in peers.items():
        search, building = cpu_timed(build, rows)
        effort = next(e for e in range(1, 500) if recall(search(rows[:N_CHECKED], e)) >= target)
        found, searching = cpu_timed(search, rows, effort)
        results[name] = found, building + searching
    nn_descent(rows, K + 1)  # it compiles in every process
    runs = (cpu_timed(nn_descent, rows, length) for length in range(K + 1, 100, 2))
    results["pynndescent"] = next(run for run in runs if recall(run[0]) >= target)
    return ["search", "recall %", "CPU seconds", "ratio"], [
        [name, f"{100 * recall(found):.1f}", f"{seconds:.1f}", f"{seconds / our_seconds:.1f} x"]
        for name, (found, seconds) in results.items()
    ]


def sizes():
    def cases():
        for n, width in [(6000, 64), (10_000, 64), (70_000, 30), (70_000, 128), (70_000, 400)]:
            yield "Fashion-MNIST", fashion_components()[:n, :width]
        for n in (100_000, 1_000_000):
            yield "nested", make_nested_views(n, n_features=64, random_state=0)[0].arrays[0]

    ours(normalize(fashion_components()[:10_000, :30]))
    table = []
    for name, values in cases():
        rows = normalize(values).astype(np.float32)
        found, seconds = cpu_timed(ours, rows)
        shape = f"{len(rows):,} x {rows.shape[1]}"
        table.append([f"{name}, {shape}", f"{100 * recall_for(rows)(found):.1f}", f"{seconds:.2f}"])
    return ["rows", "recall %", "CPU seconds"], table


def awkward():
    rng = np.random.default_rng(0)

    def one_shared_column(n):
        return sparse.hstack([np.ones((n, 1)), sparse.diags_array(rng.random(n) + 0.5)], "csr")

    def each_lacking_a_row(n_views):
        mask = np.arange(1000)[:, None] != np.arange(n_views) % 1000
        return Views(list(rng.normal(size=(n_views, 1000, 3))), mask=mask)

    table = []
    for title, make, size in [
        ("{:,} sparse rows that share only one column", one_shared_column, 40_000),
        ("1,000 rows in {:,} views that each lack a row", each_lacking_a_row, 300),
    ]:
        fit = MHC(random_state=0).fit
        fit(make(size))  # compiles
        table += [[title.format(n), f"{cpu_timed(fit, make(n))[1]:.1f}"] for n in (size, 10 * size)]
    return ["`MHC().fit`", "CPU seconds"], table


if __name__ == "__main__":
    parts = {"libraries": libraries, "sizes": sizes, "awkward": awkward}
    for part in parse_arguments(__doc__, parts).only:
        with threadpool_limits(1):
            write_table(f"neighbors-{part}", *parts[part]())
