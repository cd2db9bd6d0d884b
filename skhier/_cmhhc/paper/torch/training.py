"""Train an autoencoder for each view, the contrastive head, and then the metric with them."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from joblib import Parallel, delayed
from torch import Tensor

from ...._device import resolve_device, to_device, torch_defaults
from ...embedding import Embedder, aligned_only, pool_views, unit
from ...route import AlignmentSettings, Settings
from ...torch.descent import Batch, Losses, descend, mixed_precision
from ...torch.losses import contrastive_loss
from ...torch.minibatches import Minibatches
from ...torch.networks import INPUT_GAIN, StackedPerceptron, ViewNetworks
from ..mining import Triplets
from .losses import reconstruction_loss, triplet_loss


class Autoencoders(ViewNetworks):
    """The encoders and the head, with a decoder for each view."""

    def __init__(
        self, n_views: int, width: int, settings: AlignmentSettings, rng: np.random.Generator
    ) -> None:
        super().__init__(n_views, width, settings, rng)
        sizes = [settings.latent_size, *settings.hidden_sizes[::-1], self.width]
        self.decoder, self.tau = StackedPerceptron(n_views, sizes, rng), settings.tau

    def measure(self, batch: Batch, wanted: dict[str, float]) -> Losses:
        """Return a batch's reconstruction and contrastive losses, where their weights are not 0."""
        (clean, noisy, weights), losses = batch[:3], {}
        with mixed_precision(clean.device):
            latent = self.encode(noisy)
            if wanted["reconstruction"]:
                rebuilt = self.decoder(latent).float() / INPUT_GAIN
                losses["reconstruction"] = reconstruction_loss(clean, rebuilt, weights)
            aligned = self.project(latent)
        if wanted.get("contrastive"):
            losses["contrastive"] = contrastive_loss(aligned, weights, self.tau)
        return losses


class Aligned(NamedTuple):
    """The networks before fine-tuning, as arrays."""

    embedder: Embedder
    state: dict[str, np.ndarray]
    wanted: dict[str, float]  # the weights of the losses
    curves: list[dict[str, np.ndarray]]


def align_autoencoders(
    components: np.ndarray,
    present: np.ndarray,
    view_weights: np.ndarray,
    settings: AlignmentSettings,
    pretrain_steps: int,
    loss_weights: tuple[float, float],
    n_jobs: int | None,
    verbose: bool,
) -> Aligned:
    """Pretrain and align ``n_init`` times, and keep the run with the lowest contrastive loss."""
    several = np.count_nonzero(view_weights) > 1
    wanted = {"reconstruction": loss_weights[0], "contrastive": loss_weights[1] * several}
    stages = [
        ("pretrain", {"reconstruction": 1.0}, pretrain_steps),
        ("align", wanted, settings.align_steps),
    ]

    @torch_defaults()
    def train(rng: np.random.Generator) -> Aligned:
        device = resolve_device(settings.device)
        networks = Autoencoders(len(components), components.shape[2], settings, rng).to(device)
        batches = Minibatches(components, view_weights[:, None] * present, settings, rng, device)
        curves = [
            descend(
                stage,
                list(networks.parameters()),
                batches,
                partial(networks.measure, wanted=weights),
                weights,
                n_steps,
                settings.learning_rate,
                verbose,
            )
            for stage, weights, n_steps in stages
        ]
        embedder = aligned_only(networks.export(), networks.mean_of(batches), view_weights)
        state = {name: part.numpy(force=True) for name, part in networks.state_dict().items()}
        return Aligned(embedder, state, wanted, curves)

    def final_loss(run: Aligned) -> float:
        judged = "contrastive" if wanted["contrastive"] else "reconstruction"
        return run.curves[1].get(judged, np.zeros(1))[-50:].mean()

    starts = np.random.default_rng(settings.seed).spawn(settings.n_init)
    return min(Parallel(n_jobs)(map(delayed(train), starts)), key=final_loss)


@torch_defaults()
def fine_tune(
    aligned: Aligned,
    components: np.ndarray,
    present: np.ndarray,
    fused: np.ndarray,
    triplets: Triplets,
    alignment: AlignmentSettings,
    settings: Settings,
    rng: np.random.Generator,
) -> tuple[Embedder, dict[str, np.ndarray]]:
    """Train the networks and a linear metric on all three losses (equation 4).

    The metric starts as the projection on the principal axes of the ``fused`` vectors.
    """
    device, embedder = resolve_device(settings.device), aligned.embedder
    networks = Autoencoders(len(components), components.shape[2], alignment, rng).to(device)
    networks.load_state_dict({name: torch.tensor(part) for name, part in aligned.state.items()})
    weights = embedder.own_weights[:, None] * present
    batches = Minibatches(components, weights, alignment, rng, device)
    axes = np.linalg.eigh(fused.T @ fused)[1][:, ::-1][:, : settings.metric_size]
    metric, mean, rows, strengths = (
        to_device(array.copy(), device) for array in (axes, embedder.aligned_mean, *triplets)
    )
    offset = torch.full_like(metric[0], 1e-3)  # off 0, so that equal rows have a direction
    wanted = aligned.wanted | {"triplet": settings.loss_weights[2] * bool(len(strengths))}

    def draw_batch() -> Batch:
        if not wanted["triplet"]:
            return batches()
        size = (max(1, batches.batch_size // 2),)
        picks = torch.randint(len(strengths), size, generator=batches.generator, device=device)
        return *batches(), rows[:, picks].flatten(), strengths[picks]

    def embed(picked: Tensor) -> Tensor:
        with mixed_precision(device):
            vectors = networks.project(networks.encode(batches.components[:, picked]))
        return unit(unit(pool_views(vectors, batches.weights[:, picked]) - mean) @ metric + offset)

    def measure(batch: Batch) -> Losses:
        losses = networks.measure(batch, wanted)
        if wanted["triplet"]:
            anchors, positives, negatives = embed(batch[3]).chunk(3)
            losses["triplet"] = triplet_loss(
                anchors, positives, negatives, batch[4], settings.margin
            )
        return losses

    trained = [metric.requires_grad_(), offset.requires_grad_(), *networks.parameters()]
    training = settings.finetune_steps, settings.finetune_learning_rate, settings.verbose
    curves = descend("fine-tune", trained, draw_batch, measure, wanted, *training)
    metric_array, offset_array = metric.numpy(force=True), offset.numpy(force=True)
    layers = networks.export()
    return embedder._replace(layers=layers, metric=metric_array, offset=offset_array), curves
