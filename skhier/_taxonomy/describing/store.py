"""A bounded sample of the rows' readable values, from which any grouping is described."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ..._input.matrices import values_per_row
from ..._input.pairing import pair_rows
from ..._input.views import Views, columns_of
from .effects import score_features
from .lexicon import learn_words
from .recollection import Recollection
from .sources import (
    TEXTS,
    Source,
    blank_rows,
    join_texts,
    keep_features,
    keep_rows,
    read_sources,
    stack_sources,
)

# The rows of the sample. Wide rows are fewer, so that about _READ_VALUES are read at a time.
_MOST_ROWS, _FEWEST_ROWS, _READ_VALUES = 10_000, 2000, 2**24
_MOST_VALUES = 2**21  # that are kept of one view
_EMBEDDING_COLUMNS = 64  # which tell a reader nothing, and are kept only as markers
_SHOWN_CHARACTERS = 300


class Store(NamedTuple):
    """A sample of the rows, in which each finest group has an equal share or all of its rows."""

    rows: np.ndarray  # sorted
    weights: np.ndarray  # how many rows each stands for
    batches: list[str | None]
    texts: list[str] | None  # their beginnings
    sources: list[Source]
    name_by: list[str] | None


def check_texts(texts: Any, n_rows: int, keys: Any) -> list[str] | None:
    """Return one text for each row, which is empty for a gap."""
    if texts is None:
        return None
    if isinstance(texts, str) or not hasattr(texts, "__len__"):
        raise TypeError(f"texts must hold one text for each row; got {type(texts).__name__}.")
    cells = pair_rows(texts, n_rows, keys, "texts")
    cells = cells[:, 0] if cells.shape[1:] == (1,) else cells
    if cells.ndim > 1:
        raise ValueError(f"texts must hold one text for each row; got shape {cells.shape}.")
    for row, cell in enumerate(cells):
        if not isinstance(cell, str) and pd.isna(cell) is not True:
            raise TypeError(f"texts must hold strings, but row {row} holds {cell!r:.60}.")
    return [str(cell) if isinstance(cell, str) else "" for cell in cells]


def _check_name_by(name_by: Any, views: Views | None, texts: Any) -> list[str] | None:
    """Return the views and columns that ``name_by`` lists."""
    if name_by is None:
        return None
    wanted = [str(name) for name in (name_by if pd.api.types.is_list_like(name_by) else [name_by])]
    if not wanted:
        raise ValueError("name_by must list a view or a column, or be None.")
    whole, columns = [] if texts is None else [TEXTS], set[str]()
    if views is not None:
        whole += views.view_names
        columns.update(map(str, columns_of(views)), *filter(None, views.feature_names))
    for name in wanted:
        if name not in whole and name not in columns:
            raise ValueError(
                f"name_by lists {name!r}, which is no view and no column of one. The views are "
                f"{whole}."
            )
    return wanted


def row_texts(views: Views | None, texts: Sequence[str] | None) -> list[str] | None:
    """Return the texts that were given, or else those of the table behind the views."""
    if texts is not None:
        return list(texts)
    columns = [] if views is None else columns_of(views).values()
    return join_texts(column.values for column in columns if column.kind == "text") or None


def collect_store(
    views: Views | None,
    points: np.ndarray,
    labels: np.ndarray,
    texts: Sequence[str] | None = None,
    name_by: Any = None,
    kinds: Mapping[str, str] | None = None,
) -> Store:
    """Sample the rows, and read their values. ``kinds`` is how the estimator scales the views."""
    wanted = _check_name_by(name_by, views, texts)
    rows, weights = _sample_by_group(labels, np.ones(len(labels)), _rows_to_read(views))
    sources = read_sources(views, texts, rows, kinds or {})
    sources = [learn_words(_shrink(s, labels[rows], wanted), points[rows]) for s in sources]
    return Store(rows, weights, *_read_rows(views, texts, rows), sources, wanted)


def extend_store(
    store: Store | Recollection,
    views: Views,
    points: np.ndarray,
    labels: np.ndarray,
    texts: Sequence[str] | None = None,
) -> Store | Recollection:
    """Add the rows of ``views``, which are the last of ``labels``, and sample again."""
    if isinstance(store, Recollection):
        return store
    n_old = len(labels) - len(views)
    added, weights = _sample_by_group(labels[n_old:], np.ones(len(views)), _rows_to_read(views))
    batches, shown = _read_rows(views, texts, added)
    rows = np.concatenate([store.rows, n_old + added])
    weights = np.concatenate([store.weights, weights])
    kept, weights = _sample_by_group(labels[rows], weights, _MOST_ROWS)

    old = {(source.view, source.kind): source for source in store.sources}
    new = {(s.view, s.kind): s for s in read_sources(views, texts, added, {}, store.sources)}
    sources = []
    for key, source in (old | new).items():
        first = old.get(key) or blank_rows(source, len(store.rows))
        both = stack_sources(first, new.get(key) or blank_rows(source, len(added)))
        both = _shrink(keep_rows(both, kept), labels[rows[kept]], store.name_by)
        sources.append(learn_words(both, points[rows[kept]]))
    if shown or store.texts:
        shown = (store.texts or [""] * len(store.rows)) + (shown or [""] * len(added))
        shown = [shown[row] for row in kept]
    batches = store.batches + batches
    return Store(rows[kept], weights, [batches[row] for row in kept], shown, sources, store.name_by)


def _rows_to_read(views: Views | None) -> int:
    widest = 1 if views is None else max(map(values_per_row, views.arrays))
    return min(_MOST_ROWS, max(_FEWEST_ROWS, _READ_VALUES // widest))


def _sample_by_group(
    labels: np.ndarray, weights: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return at most so many rows, or one of each group, and weights with the groups' totals."""
    if len(labels) <= most:
        return np.arange(len(labels)), weights
    order = np.lexsort((np.random.default_rng(0).exponential(1 / weights), labels))
    sizes = np.bincount(labels)
    ranks = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    share = max(1, int(np.searchsorted(np.cumsum(np.bincount(ranks)), most, "right")))
    rows = np.sort(order[ranks < share])
    evened = (np.bincount(labels, weights) / share)[labels[rows]]
    return rows, np.where(sizes[labels[rows]] > share, evened, weights[rows])


