"""Several matrices that describe the same rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from .annotated import (
    Layer,
    holds_annotated,
    is_annotated,
    pair_cells,
    read_modalities,
    read_object,
    read_obs_column,
)
from .frames import as_pandas, row_names_of
from .labels import read_batches
from .matrices import Matrix, as_view, is_table, read_rows, take_rows


class Views:
    """Several matrices over the same rows, indexed by row so that splitters work.

    Parameters
    ----------
    views : dict or sequence of matrices, one matrix, AnnData, MuData or Views
        A matrix is an array, a memory map, a sparse matrix, a DataFrame, or an array of Dask,
        Zarr or h5py. A dict names the views. pandas DataFrames are aligned by their row index.
        A MuData object or a dict of AnnData gives one view per modality: cells are paired by
        name, and a cell that a modality lacks has that view missing. A view may hold text, if a
        ``PerView`` step turns it into numbers before it reaches an estimator.
    row_names : sequence of str, optional
        By default the DataFrames' index, unless it is just 0, 1, 2, ...
    mask : array-like of bool of shape (n_rows, n_views), optional
        True where the row has the view. An all-NaN row in a view also marks it as missing.
    batch : array-like of shape (n_rows,) or str, optional
        Each row's donor, site or seller, whose effect ``CMHHC`` keeps out of the tree, or the
        name of the ``obs`` column that holds it. None, NaN and "" mean that it is not known.
    layer : str, list of str or dict, optional
        What to read from an AnnData in place of ``X``: the name of a layer or of an ``obsm``
        entry, or "raw". One name serves every modality, and a dict gives one per view. A list
        makes several views of a single AnnData. A fitted model reads new AnnData in the same way.

    Attributes
    ----------
    arrays : tuple of matrices
    view_names : tuple of str
    row_names : tuple of str or None
    feature_names : tuple
        Per view, its column names, or None.
    mask : ndarray of shape (n_rows, n_views) or None
    batch : ndarray of shape (n_rows,) or None
        Each row's batch as text, or None for a row whose batch is not known.

    Examples
    --------
    >>> views = Views({"rna": np.ones((5, 3)), "protein": np.ones((5, 2))})
    >>> views[:4]
    Views(4 rows; rna: 3, protein: 2)
    >>> views["protein"].shape
    (5, 2)
    >>> Views(views, batch=["a", "a", "b", "b", None])[2:].batch
    array(['b', 'b', None], dtype=object)
    """

    view_names: tuple[str, ...]
    arrays: tuple[Matrix, ...]
    feature_names: tuple[tuple[str, ...] | None, ...]
    row_names: tuple[str, ...] | None
    mask: np.ndarray | None = None
    batch: np.ndarray | None = None
    # If the views came from AnnData, the layer and the batch column that were asked for.
    _selection: dict[str, Any] | None = None
    # If they came from one table, how much a row says in each, from 0 to 1, by view name.
    _priors: Mapping[str, float] = {}

    def __init__(
        self,
        views: Any,
        *,
        row_names: Sequence[str] | None = None,
        mask: ArrayLike | None = None,
        batch: Any = None,
        layer: Layer = None,
    ) -> None:
        column = batch if isinstance(batch, str) else None
        source = views if isinstance(views, Views) or is_annotated(views) else _name_views(views)
        if holds_annotated(source):
            self._read_annotated(source, layer)
            self._selection = {"layer": layer, "batch": column}
            if column is not None:
                batch = read_obs_column(source, column, self.row_names or ())
                if batch is None:
                    raise ValueError(f"batch={column!r} is not a column of obs.")
        elif layer is not None or column is not None:
            raise ValueError(
                "layer=, and batch= as the name of a column, need AnnData or MuData. Give other "
                "views one batch label per row, or name the column in TableViews(batch=)."
            )
        elif isinstance(source, Views):
            vars(self).update(vars(source))
        else:
            self._read_matrices(source)
        counts = dict(zip(self.view_names, (a.shape[0] for a in self.arrays), strict=True))
        if len(set(counts.values())) > 1:
            listing = ", ".join(f"{name!r} has {count}" for name, count in counts.items())
            raise ValueError(f"All views need the same number of rows, but {listing}.")
        if row_names is not None:
            self.row_names = tuple(map(str, row_names))
            if len(self.row_names) != len(self):
                raise ValueError(
                    f"row_names has {len(self.row_names)} entries for {len(self)} rows."
                )
        if mask is not None:
            given = _checked_mask(mask, (len(self), len(self.arrays)))
            self.mask = given if self.mask is None else given & self.mask
        if batch is not None:
            self.batch = read_batches(batch, len(self), self.row_names)

    def _read_matrices(self, named: dict[str, Any]) -> None:
        named, self.row_names = _align_frames(named)
        named = {name: as_pandas(view) for name, view in named.items()}
        self.view_names = tuple(named)
        self.arrays = tuple(as_view(view, f"view {name!r}") for name, view in named.items())
        self.feature_names = tuple(map(_column_names, named.values()))

    def _read_annotated(self, source: Any, layer: Layer) -> None:
        if is_annotated(source):
            modalities, cells = read_object(source, layer)
        else:
            modalities, cells = read_modalities(source, layer), None
        cells, rows = pair_cells(modalities, cells)
        arrays, columns, present = [], [], np.ones((len(cells), len(modalities)), bool)
        for view, (name, modality) in enumerate(modalities.items()):
            values = as_pandas(modality.values)
            matrix = as_view(values, f"view {name!r}")
            if (order := rows[name]) is not None:
                matrix, present[:, view] = take_rows(matrix, order), order >= 0
            arrays.append(matrix)
            columns.append(modality.features or _column_names(values))
        self.view_names, self.arrays = tuple(modalities), tuple(arrays)
        self.feature_names, self.row_names = tuple(columns), tuple(map(str, cells))
        self.mask = None if present.all() else present

    @property
    def view_sizes(self) -> tuple[int, ...]:
        """The number of columns in each view."""
        return tuple(int(array.shape[1]) if array.ndim == 2 else 1 for array in self.arrays)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows, and of columns in all views together."""
        return len(self), sum(self.view_sizes)

    def __len__(self) -> int:
        return int(self.arrays[0].shape[0])

    def __contains__(self, name: object) -> bool:
        return name in self.view_names

    def __getitem__(self, key: Any) -> Any:
        """Return the view of that name, or the given rows of every view."""
        if isinstance(key, str):
            if key not in self.view_names:
                raise KeyError(f"No view {key!r}; the views are {list(self.view_names)}.")
            return self.arrays[self.view_names.index(key)]
        if isinstance(key, tuple):
            if len(key) != 2 or not (key[1] is Ellipsis or _is_whole_slice(key[1])):
                raise IndexError("Views are indexed by row, or by the name of a view.")
            key = key[0]
        rows = key if isinstance(key, slice) else np.atleast_1d(np.arange(len(self))[key])
        names = self.row_names
        if names is not None:
            names = names[rows] if isinstance(rows, slice) else tuple(names[row] for row in rows)
        return replace_views(
            self,
            arrays=tuple(a.iloc[rows] if is_table(a) else a[rows] for a in self.arrays),
            row_names=names,
            mask=None if self.mask is None else self.mask[rows],
            batch=None if self.batch is None else self.batch[rows],
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        raise TypeError(
            "Views cannot become one array, because that would fuse the views. In a Pipeline, "
            "wrap the step in skhier.preprocessing.PerView; for the matrices, use views.arrays."
        )

    def __repr__(self) -> str:
        sizes = zip(self.view_names, self.view_sizes, strict=True)
        return f"Views({len(self)} rows; {', '.join(f'{name}: {size}' for name, size in sizes)})"


def replace_views(views: Views, **fields: Any) -> Views:
    """Return an unchecked copy with other attributes, another ``selection`` or other ``priors``."""
    changed = copy(views)
    for name, value in fields.items():
        setattr(changed, f"_{name}" if name in ("selection", "priors") else name, value)
    return changed


def read_view(views: Views, view: int, rows: slice | np.ndarray) -> Matrix:
    """Return a float64 copy of some rows of one view, with zeros where the view is missing."""
    block = read_rows(views.arrays[view], rows)
    if views.mask is not None:
        missing = ~views.mask[rows, view]
        if sparse.issparse(block):
            block.data[np.repeat(missing, np.diff(block.indptr))] = 0.0
        else:
            block[missing] = 0.0
    return block


def pick_views(views: Views, chosen: Sequence[int]) -> Views:
    """Return the views at those positions, with their part of the mask."""
    return replace_views(
        views,
        view_names=tuple(views.view_names[view] for view in chosen),
        arrays=tuple(views.arrays[view] for view in chosen),
        feature_names=tuple(views.feature_names[view] for view in chosen),
        mask=None if views.mask is None else views.mask[:, list(chosen)],
    )


def priors_of(views: Views) -> np.ndarray:
    """Return what each view should count for before its values are seen. The most is 1."""
    priors = np.array([views._priors.get(name, 1.0) for name in views.view_names])
    return priors / priors.max()


def presence_of(views: Views) -> np.ndarray:
    """Return a new (n_rows, n_views) mask, also where no view is missing."""
    if views.mask is None:
        return np.ones((len(views), len(views.arrays)), bool)
    return views.mask.copy()


def selection_of(views: Views) -> dict[str, Any] | None:
    """Return the layer and the batch column with which the views were read from AnnData."""
    return views._selection


def default_view_names(n_views: int) -> tuple[str, ...]:
    """The names of views that were given none."""
    return tuple(f"view_{position}" for position in range(n_views))


def _name_views(views: Any) -> dict[str, Any]:
    if hasattr(views, "shape"):  # asked first, because a DOK matrix is also a dict
        views = [views]
    if isinstance(views, Mapping):
        named = {str(name): view for name, view in views.items()}
    elif isinstance(views, list | tuple):
        named = dict(zip(default_view_names(len(views)), views, strict=True))
    else:
        raise TypeError(f"views must be a list or dict of matrices; got {type(views).__name__}.")
    if not named:
        raise ValueError("There are no views: give at least one matrix.")
    return named


def _align_frames(named: dict[str, Any]) -> tuple[dict[str, Any], tuple[str, ...] | None]:
    """Put DataFrames in the first one's row order, and return its index if that names rows."""
    frames = {name: view for name, view in named.items() if is_table(view)}
    if not frames:
        return named, None
    first, index = next((name, frame.index) for name, frame in frames.items())
    aligned = dict(named)
    for name, frame in frames.items():
        if frame.index.equals(index):
            continue
        if not (index.is_unique and frame.index.is_unique):
            repeats, owner = (frame.index, name) if index.is_unique else (index, first)
            raise ValueError(
                f"Views {first!r} and {name!r} have different row indexes and cannot be aligned "
                f"by name: {repeats[repeats.duplicated()].tolist()[0]!r} repeats in {owner!r}."
            )
        for has, lacks in ((first, name), (name, first)):
            unmatched = frames[has].index.difference(frames[lacks].index, sort=False)
            if len(unmatched):
                raise ValueError(
                    f"Row {unmatched.tolist()[0]!r} is in view {has!r} but not in view {lacks!r}. "
                    "If it lacks that view, reindex the DataFrame so that its row is all NaN."
                )
        if len(frames) < len(named):
            raise ValueError(
                f"Views {first!r} and {name!r} list their rows in different orders, so the order "
                "of the views without an index is unknown. Sort the DataFrames alike."
            )
        aligned[name] = frame.reindex(index)
    return aligned, row_names_of(index)


def _column_names(view: Any) -> tuple[str, ...] | None:
    if isinstance(view, pd.DataFrame) and all(isinstance(column, str) for column in view.columns):
        return tuple(view.columns)
    return None


def _checked_mask(mask: ArrayLike, shape: tuple[int, int]) -> np.ndarray:
    given = np.asarray(mask)
    if given.shape != shape or not np.isin(given, (0, 1)).all():
        raise ValueError(
            f"mask must be True or False for each row and view, shape {shape}; "
            f"got {given.dtype} of shape {given.shape}."
        )
    return given.astype(bool)


def _is_whole_slice(key: Any) -> bool:
    return isinstance(key, slice) and key == slice(None)
