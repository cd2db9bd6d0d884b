"""From files to ``Views``."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from .._input.matrices import Matrix, as_matrix, row_blocks
from .._input.parameters import check_option
from .._input.views import Views
from ._align import Alignment, align, spread
from ._annotated import read_annotated
from ._arrays import read_arrays
from ._files import ANNOTATED_SUFFIXES, ARRAY_SUFFIXES, FilePath, check_file
from ._labels import load_labels, merge_labels
from ._messages import listing, warn
from ._names import clean, first_repeat
from ._source import Request, Source
from ._tables import read_tables


class LoadedViews(NamedTuple):
    """What :func:`load_views` returns."""

    views: Views
    target: np.ndarray | None
    names: tuple[str, ...] | None


def load_views(
    *paths: FilePath,
    labels: FilePath | Literal[False] | None = None,
    row_names: str | Literal[False] | None = None,
    drop: str | Sequence[str] = (),
    select: str | Sequence[str] = (),
    header: bool | None = None,
    transpose: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> LoadedViews:
    """Read one file per view, or one file that holds them all.

    Rows are matched across files by name. A row that a file lacks is kept, and marked in
    ``views.mask``. Whatever is left out or open to doubt gives a warning; what was understood
    goes to the logger ``skhier.io`` at level INFO. Nothing is ever unpickled.

    Parameters
    ----------
    *paths : path
        CSV, TSV or other delimited text (also gzipped), ``.xlsx``, ``.npy``, ``.npz``,
        ``.mat``, ``.h5ad`` or ``.h5mu``.
    labels : str, path or False, optional
        The column, variable or file with known classes, which stay out of the features. By
        default one with a name like ``label`` or ``class``. False looks for none.
    row_names : str or False, optional
        The column or variable that names the rows. By default it is looked for. With False,
        rows are paired by position and a column of numeric ids is a feature.
    drop : str or sequence of str, optional
        Columns or variables to leave out. Without a header, columns are called ``column_1``,
        ``column_2`` and so on.
    select : str or sequence of str, optional
        The sheets, variables, modalities, layers or embeddings to use. By default every sheet
        or matrix, and ``X`` of every modality.
    header : bool, optional
        Whether tables have a row of column names. By default this is found out for each.
    transpose : bool, optional
        Whether the objects are the columns. By default they are the rows, unless the shapes in
        a file of several arrays show otherwise. AnnData is never transposed.
    decimal : {".", ","}, optional
        The decimal mark, for tables whose numbers do not prove it.
    encoding : str, optional
        Of text files that are neither Unicode nor Western European.

    Returns
    -------
    views : Views
        Ready for ``fit``, with the names of the views, rows and features.
    target : ndarray of shape (n_rows,) or None
        Integers if every label is one. Else strings, with ``""`` for a row that has none.
    names : tuple of str or None
        The row names.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     size, diet = pathlib.Path(folder, "size.csv"), pathlib.Path(folder, "diet.csv")
    ...     _ = size.write_text("name,mass,length,class\\nowl,1.2,40,bird\\ncod,9.5,90,fish\\n")
    ...     _ = diet.write_text("name;meat\\ncod;0,9\\nowl;1,0\\n")
    ...     views, target, names = load_views(size, diet)
    >>> views
    Views(2 rows; size: 2, diet: 1)
    >>> names, target.tolist(), views["diet"].tolist()
    (('owl', 'cod'), ['bird', 'fish'], [[1.0], [0.9]])
    """
    files = _check_files(paths)
    if decimal is not None:
        check_option("decimal", decimal, (".", ","))
    label_file, label_column = split_labels(labels)
    request = Request(
        labels=label_column if label_file is None or label_file in files else None,
        row_names=clean(row_names) if isinstance(row_names, str) else _flag("row_names", row_names),
        drop=_as_names(drop),
        select=_as_names(select),
        header=header,
        transpose=transpose,
        decimal=decimal,
        encoding=encoding,
    )
    sources = [source for file in files for source in _read(file, request)]
    _check_request(request, sources, files)
    featured = [source for source in sources if source.views]
    alignment = align(featured)
    for doubt in (doubt for source in featured for doubt in source.doubts):
        warn(doubt)

    views = _assemble(featured, alignment)
    if label_file is None:
        labelled = [source for source in sources if source.labels]
        target = merge_labels(labelled, alignment.names, alignment.n_rows)
    else:
        rows = alignment.names or alignment.n_rows
        target = load_labels(label_file, rows, column=label_column or None, encoding=encoding)
    if views.mask is not None and not (kept := views.mask.sum(axis=1) > 0).all():
        warn(f"Left out, with no value in any view: {_describe_rows(views, ~kept)}.")
        views, target = views[kept], None if target is None else target[kept]
    return LoadedViews(views, target, views.row_names)


def split_labels(
    labels: FilePath | Literal[False] | None,
) -> tuple[Path | None, str | Literal[False] | None]:
    """Tell a file, ``FILE:COLUMN`` and a column apart, and return the file and the column."""
    if isinstance(labels, os.PathLike):
        return check_file(labels), None
    if not isinstance(labels, str):
        return None, _flag("labels", labels)
    for colon in [len(labels), *(i for i, character in enumerate(labels) if character == ":")]:
        file = Path(labels[:colon])
        if file.suffix and os.path.isfile(os.path.expanduser(file)):
            return check_file(file), clean(labels[colon + 1 :]) or None
    return None, clean(labels)


def _flag(name: str, value: object) -> Literal[False] | None:
    if value is None:
        return None
    if value is False:
        return False
    raise TypeError(f"{name} takes a name, such as 'column_1' for the first; got {value!r}.")


def _as_names(names: str | Sequence[str]) -> list[str]:
    return [clean(name) for name in ([names] if isinstance(names, str) else names)]


def _check_files(paths: Sequence[FilePath]) -> list[Path]:
    if not paths:
        raise ValueError("Give at least one file.")
    files = [check_file(path) for path in paths]
    if (repeat := first_repeat(str(file.resolve()) for file in files)) is not None:
        raise ValueError(f"{repeat} is given twice.")
    return files


def _read(file: Path, request: Request) -> list[Source]:
    if file.suffix.lower() in ARRAY_SUFFIXES:
        return [read_arrays(file, request)]
    if file.suffix.lower() in ANNOTATED_SUFFIXES:
        return read_annotated(file, request)
    sources = read_tables(file, request)
    if not any(source.views or source.labels for source in sources):
        raise ValueError(f"{file} has no column of numbers to use as a feature.")
    return sources


def _check_request(request: Request, sources: list[Source], files: list[Path]) -> None:
    offered = list(dict.fromkeys(name for source in sources for name in source.offered))
    asked = [("labels", request.labels), ("row_names", request.row_names)]
    asked += [("drop", name) for name in request.drop] + [("select", n) for n in request.select]
    for option, name in asked:
        if isinstance(name, str) and name not in offered:
            noun = "file, column or variable" if option == "labels" else "column or part"
            raise ValueError(f"{option}: there is no {noun} {name!r}, only {listing(offered, 12)}.")
    if request.labels and not any(source.labels for source in sources):
        raise ValueError(f"labels: {request.labels!r} does not hold one class for each row.")
    if not any(source.views for source in sources):
        raise ValueError(f"{files[0]} has no column of numbers to use as a feature.")


def _assemble(sources: list[Source], alignment: Alignment) -> Views:
    matrices, features, present = {}, [], []
    for source, places in zip(sources, alignment.places, strict=True):
        for title, stored in source.views.items():
            name, copy = title, 1
            while name in matrices:
                copy += 1
                name = f"{title}_{copy}"
            matrix = as_matrix(stored, f"{title!r} in {source.origin}")
            matrices[name] = spread(matrix, places, alignment.n_rows)
            features.append(tuple(source.feature_names.get(title, ())) or None)
            present.append(np.zeros(alignment.n_rows, bool))
            present[-1][places] = _has_values(matrix)
    mask = np.column_stack(present)
    views = Views(matrices, row_names=alignment.names, mask=None if mask.all() else mask)
    for name, lacking in zip(matrices, ~mask.T & mask.any(axis=1), strict=True):
        if lacking.any():
            warn(
                f"View {name!r} is missing for {_describe_rows(views, lacking)}. The other views "
                "will place them."
            )
    return views._replace(feature_names=tuple(features))


def _has_values(matrix: Matrix) -> np.ndarray | bool:
    if sparse.issparse(matrix) or matrix.dtype.kind != "f" or not matrix.shape[0]:
        return True
    return np.concatenate([~np.isnan(matrix[rows]).all(axis=1) for rows in row_blocks(matrix)])


def _describe_rows(views: Views, chosen: np.ndarray) -> str:
    rows = np.flatnonzero(chosen).tolist()
    names = rows if views.row_names is None else [views.row_names[row] for row in rows]
    return f"{len(rows)} of {len(views)} rows ({listing(names, 4)})"
