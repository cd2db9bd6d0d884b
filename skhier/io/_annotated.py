"""Single-cell files: AnnData and MuData."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

import numpy as np
from scipy import sparse

from .._files import reading, require
from .._input.annotated import list_matrices, read_object
from ._messages import inform, listing, warn
from ._names import as_texts, label_titles
from ._paths import stem, suffix
from ._source import Loaded, Request


def read_annotated(path: Path, request: Request, with_views: bool = True) -> list[Loaded]:
    """Read ``X`` of each modality as a view, or the layers and embeddings that are chosen."""
    with reading(path, "single-cell data"):
        library = require("mudata" if suffix(path) == ".h5mu" else "anndata", path)
        read = library.read_h5mu if suffix(path) == ".h5mu" else library.read_h5ad
        with closing((data := read(path, backed="r")).file):  # X stays on disk unless it is chosen
            return list(_sources(path, {"": data, **getattr(data, "mod", {})}, request, with_views))


def _sources(path: Path, parts: dict, request: Request, with_views: bool) -> Iterator[Loaded]:
    """``parts`` holds the modalities by name, and under "" the whole object."""
    matrices = {_address(p, key): (p, key) for p in parts for key in list_matrices(parts[p])}
    chosen = _choose(path, parts, list(matrices), request) if with_views else {}
    for part, data in parts.items():
        origin, obs = f"{path}, modality {part!r}" if part else str(path), data.obs
        source = Loaded(origin, len(obs), [*obs, *matrices, *chosen] if with_views else [*obs])
        if request.row_names is not False:
            source.names = as_texts(obs.get(request.row_names, obs.index))
        guesses = label_titles(title for title in obs if title not in request.wanted.values())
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
