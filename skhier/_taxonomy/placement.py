"""Place new rows among the groups, with a calibrated confidence and a measure of novelty."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import euclidean_distances, f1_score
from sklearn.utils import gen_batches

from .._neighbors import nearest_neighbors
from .levels import Nesting
from .sums import group_means

# A row is new if it is stranger than this share of the training rows. Higher flags fewer.
USUAL_SHARE = 0.95
# Beyond this share, distances cap the confidence. Lower makes known rows too unsure.
_VOTING_SHARE = 0.99
# The neighbours that vote, and those that say how far a row is from all others. More of either
# are steadier, and overlook smaller groups.
_N_VOTERS, _N_CLOSEST = 15, 3
# Votes fade beyond this multiple of a row's reach, so that a tiny, distinct group is not outvoted.
# Lower leaves fewer voters in data of few dimensions.
_FULL_VOTE_REACH = 5
# Beyond so many rows a sample votes, with enough from each small group to win a vote.
_MOST_ROWS = 20_000


class Placer(NamedTuple):
    """The training rows that vote, and what votes and distances meant when each was left out."""

    points: np.ndarray
    labels: np.ndarray
    reaches: np.ndarray  # each one's mean squared distance to its closest rows
    slope: float  # of the log-odds that a group is right, against those of its share of votes
    intercept: float
    strangeness: np.ndarray  # sorted


class Voters(NamedTuple):
    """The training rows that vote, and each one's nearest others among them."""

    rows: np.ndarray
    nearest: np.ndarray
    squares: np.ndarray  # of the distances

    def place(self, labels: np.ndarray, nesting: Nesting) -> tuple[np.ndarray, np.ndarray]:
        """Return the groups that each one gets from the others' votes, and their shares."""
        return _descend(labels[self.rows][self.nearest], self.squares, nesting)


def find_voters(points: np.ndarray, labels: np.ndarray) -> Voters:
    """Choose the rows that vote: all of them, or a sample that holds every group."""
    chances = np.maximum(_MOST_ROWS / len(labels), 2 * _N_VOTERS / np.bincount(labels))
    rows = np.flatnonzero(np.random.default_rng(0).random(len(labels)) < chances[labels])
    return Voters(rows, *nearest_neighbors(points[rows], min(_N_VOTERS, len(rows) - 1)))


def measure_support(voters: Voters, labels: np.ndarray, nesting: Nesting) -> np.ndarray:
    """Return the F1 score of each group's rows against the rows that the votes place in it."""
    truth, chosen = nesting.chains[labels[voters.rows]], voters.place(labels, nesting)[0]
    return f1_score(truth.ravel(), chosen.ravel(), labels=range(len(nesting.paths)), average=None)


def fit_placer(voters: Voters, points: np.ndarray, labels: np.ndarray, nesting: Nesting) -> Placer:
    """Learn what shares of the votes and distances mean, from the voters' own placements."""
    chosen, shares = voters.place(labels, nesting)
    points, labels = points[voters.rows], labels[voters.rows]
    slope, intercept = _calibrate(shares, chosen == nesting.chains[labels])
    reaches = _measure_reaches(voters.squares)
    strangeness = np.sort(_measure_strangeness(reaches, reaches[voters.nearest], shares))
    return Placer(points, labels, reaches, slope, intercept, strangeness)


def place_points(
    placer: Placer, points: np.ndarray, nesting: Nesting
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's best group at each level, the confidence in each, and its novelty."""
    n_voters = min(_N_VOTERS, len(placer.points) - 1)
    means, parts = group_means(placer.points, placer.labels), []
    for rows in gen_batches(len(points), _MOST_ROWS):
        nearest, squares = nearest_neighbors(placer.points, n_voters, queries=points[rows])
        chosen, shares = _descend(placer.labels[nearest], squares, nesting)
        confidence = expit(placer.slope * _log_odds(shares) + placer.intercept)
        strange = _measure_strangeness(_measure_reaches(squares), placer.reaches[nearest], shares)
        novelty = np.searchsorted(placer.strangeness, strange) / (len(placer.strangeness) + 1)
        # Far from all training rows the votes can be unanimous, and yet mean little.
        far = strange > np.quantile(placer.strangeness, _VOTING_SHARE)
        if far.any():
            margins = _measure_margins(points[rows][far], means, chosen[far], nesting)
            confidence[far] = np.minimum.accumulate(np.minimum(confidence[far], margins), axis=1)
        parts.append((chosen, confidence, novelty))
    chosen, confidence, novelty = map(np.concatenate, zip(*parts, strict=True))
    return chosen, confidence, novelty


def _descend(
    voters: np.ndarray, squares: np.ndarray, nesting: Nesting
) -> tuple[np.ndarray, np.ndarray]:
    """At each level take the subgroup with the most votes. Return the groups and their shares.

    ``voters`` holds the finest groups of each row's neighbours, and the r-th weighs 1 / sqrt(r), or
    less if its squared distance is far beyond the row's reach.
    """
    beyond = squares / (_FULL_VOTE_REACH * _measure_reaches(squares)[:, None])
    votes = np.arange(1, voters.shape[1] + 1) ** -0.5 / beyond.clip(1) ** 2
    votes /= votes.sum(axis=1, keepdims=True)
    rows, chosen, shares = np.arange(len(voters)), [], []
    for level in nesting.chains.T:
        groups = level[voters]
        totals = np.einsum("rab,rb->ra", groups[:, :, None] == groups[:, None], votes)
        chosen.append(groups[rows, totals.argmax(axis=1)])
        shares.append(totals.max(axis=1))
        votes *= groups == chosen[-1][:, None]
    return np.column_stack(chosen), np.column_stack(shares)


def _calibrate(shares: np.ndarray, hits: np.ndarray) -> tuple[float, float]:
    """Fit Platt's scaling, a logistic regression of the hits on the shares of votes."""
    # A few made-up rows, right as often as their share says, cover the shares that none had.
    prior = np.linspace(0.05, 0.95, 10)
    model = LogisticRegression(C=1e4).fit(
        _log_odds(np.concatenate([shares.ravel(), prior, prior]))[:, None],
        np.concatenate([hits.ravel(), np.repeat([True, False], len(prior))]),
        np.concatenate([np.ones(hits.size), prior, 1 - prior]),
    )
    return max(model.coef_.item(), 0.0), model.intercept_.item()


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
    points: np.ndarray, means: np.ndarray, chosen: np.ndarray, nesting: Nesting
) -> np.ndarray:
    """Return ``b / (a + b)``, of the least squared distances to means in and out of each group."""
    squares, margins = euclidean_distances(points, means, squared=True) + 1e-9, []
    for level, groups in zip(nesting.chains.T, chosen.T, strict=True):
        inside = level == groups[:, None]
        a, b = (np.where(side, squares, np.inf).min(axis=1) for side in (inside, ~inside))
        margins.append(1 - a / (a + b))
    return np.column_stack(margins)
