"""What CMHHC gains from what a user knows: some rows' classes."""

import numpy as np
import pandas as pd
from harness import SEEDS, parse_arguments
from measures import LATER
from new_rows import write_sets
from partial_fits import fit_all, load
from suite import purity

from skhier._cmhhc.guidance import guide_tree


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
        vectors = model.transform(views)
        figures[name] = np.mean([measure_hints(model, vectors, levels, s) for s in SEEDS], axis=0)
    header = ["no labels", "all levels", "finest level", "a tenth wrong", "classes without labels"]
    table = pd.DataFrame(figures, header).T
    table.loc["**mean**"] = table.mean()
    write_sets("guidance-hints", table, [".1f"] + ["+.1f"] * 4)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (hints,)}
    arguments = parse_arguments(__doc__, parts)
    for part in arguments.only:
        parts[part](arguments.data)
