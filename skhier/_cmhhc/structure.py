"""How much of each view, and of each of its components, is structure rather than noise."""

import numpy as np
from scipy.optimize import isotonic_regression

from .._neighbors import nearest_neighbors
from .._reduction.components import WHITENING, coordinates, unit
from .._reduction.spheres import lift_height
from .agreement import Agreement, predictable_parts

# Rows that are judged, and among how many they look for neighbours. More are steadier and slower.
_JUDGED_ROWS, _SEARCHED_ROWS = 1000, 4000
N_NEIGHBORS = 10
# A view of lower rank is narrow: half of its components cannot vouch for the other half.
NARROW = 24
# A component of this reliability keeps half its variance. Higher drops more of the faint ones,
# which helps coarse levels and hurts fine ones.
_HALF_RELIABILITY = 0.15
# Past so many components, those that are no more reliable than this are dropped, to save time.
_ALWAYS_KEPT, _CHANCE_RELIABILITY = 64, 0.05
# A view's weight is this power of its excess clustering. At 1, a table's few categories, which
# cluster sharply, cut up the classes of its measurements.
_VIEW_CONTRAST = 0.75
# A component is private if the other views predict less than the first share of its variance, and
# shared if they predict more than the second. A narrower gap mutes components more readily.
_PRIVATE, _SHARED = 0.1, 0.4
# A muted component keeps this share of the variance of the largest shared one. The metric
# amplifies whatever is left of it.
_MUTED = 0.005


def weigh_components(components: np.ndarray, present: np.ndarray, fade: bool = True) -> np.ndarray:
    """Return (n_views, width) gains that undo the whitening and fade out unreliable components.

    A component with reliability r keeps the share r / (r + 0.15) of its variance. So the data set
    the width: hundreds of components where there are hundreds of classes, a few where the rest is
    noise.
    """
    gains = np.zeros(components.shape[::2], np.float32)
    for view, (rows, has) in enumerate(zip(components, present, strict=True)):
        points = coordinates(rows[has][:_SEARCHED_ROWS])
        variances = points.var(axis=0) if len(points) else np.zeros(points.shape[1])
        used = np.flatnonzero(variances > 0)
        gains[view, 0] = 1
        if len(used) == 0:
            continue
        own = variances[used] ** (WHITENING / (2 - 2 * WHITENING))
        if fade and len(used) >= NARROW:
            reliable = reliability(points[:, used] * own)
            own *= np.sqrt(reliable / (reliable + _HALF_RELIABILITY))
            own[_ALWAYS_KEPT:] *= reliable[_ALWAYS_KEPT:] > _CHANCE_RELIABILITY
        gains[view, 1 + used] = own
        _normalise(gains[view], variances)
    return gains


def mute_private_components(
    gains: np.ndarray, components: np.ndarray, present: np.ndarray, agreement: Agreement
) -> np.ndarray:
    """Lower, in place, the gains of what dominates one view and is absent from all others.

    A private component that is larger than every shared one is a nuisance of that view, such as
    the lighting of a photograph. Left alone, it would split each class into pieces. Returns the
    share of each view's variance that is left.
    """
    factors = np.ones(gains.shape)
    for view, predictable in enumerate(predictable_parts(components, present, agreement)[:, 1:]):
        first = int(np.argmax(predictable > _SHARED)) if len(predictable) else 0
        if (predictable[:first] < _PRIVATE).any():
            variances = coordinates(components[view, present[view]]).var(axis=0)
            kept = _MUTED * variances[first] / variances[:first]
            wanted = gains[view, 1 + first] * np.sqrt(kept)
            factors[view, 1 : 1 + first] = wanted / gains[view, 1 : 1 + first].clip(1e-12)
    return scale_gains(gains, factors, components, present)


def scale_gains(
    gains: np.ndarray, factors: np.ndarray, components: np.ndarray, present: np.ndarray
) -> np.ndarray:
    """Multiply the gains in place, and return the share of each view's variance that is left."""
    left = np.ones(len(gains))
    for view in np.flatnonzero((factors < 1).any(axis=1)):
        variances = coordinates(components[view, present[view]]).var(axis=0)
        left[view] = variances @ (gains[view, 1:] * factors[view, 1:]) ** 2
        if left[view] > 1e-6:
            gains[view] *= factors[view]
            _normalise(gains[view], variances)
    return left


def _normalise(gains: np.ndarray, variances: np.ndarray) -> None:
    """Give a view's components a total variance of 1, and set the lift in column 0 to match."""
    gains[1:] /= np.sqrt(variances @ gains[1:] ** 2)
    gains[0] = lift_height(variances * gains[1:] ** 2)


def reliability(points: np.ndarray) -> np.ndarray:
    """Return each component's correlation between neighbours that were found without it.

    The odd components choose the neighbours for the even ones, and the reverse. Noise gets 0,
    because nothing else predicts it. The result is smoothed so that it never rises.
    """
    centred = points - points.mean(axis=0)
    found = np.empty(points.shape[1])
    for half in (0, 1):
        judged, others = centred[:, half::2], unit(centred[:, 1 - half :: 2])
        near = nearest_neighbors(others, N_NEIGHBORS + 1, queries=others[:_JUDGED_ROWS])[0][:, 1:]
        products = judged[:_JUDGED_ROWS] * judged[near].mean(axis=1)
        found[half::2] = products.mean(axis=0) / judged.var(axis=0)
    return isotonic_regression(found, increasing=False).x.clip(0.01)


def weigh_views(components: np.ndarray, present: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Return a weight of at most 1 for each view, by how clearly its rows form groups."""
    excess = np.array(
        [
            excess_clustering(unit(rows[has][:_JUDGED_ROWS] * gain))
            for rows, has, gain in zip(components, present, gains, strict=True)
        ]
    ).clip(0.01)
    return (excess / excess.max()) ** _VIEW_CONTRAST


def excess_clustering(rows: np.ndarray) -> float:
    """Return the rows' clustering coefficient, less that of a Gaussian of the same covariance.

    The coefficient is how often a neighbour's neighbour is a neighbour. It is high for any cloud
    of few dimensions, so only the excess tells of groups.
    """
    if len(rows) <= 2 * N_NEIGHBORS or (rows == rows[0]).all():
        return 0.0
    rng, mean = np.random.default_rng(0), rows.mean(axis=0)
    mixing = rng.standard_normal((len(rows), len(rows)), np.float32) / len(rows) ** 0.5
    gaussian = unit(mean + mixing @ (rows - mean))
    # Copies of a row are all each other's neighbours, which tells nothing.
    jitter = rng.standard_normal(rows.shape, np.float32) * rows.std(axis=0) * 1e-2
    return _clustering_coefficient(rows + jitter) - _clustering_coefficient(gaussian)


def _clustering_coefficient(rows: np.ndarray) -> float:
    near = nearest_neighbors(rows, N_NEIGHBORS)[0]
    return float((near[near][:, :, :, None] == near[:, None, None, :]).any(axis=3).mean())
