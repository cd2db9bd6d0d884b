"""Transform each view on its own."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import TransformerMixin, clone
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._input.blocks import run_blocks
from .._input.gate import as_views, find_present_rows
from .._input.lazy import block_edges, compute_rows, is_dask
from .._input.matrices import Matrix, as_matrix, as_view, is_table, take_rows, values_per_row
from .._input.schema import conform_views
from .._input.views import Views, default_view_names, pick_views, replace_views, selection_of
from .._saving.migrations import VersionedEstimator

# Of a Dask view, a transformer is fitted on this many values, and a result of this many is
# brought into memory. More gives a closer fit and fewer passes, and takes more memory.
_MOST_VALUES = 2**26


class PerView(TransformerMixin, VersionedEstimator):
    """Apply a transformer to each view separately, and keep the views apart.

    Row names, view names, batches and missing views carry through, and so do feature names
    where the transformer gives them. A transformer sees only the rows that have its view, stray
    NaN included, so it may be an imputer. It never sees ``y``. A view that holds text or dates
    reaches it as pandas: a Series if it was one-dimensional, and otherwise a DataFrame.

    Of a Dask, Zarr or backed view, a transformer is fitted on a fixed sample of at most 2^26
    values, and applied block by block. A result that is larger than that stays a Dask array.

    Parameters
    ----------
    transformer : transformer, or dict or list of transformers
        One transformer is cloned for every view. A dict gives one per view name, and a list one
        per view in order; ``"passthrough"`` leaves a view as it is. A search reaches the
        parameters as ``transformer__n_components`` for a single transformer,
        ``rna__n_components`` for a dict, and ``view_0__n_components`` for a list.
    view_sizes : sequence of int, optional
        If ``X`` is one matrix, the number of columns in each view.

    Attributes
    ----------
    transformers_ : dict
        The fitted transformer of each view, by name.
    view_names_ : tuple of str
    view_sizes_ : tuple of int
    n_features_in_ : int

    Examples
    --------
    >>> from sklearn.decomposition import PCA
    >>> views = {"rna": np.eye(6), "protein": np.ones((6, 3))}
    >>> step = PerView({"rna": PCA(), "protein": "passthrough"})
    >>> step.set_params(rna__n_components=2).fit_transform(views)
    Views(6 rows; rna: 2, protein: 3)
    """

    # On the class, for pickles of earlier releases.
    _selection_: dict[str, Any] | None = None
    _names_out_: Mapping[str, tuple[str, ...] | None] = {}
    _templates_: Mapping[str, Any] = {}

    def __init__(self, transformer: Any, *, view_sizes: Sequence[int] | None = None) -> None:
        self.transformer = transformer
        self.view_sizes = view_sizes

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit each view's transformer.

        Parameters
        ----------
        X : Views, list or dict of matrices, AnnData, MuData, DataFrame or matrix
        y : ignored
        """
        views = as_views(X, self.view_sizes)
        fitted, templates, sizes_out, names_out = {}, {}, [], {}
        for view, (name, step) in enumerate(self._assign(views.view_names).items()):
            present = _find_present(pick_views(views, [view]))
            if not present.any():
                raise ValueError(f"No row has the view {name!r}, so there is nothing to fit.")
            if step == "passthrough":
                fitted[name] = step
                sizes_out.append(views.view_sizes[view])
                continue
            rows = _training_rows(views.arrays[view], present)
            if is_table(rows) and rows.shape[1:] == (1,) and _reads_documents(step):
                rows = rows.iloc[:, 0]
            try:
                fitted[name] = clone(step).fit(rows)
                # New rows may all lack this view, and then nothing else tells its new width.
                sizes_out.append(_apply(fitted[name], rows[:2].copy(), name).shape[1])
            except Exception as error:
                error.add_note(f"PerView was fitting the view {name!r}.")
                raise
            if is_table(rows):
                templates[name] = rows.iloc[:0]
            if is_table(rows) or views.feature_names[view]:
                names_out[name] = _names_out(fitted[name], views.feature_names[view], sizes_out[-1])
        self.__dict__.update(
            transformers_=fitted,
            view_names_=views.view_names,
            view_sizes_=views.view_sizes,
            n_features_in_=views.shape[1],
            _selection_=selection_of(views),
            _column_names_=views.feature_names,
            _sizes_out_=tuple(sizes_out),
            _names_out_=names_out,
            _templates_=templates,
        )
        return self

    def transform(self, X: Any) -> Views:
        """Transform each view.

        Parameters
        ----------
        X : Views, list or dict of matrices, AnnData, MuData, DataFrame or matrix

        Returns
        -------
        Views
        """
        check_is_fitted(self)
        seen = self.view_names_, self.view_sizes_, self._column_names_
        views = conform_views(X, *seen, type(self).__name__, self._selection_)
        arrays, columns, mask = [], [], []
        for view, (name, step) in enumerate(self.transformers_.items()):
            matrix, present = views.arrays[view], _find_present(pick_views(views, [view]))
            mask.append(present)
            if step == "passthrough":
                arrays.append(matrix)
                columns.append(views.feature_names[view])
                continue
            if name in self._templates_:
                matrix = _like(self._templates_[name], matrix)
            transform = _transform_lazily if is_dask(matrix) else _transform_rows
            arrays.append(transform(matrix, present, step, name, self._sizes_out_[view]))
            columns.append(self._names_out_.get(name))
        return replace_views(
            views,
            arrays=tuple(arrays),
            feature_names=tuple(columns),
            selection=None,
            mask=None if np.all(mask) else np.column_stack(mask),
        )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, and if ``deep`` those of each view's transformer."""
        params = super().get_params(deep)
        for name, step in self._named_steps().items() if deep else ():
            params[name] = step
            if hasattr(step, "get_params"):
                params.update((f"{name}__{key}", value) for key, value in step.get_params().items())
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A view's name as the key replaces its transformer."""
        self.transformer = params.pop("transformer", self.transformer)
        steps = self._named_steps()
        if replaced := {name: params.pop(name) for name in steps if name in params}:
            steps |= replaced
            by_name = isinstance(self.transformer, Mapping)
            self.transformer = steps if by_name else list(steps.values())
        return super().set_params(**params)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing, so that a Pipeline's ``set_output`` works: the output is always Views."""
        return self

    def _named_steps(self) -> dict[str, Any]:
        if isinstance(self.transformer, Mapping):
            return {str(name): step for name, step in self.transformer.items()}
        if isinstance(self.transformer, list | tuple):
            names = default_view_names(len(self.transformer))
            return dict(zip(names, self.transformer, strict=True))
        return {}

    def _assign(self, names: Sequence[str]) -> dict[str, Any]:
        """Return each view's transformer, in the order of the views."""
        steps = self._named_steps()
        if isinstance(self.transformer, Mapping):
            if set(steps) != set(names):
                raise ValueError(
                    f"transformer names the views {list(steps)}, but X has {list(names)}. Give "
                    "'passthrough' for a view that should stay as it is."
                )
            if reserved := set(steps) & set(self.get_params(deep=False)):
                raise ValueError(f"The view name {reserved.pop()!r} is a parameter of PerView.")
            steps = {name: steps[name] for name in names}
        elif isinstance(self.transformer, list | tuple):
            if len(steps) != len(names):
                raise ValueError(f"transformer has {len(steps)} entries for {len(names)} views.")
            steps = dict(zip(names, steps.values(), strict=True))
        else:
            steps = dict.fromkeys(names, self.transformer)
        for name, step in steps.items():
            if not hasattr(step, "transform") and step != "passthrough":
                raise TypeError(
                    f"View {name!r} needs a transformer or 'passthrough'; got {step!r}."
                )
        return steps

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


