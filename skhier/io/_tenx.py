"""The output of 10x Genomics' Cell Ranger, in which each type of feature is a view."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._files import open_text, reading, require
from ._messages import inform, listing
from ._paths import stem
from ._source import Loaded, Request
from ._variables import read_variables

_Sample = tuple[Any, Any, pd.Series]  # counts, barcodes, and the features' names by their types


def read_tenx(path: Path, request: Request) -> list[Loaded]:
    """Read an .h5 file or a folder. The cells of a folder's samples follow one another."""
    files = sorted(path.glob("*matrix*.mtx*"))
    found = {re.sub(r"^matrix[._-]|[._-]?matrix", "", stem(f)) or stem(path): f for f in files}
    samples = [name for name in request.select if name in found] or list(found) or [stem(path)]
    with reading(path, "Cell Ranger's output"):
        read = [_read_market(found[name]) for name in samples] if found else [_read_h5(path)]
    counts, barcodes, (features, *others) = zip(*read, strict=True)
    if not all(map(features.equals, others)):
        raise ValueError(f"{path}: {listing(samples)} have different features. See select=.")
    if others:
        inform(f"{path} holds {listing(samples)}. If they are batches, give batch='sample'.")
    cells = [(sample, cell) for sample, own in zip(samples, barcodes, strict=True) for cell in own]
    types, matrix = list(features.index.unique()), sparse.vstack(counts, "csr", np.float32)
    source = Loaded(str(path), len(cells), [*found, *types, "sample"])
    if request.row_names is not False:  # samples share barcodes
        source.names = [f"{sample}_{cell}" if others else cell for sample, cell in cells]
    for role in (role for role, title in request.wanted.items() if title == "sample"):
        source.labels[role] = [sample for sample, _ in cells]
    for kind in [kind for kind in request.select if kind in types] or types:
        view, names = kind if len(types) > 1 else stem(path), features[[kind]]
        source.views[view] = matrix[:, features.index == kind] if len(types) > 1 else matrix
        repeats = zip(names, names.groupby(names.to_numpy()).cumcount(), strict=True)
        source.feature_names[view] = [f"{name}-{k}" if k else name for name, k in repeats]
    return [source]


def _read_h5(path: Path) -> _Sample:
    data = require("scanpy", path, "tenx").read_10x_h5(path, gex_only=False)
    types = list(data.var.get("feature_types", [""] * data.n_vars))
    return data.X, data.obs_names, pd.Series(data.var_names, types)


def _read_market(path: Path) -> _Sample:
    """Scanpy reads only two of the layouts that Cell Ranger, STARsolo and GEO have."""
    (counts,) = read_variables(path).values()
    table = _read_list(path, "features|genes|peaks", counts.shape[0])
    if table.shape[1] == 3 and table[2].str.isdecimal().all():  # peaks, as a BED file
        table = (table[0] + ":" + table[1] + "-" + table[2]).to_frame()
    features = pd.Series(list(table.get(1, table[0])), list(table.get(2, [""] * len(table))))
    return counts.T, _read_list(path, "barcodes", counts.shape[1])[0], features


def _read_list(matrix: Path, words: str, length: int) -> pd.DataFrame:
    """The file that is named like the matrix, or else the folder's only one of its kind."""
    files = [file for file in sorted(matrix.parent.iterdir()) if re.search(words, file.name)]
    stems = [word.join(stem(matrix).rsplit("matrix", 1)) for word in words.split("|")]
    if not (own := [file for file in files if stem(file) in stems]) and len(files) != 1:
        raise ValueError(f"{matrix} has no list of {words.replace('|', ' or ')} beside it.")
    with open_text(path := (own or files)[0], None) as file:
        table = pd.read_csv(file, sep="\t", header=None, dtype=str, keep_default_na=False)
    if len(table) != length:
        raise ValueError(f"{path} has {len(table):,} lines, but {matrix.name} needs {length:,}.")
    return table
