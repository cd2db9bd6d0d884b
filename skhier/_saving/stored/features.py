"""The stored forms of the estimators of views."""

from typing import Any

from . import cmhhc, hyphc


def turn_levels(state: dict[str, Any]) -> None:
    """An MHC of format 2 listed its finest level first, and reduced no view."""
    state.update(levels_=state["levels_"][:, ::-1].copy(), _reducer_=None, _reduced_=[])


ESTIMATORS = {
    "CMHHC": "skhier.CMHHC",
    "HypHC": "skhier.HypHC",
    "MHC": "skhier.MHC",
    "ViewReducer": "skhier._reduction.ViewReducer",
}
RECORDS = {
    "Agreement": "skhier._cmhhc.agreement.Agreement",
    "BatchModel": "skhier._reduction.batches.BatchModel",
    "ColumnScaling": "skhier._saving.stored.hyphc.ColumnScaling",
    "Embedder": "skhier._cmhhc.embedding.Embedder",
    "Fusion": "skhier._saving.stored.cmhhc.Fusion",
    "Reduction": "skhier._reduction.components.Reduction",
    "StandardScores": "skhier._hyphc.cosines.StandardScores",
    "ViewScaling": "skhier._reduction.scaling.ViewScaling",
}
MOVED = {
    "skhier._hyphc.standardize.ColumnScaling": "skhier._saving.stored.hyphc.ColumnScaling",
    "skhier._input.scaling.ViewScaling": "skhier._reduction.scaling.ViewScaling",
    "skhier._cmhhc.batch_effects.BatchModel": "skhier._reduction.batches.BatchModel",
    "skhier._cmhhc.components.Reduction": "skhier._reduction.components.Reduction",
    "skhier._estimators.cmhhc.CMHHC": "skhier.CMHHC",
    "skhier._estimators.hyphc.HypHC": "skhier.HypHC",
    "skhier._estimators.mhc.MHC": "skhier.MHC",
    "skhier._hyperbolic.standardize.ColumnScaling": "skhier._saving.stored.hyphc.ColumnScaling",
    "skhier._multiview.agreement.Agreement": "skhier._cmhhc.agreement.Agreement",
    "skhier._multiview.agreement.Fusion": "skhier._saving.stored.cmhhc.Fusion",
    "skhier._multiview.reduce.Reduction": "skhier._reduction.components.Reduction",
    "skhier._multiview.scaling.ViewScaling": "skhier._reduction.scaling.ViewScaling",
}
UPGRADES = {
    (1, "CMHHC"): cmhhc.gather_embedder,
    (2, "CMHHC"): cmhhc.gather_reducer,
    (2, "HypHC"): hyphc.gather_scores,
    (2, "MHC"): turn_levels,
}
PARAMETER_UPGRADES = cmhhc.FORGET_DEFAULTS
