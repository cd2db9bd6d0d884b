"""Time the edits of a taxonomy of 100,000 rows, and weigh its file."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from harness import parse_arguments, write_table

import skhier
from skhier import Dendrogram, Taxonomy
from skhier._tree.assemble import merge_along_gaps

N_ROWS, N_COLUMNS = 100_000, 100


def make_taxonomy():
    """Ten families of ten kinds, and a tree that has one row in fifty in the wrong branch."""
    rng = np.random.default_rng(0)
    kinds = rng.integers(100, size=N_ROWS)
    X = 2 * rng.normal(size=(10, N_COLUMNS))[kinds // 10] + rng.normal(size=(100, N_COLUMNS))[kinds]
    X = pd.DataFrame(rng.normal(X), [f"row {row}" for row in range(N_ROWS)]).add_prefix("x")
    branches = np.where(rng.random(N_ROWS) < 0.02, rng.integers(100, size=N_ROWS), kinds)
    order = np.argsort(branches)
    line = branches[order]
    gaps = rng.random(N_ROWS - 1) + (np.diff(line) > 0) + (np.diff(line // 10) > 0)
    tree = Dendrogram(merge_along_gaps(order, gaps), np.sort(gaps))
    return Taxonomy(tree).fit(X, levels=np.column_stack([kinds // 10, kinds]))


def measure_edits():
    with TemporaryDirectory() as folder:
        skhier.save(make_taxonomy(), path := Path(folder) / "taxonomy.skhier")
        taxonomy, megabytes = skhier.load(path), path.stat().st_size / 1e6
    taxonomy.assign([0], to="1.1")  # loads the compiled kernels
    edits = {
        "`merge` of two kinds": lambda: taxonomy.merge(["1.1", "1.2"]),
        "`split` of the result": lambda: taxonomy.split("1.1"),
        "`move` of a kind": lambda: taxonomy.move("2.1", to="3"),
        "`assign` of 500 rows": lambda: taxonomy.assign(range(500), to="4.1"),
        "`undo`": taxonomy.undo,
        "`rename`": lambda: taxonomy.rename({"1": "first"}),
    }
    rows = []
    for name, edit in edits.items():
        start = time.process_time()
        edit()
        rows.append([name, f"{time.process_time() - start:.2f} s"])
    write_table("edits", ["Edit", "CPU time"], [*rows, ["size of the file", f"{megabytes:.0f} MB"]])


if __name__ == "__main__":
    parse_arguments(__doc__, ["edits"])
    measure_edits()
