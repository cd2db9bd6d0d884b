"""Remove the effects of batches from the components, and keep what the batches hold.

A row of batch b in cluster k is modelled as ``centre[k] + shift[b] + local_shift[b, k] + noise``,
much as in Harmony (Korsunsky et al., 2019, https://doi.org/10.1038/s41592-019-0619-0). Batches are
compared only within a cluster, so a class that one batch alone holds is not pulled to the others.
The model learns from a bounded sample, and correcting a row costs O(clusters x columns).
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.cluster import kmeans_plusplus

from .._input.matrices import row_blocks
from .._neighbors import nearest_neighbors
from .axes import principal_axes
from .components import WHITENING, coordinates, unit

_MOST_ROWS = 10_000
# More clusters follow effects that differ between classes, but each needs rows from many batches.
_MOST_CLUSTERS, _ROWS_A_CLUSTER = 40, 50
# Leading components of each view that assign rows to clusters. More add mostly noise.
_LEADING = 30
_N_ROUNDS = 12
# Memberships fade over this share of the mean squared distance to the nearest centre. Higher
# bridges larger shifts between batches, and blurs neighbouring classes.
_SOFTNESS = 0.15
# How strongly a cluster draws in the batches that it lacks. Higher mixes more, and erases more.
_DIVERSITY = 0.5
# Batches that explain more than this share of the variance are checked for confounding, and
# count as confounded unless their shapes match this much better than chance.
_LARGE_EFFECT, _SHAPE_MATCH = 0.3, 0.89
# If more than this share of the neighbours are of a row's own batch, the clusters would be the
# batches, so the fit starts from equal means. That start costs batches that hold different classes.
_ISOLATED_SHARE = 0.65


class BatchModel(NamedTuple):
    """The clusters, and each batch's shifts, over all views' coordinates side by side."""

    names: list[str]
    gains: np.ndarray  # (columns,) what a column counts for in assigning rows; 0 for most
    softness: float
    centres: np.ndarray  # (clusters, columns)
    shifts: np.ndarray  # (batches, columns)
    local_shifts: np.ndarray  # (batches, clusters, columns)
    # A shift that rests on m rows is shrunk by m / (m + these).
    doubts: np.ndarray  # (2, columns): for the shifts, and for the local shifts


class _Rows(NamedTuple):
    points: np.ndarray  # (n, columns), 0 where the view is missing
    has: np.ndarray  # the same shape: 1 or 0


def fit_batches(
    components: np.ndarray, present: np.ndarray, batch: np.ndarray, sample: np.ndarray
) -> BatchModel | None:
    """Fit the model to a shuffled sample of rows. Return None if batch and class are confounded."""
    labelled = sample[pd.notna(batch[sample])][:_MOST_ROWS]
    rows = _side_by_side(components[:, labelled], present[:, labelled])
    members = _members(batch[labelled])
    gains = _assigning_gains(rows, len(components))
    sums, counts = (np.array([part[m].sum(axis=0) for m in members.values()]) for part in rows)
    shifts = sums / (counts + 1) - rows.points.mean(axis=0)
    centred = rows.points.copy()
    for shift, own in zip(shifts, members.values(), strict=True):
        centred[own] -= shift * rows.has[own]
    leading = gains > 0
    before, after = ((points * gains)[:, leading] for points in (rows.points, centred))
    if _is_confounded(before, after, members):
        return None
    if _own_batch_share(before, batch[labelled]) < _ISOLATED_SHARE:
        shifts, centred = 0 * shifts, rows.points

    n_clusters = int(np.clip(len(centred) // _ROWS_A_CLUSTER, 2, _MOST_CLUSTERS))
    seeds = kmeans_plusplus((centred * gains)[:, leading], n_clusters, random_state=0)[1]
    local_shifts = np.zeros((len(members), n_clusters, len(gains)), np.float32)
    doubts = np.ones((2, len(gains)), np.float32)
    model = BatchModel(list(members), gains, 1.0, centred[seeds], shifts, local_shifts, doubts)
    batches = [_Rows(*(part[own] for part in rows)) for own in members.values()]
    pulls = np.zeros((len(members), n_clusters), np.float32)
    for done in range(_N_ROUNDS):
        model, pulls = _improve(model, batches, pulls, with_local=done >= _N_ROUNDS // 2)
    return model


def remove_batches(
    model: BatchModel, components: np.ndarray, present: np.ndarray, batch: np.ndarray
) -> None:
    """Correct the components in place. A batch that the model lacks is judged by these rows."""
    numbers = {name: number for number, name in enumerate(model.names)}
    for name, own in _members(batch).items():
        if name in numbers:
            shifts = model.shifts[numbers[name]], model.local_shifts[numbers[name]]
        else:
            some = own[:_MOST_ROWS]
            shifts = _fit_new_batch(model, _side_by_side(components[:, some], present[:, some]))
        for block in (own[span] for span in row_blocks(components[0, : len(own)])):
            rows = _side_by_side(components[:, block], present[:, block])
            shares = _memberships(model, _distances(model, rows, *shifts))
            points = rows.points - shifts[0] - shares @ shifts[1]
            by_view = points.reshape(len(block), len(components), -1).transpose(1, 0, 2)
            lifted = np.pad(by_view, [(0, 0), (0, 0), (1, 0)], constant_values=1)
            components[:, block] = unit(lifted) * present[:, block, None]


def _improve(
    model: BatchModel, batches: list[_Rows], pulls: np.ndarray, with_local: bool
) -> tuple[BatchModel, np.ndarray]:
    """Take one step of expectation and maximisation, with the shrinkage set by the data."""
    distances = [
        _distances(model, *own)
        for own in zip(batches, model.shifts, model.local_shifts, strict=True)
    ]
    nearest = np.concatenate([own.min(axis=1) for own in distances])
    model = model._replace(softness=float(_SOFTNESS * nearest.mean() + 1e-12))
    shares = [_memberships(model, *own) for own in zip(distances, pulls, strict=True)]
    sums, counts = (
        np.array([share.T @ rows[part] for share, rows in zip(shares, batches, strict=True)])
        for part in (0, 1)
    )
    squares = sum((rows.points**2).sum(axis=0) for rows in batches)
    totals = counts.sum(axis=(0, 1))
    noise = (squares - (sums**2 / counts.clip(1e-6)).sum(axis=(0, 1))) / (
        totals - counts.clip(0, 1).sum(axis=(0, 1))
    ).clip(1)

    shifts, local_shifts, doubts = model.shifts, model.local_shifts, model.doubts.copy()
    for _ in range(5):  # centres and shifts depend on each other
        centres = (sums - counts * shifts[:, None]).sum(axis=0) / counts.sum(axis=0).clip(1e-6)
        excess = sums - counts * centres
        doubts[0] = _doubt(excess.sum(axis=1), counts.sum(axis=1), noise)
        shifts = excess.sum(axis=1) / (counts.sum(axis=1) + doubts[0])
    if with_local:
        excess -= counts * shifts[:, None]
        doubts[1] = _doubt(np.concatenate(excess), np.concatenate(counts), noise)
        local_shifts = excess / (counts + doubts[1])

    sizes = np.array([share.sum(axis=0) for share in shares])
    expected = np.outer(sizes.sum(axis=1), sizes.sum(axis=0)) / sizes.sum()
    pulls = (pulls + _DIVERSITY * np.log((2 * expected + 1) / (expected + sizes + 1))) / 2
    parts = {"centres": centres, "shifts": shifts, "local_shifts": local_shifts, "doubts": doubts}
    return model._replace(**parts), pulls


def _doubt(excess: np.ndarray, counts: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return the noise's variance over the shifts', which the method of moments estimates."""
    beyond_chance = (excess**2 / counts.clip(1)).sum(axis=0) - counts.clip(0, 1).sum(axis=0) * noise
    return 1 + noise / (beyond_chance / counts.sum(axis=0).clip(1)).clip(1e-9)


