"""AnnData and MuData files. Only the elements that are needed leave the disk."""

from pathlib import Path
from typing import Any

from ._files import stem
from ._messages import inform, listing, reading, require
from ._names import label_columns
from ._source import Request, Source, as_texts


def read_annotated(path: Path, request: Request, with_views: bool = True) -> list[Source]:
    """Read ``X`` of each modality as a view, or the layers and embeddings that are selected."""
    h5py, read = require("h5py", path), require("anndata.io", path).read_elem
    with reading(path, "AnnData or MuData"), h5py.File(path, "r") as root:
        if "mod" not in root:
            groups = {"": root}
        else:
            order = root["mod"].attrs.get("mod-order", [])
            groups = {name: root["mod"][name] for name in dict.fromkeys([*order, *root["mod"]])}
        elements = {name: _elements(group, name) for name, group in groups.items()}
        offered = [key for found in elements.values() for key in found]
        chosen = [key for key in request.select if key in offered] or [m or "X" for m in groups]
        if not with_views:
            chosen = []
        elif others := [key for key in offered if key not in chosen]:
            inform(f"{path}: select= (--select) could also choose {listing(others)}.")

        sources = []
        for modality, group in groups.items():
            origin = f"{path}, modality {modality!r}" if modality else str(path)
            source = _annotations(origin, read(group["obs"]), request)
            for key in chosen:
                if (element := elements[modality].get(key)) is not None:
                    view = stem(path) if key == "X" else key
                    source.views[view] = read(element)
                    if "/obsm/" not in element.name:
                        source.feature_names[view] = as_texts(read(group["var"]).index.to_numpy())
            source.offered += offered
            sources.append(source)
        if "mod" in root:
            sources.insert(0, _annotations(str(path), read(root["obs"]), request))
    if with_views and not any(source.views for source in sources):
        raise ValueError(f"{path} has no X; give select= (--select) one of [{listing(offered)}].")
    return [s for s in sources if s.views or s.labels or not with_views]


def _elements(group: Any, modality: str) -> dict[str, Any]:
    prefix = f"{modality}/" if modality else ""
    found = {modality or "X": group["X"]} if "X" in group else {}
    for section in ("layers", "obsm"):
        found |= {prefix + key: element for key, element in group.get(section, {}).items()}
    return found


def _annotations(origin: str, obs: Any, request: Request) -> Source:
    source = Source(origin, len(obs), offered=list(obs.columns))
    names = obs[request.row_names] if request.row_names in source.offered else obs.index
    if request.row_names is not False:
        source.names = as_texts(names.to_numpy())
    wanted = label_columns(obs.columns) if request.labels is None else [request.labels]
    if wanted and wanted[0] in source.offered:
        column = obs[wanted[0]].astype(object)
        source.labels = as_texts(column.where(column.notna(), "").to_numpy())
        inform(f"{origin}: labels come from obs[{wanted[0]!r}].")
    return source
