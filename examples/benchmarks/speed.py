"""CPU time and peak memory, from 150 to 1,000,000 rows. Linux only.

Each figure comes from a process of its own, on one thread. To compare with an earlier release, set
SKHIER_RELEASE to its checkout.
"""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import load_set, parse_arguments, write_table
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV

import skhier
from skhier.datasets import make_nested_views
from skhier.model_selection import AllRows

HERE = Path(__file__).resolve().parent
ESTIMATORS = ("CMHHC", "MHC", "HypHC")
GRID = {"k_pos": [5, 15, 40], "k_neg": [30, 100, 300]}
WARM_UP_ROWS, N_TURNS = 1500, 5
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def topics(n_rows, n_words=400_000, n_topics=10):
    """Two views of word counts: 40 words of a row's topic among 160 drawn from all."""
    rng = np.random.default_rng(0)
    labels, views = rng.integers(n_topics, size=n_rows), []
    for _ in range(2):
        vocabularies = rng.integers(n_words, size=(n_topics, 500))
        own = vocabularies[labels[:, None], rng.integers(500, size=(n_rows, 40))]
        words = np.hstack([own, rng.integers(n_words, size=(n_rows, 160))]).ravel()
        rows = np.repeat(np.arange(n_rows), 200)
        views.append(sparse.csr_array((np.ones(len(words)), (rows, words)), (n_rows, n_words)))
    return views, labels


def load_case(folder, case):
    if case.isdigit():
        views, levels = make_nested_views(int(case), n_features=64, random_state=0)
        return views.arrays, levels[:, -1]
    if case == "digits":
        pixels, labels = load_digits(return_X_y=True)
        return np.hsplit(pixels, 2), labels
    return topics(2000) if case == "words" else load_set(Path(folder), case)


def measure_here(folder, case, name):
    """Return CPU seconds, peak GB with libraries and data, and purity in percent."""
    arrays, labels = load_case(folder, case)
    X = np.hstack(arrays) if name == "Ward" else skhier.Views(list(arrays))
    kind = "CMHHC" if name == "search" else name
    model = AgglomerativeClustering() if name == "Ward" else getattr(skhier, kind)(random_state=0)
    model.fit(X[:WARM_UP_ROWS])  # loading libraries and kernels is no part of a fit
    with TemporaryDirectory() as cache:
        if name == "search":
            model = GridSearchCV(model.set_params(memory=cache), GRID, cv=AllRows())
        start = time.process_time()
        model.fit(X)
        seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    children = getattr(model, "best_estimator_", model).children_
    return seconds, peak, 100 * skhier.dendrogram_purity_score(labels, children)


def measure(folder, case, name, source=HERE.parents[1]):
    env = os.environ | ONE_THREAD | {"PYTHONPATH": str(Path(source).resolve())}
    code = "import json, sys, speed; print(json.dumps(speed.measure_here(*sys.argv[1:])))"
    command = [sys.executable, "-c", code, folder.resolve(), case, name]
    return json.loads(subprocess.check_output(command, env=env, cwd=HERE))


def time_demo(source):
    """CPU seconds of a whole process that runs that checkout's demo, with its imports."""
    before, env = os.times(), os.environ | ONE_THREAD | {"PYTHONPATH": str(source)}
    with TemporaryDirectory() as folder:
        subprocess.check_output([sys.executable, source / "examples/demo.py"], env=env, cwd=folder)
    return np.subtract(os.times(), before)[2:4].sum()


def release(folder):
    if "SKHIER_RELEASE" not in os.environ:
        return
    sources = HERE.parents[1], Path(os.environ["SKHIER_RELEASE"]).resolve()

    def in_turns(seconds_of):
        now, before = np.median([list(map(seconds_of, sources)) for _ in range(N_TURNS)], axis=0)
        return [f"{figure:.2f}" for figure in (now, before, now / before)]

    rows = [["the whole demo", *in_turns(time_demo), ""]]
    for case in ("iris", "digits", "taxonomies/teaseq", "bdgp", "multi_fashion"):
        figures = in_turns(lambda source, case=case: measure(folder, case, "CMHHC", source)[0])
        rows.append([Path(case).name, *figures, f"{measure(folder, case, 'Ward')[0]:.2f}"])
    write_table("speed-release", ["set", "CMHHC", "version 0.3.0", "ratio", "Ward"], rows)


def growth(folder):
    cases = {f"{n:,} nested rows": str(n) for n in (10_000, 100_000)}
    cases["two views of 2,000 x 400,000 words"] = "words"
    rows = [
        [title, name, *"{:.1f} {:.2f} {:.1f}".format(*measure(folder, case, name)).split()]
        for title, case in cases.items()
        for name in (*ESTIMATORS, *["Ward"] * (case == "10000"))
    ]
    write_table("speed-growth", ["data", "method", "CPU seconds", "peak GB", "purity"], rows)


def search(folder):
    one, nine = (measure(folder, "taxonomies/teaseq", name)[0] for name in ("CMHHC", "search"))
    row = ["teaseq", f"{one:.1f}", f"{nine:.1f}", f"{nine / one:.1f}"]
    write_table("speed-search", ["set", "one fit", "the search", "ratio"], [row])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (release, growth, search)}
    arguments = parse_arguments(__doc__, parts)
    for part in arguments.only:
        parts[part](arguments.data)