def _fit_new_batch(model: BatchModel, rows: _Rows) -> tuple[np.ndarray, np.ndarray]:
    """Start both from no shift and from the difference of the means, and keep the closer fit."""
    fits, local_shifts = [], np.zeros_like(model.centres)
    counts = rows.has.sum(axis=0)
    for shift in (0 * counts, rows.points.sum(axis=0) / (counts + _ROWS_A_CLUSTER)):
        for _ in range(_N_ROUNDS):
            distances = _distances(model, rows, shift, local_shifts)
            shares = _memberships(model, distances)
            excess = shares.T @ rows.points - shares.T @ rows.has * model.centres
            shift = excess.sum(axis=0) / (counts + model.doubts[0])
        fits.append((distances.min(axis=1).mean(), shift, excess, shares.T @ rows.has))
    _, shift, excess, sizes = min(fits, key=lambda fit: fit[0])
    return shift, (excess - sizes * shift) / (sizes + model.doubts[1])


def _distances(
    model: BatchModel, rows: _Rows, shift: np.ndarray, local_shifts: np.ndarray
) -> np.ndarray:
    used = np.flatnonzero(model.gains)
    points, has = rows.points[:, used] * model.gains[used], rows.has[:, used]
    centres = (model.centres + shift + local_shifts)[:, used] * model.gains[used]
    return (points**2).sum(axis=1)[:, None] - 2 * points @ centres.T + has @ centres.T**2


