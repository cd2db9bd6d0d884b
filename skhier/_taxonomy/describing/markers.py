"""Each group's markers, and the share of rows that have them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import scale

from .effects import Contrasts, measure_effects, remove_batches, score_features, standardize
from .recollection import Markers, Recollection
from .sources import DENSE_KINDS, Source, count_words, take_features
from .store import Store

Shares = dict[str, list[tuple[float, float]]]

N_MARKERS = 10
_MOST_FEATURES = 4096  # of a source that are measured. More cost time in every edit.
# A feature that a group lacks says less about it than one that it has, so it ranks lower.
_WEIGHT_OF_LOW = 0.5
_COLUMNS = ["view", "feature", "effect", "inside", "outside"]


class Evidence:
    """One source, measured for the groups in ``contrasts``."""

    def __init__(self, source: Source, contrasts: Contrasts) -> None:
        source = count_words(source)
        if len(source.features) > _MOST_FEATURES:
            best = np.argsort(-score_features(source.values, contrasts.labels), kind="stable")
            source = take_features(source, np.sort(best[:_MOST_FEATURES]))
        self.source, self.contrasts = source, contrasts
        self.is_dense = source.kind in DENSE_KINDS
        values = standardize(source.values)
        filled = np.nan_to_num(values) if self.is_dense else values
        self.effects = measure_effects(filled, source.present, contrasts)
        self._values = values

    def read(self, features: np.ndarray) -> np.ndarray:
        """Return these features' scaled values, with a line for each."""
        lines = self._lines[features]
        return lines if self.is_dense else lines.toarray()

    def rank(self, group: int, most: int) -> np.ndarray:
        """Return the group's features with the largest effects, best first."""
        found = np.flatnonzero(self.effects[group])
        return found[np.argsort(-_rank(self.effects[group, found]), kind="stable")[:most]]

    def shares(self, group: int, features: np.ndarray) -> np.ndarray:
        """Return the share of the rows that have each feature, inside and outside the group.

        A row has a number if it lies above the midpoint of the group's and its siblings' means.
        """
        if not self.is_dense:
            return self._shares[:, group, features].T
        contrasts, lines = self.contrasts, self.read(features)
        inside, around = contrasts.members[[group, contrasts.around[group]]][:, contrasts.labels]
        sides = np.column_stack([inside, ~inside, around & ~inside]) * contrasts.weights[:, None]
        known, sides = ~np.isnan(lines), sides.astype(np.float32)
        totals = (known @ sides).clip(1e-9)
        middles = (np.where(known, lines, 0) @ sides / totals)[:, ::2].mean(axis=1)
        return ((lines > middles[:, None]) @ sides / totals)[:, :2].clip(0, 1)

    @cached_property
    def _lines(self) -> np.ndarray | sparse.csr_array:
        if self.is_dense:
            return np.ascontiguousarray(remove_batches(self._values, self.contrasts).T, np.float32)
        return sparse.csr_array(self._values.T, dtype=np.float32)

    @cached_property
    def _shares(self) -> np.ndarray:
        have = self.contrasts.add_up(self._values > 0)
        sizes = self.contrasts.add_up(self.source.present[:, None])
        outside = (have[-1] - have) / (sizes[-1] - sizes).clip(1e-9)
        return np.stack([have / sizes.clip(1e-9), outside]).clip(0, 1)


def contrast_sets(
    store: Store, labels: np.ndarray, members: np.ndarray, around: np.ndarray
) -> Contrasts:
    """Return the contrasts of the store's rows. The set of all rows is added as the last."""
    batches = pd.factorize(np.array(store.batches, object), use_na_sentinel=False)[0]
    members = np.vstack([members, np.ones(members.shape[1], bool)])
    return Contrasts(labels[store.rows], store.weights, batches, members, around)


