"""Place rows among the groups by a vote of their neighbours, with a confidence and a novelty."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import euclidean_distances
from sklearn.utils import gen_batches

from ..._input.matrices import averaging_matrix
from ..._levels.sample import Sample
from ..._neighbors import nearest_neighbors
from ..._progress import track
from ..groups import Groups

# A row is new if it is stranger than this share of the training rows. Higher flags fewer.
USUAL_SHARE = 0.95
# Beyond this share, distances cap the confidence. Lower makes known rows too unsure.
_VOTING_SHARE = 0.99
# The neighbours that vote, and those that say how far a row is from all others. More of either
# are steadier, and overlook smaller groups.
_N_VOTES, _N_CLOSEST = 15, 3
# Votes fade beyond this multiple of a row's reach, so that a tiny, distinct group is not outvoted.
# Lower leaves fewer votes in data of few dimensions.
_FULL_VOTE_REACH = 5
# Beyond so many rows the reference is a sample, with enough from each small group to win a vote.
_MOST_ROWS = 20_000


class Placer(NamedTuple):
    """The reference rows, and what votes and distances meant when each of them was left out."""

    rows: np.ndarray  # (m,) sorted
    nearest: np.ndarray  # (m, k) each one's nearest others, as positions in ``rows``
    squares: np.ndarray  # (m, k) of the distances to them
    slope: float  # of the log-odds that a group is right, against those of its share of votes
    intercept: float
    strangeness: np.ndarray  # (m,) sorted
    n_settled: int  # the later rows came with recent updates, and may still show a new kind
    # (n_rows,) for a row of a new kind, a row in that kind's group, and otherwise -1. A row that
    # came before its kind was seen keeps its place, but votes as its leader does.
    leaders: np.ndarray

    def votes(self, groups: Groups) -> np.ndarray:
        """Return the finest group for which each reference row votes."""
        return follow_leaders(groups.labels, self.leaders)[self.rows]


def start_placer(sample: Sample, n_rows: int) -> Placer:
    """Return what ``fit_placer`` starts from: the sample's neighbours, if they are everybody's."""
    m = n_rows if len(sample.rows) == n_rows <= _MOST_ROWS and not sample.jitter.any() else 0
    nearest, squares = (part[:m, :_N_VOTES] for part in (sample.neighbors[0], sample.squares))
    neighbors = sample.rows[:m], nearest.astype(np.int32), squares.copy()
    return Placer(*neighbors, 0.0, 0.0, np.empty(0), n_rows, np.full(n_rows, -1, np.int32))


def fit_placer(points: np.ndarray, groups: Groups, previous: Placer) -> tuple[Placer, np.ndarray]:
    """Return the placer, and each group's F1 score when its rows are left out and placed again.

    ``previous`` is the placer before an edit or an update. Its neighbours are used again.
    """
    history = previous[-2:]
    votes = follow_leaders(groups.labels, history[1])
    rows = _sample_rows(votes)
    if not len(previous.rows):
        nearest, squares = _search_others(points[rows])
    else:
        rows, nearest, squares = _add_rows(previous, rows, points, votes)
    chains, labels = groups.chains, votes[rows]
    chosen, shares = _descend(labels[nearest], squares, chains)
    hits, reaches = chosen == chains[labels], _measure_reaches(squares)
    strangeness = np.sort(_measure_strangeness(reaches, reaches[nearest], shares))
    placer = Placer(rows, nearest, squares, *_calibrate(shares, hits), strangeness, *history)
    right, given, true = (
        np.bincount(part.ravel(), minlength=len(groups.ids))
        for part in (chosen[hits], chosen, chains[labels])
    )
    return placer, 2 * right / (given + true).clip(1)


def place_points(
    placer: Placer, points: np.ndarray, groups: Groups, new: np.ndarray, verbose: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each new point's best group at each level, the confidence in each, and its novelty."""
    reference, labels, chains = points[placer.rows], placer.votes(groups), groups.chains
    means, reaches = averaging_matrix(labels) @ reference, _measure_reaches(placer.squares)
    parts = []
    for rows in track(list(gen_batches(len(new), _MOST_ROWS)), "Placing", verbose):
        nearest, squares = nearest_neighbors(reference, placer.nearest.shape[1], queries=new[rows])
        chosen, shares = _descend(labels[nearest], squares, chains)
        confidence = _trust(placer, shares)
        strange = _measure_strangeness(_measure_reaches(squares), reaches[nearest], shares)
        novelty = np.searchsorted(placer.strangeness, strange) / (len(placer.strangeness) + 1)
        # Far from all training rows the votes can be unanimous, and yet mean little.
        far = strange > np.quantile(placer.strangeness, _VOTING_SHARE)
        if far.any():
            margins = _measure_margins(new[rows][far], means, chosen[far], chains)
            confidence[far] = np.minimum.accumulate(np.minimum(confidence[far], margins), axis=1)
        parts.append((chosen, confidence, novelty))
    chosen, confidence, novelty = map(np.concatenate, zip(*parts, strict=True))
    return chosen, confidence, novelty


def row_confidence(placer: Placer, points: np.ndarray, groups: Groups) -> np.ndarray:
    """Return the chance that each training row is in its own finest group, by the other rows."""
    k, others = placer.nearest.shape[1], np.delete(np.arange(len(points)), placer.rows)
    nearest, squares = np.empty((len(points), k), np.intp), np.empty((len(points), k))
    nearest[placer.rows], squares[placer.rows] = placer.nearest, placer.squares
    nearest[others], squares[others] = nearest_neighbors(
        points[placer.rows], k, queries=points[others]
    )
    agrees = placer.votes(groups)[nearest] == groups.labels[:, None]
    return _trust(placer, (_weigh_votes(squares) * agrees).sum(axis=1))


