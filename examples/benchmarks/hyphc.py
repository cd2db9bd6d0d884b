"""HypHC: Dasgupta's cost against SciPy's linkages."""

from pathlib import Path

import numpy as np
from harness import SEEDS, load_set, parse_arguments, write_table
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from skhier import HypHC
from skhier._disk.similarity import Cosine
from skhier._hyphc.start import starting_tree
from skhier.metrics import dasgupta_cost

# The power of ten in which the table gives each set's cost.
SETS = {"zoo": 5, "iris": 5, "glass": 6, "segmentation": 9, "spambase": 10}
LINKAGES = ("single", "average", "complete", "ward")


def standard_unit_rows(features: np.ndarray) -> np.ndarray:
    varying = features[:, np.ptp(features, axis=0) > 0].astype(np.float64)
    scores = (varying - varying.mean(axis=0)) / varying.std(axis=0)
    return scores / np.linalg.norm(scores, axis=1, keepdims=True)


def trees_of_one_seed(features: np.ndarray, seed: int) -> dict[str, object]:
    similarity = Cosine(standard_unit_rows(features).astype(np.float32))
    rng, default = np.random.default_rng(seed), HypHC(random_state=seed).fit(features)
    start = starting_tree(similarity, rng)
    return {
        "start: top-down splits": start,
        "start, then local moves alone": HypHC(n_steps=0, random_state=seed).fit(features),
        "`HypHC()`": default,
        '`HypHC(init="random")`': HypHC(init="random", random_state=seed).fit(features),
    }


def cost_column(folder: Path, name: str) -> dict[str, str]:
    (features,), _ = load_set(folder, name)
    vectors = standard_unit_rows(features)
    similarities = (1 + vectors @ vectors.T) / 2
    distances = squareform(1 - similarities, checks=False).clip(min=0)
    power = SETS[name]

    def cost(tree: object) -> float:
        return 2 * dasgupta_cost(similarities, tree) / 10**power

    peers = {f"SciPy, {method}": cost(linkage(distances, method)) for method in LINKAGES}
    runs = [trees_of_one_seed(features, seed) for seed in SEEDS]
    ours = {variant: [cost(run[variant]) for run in runs] for variant in runs[0]}
    return {
        **{peer: f"{value:.4f}" for peer, value in peers.items()},
        **{variant: f"{np.mean(c):.4f} ({np.ptp(c):.4f})" for variant, c in ours.items()},
    }


def costs(folder: Path) -> None:
    columns = [cost_column(folder, name) for name in SETS]
    header = ["tree", *(f"{name}, x 1e{power}" for name, power in SETS.items())]
    rows = [[row, *(column[row] for column in columns)] for row in columns[0]]
    write_table("hyphc-cost", header, rows)


if __name__ == "__main__":
    parts = {"cost": costs}
    arguments = parse_arguments(__doc__, parts)
    for part in arguments.only:
        parts[part](arguments.data)
