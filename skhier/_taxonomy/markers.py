"""What sets each group apart from its siblings: markers, typical rows and a name."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.preprocessing import scale

from .._input.views import Views, default_view_names, presence_of, select_rows
from .levels import Nesting
from .space import ViewBasis, scaled_blocks
from .sums import indicator

Markers = dict[str, list[tuple[str, float]]]

_N_MARKERS, _N_TYPICAL, _N_IN_NAME = 10, 5, 3
# A marker's effect is at least this large, and this many standard errors. Higher lists fewer.
_LEAST_EFFECT, _LEAST_ERRORS = 0.3, 3
# A feature that a group lacks says less about it than one that it has, so it ranks lower.
# At 1, many names would only say what a group lacks.
_WEIGHT_OF_LOW = 0.5
# A marker enters the name if it has this share of the first one's rank. Higher shortens names.
_SHARE_IN_NAME = 0.6


def _feature_labels(views: Views, view: int) -> Sequence[str]:
    """Return the view's column names, or else names such as ``x3`` and ``rna[3]``."""
    name = views.view_names[view]
    alone = views.view_names == default_view_names(1)
    numbers = range(views.view_sizes[view])
    return views.feature_names[view] or [f"x{i}" if alone else f"{name}[{i}]" for i in numbers]


def find_markers(
    views: Views, bases: list[ViewBasis], batches: np.ndarray, labels: np.ndarray, nesting: Nesting
) -> list[Markers]:
    """Return, for each group and view, the features with the largest effects, best first."""
    markers: list[Markers] = [{} for _ in nesting.paths]
    for view, (name, basis) in enumerate(zip(views.view_names, bases, strict=True)):
        features = _feature_labels(views, view)
        effects = _measure_effects(views, view, basis, batches, labels, nesting)
        for found, row in zip(markers, effects, strict=True):
            best = np.argsort(-_rank(row), kind="stable")[:_N_MARKERS]
            found[name] = [(features[basis.columns[j]], float(row[j])) for j in best if row[j]]
    return markers


def best_markers(markers: Markers) -> list[tuple[str, str, float]]:
    """Return a group's markers in all views as (view, feature, effect), best first."""
    listed = [(view, *marker) for view, found in markers.items() for marker in found]
    ranks = _rank(np.array([effect for *_, effect in listed]))
    return [listed[place] for place in np.argsort(-ranks, kind="stable")]


def mean_scores(
    views: Views, bases: list[ViewBasis], features: list[tuple[str, str]], labels: np.ndarray
) -> dict[tuple[str, str], np.ndarray]:
    """Return each label's mean z-score in these (view, feature), or NaN if it lacks the view."""
    scores = dict.fromkeys(features, np.zeros(0))
    for view, (name, basis) in enumerate(zip(views.view_names, bases, strict=True)):
        if not (wanted := [feature for feature in scores if feature[0] == name]):
            continue
        kept = np.array(_feature_labels(views, view), object)[basis.columns].tolist()
        picks = np.equal.outer(range(len(kept)), [kept.index(f) for _, f in wanted]).astype(float)
        values = np.vstack([block @ picks for _, block in scaled_blocks(views, view, basis)])
        present = presence_of(views)[:, view]
        means = pd.DataFrame(scale(values[present])).groupby(labels[present]).mean()
        scores.update(zip(wanted, means.reindex(range(labels.max() + 1)).to_numpy().T, strict=True))
    return scores


def find_typical_rows(points: np.ndarray, labels: np.ndarray, nesting: Nesting) -> list[np.ndarray]:
    """Return the rows nearest to each group's mean, nearest first."""
    typical = []
    for members in nesting.members:
        rows = np.flatnonzero(members[labels])
        distances = np.linalg.norm(points[rows] - points[rows].mean(axis=0), axis=1)
        typical.append(rows[np.argsort(distances, kind="stable")[:_N_TYPICAL]])
    return typical


def name_groups(
    paths: list[str], markers: list[Markers], typical: Sequence[Sequence[int | str]]
) -> list[str]:
    """Name each group after its best markers, or without any after its typical rows."""
    names = list(map(_name_group, markers, typical))
    uses = Counter(names)
    names = [n if uses[n] == 1 else f"{n} ({path})" for n, path in zip(names, paths, strict=True)]
    return names if len(names) > 1 else ["all"]


def _name_group(markers: Markers, typical: Sequence[int | str]) -> str:
    words = [row if isinstance(row, str) else f"#{row}" for row in typical]
    if ranked := best_markers(markers):
        _, features, effects = zip(*ranked, strict=True)
        ranks = _rank(np.array(effects))
        words = [
            feature if effect > 0 else f"low {feature}"
            for feature, effect, rank in zip(features, effects, ranks, strict=True)
            if rank >= _SHARE_IN_NAME * ranks[0] and (effect > 0 or effects[0] < 0)
        ]
    return ", ".join(list(dict.fromkeys(words))[:_N_IN_NAME])


def _rank(effects: np.ndarray) -> np.ndarray:
    return np.maximum(effects, -_WEIGHT_OF_LOW * effects)


def _measure_effects(
    views: Views,
    view: int,
    basis: ViewBasis,
    batches: np.ndarray,
    labels: np.ndarray,
    nesting: Nesting,
) -> np.ndarray:
    """Return Cohen's d of each group against its siblings, or 0 where it is negligible.

    Means and variances are taken inside each batch, so a feature that only tells batches apart
    has no effect. The batches' differences are averaged with the weights ``n1 n2 / (n1 + n2)``.
    """
    inside, width = nesting.members, len(basis.columns)
    beside = np.vstack([inside, np.ones(inside.shape[1], bool)])[nesting.parents] & ~inside
    sides = np.stack([inside, beside]).astype(np.float64)
    differences, total = np.zeros((len(inside), width)), np.zeros((len(inside), 1))
    scatter, freedom = np.zeros((2, len(inside), width)), np.zeros((2, len(inside), 1))
    for batch in np.unique(batches):
        rows = np.flatnonzero((batches == batch) & presence_of(views)[:, view])
        held, numbers, sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)
        counts = sides[:, :, held] @ sizes[:, None]
        compared = np.flatnonzero(counts.min(axis=0))
        if not len(compared):
            continue
        powers = _sum_powers(select_rows(views, rows), view, basis, numbers)
        counts = counts[:, compared]
        sums, squares = (sides[:, compared][:, :, held] @ power for power in powers)
        weights = counts.prod(axis=0) / counts.sum(axis=0)
        differences[compared] += weights * np.subtract(*(sums / counts))
        total[compared] += weights
        scatter[:, compared] += (squares - sums**2 / counts).clip(0)
        freedom[:, compared] += counts - 1
    differences /= total.clip(1e-9)
    spreads = np.sqrt((scatter / freedom.clip(1)).mean(axis=0) + 1e-12)
    # A feature that is constant on both sides would have an infinite effect.
    effects = differences / np.maximum(spreads, abs(differences) / 100)
    least = np.maximum(_LEAST_EFFECT, _LEAST_ERRORS / np.sqrt(total.clip(1e-9)))
    return effects * (abs(effects) >= least) * freedom.all(axis=0)


def _sum_powers(views: Views, view: int, basis: ViewBasis, labels: np.ndarray) -> np.ndarray:
    """Return, for each label, the sums of the scaled columns and the sums of their squares."""
    by_label = indicator(labels, labels.max() + 1)
    powers = np.zeros((2, by_label.shape[0], len(basis.columns)))
    for rows, block in scaled_blocks(views, view, basis):
        powers[0] += by_label[:, rows] @ block
        powers[1] += by_label[:, rows] @ block**2
    return powers
