"""Small data with a plain answer, and estimators that fit it quickly."""

import numpy as np

import skhier
from skhier import Views

QUICK = {
    "MHC": {"random_state": 0},
    "HypHC": {"n_steps": 3, "batch_size": 64, "random_state": 0, "device": "cpu"},
    "CMHHC": {
        "align_steps": 2,
        "random_state": 0,
        "device": "cpu",
    },
    "QuadrupletAL": {},
    "QuadrupletKernelAL": {},
}
OF_FEATURES = ["MHC", "HypHC", "CMHHC"]
OF_COMPARISONS = ["QuadrupletAL", "QuadrupletKernelAL"]


def quick(kind, **parameters):
    return getattr(skhier, kind)(**{"n_clusters": 3, **QUICK[kind], **parameters})


def cells(n=60, seed=0, noise=0.3):
    """Three classes in turn, seen through 9 genes and 6 proteins."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 3
    rna = np.tile(3 * np.eye(3), 3)[y] + rng.normal(0, noise, (n, 9))
    protein = np.tile(3 * np.eye(3), 2)[y] + rng.normal(0, noise, (n, 6))
    return Views({"rna": rna, "protein": protein}), y


def triplets(m=3000, seed=0):
    """True answers about 18 objects in three classes."""
    views, y = cells(18)
    rows = np.random.default_rng(seed).random((m, 18)).argsort(axis=1)[:, :3]
    distances = np.linalg.norm(views["rna"][rows[:, 1:]] - views["rna"][rows[:, :1]], axis=2)
    return np.where(distances[:, :1] < distances[:, 1:], rows, rows[:, [0, 2, 1]]), y


def data_for(kind, seed=0):
    return cells(seed=seed) if kind in OF_FEATURES else triplets(seed=seed)
