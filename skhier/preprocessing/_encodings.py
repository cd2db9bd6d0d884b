"""From columns of one kind to one view. Each encoding is plain data, so that it can be saved."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import RobustScaler, StandardScaler, normalize

from .._input.kinds import guess_kind
from .._input.matrices import Matrix, as_matrix, take_rows
from .._input.words import split_words
from ._fields import GAP_MARKS, Field, column_vectors, holds_vectors, without_gap_marks


class Tokens(NamedTuple):
    """A column for each word, value or option. Words get tf-idf weights, and the others 0 or 1."""

    fields: tuple[Field, ...]
    features: tuple[str, ...]
    n_facts: float  # the words, values or numbers of an average row
    idf: np.ndarray | None = None
    word_pattern: str | None = None  # of a model of format 2, which had no segmenter

    def encode(self, table: pd.DataFrame) -> tuple[Matrix, np.ndarray]:
        """Return the view, and which rows have it."""
        counter = CountVectorizer(analyzer=list, vocabulary=self.features, binary=self.idf is None)
        matrix = sparse.csr_array(counter.transform(self.split(table)), dtype=np.float32)
        if self.idf is not None:
            weights = (1 + np.log(matrix.data, dtype=np.float64)) * self.idf[matrix.indices]
            matrix = sparse.csr_array((weights, matrix.indices, matrix.indptr), matrix.shape)
            matrix = normalize(matrix, copy=False)
        return matrix, np.diff(matrix.indptr) > 0

    def split(self, table: pd.DataFrame) -> list[Sequence[str]]:
        """Return each row's tokens. A category's is written as in ``color=red``."""
        first = self.fields[0]
        if first.kind == "options":
            return list(first.read(table))
        if first.kind == "category":
            cells = ([v and f"{f.name}={v}" for v in f.read(table)] for f in self.fields)
            return [list(filter(None, row)) for row in zip(*cells, strict=True)]
        if self.word_pattern:
            return [re.findall(self.word_pattern, text.lower()) for text in first.read(table)]
        return list(map(split_words, first.read(table)))


class Numbers(NamedTuple):
    """Numbers, dates or vectors, with their gaps filled."""

    fields: tuple[Field, ...]
    features: tuple[str, ...]
    n_facts: float
    in_one_column: bool
    fills: np.ndarray
    # For standard scores: the medians and ranges before arcsinh, the means and spreads after it.
    scaling: np.ndarray | None = None

    def encode(self, table: pd.DataFrame) -> tuple[Matrix, np.ndarray]:
        """Return the view, and which rows have it."""
        values = _read_numbers(table, self.fields, len(self.fills) if self.in_one_column else 0)
        gaps = np.isnan(values)
        if self.scaling is not None:
            medians, ranges, means, spreads = self.scaling
            values = (np.arcsinh((values - medians) / ranges) - means) / spreads
        return np.where(gaps, self.fills, values), ~gaps.all(axis=1)


class Sentences(NamedTuple):
    """The vectors that the user's ``text_encoder`` makes of one column."""

    fields: tuple[Field, ...]
    features: tuple[str, ...]
    n_facts: float
    transformer: Any  # fitted, or None if the encoder is a function or frozen

    def encode(self, table: pd.DataFrame, encoder: Any) -> tuple[Matrix, np.ndarray]:
        """Return the view, and which rows have it. Each distinct text is encoded once."""
        cells, width = self.fields[0].read(table), len(self.features)
        rows, texts = pd.factorize(without_gap_marks(cells))
        if not len(texts):
            return np.zeros((len(rows), width)), rows >= 0
        if self.transformer is None and encoder is None:
            raise ValueError(
                "This TableViews was fitted with a text_encoder. Give it again with set_params."
            )
        vectors = _embed(encoder if self.transformer is None else self.transformer, list(texts))
        if vectors.shape[1] != width:
            raise ValueError(f"text_encoder gave {vectors.shape[1]} columns, and {width} in fit.")
        return take_rows(vectors, rows), rows >= 0


Encoding = Tokens | Numbers | Sentences


