"""Peak memory and purity of a Taxonomy on a Dask cluster and on a file, beside the fit in memory.

Every fit runs in a process of its own. The data folder is not read: the data are generated, and
the sparse case writes a temporary file of 4 GB. The fits in memory need 10 GB.
"""

import tempfile
from pathlib import Path

import anndata
import dask.array as da
import h5py
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from harness import in_child, parse_arguments, peak_gigabytes, timed, write_table
from scipy import sparse
from scipy.special import softmax

from skhier import Taxonomy, dendrogram_purity_score

DENSE, SPARSE = (200_000, 8_000), (500_000, 20_000)
BLOCK_ROWS, N_LEVELS, N_FACTORS, READS_PER_ROW = 2_500, 4, 30, 1_100


def make_factors(n_rows):
    """Return noisy factors around the leaves of a binary tree, and each row's leaf."""
    rng = np.random.default_rng(0)
    leaves = rng.integers(2**N_LEVELS, size=n_rows)
    factors = rng.standard_normal((n_rows, N_FACTORS), np.float32)
    for level in range(1, N_LEVELS + 1):
        factors += 0.7 * rng.normal(size=(2**level, N_FACTORS))[leaves >> (N_LEVELS - level)]
    return factors, leaves


def make_loadings(n_columns):
    return np.random.default_rng(1).standard_normal((N_FACTORS, n_columns), np.float32)


def make_dense_block(factors, block_id):
    noise = np.random.default_rng(block_id).random((len(factors), DENSE[1]), np.float32)
    return factors @ make_loadings(DENSE[1]) + 100 * (noise - 0.5)


def make_dense():
    factors = da.from_array(make_factors(DENSE[0])[0], (BLOCK_ROWS, -1))
    chunks = factors.chunks[0], (DENSE[1],)
    return factors.map_blocks(make_dense_block, chunks=chunks, meta=np.empty((0, 0), np.float32))


def write_sparse(path):
    """Write counts block by block. Each factor is a set of genes, which draws a share of reads."""
    cells, genes = (pd.DataFrame(index=np.arange(size).astype(str)) for size in SPARSE)
    anndata.AnnData(obs=cells, var=genes).write_h5ad(path)
    rng = np.random.default_rng(2)
    shares = softmax(0.5 * make_factors(SPARSE[0])[0].astype(float), axis=1)
    gene_sets = rng.integers(SPARSE[1], size=(N_FACTORS, 1000), dtype=np.int32)
    with h5py.File(path, "r+") as file:
        for start in range(0, SPARSE[0], BLOCK_ROWS):
            reads = rng.multinomial(READS_PER_ROW, shares[start : start + BLOCK_ROWS])
            factors = np.tile(np.arange(N_FACTORS), len(reads)).repeat(reads.ravel())
            columns = gene_sets[factors, rng.integers(1000, size=len(factors))]
            parts = (
                np.ones(len(columns), np.float32),
                columns,
                np.arange(len(reads) + 1) * READS_PER_ROW,
            )
            block = sparse.csr_matrix(parts, (len(reads), SPARSE[1]))
            block.sum_duplicates()
            if start == 0:
                anndata.io.write_elem(file, "X", block, dataset_kwargs={"indptr_dtype": "int64"})
            else:
                anndata.io.sparse_dataset(file["X"]).append(block)


def measure(X):
    Taxonomy().fit(make_factors(500)[0])  # loads the kernels
    taxonomy, seconds = timed(Taxonomy().fit, X)
    placing, peak = timed(taxonomy.predict, X)[1], peak_gigabytes()
    purity = dendrogram_purity_score(make_factors(X.shape[0])[1], taxonomy.dendrogram_)
    return f"{seconds:.0f}", f"{placing:.0f}", f"{peak:.1f}", f"{100 * purity:.1f}"


def dense_on_a_cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": "2GB"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        figures = measure(make_dense())
        return *figures, f"{max(client.run(peak_gigabytes).values()):.1f}"


def dense_in_memory(is_lazy):
    X = np.empty(DENSE, np.float32)
    make_dense().store(X, lock=False, scheduler="synchronous")
    return *measure(da.from_array(X, (BLOCK_ROWS, -1), name=False) if is_lazy else X), ""


def sparse_from_file(path, backed):
    return *measure(anndata.read_h5ad(path, backed=backed)), ""


def dense_rows():
    name = "dense, {:,} x {:,}".format(*DENSE)
    yield name, "generated on two workers of 2 GB", *in_child(dense_on_a_cluster)
    yield name, "in memory, as a Dask array", *in_child(dense_in_memory, True)
    yield name, "in memory", *in_child(dense_in_memory, False)


def sparse_rows():
    name = "sparse, {:,} x {:,}".format(*SPARSE)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "counts.h5ad"
        in_child(write_sparse, path)
        backed = f"backed, {path.stat().st_size / 1e9:.1f} GB on disk"
        yield name, backed, *in_child(sparse_from_file, path, "r")
        yield name, "in memory", *in_child(sparse_from_file, path, None)


if __name__ == "__main__":
    parts = {"dense": dense_rows, "sparse": sparse_rows}
    header = [
        "input",
        "held",
        "fit, s",
        "predict, s",
        "caller's peak GB",
        "purity",
        "a worker's peak GB",
    ]
    for part in parse_arguments(__doc__, parts).only:
        write_table(f"larger-than-memory-{part}", header, list(parts[part]()))