def _memberships(
    model: BatchModel, distances: np.ndarray, pull: np.ndarray | float = 0.0
) -> np.ndarray:
    return softmax(pull - distances / model.softness, axis=1).astype(np.float32)


def _is_confounded(points: np.ndarray, centred: np.ndarray, members: dict[str, np.ndarray]) -> bool:
    """Whether the batches lie far apart and, once centred, show no groups in common.

    Batches that hold the same classes have the same shape. So a centred row should find a nearer
    row in the other batches than a Gaussian stand-in for it does.
    """
    if centred.var(axis=0).sum() >= (1 - _LARGE_EFFECT) * points.var(axis=0).sum():
        return False
    shapes = centred @ principal_axes(centred, centred.mean(axis=0), 10)[1]
    rng, ratios = np.random.default_rng(0), []
    for own in sorted(members.values(), key=len)[-20:] if shapes.size else ():
        rows, others = shapes[own[:200]], unit(np.delete(shapes, own, axis=0))
        stand_ins = rng.standard_normal((len(rows), len(rows)), np.float32) @ rows
        real, chance = (nearest_neighbors(others, 1, queries=unit(r))[1] for r in (rows, stand_ins))
        ratios.append((real.sum() + 1e-9) / (chance.sum() + 1e-9))
    return not ratios or bool(np.median(ratios) >= _SHAPE_MATCH)


def _own_batch_share(points: np.ndarray, batch: np.ndarray) -> float:
    """Return the share of near neighbours that are in a row's own batch, beyond chance."""
    numbers = pd.factorize(batch)[0]
    near = nearest_neighbors(points, min(11, len(points)), queries=points[:1000])[0][:, 1:]
    chance = np.square(np.bincount(numbers) / len(numbers)).sum()
    return float(((numbers[near] == numbers[:1000, None]).mean() - chance) / (1 - chance + 1e-9))


def _assigning_gains(rows: _Rows, n_views: int) -> np.ndarray:
    """Undo the whitening of each view's leading columns, and give the views equal variance."""
    variances = rows.points.var(axis=0).reshape(n_views, -1)
    gains = variances ** (WHITENING / (2 - 2 * WHITENING))
    gains[:, _LEADING:] = 0
    return (gains / np.sqrt((variances * gains**2).sum(axis=1, keepdims=True)).clip(1e-12)).ravel()


def _side_by_side(components: np.ndarray, present: np.ndarray) -> _Rows:
    points = np.hstack(list(coordinates(components)))
    return _Rows(points, present.T.repeat(components.shape[2] - 1, axis=1).astype(np.float32))


def _members(batch: np.ndarray) -> dict[str, np.ndarray]:
    """Return each batch's rows. Rows without a batch are in none."""
    return pd.Series(batch).groupby(batch).indices
