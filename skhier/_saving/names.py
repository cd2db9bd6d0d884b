"""The classes that a saved file may name.

A file holds only the names on the left, which never change. When a class moves, change its
path here; when its fields or fitted attributes change, raise the format version.
"""

from pkgutil import resolve_name

ESTIMATORS = {
    "CMHHC": "skhier.CMHHC",
    "HypHC": "skhier.HypHC",
    "MHC": "skhier.MHC",
    "QuadrupletAL": "skhier.QuadrupletAL",
    "QuadrupletKernelAL": "skhier.QuadrupletKernelAL",
    "Taxonomy": "skhier.Taxonomy",
}

# The NamedTuples in fitted attributes.
RECORDS = {
    "Agreement": "skhier._cmhhc.agreement.Agreement",
    "BatchModel": "skhier._cmhhc.batch_effects.BatchModel",
    "ColumnScaling": "skhier._hyphc.standardize.ColumnScaling",
    "Embedder": "skhier._cmhhc.embedding.Embedder",
    "Fusion": "skhier._saving.cmhhc_format_1.Fusion",
    "Nesting": "skhier._taxonomy.levels.Nesting",
    "Placer": "skhier._taxonomy.placement.Placer",
    "Reduction": "skhier._cmhhc.components.Reduction",
    "ViewBasis": "skhier._taxonomy.space.ViewBasis",
    "ViewScaling": "skhier._input.scaling.ViewScaling",
}


def find_class(name: str, registry: dict[str, str]) -> type:
    """Return the class that a file calls ``name``."""
    if name not in registry:
        raise ValueError(f"it holds an unknown kind of object, {name!r}")
    return resolve_name(registry[name])


def find_name(cls: type, registry: dict[str, str]) -> str | None:
    """Return what a file calls exactly this class. Subclasses have no name."""
    for name, path in registry.items():
        if path.endswith(f".{cls.__name__}") and find_class(name, registry) is cls:
            return name
    return None
