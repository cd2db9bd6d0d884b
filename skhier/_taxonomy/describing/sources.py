"""The readable values of some rows: one source for each view, text or kind of table column."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ..._input.kinds import guess_kind
from ..._input.matrices import Matrix, per_column, sample_rows
from ..._input.views import (
    Column,
    Views,
    absent_of,
    columns_of,
    default_view_names,
    kind_of,
    presence_of,
    read_view,
)
from ..._input.words import split_words
from .wording import MEANINGLESS, rate_legibility

TEXTS = "texts"  # the view under which the words of texts= are listed
DENSE_KINDS, WORD_KINDS = ("numbers", "dates", "embedding"), ("text", "bag of words")

_MOST_WORDS = 256  # of one text, which bounds the store
_LIBRARY_SIZE = 1e4
_ROWS_TO_GUESS = 500
_END_OF_PHRASE = re.compile(r"[,;:!?()\[\]{}|\n\u3001\u3002\uff0c\u0964]|\.\s|\s[-/&+]\s")


class Source(NamedTuple):
    """Features of one kind, for the rows of a store.

    ======================== ================================================================
    kind                     values
    ======================== ================================================================
    numbers, dates,          an array, with NaN for gaps; dates are days since 1970
    embedding
    counts                   CSR, ``log(1 + 10,000 x / the row's total)``
    amounts, bag of words    CSR, as they were given
    categories               CSR, 1 where the row has the value
    text                     CSR by position in the text: 1 + the word's place in ``features``,
                             where the word "" ends a phrase
    ======================== ================================================================
    """

    view: str
    kind: str
    features: list[str]
    values: Matrix
    present: np.ndarray  # (n_rows,) whether the row has the view
    legibility: np.ndarray  # (n_features,) see wording.rate_legibility
    columns: np.ndarray | None = None  # of a matrix, the features' places in it
    origins: list[str] | None = None  # of a table, each feature's column, or a text's one
    vectors: np.ndarray | None = None  # of the legible words, see lexicon.learn_words


def read_sources(
    views: Views | None,
    texts: Sequence[str] | None,
    rows: np.ndarray,
    scaling: Mapping[str, str],
    like: Sequence[Source] = (),
) -> list[Source]:
    """Return the sources of these sorted rows.

    A matrix is read as it was in ``like``, or else with regard to the estimator's ``scaling``.
    """
    kinds = {source.view: source.kind for source in like if source.columns is not None}
    sources = [] if texts is None else [_read_texts(TEXTS, TEXTS, [texts[row] for row in rows])]
    if views is None:
        return sources
    tables: dict[str, dict[str, dict[str, Column]]] = defaultdict(lambda: defaultdict(dict))
    for name, column in columns_of(views).items():
        kind = "category" if column.kind == "options" else column.kind
        tables[column.view][kind][str(name)] = column._replace(values=column.values[rows])
    for position, view in enumerate(views.view_names):
        if view not in tables:
            sources.append(_read_matrix(views, position, rows, kinds.get(view), scaling.get(view)))
        for kind, columns in tables.get(view, {}).items():
            if kind == "text":
                cells = join_texts(column.values for column in columns.values())
                sources.append(_read_texts(view, next(iter(columns)), cells))
            else:
                read = _read_categories if kind == "category" else _read_numbers
                sources.append(read(view, columns))
    return sources


def join_texts(columns: Iterable[np.ndarray]) -> list[str]:
    """Return each row's texts in these columns as one, with a line for each."""
    return ["\n".join(filter(None, cells)) for cells in zip(*columns, strict=True)]


def count_words(source: Source) -> Source:
    """Return a text as a bag of words, with ``log(1 + count)``. A bag loses its stop words."""
    if source.kind == "text":
        tokens = source.values
        parts = np.ones(tokens.nnz, np.float32), tokens.data - 1, tokens.indptr
        counts = sparse.csr_array(parts, (tokens.shape[0], len(source.features))).tocsc()
        counts.sum_duplicates()
        origins = source.origins and source.origins * len(source.features)
        source = source._replace(
            kind="bag of words", values=counts.log1p().tocsr(), origins=origins
        )
    is_bag = source.kind == "bag of words"
    return keep_features(source, np.flatnonzero(source.legibility)) if is_bag else source


def keep_features(source: Source, chosen: np.ndarray) -> Source:
    """Return a source that is no text with only these sorted features."""
    if len(chosen) == len(source.features):
        return source
    return source._replace(
        features=[source.features[j] for j in chosen],
        values=source.values[:, chosen],
        legibility=source.legibility[chosen],
        columns=None if source.columns is None else source.columns[chosen],
        origins=source.origins and [source.origins[j] for j in chosen],
    )


def keep_rows(source: Source, rows: np.ndarray) -> Source:
    """Return a source with only these rows. A text forgets the words that they do not use."""
    source = source._replace(values=source.values[rows], present=source.present[rows])
    if source.kind != "text":
        return source
    used, places = np.unique(source.values.data - 1, return_inverse=True)
    source.values.data = places.astype(np.int32) + 1
    words = [source.features[j] for j in used]
    return source._replace(features=words, legibility=source.legibility[used])


def blank_rows(source: Source, n_rows: int) -> Source:
    """Return a source like this one, for rows that lack it."""
    shape = n_rows, source.values.shape[1]
    if source.kind in DENSE_KINDS:
        return source._replace(values=np.full(shape, np.nan), present=np.zeros(n_rows, bool))
    values = sparse.csr_array(shape, dtype=source.values.dtype)
    return source._replace(values=values, present=np.zeros(n_rows, bool))


def stack_sources(old: Source, new: Source) -> Source:
    """Return the rows of both. Words and categories that only the new rows have are added."""
    present = np.concatenate([old.present, new.present])
    if old.columns is not None and new.columns is not None:
        new = keep_features(new, np.searchsorted(new.columns, old.columns))
    if old.kind in DENSE_KINDS:
        if old.columns is None:  # the new table may lack columns
            frame = pd.DataFrame(new.values, columns=new.features).reindex(columns=old.features)
            new = new._replace(values=frame.to_numpy())
        return old._replace(values=np.vstack([old.values, new.values]), present=present)
    if old.columns is not None:
        return old._replace(values=sparse.vstack([old.values, new.values], "csr"), present=present)

    numbers, features = pd.factorize(np.array(old.features + new.features, object))
    firsts, places = np.unique(numbers, return_index=True)[1], numbers[len(old.features) :]
    first, second = old.values.copy(), new.values.copy()
    if old.kind == "text":
        second.data = places[second.data - 1].astype(np.int32) + 1
    else:
        first.resize(first.shape[0], len(features))
        parts = second.data, places[second.indices], second.indptr
        second = sparse.csr_array(parts, (second.shape[0], len(features)))
        origins = [*(old.origins or ()), *(new.origins or ())]
        old = old._replace(origins=[origins[j] for j in firsts])
    return old._replace(
        features=features.tolist(),
        values=sparse.vstack([first, second], "csr"),
        present=present,
        legibility=np.concatenate([old.legibility, new.legibility])[firsts],
    )


def _read_texts(view: str, column: str, texts: list[str]) -> Source:
    split = {text: _split_phrases(text) for text in set(texts)}
    values, words = _number_tokens([split[text] for text in texts])
    positions = np.arange(values.nnz) - np.repeat(values.indptr[:-1], np.diff(values.indptr))
    parts = values.indices.astype(np.int32) + 1, positions.astype(np.int32), values.indptr
    tokens = sparse.csr_array(parts, (len(texts), _MOST_WORDS + 1))
    present, legibility = np.diff(tokens.indptr) > 1, rate_legibility(words, "text")
    return Source(view, "text", words, tokens, present, legibility, origins=[column])


def _split_phrases(text: str) -> list[str]:
    phrases = _END_OF_PHRASE.split(text[: 16 * _MOST_WORDS])
    words = list(chain.from_iterable(["", *split_words(phrase)] for phrase in phrases))
    return [*words[1 : _MOST_WORDS + 1], ""]


def _number_tokens(rows: list[list[str]]) -> tuple[sparse.csr_array, list[str]]:
    """Return a matrix with a 1 for each token of each row, in their order, and the tokens."""
    numbers, tokens = pd.factorize(np.array(list(chain.from_iterable(rows)), object))
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    parts = np.ones(len(numbers), np.float32), numbers.astype(np.int32), starts
    return sparse.csr_array(parts, (len(rows), len(tokens))), tokens.tolist()


def _read_categories(view: str, columns: dict[str, Column]) -> Source:
    blocks, features, origins = [], [], []
    for name, column in columns.items():
        cells = [(cell,) if isinstance(cell, str) else cell or () for cell in column.values]
        block, values = _number_tokens([list(dict.fromkeys(cell)) for cell in cells])
        blocks.append(block)
        features += [f"{name}={value}" for value in values]
        origins += [name] * len(values)
    matrix = sparse.hstack(blocks, "csr")
    legibility = rate_legibility(features, "categories")
    return Source(
        view, "categories", features, matrix, np.diff(matrix.indptr) > 0, legibility, None, origins
    )


def _read_numbers(view: str, columns: dict[str, Column]) -> Source:
    values = np.column_stack([column.values for column in columns.values()])
    kind, names = "dates" if values.dtype.kind == "M" else "numbers", list(columns)
    if kind == "dates":
        values = (values - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    present = ~np.isnan(values).all(axis=1)
    return Source(view, kind, names, values, present, rate_legibility(names, kind), None, names)


def _read_matrix(
    views: Views, view: int, rows: np.ndarray, kind: str | None, scaled_as: str | None
) -> Source:
    name, present = views.view_names[view], presence_of(views)[rows, view]
    names, columns = views.feature_names[view], np.arange(views.view_sizes[view])
    values = read_view(views, view, rows)
    if kind is None:
        sample = values[sample_rows(np.flatnonzero(present), _ROWS_TO_GUESS)]
        kind = _choose_kind(sample, kind_of(views, view), scaled_as, names)
    if kind in DENSE_KINDS:
        values = values.toarray() if sparse.issparse(values) else values
        values[~present] = np.nan
        if (absent := absent_of(views, view)) is not None:
            values[:, absent] = np.nan
    else:
        values = _pack(values, kind)
    if names is None:
        alone = views.view_names == default_view_names(1)
        features = [f"x{j}" if alone else f"{name}[{j}]" for j in columns]
        return Source(
            name, kind, features, values, present, np.full(len(columns), MEANINGLESS), columns
        )
    return Source(name, kind, list(names), values, present, rate_legibility(names, kind), columns)


def _choose_kind(
    sample: Matrix, declared: str | None, scaled_as: str | None, names: Sequence[str] | None
) -> str:
    kind = declared or ("counts" if scaled_as == "counts" else guess_kind(sample))
    n_values = sample.shape[0] * sample.shape[1]
    is_off = (sample != 0).sum() < n_values / 2 and not (sample < 0).sum()
    if not (is_off or sparse.issparse(sample) or kind == "counts"):
        return "embedding" if kind == "embedding" else "numbers"
    # Genes have capitals or digits, and the few columns of a table are no vocabulary.
    if is_off and names and len(names) > 100:
        n_words = sum(name == name.lower() and not re.search(r"[\d_]", name) for name in names)
        if n_words > 0.8 * len(names):
            return "bag of words"
    if kind == "counts" and scaled_as != "measurements":
        return "counts"
    return "amounts" if is_off or sparse.issparse(sample) else "numbers"


def _pack(block: Matrix, kind: str) -> sparse.csr_array:
    block = sparse.csr_array(block)
    if kind == "counts":
        block.data = block.data.clip(0, 1e30)
        totals = np.repeat(per_column(block.sum(axis=1)), np.diff(block.indptr)).clip(1e-300)
        block.data = np.log1p((block.data / totals * _LIBRARY_SIZE).astype(np.float32))
    block.eliminate_zeros()
    return block
