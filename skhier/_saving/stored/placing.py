"""The stored forms of what a taxonomy needs to place new rows."""

from pkgutil import resolve_name
from typing import Any

import numpy as np

from ..._neighbors import nearest_neighbors
from ..taxonomy_format_2 import OldProjection, recover_points

_OLD, _PLACING = "skhier._saving.taxonomy_format_2", "skhier._taxonomy.placing"


def gather_space(state: dict[str, Any]) -> None:
    """Give a taxonomy of format 2 its ``_space_``, ``_points_`` and today's ``_placer_``."""
    old, projection = state["_placer_"], OldProjection(state["_bases_"], state["_covariance_"])
    del state["_bases_"], state["_covariance_"]
    scales = np.full((len(projection.bases), 3), np.nan)
    effect, shifts = resolve_name(RECORDS["BatchEffect"]), state.pop("_shifts_")
    effects = {name: effect(shift[None], shift[None]) for name, shift in shifts.items()}
    space = state.pop("_schema_"), projection, effects, scales
    state["_space_"] = resolve_name(RECORDS["Space"])(*space)
    state["_points_"], rows = recover_points(old, state["labels_"])
    nearest, squares = nearest_neighbors(state["_points_"][rows], min(15, len(rows) - 1))
    history = len(state["labels_"]), np.full(len(state["labels_"]), -1, np.int32)
    fields = rows, nearest, squares, old.slope, old.intercept, old.strangeness, *history
    state["_placer_"] = resolve_name(RECORDS["RowPlacer"])(*fields)


RECORDS = {
    "BatchEffect": f"{_PLACING}.batches.BatchEffect",
    "Exemplars": f"{_PLACING}.exemplars.Exemplars",
    "OldProjection": f"{_OLD}.OldProjection",
    "Placer": f"{_OLD}.OldPlacer",
    "Projection": "skhier._reduction.points.Projection",
    "RowPlacer": f"{_PLACING}.placer.Placer",
    "Space": f"{_PLACING}.space.Space",
    "ViewBasis": f"{_OLD}.ViewBasis",
}
MOVED = {
    "skhier._taxonomy.placement.Placer": RECORDS["Placer"],
    "skhier._taxonomy.space.ViewBasis": RECORDS["ViewBasis"],
}