def _find_present(view: Views) -> np.ndarray:
    matrix = view.arrays[0]
    if is_dask(matrix) and matrix.dtype.kind == "f":
        return np.concatenate(run_blocks(find_present_rows, view, check=False))
    return find_present_rows(view)


def _training_rows(matrix: Matrix, present: np.ndarray) -> Matrix:
    rows = np.flatnonzero(present)
    if not is_dask(matrix):
        return take_rows(matrix, rows)
    most = max(2, _MOST_VALUES // values_per_row(compute_rows(matrix, _first_rows(matrix, rows))))
    if len(rows) > most:
        rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
    return compute_rows(matrix, rows)


def _first_rows(array: Matrix, rows: np.ndarray) -> np.ndarray:
    """Return a few of ``rows`` from one block, to tell how dense the array is."""
    end = next(edge for edge in block_edges([array]) if edge > rows[0])
    return rows[rows < end][:100]


def _reads_documents(step: Any) -> bool:
    first = step[0] if isinstance(step, Pipeline) else step
    return isinstance(first, CountVectorizer | HashingVectorizer)


def _like(template: pd.DataFrame | pd.Series, matrix: Matrix) -> pd.DataFrame | pd.Series:
    """Return pandas again, where these rows happen to hold only numbers and gaps."""
    table = pd.DataFrame(matrix)
    if template.ndim == 1:
        return table.iloc[:, 0].astype(object) if matrix.ndim == 2 else matrix
    if not is_table(matrix):
        table = table.astype(dict.fromkeys(np.flatnonzero(template.dtypes == "object"), object))
        return table.set_axis(template.columns, axis=1)
    return table


def _apply(step: Any, rows: Matrix, name: str) -> Matrix:
    result = as_view(step.transform(rows), f"view {name!r}")
    if result.shape[0] != rows.shape[0]:
        raise ValueError(
            f"The transformer of view {name!r} made {result.shape[0]} rows of {rows.shape[0]}. A "
            "text vectorizer needs a view of one column."
        )
    return pd.DataFrame(result) if result.ndim == 1 else result


def _transform_rows(
    matrix: Matrix, present: np.ndarray, step: Any, name: str, width: int
) -> Matrix:
    if not present.any():
        return np.zeros((len(present), width))
    result = _apply(step, take_rows(matrix, np.flatnonzero(present)), name)
    return take_rows(result, np.where(present, np.cumsum(present) - 1, -1))


def _transform_lazily(
    array: Matrix, present: np.ndarray, step: Any, name: str, width: int
) -> Matrix:
    import dask.array

    if not present.any():
        return dask.array.zeros((len(present), width))
    trial = _apply(step, compute_rows(array, _first_rows(array, np.flatnonzero(present))), name)
    meta, heights = trial[:0], tuple(np.diff(block_edges([array])).tolist())
    result = dask.array.map_blocks(
        _transform_block,
        array.rechunk((heights, -1)),
        dask.array.from_array(present[:, None], (heights, 1)),
        dask.delayed(step, traverse=False),  # one copy for all tasks
        name,
        dask.delayed(meta, traverse=False),
        chunks=(heights, (width,)),
        meta=sparse.csr_array((0, 0), dtype=meta.dtype) if sparse.issparse(meta) else meta,
    )
    small = len(present) * values_per_row(trial) <= _MOST_VALUES
    return compute_rows(result, slice(None)) if small else result


def _transform_block(
    block: Matrix, present: np.ndarray, step: Any, name: str, meta: Matrix
) -> Matrix:
    if not present.any():
        return take_rows(meta, np.full(len(present), -1))
    return _transform_rows(as_matrix(block, "X"), present[:, 0], step, name, meta.shape[1])


def _names_out(step: Any, names: Sequence[str] | None, width: int) -> tuple[str, ...] | None:
    try:
        found = tuple(map(str, step.get_feature_names_out(names)))
    except AttributeError:  # also from a Pipeline, if one of its steps gives no names
        return None
    return found if len(found) == width else None
