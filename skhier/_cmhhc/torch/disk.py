"""CMHHC's optional last stage: gradient descent in the Poincare disk."""

import numpy as np
import torch

from ..._device import resolve_device, to_device, torch_defaults
from ..._disk.decode import decode
from ..._disk.layout import lay_out, on_circle
from ..._disk.similarity import Cosine, separation
from ..._disk.torch.loss import disk_loss
from ..._disk.torch.rounds import train_from_tree
from ..._disk.torch.trainer import DiskSettings
from ..._disk.torch.triplets import make_sampler
from ..._tree.moves import Moves
from .descent import Batch, Losses, descend
from .networks import StackedPerceptron

# A small gain in Dasgupta's cost can break a small class, so only clear ones are taken. Large
# branches stay: the similarities between them are mostly 0, and what is left is noise.
_CAUTIOUS = Moves(most_sweeps=3, least_gain=0.02, least_closeness=1.2, largest_share=0.03)
_BATCH_SIZE = 2048
# The learned map's hidden width, and the radius of its points. Nearer to 1, the loss looks only at
# very close pairs and the map gets stuck; nearer to 0, it cannot tell many classes apart.
_HIDDEN_SIZE, _RADIUS = 128, 0.9
# A class that the map tears apart early stays torn, so it starts this often and keeps the best.
_N_STARTS = 4


@torch_defaults()
def train_disk(
    vectors: np.ndarray,
    start: np.ndarray | None,
    tau_c: float,
    n_steps: int,
    learning_rate: float,
    rng: np.random.Generator,
    device_name: str,
    verbose: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Return (n, 2) points that lower Dasgupta's cost for max(0, cos)^3, and each step's loss.

    From the children in ``start``, free points alternate with local moves as in HypHC. Without
    them, a two-layer network learns to map the vectors into the disk (section 3.4 of Lin et al.,
    https://arxiv.org/abs/2205.02618).
    """
    similarity, device = Cosine(vectors, cubed=True), resolve_device(device_name)
    settings = DiskSettings(tau_c, n_steps, _BATCH_SIZE, learning_rate)
    if start is not None:
        children, losses = train_from_tree(
            similarity, start, _CAUTIOUS, settings, rng, device, verbose
        )
        return lay_out(children), losses
    runs = [_learn_map(similarity, settings, rng, device, verbose) for _ in range(_N_STARTS)]
    return max(runs, key=lambda run: separation(similarity, decode(run[0])))


def _learn_map(
    similarity: Cosine,
    settings: DiskSettings,
    rng: np.random.Generator,
    device: torch.device,
    verbose: bool,
) -> tuple[np.ndarray, np.ndarray]:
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

    curves = descend(
        "disk",
        list(network.parameters()),
        lambda: sampler(settings.batch_size),
        measure,
        {"disk": 1.0},
        settings.n_steps,
        settings.learning_rate,
        verbose,
    )
    with torch.no_grad():
        found = torch.cat([angles(block) for block in vectors.split(2**16)]).double()
    return on_circle(found.numpy(force=True), _RADIUS), curves.get("disk", np.empty(0))
