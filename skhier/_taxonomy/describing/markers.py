"""Each group's markers, and the share of rows that have them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import scale

from .effects import Contrasts, level_batches, measure_effects, score_features, standardize
from .recollection import Markers, Recollection
from .sources import DENSE_KINDS, Source, count_words, keep_features
from .store import Store

Shares = dict[str, list[tuple[float, float]]]

_N_MARKERS = 10
# Every edit measures each feature in each batch. Of a source, the likeliest so many are measured.
_MOST_FEATURES, _FEWEST_FEATURES, _MOST_IN_ALL_BATCHES = 4096, 1024, 2**15
# A feature that a group lacks says less about it than one that it has, so it ranks lower.
_WEIGHT_OF_LOW = 0.5
_TINY = 1e-30
_COLUMNS = ["view", "feature", "effect", "inside", "outside"]


class Evidence:
    """One source, measured for the groups in ``contrasts``."""

    def __init__(self, source: Source, contrasts: Contrasts) -> None:
        source = count_words(source)
        most = _MOST_IN_ALL_BATCHES // (contrasts.batches.max() + 1)
        if len(source.features) > (most := np.clip(most, _FEWEST_FEATURES, _MOST_FEATURES)):
            best = np.argsort(-score_features(source.values, contrasts.labels), kind="stable")
            source = keep_features(source, np.sort(best[:most]))
        self.source, self.contrasts = source, contrasts
        self.is_dense = source.kind in DENSE_KINDS
        values = standardize(source.values)
        filled = np.nan_to_num(values) if self.is_dense else values
        self.effects = measure_effects(filled, source.present, contrasts)
        self._values, self._sizes = values, contrasts.add_up(source.present[:, None])

    def read(self, features: np.ndarray) -> np.ndarray:
        """Return these features' scaled values, with a line for each."""
        lines = self._lines[features]
        return lines if self.is_dense else lines.toarray()

    def rank(self, group: int, allowed: np.ndarray | bool = True) -> np.ndarray:
        """Return the group's best features, best first.

        Those are the ones with the largest effects, but genes and the like also count by how
        nearly they are on in the group and off outside it.
        """
        found = np.flatnonzero(self.effects[group] * allowed)
        merits = _rank(self.effects[group, found])
        if self.source.kind in ("counts", "amounts"):
            inside, outside = self._shares[:, group, found]
            size, total = self._sizes[[group, -1], 0].clip(1e-9)
            # The F1 of the rule "it is on", or that of taking all rows if this is better.
            scores = 2 * inside / (1 + inside + outside * (total - size) / size)
            merits *= np.sqrt(np.maximum(scores, 2 * size / (size + total)))
            merits[(inside > 0.5) != (self.effects[group, found] > 0)] /= 2
        return found[np.argsort(-merits, kind="stable")[:_N_MARKERS]]

    def thresholds(self, group: int, features: np.ndarray) -> np.ndarray:
        """Return above what a row has a feature: 0, or midway between the group and siblings."""
        if not self.is_dense:
            return np.full(len(features), _TINY)
        sums, sizes = self._totals[:, [group, self.contrasts.around[group]]][..., features]
        return (sums[0] / sizes[0] + (sums[1] - sums[0]) / (sizes[1] - sizes[0]).clip(1e-9)) / 2

    def shares(self, group: int, features: np.ndarray) -> np.ndarray:
        """Return the share of the rows that have each feature, inside and outside the group."""
        if not self.is_dense:
            return self._shares[:, group, features].T
        inside = self.contrasts.members[group, self.contrasts.labels]
        limits, weights = (
            self.thresholds(group, features).astype(np.float32),
            self.contrasts.weights,
        )
        has = self.read(features) > limits[:, None]
        have = np.column_stack([has[:, inside] @ weights[inside], has @ weights])
        have[:, 1] -= have[:, 0]
        sizes = self._totals[1][[group, -1]][:, features]
        return (have / np.column_stack([sizes[0], sizes[1] - sizes[0]]).clip(1e-9)).clip(0, 1)

    @cached_property
    def _totals(self) -> np.ndarray:
        """Each set's sum of each number, and the weight of its rows that have one."""
        parts = np.nan_to_num(self._lines.T), ~np.isnan(self._lines.T)
        return np.stack([self.contrasts.add_up(part) for part in parts]).clip(
            [[[-np.inf]], [[1e-9]]]
        )

    @cached_property
    def _lines(self) -> np.ndarray | sparse.csr_array:
        if self.is_dense:
            return np.ascontiguousarray(level_batches(self._values, self.contrasts).T, np.float32)
        return sparse.csr_array(self._values.T, dtype=np.float32)

    @cached_property
    def _shares(self) -> np.ndarray:
        have, sizes = self.contrasts.add_up(self._values > 0), self._sizes
        outside = (have[-1] - have) / (sizes[-1] - sizes).clip(1e-9)
        return np.stack([have / sizes.clip(1e-9), outside]).clip(0, 1)


def contrast_sets(
    store: Store, labels: np.ndarray, members: np.ndarray, around: np.ndarray
) -> Contrasts:
    """Return the contrasts of the store's rows. The set of all rows is added as the last."""
    batches = pd.factorize(np.array(store.batches, object), use_na_sentinel=False)[0]
    members = np.vstack([members, np.ones(members.shape[1], bool)])
    return Contrasts(labels[store.rows], store.weights, batches, members, around)


def find_markers(evidence: list[Evidence], group: int) -> tuple[Markers, Shares]:
    """Return a group's markers and their shares, by view."""
    found: dict[str, list[tuple[tuple[str, float], tuple[float, float]]]] = {}
    for one in evidence:
        features, listed = one.rank(group), found.setdefault(one.source.view, [])
        effects, shares = one.effects[group, features].tolist(), one.shares(group, features)
        # Most of a group lacks each of its words, and may lack a gene that was not read.
        is_exempt = one.source.kind in ("counts", "amounts", "bag of words")
        for j, effect, (inside, outside) in zip(features, effects, shares.tolist(), strict=True):
            if is_exempt or (inside > 0.5 if effect > 0 else inside < 0.5):
                listed.append(((one.source.features[j], effect), (inside, outside)))
        listed.sort(key=lambda entry: -_rank(entry[0][1]))
        del listed[_N_MARKERS:]
    markers = {view: [marker for marker, _ in listed] for view, listed in found.items()}
    return markers, {view: [pair for _, pair in listed] for view, listed in found.items()}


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
        found = np.array([places.get((view, name), -1) for view, name in features], np.intp)
        if len(wanted := np.flatnonzero(found >= 0)):
            values = standardize(source.values[:, found[wanted]])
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
