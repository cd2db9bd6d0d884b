"""Learn a map from the vectors into the Poincare disk, under HypHC's loss."""

from functools import partial

import numpy as np
import torch

from ...._device import resolve_device, to_device, torch_defaults
from ...._disk.decode import decode
from ...._disk.layout import on_circle
from ...._disk.similarity import Cosine, separation
from ...._disk.torch.loss import disk_loss
from ...._disk.torch.triplets import make_sampler
from ...route import Settings
from ...torch.descent import Batch, Losses, descend
from ...torch.networks import StackedPerceptron

_BATCH_SIZE = 2048
# The map's hidden width, and the radius of its points. Nearer to 1, the loss looks only at very
# close pairs and the map gets stuck; nearer to 0, it cannot tell many classes apart.
_HIDDEN_SIZE, _RADIUS = 128, 0.9
# A class that the map tears apart early stays torn, so it starts this often and keeps the best.
_N_STARTS = 4


@torch_defaults()
def map_into_disk(
    vectors: np.ndarray, settings: Settings, rng: np.random.Generator
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return (n, 2) points that lower Dasgupta's cost for max(0, cos)^3, and each step's loss."""
    similarity = Cosine(vectors, cubed=True)
    runs = [_learn_map(similarity, settings, rng) for _ in range(_N_STARTS)]
    return max(runs, key=lambda run: separation(similarity, decode(run[0])))


def _learn_map(
    similarity: Cosine, settings: Settings, rng: np.random.Generator
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    device = resolve_device(settings.device)
    vectors = to_device(similarity.vectors, device)
    network = StackedPerceptron(1, [vectors.shape[1], _HIDDEN_SIZE, 2], rng).to(device)
    sampler, radius = make_sampler(similarity, rng, device), torch.tensor(_RADIUS, device=device)

    def angles(rows: torch.Tensor) -> torch.Tensor:
        return torch.atan2(*network(rows[None])[0].unbind(dim=1))

    def measure(batch: Batch) -> Losses:
        triplets, similarities = batch
        few = len(vectors) < triplets.numel()
        turned = angles(vectors)[triplets] if few else angles(vectors[triplets.flatten()])
        return {"disk": disk_loss(turned.view(3, -1), radius, similarities, settings.tau_c)}

    trained, draw = list(network.parameters()), partial(sampler, _BATCH_SIZE)
    training = settings.disk_steps, settings.disk_learning_rate, settings.verbose
    curves = descend("disk", trained, draw, measure, {"disk": 1.0}, *training)
    with torch.no_grad():
        found = torch.cat([angles(block) for block in vectors.split(2**16)]).double()
    return on_circle(found.numpy(force=True), _RADIUS), curves
