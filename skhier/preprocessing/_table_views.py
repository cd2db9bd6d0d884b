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
from .._input.schema import FEWEST_PRESENT, warn_of_absent_columns
from .._input.views import Column, Views, replace_views
from .._saving.migrations import VersionedEstimator
from ._column_kinds import COLUMN_KINDS, guess_kinds, stem_of
from ._encodings import Encoding, Sentences, fit_numbers, fit_sentences, fit_tokens
from ._fields import Field, column_text, fit_field, holds_vectors, is_list, without_gap_marks

# A view counts in full if a row has this many words, values or numbers in it, and in proportion
# if fewer. A lower value lets a few categories weigh as much as a whole text.
_FULL_FACTS = 16


class TableViews(TransformerMixin, VersionedEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turn a table of text, categories, numbers and embeddings into views.

    Each column of free text, of ticked options or of embeddings becomes a view of its own. All
    categories share one view of indicators, and all numbers and dates one view of standard scores.
    Counts stay as they are, and so does a table of numbers alone, which therefore gives the same
    tree as it does without this step. Gaps in numbers are filled, and a row with nothing in a
    view's columns lacks that view. Identifiers and constant columns are left out with a warning.

    A few categories form sharp groups whether or not they matter. So the views also say how many
    words, values or numbers a row has in each, and ``CMHHC(view_weights="auto")`` discounts those
    with few. Beside numbers that form groups, it ignores categories that say nothing of each other.

    Parameters
    ----------
    columns : dict, optional
        The kind of each column whose guess you want to overrule or confirm: ``"text"``,
        ``"category"``, ``"options"``, ``"number"``, ``"date"``, ``"embedding"``, ``"identifier"``
        or ``"drop"``. Drop the columns that hold the labels against which you score the tree.
    batch : str, optional
        The column that holds each row's seller, site or donor. It is no feature, and a fit
        keeps its effect out of the tree. Set it if the tree splits by where rows came from.
    text_encoder : callable, transformer or model with an ``encode`` method, optional
        Turns a list of texts into one vector each, in place of tf-idf weights. A transformer is
        cloned and fitted for each column of text. The words still name a ``Taxonomy``'s groups.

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

    def __init__(
        self,
        columns: Mapping[Any, str] | None = None,
        *,
        batch: Any = None,
        text_encoder: Any = None,
    ) -> None:
        self.columns = columns
        self.batch = batch
        self.text_encoder = text_encoder

    def fit(self, X: Any, y: Any = None) -> Self:
        """Decide what each column holds, and learn its words, categories or scale.

        Parameters
        ----------
        X : DataFrame of pandas, polars or Arrow
        y : ignored
        """
        table = _as_frame(X)
        given, encoder = self._given_kinds(table), self.text_encoder
        usable = callable(encoder) or hasattr(encoder, "transform") or hasattr(encoder, "encode")
        if encoder is not None and (isinstance(encoder, str) or not usable):
            raise TypeError(f"text_encoder must be a function or a transformer; got {encoder!r}.")
        decided = guess_kinds(table.drop(columns=list(given))) | given
        plan, encodings = _plan_views(table, decided), {}
        for view, fields in plan.items():
            with config_context(transform_output="default"):
                encoding = self._fit_view(table, fields, len(plan) == 1)
            if encoding.features:
                encodings[view] = encoding
            else:
                decided |= {field.name: ("drop", "nothing repeats") for field in fields}
        view_of = {field.name: view for view in encodings for field in plan[view]}
        _warn_of_unused_columns({n: decided[n][1] for n in table if n not in view_of}, table)
        self._report_ = {
            name: (decided[name][0], view_of.get(name), _count_gaps(column), decided[name][1])
            for name, column in table.items()
        }
        self.view_names_, self._encodings_ = tuple(encodings), encodings
        self.n_features_in_ = table.shape[1]
        return self

    def transform(self, X: Any) -> Views:
        """Encode the rows. Columns are matched by name, and unseen words and values are ignored.

        So are further columns. One that is absent counts as a column of gaps, with a warning.

        Parameters
        ----------
        X : DataFrame of pandas, polars or Arrow

        Returns
        -------
        Views
        """
        check_is_fitted(self)
        table, encodings = self._conform(X), self._encodings_
        with config_context(transform_output="default"):
            matrices, present = zip(
                *(self._encode(table, e) for e in encodings.values()), strict=True
            )
        mask = np.column_stack(present)
        mask[~mask.any(axis=1)] = True  # an empty row still needs a place in the tree
        batch, names = self._find_column(table, "batch"), row_names_of(table.index)
        views = Views(
            dict(zip(encodings, matrices, strict=True)),
            row_names=names or self._read_identifiers(table),
            mask=None if mask.all() else mask,
            batch=None if batch is None else batch.to_numpy(),
        )
        texts = {view: e for view, e in encodings.items() if e.fields[0].kind == "text"}
        return replace_views(
            views,
            feature_names=tuple(encoding.features for encoding in encodings.values()),
            priors={view: min(e.n_facts / _FULL_FACTS, 1) for view, e in encodings.items()},
            kinds={
                view: "embedding" if isinstance(encoding, Sentences) else "frequencies"
                for view, encoding in texts.items()
                if not isinstance(encoding, Sentences) or not sparse.issparse(views[view])
            },
            columns={
                str(field.name): _original_column(table, field, view)
                for view, encoding in encodings.items()
                for field in encoding.fields
                if field.kind != "embedding"
            },
            numbers=np.arange(len(table)) if isinstance(X, pd.DataFrame) and not names else None,
        )

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of all views' columns, as ``view__feature``.

        Parameters
        ----------
        input_features : ignored
        """
        check_is_fitted(self)
        names = [f"{view}__{name}" for view, e in self._encodings_.items() for name in e.features]
        return np.array(names, dtype=object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing, so that a Pipeline's ``set_output`` works: the output is always Views."""
        return self

    @property
    def columns_(self) -> pd.DataFrame:
        """Each column's kind, view, number of gaps, and the reason for the kind."""
        names = pd.Index(list(self._report_), tupleize_cols=False)
        return pd.DataFrame(list(self._report_.values()), names, ["kind", "view", "gaps", "reason"])

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns seen in ``fit``, if all are strings."""
        if not all(isinstance(name, str) for name in self._report_):
            raise AttributeError("This TableViews has seen no feature names.")
        return np.array(list(self._report_), dtype=object)

    def _fit_view(self, table: pd.DataFrame, fields: tuple[Field, ...], alone: bool) -> Encoding:
        if fields[0].kind == "text" and self.text_encoder is not None:
            return fit_sentences(table, fields, self.text_encoder)
        if fields[0].kind in ("text", "category", "options"):
            return fit_tokens(table, fields)
        return fit_numbers(table, fields, alone)

    def _encode(self, table: pd.DataFrame, encoding: Encoding) -> tuple[Any, np.ndarray]:
        if isinstance(encoding, Sentences):
            return encoding.encode(table, self.text_encoder)
        return encoding.encode(table)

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
            table.columns = list(self._report_)
        fitted = [[field.name for field in e.fields] for e in self._encodings_.values()]
        if absent := [name for names in fitted for name in names if name not in table]:
            enough = any(pd.Index(names).isin(table).mean() >= FEWEST_PRESENT for names in fitted)
            warn_of_absent_columns(absent, sum(map(len, fitted)), "X", enough)
            table = table.reindex(columns=[*table.columns, *absent])
        return table

    def _find_column(self, table: pd.DataFrame, kind: str) -> pd.Series | None:
        names = [name for name, (its_kind, *_) in self._report_.items() if its_kind == kind]
        return table[names[0]] if names and names[0] in table else None

    def _read_identifiers(self, table: pd.DataFrame) -> list[str] | None:
        column = self._find_column(table, "identifier")
        names = [] if column is None else list(column_text(column))
        return names if len(set(names) - {""}) == len(table) else None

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


def _count_gaps(column: pd.Series) -> int:
    if column.dtype.kind in "OU" and not any(map(is_list, column)):
        return int(pd.isna(without_gap_marks(column_text(column))).sum())
    return int(column.isna().sum())


def _original_column(table: pd.DataFrame, field: Field, view: str) -> Column:
    values = field.read(table)
    if field.kind in ("text", "category"):
        values = without_gap_marks(values)
    if field.kind == "date" and values.dtype.kind == "f":  # durations
        return Column("number", view, values, "days")
    return Column(field.kind, view, values, field.unit)


def _warn_of_unused_columns(reasons: dict[Any, str], table: pd.DataFrame) -> None:
    guessed = [f"{name!r} ({reason})" for name, reason in reasons.items() if reason != "given"]
    listing = ", ".join(guessed[:20]) + f" and {len(guessed) - 20} more" * (len(guessed) > 20)
    if len(reasons) == table.shape[1]:
        raise ValueError(
            f"No column of these {len(table)} sample(s) can be a feature. Left out: {listing}."
        )
    if listing:
        warnings.warn(
            f"TableViews left out these columns: {listing}. Give a column's kind in columns= "
            "to use it, or to confirm it as 'identifier' or 'drop'.",
            stacklevel=3,
        )


def _plan_views(
    table: pd.DataFrame, decided: dict[Any, tuple[str, str]]
) -> dict[str, tuple[Field, ...]]:
    """Group the columns into views, and give each view a name of its own."""
    groups = defaultdict(list)
    for name, column in table.items():
        match kind := decided[name][0]:
            case "category":
                key = "categories", "shared"
            case "number" | "date":
                key = "numbers", "shared"
            case "embedding" if not holds_vectors(column):
                key = stem_of(name), "numbered"
            case "text" | "options" | "embedding":
                key = str(name), "alone"
            case _:
                continue
        groups[key].append(fit_field(name, kind, column))
    views: dict[str, tuple[Field, ...]] = {}
    for (view, _), fields in groups.items():
        while view in views:
            view += "_"
        views[view] = tuple(fields)
    return views
