"""Taxonomy: planted groups and noise, real levels beside Leiden and EVoC, and new rows."""

import random
import time

import numpy as np
import pandas as pd
from harness import parse_arguments, write_table
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import adjusted_mutual_info_score, roc_auc_score
from sklearn.neighbors import LocalOutlierFactor, kneighbors_graph
from sklearn.preprocessing import normalize, scale
from suite import TAXONOMIES, taxonomy_field, taxonomy_views

from skhier import CMHHC, MHC, Taxonomy, Views


def load_levels(folder, name):
    return Views(taxonomy_views(folder, name)), taxonomy_field(folder, name, "levels")


def prepare(views):
    """The peers' input: 100 principal components of each scaled view, in rows of length 1."""
    parts = []
    for view in views.arrays:
        view = view.toarray() if sparse.issparse(view) else view
        is_counts = view.min() >= 0 and np.median(view.max(axis=0) % 1) == 0
        view = view.astype(np.float64)
        view = TfidfTransformer().fit_transform(np.log1p(view)) if is_counts else scale(view)
        if view.shape[1] <= 100:
            view = view.toarray() if is_counts else view
        part = PCA(min(100, view.shape[1]), random_state=0).fit_transform(view)
        parts.append(part / np.sqrt(part.var(axis=0).sum()))
    return normalize(np.hstack(parts)).astype(np.float32)


def fit_tree(method, views, seed=0):
    """Return the fitted model and its CPU seconds."""
    start = time.process_time()
    return method(random_state=seed).fit(views), time.process_time() - start


