"""What estimators and transformers share: a fit that is all or nothing, and checks of new rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

from sklearn.utils.validation import check_is_fitted

from .._input.schema import conform_views, schema_of
from .._input.views import Views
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

    def _remember_views(self, views: Views) -> None:
        self.n_features_in_ = views.shape[1]
        self.view_names_, self.view_sizes_, self._column_names_, selection = schema_of(views)
        if selection:
            self._selection_ = selection

    def _conform_views(self, X: Any) -> Views:
        check_is_fitted(self)
        schema = self.view_names_, self.view_sizes_, self._column_names_, self._selection_
        return conform_views(X, schema, type(self).__name__)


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
