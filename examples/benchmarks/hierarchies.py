"""The purity of default CMHHC's tree, beside average linkage and Ward."""

from functools import partial

import numpy as np
from harness import SEEDS, load_set, parse_arguments, write_table
from measures import (
    CHOOSING,
    EARLIER,
    LATER,
    REPORTING,
    SETS,
    average_tree,
    load_taxonomy,
    peer_components,
)
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from sklearn.datasets import load_digits
from sklearn.metrics import euclidean_distances
from suite import PAPER_SETS, cmhhc, grid_array, purity, remember, with_spread

# Purity in Lin et al. (IJCAI 2022), table 1.
PUBLISHED = 94.49, 91.53, 84.89, 96.25
OTHERS = (
    *("digits", "extra/pendigits", "extra/wine", "iris", "spambase", "segmentation"),
    *("extra/mice_protein", "extra/tcga_brca", "100leaves", "3sources", "bbcsport", "cora"),
    *("handwritten", "landuse21", "msrc_v1", "prokaryotic", "reuters", "snareseq", "webkb"),
    "wikipedia",
)
HEADER = ["Ward, raw", "Ward, components", "average linkage", "CMHHC", "lead"]


def load(folder, name, whole=PAPER_SETS):
    """Any set's views and true labels, on at most 3,000 random rows unless it is in ``whole``."""
    if name in SETS:
        return load_taxonomy(folder, name)
    if name == "digits":
        pixels, y = load_digits(return_X_y=True)
        return [pixels], y
    views, y = load_set(folder, name)
    rows = np.sort(np.random.default_rng(0).permutation(len(y))[:3000])
    rows = slice(None) if name in whole else rows
    views = [view[rows].astype(float) for view in views]
    return [np.where(np.isnan(v), np.nanmean(v, axis=0), v) for v in views], y[rows]


def ward(rows):
    """SciPy's Ward, on distances from BLAS, which is far quicker for wide rows."""
    return linkage(squareform(euclidean_distances(rows.astype("f4")), checks=False), "ward")


@remember
def measure_peers(folder, name):
    views, y = load(folder, name)
    components = peer_components(views)
    trees = ward(np.hstack(views)), ward(components), average_tree(components)
    return [purity(y, tree) for tree in trees]


@remember
def measure(folder, name, seed):
    views, y = load(folder, name)
    return purity(y, cmhhc(seed).fit(views).dendrogram_)


def compare(folder, names, groups, seeds=SEEDS):
    """Return a table row for each set, and one for the mean of each group of sets."""
    peers = dict(zip(names, grid_array(partial(measure_peers, folder), names), strict=True))
    ours = dict(zip(names, grid_array(partial(measure, folder), names, seeds), strict=True))
    rows = []
    for label, members in ({n.split("/")[-1]: [n] for n in names} | groups).items():
        theirs, by_seed = (np.mean([x[name] for name in members], axis=0) for x in (peers, ours))
        figure = with_spread(by_seed) if len(seeds) > 1 else f"{by_seed[0]:.1f}"
        lead = by_seed.mean() - theirs[-1]
        rows.append([label, *(f"{value:.1f}" for value in theirs), figure, f"{lead:+.1f}"])
    return rows


def taxonomies(folder):
    groups = {
        "**the choosing half**": CHOOSING,
        "**the reporting half**": REPORTING,
        "**the first twelve**": EARLIER,
        "**the last fifteen**": LATER,
        "**of those, the reporting seven**": [name for name in LATER if name in REPORTING],
        "**all 27**": SETS,
    }
    rows = compare(folder, SETS, groups)
    for row in rows:
        row.insert(1, "choose" if row[0] in CHOOSING else "report" if row[0] in SETS else "")
    write_table("trees-taxonomies", ["set", "half", *HEADER], rows)


def paper(folder):
    rows = compare(folder, PAPER_SETS, {"**mean**": PAPER_SETS})
    printed = (f"{value:.1f}" for value in (*PUBLISHED, np.mean(PUBLISHED)))
    rows = [[*row, value] for row, value in zip(rows, printed, strict=True)]
    write_table("trees-paper", ["set", *HEADER, "published"], rows)


def others(folder):
    rows = compare(folder, OTHERS[:1], {})
    rows += compare(folder, OTHERS, {"**mean**": OTHERS}, SEEDS[:1])[1:]
    write_table("trees-others", ["set", *HEADER], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (taxonomies, paper, others)}
    arguments = parse_arguments(__doc__, parts)
    for part in arguments.only:
        parts[part](arguments.data)