def make_noise(seed):
    rng = np.random.default_rng(seed)
    shape = (300, 1000)[seed % 2], (10, 50, 200)[seed % 3]
    kinds = [
        lambda: rng.normal(size=shape),
        lambda: rng.normal(size=shape) @ rng.normal(size=(shape[1], shape[1])) ** 3,
        lambda: rng.lognormal(size=shape),
        lambda: rng.poisson(2, shape),
        lambda: rng.poisson(rng.lognormal(0, 0.5, (shape[0], 1)) * rng.lognormal(0, 1, shape[1])),
    ]
    return Views([kinds[seed % 5]() for _ in range(1 + seed // 10)])


def make_groups(sizes, seed):
    X, y = make_blobs(sizes, 20 * (1 + seed % 2), random_state=seed)
    return Views(np.hsplit(X, 1 + seed % 2)), y


def planted(_):
    rows = []
    for method in (CMHHC, MHC):

        def groups(views, seed, method=method):
            model = fit_tree(method, views, seed)[0]
            return Taxonomy(FrozenEstimator(model)).fit(views).labels_, model.dendrogram_

        one = sum(not groups(make_noise(seed), seed)[0].any() for seed in range(20))
        exact = by_heights = rare = 0
        for seed in range(30):
            sizes = np.random.default_rng(seed).integers(30, 120, 2 + seed % 9).tolist()
            labels, tree = groups(make_groups(sizes, seed)[0], seed)
            exact += labels.max() + 1 == len(sizes)
            by_heights += tree.rank_cuts(1)[0] == len(sizes)
        for seed in range(5):
            views, y = make_groups([400, 300, 290, 10], seed)
            labels = groups(views, seed)[0]
            rare += np.array_equal(labels == labels[y == 3][0], y == 3)
        rows.append([method.__name__, one, exact, by_heights, rare])
    header = ["Tree", "noise is one group, of 20", "true number of blobs, of 30"]
    write_table("taxonomy-planted", [*header, "the same by `rank_cuts`", "1% class, of 5"], rows)


def best_ami(levels, partitions):
    """The mean over the true levels of the AMI with the best of the partitions, in percent."""
    scores = [[adjusted_mutual_info_score(level, p) for p in partitions] for level in levels.T]
    return 100 * np.max(scores, axis=1).mean()


def leiden(points, n_levels):
    import igraph

    random.seed(0)  # which igraph draws from
    edges = np.column_stack(kneighbors_graph(points, 15).nonzero())
    graph = igraph.Graph(len(points), edges).simplify()
    resolutions = np.geomspace(0.1, 10, n_levels) if n_levels > 1 else [1]
    return [graph.community_leiden("modularity", resolution=r).membership for r in resolutions]


def real_levels(folder):
    from evoc import EVoC

    rows, figures = [], []
    for name in TAXONOMIES:
        views, levels = load_levels(folder, name)
        model, seconds = fit_tree(CMHHC, views)
        start = time.process_time()
        ours = Taxonomy(FrozenEstimator(model)).fit(views).levels_
        share, points = (time.process_time() - start) / seconds, prepare(views)
        layers = EVoC(random_state=0).fit(points).cluster_layers_
        found = ours.T, leiden(points, ours.shape[1]), layers
        figures.append([*(best_ami(levels, partitions) for partitions in found), 100 * share])
        counts = (" > ".join(str(len(set(c))) for c in table.T) for table in (levels, ours))
        rows.append([name, *counts, *(f"{figure:.1f}" for figure in figures[-1])])
    rows.append(["**mean**", "", "", *(f"**{mean:.1f}**" for mean in np.mean(figures, axis=0))])
    header = ["Set", "true classes", "our groups", "Taxonomy", "Leiden", "EVoC", "time, % of fit"]
    write_table("taxonomy-levels", header, rows)


def calibration_error(taxonomy, placed, labels):
    """The mean gap between confidence and the share that is right, over ten bins of confidence."""
    paths = taxonomy.groups_["path"]
    finest = paths[~paths.isin(paths.str.rpartition(".")[0])].to_numpy()
    right = [f"{a}.".startswith(f"{b}.") for a, b in zip(finest[labels], placed.path, strict=True)]
    gaps = (right - placed["confidence"]).groupby((10 * placed["confidence"]).astype(int)).sum()
    return gaps.abs().sum() / len(placed)


def hold_out(views, points, tree, is_new, rng):
    """Hide a class and a fifth of the other rows from the taxonomy, and place them."""
    is_known = ~is_new & (rng.random(len(views)) < 0.2)
    train, known = np.flatnonzero(~is_new & ~is_known), np.flatnonzero(is_known)
    rest = BaseEstimator()
    rest.dendrogram_ = tree.induced_tree(train)
    taxonomy = Taxonomy(FrozenEstimator(rest)).fit(views[train])
    # A held-out row belongs with the training rows that it meets first in the whole tree.
    meetings = (tree.lowest_common_ancestors(np.full(len(train), row), train) for row in known)
    labels = np.array([np.bincount(taxonomy.labels_[m == m.min()]).argmax() for m in meetings])
    hidden = np.append(known, np.flatnonzero(is_new))
    placed = taxonomy.place(views[hidden])
    deepest = taxonomy.place(views[known], min_confidence=0)
    peer = -LocalOutlierFactor(novelty=True).fit(points[train]).score_samples(points[hidden])
    return [
        calibration_error(taxonomy, placed[: len(known)], labels),
        calibration_error(taxonomy, deepest, labels),
        placed["is_new"][: len(known)].mean(),
        roc_auc_score(is_new[hidden], placed["novelty"]),
        roc_auc_score(is_new[hidden], peer),
    ]


def new_rows(folder):
    table = {}
    for name in TAXONOMIES:
        views, levels = load_levels(folder, name)
        tree, points = fit_tree(CMHHC, views)[0].dendrogram_, prepare(views)
        rng, runs = np.random.default_rng(0), []
        for level in (levels[:, 0], levels[:, -1]):
            sizes = np.bincount(level)
            classes = np.flatnonzero((sizes >= 15) & (sizes < len(level) / 2))
            chosen = rng.permutation(classes)[:3]
            runs.append(
                np.mean([hold_out(views, points, tree, level == c, rng) for c in chosen], 0)
            )
        table[name] = [*np.mean(runs, axis=0)[:3], *runs[0][3:], *runs[1][3:]]
    table["**mean**"] = pd.DataFrame(table).mean(axis=1).tolist()
    header = ["Set", "calibration error", "at full depth", "known rows flagged"]
    header += ["AUROC, coarse class", "LOF", "AUROC, finest class", "LOF"]
    rows = [[name, *(f"{figure:.2f}" for figure in figures)] for name, figures in table.items()]
    write_table("taxonomy-new-rows", header, rows)


PARTS = {"planted": planted, "levels": real_levels, "new-rows": new_rows}

if __name__ == "__main__":
    arguments = parse_arguments(__doc__, PARTS)
    for part in arguments.only:
        PARTS[part](arguments.data)
