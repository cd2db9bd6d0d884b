"""The stored forms of the estimators of views."""

from pkgutil import resolve_name
from typing import Any

from ..cmhhc_format_1 import gather_embedder


def gather_reducer(state: dict[str, Any]) -> None:
    """Format 2 kept the reductions and the batches' model apart."""
    reducer = state["_reducer_"] = resolve_name(ESTIMATORS["ViewReducer"])()
    reducer.reductions_, reducer.batch_model_ = (
        state.pop("_reductions_"),
        state.pop("_batch_model_"),
    )
    reducer.kinds_, reducer.confounded_ = list(state["scaling_"].values()), False


ESTIMATORS = {
    "CMHHC": "skhier.CMHHC",
    "HypHC": "skhier.HypHC",
    "MHC": "skhier.MHC",
    "ViewReducer": "skhier._reduction.ViewReducer",
}
RECORDS = {
    "Agreement": "skhier._cmhhc.agreement.Agreement",
    "BatchModel": "skhier._reduction.batches.BatchModel",
    "ColumnScaling": "skhier._hyphc.standardize.ColumnScaling",
    "Embedder": "skhier._cmhhc.embedding.Embedder",
    "Fusion": "skhier._saving.cmhhc_format_1.Fusion",
    "Reduction": "skhier._reduction.components.Reduction",
    "ViewScaling": "skhier._input.scaling.ViewScaling",
}
MOVED = {
    "skhier._cmhhc.batch_effects.BatchModel": "skhier._reduction.batches.BatchModel",
    "skhier._cmhhc.components.Reduction": "skhier._reduction.components.Reduction",
    "skhier._estimators.cmhhc.CMHHC": "skhier.CMHHC",
    "skhier._estimators.hyphc.HypHC": "skhier.HypHC",
    "skhier._estimators.mhc.MHC": "skhier.MHC",
    "skhier._hyperbolic.standardize.ColumnScaling": "skhier._hyphc.standardize.ColumnScaling",
    "skhier._multiview.agreement.Agreement": "skhier._cmhhc.agreement.Agreement",
    "skhier._multiview.agreement.Fusion": "skhier._saving.cmhhc_format_1.Fusion",
    "skhier._multiview.reduce.Reduction": "skhier._reduction.components.Reduction",
    "skhier._multiview.scaling.ViewScaling": "skhier._input.scaling.ViewScaling",
}
UPGRADES = {(1, "CMHHC"): gather_embedder, (2, "CMHHC"): gather_reducer}
