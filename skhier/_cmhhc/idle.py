"""Keep a view that says little from cutting up the groups of a view that says much."""

import numpy as np
from scipy.stats import entropy

from .._levels.structure import FEWEST_TESTED, has_structure
from .._neighbors import nearest_neighbors
from .._reduction import ViewReducer
from .._reduction.components import unit
from .structure import N_NEIGHBORS, NARROW

_MOST_ROWS, _MOST_COLUMNS = 2000, 100
# A view is a code if it is binary, or if this share of its rows are copies of others.
_COPIED_SHARE = 0.25
# A code's columns hold no hierarchy if they form fewer patterns than this, or if most have no
# correlation this high with another.
_FEW_PATTERNS, _RELATED = 30, 0.3
# A view is the main one's equal from this share of its merit on.
_EQUAL = 0.7
# A component counts from the first share of its variance that the main view predicts, and in full
# from the second. A code's values are so sharp that a little of them parts the rows.
_PREDICTED, _PREDICTED_OF_CODE = (0.05, 0.4), (0.5, 0.8)
# The same, once the code's mean effect is taken out of the main view.
_PREDICTED_WITHOUT_SHIFT = 0.25, 0.5
# The main view has structure from three standard errors on. Less suffices for what a code leaves of
# it, since a wrong doubt only loses the code's help.
_LEAST_EVIDENCE, _LEAST_LEFT = 9, 3


def trust_components(
    reducer: ViewReducer, rows: np.ndarray, has: np.ndarray, gains: np.ndarray, merits: np.ndarray
) -> np.ndarray:
    """Return (n_views, width): the share of each component's variance that is to count.

    The few columns of a narrow view, or of a code such as sex and site, each weigh as much as
    dozens of a rich view's. So they count only as far as the main view bears them out.
    """
    rows, has, trust = rows[:, :_MOST_ROWS], has[:, :_MOST_ROWS], np.ones(gains.shape)
    points = reducer.points(rows)
    counts = [_count_patterns(own[kept]) for own, kept in zip(points, has, strict=True)]
    columns = [reducer.columns(view, own, _MOST_COLUMNS) for view, own in enumerate(points)]
    is_code, is_grid = np.zeros((2, len(rows)), bool)
    for view, own in enumerate(counts):
        is_whole = len(reducer.reductions_[view].basis) <= _MOST_COLUMNS
        is_binary = is_whole and reducer.kinds_[view] == "binary"
        is_code[view] = is_binary or len(own) < (1 - _COPIED_SHARE) * own.sum()
        if is_code[view]:
            is_few = entropy(own) < np.log(_FEW_PATTERNS)
            is_grid[view] = is_few or (is_whole and not _are_related(columns[view][has[view]]))
    merits = np.where(is_grid, 0, merits)
    main = int(merits.argmax())
    for view in np.flatnonzero(merits < _EQUAL * merits[main]).tolist():
        both, rank = has[main] & has[view], points[view].shape[1]
        if both.sum() < FEWEST_TESTED or not (is_code[view] or rank < NARROW):
            continue
        own = points[view][both] - points[view][both].mean(axis=0)
        if is_code[view] and not _has_more_groups(columns[main][both], own):
            continue
        vectors = rows[main, both] * gains[main]
        bounds = _PREDICTED_OF_CODE if is_code[view] else _PREDICTED
        found = np.interp(_measure_truth(own, vectors), bounds, (0, 1))
        if is_code[view]:  # one that only shifts the rows, as a site does, would halve each group
            left = _measure_truth(own, _remove_effect(vectors, own))
            found *= np.interp(left, _PREDICTED_WITHOUT_SHIFT, (0, 1))
        trust[view, 1 : 1 + rank] = found**2
    return trust


def _measure_truth(values: np.ndarray, main: np.ndarray) -> np.ndarray:
    """Return the share of each centred column's variance that goes with the rows of ``main``.

    A noisy view predicts even a true label poorly. So each half of its components predicts the
    column too, and Spearman's triad, cov(x, a) cov(x, b) / cov(a, b), is free of their noise.
    """

    def predict(components: np.ndarray) -> np.ndarray:
        return values[nearest_neighbors(unit(components), N_NEIGHBORS)[0]].mean(axis=1)

    def covariance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (first * second).mean(axis=0).clip(0) / values.var(axis=0).clip(1e-12)

    plain = covariance(values, predict(main))
    if np.count_nonzero(main.any(axis=0)) < NARROW:
        return plain
    a, b = predict(main[:, 1::2]), predict(main[:, 2::2])
    chance = len(values) ** -0.5
    return np.maximum(
        plain, covariance(values, a) * covariance(values, b) / (covariance(a, b) + chance / 4)
    )


def _count_patterns(points: np.ndarray) -> np.ndarray:
    line = points @ np.random.default_rng(0).normal(size=points.shape[1])
    ranked = np.sort(line)
    return np.diff(np.flatnonzero(np.diff(ranked, prepend=-np.inf, append=np.inf) > 1e-5))


def _are_related(columns: np.ndarray) -> bool:
    """Whether most columns go with another. One category's values only exclude each other."""
    scores = (columns - columns.mean(axis=0)) / columns.std(axis=0).clip(1e-9)
    correlations = scores.T @ scores / len(scores) - np.eye(columns.shape[1])
    return bool(np.average(correlations.max(axis=0) > _RELATED, weights=columns.var(axis=0)) > 0.5)


def _has_more_groups(columns: np.ndarray, code: np.ndarray) -> bool:
    """Whether the columns have structure that the code does not explain."""
    return (
        columns.shape[1] > 1
        and has_structure(columns, _LEAST_EVIDENCE)
        and has_structure(_remove_effect(columns, code), _LEAST_LEFT)
    )


def _remove_effect(columns: np.ndarray, code: np.ndarray) -> np.ndarray:
    """Return the columns without what is linear in the centred code."""
    return columns - code @ np.linalg.lstsq(code, columns, rcond=1e-4)[0]
