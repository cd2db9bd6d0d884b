"""Corrupted batches of rows, drawn on the device."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..._device import to_device, torch_generator
from ..._neighbors.cuda import find_neighbors
from ..route import AlignmentSettings

# A view may be swapped for one of this many neighbours. More blur small classes.
_N_STAND_INS = 5
# Rows of noise that the steps share. With far fewer, the networks could learn the noise.
_NOISE_BANK_ROWS = 4096


class Minibatches:
    """Draws rows with two guards against memorising them, both set by ``noise``.

    Gaussian noise of that length is added to each unit row. With more noise, up to 30% of the
    rows also have a view swapped for that of a near neighbour in the view.
    """

    def __init__(
        self,
        components: np.ndarray,
        weights: np.ndarray,
        settings: AlignmentSettings,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        components, noise = components[:, :, : settings.n_inputs], settings.noise
        self.rng, self.generator, self.device = rng, torch_generator(rng, device), device
        self.components = to_device(components, device).contiguous()
        self.weights = to_device(weights, device)
        n_views, n, width = components.shape
        self.batch_size = min(settings.batch_size, n)
        self.view_numbers = torch.arange(n_views, device=device)[:, None]
        self.queue = torch.empty(0, device=device)

        # Fresh Gaussian numbers would take a fifth of a step, so steps share a bank of them.
        used = self.components.any(dim=1, keepdim=True)
        shape = (n_views, _NOISE_BANK_ROWS + self.batch_size, width)
        self.bank = torch.randn(shape, generator=self.generator, device=device)
        self.bank *= noise * used / used.sum(dim=2, keepdim=True).clamp(min=1).sqrt()
        self.swap_share = float(np.clip(noise - 0.4, 0, 0.3))
        if self.swap_share:
            self.stand_ins = to_device(_stand_ins(components, weights, device), device)

    def __call__(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return the rows, their noisy copies and their weights."""
        if len(self.queue) < self.batch_size:
            n = self.components.shape[1]
            self.queue = torch.randperm(n, generator=self.generator, device=self.device)
        rows, self.queue = self.queue[: self.batch_size], self.queue[self.batch_size :]
        sources = rows[None]
        if self.swap_share:
            shape = (len(self.components), self.batch_size)
            draws = torch.rand(shape, generator=self.generator, device=self.device)
            choice = (draws * (_N_STAND_INS / self.swap_share)).long().clamp(max=_N_STAND_INS)
            sources = self.stand_ins[self.view_numbers, sources, choice]
        places = self.view_numbers * self.components.shape[1] + sources
        clean = functional.embedding(places, self.components.flatten(0, 1))  # faster than indexing
        start = int(self.rng.integers(_NOISE_BANK_ROWS))
        return clean, clean + self.bank[:, start : start + self.batch_size], self.weights[:, rows]


def _stand_ins(components: np.ndarray, weights: np.ndarray, device: torch.device) -> np.ndarray:
    """For each view and row, its nearest rows in that view and, last, the row itself."""
    n_views, n, _ = components.shape
    table = np.tile(np.arange(n)[:, None], (n_views, 1, _N_STAND_INS + 1))
    for view in range(n_views):
        rows = np.flatnonzero(weights[view])
        if len(rows) > 1:
            k = min(_N_STAND_INS, len(rows) // 2)
            near = find_neighbors(components[view, rows], k, np.random.default_rng(0), device)
            table[view, rows, :k] = rows[near]
    return table
