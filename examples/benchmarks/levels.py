"""Taxonomy's levels: on real sets beside Leiden, HDBSCAN and EVoC, and on noise and blobs."""

import time

import numpy as np
import pandas as pd
from harness import SEEDS, parse_arguments, write_table
from measures import (
    CHOOSING,
    EARLIER,
    LATER,
    REPORTING,
    SETS,
    leiden,
    level_ami,
    level_stability,
    load_taxonomy,
    peer_components,
)
from sklearn.cluster import HDBSCAN
from sklearn.datasets import make_blobs
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.metrics.cluster import contingency_matrix
from suite import grid_array, over_grid, remember

from skhier import CMHHC, MHC, Taxonomy, Views
from skhier._levels.finding import find_levels
from skhier._levels.sample import draw_sample
from skhier._reduction.points import fit_points

NOISE = {
    "Gaussian": lambda rng, n, d: rng.normal(size=(n, d)),
    "correlated": lambda rng, n, d: rng.normal(size=(n, d)) @ rng.normal(size=(d, d)) ** 3,
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "skewed": lambda rng, n, d: rng.lognormal(size=(n, d)),
    "counts": lambda rng, n, d: rng.poisson(rng.lognormal(0, 0.5, (n, 1)) * rng.lognormal(size=d)),
    "half stars": lambda rng, n, d: rng.normal(7, 1.5, (n, d)).round().clip(1, 10) / 2,
    "repeated rows": lambda rng, n, d: rng.normal(size=(n // 6, d)).repeat(6, axis=0),
}
# Rows, columns, kinds, and the deviation of the kinds' means, where that of the noise is 1.
OVERLAPPING = (
    *((2000, 5, 3, 1.2), (1000, 30, 3, 0.5), (600, 30, 6, 0.6), (2000, 60, 8, 0.45)),
    *((2000, 100, 40, 0.45), (600, 200, 12, 0.27), (2000, 200, 6, 0.22), (2000, 500, 20, 0.2)),
)


def without_last_tenth(views):
    return [view[: len(view) * 9 // 10] for view in views]


def found_again(taxonomy, other):
    """Whether some group of the other levels matches each group, at a Jaccard index of 0.75."""
    found = []
    for group in taxonomy.groups_.itertuples():
        inside = np.isin(np.arange(len(other)), taxonomy.dendrogram_.leaves(group.node))
        tables = (contingency_matrix(np.append(inside, 1), np.append(b, -1)) for b in other.T)
        jaccards = (t[-1, 1:] / (inside.sum() + t[:, 1:].sum(0) - t[-1, 1:]) for t in tables)
        found.append(max(map(max, jaccards)) >= 0.75)
    return found


@remember
def run_taxonomy(folder, name, seed):
    views, truth = load_taxonomy(folder, name)
    start = time.process_time()
    model = CMHHC(random_state=seed).fit(views)
    tree_seconds = time.process_time() - start
    taxonomy = Taxonomy(FrozenEstimator(model)).fit(views)
    other = Taxonomy(CMHHC(random_state=seed + 100)).fit(without_last_tenth(views)).levels_
    points, vectors = fit_points(Views(views), model)[1], model.transform(views)
    start = time.process_time()
    sample = draw_sample(points, vectors)
    levels = find_levels(model.dendrogram_, sample)
    seconds = time.process_time() - start
    return {
        "ours": level_ami(truth, taxonomy.levels_),
        "depth=2": level_ami(truth, find_levels(model.dendrogram_, sample, depth=2)),
        "stable": level_stability(taxonomy.levels_[: len(other)], other),
        "tree seconds": tree_seconds,
        "seconds": seconds,
        "counts": levels.max(axis=0) + 1,
        "classes": [len(set(level)) for level in truth.T],
        "trust": (found_again(taxonomy, other), taxonomy.groups_["stability"].tolist()),
    }


@remember
def run_peers(folder, name, seed):
    from evoc import EVoC

    views, truth = load_taxonomy(folder, name)
    points = peer_components(views, seed)
    first = leiden(points, seed)
    other = leiden(peer_components(without_last_tenth(views), seed + 100), seed + 100)
    layers = EVoC(random_state=seed, max_layers=5).fit(points.astype(np.float32)).cluster_layers_
    return {
        "Leiden": level_ami(truth, first),
        "Leiden stable": level_stability(first[: len(other)], other),
        "EVoC": level_ami(truth, np.column_stack(layers)),
    }


@remember
def run_hdbscan(folder, name):
    views, truth = load_taxonomy(folder, name)
    points = peer_components(views)
    models = (HDBSCAN(size, 5, algorithm="brute", copy=True) for size in (5, 12, 30, 75, 180))
    return level_ami(truth, np.column_stack([model.fit_predict(points) for model in models]))


def run_all(folder, name, seed):
    ours, peers = run_taxonomy(folder, name, seed), run_peers(folder, name, 0)
    return ours | peers | {"HDBSCAN": run_hdbscan(folder, name)}


def real(folder):
    runs = pd.DataFrame(over_grid(run_all, [folder], SETS, SEEDS)).T.droplevel(0)
    amis, stabilities = ["ours", "Leiden", "HDBSCAN", "EVoC"], ["stable", "Leiden stable"]
    means = runs[[*amis, *stabilities, "depth=2"]].astype(float).groupby(level=0).mean()

    def cells(row):
        return [*(f"{row[k]:.1f}" for k in amis), *(f"{row[k]:.2f}" for k in stabilities)]

    header = ["Taxonomy", "Leiden", "HDBSCAN", "EVoC", "stability", "Leiden's"]
    rows = []
    for name in SETS:
        counts = (", ".join(map(str, runs.loc[(name, 0), key])) for key in ("classes", "counts"))
        rows.append([name + "*" * (name in CHOOSING), *counts, *cells(means.loc[name])])
    write_table("levels-sets", ["Set", "true classes", "our groups", *header], rows)

    parts = {"twelve earlier": EARLIER, "fifteen later": LATER}
    parts |= {"choosing half": CHOOSING, "reporting half": REPORTING}
    rows = []
    for title, names in parts.items():
        mean, part = means.loc[list(names)].mean(), runs.loc[list(names)]
        auroc = roc_auc_score(*np.hstack(part["trust"].tolist()))
        ratio = part["seconds"].sum() / part["tree seconds"].sum()
        rows.append([title, *cells(mean), f"{mean['depth=2']:.1f}", f"{auroc:.2f}", f"{ratio:.2f}"])
    write_table("levels-means", ["Sets", *header, "`depth=2`", "AUROC", "time"], rows)


def count_noise_groups(method, kind, seed):
    X = NOISE[kind](np.random.default_rng(seed), (300, 900)[seed % 2], (3, 10, 50, 200)[seed // 5])
    return Taxonomy(method(random_state=seed)).fit(X).labels_.max() + 1


def is_recovered(method, sizes, seed):
    X, y = make_blobs(sizes, 20, random_state=seed)
    return adjusted_rand_score(y, Taxonomy(method(random_state=seed)).fit_predict(X)) == 1


def separations(seed):
    """Four blobs and four slices of a long cloud, given as groups."""
    X, y = make_blobs([100, 100, 100, 100, 600], 10, random_state=seed)
    X[y == 4, 0] += np.linspace(-8, 8, 600)
    y[y == 4] += np.argsort(np.argsort(X[y == 4, 0])) // 150
    groups = Taxonomy(MHC()).fit(X, levels=y).groups_
    return groups.sort_values("size")["separation"].to_numpy().reshape(2, 4)


def planted(_):
    rows = []
    for method in (CMHHC, MHC):
        counts = pd.Series(over_grid(count_noise_groups, [method], NOISE, range(20)))
        sizes = [np.random.default_rng(s).integers(30, 120, 2 + s % 9).tolist() for s in range(20)]
        blobs = sum(is_recovered(method, sizes[seed], seed) for seed in range(20))
        rare = sum(is_recovered(method, [500, 5], seed) for seed in range(20))
        rows.append([method.__name__, *(counts == 1).groupby(level=1).sum()[[*NOISE]], blobs, rare])
    write_table("levels-planted", ["Tree", *NOISE, "2 to 10 blobs", "500 and 5"], rows)
    found = np.hstack([separations(seed) for seed in range(20)])
    spans = (np.quantile(values, [0.05, 0.5, 0.95]).round(2) for values in found)
    rows = [[name, *span] for name, span in zip(("blobs", "slices"), spans, strict=True)]
    write_table("levels-separation", ["Groups", "5%", "median", "95%"], rows)


def measure_overlap(shape, seed):
    (n_rows, width, n_kinds, spread), rng = shape, np.random.default_rng(seed)
    kinds = np.arange(n_rows) % n_kinds
    X = rng.normal(spread * rng.normal(size=(n_kinds, width))[kinds])
    found = Taxonomy(CMHHC(random_state=seed)).fit(X).levels_, leiden(peer_components([X]), seed)
    return [level_ami(kinds[:, None], levels) for levels in found]


def overlapping(_):
    means = grid_array(measure_overlap, OVERLAPPING, SEEDS).mean(axis=1).round(1)
    rows = [[*shape, *figures] for shape, figures in zip(OVERLAPPING, means, strict=True)]
    header = ["rows", "columns", "kinds", "spread", "Taxonomy", "Leiden"]
    write_table("levels-overlapping", header, rows)


PARTS = {"real": real, "planted": planted, "overlapping": overlapping}

if __name__ == "__main__":
    arguments = parse_arguments(__doc__, PARTS)
    for part in arguments.only:
        PARTS[part](arguments.data)
