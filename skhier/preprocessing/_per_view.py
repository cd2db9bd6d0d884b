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

from .._base.estimator import AtomicEstimator, ViewsMixin
from .._input.matrices import Matrix, is_table
from .._input.validation import as_views
from .._input.views import Views, default_view_names, kind_of, pick_views, replace_views
from ._present_rows import find_present, training_rows, transform_rows, transform_view


class PerView(TransformerMixin, ViewsMixin, AtomicEstimator):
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

    transformers_: dict[str, Any]
    _sizes_out_: tuple[int, ...]
    # Only a view with feature names, or one that is not numbers, adds to these.
    _names_out_: Mapping[str, tuple[str, ...] | None] = {}
    _layouts_: Mapping[str, dict[Any, bool] | None] = {}  # which columns are text; None: a Series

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
        with self._fitting() as twin:
            twin._remember_views(views)
            twin.transformers_ = {}
            twin._sizes_out_ = tuple(
                twin._fit_view(pick_views(views, [view]), step)
                for view, step in enumerate(self._assign(views.view_names))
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
        views = self._conform_views(X)
        kept = [name for name, step in self.transformers_.items() if step == "passthrough"]
        views = self._fill_absent(views, [name for name in views.view_names if name not in kept])
        arrays, columns, mask = list(views.arrays), list(views.feature_names), []
        for view, (name, step) in enumerate(self.transformers_.items()):
            mask.append(find_present(pick_views(views, [view])))
            if step != "passthrough":
                matrix = views[name]
                if name in self._layouts_:
                    matrix = _restore_table(matrix, self._layouts_[name])
                arrays[view] = transform_view(step, matrix, mask[-1], name, self._sizes_out_[view])
                columns[view] = self._names_out_.get(name)
        return replace_views(
            views,
            arrays=tuple(arrays),
            feature_names=tuple(columns),
            selection=None,
            kinds={name: kind_of(views, views.view_names.index(name)) for name in kept},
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

    def _fit_view(self, view: Views, step: Any) -> int:
        """Fit one view's transformer, and return the width of what it makes."""
        name, columns, present = view.view_names[0], view.feature_names[0], find_present(view)
        if not present.any():
            raise ValueError(f"No row has the view {name!r}, so there is nothing to fit.")
        if step == "passthrough":
            self.transformers_[name] = step
            return view.shape[1]
        rows = training_rows(view[name], present)
        if is_table(rows) and rows.shape[1:] == (1,) and _reads_documents(step):
            rows = rows.iloc[:, 0]
        try:
            self.transformers_[name] = step = clone(step).fit(rows, None)
            # New rows may all lack this view, and then nothing else tells its new width.
            width = transform_rows(step, rows[:2].copy(), name).shape[1]
        except Exception as error:
            error.add_note(f"PerView was fitting the view {name!r}.")
            raise
        if is_table(rows):
            layout = {c: t == "object" for c, t in rows.dtypes.items()} if rows.ndim > 1 else None
            self._layouts_ = {**self._layouts_, name: layout}
        elif columns:
            self._remember_means(name, rows)
        if is_table(rows) or columns:
            self._names_out_ = {**self._names_out_, name: _names_out(step, columns, width)}
        return width

    def _named_steps(self) -> dict[str, Any]:
        if isinstance(self.transformer, Mapping):
            return {str(name): step for name, step in self.transformer.items()}
        if isinstance(self.transformer, list | tuple):
            names = default_view_names(len(self.transformer))
            return dict(zip(names, self.transformer, strict=True))
        return {}

    def _assign(self, names: Sequence[str]) -> list[Any]:
        """Return each view's transformer, in the order of the views."""
        steps, given = [self.transformer] * len(names), self._named_steps()
        if isinstance(self.transformer, Mapping):
            if set(given) != set(names):
                raise ValueError(
                    f"transformer names the views {list(given)}, but X has {list(names)}. Give "
                    "'passthrough' for a view that should stay as it is."
                )
            if reserved := set(given) & set(self.get_params(deep=False)):
                raise ValueError(f"The view name {reserved.pop()!r} is a parameter of PerView.")
            steps = [given[name] for name in names]
        elif isinstance(self.transformer, list | tuple):
            if len(given) != len(names):
                raise ValueError(f"transformer has {len(given)} entries for {len(names)} views.")
            steps = list(self.transformer)
        for name, step in zip(names, steps, strict=True):
            if not hasattr(step, "transform") and step != "passthrough":
                raise TypeError(
                    f"View {name!r} needs a transformer or 'passthrough'; got {step!r}."
                )
        return steps

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


def _reads_documents(step: Any) -> bool:
    first = step[0] if isinstance(step, Pipeline) else step
    return isinstance(first, CountVectorizer | HashingVectorizer)


def _restore_table(matrix: Matrix, layout: dict[Any, bool] | None) -> Matrix:
    """Return pandas as the fit saw it, although these rows may hold only numbers and gaps."""
    table = pd.DataFrame(matrix.toarray() if sparse.issparse(matrix) else matrix)
    if layout is None:
        return matrix if isinstance(matrix, pd.Series) else table.iloc[:, 0].astype(object)
    if is_table(matrix):
        return table
    as_text = dict.fromkeys(np.flatnonzero(list(layout.values())), object)
    return table.astype(as_text).set_axis(list(layout), axis=1)


def _names_out(step: Any, names: Sequence[str] | None, width: int) -> tuple[str, ...] | None:
    try:
        found = tuple(map(str, step.get_feature_names_out(names)))
    except AttributeError:  # also from a Pipeline, if one of its steps gives no names
        return None
    return found if len(found) == width else None
