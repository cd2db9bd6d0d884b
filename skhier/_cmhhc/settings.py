"""The settings of CMHHC's stages as plain values, under the names of the parameters."""

from typing import NamedTuple


class AlignmentSettings(NamedTuple):
    """How the networks are built and trained."""

    n_inputs: int
    hidden_sizes: tuple[int, ...]
    latent_size: int
    head_sizes: tuple[int, ...]
    pretrain_steps: int
    align_steps: int
    stop_early: bool  # whether the alignment may take fewer steps
    batch_size: int
    learning_rate: float
    noise: float
    tau: float
    loss_weights: dict[str, float]  # of the reconstruction and contrastive losses
    n_init: int


class FusionSettings(NamedTuple):
    """All that decides the fused vectors. Mining has no part in it, so it keys the cache."""

    scaling: tuple[str, ...]
    n_components: int
    view_weights: tuple[float, ...] | None
    fusion: tuple[float, ...]
    alignment: AlignmentSettings
    device: str


class MiningSettings(NamedTuple):
    """The neighbour counts that define hard pairs."""

    n_neighbors: int
    k_pos: int
    k_neg: int
    strict: bool


class TreeSettings(NamedTuple):
    """The counts that shape the tree. Without ``k_neg``, no row is drawn to prototypes."""

    k_pos: int
    k_neg: int | None
    device: str


class FineTuneSettings(NamedTuple):
    """How networks and metric are trained together."""

    n_steps: int
    learning_rate: float
    margin: float
    triplet_weight: float
