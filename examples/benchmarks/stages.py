"""What each stage of CMHHC adds, how much its counts matter, and the paper's own recipe."""

import sys
from pathlib import Path

import numpy as np
import peers
from harness import SEEDS, load_set, parse_arguments, write_table
from suite import (
    PAPER_SETS,
    PUBLISHED,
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

sys.path.append(str(Path(__file__).parents[1]))
from paper_recipe import paper_recipe

NO_MINING = {"loss_weights": (0, 1, 0)}
ABLATIONS = {
    "default": {},
    "no alignment": {"fusion": (0, 1, 5), "align_steps": 0},
    "no mined metric or prototypes": NO_MINING,
    "no similarity learning": None,
    "`finetune_steps=60`": {"finetune_steps": 60},
    "local moves, `disk_steps=1`": {"disk_steps": 1},
    "and gradient steps, `disk_steps=100`": {"disk_steps": 100},
}
COUNTS = {
    "default": {},
    "`k_pos=5`": {"k_pos": 5},
    "`k_pos=40`": {"k_pos": 40},
    "`k_neg=100`": {"k_neg": 100},
}
MAPPED_SETS = ("teaseq", "patchseq_m1", "hgdp", "clinc150")
# The paper's choices for each set: epochs of alignment, triplets, tau_c, the disk's rate.
PAPER_SETTINGS = {"coil20": (50, 90_000, 0.1, 1e-3), "bdgp": (10, 900_000, 0.05, 5e-4)}


def measure(folder, name, seed, setting):
    if setting is None:  # neither the mined metric nor the manifold similarity
        views = taxonomy_views(folder, name)
        tree = peers.cosine_average_linkage(cmhhc(seed, **NO_MINING).fit_transform(views))
    else:
        tree = taxonomy_tree(folder, name, seed, **setting)
    return three_purities(taxonomy_field(folder, name, "levels"), tree)


def run(folder, names, settings):
    """Return the three purities, in an array of shape (settings, 3, sets, seeds)."""

    def measure_all(name, seed):
        return [measure(folder, name, seed, setting) for setting in settings]

    return grid_array(measure_all, names, SEEDS).transpose(2, 3, 0, 1)


def ablations(folder):
    figures, rows = run(folder, TAXONOMIES, list(ABLATIONS.values())), []
    for name, of_setting in zip(ABLATIONS, figures, strict=True):
        changes = (of_setting - figures[0])[0].mean(axis=1)
        extremes = [
            f"{changes[i]:+.1f} {TAXONOMIES[i]}" for i in (changes.argmin(), changes.argmax())
        ]
        rows.append(
            [
                name,
                *map(with_spread, of_setting.mean(axis=1)),
                *(extremes if changes.any() else ["", ""]),
            ]
        )
    header = ["", "level", "balanced", "coarsest", "worst change", "best change"]
    write_table("stages-ablations", header, rows)


def counts(folder):
    figures = run(folder, TAXONOMIES, list(COUNTS.values()))
    rows = [[name, *map(with_spread, figures[:, 0, i])] for i, name in enumerate(TAXONOMIES)]
    for i, kind in enumerate(("level", "balanced", "coarsest")):
        rows.append([f"**mean {kind} purity**", *map(with_spread, figures[:, i].mean(axis=1))])
    write_table("stages-counts", ["set", *COUNTS], rows)


def learned_map(folder):
    figures = run(folder, MAPPED_SETS, [{}, {"disk_init": "random"}])
    rows = [[name, *map(with_spread, figures[:, 0, i])] for i, name in enumerate(MAPPED_SETS)]
    write_table("stages-map", ["set", "default", '`disk_init="random"`'], rows)


def recipe(folder):
    rows = []
    for name, settings in PAPER_SETTINGS.items():
        views, y = load_set(folder, name)
        model = paper_recipe(views, len(np.unique(y)), *settings)
        model.set_params(n_init=1).fit(views)  # the paper takes the best of five
        trees = model, peers.cosine_average_linkage(model.transform(views))
        published = PUBLISHED["CMHHC"][PAPER_SETS.index(name)]
        rows.append([name, published, *(f"{purity(y, t):.1f}" for t in trees)])
    header = ["set", "published", "here", "average linkage on its vectors"]
    write_table("stages-recipe", header, rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ablations, counts, learned_map, recipe)}
    arguments = parse_arguments(__doc__, parts)
    for part in arguments.only:
        parts[part](arguments.data)
