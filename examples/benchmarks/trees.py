"""Time what reads a finished tree. No data files are read."""

import tempfile
import time
from pathlib import Path

import numpy as np
from harness import parse_arguments, write_table
from scipy.cluster.hierarchy import fcluster

import skhier
from skhier import Dendrogram

N_LARGE, N_CLASSES = 1_000_000, 100


def linkages(n):
    """A balanced tree and a chain, with their leaves shuffled."""
    balanced = np.arange(2 * n - 2).reshape(-1, 2)
    chain = np.column_stack([np.append(0, np.arange(n, 2 * n - 2)), np.arange(1, n)])
    shuffled = np.append(np.random.default_rng(0).permutation(n), np.arange(n, 2 * n - 1))
    return [Dendrogram(shuffled[c], np.arange(1, n) / n).to_linkage() for c in (balanced, chain)]


def cpu_seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def seconds(work, linkage, names):
    """On a new tree, so that no task profits from the leaf order of an earlier one."""
    return cpu_seconds(work, Dendrogram.from_linkage(linkage, names))


def timing_row(name, times):
    return [name, *(f"{value:.2f}" for value in times)]


def large():
    labels = np.random.default_rng(1).integers(N_CLASSES, size=N_LARGE)
    names = [f"cell_{row}" for row in range(N_LARGE)]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "tree.skhier"
        tasks = {
            "purity": lambda tree: skhier.dendrogram_purity_score(labels, tree),
            "cut": lambda tree: tree.cut(N_CLASSES),
            "Newick": Dendrogram.to_newick,
            "save": lambda tree: skhier.save(tree, file),
            "load": lambda _: skhier.load(file),
        }
        shapes = linkages(N_LARGE)
        columns = [[seconds(task, shape, names) for task in tasks.values()] for shape in shapes]
    peer = [cpu_seconds(fcluster, shape, N_CLASSES, "maxclust") for shape in shapes]
    rows = [timing_row(name, times) for name, *times in zip(tasks, *columns, strict=True)]
    rows.append(timing_row("SciPy's `fcluster`, for scale", peer))
    write_table("trees-large", ["1,000,000 leaves", "balanced, s", "chain, s"], rows)


if __name__ == "__main__":
    parse_arguments(__doc__, ["large"])
    large()
