"""Default CMHHC, MHC and HypHC beside SciPy and the published figures: quality, and time."""

from functools import partial

import numpy as np
import peers
from harness import SEEDS, load_set, parse_arguments, timed, verdict, write_table
from scipy.cluster.hierarchy import linkage
from sklearn.metrics import adjusted_rand_score
from suite import PAPER_SETS, PUBLISHED, other_sets, over_grid, purity, with_spread

from skhier import CMHHC, MHC, Dendrogram, HypHC

PURITY_TARGETS = dict(zip(PAPER_SETS, (99, 97, 97, 97), strict=True))
TIME_TARGETS = {
    ("mnist_usps", CMHHC): 1.5,
    ("multi_fashion", CMHHC): 1.0,
    ("multi_fashion", MHC): 0.2,
}


def measure(folder, name, seed):
    views, y = load_set(folder, name)
    n_classes = len(np.unique(y))
    model = CMHHC("auto", random_state=seed, device="cpu").fit(views)
    trees = {
        "CMHHC": model.dendrogram_,
        "same vectors": Dendrogram.from_linkage(
            peers.cosine_average_linkage(model.transform(views))
        ),
        "plain": peers.plain(views, seed),
        "MHC": MHC(random_state=seed).fit(views).dendrogram_,
    }
    if name in PAPER_SETS:
        trees["HypHC"] = HypHC(random_state=seed, device="cpu").fit(views)
    if seed == SEEDS[0]:  # these draw no random numbers
        trees |= peers.scipy_trees(views) | {"scaled Ward": peers.scaled_ward(views)}
    figures = {method: purity(y, tree) for method, tree in trees.items()}
    for method in ("CMHHC", "same vectors"):
        figures[f"{method} ARI"] = adjusted_rand_score(y, trees[method].cut(n_classes))
    for method in ("CMHHC", "MHC"):
        near = np.abs(trees[method].rank_cuts(5) - n_classes) <= 0.2 * n_classes
        figures |= {f"{method} first cut": near[0], f"{method} five cuts": near.any()}
    return figures | {"classes": n_classes, "chosen": model.n_clusters_}


def quality(folder):
    others = other_sets(folder)
    names = [*PAPER_SETS, *others]
    runs = over_grid(partial(measure, folder), names, SEEDS)

    def values(name, key):
        return [runs[name, seed][key] for seed in SEEDS if key in runs[name, seed]]

    def mean(key, *sets):
        return np.mean([values(name, key) for name in sets])

    baselines = [*peers.LINKAGES, "scaled Ward", "plain", "MHC"]
    rows = [
        [name, *(f"{mean(key, name):.1f}" for key in baselines), with_spread(values(name, "CMHHC"))]
        for name in names
    ]
    by_seed = np.mean([values(name, "CMHHC") for name in others], axis=0)
    label = f"mean of the last {len(others)}"
    rows.append([label, *(f"{mean(key, *others):.1f}" for key in baselines), with_spread(by_seed)])
    write_table("multiview-purity", ["set", *baselines, "CMHHC"], rows)

    rows = []
    for method, printed in PUBLISHED.items():
        rows.append([f"{method}, published", *(f"{value:.2f}" for value in printed)])
        key = "ward" if method == "Ward" else method
        if values(PAPER_SETS[0], key):
            rows.append([f"{method}, here", *(with_spread(values(s, key), 2) for s in PAPER_SETS)])
    write_table("multiview-published", ["method", *PAPER_SETS], rows)

    def at_least(what, value, least):
        return [what, f"{value:.2f}", f"at least {least}", verdict(value >= least)]

    def shortfall(what, ours, theirs, sets, most):
        gaps = {name: mean(theirs, name) - mean(ours, name) for name in sets}
        shown = [s for s in sets if gaps[s] > most] or [max(gaps, key=gaps.get)]
        listing = ", ".join(f"{gaps[name]:.3f} ({name})" for name in shown)
        return [what, listing, f"at most {most}", verdict(max(gaps.values()) <= most)]

    spread = max(np.ptp(values(name, "CMHHC")) for name in PAPER_SETS)
    rows = [
        *(at_least(f"purity on {s}", mean("CMHHC", s), t) for s, t in PURITY_TARGETS.items()),
        at_least(f"mean purity on the other {len(others)}", by_seed.mean(), 74),
        shortfall("worst shortfall from plain", "CMHHC", "plain", others, 2),
        shortfall("worst shortfall from Ward", "CMHHC", "ward", others, 1),
        shortfall("worst purity lost in the disk", "CMHHC", "same vectors", names, 0.5),
        shortfall("worst ARI lost in the disk", "CMHHC ARI", "same vectors ARI", names, 0.03),
        ["widest range on the paper's sets", f"{spread:.2f}", "at most 2", verdict(spread <= 2)],
    ]
    write_table("multiview-targets", ["`CMHHC()`", "measured", "target", ""], rows)

    rows = [
        [method, *(f"{mean(f'{method} {key}', *names):.0%}" for key in ("first cut", "five cuts"))]
        for method in ("CMHHC", "MHC")
    ]
    write_table("multiview-auto", ["tree", '`n_clusters="auto"`', "one of `rank_cuts(5)`"], rows)


def time(folder):
    rows = []
    for estimator in (CMHHC, MHC, HypHC):  # load the libraries and the kernels
        estimator().fit([view[:1500] for view in load_set(folder, "bdgp")[0]])
    for name in PAPER_SETS:
        views, _ = load_set(folder, name)
        ward = timed(linkage, np.hstack(views), "ward")[1]
        row = [name, f"{ward:.1f} s"]
        for estimator in (CMHHC, MHC, HypHC):
            on_cpu = {} if estimator is MHC else {"device": "cpu"}
            seconds = np.mean(
                [timed(estimator(random_state=s, **on_cpu).fit, views)[1] for s in SEEDS]
            )
            row.append(f"{seconds:.1f} s, {seconds / ward:.2f} x")
            if target := TIME_TARGETS.get((name, estimator)):
                row[-1] += f" (target {target} x: {verdict(seconds / ward <= target)})"
        rows.append(row)
    write_table("multiview-time", ["set", "SciPy's Ward", "CMHHC", "MHC", "HypHC"], rows)


if __name__ == "__main__":
    parts = {"quality": quality, "time": time}
    arguments = parse_arguments(__doc__, parts)
    for part in arguments.only:
        parts[part](arguments.data)
