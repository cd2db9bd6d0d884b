"""Single-cell files: AnnData, MuData, and the output of 10x Genomics' Cell Ranger."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from .._input.annotated import list_matrices, read_object
from ._files import stem, suffix
from ._messages import inform, listing, reading, require, warn
from ._names import as_texts, label_columns
from ._source import Request, Source
from ._variables import read_market_shape


def read_annotated(path: Path, request: Request, with_views: bool = True) -> list[Source]:
    """Read ``X`` of each modality as a view, or the layers and embeddings that are chosen."""
    with reading(path, "single-cell data"):
        if suffix(path) in ("folder", ".h5"):
            return list(_sources(path, _read_10x(path, request), request, with_views))
        library = require("mudata" if suffix(path) == ".h5mu" else "anndata", path)
        read = library.read_h5mu if suffix(path) == ".h5mu" else library.read_h5ad
        with closing((data := read(path, backed="r")).file):  # X stays on disk unless it is chosen
            return list(_sources(path, {"": data, **getattr(data, "mod", {})}, request, with_views))


def _read_10x(path: Path, request: Request) -> dict[str, Any]:
    """One modality for each type of feature, such as genes and antibodies."""
    scanpy = require("scanpy", path, "tenx")
    if path.is_dir():
        request.check_rows(read_market_shape(matrix := min(path.glob("*matrix.mtx*")))[1], path)
        data = scanpy.read_10x_mtx(path, gex_only=False, prefix=matrix.name.split("matrix.mtx")[0])
    else:
        with require("h5py", path).File(path) as file:
            request.check_rows(min(len(part["barcodes"]) for part in file.values()), path)
        (data := scanpy.read_10x_h5(path, gex_only=False)).var_names_make_unique()
    if (types := data.var.get("feature_types")) is None or types.nunique() == 1:
        return {"": data}
    return {kind: data[:, (types == kind).to_numpy()].copy() for kind in types.unique()}


def _sources(path: Path, parts: dict, request: Request, with_views: bool) -> Iterator[Source]:
    """``parts`` holds the modalities by name, and under "" the whole object."""
    matrices = {_address(p, key): (p, key) for p in parts for key in list_matrices(parts[p])}
    chosen = _choose(path, parts, list(matrices), request) if with_views else {}
    for part, data in parts.items():
        origin, obs = f"{path}, modality {part!r}" if part else str(path), data.obs
        request.check_rows(len(obs), origin)
        source = Source(origin, len(obs), [*obs, *matrices, *chosen] if with_views else [*obs])
        if request.row_names is not False:
            source.names = as_texts(obs.get(request.row_names, obs.index))
        guesses = label_columns(title for title in obs if title not in request.wanted.values())
        for role, title in request.wanted.items():
            if (title := title or next(iter(guesses), None)) in obs:
                source.labels[role] = as_texts(obs[title])
                inform(f"{origin}: obs[{title!r}] gives the {role}.")
        for view in (view for view, address in chosen.items() if matrices[address][0] == part):
            ((values, _, features),) = read_object(data, matrices[chosen[view]][1])[0].values()
            values = values.to_memory() if hasattr(values, "to_memory") else values
            source.views[view] = values if sparse.issparse(values) else np.asarray(values)
            source.feature_names[view] = features
        if source.views or source.labels or not with_views:
            yield source


def _address(part: str, key: str) -> str:
    """What ``select`` calls a matrix: X, X_pca, rna, or rna/X_pca."""
    return key if not part else part if key == "X" else f"{part}/{key}"


def _choose(path: Path, parts: dict, offered: list[str], request: Request) -> dict[str, str]:
    """The address of each view's matrix, by the view's name."""
    modalities = {part or "X": part for part, data in parts.items() if not hasattr(data, "mod")}
    selected = [name for name in request.select if name in offered or name in modalities]
    layer, chosen = request.layer, {}
    advice = f"select= and layer= choose from {listing(offered, 12)}"
    if not selected and len(parts) > 1 and isinstance(layer, str) and layer in offered:
        selected = [layer]  # an embedding of the whole MuData object
    for name in selected or modalities:
        view = stem(path) if name == "X" else name
        key = layer.get(view) if isinstance(layer, Mapping) else layer
        address = _address(modalities[name], key) if key and name in modalities else name
        if address in offered:
            chosen[view] = address
        elif key or selected or len(modalities) == 1:
            raise ValueError(f"{path} has no matrix {address!r}; {advice}.")
        else:
            warn(f"{path}: modality {name!r} has no X, so it is left out; {advice}.")
    inform(f"{path}: reading {listing(list(chosen.values()))}; {advice}.")
    return chosen
