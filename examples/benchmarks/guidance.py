"""What CMHHC gains from what a user knows: some rows' classes, and each row's batch."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import peers
from harness import SEEDS, parse_arguments, write_table
from measures import LATER
from new_rows import write_sets
from partial_fits import fit_all, load
from suite import (
    cmhhc,
    grid_array,
    purity,
    taxonomy_field,
    taxonomy_tree,
    taxonomy_views,
    with_spread,
)

from skhier import Views
from skhier._cmhhc.guidance import guide_tree

BATCHED = ("citeseq_adt", "omniglot", "patchseq_m1", "snare_cortex", "anuran")


def measure_hints(model, vectors, levels, seed):
    """The gains in purity on the unlabelled rows. One fit serves all, since labels come last."""
    (n, _), rng = levels.shape, np.random.default_rng(seed)
    is_given, y = np.isin(np.arange(n), rng.permutation(n)[: n // 10]), levels[:, -1]
    known, others = np.where(is_given, levels.T, -1), np.where(is_given[:, None], np.nan, levels)
    is_wrong = is_given & (rng.random(n) < 0.1)
    wrong = np.where(is_wrong, levels[rng.integers(n, size=n)].T, known)
    is_unseen = np.isin(y, rng.permutation(np.unique(y))[::2])
    # Each row of a labelled class is a class of its own: it makes no pair, but it can intrude.
    unseen_classes = np.where(is_unseen, y, y.max() + 1 + np.arange(n))
    trials = [
        (known, others),
        (known[-1:], others),
        (wrong, others),
        (np.where(is_unseen, -1, known[-1:]), unseen_classes),
    ]
    plain = model.dendrogram_.children
    gains = [
        purity(truth, guide_tree(plain, vectors, labels, rng)) - purity(truth, plain)
        for labels, truth in trials
    ]
    return [purity(others, plain), *gains]


def hints(folder):
    figures = {}
    for name in LATER:
        (views, levels), model = load(folder, name), fit_all(folder, name)[0].estimator_
        figures[name] = measure_hints(model, model.transform(views), levels, seed=0)
    header = ["no labels", "all levels", "finest level", "a tenth wrong", "classes without labels"]
    table = pd.DataFrame(figures, header).T
    table.loc["**mean**"] = table.mean()
    write_sets("guidance-hints", table, [".1f"] + ["+.1f"] * 4)


def mixing(tree, y, batch):
    """How often a class's next leaf is from another batch, as a share of what chance gives."""
    leaves = pd.DataFrame({"y": y, "batch": pd.factorize(batch)[0]}).iloc[tree.leaf_order]
    changes = expected = 0
    for _, batches in leaves.groupby("y")["batch"]:
        changes += np.count_nonzero(np.diff(batches))
        expected += len(batches) - (batches.value_counts() ** 2).sum() / len(batches)
    return changes / expected


def measure_batches(folder, name, seed):
    levels, batch = (taxonomy_field(folder, name, key) for key in ("levels", "batch"))
    with warnings.catch_warnings(record=True, action="always") as caught:
        own = cmhhc(seed).fit(Views(taxonomy_views(folder, name), batch=batch))
    warned = any("confounded" in str(warning.message) for warning in caught)
    others = [cmhhc(seed, scaling="none").fit(X) for X in peers.corrected_taxonomy(folder, name)]
    trees = taxonomy_tree(folder, name, seed), *(model.dendrogram_ for model in (*others, own))
    return [(purity(levels, tree), mixing(tree, levels[:, -1], batch), warned) for tree in trees]


def batches(folder):
    figures, rows = grid_array(partial(measure_batches, folder), BATCHED, SEEDS), []
    for name, of_set in zip(BATCHED, figures, strict=True):
        ways = [
            f"{with_spread(pure)} / {mixed.mean():.2f}"
            for pure, mixed, _ in of_set.transpose(1, 2, 0)
        ]
        rows.append([name, *ways, "yes" if of_set[..., 2].all() else "no"])
    header = ["set", "no correction", "prepared", "prepared, centred", "prepared, Harmony"]
    write_table("guidance-batches", [*header, "`batch=`", "warns"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (hints, batches)}
    arguments = parse_arguments(__doc__, parts)
    for part in arguments.only:
        parts[part](arguments.data)
