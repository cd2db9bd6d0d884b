"""From files to ``Views``."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from .._input.matrices import Matrix, as_matrix, is_table, take_rows
from .._input.pairing import pair_views
from .._input.views import Views
from ._align import align
from ._annotated import read_annotated
from ._arrays import read_arrays
from ._labels import merge_labels, read_label_file
from ._messages import listing, warn
from ._names import clean, first_repeat
from ._paths import ARRAYS, CELLS, TENX, FilePath, check_file, suffix
from ._source import Loaded, Request, as_title
from ._tables import read_tables
from ._tenx import read_tenx

_READERS: dict[str, Any] = dict.fromkeys(ARRAYS, read_arrays) | dict.fromkeys(CELLS, read_annotated)
_READERS |= dict.fromkeys(TENX, read_tenx)
Given = FilePath | Literal[False] | None


class LoadedViews(NamedTuple):
    """What :func:`load_views` returns."""

    views: Views
    target: np.ndarray | None
    names: tuple[str, ...] | None


def load_views(
    *paths: FilePath,
    labels: Given = None,
    batch: FilePath | None = None,
    row_names: str | Literal[False] | None = None,
    drop: str | Sequence[str] = (),
    keep: str | Sequence[str] = (),
    select: str | Sequence[str] = (),
    layer: str | Mapping[str, str] | None = None,
    header: bool | None = None,
    skip_lines: Iterable[int] | None = None,
    transpose: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> LoadedViews:
    """Read one file per view, or one file that holds them all.

    Rows are matched by name, and one that a file lacks is marked in ``views.mask``. Whatever is
    left out or open to doubt gives a warning. :doc:`/files` has the formats and the rules.

    Parameters
    ----------
    *paths : path
        Delimited text, Excel, Parquet, NumPy, Matrix Market, MATLAB, AnnData, MuData or 10x.
    labels, batch : str, path or False, optional
        The column, variable, file or ``"FILE:COLUMN"`` with the true classes, and with each row's
        donor or site. Labels are looked for under names like ``class``, unless they are False.
    row_names : str or False, optional
        The column or variable that names the rows. False looks for none, and pairs by position.
    drop, keep : str or sequence of str, optional
        Columns or variables to leave out, and to use though they look like no features.
    select : str or sequence of str, optional
        The sheets, variables, modalities, samples, layers or embeddings to use.
    layer : str or dict, optional
        The layer or ``obsm`` entry to read in place of ``X``, or one for each of some views.
    header, transpose : bool, optional
        Whether tables have a row of column names, and whether the objects are the columns.
    skip_lines : sequence of int, optional
        The lines to leave out, from 1. No other line below the header is then skipped.
    decimal, encoding : str, optional
        The decimal mark, and the encoding of text that is neither Unicode nor Western European.

    Returns
    -------
    views : Views
    target : ndarray of shape (n_rows,) or None
        Integers if every label is one. Else strings, with ``""`` for a row that has none.
    names : tuple of str or None

    Examples
    --------
    >>> from tempfile import mkdtemp
    >>> _ = (path := Path(mkdtemp(), "a.csv")).write_text("id;x;y\\nowl;1,0;bird\\ncod;0,9;fish")
    >>> views, target, names = load_views(path)
    >>> names, target.tolist(), views["a"].tolist()
    (('owl', 'cod'), ['bird', 'fish'], [[1.0], [0.9]])
    """
    choices = header, skip_lines, encoding, row_names, drop, keep, select, layer, transpose, decimal
    views, found = read_files(paths, Request(*choices), {"labels": labels, "batch": batch or False})
    return LoadedViews(views, found.get("labels"), views.row_names)


def read_files(
    paths: Sequence[FilePath], request: Request, roles: Mapping[str, Given]
) -> tuple[Views, dict[str, np.ndarray]]:
    """Return the views, and for each role that is not False its column, if one is found."""
    if not (files := [check_file(path) for path in paths]):
        raise ValueError("Give at least one file.")
    if (repeat := first_repeat([str(file.resolve()) for file in files])) is not None:
        raise ValueError(f"{repeat} is given twice.")
    places = {role: split_labels(given) for role, given in roles.items() if given is not False}
    # A column of one of the files is read with the views, which must leave it out.
    own = {role: title for role, (f, title) in places.items() if not f or (f in files and title)}
    request = replace(request, wanted=({"labels": None} if "labels" in places else {}) | own)
    by_file = {file: _READERS.get(suffix(file), read_tables)(file, request) for file in files}
    sources = [source for file in files for source in by_file[file]]
    _check_request(request, sources, files)
    views, columns = _assemble([source for source in sources if source.views]), {}

    rows = views.row_names, len(views)
    for role, (file, title) in places.items():
        if file and role not in own:
            plain = Request(encoding=request.encoding)
            columns[role] = read_label_file(file, role, title, *rows, plain)
        elif (found := merge_labels(by_file[file] if file else sources, role, *rows)) is not None:
            columns[role] = found
        elif title:
            raise ValueError(f"{role}: {title!r} does not hold one value for each row.")
    if "batch" in columns:
        views = Views(views, batch=columns["batch"])
    if views.mask is not None and not (kept := views.mask.any(axis=1)).all():
        warn(f"Left out, with no value in any view: {_describe_rows(views, ~kept)}.")
        return views[kept], {role: column[kept] for role, column in columns.items()}
    return views, columns


def split_labels(labels: Given) -> tuple[Path | None, str | None]:
    """Tell a file, ``FILE:COLUMN`` and a column apart, and return the file and the column."""
    if isinstance(labels, os.PathLike):
        return check_file(labels), None
    text = labels if isinstance(labels, str) else ""
    for colon in [len(text), *(i for i, character in enumerate(text) if character == ":")]:
        if Path(text[:colon]).suffix and os.path.isfile(os.path.expanduser(text[:colon])):
            return check_file(text[:colon]), clean(text[colon + 1 :]) or None
    return None, as_title("labels", labels) or None


def _check_request(request: Request, sources: list[Loaded], files: list[Path]) -> None:
    offered = dict.fromkeys(name for source in sources for name in source.offered)
    asked: list[tuple[str, Any]] = [*request.wanted.items(), ("row_names", request.row_names)]
    asked += [(key, name) for key in ("drop", "keep", "select") for name in getattr(request, key)]
    asked += [("layer", view) for view in request.layer or () if not isinstance(request.layer, str)]
    for option, name in asked:
        if isinstance(name, str) and name not in offered:
            noun = "file, column or variable" if option in request.wanted else "column or part"
            only = listing(list(offered), 12)
            raise ValueError(f"{option}: there is no {noun} {name!r}, only {only}.")
    if request.layer and not any(suffix(file) in CELLS for file in files):
        raise ValueError("layer= needs an .h5ad or .h5mu file.")
    if not any(source.views for source in sources):
        raise ValueError(f"{files[0]} has no column of numbers to use as a feature.")


def _assemble(sources: list[Loaded]) -> Views:
    """Put the rows of every view in one order. Those that it lacks are NaN, or empty if sparse."""
    names, matrices, features, present = align(sources), dict[str, Matrix](), [], []
    for source in sources:
        own = None if source.names in (None, names) else pd.Index(source.names)
        rows = None if own is None else pair_views({"": own}, pd.Index(names), partial=True)[1][""]
        if source.doubt:
            warn(source.doubt)
        for title, view in source.views.items():
            view = view if is_table(view) else as_matrix(view, f"{title!r} in {source.origin}")
            present.append(_has_values(view) & source.present.get(title, True))
            if rows is not None:
                view, present[-1] = take_rows(view, rows), present[-1][rows] & (rows >= 0)
                if rows.min() < 0 and isinstance(view, np.ndarray):
                    view = np.where(rows[:, None] < 0, np.float32("nan"), view)
            spellings = (f"{title}_{k}" if k > 1 else title for k in range(1, len(matrices) + 2))
            matrices[next(name for name in spellings if name not in matrices)] = view
            features.append(tuple(source.feature_names.get(title) or ()) or None)
    mask = np.column_stack(present)
    views = Views(matrices, row_names=names, mask=None if mask.all() else mask)
    views.arrays, views.feature_names = tuple(matrices.values()), tuple(features)
    for name, lacking in zip(matrices, ~mask.T & mask.any(axis=1), strict=True):
        if lacking.any():
            described = _describe_rows(views, lacking)
            warn(f"View {name!r} is missing for {described}. The other views will place them.")
    return views


def _has_values(view: Matrix) -> np.ndarray:
    if not isinstance(view, np.ndarray) or view.dtype.kind != "f":
        return np.ones(view.shape[0], bool)
    present = ~np.isnan(view[:, 0])  # most of a mapped file need not be read
    present[~present] = ~np.isnan(view[~present]).all(axis=1)
    return present


def _describe_rows(views: Views, chosen: Any) -> str:
    rows = np.flatnonzero(chosen).tolist()
    names = rows if views.row_names is None else [views.row_names[row] for row in rows]
    return f"{len(rows)} of {len(views)} rows ({listing(names, 4)})"
