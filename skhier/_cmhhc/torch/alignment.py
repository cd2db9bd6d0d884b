"""Align the views: train an encoder for each, so that a row's views land on the same point."""

from typing import NamedTuple

import numpy as np
import torch
from joblib import Parallel, delayed

from ..._device import resolve_device, torch_defaults
from ..embedding import pool_views
from ..settings import AlignmentSettings
from .descent import Batch, Losses, descend, mixed_precision
from .losses import contrastive_loss, reconstruction_loss
from .minibatches import Minibatches
from .networks import ViewNetworks

# The aligned vectors are centred on the mean of this many rows.
_CENTRED_ROWS = 4096


class AlignedNetworks(NamedTuple):
    """Trained networks as arrays, and how they got there."""

    layers: list[list[np.ndarray]]
    state: dict[str, np.ndarray]
    mean: np.ndarray  # of the aligned vectors
    final_loss: float
    curves: list[dict[str, np.ndarray]]


def align_views(
    components: np.ndarray,
    weights: np.ndarray,
    settings: AlignmentSettings,
    seed: int | None,
    device: str,
    n_jobs: int | None,
    verbose: bool,
) -> AlignedNetworks:
    """Return, of ``n_init`` runs, the one with the lowest contrastive loss.

    This is section 3.2 of Lin et al. (https://arxiv.org/abs/2205.02618). A step costs the same
    however many rows there are.
    """
    runs = Parallel(n_jobs)(
        delayed(_align_once)(components, weights, settings, rng, device, verbose)
        for rng in np.random.default_rng(seed).spawn(settings.n_init)
    )
    return min(runs, key=lambda run: run.final_loss)


def view_losses(
    networks: ViewNetworks, batch: Batch, tau: float, wanted: dict[str, float]
) -> Losses:
    """Return a batch's reconstruction and contrastive losses, where their weights are not 0."""
    clean, noisy, weights = batch
    losses = {}
    with mixed_precision(clean.device):
        latent = networks.encode(noisy)
        if wanted.get("reconstruction"):
            losses["reconstruction"] = reconstruction_loss(clean, networks.rebuild(latent), weights)
        aligned = networks.project(latent)
    if wanted.get("contrastive"):
        losses["contrastive"] = contrastive_loss(aligned, weights, tau)
    return losses


def _align_once(
    components: np.ndarray,
    weights: np.ndarray,
    settings: AlignmentSettings,
    rng: np.random.Generator,
    device_name: str,
    verbose: bool,
) -> AlignedNetworks:
    with torch_defaults():
        device = resolve_device(device_name)
        networks = ViewNetworks(len(components), components.shape[2], settings, rng).to(device)
        batches = Minibatches(components, weights, settings, rng, device)

        def train(
            stage: str, wanted: dict[str, float], n_steps: int, stop_early: bool
        ) -> dict[str, np.ndarray]:
            return descend(
                stage,
                list(networks.parameters()),
                batches,
                lambda batch: view_losses(networks, batch, settings.tau, wanted),
                wanted,
                n_steps,
                settings.learning_rate,
                verbose,
                stop_early,
            )

        # Asking for pretraining asks for its loss, whatever that counts for later.
        curves = [
            train("pretrain", {"reconstruction": 1.0}, settings.pretrain_steps, False),
            train("align", settings.loss_weights, settings.align_steps, settings.stop_early),
        ]
        with torch.no_grad():
            aligned = networks.project(networks.encode(batches.components[:, :_CENTRED_ROWS]))
            mean = pool_views(aligned, batches.weights[:, :_CENTRED_ROWS]).mean(dim=0)
        state = {name: part.numpy(force=True) for name, part in networks.state_dict().items()}
        recent = curves[1].get("contrastive", np.zeros(1))[-50:]
        return AlignedNetworks(
            networks.export(), state, mean.numpy(force=True), float(recent.mean()), curves
        )
