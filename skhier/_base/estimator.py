"""What estimators and transformers share: a fit that is all or nothing, and checks of new rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from .._input.matrices import Matrix, add_to_rows, is_table
from .._input.schema import conform_views, schema_of
from .._input.views import Views, absent_of, replace_views
from .._saving.migrations import VersionedEstimator


class AtomicEstimator(VersionedEstimator):
    """An estimator whose ``fit`` either completes or changes nothing.

    Fitted attributes end in an underscore, private ones too (``_vectors_``).
    """

    # With metadata routing on, a Pipeline hands ``score`` this argument even if it is None.
    __metadata_request__score: ClassVar = {"sample_weight": None}

    @contextmanager
    def _fitting(self) -> Iterator[Self]:
        """Yield an unfitted twin, whose state replaces ours in one step if all goes well."""
        twin = object.__new__(type(self))
        twin.__dict__.update((k, v) for k, v in vars(self).items() if not k.endswith("_"))
        yield twin
        self.__dict__ = twin.__dict__


class ViewsMixin:
    """Holds new rows to the views that ``fit`` saw."""

    _selection_: dict[str, Any] | None = None  # only a fit on AnnData sets it
    _means_: Mapping[str, np.ndarray] = {}  # of named columns, for new rows that lack some

    def _remember_views(self, views: Views) -> None:
        self.n_features_in_ = views.shape[1]
        self.view_names_, self.view_sizes_, self._column_names_, selection = schema_of(views)
        if selection:
            self._selection_ = selection

    def _conform_views(self, X: Any) -> Views:
        check_is_fitted(self)
        schema = self.view_names_, self.view_sizes_, self._column_names_, self._selection_
        return conform_views(X, schema, type(self).__name__)

    def _remember_means(self, name: str, rows: Matrix) -> None:
        means = np.zeros(0) if sparse.issparse(rows) else pd.DataFrame(rows).mean().to_numpy(float)
        self._means_ = {**self._means_, name: np.nan_to_num(means)}

    def _fill_absent(self, views: Views, names: Sequence[str]) -> Views:
        """Give those views' absent columns their means in the fit. Sparse ones keep their zeros."""
        arrays, absent = list(views.arrays), {}
        for view, name in enumerate(views.view_names):
            if (lacking := absent_of(views, view)) is None or is_table(arrays[view]):
                continue
            if name not in names:
                absent[name] = lacking
            elif name not in self._means_:
                raise ValueError(f"This {type(self).__name__} needs every column of view {name!r}.")
            elif len(means := self._means_[name]):
                arrays[view] = add_to_rows(arrays[view], lacking * means)
        return replace_views(views, arrays=tuple(arrays), absent=absent)


def last_step(model: Any, X: Any) -> tuple[Any, Any]:
    """Return the estimator inside fitted searches and Pipelines, and ``X`` as it reaches it."""
    while hasattr(model, "best_estimator_") or hasattr(model, "steps"):
        if hasattr(model, "best_estimator_"):
            model = model.best_estimator_
            continue
        *transformers, model = (step for _, step in model.steps)
        for transformer in transformers:
            if transformer not in (None, "passthrough"):
                X = transformer.transform(X)
    return model, X
