"""From columns of one kind to one view. A row that holds nothing of use lacks the view."""

from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, RobustScaler, StandardScaler

from .._input.matrices import Matrix
from ._column_kinds import (
    WORD,
    column_days,
    column_numbers,
    column_text,
    column_vectors,
    holds_vectors,
)


class ViewEncoder:
    """Learns one view from ``columns``, and then knows its ``features`` by name."""

    features: list[str]
    n_facts: float  # the words, values or numbers of an average row

    def __init__(self, columns: dict) -> None:
        self.columns = columns  # the kind of each

    def fit(self, table: pd.DataFrame) -> Self:
        raise NotImplementedError

    def encode(self, table: pd.DataFrame) -> tuple[Matrix, np.ndarray]:
        """Return the view, and which rows have it."""
        raise NotImplementedError


class TokenEncoder(ViewEncoder):
    """A column for each token that occurs in two rows or more: the others relate no rows."""

    template: CountVectorizer

    def fit(self, table: pd.DataFrame) -> Self:
        documents, self.vectorizer = self._documents(table), clone(self.template)
        try:
            n_tokens = self.vectorizer.fit_transform(documents).nnz
        except ValueError:  # no token is left
            self.features = []
        else:
            self.features = self.vectorizer.get_feature_names_out().tolist()
            self.n_facts = n_tokens / sum(map(bool, documents))
        return self

    def encode(self, table: pd.DataFrame) -> tuple[Matrix, np.ndarray]:
        matrix = sparse.csr_array(self.vectorizer.transform(self._documents(table)))
        return matrix, np.diff(matrix.indptr) > 0

    def _documents(self, table: pd.DataFrame) -> list:
        raise NotImplementedError


class WordEncoder(TokenEncoder):
    """The tf-idf weights of one column's words."""

    template = TfidfVectorizer(token_pattern=WORD, sublinear_tf=True, min_df=2)

    def _documents(self, table: pd.DataFrame) -> list[str]:
        return list(column_text(table[next(iter(self.columns))]))


class CategoryEncoder(TokenEncoder):
    """One indicator for each value of each column, named as in ``color=red``."""

    template = CountVectorizer(analyzer=list, lowercase=False, dtype=np.float32, min_df=2)

    def _documents(self, table: pd.DataFrame) -> list[list[str]]:
        cells = ([v and f"{name}={v}" for v in column_text(table[name])] for name in self.columns)
        return [list(filter(None, row)) for row in zip(*cells, strict=True)]


class NumberEncoder(ViewEncoder):
    """Standard scores of numbers and dates, with long tails drawn in and gaps at the mean."""

    def fit(self, table: pd.DataFrame) -> Self:
        values = self._values(table)
        for (name, kind), column in zip(self.columns.items(), values.T, strict=True):
            if np.isnan(column).all() and table[name].notna().any():
                raise ValueError(f"Column {name!r} holds no {kind}.")
        # arcsinh is linear near the median and logarithmic far from it.
        self.scaler = make_pipeline(
            RobustScaler(quantile_range=(10, 90)),
            FunctionTransformer(np.arcsinh),
            SimpleImputer(keep_empty_features=True),
            StandardScaler(),
        ).fit(values)
        self.features, self.n_facts = list(map(str, self.columns)), len(self.columns)
        return self

    def encode(self, table: pd.DataFrame) -> tuple[Matrix, np.ndarray]:
        values = self._values(table)
        return self.scaler.transform(values), ~np.isnan(values).all(axis=1)

    def _values(self, table: pd.DataFrame) -> np.ndarray:
        readers = {"number": column_numbers, "date": column_days}
        return np.column_stack([readers[kind](table[name]) for name, kind in self.columns.items()])


class VectorEncoder(ViewEncoder):
    """An embedding as it is, from one column of vectors or from a column for each number."""

    def fit(self, table: pd.DataFrame) -> Self:
        first = next(iter(self.columns))
        self.features, self.in_one_column = list(map(str, self.columns)), False
        if holds_vectors(table[first]):
            width = column_vectors(table[first]).shape[1]
            self.features, self.in_one_column = [f"{first}[{i}]" for i in range(width)], True
        self.n_facts = len(self.features)
        self.imputer = SimpleImputer(keep_empty_features=True).fit(self._values(table))
        return self

    def encode(self, table: pd.DataFrame) -> tuple[Matrix, np.ndarray]:
        values = self._values(table)
        return self.imputer.transform(values), ~np.isnan(values).all(axis=1)

    def _values(self, table: pd.DataFrame) -> np.ndarray:
        if self.in_one_column:
            return column_vectors(table[next(iter(self.columns))], len(self.features))
        return np.column_stack([column_numbers(table[name]) for name in self.columns])
