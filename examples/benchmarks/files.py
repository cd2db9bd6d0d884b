"""Time and memory of reading CSV files, beside pandas."""

import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from harness import parse_arguments, write_table

from skhier.io import load_views

RNG = np.random.default_rng(0)


def named(values):
    return pd.DataFrame(values).add_prefix("g").add_prefix("s", axis=0).rename_axis("name")


def counted(values):
    return pd.DataFrame(values).add_prefix("g").assign(label=RNG.choice(["a", "b"], len(values)))


TABLES = {
    "200,000 x 20, named rows": lambda: named(RNG.normal(size=(200_000, 20)).round(4)),
    "100,000 x 20, every digit": lambda: named(RNG.normal(size=(100_000, 20))),
    "20,000 x 200": lambda: named(RNG.normal(size=(20_000, 200)).round(4)),
    "200,000 x 20, an index and labels": lambda: counted(RNG.normal(size=(200_000, 20)).round(4)),
    "1,000 x 4,000 counts": lambda: named(RNG.poisson(0.5, (1000, 4000))),
}


def cpu_seconds(read, path):
    start = time.process_time()
    read(path)
    return time.process_time() - start


def peak_megabytes(read, path):
    tracemalloc.start()
    read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def rows(path):
    readers = pd.read_csv, load_views
    for title, make in TABLES.items():
        make().to_csv(path)
        runs = [[cpu_seconds(read, path) for read in readers] for _ in range(3)]
        times, peaks = np.min(runs, axis=0), [peak_megabytes(read, path) for read in readers]
        ratios = (f"{ours / theirs:.1f} x" for theirs, ours in (times, peaks))
        yield title, f"{times[0]:.2f}", f"{peaks[0]:.0f}", *ratios


if __name__ == "__main__":
    parse_arguments(__doc__, ["tables"])
    warnings.simplefilter("ignore")
    header = ["table", "pandas, s", "pandas, MB", "our time", "our memory"]
    with tempfile.TemporaryDirectory() as folder:
        write_table("files", header, rows(Path(folder, "table.csv")))
