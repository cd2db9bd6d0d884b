"""Default CMHHC on real taxonomies, unequal classes and single tables, beside its peers."""

from functools import partial

import numpy as np
import peers
from harness import SEEDS, load_set, parse_arguments, write_table
from sklearn.datasets import load_digits
from sklearn.impute import SimpleImputer
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale
from suite import (
    FIRST_ROWS,
    TAXONOMIES,
    cmhhc,
    grid_array,
    purity,
    taxonomy_field,
    taxonomy_tree,
    taxonomy_views,
    three_purities,
    with_spread,
)

from skhier import MHC

PEERS = ("raw Ward", "prepared Ward", "Genie", "Paris")
LINEAGE_LEVELS = {"teaseq": 0, "snare_cortex": 1}
UNEQUAL_SIZES = (500, 50, 5)
KEPT_ASIDE = (
    *("extra/mice_protein", "extra/nutrimouse", "extra/tcga_brca"),
    *("glass", "letter", "segmentation", "zoo"),
)
TABLES = ("extra/optdigits", "extra/pendigits", "extra/wine", "iris", "spambase")


def all_trees(folder, name):
    """The peers' trees, and then CMHHC's for each seed."""
    return [*peers.taxonomy_trees(folder, name), *(taxonomy_tree(folder, name, s) for s in SEEDS)]


def cells(figures, digits=1):
    """One cell for each peer, and one for the seeds that end the list."""
    others, seeds = figures[: -len(SEEDS)], figures[-len(SEEDS) :]
    return [*(f"{value:.{digits}f}" for value in others), with_spread(seeds, digits)]


def measure_levels(folder, name):
    levels = taxonomy_field(folder, name, "levels")
    return [three_purities(levels, tree) for tree in all_trees(folder, name)]


def levels(folder):
    figures, rows = grid_array(partial(measure_levels, folder), TAXONOMIES), []
    for name, of_set in zip(TAXONOMIES, figures, strict=True):
        counts = [len(np.unique(level)) for level in taxonomy_field(folder, name, "levels").T]
        rows.append([name, " > ".join(map(str, counts)), *cells(of_set[:, 0])])
    for kind, means in zip(("level", "balanced", "coarsest"), figures.mean(axis=0).T, strict=True):
        rows.append([f"**mean {kind} purity**", "", *cells(means)])
    write_table("hierarchies-levels", ["set", "classes per level", *PEERS, "CMHHC"], rows)

    rows = []
    for name, level in LINEAGE_LEVELS.items():
        lineages = taxonomy_field(folder, name, "levels")[:, level]
        scores = [adjusted_rand_score(lineages, tree.cut(3)) for tree in all_trees(folder, name)]
        rows.append([name, *cells(scores, 2)])
    write_table("hierarchies-top", ["set", *PEERS, "CMHHC"], rows)


def measure_kept_aside(folder, name):
    views, y = load_set(folder, name)
    with np.load(folder / f"{name}.npz") as stored:
        labels = stored.get("levels", y)[FIRST_ROWS]
    views = [SimpleImputer().fit_transform(view[FIRST_ROWS]) for view in views]
    trees = (
        *peers.all_trees(views, peers.prepare(views)),
        *(cmhhc(seed).fit(views) for seed in SEEDS),
    )
    return [purity(labels, tree) for tree in trees]


def kept_aside(folder):
    figures = grid_array(partial(measure_kept_aside, folder), KEPT_ASIDE)
    rows = [[s.removeprefix("extra/"), *cells(f)] for s, f in zip(KEPT_ASIDE, figures, strict=True)]
    rows.append(["**mean**", *cells(figures.mean(axis=0))])
    write_table("hierarchies-aside", ["set", *PEERS, "CMHHC"], rows)


def unequal_lineages(rng):
    kinds = np.repeat(range(4), [200, 200, 50, 50])
    lineages = np.array([0, 0, 1, 2])[kinds]
    centres = [
        3 * rng.normal(size=(3, 30))[lineages] + rng.normal(size=(4, 30))[kinds] for _ in "ab"
    ]
    return [rng.normal(view) for view in centres], lineages


def unequal_gaussians(spread, rng):
    y = np.repeat(range(3), UNEQUAL_SIZES)
    return [rng.normal(spread * rng.normal(size=(3, 30))[y]) for _ in range(2)], y


def unequal_draw(folder, name, rng):
    views, y = load_set(folder, name)
    classes = rng.choice(np.unique(y), 3, replace=False)
    drawn = [np.flatnonzero(y == c)[:n] for c, n in zip(classes, UNEQUAL_SIZES, strict=True)]
    rows = np.concatenate(drawn)
    return [view[rows] for view in views], y[rows]


def measure_cut(make, seed):
    views, y = make(np.random.default_rng(seed))
    models = MHC(random_state=seed), cmhhc(seed)
    trees = peers.ward(views), *(model.fit(views).dendrogram_ for model in models)
    return [(adjusted_rand_score(y, t.cut(3)), three_purities(y[:, None], t)[1]) for t in trees]


def unequal(folder):
    makers = {
        "lineages of 400, 50 and 50, Gaussian": unequal_lineages,
        "classes of 500, 50 and 5, Gaussian": partial(unequal_gaussians, 1),
        "the same, as far apart as the lineages": partial(unequal_gaussians, 3),
        "the same sizes, from mnist_usps": partial(unequal_draw, folder, "mnist_usps"),
        "the same sizes, from bdgp": partial(unequal_draw, folder, "bdgp"),
    }
    figures = grid_array(measure_cut, makers.values(), SEEDS).transpose(0, 2, 3, 1)
    rows = [
        [name, *(f"{with_spread(ari, 2)} / {balanced.mean():.1f}" for ari, balanced in methods)]
        for name, methods in zip(makers, figures, strict=True)
    ]
    write_table("hierarchies-unequal", ["data", "raw Ward", "MHC", "CMHHC"], rows)


def measure_table(folder, name):
    if name == "digits":
        X, y = load_digits(return_X_y=True)
    else:
        (X,), y = load_set(folder, name)
    wards = peers.ward([X]), peers.ward([scale(X.astype(float))])
    return [purity(y, tree) for tree in (*wards, *(cmhhc(seed).fit(X) for seed in SEEDS))]


def tables(folder):
    *figures, digits = grid_array(partial(measure_table, folder), [*TABLES, "digits"])
    rows = [[s.removeprefix("extra/"), *cells(f)] for s, f in zip(TABLES, figures, strict=True)]
    rows.append(["**mean**", *cells(np.mean(figures, axis=0))])
    rows.append(["scikit-learn's digits", *cells(digits)])
    write_table("hierarchies-tables", ["set", "raw Ward", "Ward on z-scores", "CMHHC"], rows)


def measure_views(folder, name, seed):
    alone = [cmhhc(seed).fit([view]) for view in taxonomy_views(folder, name)]
    trees = *alone, taxonomy_tree(folder, name, seed)
    return [purity(taxonomy_field(folder, name, "levels"), tree) for tree in trees]


def weak_views(folder):
    names = "flow_gating", "omniglot"
    figures = grid_array(partial(measure_views, folder), names, SEEDS)
    rows = [[name, *map(with_spread, f.T)] for name, f in zip(names, figures, strict=True)]
    write_table("hierarchies-views", ["set", "first view", "second view", "both"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (levels, kept_aside, unequal, tables, weak_views)}
    arguments = parse_arguments(__doc__, parts)
    for part in arguments.only:
        parts[part](arguments.data)
