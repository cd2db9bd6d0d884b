"""CMHHC's networks. The layers of all views are stacked, so that they run in one product."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..embedding import chain_layers, pool_views
from ..route import AlignmentSettings
from .minibatches import Minibatches

# Rows arrive with length 1, and the starting weights suit entries near 1. A lower gain slows the
# first steps. Exported layers include it, so a saved model does not depend on it.
INPUT_GAIN = 8.0
# The aligned vectors are centred on the mean of this many rows.
_CENTRED_ROWS = 4096


class StackedPerceptron(nn.Module):
    """Linear layers with ReLUs between them, in one copy per view or one for all."""

    def __init__(self, n_copies: int, sizes: Sequence[int], rng: np.random.Generator) -> None:
        super().__init__()
        # Drawn by NumPy, because torch's own layers would use the global generator.
        starts = [rng.uniform(-1, 1, (n_copies, a, b)) / a**0.5 for a, b in pairwise(sizes)]
        self.weights = nn.ParameterList(
            torch.tensor(start, dtype=torch.float32) for start in starts
        )
        self.biases = nn.ParameterList(torch.zeros(n_copies, 1, size) for size in sizes[1:])

    def forward(self, values: Tensor) -> Tensor:
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            inputs = functional.relu(values) if depth else values
            values = torch.baddbmm(bias, inputs, weight.expand(len(inputs), -1, -1))
        return values

    def export(self) -> list[list[np.ndarray]]:
        """Return each layer's weights and biases as arrays."""
        layers = zip(self.weights, self.biases, strict=True)
        return [[part.numpy(force=True).copy() for part in layer] for layer in layers]


class ViewNetworks(nn.Module):
    """An encoder per view, and one contrastive head."""

    def __init__(
        self, n_views: int, width: int, settings: AlignmentSettings, rng: np.random.Generator
    ) -> None:
        super().__init__()
        self.width = min(width, settings.n_inputs)
        sizes = [self.width, *settings.hidden_sizes, settings.latent_size]
        self.encoder = StackedPerceptron(n_views, sizes, rng)
        self.head = StackedPerceptron(1, [settings.latent_size, *settings.head_sizes], rng)

    def encode(self, components: Tensor) -> Tensor:
        """Return each view's latent vectors."""
        return self.encoder(components[:, :, : self.width] * INPUT_GAIN)

    def project(self, latent: Tensor) -> Tensor:
        """Return each view's aligned vectors, of length 1."""
        return functional.normalize(self.head(latent).float(), dim=-1, eps=1e-6)

    @torch.no_grad()
    def mean_of(self, rows: Minibatches) -> np.ndarray:
        """Return the mean of the first rows' aligned vectors."""
        aligned = self.project(self.encode(rows.components[:, :_CENTRED_ROWS]))
        return pool_views(aligned, rows.weights[:, :_CENTRED_ROWS]).mean(dim=0).numpy(force=True)

    def export(self) -> list[list[np.ndarray]]:
        """Return encoders and head as the layers of an ``Embedder``, which opens on any machine."""
        encoder = self.encoder.export()
        encoder[0][0] *= INPUT_GAIN
        return chain_layers(encoder, self.head.export())
