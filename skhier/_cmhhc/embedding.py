"""The learned map from a row's components to its vector. It needs NumPy alone."""

from typing import Any, NamedTuple

import numpy as np

from .._input.matrices import row_blocks
from .._reduction.components import coordinates, unit
from .._threads import map_in_threads
from .agreement import Agreement, fill_missing

# An array or a tensor: training differentiates the same formula.
Array = Any

# Components of each view that measure distances between whole branches. More add mostly noise.
_PLAIN_WIDTH = 32


class Embedder(NamedTuple):
    """All that turns components into learned vectors.

    Saved models hold it, so its meaning is fixed. A stage that is left out has empty arrays.
    """

    agreement: Agreement
    layers: list[list[np.ndarray]]  # of encoders and head: [weights, biases], stacked by view
    aligned_mean: np.ndarray
    own_gains: np.ndarray  # (n_views, columns), for each view's own leading components
    own_weights: np.ndarray  # (n_views,)
    shares: list[float]  # of the fused vector's squared length: aligned, correlated, own
    metric: np.ndarray  # (fused width, learned width); if empty, the vectors are the fused ones
    offset: np.ndarray

    def transform(self, components: np.ndarray, present: np.ndarray) -> np.ndarray:
        """Return the rows' vectors of length 1. Missing views are filled in, in place."""
        fill_missing(components, present, self.agreement)
        weights = pooling_weights(self.agreement, present)

        def embed(rows: slice) -> np.ndarray:
            block = self._fuse(components[:, rows], weights[:, rows])
            block = unit(block @ self.metric + self.offset) if self.metric.size else block
            return block.astype(np.float32, copy=False)

        return np.vstack(map_in_threads(embed, row_blocks(components[0], 2**20 // len(components))))

    def _fuse(self, components: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Join what the networks align, what CCA finds shared, and each view's own components."""
        own = unit(components[:, :, : self.own_gains.shape[1]] * self.own_gains[:, None])
        own = np.hstack(list(own * self.own_weights[:, None, None] ** 0.5))
        if not self.layers:
            return unit(own)
        aligned = pool_views(_run_networks(self.layers, components), weights) - self.aligned_mean
        means, axes = self.agreement.means, self.agreement.axes
        correlated = pool_views(
            (components[:, :, : means.shape[1]] - means[:, None]) @ axes, weights
        )
        blocks = zip(self.shares, (aligned, correlated, own), strict=True)
        return unit(np.hstack([share**0.5 * unit(block) for share, block in blocks]))


def aligned_only(layers: list[Any], mean: np.ndarray, view_weights: np.ndarray) -> Embedder:
    """Return the embedder whose fused vectors are the aligned ones alone."""
    rows, maps = (np.empty((len(view_weights), *shape), np.float32) for shape in ([0], [0, 0]))
    agreement = Agreement(rows, maps, maps, view_weights, 0.0)
    return Embedder(agreement, layers, mean, rows, view_weights, [1.0, 0.0, 0.0], maps[0], rows[0])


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


def _run_networks(layers: list[list[np.ndarray]], components: np.ndarray) -> np.ndarray:
    values = components[:, :, : layers[0][0].shape[1]]
    for depth, (weights, biases) in enumerate(layers):
        values = (values.clip(min=0) if depth else values) @ weights + biases
    return unit(values)


def chain_layers(encoder: list[list[np.ndarray]], head: list[list[np.ndarray]]) -> list[Any]:
    """Return one list of layers. No ReLU parts encoder and head, so two layers become one."""
    (last, last_bias), (first, first_bias) = encoder[-1], head[0]
    return [*encoder[:-1], [last @ first, last_bias @ first + first_bias], *head[1:]]
