"""Studies with people: suggested questions, active 4K-AL, careless raters and branch support."""

import warnings
from functools import partial
from itertools import pairwise

import numpy as np
from harness import parse_arguments, write_table

from skhier import QuadrupletAL, active
from skhier.comparisons import from_most_central, from_responses
from skhier.datasets import make_oracle, make_planted_hierarchy, sample_triplets
from skhier.metrics import aari
from skhier.model_selection import branch_support

ROUND, NOISE, SEEDS = 500, 0.1, range(5)
TREES = {
    "120 objects, delta 0.1": {"cluster_size": 15},
    "240 objects, delta 0.1": {},
    "240 objects, delta 0.2": {"delta": 0.2},
    "160 objects on 4 levels, delta 0.15": {"n_levels": 4, "cluster_size": 10, "delta": 0.15},
    "160 objects on 2 levels, delta 0.07": {"n_levels": 2, "cluster_size": 40, "delta": 0.07},
}


def planted_study(shape, budgets, seed):
    """For each budget, the AARI of suggested questions, as many random ones, and twice as many."""
    similarity, levels = make_planted_hierarchy(**shape, random_state=seed)
    oracle = make_oracle(similarity, noise=NOISE, random_state=seed)
    rows = np.empty((0, 3), int)
    while len(rows) < budgets[-1]:
        asked = active.suggest(rows, ROUND, n_objects=len(levels), random_state=seed)
        rows = np.vstack([rows, from_responses(asked, oracle(asked[:, [0, 1, 0, 2]]))])
    random = sample_triplets(similarity, 2 * budgets[-1], noise=NOISE, random_state=seed)
    return [
        [aari(levels, QuadrupletAL().fit(X)) for X in (rows[:m], random[:m], random[: 2 * m])]
        for m in budgets
    ]


def rounds(_):
    budgets, rows = [2000, 4000, 8000, 16000], []
    for name, shape in TREES.items():
        means = np.mean([planted_study(shape, budgets, seed) for seed in range(4)], axis=0)
        rows.append([name, *("{:.2f} ({:.2f}, {:.2f})".format(*cell) for cell in means)])
    write_table("studies-rounds", ["Tree", *(f"{m:,} answers" for m in budgets)], rows)


