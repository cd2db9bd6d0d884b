"""What each array of a NumPy or MATLAB file is: a view, a mask, the labels, or the row names."""

import re
from collections.abc import Iterable
from glob import escape
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from .._files import open_bytes, reading
from ._messages import inform, listing, warn
from ._names import LABEL_WORDS, as_texts, squeeze
from ._paths import stem, suffix
from ._source import Loaded, Request
from ._variables import read_variables

_LABEL_WORDS = (*LABEL_WORDS, "truey", "ytrue", "classid")
_NAME_WORDS = ("names", "rownames", "samplenames", "obsnames", "ids", "sampleids")
_NOT_VIEWS = ("viewnames", "classnames", "featurenames", "triplets", "quadruplets")
_UNDO = "To have it as a view, name it in keep="


def read_arrays(path: Path, request: Request, with_views: bool = True) -> list[Loaded]:
    """Read the matrices of a file as views, each turned so that its rows are the objects."""
    if (turn := request.transpose) is None and suffix(path) == ".mtx":
        barcodes = path.parent.glob(escape(path.name.split("matrix")[0]) + "barcodes.tsv*")
        with reading(path, "arrays"), open_bytes(path) as file:
            turn = any(barcodes) or b"cellranger" in file.read(500).lower() or None
        if turn:
            warn(f"{path} is Cell Ranger's, so its columns are the objects; see transpose=False.")
    variables = read_variables(path)
    source = Loaded(str(path), 0, list(dict.fromkeys([*variables, *map(_cell, variables)])))
    kept, alone = _members(request.keep, variables), len(variables) == 1
    vectors = {k: v for k, v in variables.items() if k not in kept and not (alone and with_views)}
    wanted = {role: (title, _LABEL_WORDS) for role, title in request.wanted.items()}
    taken = list(request.drop)
    for role, (title, words) in (wanted | {"names": (request.row_names, _NAME_WORDS)}).items():
        called = [k for word in words for k in vectors if _word(k) == word]
        called = list(vectors) if alone and role in wanted else called
        named = called if title is None else _members([title], vectors)
        for key in [k for k in named if _is_column(vectors[k])][:1]:
            inform(f"{path}: {key!r} gives the {role}.")
            source.labels[role] = column = _as_labels(vectors[key])
            taken.append(_cell(key))
            if any(_as_labels(vectors[k]) != column for k in _members(taken[-1:], vectors)):
                warn(f"{path}: the members of {taken[-1]!r} differ, so rows may not be aligned.")
    source.names = source.labels.get("names")
    if not with_views:
        return [source]

    rest = {k: v for k, v in variables.items() if k not in taken and _cell(k) not in taken}
    selected = _members(request.select, rest)
    chosen = selected or [k for k, v in rest.items() if alone or k in kept or _is_view(k, v)]
    if not chosen:
        raise ValueError(f"{path} has no matrix of features among [{listing(list(variables))}].")
    _add_views(source, {name: _as_rows(path, name, rest[name]) for name in chosen}, turn)
    unused = [k for k in rest if k not in source.views and not squeeze(k).endswith("names")]
    if unused and not selected:
        warn(f"{path}: left out {listing(unused)}; select= chooses the views.")
    if not selected and len({*map(_family, source.views)}) > 1:
        _leave_out_copies(source, kept)
        _take_presence(source, kept)
    titles = as_texts(variables.get("view_names", np.empty(0)))
    if selected or not len(set(titles)) == len(titles) == len(source.views):
        titles = [stem(path)] if len(source.views) == 1 else list(source.views)
    source.views = dict(zip(titles, source.views.values(), strict=True))
    source.present = dict(zip(titles, source.present.values(), strict=False))
    return [source]


def _add_views(source: Loaded, matrices: dict[str, Any], transpose: bool | None) -> None:
    """Add the matrices that have a row, or a column, for each object."""
    path, shapes = source.origin, {name: matrix.shape for name, matrix in matrices.items()}
    unmasked = [shape for name, shape in shapes.items() if not _is_mask(name)] or shapes.values()
    sizes = [shape if transpose is None else [shape[transpose]] for shape in unmasked]
    # The number of objects is the labels' length, or else a size that all share.
    counts = [n for n in [*map(len, source.labels.values())][:1] if any(n in s for s in sizes)]
    if not (counts := counts or [n for n in sizes[0] if all(n in s for s in sizes)]):
        shown = listing([f"{name} {shape}" for name, shape in shapes.items()])
        raise ValueError(f"{path}: no number of rows in common to {shown}. Choose with select=.")
    if (n := counts[0]) != counts[-1] and path.lower().endswith(".mat"):
        doubt = f"nothing shows whether there are {n} objects or {counts[1]}"
        warn(f"{path}: {doubt}; taking {n}. If the columns are the objects, give transpose=True.")
    for role in (role for role, column in source.labels.items() if len(column) != n):
        raise ValueError(f"{path} has {len(source.labels[role])} {role} for {n} rows.")
    if transpose is None:  # a square matrix lies as the others do
        transpose = {s[1] for s in shapes.values() if n in s and s != (n, n)} == {n}
    source.n_rows, source.views = n, {k: matrix for k, matrix in matrices.items() if n in shapes[k]}
    for name in (k for k in source.views if shapes[k][1] == n and (transpose or shapes[k][0] != n)):
        inform(f"{path}: the objects are the columns of {name!r}.")
        source.views[name] = matrices[name].T


