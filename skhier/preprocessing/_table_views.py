"""Turn one table of text, categories, numbers and embeddings into views."""

import warnings
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context
from sklearn.base import TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from .._input.frames import as_pandas, is_frame, row_names_of
from .._input.parameters import check_option
from .._input.views import Views, replace_views
from .._saving.migrations import VersionedEstimator
from ._column_kinds import COLUMN_KINDS, column_text, guess_kinds, holds_vectors, stem_of
from ._encoders import CategoryEncoder, NumberEncoder, VectorEncoder, ViewEncoder, WordEncoder

# A view counts in full if a row has this many words, values or numbers in it, and in proportion
# if fewer. A lower value lets a few categories weigh as much as a whole text.
_FULL_FACTS = 16

_ENCODERS = {
    "text": WordEncoder,
    "category": CategoryEncoder,
    "number": NumberEncoder,
    "date": NumberEncoder,
    "embedding": VectorEncoder,
}


class TableViews(TransformerMixin, VersionedEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turn a table of text, categories, numbers and embeddings into views.

    Each column of free text becomes a view of tf-idf weights, and each embedding a view of its
    own. All categories share one view of indicators, and all numbers and dates one view of
    standard scores. A gap in a number is filled with the column's mean, and a row with nothing in
    a view's columns lacks that view. Identifiers and constant columns are left out with a warning.

    A few categories form sharp groups whether or not they matter. So the views also say how many
    words, values or numbers a row has in each, and ``CMHHC(view_weights="auto")`` discounts those
    with few.

    Parameters
    ----------
    columns : dict, optional
        The kind of each column whose guess you want to overrule or confirm: ``"text"``,
        ``"category"``, ``"number"``, ``"date"``, ``"embedding"``, ``"identifier"`` or ``"drop"``.
        Drop the columns that hold the labels against which you score the tree.
    batch : str, optional
        The column that holds each row's seller, site or donor. It is no feature, and ``CMHHC``
        keeps its effect out of the tree. Set it if the tree splits by where rows came from.

    Attributes
    ----------
    columns_ : DataFrame
        A row for each column of the table: its ``kind``, the ``view`` that it went into, its
        number of ``gaps``, and the ``reason`` for the kind.
    view_names_ : tuple of str
    feature_names_in_ : ndarray of str
    n_features_in_ : int

    Notes
    -----
    An embedding is a column of lists or arrays, the text of such lists as a CSV file holds them,
    or 16 or more numbered columns such as ``e0``, ``e1`` and so on. The table's index names the
    rows. If that is just 0, 1, 2, ..., the first identifier does.

    Examples
    --------
    >>> table = pd.DataFrame({
    ...     "title": ["red wool hat", "blue wool hat", "red steel pan", "steel frying pan"],
    ...     "size": ["S", "S", "L", None],
    ...     "price": [9.0, 12.0, None, 30.0],
    ... })
    >>> step = TableViews({"size": "category"})
    >>> step.fit_transform(table)
    Views(4 rows; title: 5, categories: 1, numbers: 1)
    >>> step.columns_["kind"].tolist()
    ['text', 'category', 'number']
    """

    def __init__(self, columns: Mapping[Any, str] | None = None, *, batch: Any = None) -> None:
        self.columns = columns
        self.batch = batch

    def fit(self, X: Any, y: Any = None) -> Self:
        """Decide what each column holds, and learn its words, categories or scale.

        Parameters
        ----------
        X : DataFrame of pandas, polars or Arrow
        y : ignored
        """
        table = _as_frame(X)
        given = self._given_kinds(table)
        decided = guess_kinds(table.drop(columns=list(given))) | given
        report = pd.DataFrame.from_dict(decided, "index", columns=["kind", "reason"])
        report = report.reindex(table.columns).assign(view=None, gaps=table.isna().sum())
        encoders = {}
        for view, encoder in _plan_views(table, report["kind"]).items():
            with config_context(transform_output="default"):
                encoder.fit(table)
            if encoder.features:
                encoders[view] = encoder
                report.loc[list(encoder.columns), "view"] = view
            else:
                report.loc[list(encoder.columns), ["kind", "reason"]] = "drop", "nothing repeats"
        _warn_of_unused_columns(report, len(table))
        self.columns_ = report[["kind", "view", "gaps", "reason"]]
        self.view_names_, self._encoders_ = tuple(encoders), encoders
        self.n_features_in_ = table.shape[1]
        return self

    def transform(self, X: Any) -> Views:
        """Encode the rows. Columns are matched by name, and unseen words and values are ignored.

        Parameters
        ----------
        X : DataFrame of pandas, polars or Arrow

        Returns
        -------
        Views
        """
        check_is_fitted(self)
        table = self._conform(X)
        matrices, present, columns, priors = {}, [], [], {}
        for view, encoder in self._encoders_.items():
            with config_context(transform_output="default"):
                matrices[view], has_view = encoder.encode(table)
            present.append(has_view)
            columns.append(tuple(encoder.features))
            priors[view] = min(encoder.n_facts / _FULL_FACTS, 1)
        mask = np.column_stack(present)
        mask[~mask.any(axis=1)] = True  # an empty row still needs a place in the tree
        batch = self._find_column(table, "batch")
        views = Views(
            matrices,
            row_names=row_names_of(table.index) or self._read_identifiers(table),
            mask=None if mask.all() else mask,
            batch=None if batch is None else batch.to_numpy(),
        )
        return replace_views(views, feature_names=tuple(columns), priors=priors)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of all views' columns, as ``view__feature``.

        Parameters
        ----------
        input_features : ignored
        """
        check_is_fitted(self)
        names = [f"{view}__{name}" for view, e in self._encoders_.items() for name in e.features]
        return np.array(names, dtype=object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing, so that a Pipeline's ``set_output`` works: the output is always Views."""
        return self

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns seen in ``fit``, if all are strings."""
        if not all(isinstance(name, str) for name in self.columns_.index):
            raise AttributeError("This TableViews has seen no feature names.")
        return self.columns_.index.to_numpy(dtype=object)

    def _given_kinds(self, table: pd.DataFrame) -> dict[Any, tuple[str, str]]:
        if not isinstance(self.columns, Mapping | None):
            raise ValueError(f"columns must be a dict of column and kind; got {self.columns!r}.")
        kinds = dict(self.columns or {})
        for name, kind in kinds.items():
            check_option(f"The kind of column {name!r}", kind, COLUMN_KINDS)
        if self.batch is not None:
            if np.ndim(self.batch):
                raise ValueError("batch must be the name of one column of the table.")
            kinds[self.batch] = "batch"
        if unknown := [name for name in kinds if name not in table.columns]:
            argument = "batch" if unknown[0] == self.batch else "columns"
            raise ValueError(f"{argument} names {unknown[0]!r}, which is not a column of X.")
        return {name: (kind, "given") for name, kind in kinds.items()}

    def _conform(self, X: Any) -> pd.DataFrame:
        table = _as_frame(X)
        if not is_frame(X):
            if table.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"X has {table.shape[1]} features, but TableViews is expecting "
                    f"{self.n_features_in_} features as input."
                )
            table.columns = self.columns_.index
        used = self.columns_.index[self.columns_["view"].notna()]
        if missing := [name for name in used if name not in table.columns]:
            raise ValueError(f"X lacks the column {missing[0]!r}, on which TableViews was fitted.")
        return table

    def _find_column(self, table: pd.DataFrame, kind: str) -> pd.Series | None:
        names = self.columns_.index[self.columns_["kind"] == kind]
        return table[names[0]] if len(names) and names[0] in table.columns else None

    def _read_identifiers(self, table: pd.DataFrame) -> list[str] | None:
        column = self._find_column(table, "identifier")
        names = None if column is None else column_text(column)
        return list(names) if names is not None and names.is_unique and all(names) else None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _as_frame(X: Any) -> pd.DataFrame:
    if sparse.issparse(X):
        raise TypeError("TableViews takes a DataFrame. A sparse matrix is a view as it is.")
    if is_frame(X):
        table = as_pandas(X)
    else:
        table = pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False)).infer_objects()
    if len(table) == 0:
        raise ValueError("X has 0 sample(s), while a minimum of 1 is required.")
    if not table.columns.is_unique:
        raise ValueError(f"The column {table.columns[table.columns.duplicated()][0]!r} repeats.")
    return table


def _warn_of_unused_columns(report: pd.DataFrame, n_rows: int) -> None:
    left_out = report[report["view"].isna() & (report["reason"] != "given")]
    listing = ", ".join(f"{name!r} ({reason})" for name, reason in left_out["reason"].items())
    if report["view"].isna().all():
        raise ValueError(
            f"No column of these {n_rows} sample(s) can be a feature. Left out: {listing}."
        )
    if listing:
        warnings.warn(
            f"TableViews left out these columns: {listing}. Give a column's kind in columns= "
            "to use it, or to confirm it as 'identifier' or 'drop'.",
            stacklevel=3,
        )


def _plan_views(table: pd.DataFrame, kinds: pd.Series) -> dict[str, ViewEncoder]:
    """Group the columns into views, and give each view a name of its own."""
    groups: dict[tuple[str, type[ViewEncoder], bool], dict] = defaultdict(dict)
    for name, kind in kinds[kinds.isin(list(_ENCODERS))].items():
        alone = kind == "text" or (kind == "embedding" and holds_vectors(table[name]))
        shared = {"category": "categories", "embedding": stem_of(name)}.get(kind, "numbers")
        groups[str(name) if alone else shared, _ENCODERS[kind], alone][name] = kind
    views: dict[str, ViewEncoder] = {}
    for (view, encoder, _), columns in groups.items():
        while view in views:
            view += "_"
        views[view] = encoder(columns)
    return views
