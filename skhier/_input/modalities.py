"""Read a MuData object, without importing mudata."""

from typing import Any, NamedTuple

import numpy as np

from .matrices import Matrix, as_matrix, take_rows


class Modalities(NamedTuple):
    """One matrix per modality, each with a row for every cell."""

    matrices: dict[str, Matrix]
    cells: list[str]
    features: tuple[tuple[str, ...] | None, ...]
    present: np.ndarray


def is_mudata(value: Any) -> bool:
    """Whether ``value`` is a MuData object."""
    return hasattr(value, "mod") and hasattr(value, "obs_names") and hasattr(value, "obsmap")


def read_modalities(data: Any) -> Modalities:
    """Line up each modality's ``X`` with ``data.obs_names``, by name."""
    if not data.mod:
        raise ValueError("There are no views: the MuData object has no modality.")
    if data.axis == 1:
        raise ValueError("The modalities must share their cells, but this MuData has axis=1.")
    matrices, present = {}, []
    for name, modality in data.mod.items():
        if getattr(modality, "X", None) is None:
            raise ValueError(f"Modality {name!r} has no matrix X.")
        values = modality.X.to_memory() if hasattr(modality.X, "to_memory") else modality.X
        rows = _find_cells(data.obs_names, modality.obs_names, name)
        matrices[name] = take_rows(as_matrix(values, f"modality {name!r}"), rows)
        present.append(rows >= 0)
    features = tuple(tuple(map(str, modality.var_names)) for modality in data.mod.values())
    return Modalities(matrices, list(data.obs_names), features, np.column_stack(present))


def _find_cells(cells: Any, own: Any, name: str) -> np.ndarray:
    """Return the modality's row for each cell, or -1."""
    if own.equals(cells):
        return np.arange(len(cells))
    if not own.is_unique:
        raise ValueError(
            f"Cells cannot be aligned by name: {own[own.duplicated()][0]!r} repeats in "
            f"modality {name!r}."
        )
    unlisted = own.difference(cells, sort=False)
    if len(unlisted):
        raise ValueError(
            f"Cell {unlisted[0]!r} is in modality {name!r} but not in the MuData object's "
            "obs_names. Call its update() method first."
        )
    return own.get_indexer(cells)