def _leave_out_copies(source: Loaded, kept: list[str]) -> None:
    """Files often hold a view twice: in a cell, with rows blanked out, or joined to the others."""
    views = source.views
    totals = {name: np.ravel(view.sum(axis=1, dtype=float)) for name, view in views.items()}

    def agree(first: str, second: str) -> bool:
        both = _has_values(views[first]) & _has_values(views[second])
        return both.any() and not (views[first][both] != views[second][both]).sum()

    for name in [name for name in reversed(views) if name not in kept]:
        own, others = views[name], [k for k in views if _family(k) != _family(name)]
        twins = [k for k in others if views[k].shape == own.shape and agree(k, name)]
        if len(others) > 1 and sum(views[k].shape[1] for k in others) == own.shape[1]:
            twins = others if np.allclose(totals[name], sum(totals[k] for k in others)) else twins
        classes = source.labels.get("labels", [])
        if own.shape[1] == len(set(classes)) and _is_column(own):  # the classes, one-hot
            same = len(set(zip(_as_labels(own), classes, strict=True))) == own.shape[1]
            twins = ["the labels"] if same and others else twins
        if twins:
            del views[name]
            warn(f"{source.origin}: {name!r} repeats {listing(twins)}, and is left out. {_UNDO}.")


def _take_presence(source: Loaded, kept: list[str]) -> None:
    """A matrix of 0 and 1 with a column for each view says which views each row has."""
    views = source.views
    called = {k for k in views if _is_mask(k) and k not in kept}
    narrow = {k: _dense(v) for k, v in views.items() if v.shape[1] < len(views) and k not in kept}
    binary = {k: v for k, v in narrow.items() if np.isin(v, (0, 1)).all()}
    marks = {k for k in binary if _family(k) not in map(_family, views.keys() - binary)}
    n_views = len(views) - len(marks | called)
    marks = {k for k in marks if n_views > 1 and binary[k].shape[1] in (1, n_views)}
    masks = [k for k in views if k in called or k in marks]
    source.views = {name: view for name, view in views.items() if name not in masks}
    for name in masks:
        filled = np.column_stack([_has_values(view) for view in source.views.values()])
        # It counts only where it fits the data: many files hold complete views and masks to try.
        readings = (binary[name] == 1, binary[name] == 0) if name in binary else ()
        fitting = [m for m in readings if m.shape == filled.shape and (m >= filled).all()]
        if used := fitting and not source.present:
            source.present = dict(zip(source.views, fitting[0].T, strict=True))
        fate = "used as the mask" if used else "left out"
        warn(f"{source.origin}: {name!r} seems to mark missing views, and is {fate}. {_UNDO}.")


def _members(choices: Iterable[object], variables: dict[str, Any]) -> list[str]:
    return [name for choice in choices for name in variables if choice in (name, _cell(name))]


def _cell(name: str) -> str:
    return re.sub(r"\{\d+\}$", "", name)


def _word(name: str) -> str:
    return squeeze(_cell(name).rpartition(".")[2])


def _is_mask(name: str) -> bool:
    return _word(name).endswith(("mask", "masks"))


def _family(name: str) -> str:
    """X1 and X2, or X{1} and X{2}, were meant as views alike."""
    return re.sub(r"\d+", "#", name)


def _dense(value: Any) -> np.ndarray:
    return value.toarray() if sparse.issparse(value) else value


def _has_values(matrix: Any) -> np.ndarray:
    return np.ravel((abs(matrix * 1.0) > 0).sum(axis=1)) > 0


def _is_column(value: Any) -> bool:
    """Whether an array is a vector, or a matrix with one mark in each row."""
    if value.ndim != 2 or min(value.shape) <= 1 or value.dtype.kind not in "biuf":
        return max(value.shape, default=0) == np.prod(value.shape) > 1
    return bool(((value != 0).sum(axis=1) == 1).all() and (value.sum(axis=1) == 1).all())


def _as_labels(value: Any) -> list[str]:
    dense = _dense(value)
    return as_texts(dense.argmax(axis=1) if dense.ndim == 2 and min(dense.shape) > 1 else dense)


def _is_view(name: str, value: Any) -> bool:
    if value.dtype.kind not in "biuf" or value.ndim < 2 or _word(name).endswith(_NOT_VIEWS):
        return False
    if min(value.shape) > 1:
        return not (_word(name) in LABEL_WORDS and _is_column(value))
    numbered = re.search(r"\{\d+\}$|^(x|view|fea|data|arr)_?\d+$", name.lower())
    return bool(numbered) and _is_column(value) and _word(name) not in LABEL_WORDS


def _as_rows(path: Path, name: str, value: Any) -> Any:
    """Each entry of a vector, or of a stack of images, becomes one row."""
    if value.dtype.kind not in "biuf" or value.ndim == 0 or 0 in value.shape:
        raise ValueError(f"{path}: {name!r} is no matrix of numbers: {value.dtype}, {value.shape}.")
    return value if value.ndim == 2 else value.reshape(len(value), -1)
