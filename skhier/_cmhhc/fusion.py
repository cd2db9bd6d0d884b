"""CMHHC's first half: from the views to one fused vector per row."""

from typing import NamedTuple

import numpy as np

from .._input.views import Views, presence_of, priors_of
from .._reduction import ViewReducer
from .agreement import fill_missing, measure_agreement
from .embedding import Embedder, pooling_weights
from .settings import FusionSettings
from .structure import mute_private_components, weigh_components, weigh_views

# The linear maps and the networks learn from this many rows at most.
MOST_LEARNED_ROWS = 30_000


class FusedViews(NamedTuple):
    """The views' components, and the map that fuses them."""

    reducer: ViewReducer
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
    reducer = ViewReducer(settings.n_components, settings.scaling, verbose)
    components, present = reducer.fit_transform(views, sample), presence_of(views).T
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
    fused = FusedViews(reducer, components, embedder, None, [])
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
