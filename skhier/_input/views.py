"""Several matrices that describe the same rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from types import EllipsisType
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .annotated import (
    Layer,
    holds_annotated,
    is_annotated,
    read_modalities,
    read_object,
    read_obs_column,
)
from .frames import only_counts
from .labels import read_batches
from .matrices import Matrix, as_view, is_table, read_rows, take_rows
from .pairing import RowKeys, pair_rows, pair_views


class Column(NamedTuple):
    """A column of the table from which views were made, as a person reads it."""

    kind: str  # "text", "category", "options", "number" or "date"
    view: str
    values: np.ndarray  # text or None, tuples of options, floats or datetime64
    unit: str = ""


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
        Each row's donor, site or seller, whose effect the estimators keep out of the tree, or the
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
    _kinds: Mapping[str, str] = {}  # what a view holds, where that is known and needs no guess
    _columns: Mapping[str, Column] = {}
    _absent: Mapping[str, np.ndarray] = {}  # of new rows, the fitted columns that they lack
    _numbers: np.ndarray | None = None  # the frames' index, if it only counts the rows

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
        if not holds_annotated(source) and (layer is not None or column is not None):
            raise ValueError(
                "layer=, and batch= as the name of a column, need AnnData or MuData. Give other "
                "views one batch label per row, or name the column in TableViews(batch=)."
            )
        if isinstance(source, Views):
            vars(self).update(vars(source))
        else:
            self._read(source, layer, column)
        self._check_lengths()
        if row_names is not None:
            self.row_names = _checked_names(row_names, len(self))
        if is_table(mask):
            mask = pair_rows(_in_order_of_views(mask, self), len(self), row_keys(self), "mask")
        if mask is not None:
            self.mask = _checked_mask(mask, (len(self), len(self.arrays))) & presence_of(self)
        if batch is not None and column is None:
            self.batch = read_batches(batch, len(self), row_keys(self))

    def _read(self, source: Any, layer: Layer, batch: str | None) -> None:
        """Take each view's matrix and names from any source, and pair the rows."""
        annotated = holds_annotated(source)
        if is_annotated(source):
            parts, order = read_object(source, layer)
        else:
            parts, order = read_modalities(source, layer), None
        order, moved = pair_views(
            {n: part.cells for n, part in parts.items()}, order, partial=annotated
        )
        arrays = {name: as_view(part.values, f"view {name!r}") for name, part in parts.items()}
        arrays |= {name: take_rows(arrays[name], rows) for name, rows in moved.items()}
        self.view_names, self.arrays, self.row_names = tuple(parts), tuple(arrays.values()), None
        self.feature_names = tuple(part.features for part in parts.values())
        if order is None:
            return
        if any(rows.min() < 0 for rows in moved.values()):
            self.mask = np.column_stack([moved.get(n, np.zeros(len(order))) >= 0 for n in parts])
        if not annotated and only_counts(order):
            self._numbers = np.arange(len(order))
        else:
            self.row_names = tuple(map(str, order))
        if annotated:
            self._selection = {"layer": layer, "batch": batch}
        if batch is not None:
            if (labels := read_obs_column(source, batch, self.row_names or ())) is None:
                raise ValueError(f"batch={batch!r} is not a column of obs.")
            self.batch = read_batches(labels.to_numpy(), len(order), None)

    def _check_lengths(self) -> None:
        lengths = {name: self[name].shape[0] for name in self.view_names}
        if len(set(lengths.values())) > 1:
            listing = ", ".join(f"{name!r} has {length}" for name, length in lengths.items())
            raise ValueError(f"All views need the same number of rows, but {listing}.")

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
        match key:  # scikit-learn's splitters ask for X[rows, ...]
            case tuple((rows, EllipsisType() | slice(start=None, stop=None, step=None))):
                key = rows
            case tuple():
                raise IndexError("Views are indexed by row, or by the name of a view.")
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
            numbers=None if self._numbers is None else self._numbers[rows],
            columns={name: c._replace(values=c.values[rows]) for name, c in self._columns.items()},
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
    """Return an unchecked copy with other attributes. Private ones go without the underscore."""
    changed = copy(views)
    for name, value in fields.items():
        setattr(changed, f"_{name}" if hasattr(Views, f"_{name}") else name, value)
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


def select_rows(views: Views, rows: np.ndarray) -> Views:
    """Return these distinct, sorted rows, without a copy if they are all."""
    return views if len(rows) == len(views) else views[rows]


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


def row_keys(views: Views) -> RowKeys:
    """Return what ``pair_rows`` needs to match labels, texts or coordinates to these rows."""
    return RowKeys(views.row_names, views._numbers)


def kind_of(views: Views, view: int) -> str | None:
    """Return what a view holds, if the step that made it said so."""
    return views._kinds.get(views.view_names[view])


def columns_of(views: Views) -> dict[str, Column]:
    """Return the original columns behind these views, if they came from a table."""
    return {name: column for name, column in views._columns.items() if column.view in views}


def absent_of(views: Views, view: int) -> np.ndarray | None:
    """Return which of a view's fitted columns these rows lack, or None. Those columns hold 0."""
    return views._absent.get(views.view_names[view])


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


def _checked_names(row_names: Sequence[str], n_rows: int) -> tuple[str, ...]:
    names = tuple(map(str, row_names))
    if len(names) != n_rows:
        raise ValueError(f"row_names has {len(names)} entries for {n_rows} rows.")
    return names


def _in_order_of_views(mask: Any, views: Views) -> Any:
    is_named = set(getattr(mask, "columns", ())) == set(views.view_names)
    return mask[list(views.view_names)] if is_named else mask


def _checked_mask(mask: ArrayLike, shape: tuple[int, int]) -> np.ndarray:
    given = np.asarray(mask)
    if given.shape != shape or not np.isin(given, (0, 1)).all():
        raise ValueError(
            f"mask must be True or False for each row and view, shape {shape}; "
            f"got {given.dtype} of shape {given.shape}."
        )
    return given.astype(bool)
