"""The stored forms of the estimators of views."""

from ..cmhhc_format_1 import gather_embedder

ESTIMATORS = {"CMHHC": "skhier.CMHHC", "HypHC": "skhier.HypHC", "MHC": "skhier.MHC"}
RECORDS = {
    "Agreement": "skhier._cmhhc.agreement.Agreement",
    "BatchModel": "skhier._cmhhc.batch_effects.BatchModel",
    "ColumnScaling": "skhier._hyphc.standardize.ColumnScaling",
    "Embedder": "skhier._cmhhc.embedding.Embedder",
    "Fusion": "skhier._saving.cmhhc_format_1.Fusion",
    "Reduction": "skhier._cmhhc.components.Reduction",
    "ViewScaling": "skhier._input.scaling.ViewScaling",
}
MOVED = {
    "skhier._estimators.cmhhc.CMHHC": "skhier.CMHHC",
    "skhier._estimators.hyphc.HypHC": "skhier.HypHC",
    "skhier._estimators.mhc.MHC": "skhier.MHC",
    "skhier._hyperbolic.standardize.ColumnScaling": "skhier._hyphc.standardize.ColumnScaling",
    "skhier._multiview.agreement.Agreement": "skhier._cmhhc.agreement.Agreement",
    "skhier._multiview.agreement.Fusion": "skhier._saving.cmhhc_format_1.Fusion",
    "skhier._multiview.reduce.Reduction": "skhier._cmhhc.components.Reduction",
    "skhier._multiview.scaling.ViewScaling": "skhier._input.scaling.ViewScaling",
}
UPGRADES = {(1, "CMHHC"): gather_embedder}