def follow_leaders(labels: np.ndarray, leaders: np.ndarray) -> np.ndarray:
    """Return the finest group for which each row votes."""
    votes = np.where(leaders < 0, labels, labels[leaders])
    # An edit can make a group of followers alone, which then need their own votes.
    return np.where(np.isin(labels, votes[votes == labels]), votes, labels)


def _sample_rows(labels: np.ndarray) -> np.ndarray:
    chances = np.maximum(_MOST_ROWS / len(labels), 2 * _N_VOTES / np.bincount(labels))
    return np.flatnonzero(np.random.default_rng(0).random(len(labels)) < chances[labels])


def _search_others(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    nearest, squares = nearest_neighbors(points, min(_N_VOTES, len(points) - 1))
    return nearest.astype(np.int32), squares


def _add_rows(
    placer: Placer, wanted: np.ndarray, points: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add the rows that a new, small group needs, and search again for that group's rows alone."""
    rows, k = np.union1d(placer.rows, wanted), placer.nearest.shape[1]
    if len(rows) == len(placer.rows):
        return placer.rows, placer.nearest, placer.squares
    nearest, squares = np.empty((len(rows), k), np.int32), np.empty((len(rows), k))
    kept = np.searchsorted(rows, placer.rows)
    nearest[kept], squares[kept] = kept[placer.nearest], placer.squares
    stale = np.isin(labels[rows], labels[np.delete(rows, kept)])
    found = nearest_neighbors(points[rows], k + 1, queries=points[rows[stale]])
    nearest[stale], squares[stale] = found[0][:, 1:], found[1][:, 1:]
    return rows, nearest, squares


def _weigh_votes(squares: np.ndarray) -> np.ndarray:
    """The r-th neighbour weighs 1 / sqrt(r), or less if it is far beyond the row's reach."""
    beyond = squares / (_FULL_VOTE_REACH * _measure_reaches(squares)[:, None])
    votes = np.arange(1, squares.shape[1] + 1) ** -0.5 / beyond.clip(1) ** 2
    return votes / votes.sum(axis=1, keepdims=True)


def _descend(
    labels: np.ndarray, squares: np.ndarray, chains: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """At each level take the subgroup with the most votes. Return the groups and their shares.

    ``labels`` holds the finest groups of each row's neighbours.
    """
    votes, chosen, shares = _weigh_votes(squares), [], []
    for level in chains.T:
        groups = level[labels]
        best = groups[:, 0].copy()
        # Most rows have a majority for their nearest neighbour's group, and need no count.
        is_open = 2 * (votes * (groups == best[:, None])).sum(axis=1) <= votes.sum(axis=1)
        rivals = groups[is_open]
        totals = np.einsum("rab,rb->ra", rivals[:, :, None] == rivals[:, None], votes[is_open])
        best[is_open] = rivals[np.arange(len(rivals)), totals.argmax(axis=1)]
        votes *= groups == best[:, None]
        chosen.append(best)
        shares.append(votes.sum(axis=1))
    return np.column_stack(chosen), np.column_stack(shares)


def _calibrate(shares: np.ndarray, hits: np.ndarray) -> tuple[float, float]:
    """Fit Platt's scaling, a logistic regression of the hits on the shares in whole percent."""
    percents, grid = np.rint(100 * shares).astype(np.intp).ravel(), np.linspace(0, 1, 101)
    # Ten made-up rows, right as often as their share says, cover the shares that none had.
    right = np.bincount(percents, hits.ravel(), len(grid)) + grid / 10
    wrong = np.bincount(percents, ~hits.ravel(), len(grid)) + (1 - grid) / 10
    # Unanimous votes are so many that they alone would set the slope.
    counts = right + wrong
    scales = 1e4 * np.minimum(1, counts.sum() / 20 / counts)  # too heavy for the ridge to count
    weights = np.concatenate([right * scales, wrong * scales])
    outcomes = np.repeat([True, False], len(grid))
    model = LogisticRegression().fit(_log_odds(np.tile(grid, 2))[:, None], outcomes, weights)
    return max(model.coef_.item(), 0.0), model.intercept_.item()


def _trust(placer: Placer, shares: np.ndarray) -> np.ndarray:
    return expit(placer.slope * _log_odds(shares) + placer.intercept)


def _log_odds(shares: np.ndarray) -> np.ndarray:
    return logit(0.01 + 0.98 * shares)


def _measure_reaches(squares: np.ndarray) -> np.ndarray:
    return squares[:, :_N_CLOSEST].mean(axis=1) + 1e-9


def _measure_strangeness(reaches: np.ndarray, around: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Rate rows that are far from their neighbours, and whose neighbours disagree, as strange.

    The root goes half way from the plain distance to the local outlier factor: dividing by all of
    the neighbours' own reach would flag every row beside a tight clump.
    """
    return reaches / np.sqrt(around.mean(axis=1)) / np.cbrt(shares[:, -1])


def _measure_margins(
    points: np.ndarray, means: np.ndarray, chosen: np.ndarray, chains: np.ndarray
) -> np.ndarray:
    """Return ``b / (a + b)``, of the least squared distances to means in and out of each group."""
    squares, margins = euclidean_distances(points, means, squared=True) + 1e-9, []
    for level, groups in zip(chains.T, chosen.T, strict=True):
        inside = level == groups[:, None]
        a, b = (np.where(side, squares, np.inf).min(axis=1) for side in (inside, ~inside))
        margins.append(1 - a / (a + b))
    return np.column_stack(margins)
