"""Weigh the views, align them, and join them in one vector per row."""

from collections.abc import Callable

import numpy as np

from .._reduction import ViewReducer
from .agreement import LEAST_WEIGHT, fill_missing, measure_agreement
from .embedding import Embedder, pooling_weights
from .route import AlignmentSettings
from .structure import scale_gains, weigh_views

# However well the views agree, their own components count as if they differed by this much. Views
# that agree on the broad classes alone would otherwise lose the fine ones.
_LEAST_OWN = 0.3
# What the views share counts in full once all but the main view have this share of the weight.
# Otherwise a view that says little would decide, through the little that it shares.
_FULL_BALANCE = 0.3


def fuse_views(
    reducer: ViewReducer,
    rows: np.ndarray,
    has: np.ndarray,
    own_gains: np.ndarray,
    mute: Callable[..., np.ndarray],
    trust: Callable[..., np.ndarray],
    priors: np.ndarray,
    view_weights: tuple[float, ...] | None,
    fusion: tuple[float, ...],
    alignment: AlignmentSettings,
    n_jobs: int | None,
    verbose: bool,
) -> tuple[Embedder, dict[str, np.ndarray]]:
    """Return the map from components to fused vectors, learned from these rows, and the losses."""
    if view_weights is not None:
        agreement = measure_agreement(rows, has, np.array(view_weights))
        own_weights = agreement.weights
    else:
        clarity = weigh_views(rows, has, own_gains) if len(rows) > 1 else np.ones(1)
        if len(rows) > 1:
            trusted = trust(reducer, rows, has, own_gains, clarity * priors)
            priors = priors * scale_gains(own_gains, np.sqrt(trusted), rows, has)
        priors = np.where(priors < LEAST_WEIGHT * priors.max(), 0, priors)
        agreement = measure_agreement(rows, has, None, clarity * priors)
        weights = agreement.weights * priors
        agreement = agreement._replace(weights=weights / weights.max())
        own_weights = np.sqrt(agreement.weights) * clarity * priors
    left = mute(own_gains, rows, has, agreement)
    unmuted = float(np.average(left, weights=own_weights))
    balance = min((1 - own_weights.max() / own_weights.sum()) / _FULL_BALANCE, 1) ** 4
    shares, nothing = _shares(fusion, agreement.strength, unmuted, balance), np.empty(0, np.float32)
    embedder = Embedder(
        agreement, [], nothing, own_gains, own_weights.astype(np.float32), shares, nothing, nothing
    )
    if np.count_nonzero(agreement.weights) < 2:
        return embedder, {}

    from .torch.alignment import align_views

    fill_missing(rows, has, agreement)
    aligned = align_views(rows, pooling_weights(agreement, has), alignment, n_jobs, verbose)
    return embedder._replace(layers=aligned.layers, aligned_mean=aligned.mean), aligned.curves


def _shares(
    fusion: tuple[float, ...], strength: float, unmuted: float, balance: float
) -> list[float]:
    """The share of each view's own components shrinks as the views agree more, or are muted."""
    own = max(1 - strength, _LEAST_OWN) * unmuted
    shared = np.clip([4 * strength, strength], 0, 1) * balance
    shares = np.multiply(fusion, np.clip([*shared, own], 1e-3, 1))
    return (shares / shares.sum()).tolist()
