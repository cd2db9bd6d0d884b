"""The default route: fuse the views, learn a metric in closed form, and link on the manifold."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._disk.layout import lay_out
from .._progress import announce
from .._reduction.spheres import to_sphere
from .._threads import own_threads
from .._tree.assemble import SortedMerges, sort_merges
from .._tree.heights import mean_dissimilarity
from .embedding import plain_points
from .fusion import fuse_views
from .graph import link_neighbors
from .guidance import guide_tree
from .idle import trust_components
from .judgments import embed_judgments
from .linkage import Linkage, manifold_linkage
from .metric import learn_metric
from .prototypes import pull_to_prototypes
from .rearrangement import rearrange_top
from .route import (
    MOST_LEARNED_ROWS,
    MOST_MINED_ROWS,
    Cached,
    Learned,
    Route,
    Rows,
    Settings,
    alignment_settings,
)
from .separation import join_separated, order_merges
from .structure import mute_private_components, weigh_components

_IMPLIED = {
    "loss_weights": (0, 1, 1),
    "pretrain_steps": 0,
    "finetune_steps": 0,
    "disk_init": "tree",
    "disk_steps": 0,
}


class Stages(NamedTuple):
    """The stages that no parameter turns off. An ablation replaces one at a time."""

    weigh_components: Callable[..., np.ndarray] = weigh_components
    mute_private_components: Callable[..., np.ndarray] = mute_private_components
    trust_components: Callable[..., np.ndarray] = trust_components
    learn_metric: Callable[..., tuple[np.ndarray, np.ndarray]] = learn_metric
    pull_to_prototypes: Callable[..., np.ndarray] = pull_to_prototypes
    manifold_linkage: Callable[..., Linkage] = manifold_linkage
    join_separated: Callable[..., Linkage] = join_separated


def _automatic(n_rows: int, n_distinct: int, given: dict[str, Any]) -> dict[str, Any]:
    """Fewer rows are memorised sooner, so they get more noise and fewer steps."""
    n_learned, n_mined = min(n_distinct, MOST_LEARNED_ROWS), min(n_distinct, MOST_MINED_ROWS)
    n_steps = given.get("align_steps", int(np.clip(n_learned / 8, 150, 1250)))
    return {
        "n_components": int(np.clip(10_000_000 // n_rows, 128, 256)),
        "fusion": (1.0, 1.5, 4.0),
        # A second layer aligns better, but only after long training.
        "hidden_sizes": (256,) if n_steps < 1000 else (256, 256),
        "latent_size": 64,
        "head_sizes": (32,),
        "noise": float(np.clip(35 / n_learned**0.5, 0.3, 1.0)),
        "align_steps": n_steps,
        "batch_size": int(np.clip(n_learned // 10, 128, 256)),
        "learning_rate": 4e-3,
        "metric_size": int(np.clip(5_000_000 // n_rows, 48, 256)),
        "n_neighbors": int(np.clip(n_mined // 10, 2, 10)),
        "k_pos": int(np.clip(n_mined // 10, 3, 15)),
        "k_neg": n_mined // 3,
    }


@own_threads()
def run_stages(
    stages: Stages, rows: Rows, settings: Settings, cached: Cached, rng: np.random.Generator
) -> Learned:
    """Learn the vectors from bounded samples, and build the tree over all rows."""
    learned, has = rows.sample(MOST_LEARNED_ROWS)
    n_inputs = 1 + settings.given.get("n_components", int(np.clip(has.shape[1] // 4, 16, 128)))
    alignment = alignment_settings(settings, n_inputs)
    gains = cached("gains", stages.weigh_components, learned, has)
    mute, trust = stages.mute_private_components, stages.trust_components
    key = gains, mute, trust, rows.priors, settings.view_weights, settings.fusion, alignment
    fusion, curves = cached(
        key, fuse_views, rows.reducer, learned, has, *key, settings.n_jobs, settings.verbose
    )

    fused = fusion.transform(*rows.sample(MOST_MINED_ROWS))
    key_of_metric = fused, settings.n_neighbors, settings.metric_size
    matrix, offset = cached(key_of_metric, stages.learn_metric, *key_of_metric)
    embedder = fusion._replace(metric=matrix, offset=offset)
    with announce("Embedding", settings.verbose):
        vectors = rows.distinct.select(embedder.transform(rows.components, rows.present))

    points = rows.distinct.select(plain_points(embedder, rows.components))
    merges = _link(stages, vectors, points, rows, settings, rng)
    vectors = rows.distinct.expand(vectors)
    return Learned(embedder, vectors, merges, lay_out(merges.children), [curves])


def _link(
    stages: Stages,
    vectors: np.ndarray,
    points: np.ndarray,
    rows: Rows,
    settings: Settings,
    rng: np.random.Generator,
) -> SortedMerges:
    """Link the distinct rows: near ones by their vectors, and whole branches by their points."""
    linked = stages.pull_to_prototypes(vectors, settings.k_neg, rng)
    if rows.judgments is not None:
        points = embed_judgments(linked, rows.judgments)
        linked = vectors = to_sphere(points)
    with announce("Finding neighbours", settings.verbose):
        graph = link_neighbors(linked, settings.k_pos, rng, settings.device)
    with announce("Linking", settings.verbose):
        linkage = stages.manifold_linkage(graph, linked, points)
        children, n_separated, _ = stages.join_separated(linkage, points)
    if rows.judgments is not None:  # they decide the top
        children, n_separated = rearrange_top(children, graph, points, rows.judgments), 0
    if rows.known is not None:
        children = guide_tree(children, vectors, rows.known, rng)

    children = rows.distinct.expand_tree(children)
    vectors, points = map(rows.distinct.expand, (vectors, points))
    if rows.known is not None:  # the order of merging decides the cuts
        values = mean_dissimilarity(children, vectors)
        return sort_merges(children, values, np.sort(values))
    return order_merges(children, n_separated, vectors, points)


FAST = Route(_automatic, partial(run_stages, Stages()), _IMPLIED)
