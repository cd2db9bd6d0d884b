"""The paper's algorithm 1: pretrain, align, mine, fine-tune, map into the disk, and decode."""

import math
from typing import Any

import numpy as np

from ..._disk.decode import decode
from ..._tree.assemble import sort_merges
from ..._tree.heights import mean_dissimilarity
from ..route import (
    MOST_LEARNED_ROWS,
    MOST_MINED_ROWS,
    Cached,
    Learned,
    Route,
    Rows,
    Settings,
    alignment_settings,
)
from .mining import mine_triplets

_IMPLIED = {"fusion": (1, 0, 0), "disk_init": "random"}

# The paper sets k_pos and k_neg from the number of classes, which a fit is not told.
_N_CLASSES = 10


def _automatic(n_rows: int, n_distinct: int, given: dict[str, Any]) -> dict[str, Any]:
    """Return the settings of appendix C.2. Those that it tunes for each set are COIL-20's."""
    n_learned, n_mined = min(n_distinct, MOST_LEARNED_ROWS), min(n_distinct, MOST_MINED_ROWS)
    epoch = math.ceil(n_learned / given.get("batch_size", 256))
    return {
        "n_components": 1024,
        "hidden_sizes": (500, 500, 2000),
        "latent_size": 512,
        "head_sizes": (512, 128),
        "metric_size": 128,
        "noise": 0.0,
        "loss_weights": (1, 1, 1),
        "batch_size": 256,
        "learning_rate": 5e-4,
        "finetune_learning_rate": 5e-4,
        "pretrain_steps": 200 * epoch,
        "align_steps": 50 * epoch,
        "finetune_steps": 50 * epoch,
        "n_neighbors": 50,
        "k_pos": max(3, n_mined // (2 * _N_CLASSES)),
        "k_neg": max(6, n_mined // _N_CLASSES),
        "negatives": "relaxed",
        "margin": 0.25,
        "tau_c": 0.1,
        "disk_steps": 2200,  # 50 epochs of 90,000 triplets
        "disk_learning_rate": 1e-3,
    }


def _run(rows: Rows, settings: Settings, cached: Cached, rng: np.random.Generator) -> Learned:
    """Train on a bounded sample, and decode the tree from the points of all rows."""
    if rows.known is not None or rows.judgments is not None:
        raise ValueError(
            "The published route (method='paper') takes neither known nor comparisons. Use "
            "method='fast', and leave out the settings that it does not read."
        )
    from .torch.disk import map_into_disk
    from .torch.training import align_autoencoders, fine_tune

    learned, has = rows.sample(MOST_LEARNED_ROWS)
    view_weights = np.array(settings.view_weights or np.ones(len(has)), np.float32)
    alignment = alignment_settings(settings, learned.shape[2])
    key = view_weights, alignment, settings.pretrain_steps, settings.loss_weights[:2]
    aligned = cached(key, align_autoencoders, learned, has, *key, settings.n_jobs, settings.verbose)

    fused = aligned.embedder.transform(*rows.sample(MOST_MINED_ROWS))
    counts = settings.n_neighbors, settings.k_pos, settings.k_neg
    triplets = mine_triplets(fused, *counts, settings.negatives == "strict", rng)
    embedder, tuning = fine_tune(aligned, learned, has, fused, triplets, alignment, settings, rng)

    distinct = rows.distinct
    vectors = distinct.select(embedder.transform(rows.components, rows.present))
    points, losses = map_into_disk(vectors, settings, rng)
    vectors, points = distinct.expand(vectors), distinct.expand(points)
    children = decode(points)
    merges = sort_merges(children, mean_dissimilarity(children, vectors))
    return Learned(embedder, vectors, merges, points, [*aligned.curves, tuning, losses])


PAPER = Route(_automatic, _run, _IMPLIED)
