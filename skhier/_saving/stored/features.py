"""The stored forms of the estimators of views."""

from . import cmhhc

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
    "Fusion": "skhier._saving.stored.cmhhc.Fusion",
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
    "skhier._multiview.agreement.Fusion": "skhier._saving.stored.cmhhc.Fusion",
    "skhier._multiview.reduce.Reduction": "skhier._reduction.components.Reduction",
    "skhier._multiview.scaling.ViewScaling": "skhier._input.scaling.ViewScaling",
}
UPGRADES = {(1, "CMHHC"): cmhhc.gather_embedder, (2, "CMHHC"): cmhhc.gather_reducer}
PARAMETER_UPGRADES = cmhhc.FORGET_DEFAULTS
