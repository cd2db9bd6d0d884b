"""What each array of a NumPy or MATLAB file is: a view, the labels, or the row names."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ._files import read_variables, stem
from ._messages import inform, listing, warn
from ._names import LABEL_WORDS, squeeze
from ._source import Request, Source, as_texts

_NAME_WORDS = ("names", "rownames", "samplenames", "obsnames", "ids", "sampleids")
_NOT_VIEWS = ("viewnames", "classnames", "featurenames", "mask", "triplets", "quadruplets")


def read_arrays(path: Path, request: Request) -> Source:
    """Read the matrices of a file as views, each turned so that its rows are the objects."""
    variables = read_variables(path)
    source = Source(str(path), 0, offered=[*variables, *map(_cell, variables)])
    labels = find_labels(variables, request.labels) if len(variables) > 1 else None
    names = _find(variables, request.row_names, _NAME_WORDS) if len(variables) > 1 else None
    if labels is not None:
        source.labels = as_labels(variables[labels])
        inform(f"{path}: labels come from {labels!r}.")
        copies = [name for name in variables if _cell(name) == _cell(labels)]
        if any(as_labels(variables[name]) != source.labels for name in copies):
            warn(f"{path}: the members of {_cell(labels)!r} differ, so rows may not be aligned.")
    if names is not None:
        source.names = as_texts(variables[names])

    taken = {*request.drop, *(_cell(name) for name in (labels, names) if name)}
    rest = {k: v for k, v in variables.items() if k not in taken and _cell(k) not in taken}
    selected = [k for choice in request.select for k in rest if choice in (k, _cell(k))]
    matrices = {
        name: _as_rows(path, name, rest[name])
        for name in selected or rest
        if selected or len(variables) == 1 or _is_view(name, rest[name])
    }
    if not matrices:
        raise ValueError(
            f"{path} has no matrix of features among {listing(list(variables)) or 'its variables'}."
        )
    source.n_rows = _count_rows(path, matrices, source.labels or source.names, request.transpose)
    source.views = _turn(path, matrices, source.n_rows, request.transpose)
    unused = [k for k in rest if k not in source.views and not squeeze(k).endswith("names")]
    if unused and not selected:
        warn(f"{path}: left out {listing(unused)}; select= (--select) chooses the views.")
    for key, column in ((labels, source.labels), (names, source.names)):
        if column is not None and len(column) != source.n_rows:
            raise ValueError(f"{path}: {key!r} has {len(column)} entries for {source.n_rows} rows.")

    titles = as_texts(variables.get("view_names", np.empty(0)))
    if not selected and len(set(titles)) == len(titles) == len(source.views):
        source.views = dict(zip(titles, source.views.values(), strict=True))
    elif len(source.views) == 1:
        source.views = dict.fromkeys([stem(path)], *source.views.values())
    return source


def find_labels(variables: dict[str, Any], stated: str | bool | None) -> str | None:
    """The name of the variable with the known classes."""
    vectors = {k: v for k, v in variables.items() if _is_vector(v) or _is_one_hot(v)}
    return _find(vectors, stated, (*LABEL_WORDS, "truey", "ytrue", "classid"))


def as_labels(value: Any) -> list[str]:
    """A vector of classes, or a matrix with one mark in each row, as text."""
    dense = value.toarray() if sparse.issparse(value) else value
    return as_texts(dense if _is_vector(dense) else dense.argmax(axis=1))


def _find(variables: dict[str, Any], stated: str | bool | None, words: tuple[str, ...]) -> Any:
    if stated is not None:
        return next((name for name in variables if stated in (name, _cell(name))), None)
    return next((name for word in words for name in variables if _word(name) == word), None)


def _cell(name: str) -> str:
    return re.sub(r"\{\d+\}$", "", name)


def _word(name: str) -> str:
    return squeeze(_cell(name).rpartition(".")[2])


def _is_vector(value: Any) -> bool:
    return value.ndim > 0 and max(value.shape) == np.prod(value.shape) > 1


def _is_one_hot(value: Any) -> bool:
    if value.ndim != 2 or value.dtype.kind not in "biuf":
        return False
    return bool(((value != 0).sum(axis=1) == 1).all() and (value.sum(axis=1) == 1).all())


def _is_view(name: str, value: Any) -> bool:
    if value.dtype.kind not in "biuf" or value.ndim < 2 or _word(name).endswith(_NOT_VIEWS):
        return False
    if _word(name) in LABEL_WORDS and (_is_vector(value) or _is_one_hot(value)):
        return False
    numbered = re.search(r"\{\d+\}$|^(x|view|fea|data|arr)_?\d+$", name.lower())
    return min(value.shape) > 1 or (bool(numbered) and _is_vector(value))


def _as_rows(path: Path, name: str, value: Any) -> Any:
    if value.dtype.kind not in "biuf" or value.ndim == 0 or 0 in value.shape:
        raise ValueError(
            f"{path}: {name!r} is no matrix of numbers, but {value.dtype} of shape {value.shape}."
        )
    if value.ndim > 2:
        inform(f"{path}: each entry of {name!r}, of shape {value.shape[1:]}, becomes one row.")
    return value if value.ndim == 2 else value.reshape(len(value), -1)


def _count_rows(
    path: Path, matrices: dict[str, Any], column: list[str] | None, transpose: bool | None
) -> int:
    """The number of objects: the labels' length, or else the size that all matrices share."""
    shapes = [matrix.shape for matrix in matrices.values()]
    axes = (0, 1) if transpose is None else (int(transpose),)
    if column is not None and any(shape[a] == len(column) for shape in shapes for a in axes):
        return len(column)
    sizes = [{shape[axis] for axis in axes} for shape in shapes]
    shared = [shapes[0][axis] for axis in axes if all(shapes[0][axis] in s for s in sizes)]
    if not shared:
        described = [f"{name} {matrix.shape}" for name, matrix in matrices.items()]
        raise ValueError(
            f"{path}: the matrices have no number of rows in common: {listing(described)}. "
            "Choose the views with select= (--select)."
        )
    if len(set(shared)) > 1 and path.suffix.lower() == ".mat":
        warn(
            f"{path}: nothing shows whether there are {shared[0]} objects or {shared[1]}; taking "
            f"{shared[0]}. If the columns are the objects, give transpose=True (--transpose)."
        )
    return shared[0]


def _turn(path: Path, matrices: dict[str, Any], n: int, transpose: bool | None) -> dict[str, Any]:
    fitting = {name: matrix for name, matrix in matrices.items() if n in matrix.shape}
    if transpose is None:  # a square matrix lies as the others do
        oblong = [matrix for matrix in fitting.values() if matrix.shape != (n, n)]
        transpose = bool(oblong) and all(matrix.shape[1] == n for matrix in oblong)
    turned = [k for k, m in fitting.items() if m.shape[0] != n or (transpose and m.shape[1] == n)]
    if turned:
        inform(f"{path}: the objects are the columns of {listing(turned)}.")
    return {name: matrix.T if name in turned else matrix for name, matrix in fitting.items()}