def fit_tokens(table: pd.DataFrame, fields: tuple[Field, ...]) -> Tokens:
    """Keep the tokens that occur in two rows or more, because the others relate no rows."""
    rows, kind = Tokens(fields, (), 0).split(table), fields[0].kind
    uses = Counter(token for row in rows for token in set(row))
    gaps = {
        f"{f.name}={mark}" if kind == "category" else mark for f in fields for mark in GAP_MARKS
    }
    features = tuple(sorted(token for token, n in uses.items() if n > 1 and token not in gaps))
    counts = np.array([uses[token] for token in features])
    idf = 1 + np.log((1 + len(rows)) / (1 + counts)) if kind == "text" else None
    return Tokens(fields, features, float(counts.sum() / max(sum(map(bool, rows)), 1)), idf)


def fit_numbers(table: pd.DataFrame, fields: tuple[Field, ...], is_alone: bool) -> Numbers:
    """Give measurements standard scores, and leave to the estimator what it would get anyway.

    That is an embedding, counts, and the numbers of a table that holds nothing else.
    """
    first, features = fields[0], tuple(str(field.name) for field in fields)
    in_one_column = first.kind == "embedding" and holds_vectors(table[first.name])
    values = column_vectors(table[first.name]) if in_one_column else _read_numbers(table, fields)
    if in_one_column:
        features = tuple(f"{first.name}[{i}]" for i in range(values.shape[1]))
    gaps = np.isnan(values)
    for field, is_empty in zip(fields, gaps.all(axis=0), strict=False):
        if is_empty and table[field.name].notna().any():
            raise ValueError(f"Column {field.name!r} holds no {field.kind}.")
    values[:, gaps.all(axis=0)] = 0
    medians = np.nanmedian(values, axis=0)
    plain = Numbers(fields, features, len(features), in_one_column, medians)
    if first.kind == "embedding" or guess_kind(np.where(gaps, medians, values)) != "measurements":
        return plain
    if is_alone and not gaps.any() and all(field.kind == "number" for field in fields):
        return plain
    # arcsinh is linear near the median and logarithmic far from it.
    ranges = RobustScaler(quantile_range=(10, 90)).fit(values).scale_
    scores = np.arcsinh((values - medians) / ranges)
    means = np.nanmean(scores, axis=0)
    spreads = StandardScaler().fit(np.where(gaps, means, scores)).scale_
    return plain._replace(fills=0 * means, scaling=np.array([medians, ranges, means, spreads]))


def fit_sentences(table: pd.DataFrame, fields: tuple[Field, ...], encoder: Any) -> Sentences:
    """Fit the encoder if it is a transformer, and learn the width of its vectors."""
    texts = [text for text in fields[0].read(table) if text not in GAP_MARKS]
    if not texts:
        return Sentences(fields, (), 0, None)
    transformer = clone(encoder, safe=False).fit(texts, None) if _is_transformer(encoder) else None
    width = _embed(encoder if transformer is None else transformer, texts[:2]).shape[1]
    features = tuple(f"{fields[0].name}[{i}]" for i in range(width))
    return Sentences(fields, features, width, None if transformer is encoder else transformer)


def _is_transformer(encoder: Any) -> bool:
    return hasattr(encoder, "fit") and hasattr(encoder, "transform")


def _embed(encoder: Any, texts: list[str]) -> Matrix:
    # A model of sentence-transformers can be called too, but not on texts.
    encode = encoder.transform if _is_transformer(encoder) else getattr(encoder, "encode", encoder)
    vectors = as_matrix(encode(texts), "the result of text_encoder")
    if vectors.shape[0] != len(texts):
        raise ValueError(f"text_encoder made {vectors.shape[0]} vectors of {len(texts)} texts.")
    return vectors


def _read_numbers(table: pd.DataFrame, fields: Sequence[Field], width: int = 0) -> np.ndarray:
    if width:
        return column_vectors(table[fields[0].name], width)
    columns = (field.read(table) for field in fields)
    day, epoch = np.timedelta64(1, "D"), np.datetime64(0, "s")
    return np.column_stack([(c - epoch) / day if c.dtype.kind == "M" else c for c in columns])
