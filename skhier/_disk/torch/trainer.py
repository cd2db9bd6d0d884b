"""Gradient descent on the triplet loss, with one point in the disk per row or branch."""

import warnings
from typing import NamedTuple

import numpy as np
import torch

from ..layout import RADIUS, on_circle
from .loss import disk_loss
from .triplets import Sampler

# At the origin all depths are 0 and so is the gradient, so the learned radius stays above this.
_LEAST_RADIUS = 0.01


class DiskSettings(NamedTuple):
    """The settings of one run of gradient descent in the disk."""

    tau_c: float
    n_steps: int
    batch_size: int
    learning_rate: float


class DiskTrainer:
    """Free points whose directions, at one learned radius, are the embedding.

    Everything is float64, because float32 cannot tell radii apart beyond 0.996.
    """

    def __init__(
        self, points: np.ndarray, radius: float, settings: DiskSettings, device: torch.device
    ) -> None:
        with warnings.catch_warnings():  # of torch, about the TorchScript in geoopt
            warnings.filterwarnings("ignore", ".*torch.jit.script")
            import geoopt  # slow, and a fit that takes no step does without

        ball = geoopt.PoincareBall(torch.ones((), dtype=torch.float64)).to(device)
        # The radius is one more point, last and on the x axis: the optimiser's time is per tensor.
        start = torch.tensor(np.vstack([points, [radius, 0.0]]), device=device)
        self._points = geoopt.ManifoldParameter(ball.projx(start), manifold=ball)
        self._optimizer = geoopt.optim.RiemannianAdam([self._points], settings.learning_rate)
        self._settings = settings

    def train(self, sampler: Sampler, n_steps: int) -> np.ndarray:
        """Take ``n_steps`` steps and return their losses. Only that waits for the device."""
        losses = self._points.new_empty(n_steps)
        # geoopt is TorchScript, whose optimiser would round later calls differently from the first.
        with torch.jit.optimized_execution(False):
            for step in range(n_steps):
                losses[step] = self._step(*sampler(self._settings.batch_size))
        if not (losses.isfinite().all() and self._points.isfinite().all()):
            raise FloatingPointError(
                "The hyperbolic loss stopped being finite. Raise tau_c or lower the learning rate."
            )
        return losses.cpu().numpy()

    def embedding(self) -> np.ndarray:
        """Return the points as they are now."""
        x, y = self._points.numpy(force=True).T
        return on_circle(np.arctan2(y[:-1], x[:-1]), x[-1])

    def _step(self, triplets: torch.Tensor, similarities: torch.Tensor) -> torch.Tensor:
        x, y = self._points.unbind(dim=1)
        loss = disk_loss(torch.atan2(y, x)[triplets], x[-1], similarities, self._settings.tau_c)
        self._optimizer.zero_grad()
        loss.backward()
        self._optimizer.step()
        self._points.data[-1, 0].clamp_(_LEAST_RADIUS, RADIUS)
        return loss.detach()
