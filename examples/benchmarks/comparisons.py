"""Trees from comparisons: planted hierarchies, human answers, speed, and the poster's plots.

The peers need cblearn, whose metadata pins NumPy 1: ``pip install --no-deps cblearn sparse``.
"""

import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from harness import PAGES, SEEDS, load_set, parse_arguments, timed, write_table
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.model_selection import GroupKFold, KFold
from sklearn.preprocessing import minmax_scale

from skhier import QuadrupletAL, QuadrupletKernelAL, active
from skhier._quadruplet.eigenvector_splits import split_by_eigenvectors
from skhier._quadruplet.votes import count_votes
from skhier._tree.across import mean_across
from skhier._tree.assemble import sort_merges
from skhier._tree.convert import as_dendrogram
from skhier.comparisons import from_most_central
from skhier.datasets import make_oracle, make_planted_hierarchy, sample_quadruplets, sample_triplets
from skhier.metrics import aari, comparison_agreement, dasgupta_cost, dendrogram_purity_score

OURS = {
    "`QuadrupletAL()`": QuadrupletAL(),
    '`QuadrupletAL(init="singletons")`': QuadrupletAL(init="singletons"),
    "`QuadrupletKernelAL()`": QuadrupletKernelAL(),
}
UNEQUAL, STEEP = [80, 10, 40, 20, 50, 5, 25, 10], [100, 60, 30, 20, 12, 8, 6, 4]
SHAPES = {
    "groups of 5 to 80, delta 0.04": {"cluster_size": UNEQUAL, "delta": 0.04},
    "groups of 5 to 80, delta 0.1": {"cluster_size": UNEQUAL, "delta": 0.1},
    "groups of 100 down to 4, delta 0.2": {"cluster_size": STEEP, "delta": 0.2},
    "chain of 8 groups, delta 0.04": {"n_levels": 7, "chain": True, "delta": 0.04},
    "chain of 8 groups, delta 0.2": {"n_levels": 7, "chain": True, "delta": 0.2},
    "chain of 30 groups, delta 0.05": {
        "n_levels": 29,
        "cluster_size": 8,
        "chain": True,
        "delta": 0.05,
    },
}


def planted_sample(seed, **shape):
    rng = np.random.default_rng(seed)
    similarity, levels = make_planted_hierarchy(**shape, random_state=rng)
    return similarity, levels, sample_quadruplets(similarity, 0.01, random_state=rng)


def planted(_):
    rows = []
    for delta in (0.02, 0.04, 0.1):
        samples = (planted_sample(seed, delta=delta) for seed in range(10))
        scores = [[aari(levels, m.fit(X)) for m in OURS.values()] for _, levels, X in samples]
        means = np.mean(scores, axis=0)
        rows.append([delta, *(f"{mean:.3f}" for mean in means)])
    write_table("comparisons-planted", ["delta", *OURS], rows)


def eigenvector_aari(levels, quadruplets):
    """Plain splits of the AddS matrix, in the better of two orders: by size or by similarity."""
    wins = count_votes(quadruplets, len(levels), majority=True).net_wins()
    tree = as_dendrogram(split_by_eigenvectors(wins))
    by_similarity = sort_merges(tree.children, -mean_across(wins, tree.children))
    return max(aari(levels, tree), aari(levels, by_similarity.children))


def shapes(_):
    rows = []
    for name, shape in SHAPES.items():
        scores = []
        for _, levels, X in (planted_sample(seed, **shape) for seed in SEEDS):
            ours = [aari(levels, QuadrupletAL(init=init).fit(X)) for init in ("auto", "singletons")]
            scores.append([*ours, eigenvector_aari(levels, X)])
        means = np.mean(scores, axis=0)
        rows.append([name, *(f"{mean:.3f}" for mean in means)])
    header = ["Hierarchy", "auto", "singletons", "eigenvector splits"]
    write_table("comparisons-shapes", header, rows)


def embedding_tree(name, dimensions, triplets, seed):
    from cblearn.embedding import SOE, TSTE

    options = {"n_components": dimensions, "random_state": seed}
    peer = TSTE(**options) if name == "t-STE" else SOE(n_init=2, **options)
    return linkage(peer.fit_transform(triplets), "average")


