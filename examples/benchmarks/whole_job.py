"""From raw counts or embeddings to named levels, against scanpy and EVoC.

Each job runs in a process of its own, on all cores: first cold, with its imports, and then warm.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import SEEDS, in_child, parse_arguments, peak_gigabytes, write_table
from scipy import sparse

RESOLUTIONS = (0.1, 0.3, 1, 3, 10)


def simulate_cells(n_cells, n_genes=5000, seed=0):
    """Negative binomial counts of 4 x 3 x 3 types of unequal size, about 800 to a cell."""
    rng, logs = np.random.default_rng(seed), np.zeros((1, n_genes))
    logs += rng.normal(0, 1.5, n_genes)
    for n_children, share in ((4, 0.08), (3, 0.04), (3, 0.02)):
        logs = logs.repeat(n_children, axis=0)
        logs += rng.normal(0, 1, logs.shape) * (rng.random(logs.shape) < share)
    profiles = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
    types = rng.choice(len(logs), n_cells, p=rng.dirichlet(np.full(len(logs), 2)))
    blocks = []
    for own in np.array_split(types, -(-n_cells // 2000)):
        means = profiles[own] * rng.lognormal(np.log(750), 0.4, (len(own), 1))
        blocks.append(sparse.csr_array(rng.negative_binomial(5, 5 / (5 + means)).astype("f4")))
    return sparse.vstack(blocks, "csr"), np.column_stack([types // 9, types // 3, types])


def read_cells(path):
    import anndata

    return anndata.read_h5ad(path)


def by_skhier(path, seed):
    from skhier import CMHHC, Taxonomy

    X = np.load(path) if path.endswith(".npy") else read_cells(path)
    return Taxonomy(CMHHC(random_state=seed)).fit(X).levels_


def descent(seed):
    """pynndescent, with the sparse matrices that scanpy 1.11 expects of it."""
    from pynndescent import PyNNDescentTransformer

    class Descent(PyNNDescentTransformer):
        def fit_transform(self, X, y=None):
            return sparse.csr_matrix(super().fit_transform(X))

    return Descent(n_neighbors=15, random_state=seed, n_jobs=-1)


def by_scanpy(path, seed, search):
    import scanpy as sc

    cells = read_cells(path)
    sc.pp.normalize_total(cells)
    sc.pp.log1p(cells)
    sc.pp.highly_variable_genes(cells, n_top_genes=min(2000, cells.n_vars))
    sc.pp.pca(cells, random_state=seed)
    sc.pp.neighbors(cells, transformer=search, random_state=seed)
    for resolution in RESOLUTIONS:
        options = {"flavor": "igraph", "n_iterations": 2, "random_state": seed}
        sc.tl.leiden(cells, resolution, key_added=str(resolution), **options)
    sc.tl.rank_genes_groups(cells, "1")
    return cells.obs[list(map(str, RESOLUTIONS))].to_numpy(int)


def by_evoc(path, seed):
    from evoc import EVoC

    return np.column_stack(EVoC(random_state=seed).fit(np.load(path)).cluster_layers_)


JOBS = {
    "skhier": by_skhier,
    "scanpy, exact search": lambda path, seed: by_scanpy(path, seed, "sklearn"),
    "scanpy, pynndescent": lambda path, seed: by_scanpy(path, seed, descent(seed)),
    "EVoC": by_evoc,
}


def measure_here(job, path, n_seeds):
    """Return the cold seconds, the mean warm seconds, the peak GB and the mean level AMI."""
    seconds, found = [], []
    for seed in (0, *SEEDS[:n_seeds]):
        start = time.perf_counter()
        found.append(JOBS[job](path, seed))
        seconds.append(time.perf_counter() - start)
    peak = peak_gigabytes()
    from measures import level_ami

    truth = np.load(Path(path).with_name("truth.npy"))
    return seconds[0], np.mean(seconds[1:]), peak, np.mean([level_ami(truth, f) for f in found[1:]])


def compare(title, X, truth, peers, n_seeds, n_rounds=1):
    """Return a row for skhier and each peer, with times as ratios to the fastest peer's."""
    import anndata

    with TemporaryDirectory() as folder:
        path, figures = Path(folder, "X.h5ad" if sparse.issparse(X) else "X.npy"), []
        np.save(path.with_name("truth.npy"), truth)
        if sparse.issparse(X):
            genes = {"var_names": [f"Gene{j}" for j in range(X.shape[1])]}
            anndata.AnnData(sparse.csr_matrix(X), var=genes).write_h5ad(path)
        else:
            np.save(path, X)
        for job in ("skhier", *peers) * n_rounds:  # in turns, since a machine's speed drifts
            figures.append(in_child(measure_here, job, str(path), n_seeds))
    figures = np.reshape(figures, (n_rounds, 1 + len(peers), -1)).mean(axis=0)
    cold, warm = np.min(figures[1:], axis=0)[:2]
    return [
        [title, job, *f"{b:.1f} {b / warm:.2f} {a:.1f} {a / cold:.2f} {gb:.1f} {ami:.1f}".split()]
        for job, (a, b, gb, ami) in zip(("skhier", *peers), figures, strict=True)
    ]


HEADER = ["data", "job", "seconds", "ratio", "fresh process", "ratio ", "peak GB", "level AMI"]


def cells(folder):
    with np.load(folder / "taxonomies" / "snare_cortex.npz") as stored:
        real = sparse.csr_array(stored["view_0"].astype("f4")), stored["levels"]
    rows = compare("snare_cortex", *real, ["scanpy, exact search"], len(SEEDS), n_rounds=4)
    write_table("whole-job-cells", HEADER, rows)


def many_cells(folder):
    peers = [job for job in JOBS if job.startswith("scanpy")]
    rows = compare("100,000 simulated cells", *simulate_cells(100_000), peers, 1)
    write_table("whole-job-many-cells", HEADER, rows)


def embeddings(folder):
    from harness import fashion_mnist
    from sklearn.preprocessing import normalize

    components, labels = fashion_mnist(128)
    rows = compare("70,000 images", normalize(components), labels[:, None], ["EVoC"], len(SEEDS))
    write_table("whole-job-embeddings", HEADER, rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cells, many_cells, embeddings)}
    arguments = parse_arguments(__doc__, parts)
    for part in arguments.only:
        parts[part](arguments.data)
