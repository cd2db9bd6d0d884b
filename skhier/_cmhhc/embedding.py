"""The learned map from a row's components to its vector. It needs NumPy alone."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._input.matrices import row_blocks
from .._reduction.components import coordinates, unit
from .agreement import Agreement, fill_missing

# An array or a tensor: fine-tuning differentiates these same formulas.
Array = Any

# Points are lifted off the origin by this many deviations of a typical direction before they get
# length 1. 0 compares them by angle alone, and a high value by Euclidean distance.
_LIFT = 2.0
# Components of each view that measure distances between whole branches. More add mostly noise.
_PLAIN_WIDTH = 32


class Embedder(NamedTuple):
    """All that turns components into learned vectors."""

    agreement: Agreement
    layers: list[list[np.ndarray]]  # of encoders and head: [weights, biases], stacked by view
    aligned_mean: np.ndarray
    own_gains: np.ndarray  # (n_views, columns), for each view's own leading components
    own_weights: np.ndarray  # (n_views,)
    shares: list[float]  # of the fused vector's squared length: aligned, correlated, own
    metric: np.ndarray  # (fused width, learned width); if empty, ``embed`` stops at the fusion
    offset: np.ndarray


def embed(embedder: Embedder, components: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Return the rows' vectors of length 1. Missing views are filled in, in place."""
    fill_missing(components, present, embedder.agreement)
    weights = pooling_weights(embedder.agreement, present)
    vectors = None
    for rows in row_blocks(components[0], 2**21 // len(components)):
        aligned = _run_networks(embedder.layers, components[:, rows])
        block = fuse(embedder, aligned, components[:, rows], weights[:, rows])
        if embedder.metric.size:
            block = unit(block @ embedder.metric + embedder.offset)
        if vectors is None:
            vectors = np.empty((present.shape[1], block.shape[1]), np.float32)
        vectors[rows] = block
    return np.asarray(vectors)


def fuse(
    embedder: Embedder,
    aligned: Array | None,
    components: Array,
    weights: Array,
    concatenate: Callable[..., Array] = np.concatenate,
) -> Array:
    """Join what the networks align, what CCA finds shared, and each view's own components."""
    agreement, gains = embedder.agreement, embedder.own_gains
    own = unit(components[:, :, : gains.shape[1]] * gains[:, None])
    own = concatenate(list(own * embedder.own_weights[:, None, None] ** 0.5), axis=1)
    if aligned is None:
        return unit(own)
    centred = components[:, :, : agreement.means.shape[1]] - agreement.means[:, None]
    correlated = pool_views(centred @ agreement.axes, weights)
    blocks = pool_views(aligned, weights) - embedder.aligned_mean, correlated, own
    parts = [share**0.5 * unit(block) for share, block in zip(embedder.shares, blocks, strict=True)]
    return unit(concatenate(parts, axis=1))


def plain_points(embedder: Embedder, components: np.ndarray) -> np.ndarray:
    """Return the views' leading components side by side, neither whitened nor normalised."""
    heeded = np.flatnonzero(embedder.own_weights)
    gains = embedder.own_gains[:, 1 : 1 + _PLAIN_WIDTH] * np.sqrt(embedder.own_weights)[:, None]
    leading = components[:, :, : 1 + _PLAIN_WIDTH]
    return np.hstack([coordinates(leading[view]) * gains[view] for view in heeded])


def pooling_weights(agreement: Agreement, present: np.ndarray) -> np.ndarray:
    """Return (n_views, n) weights: the view's, or 0 where the row lacks it."""
    return (agreement.weights[:, None] * present).astype(np.float32)


def pool_views(values: Array, weights: Array) -> Array:
    """Return the weighted mean over the views that each row has."""
    return (values * weights[..., None]).sum(0) / weights.sum(0).clip(min=1e-6)[:, None]


def lift_height(variances: np.ndarray) -> float:
    """Return the constant to append to centred points with these variances along their axes."""
    return float(_LIFT * np.sqrt(variances @ variances / variances.sum()))


def to_sphere(points: np.ndarray) -> np.ndarray:
    """Return unit vectors, whose cosines follow the distances between these centred points."""
    height = lift_height(points.var(axis=0) + 1e-12)
    return unit(np.pad(points, ((0, 0), (0, 1)), constant_values=height))


def _run_networks(layers: list[list[np.ndarray]], components: np.ndarray) -> np.ndarray | None:
    if not layers:
        return None
    values = components[:, :, : layers[0][0].shape[1]]
    for depth, (weights, biases) in enumerate(layers):
        values = (values.clip(min=0) if depth else values) @ weights + biases
    return unit(values)


def chain_layers(encoder: list[list[np.ndarray]], head: list[list[np.ndarray]]) -> list[Any]:
    """Return one list of layers. No ReLU parts encoder and head, so two layers become one."""
    (last, last_bias), (first, first_bias) = encoder[-1], head[0]
    return [*encoder[:-1], [last @ first, last_bias @ first + first_bias], *head[1:]]
