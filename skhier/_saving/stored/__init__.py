"""What each family of models stores, and how its older forms are brought up to date.

Each module may define these tables:

``ESTIMATORS`` and ``RECORDS``
    The estimators and the NamedTuples that a file may name. A file holds only the keys, which
    never change. When a class moves, change its path.
``MOVED``
    A pickle names each class by its private module. When a class that can be pickled moves or is
    renamed, add its released path here.
``UPGRADES``
    For an old format and an estimator, what turns its attributes into those of the next format.
``PARAMETER_UPGRADES``
    The same for its parameters, which an unfitted estimator has too.
"""

from typing import Any

from . import features, judgments, placing, tables, taxonomy


def _gather(table: str) -> dict[Any, Any]:
    families = features, judgments, placing, tables, taxonomy
    return {key: value for family in families for key, value in vars(family).get(table, {}).items()}


ESTIMATORS, RECORDS, MOVED, UPGRADES = map(_gather, ("ESTIMATORS", "RECORDS", "MOVED", "UPGRADES"))
PARAMETER_UPGRADES = _gather("PARAMETER_UPGRADES")