def find_markers(
    evidence: list[Evidence], group: int, in_name: Sequence[tuple[int, int]] = ()
) -> tuple[Markers, Shares]:
    """Return a group's markers and their shares by view.

    ``in_name`` lists, as (evidence, feature), those that must not be crowded out.
    """
    found: dict[str, list[tuple[bool, float, str, float, tuple[float, float]]]] = {}
    for number, one in enumerate(evidence):
        named = np.array([j for place, j in in_name if place == number], np.intp)
        features = one.rank(group, N_MARKERS + 5)
        features = pd.unique(np.concatenate([features, named[one.effects[group, named] != 0]]))
        effects, shares = one.effects[group, features], one.shares(group, features)
        # Most of a group lacks each of its words, and may lack a gene that was not read.
        is_sure = one.source.kind in ("counts", "amounts", "bag of words")
        holds = is_sure | np.where(effects > 0, shares[:, 0] > 0.5, shares[:, 0] < 0.5)
        found.setdefault(one.source.view, []).extend(
            (j not in named, -_rank(effect), one.source.features[j], effect, tuple(pair))
            for j, effect, pair in zip(
                features[holds], effects[holds].tolist(), shares[holds].tolist(), strict=True
            )
        )
    best = {
        view: sorted(sorted(all)[:N_MARKERS], key=lambda m: m[1]) for view, all in found.items()
    }
    markers = {view: [(m[2], m[3]) for m in listed] for view, listed in best.items()}
    return markers, {view: [m[4] for m in listed] for view, listed in best.items()}


def marker_table(markers: Markers, shares: Shares) -> pd.DataFrame:
    """Return one group's markers in all views, best first."""
    rows = sorted(_marker_rows(markers, shares), key=lambda row: -_rank(row[2]))
    return pd.DataFrame(rows, columns=_COLUMNS)


def list_markers(groups: pd.DataFrame) -> pd.DataFrame:
    """Return a table with one row for each marker of each group."""
    rows = [
        (path, name, *row)
        for path, name, *found in groups[["path", "name", "markers", "shares"]].to_numpy()
        for row in _marker_rows(*found)
    ]
    table = pd.DataFrame(rows, columns=["path", "name", *_COLUMNS])
    return table.astype(dict.fromkeys(table, "category") | dict.fromkeys(_COLUMNS[2:], float))


def compare_groups(
    store: Store | Recollection, first: np.ndarray, second: np.ndarray
) -> pd.DataFrame:
    """Return what tells two masks of rows apart. "outside" is the share in the second."""
    if isinstance(store, Recollection):
        return marker_table({}, {})
    either = (first | second)[store.rows]
    sources = [source._replace(present=source.present & either) for source in store.sources]
    contrasts = contrast_sets(
        store, first.astype(np.intp), np.array([[False, True]]), np.array([-1])
    )
    contrasts = contrasts._replace(weights=np.where(either, store.weights, 1e-12))
    return marker_table(*find_markers([Evidence(source, contrasts) for source in sources], 0))


def marker_values(
    store: Store, features: Sequence[tuple[str, str]]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the store's rows, and their z-scores in these (view, feature), with NaN for gaps."""
    scores = np.full((len(store.rows), len(features)), np.nan)
    for source in map(count_words, store.sources):
        places = {(source.view, name): j for j, name in enumerate(source.features)}
        if wanted := [k for k, feature in enumerate(features) if tuple(feature) in places]:
            values = standardize(source.values[:, [places[tuple(features[k])] for k in wanted]])
            values = values.toarray() if sparse.issparse(values) else values
            scores[np.ix_(source.present, wanted)] = scale(values[source.present].astype(float))
    return store.rows, scores


def mean_scores(
    store: Store, features: Sequence[tuple[str, str]], labels: np.ndarray
) -> np.ndarray:
    """Return each label's mean z-score in these (view, feature), or NaN if it lacks the view."""
    rows, scores = marker_values(store, features)
    means = pd.DataFrame(scores).groupby(labels[rows]).mean()
    return means.reindex(range(labels.max() + 1)).to_numpy()


def _marker_rows(markers: Markers, shares: Shares) -> list[tuple]:
    return [
        (view, *marker, *pair)
        for view, found in markers.items()
        for marker, pair in zip(found, shares[view], strict=True)
    ]


def _rank(effects: np.ndarray | float) -> np.ndarray:
    return np.maximum(effects, -_WEIGHT_OF_LOW * effects)