def _read_rows(
    views: Views | None, texts: Sequence[str] | None, rows: np.ndarray
) -> tuple[list[str | None], list[str] | None]:
    """Return the rows' batches, and the beginnings of their texts."""
    batch = None if views is None else views.batch
    texts = row_texts(views, texts)
    return (
        [None] * len(rows) if batch is None else batch[rows].tolist(),
        None if texts is None else [_shorten(texts[row]) for row in rows],
    )


def _shorten(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 1] + "…"


def _shrink(source: Source, labels: np.ndarray, name_by: list[str] | None) -> Source:
    """Keep the features that differ most between the groups, within the size of a store.

    Half of a sparse source goes to its rarest features, which may mark a group yet to come.
    """
    values = source.values
    most = _EMBEDDING_COLUMNS * len(labels) if source.kind == "embedding" else _MOST_VALUES
    if source.kind == "text" or values.size <= most:
        return source
    scores = score_features(values, labels)
    scores[pd.Index(source.origins or source.features).isin(name_by or ())] = np.inf
    best = np.argsort(-scores, kind="stable")
    if not sparse.issparse(values):
        return keep_features(source, np.sort(best[: most // len(labels)]))
    costs = np.bincount(values.indices, minlength=values.shape[1])
    rarest = np.argsort(costs, kind="stable")
    halves = (order[np.cumsum(costs[order]) <= most // 2] for order in (best, rarest))
    return keep_features(source, np.union1d(*halves))
