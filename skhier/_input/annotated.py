"""AnnData and MuData objects, read without importing anndata or mudata."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .frames import as_pandas, column_names_of, is_frame, only_counts
from .matrices import as_matrix, take_columns

Layer = str | Sequence[str] | Mapping[str, str] | None


class Modality(NamedTuple):
    """One matrix, with the names of its cells and features where it has them."""

    values: Any
    cells: pd.Index | None
    features: tuple[str, ...] | None


def is_annotated(value: Any) -> bool:
    """Whether ``value`` is an AnnData or a MuData object."""
    return not is_frame(value) and hasattr(value, "obs_names") and hasattr(value, "obsm")


def holds_annotated(X: Any) -> bool:
    """Whether ``X`` is an AnnData or a MuData object, or a dict or list with one in it."""
    if isinstance(X, Mapping):
        return any(map(is_annotated, X.values()))
    return is_annotated(X) or (isinstance(X, list | tuple) and any(map(is_annotated, X)))


def read_object(data: Any, layer: Layer) -> tuple[dict[str, Modality], pd.Index]:
    """Return the views of one AnnData or MuData object, and its cells."""
    keys: list[Any] = list(layer) if isinstance(layer, list | tuple) else [layer or "X"]
    if not hasattr(data, "mod"):
        if isinstance(layer, Mapping):
            return {str(v): _read_matrix(data, key) for v, key in layer.items()}, data.obs_names
        return {str(key): _read_matrix(data, key) for key in keys}, data.obs_names
    if data.axis == 1:
        raise ValueError("The modalities must share their cells, but this MuData has axis=1.")
    in_modalities = {key for modality in data.mod.values() for key in list_matrices(modality)}
    if all(isinstance(key, str) and key in set(data.obsm) - in_modalities for key in keys):
        return {str(key): _read_matrix(data, key) for key in keys}, data.obs_names
    modalities, cells = read_modalities(data.mod, layer), data.obs_names
    if len(modalities) < len(data.mod):  # a cell of a skipped modality alone would have no view
        cells = cells[np.any([cells.isin(m.cells) for m in modalities.values()], axis=0)]
    return modalities, cells


def read_modalities(named: Mapping[str, Any], layer: Layer) -> dict[str, Modality]:
    """Pick a matrix from each AnnData. Other matrices may stand beside them."""
    if not isinstance(layer, str | Mapping | None):
        raise TypeError(
            f"With several modalities, layer is one name or a dict by view; got {layer!r}."
        )
    keys = dict(layer) if isinstance(layer, Mapping) else dict.fromkeys(named, layer)
    if unknown := [name for name in keys if name not in named]:
        raise ValueError(f"layer names the view {unknown[0]!r}, but the views are {list(named)}.")
    modalities = {}
    cells = next((data.obs_names for data in named.values() if is_annotated(data)), None)
    for name, data in named.items():
        if not is_annotated(data):
            modalities[name] = _read_plain(data, cells)
        elif keys.get(name) is None and "X" not in list_matrices(data):
            warnings.warn(
                f"Modality {name!r} has no X, so it is left out. To use it, give Views a layer= "
                f"for it from {list_matrices(data)}.",
                stacklevel=2,
            )
        else:
            modalities[name] = _read_matrix(data, keys.get(name) or "X", f"Modality {name!r}")
    if not modalities:
        raise ValueError("There are no views: no modality has a matrix X.")
    return modalities


def read_obs_column(X: Any, column: str, cells: Sequence[str]) -> pd.Series | None:
    """Return each cell's value in an ``obs`` column, or None if no table of ``X`` has it.

    A MuData object's own ``obs`` comes first. Otherwise the modalities must agree.
    """
    if is_annotated(X):
        named = {"": X} if column in X.obs.columns else getattr(X, "mod", {})
    else:
        named = X if isinstance(X, Mapping) else dict(enumerate(X))
    index, labels = pd.Index(cells), None
    for name, data in named.items():
        key = column.removeprefix(f"{name}:")
        if not (is_annotated(data) and key in data.obs.columns):
            continue
        own = pd.Series(np.asarray(data.obs[key], dtype=object), data.obs_names).reindex(index)
        labels = own if labels is None else labels.where(labels.notna(), own)
        both = own.notna().to_numpy()
        if len(clash := index[both][own.to_numpy()[both] != labels.to_numpy()[both]]):
            raise ValueError(
                f"The modalities disagree on obs[{column!r}] of cell {clash[0]!r}. Choose one, as "
                f"in batch='{name}:{key}'."
            )
    return None if labels is None else labels.reset_index(drop=True)


def list_matrices(data: Any) -> list[str]:
    """What ``layer`` can choose from an AnnData object, or from a MuData object as a whole."""
    if hasattr(data, "mod"):
        return [key for key in data.obsm if key not in data.mod]
    try:  # a backed X is looked up in the file, where mudata leaves a stub without a shape
        has_x = getattr(_unsliced(data).X, "shape", None) is not None
    except KeyError:
        has_x = False
    layers = [key for key in getattr(data, "layers", None) or () if key is not None]
    return ["X"] * has_x + layers + list(data.obsm) + ["raw"] * (data.raw is not None)


def _read_plain(matrix: Any, cells: pd.Index | None) -> Modality:
    values = as_pandas(matrix)
    index = values.index if isinstance(values, pd.DataFrame | pd.Series) else None
    # The frames of polars have no index, and beside AnnData 0, 1, 2, ... may be only a default.
    if index is not None and (values is not matrix or cells is not None) and only_counts(index):
        names_cells = values is matrix and cells is not None and set(map(str, index)) == set(cells)
        index = index if names_cells else None
    return Modality(values, index, column_names_of(values))


def _read_matrix(data: Any, key: str, owner: str = "The AnnData object") -> Modality:
    if not hasattr(data, "mod"):
        if key not in (offered := list_matrices(data)):
            raise ValueError(
                f"{owner} has no matrix {key!r}. The layer= of Views can choose from {offered}."
            )
        if key == "X" or key in data.layers:
            values = _read_x(data) if key == "X" else data.layers[key]
            return Modality(values, data.obs_names, tuple(map(str, data.var_names)))
        if key not in data.obsm:
            return Modality(data.raw.X, data.obs_names, tuple(map(str, data.raw.var_names)))
    return Modality(data.obsm[key], data.obs_names, column_names_of(data.obsm[key]))


def _unsliced(data: Any) -> Any:
    """Return the backed AnnData behind a slice, whose own ``X`` would load the whole file."""
    is_slice = getattr(data, "isbacked", False) and getattr(data, "is_view", False)
    return data._adata_ref if is_slice else data


def _read_x(data: Any) -> Any:
    if (whole := _unsliced(data)) is data:
        return data.X
    rows, columns = np.arange(whole.n_obs)[data._oidx], np.arange(whole.n_vars)[data._vidx]
    return take_columns(as_matrix(whole.X, "X"), columns)[rows]