def human_splits(data):
    """For each column of the table, its (seed, training rows, held-out rows)."""
    car = np.load(data / "car.npz")["central"].astype(int)
    material = np.load(data / "material.npz")
    votes, test = material["triplets"].astype(int), material["test_triplets"].astype(int)
    question = np.column_stack([votes[:, 0], np.sort(votes[:, 1:])]) @ [10**4, 10**2, 1]
    by_question = GroupKFold(5, shuffle=True, random_state=0).split(votes, groups=question)
    return {
        "car": [
            (seed, from_most_central(car[train]), from_most_central(car[held]))
            for seed in SEEDS
            for train, held in KFold(5, shuffle=True, random_state=seed).split(car)
        ],
        "material, test file": [(seed, votes, test) for seed in SEEDS],
        "material, folds": [(seed, votes[a], votes[b]) for seed, (a, b) in enumerate(by_question)],
    }


def human(data):
    splits = human_splits(data)
    models = {
        **OURS,
        "AddS on majorities": QuadrupletKernelAL(kernel="adds"),
        "AddS on counts": QuadrupletKernelAL(kernel="adds", repeats="count"),
    }
    builders = {name: lambda X, _, model=model: model.fit(X) for name, model in models.items()}
    for peer in [("t-STE", 2), ("t-STE", 5), ("SOE", 2), ("SOE", 5)]:
        builders["{} in {}-D".format(*peer)] = lambda X, seed, p=peer: embedding_tree(*p, X, seed)
    shares = {
        name: [
            np.mean([comparison_agreement(held, build(train, seed)) for seed, train, held in runs])
            for runs in splits.values()
        ]
        for name, build in builders.items()
    }
    rows = [[name, *(f"{share:.4f}" for share in row)] for name, row in shares.items()]
    write_table("comparisons-human", ["Method", *splits], rows)


def points(data):
    """The embedding's own accuracy on the held-out answers, beside the tree's."""

    def accuracies(train, held):
        model = QuadrupletAL().fit(train)
        anchor, nearer, farther = model.embedding_[held.T]
        is_right = np.square(anchor - nearer).sum(axis=1) < np.square(anchor - farther).sum(axis=1)
        return model.score(held), is_right.mean()

    rows = [
        [name, *(f"{share:.4f}" for share in np.mean([accuracies(*run[1:]) for run in runs], 0))]
        for name, runs in human_splits(data).items()
    ]
    write_table("comparisons-points", ["Answers", "tree", "`embedding_`"], rows)


def groups(_):
    """Groups that are all equally far apart, and triplets of which a tenth is reversed."""
    rows = []
    for k, n_answers in [(4, 4000), (8, 3000), (8, 8000), (12, 20_000)]:
        kinds, scores = np.arange(10 * k) % k, []
        for rng in map(np.random.default_rng, range(10, 20)):
            places = 5 * np.eye(k)[kinds] + 0.7 * rng.normal(size=(10 * k, k))
            X = sample_triplets(-cdist(places, places), n_answers, noise=0.1, random_state=rng)
            trees = [model.fit(X) for model in OURS.values()]
            trees.append(linkage(trees[0].embedding_, "ward"))
            scores.append([dendrogram_purity_score(kinds, tree) for tree in trees])
        rows.append([k, f"{n_answers:,}", *(f"{mean:.2f}" for mean in np.mean(scores, axis=0))])
    write_table("comparisons-groups", ["Groups", "Triplets", *OURS, "Ward on `embedding_`"], rows)


def fit_alone(model, path):
    """Return the seconds of a fit and this process's peak memory in GB, as Linux reports it."""
    model.fit(sample_triplets(make_planted_hierarchy(2, 5)[0], 100))  # loads the compiled kernels
    seconds = timed(model.fit, np.load(path))[1]
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return seconds, int(peak[1]) * 1024 / 1e9


def large_inputs():
    yield "240 objects, 4.1e6 quadruplets", planted_sample(0)[2]
    chain = {"n_levels": 1999, "cluster_size": 1, "chain": True, "sigma": 0.001}
    for name, shape in {"balanced": {"cluster_size": 250}, "chain": chain}.items():
        similarity, _ = make_planted_hierarchy(**shape, random_state=0)
        triplets = sample_triplets(similarity, 5_000_000, random_state=0)
        yield f"2,000 objects, 5e6 triplets, {name}", triplets


def speed(_):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.npy"
        for case, X in large_inputs():
            np.save(path, X.astype(np.int64))
            for name, model in OURS.items():
                with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                    seconds, memory = fresh.submit(fit_alone, model, path).result()
                rows.append([case, name, f"{seconds:.1f}", f"{memory:.2f}"])
    write_table("comparisons-speed", ["Input", "Method", "Seconds", "Peak GB"], rows)


