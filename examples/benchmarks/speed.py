"""The time of CMHHC against an earlier release and its peers. Run it on an idle machine."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import peers
from harness import SEEDS, load_set, write_table
from scipy.cluster.hierarchy import linkage
from sklearn.model_selection import GridSearchCV

from skhier import CMHHC, MHC, HypHC, Views
from skhier.model_selection import AllRows

HERE = Path(__file__).resolve().parent
SMALL_SETS = ("iris", "taxonomies/teaseq")
GRID = {"k_pos": [5, 15, 40], "k_neg": [30, 100, 300]}
# This runs under either version, so it uses only what both have.
NEW_PROCESS = """
import json, pathlib, statistics, sys, time
from harness import SEEDS, load_set

def fit(views, seed):
    start = time.perf_counter()
    from skhier import CMHHC
    CMHHC(random_state=seed, device="cpu").fit(views)
    return time.perf_counter() - start

sets = [load_set(pathlib.Path(sys.argv[1]), name)[0] for name in sys.argv[2:]]
first = fit(sets[-1], 0)
later = [statistics.median(fit(views, seed) for seed in SEEDS) for views in sets]
print(json.dumps([*later, first - later[-1]]))
"""


def seconds_of(work, *args):
    start = time.perf_counter()
    work(*args)
    return time.perf_counter() - start


def in_new_process(source, folder):
    """Seconds for each small set, and the first fit's extra wait, with the skhier in ``source``."""
    with TemporaryDirectory() as empty:
        path = os.pathsep.join(map(str, (source.resolve(), HERE)))
        env = os.environ | {"PYTHONPATH": path, "NUMBA_CACHE_DIR": empty}
        command = [sys.executable, "-c", NEW_PROCESS, folder.resolve(), *SMALL_SETS]
        return json.loads(subprocess.check_output(command, env=env, cwd=empty))


def median_seconds(work):
    return np.median([seconds_of(work, seed) for seed in SEEDS])


def peer_seconds(views):
    ward = median_seconds(lambda _: linkage(np.hstack(views), "ward"))
    paris = median_seconds(lambda _: peers.paris(peers.prepare(views)))
    return f"{ward:.3f} s", f"{paris:.3f} s"


def small(arguments):
    folder = arguments.data
    now, before = (in_new_process(s, folder) for s in (HERE.parents[1], arguments.release))
    names = "iris, 150 x 4", "teaseq, 1,262 x 9,901", "extra wait of the first fit"
    others = [*(peer_seconds(load_set(folder, name)[0]) for name in SMALL_SETS), ("", "")]
    rows = [
        [name, f"{new:.2f} s", f"{old:.2f} s", f"{new / old:.2f} x", *peer]
        for name, new, old, peer in zip(names, now, before, others, strict=True)
    ]
    header = ["", "CMHHC", "release 150003e", "ratio", "SciPy's Ward", "prepared Paris"]
    write_table("speed-small", header, rows)


def large(arguments):
    views = load_set(arguments.data, "multi_fashion")[0]
    ward = seconds_of(linkage, np.hstack(views), "ward")
    rows = [["SciPy's Ward", f"{ward:.1f}", "1 x"]]
    for model in (CMHHC(device="cpu"), MHC(), HypHC(device="cpu")):
        model.set_params(random_state=0).fit([view[:1500] for view in views])  # load the kernels
        seconds = seconds_of(model.fit, views)
        rows.append([type(model).__name__, f"{seconds:.1f}", f"{seconds / ward:.2f} x"])
    write_table("speed-large", ["multi_fashion", "seconds", "against Ward"], rows)


def search(arguments):
    rows = []
    for name in ("taxonomies/teaseq", "mnist_usps"):
        views = Views(load_set(arguments.data, name)[0])
        model = CMHHC(random_state=0, device="cpu")
        model.fit(views[:500]).score(views[:500])  # load the kernels
        one = seconds_of(model.fit, views)
        with TemporaryDirectory() as cache:
            grid = GridSearchCV(model.set_params(memory=cache), GRID, cv=AllRows())
            nine = seconds_of(grid.fit, views)
        rows.append([Path(name).name, f"{one:.1f} s", f"{nine:.1f} s", f"{nine / one:.1f} x"])
    write_table("speed-search", ["set", "one fit", "the search", "ratio"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (small, large, search)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder of .npz files")
    parser.add_argument("release", type=Path, help="a checkout of release 150003e")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="parts to run")
    arguments = parser.parse_args()
    for part in arguments.only:
        parts[part](arguments)
