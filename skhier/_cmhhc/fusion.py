"""CMHHC's first half: from the views to one fused vector per row."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .._input.views import Views, presence_of, priors_of
from .agreement import fill_missing, measure_agreement
from .batch_effects import BatchModel, fit_batches, remove_batches
from .components import Reduction, fit_reductions, reduce_views
from .embedding import Embedder, pooling_weights
from .settings import FusionSettings
from .structure import mute_private_components, weigh_components, weigh_views

# The linear maps and the networks learn from this many rows at most.
MOST_LEARNED_ROWS = 30_000


class FusedViews(NamedTuple):
    """The views' components, and the map that fuses them."""

    reductions: list[Reduction]
    kinds: list[str]
    batch_model: BatchModel | None
    confounded: bool  # whether batch and class could not be told apart
    components: np.ndarray  # (n_views, n, width)
    embedder: Embedder
    networks: dict[str, np.ndarray] | None  # all that was trained, for fine-tuning
    curves: list[dict[str, np.ndarray]]


def fuse_views(
    views: Views,
    sample: np.ndarray,
    settings: FusionSettings,
    seed: int | None,
    n_jobs: int | None,
    verbose: bool,
) -> FusedViews:
    """Scale, reduce, correct, weigh and align the views, learning from the rows in ``sample``."""
    reductions, kinds = fit_reductions(views, settings.scaling, settings.n_components)
    components, present = reduce_views(views, reductions, verbose), presence_of(views).T
    batch_model, confounded = None, False
    if views.batch is not None and pd.Series(views.batch[sample]).nunique() > 1:
        batch_model = fit_batches(components[:, sample], present[:, sample], views.batch[sample])
        confounded = batch_model is None
        if batch_model is not None:
            remove_batches(batch_model, components, present, views.batch)
    rows, has = components[:, sample], present[:, sample]

    own_gains = weigh_components(rows, has)
    if settings.view_weights is not None:
        agreement = measure_agreement(rows, has, np.array(settings.view_weights))
        own_weights = agreement.weights
    else:
        clarity = weigh_views(rows, has, own_gains) if len(rows) > 1 else np.ones(1)
        agreement = measure_agreement(rows, has, None, clarity)
        priors = priors_of(views)
        weights = agreement.weights * priors
        agreement = agreement._replace(weights=weights / weights.max())
        own_weights = np.sqrt(agreement.weights) * clarity * priors
    left = mute_private_components(own_gains, rows, has, agreement)
    unmuted = float(np.average(left, weights=own_weights))
    shares, nothing = _shares(settings.fusion, agreement.strength, unmuted), np.empty(0, np.float32)
    embedder = Embedder(
        agreement, [], nothing, own_gains, own_weights.astype(np.float32), shares, nothing, nothing
    )
    fused = FusedViews(reductions, kinds, batch_model, confounded, components, embedder, None, [])
    if np.count_nonzero(agreement.weights) < 2:
        return fused

    from .torch.alignment import align_views

    fill_missing(rows, has, agreement)
    weights = pooling_weights(agreement, has)
    aligned = align_views(rows, weights, settings.alignment, seed, settings.device, n_jobs, verbose)
    embedder = embedder._replace(layers=aligned.layers, aligned_mean=aligned.mean)
    return fused._replace(embedder=embedder, networks=aligned.state, curves=aligned.curves)


def _shares(fusion: tuple[float, ...], strength: float, unmuted: float) -> list[float]:
    """The share of each view's own components shrinks as the views agree more, or are muted."""
    own = (1 - strength) * unmuted
    shares = np.multiply(fusion, np.clip([4 * strength, strength, own], 1e-3, 1))
    return (shares / shares.sum()).tolist()