def peer(_):
    from cblearn.cluster import ComparisonHC

    similarity, levels = make_planted_hierarchy(3, 8, random_state=0)
    X = sample_triplets(similarity, 0.5, random_state=0)
    ComparisonHC(2).fit(X[(X < 6).all(axis=1)])  # compiles its kernels
    theirs, their_seconds = timed(ComparisonHC(2).fit, X)
    their_aari = aari(levels, theirs.dendrogram_[:, :2].astype(int))
    rows = [["cblearn's `ComparisonHC`", f"{their_aari:.3f}", f"{their_seconds:.1f}", ""]]
    for name, model in OURS.items():
        seconds = np.median([timed(model.fit, X)[1] for _ in range(5)])
        ratio = their_seconds / seconds
        figures = f"{aari(levels, model):.3f}", f"{seconds:.3f}", f"{ratio:,.0f}"
        rows.append([name, *figures])
    write_table("comparisons-peer", ["Method", "AARI", "Seconds", "Times faster"], rows)


def save_plot(figure, name):
    figure.savefig(PAGES.parent / "images" / f"comparisons-{name}.png", dpi=80)


def recovery(_):
    from matplotlib.figure import Figure

    asking = {
        "single (active)": active.single_linkage,
        "complete (active)": active.complete_linkage,
        "4K-AL (active)": active.kernel_linkage,
        "4K-AL (active, published)": partial(active.kernel_linkage, published=True),
    }
    names = ["4-AL, auto", "4-AL, singletons", "4K-AL", *asking]
    deltas, scores = [0.02, 0.04, 0.06, 0.1, 0.14, 0.2], []
    for delta in deltas:
        for similarity, levels, X in (planted_sample(seed, delta=delta) for seed in SEEDS):
            trees = [model.fit(X) for model in OURS.values()]
            trees += [method(make_oracle(similarity), len(levels))[0] for method in asking.values()]
            scores.append([aari(levels, tree) for tree in trees])
    means = np.reshape(scores, (len(deltas), len(SEEDS), -1)).mean(axis=1).T
    rows = [[name, *(f"{x:.2f}" for x in row)] for name, row in zip(names, means, strict=True)]
    write_table("comparisons-recovery", ["delta", *deltas], rows)
    axes = Figure((7, 4), layout="constrained").subplots()
    for name, row in zip(names, means, strict=True):
        axes.plot(deltas, row, "o--" if name in asking else "o-", label=name)
    axes.set(xlabel="delta (the noise is 0.1)", ylabel="AARI", xticks=deltas)
    axes.figure.legend(loc="outside right center", frameon=False)
    save_plot(axes.figure, "recovery")


def cost(data):
    from matplotlib.figure import Figure

    figure, dimensions, columns = Figure((9, 3.6), layout="constrained"), [2, 4, 8], {}
    for name, axes in zip(["zoo", "glass"], figure.subplots(1, 2), strict=True):
        features = load_set(data, name)[0][0].astype(float)
        similarity = cosine_similarity(
            features if name == "zoo" else minmax_scale(features, (-1, 1))
        )
        samples = {seed: sample_triplets(similarity, 50_000, random_state=seed) for seed in SEEDS}
        costs = columns[name] = {}
        for (method, model), color in zip(OURS.items(), ["C0", "C1", "C2"], strict=True):
            costs[method] = np.mean(
                [dasgupta_cost(similarity, model.fit(X)) for X in samples.values()]
            )
            axes.axhline(costs[method], color=color, label=method.strip("`"))
        for method, color in [("t-STE", "C3"), ("SOE", "C4")]:
            for d in dimensions:
                trees = [embedding_tree(method, d, X, seed) for seed, X in samples.items()]
                costs[f"{method} in {d}-D"] = np.mean([dasgupta_cost(similarity, t) for t in trees])
            curve = [costs[f"{method} in {d}-D"] for d in dimensions]
            axes.plot(dimensions, curve, "o--", color=color, label=method)
        axes.set(
            title=name, xlabel="embedding dimensions", ylabel="Dasgupta's cost", xticks=dimensions
        )
    rows = [[method, *(f"{c[method]:,.0f}" for c in columns.values())] for method in costs]
    write_table("comparisons-cost", ["Method", *columns], rows)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    save_plot(figure, "cost")


PARTS = {
    part.__name__: part
    for part in [planted, shapes, groups, human, points, recovery, cost, speed, peer]
}

if __name__ == "__main__":
    arguments = parse_arguments(__doc__, PARTS)
    for part in arguments.only:
        PARTS[part](arguments.data)
