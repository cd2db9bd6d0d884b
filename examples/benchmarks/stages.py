"""What each stage of CMHHC adds, how much its counts matter, and the paper's own recipe."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import peers
from harness import PAGE, SEEDS, load_set, parse_arguments, write_table
from matplotlib.figure import Figure
from scipy.stats import spearmanr
from suite import PAPER_SETS, PUBLISHED, other_sets, over_grid, purity, with_spread

from skhier import CMHHC

sys.path.append(str(Path(__file__).parents[1]))
from paper_recipe import paper_recipe

ABLATIONS = {
    "default": {},
    "no autoencoder": {"loss_weights": (0, 1, 1)},
    "no contrast": {
        "loss_weights": (1, 0, 1),
        "align_steps": 0,
        "fusion": (0, *CMHHC().fusion[1:]),
    },
    "no similarity learning": {"finetune_steps": 0},
    "strict negatives": {"negatives": "strict"},
    "no hyperbolic training": {"disk_steps": 0},
    "no smoothing": {"smoothing": 0},
    "aligned vectors alone": {"fusion": (1, 0, 0)},
}
COUNTS = {
    "n_neighbors": (5, 10, 25, 50, 100),
    "k_pos": (5, 15, 50, 200),
    "k_neg": (25, 100, 400, 1000),
}
# The paper's choices for each set: epochs of alignment, triplets, tau_c, the disk's rate.
PAPER_SETTINGS = {"coil20": (50, 90_000, 0.1, 1e-3), "bdgp": (10, 900_000, 0.05, 5e-4)}
# The paper takes the best of five on both, but five on bdgp need about 40 minutes on two cores.
N_STARTS = {"coil20": 5, "bdgp": 1}


def measure(folder, settings, name, seed):
    """Purity and the score without labels, for each setting. They share what training they can."""
    views, y = load_set(folder, name)
    with TemporaryDirectory() as cache:
        common = {"memory": cache, "random_state": seed, "device": "cpu"}
        models = (CMHHC(**common, **setting).fit(views) for setting in settings)
        return [(purity(y, model), model.score(views)) for model in models]


def run(folder, settings, names):
    """Return purity and score, each of shape (sets, seeds, settings)."""
    runs = over_grid(partial(measure, folder, settings), names, SEEDS)
    return np.moveaxis([[runs[name, seed] for seed in SEEDS] for name in names], -1, 0)


def ablations(folder):
    others = other_sets(folder)
    purities, scores = run(folder, list(ABLATIONS.values()), [*PAPER_SETS, *others])
    columns = [*purities[: len(PAPER_SETS)], purities[len(PAPER_SETS) :].mean(axis=0)]
    rows = [[name, *(with_spread(c[:, i]) for c in columns)] for i, name in enumerate(ABLATIONS)]
    write_table("stages-ablations", ["", *PAPER_SETS, f"other {len(others)}"], rows)

    purities, scores = (values.reshape(-1, len(ABLATIONS)) for values in (purities, scores))
    chosen = purities[np.arange(len(scores)), scores.argmax(axis=1)]
    agreement = [spearmanr(p, s)[0] for p, s in zip(purities, scores, strict=True) if np.ptp(p)]
    picks = purities.max(axis=1), chosen, purities[:, 0], purities
    header = ["rank correlation", "chosen by labels", "chosen by `score`", "default", "at random"]
    write_table(
        "stages-score", header, [[f"{np.mean(agreement):.2f}", *(f"{p.mean():.1f}" for p in picks)]]
    )


def sensitivity(folder):
    settings = [{name: value} for name, values in COUNTS.items() for value in values]
    purities = run(folder, settings, PAPER_SETS)[0]
    rows = [
        [*(f"`{k}={v}`" for k, v in setting.items()), *map(with_spread, purities[:, :, i])]
        for i, setting in enumerate(settings)
    ]
    write_table("stages-sensitivity", ["", *PAPER_SETS], rows)

    figure = Figure(figsize=(9, 2.8), layout="constrained")
    for ax, (name, values) in zip(figure.subplots(1, 3, sharey=True), COUNTS.items(), strict=True):
        curves = purities.mean(axis=1)[:, [name in setting for setting in settings]]
        ax.plot(values, curves.T, marker="o", label=PAPER_SETS)
        ax.set(xscale="log", xlabel=name)
        ax.set_xticks(values, map(str, values))
        ax.minorticks_off()
    figure.axes[0].set_ylabel("purity, %")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(PAGE.parent / "images" / "sensitivity.png", dpi=90)


def recipe(folder):
    rows = []
    for name, settings in PAPER_SETTINGS.items():
        views, y = load_set(folder, name)
        model = paper_recipe(views, len(np.unique(y)), *settings)
        model.set_params(n_init=N_STARTS[name]).fit(views)
        trees = model, peers.cosine_average_linkage(model.transform(views))
        published = PUBLISHED["CMHHC"][PAPER_SETS.index(name)]
        rows.append([name, published, *(f"{purity(y, t):.1f}" for t in trees)])
    header = ["set", "published", "here", "average linkage on its vectors"]
    write_table("stages-recipe", header, rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ablations, sensitivity, recipe)}
    arguments = parse_arguments(__doc__, parts)
    for part in arguments.only:
        parts[part](arguments.data)
