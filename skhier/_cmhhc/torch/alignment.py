"""Align the views: train an encoder for each, so that a row's views land on the same point."""

from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from ..._device import resolve_device, torch_defaults
from ..route import AlignmentSettings
from .descent import Batch, Losses, descend, mixed_precision
from .losses import contrastive_loss
from .minibatches import Minibatches
from .networks import ViewNetworks


class AlignedNetworks(NamedTuple):
    """Trained networks as arrays, and how they got there."""

    layers: list[list[np.ndarray]]
    mean: np.ndarray  # of the aligned vectors
    curves: dict[str, np.ndarray]


def align_views(
    components: np.ndarray,
    weights: np.ndarray,
    settings: AlignmentSettings,
    n_jobs: int | None,
    verbose: bool,
) -> AlignedNetworks:
    """Return, of ``n_init`` runs, the one with the lowest contrastive loss.

    This is section 3.2 of Lin et al. (https://arxiv.org/abs/2205.02618), without the decoders. A
    step costs the same however many rows there are.
    """
    runs = Parallel(n_jobs)(
        delayed(_align_once)(components, weights, settings, rng, verbose)
        for rng in np.random.default_rng(settings.seed).spawn(settings.n_init)
    )
    return min(runs, key=lambda run: run.curves.get("contrastive", np.zeros(1))[-50:].mean())


@torch_defaults()
def _align_once(
    components: np.ndarray,
    weights: np.ndarray,
    settings: AlignmentSettings,
    rng: np.random.Generator,
    verbose: bool,
) -> AlignedNetworks:
    device = resolve_device(settings.device)
    networks = ViewNetworks(len(components), components.shape[2], settings, rng).to(device)
    batches = Minibatches(components, weights, settings, rng, device)

    def measure(batch: Batch) -> Losses:
        with mixed_precision(device):
            aligned = networks.project(networks.encode(batch[1]))
        return {"contrastive": contrastive_loss(aligned, batch[2], settings.tau)}

    training = settings.align_steps, settings.learning_rate, verbose
    trained = list(networks.parameters())
    curves = descend("align", trained, batches, measure, {"contrastive": 1.0}, *training)
    return AlignedNetworks(networks.export(), networks.mean_of(batches), curves)
