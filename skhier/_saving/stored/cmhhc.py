"""Upgrade a CMHHC of an earlier format, so that it places and transforms rows as it did."""

from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

# Format 1 did not store these two, so they are fixed here for good.
_INPUT_GAIN = 8.0
_OWN_WIDTH = 25
# What is "auto" today, and had these defaults in format 1 or 2.
_FORMAT_1_DEFAULTS = {
    **{"negatives": "relaxed", "fusion": (1, 1.2, 2.6), "loss_weights": (1, 1, 1)},
    **{"pretrain_steps": 50, "finetune_steps": 60, "disk_steps": 50},
}
_FORMAT_2_DEFAULTS = {
    **{"n_neighbors": 10, "negatives": "strict", "margin": 0.25, "tau_c": 0.1},
    **{"fusion": (1, 1.5, 4), "loss_weights": (0, 1, 1), "latent_size": 64, "head_sizes": (32,)},
    **{"pretrain_steps": 0, "finetune_steps": 0, "disk_init": "tree"},
    **{"learning_rate": 4e-3, "finetune_learning_rate": 1e-3, "disk_learning_rate": 5e-3},
}


class Fusion(NamedTuple):
    """The fixed parts of format 1's fused vector."""

    agreement: Any
    shares: np.ndarray
    aligned_mean: np.ndarray


def gather_embedder(state: dict[str, Any]) -> None:
    """Join the networks, the fusion and the metric into one record that holds every constant."""
    embedding = resolve_name("skhier._cmhhc.embedding")
    networks, fusion, metric = (state.pop(f"_{part}_") for part in ("networks", "fusion", "metric"))
    (weights, biases), *later = networks["encoder"]
    n_views, width, _ = weights.shape
    state["_embedder_"] = embedding.Embedder(
        agreement=fusion.agreement,
        layers=embedding.chain_layers([[weights * _INPUT_GAIN, biases], *later], networks["head"]),
        aligned_mean=fusion.aligned_mean,
        own_gains=np.ones((n_views, min(width, _OWN_WIDTH)), np.float32),
        own_weights=fusion.agreement.weights.astype(np.float32),
        shares=fusion.shares.tolist(),
        metric=metric,
        offset=np.zeros(metric.shape[1], np.float32),
    )
    state["_batch_model_"] = None
    kinds = ("counts" if r.scaling.unit_rows else "measurements" for r in state["_reductions_"])
    state["scaling_"] = dict(zip(state["view_names_"], kinds, strict=True))


def gather_reducer(state: dict[str, Any]) -> None:
    """Format 2 kept the parts of the reducer apart, had no routes, and could smooth the vectors."""
    reducer = state["reducer_"] = resolve_name("skhier._reduction.ViewReducer")()
    reducer.reductions_ = [  # only the part of the mean that lies along the axes is known
        old._replace(mean=old.basis @ (old.centre / np.square(old.basis).sum(axis=0)))
        for old in state.pop("_reductions_")
    ]
    reducer.batch_model_ = state.pop("_batch_model_")
    reducer.kinds_, reducer.confounded_ = list(state["scaling_"].values()), False
    state["_is_guided_"] = False  # which was not recorded
    state["method_"] = "paper" if state["disk_init"] == "random" else "fast"
    strength, unsmoothed = state["_smoothing_"], state.pop("_unsmoothed_")
    state["_smoothing_"] = (
        (strength, state["n_neighbors_"], state["_vectors_"]) if strength else None
    )
    if unsmoothed is not None:
        state["_vectors_"] = unsmoothed


def smooth_as_stored(
    own: np.ndarray,
    leaves: np.ndarray,
    training: np.ndarray,
    strength: float,
    n_neighbors: int,
    smoothed: np.ndarray,
) -> np.ndarray:
    """Give a training row its smoothed vector, and any other one more step of the same walk."""
    from ..._neighbors import nearest_neighbors
    from ..._reduction.components import unit

    near = nearest_neighbors(training, min(n_neighbors, len(training)), queries=own)[0]
    blended = unit((1 - strength) * own + strength * smoothed[near].mean(axis=1))
    return np.where(leaves[:, None] < 0, blended, smoothed[leaves])


def _forget_defaults(defaults: dict[str, Any], parameters: dict[str, Any]) -> None:
    """A default must not count as given, or a refit would take the paper's route."""
    parameters.pop("smoothing", None)
    for name, default in defaults.items():
        if np.array_equal(parameters.get(name, np.nan), default):
            parameters[name] = "auto"


FORGET_DEFAULTS = {
    (1, "CMHHC"): partial(_forget_defaults, _FORMAT_1_DEFAULTS),
    (2, "CMHHC"): partial(_forget_defaults, _FORMAT_2_DEFAULTS),
}