def real_sets(data, rng):
    """Yield a name, the recorded triplets in random order, and held-out triplets."""
    for name, file in {"material": "material", "faces": "extra/faces_cfd"}.items():
        stored = np.load(data / f"{file}.npz")
        yield name, rng.permutation(stored["triplets"].astype(int)), stored["test_triplets"]
    car = rng.permutation(np.load(data / "car.npz")["central"].astype(int))
    held, rest = map(from_most_central, np.split(car, [len(car) // 5]))
    yield "car", rng.permutation(rest), held
    zappos = rng.permutation(np.load(data / "extra/zappos.npz")["triplets"].astype(int))
    yield "zappos", zappos[len(zappos) // 5 :], zappos[: len(zappos) // 5]


def replay_study(recorded, n_answers, seed):
    """Return the recorded answers that ``suggest`` picks. It sees none before it asks."""
    questions = np.column_stack([recorded[:, 0], np.sort(recorded[:, 1:])])
    digits, picked = [10**8, 10**4, 1], np.empty(0, int)
    keys, first = np.unique(questions @ digits, return_index=True)
    while len(picked) < n_answers:
        free = questions[np.setdiff1d(first, picked)]
        asked = active.suggest(recorded[picked], ROUND, candidates=free, random_state=seed)
        picked = np.append(picked, first[np.searchsorted(keys, asked @ digits)])
    return recorded[picked]


def replay(data):
    budgets, scores = [1000, 2000, 4000], {}
    for seed in SEEDS:
        for name, recorded, held in real_sets(data, np.random.default_rng(seed)):
            both = replay_study(recorded, budgets[-1], seed), recorded
            shares = [[QuadrupletAL().fit(X[:m]).score(held) for X in both] for m in budgets]
            scores.setdefault(name, []).append(shares)
    rows = [
        [name, *("{:.3f} ({:.3f})".format(*cell) for cell in np.mean(runs, axis=0))]
        for name, runs in scores.items()
    ]
    write_table("studies-replay", ["Set", *(f"{m:,} answers" for m in budgets)], rows)


def ladder(_):
    budgets, rows = {"10,000 questions": 10_000, "38,000": None, "150,000": 150_000}, []
    for delta in (0.1, 0.2):
        trees = [make_planted_hierarchy(delta=delta, random_state=seed) for seed in SEEDS]
        for method, published in {"default": False, "published": True}.items():
            rows.append([delta, method])
            for budget in budgets.values():
                scores = []
                for similarity, levels in trees:
                    oracle = make_oracle(similarity)
                    tree, _ = active.kernel_linkage(oracle, 240, budget, published=published)
                    scores.append(aari(levels, tree))
                rows[-1].append(f"{np.mean(scores):.3f}")
    write_table("studies-ladder", ["delta", "Method", *budgets], rows)


def with_random_raters(X, ids, held, share, seed):
    rng = np.random.default_rng(seed)
    everyone = np.unique(ids)
    random = np.isin(ids, rng.permutation(everyone)[: round(share * len(everyone))])
    X = from_responses(X, ~random | (rng.random(len(X)) < 0.5))
    model = QuadrupletAL().fit(X, raters=ids)
    weights = np.array([model.rater_weights_[who] for who in ids])
    fits = model, QuadrupletAL().fit(X[~random]), QuadrupletAL().fit(X)
    return [
        *(fit.score(held) for fit in fits),
        weights[random].max(initial=-1) < weights[~random].min(),
    ]


def raters(data):
    faces = np.load(data / "extra/faces_cfd.npz")
    studies = {"faces": lambda _: (faces["triplets"], faces["rater"], faces["test_triplets"])}

    def planted(m, seed):
        similarity, _ = make_planted_hierarchy(cluster_size=15, delta=0.15, random_state=seed)
        X = sample_triplets(similarity, m + 20_000, noise=NOISE, random_state=seed)
        return X[:m], np.arange(m) % 40, X[m:]

    studies |= {f"planted, {m:,} answers": partial(planted, m) for m in (4000, 12_000)}
    rows = []
    for name, make in studies.items():
        for share in (0, 0.4):
            *shares, lowest = np.mean(
                [with_random_raters(*make(s), share, s) for s in SEEDS], axis=0
            )
            count = f"{lowest * len(SEEDS):.0f} of {len(SEEDS)}" if share else ""
            rows.append([name, f"{share:.0%}", *(f"{x:.4f}" for x in shares), count])
    header = ["Study", "Random raters", "`raters=`", "Random raters dropped", "All kept", "Lowest"]
    write_table("studies-raters", header, rows)


def supported_branches(noise, seed):
    """The support of each branch below the root, and whether it is a planted group."""
    similarity, levels = make_planted_hierarchy(3, 6, delta=0.15, random_state=seed)
    X = sample_triplets(similarity, (3000, 8000)[seed % 2], noise=noise, random_state=seed)
    model = QuadrupletAL().fit(X)
    planted = {frozenset(np.flatnonzero(level == group)) for level in levels.T for group in level}
    right = [frozenset(model.dendrogram_.leaves(node)) in planted for node in range(48, 94)]
    return branch_support(model, X, n_resamples=40, random_state=seed)[:-1], right


def support(_):
    values, right = np.hstack([supported_branches(NOISE, seed) for seed in range(16)])
    by_chance = np.hstack([supported_branches(0.5, seed)[0] for seed in range(16)])
    edges = [0, 0.5, 0.7, 0.85, 0.95, 1]
    counts = [np.histogram(part, edges)[0] for part in (values, values[right == 1], by_chance)]
    rows = [[f"{a} to {b}", *row] for (a, b), *row in zip(pairwise(edges), *counts, strict=True)]
    write_table("studies-support", ["Support", "Branches", "Right", "With random answers"], rows)


PARTS = {part.__name__: part for part in [rounds, replay, ladder, raters, support]}

if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*(look careless|too few to place)")
    arguments = parse_arguments(__doc__, PARTS)
    for part in arguments.only:
        PARTS[part](arguments.data)
