"""How far to trust each rater, from how well the other answers predict theirs."""

from typing import Any

import numpy as np
from scipy.special import softmax
from scipy.stats import binom

from .._input.judgments import Comparisons, first_mentions
from .._input.responses import number_raters
from .points import embed_votes, log_odds
from .votes import count_votes

# The kinds of rater: backwards, random, half attentive and careful. A skill is the agreement with
# the consensus beyond chance, relative to that of a careful rater.
_SKILLS = np.array([-1.0, 0.0, 0.5, 1.0])
_WEIGHTS = _SKILLS.clip(0)
# Imaginary raters of each kind, added to the study's own when the kinds' shares are estimated. More
# of them presume care more strongly in a small study.
_PRIOR_RATERS = np.array([0.1, 0.5, 0.2, 5.0])
# Below this many rows a rater keeps the weight 1. With a lower value, bad luck costs careful raters
# their weight; with a higher one, short careless sessions count in full.
_LEAST_ROWS = 10
# The probability of being careless at which a rater is flagged. Lower flags more, some wrongly.
_SURE = 0.95
# The share of equal responses that counts as pressing one button. Lower catches raters who do so
# only most of the time, and starts more careful raters under suspicion.
_ONE_BUTTON = 0.9
# More folds judge by a better consensus, and each costs one fit of points per round.
_N_FOLDS = 4
# Each round refits the consensus with the last round's weights. Most studies settle in two, so a
# higher limit only costs time on those that never do.
_MOST_ROUNDS = 4
_SETTLED = 0.02  # the rounds stop at this mean change of weight; a lower value runs more of them
_EM_STEPS = 50  # each costs little, and fewer may stop before the shares of the kinds settle


def weigh_raters(
    comparisons: Comparisons, rater: np.ndarray, n_objects: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each rater's weight, from 0 to 1, and flag ("" for none).

    ``rater`` numbers the rater of each row from 0.

    Points fitted to the other folds give each answer a prediction t from -1 to 1, positive if they
    agree with it. A rater's slope ``sum(t) / sum(t^2)`` is about normal with variance
    ``1 / sum(t^2)``, and a mixture over the slopes gives the probability of each kind of rater. The
    weight is the expected skill, with backwards counting as 0. This follows Dawid and Skene (1979,
    https://doi.org/10.2307/2346806), with an embedding in place of repeated questions.
    """
    rows, signs, n_raters = comparisons.decided, comparisons.signs, rater.max() + 1
    rater, said_yes = rater[signs != 0], signs[signs != 0] > 0
    counts = np.bincount(rater, minlength=n_raters)
    judged = counts >= _LEAST_ROWS
    weights, flags = np.ones(n_raters), np.full(n_raters, "", object)
    if judged.sum() < 2:
        return weights, flags
    one_button = judged & _press_one_button(np.bincount(rater, said_yes, n_raters), counts)
    # Raters who press the same button agree with each other, so only the rest may clear them.
    weights[one_button] = 0
    folds = _assign_folds(rows, n_objects)
    for _ in range(_MOST_ROUNDS):
        predicted = _predict_out_of_fold(rows, weights[rater], folds, n_objects)
        sums = [np.bincount(rater, predicted**power, n_raters)[judged] for power in (1, 2)]
        kinds, before = _classify(*sums), weights.copy()
        weights[judged] = (kinds @ _WEIGHTS).round(1)  # so that the careful get exactly 1
        if np.average(np.abs(weights - before), weights=counts) < _SETTLED:
            break
    careless = kinds[:, :2].sum(axis=1) > _SURE
    reasons = np.where(kinds[:, 0] > kinds[:, 1], "backwards", "random")
    flags[judged] = np.where(careless, reasons, "")
    flags[one_button & (weights < 0.5)] = "same button"
    weights[flags != ""] = 0
    return weights, flags


def weigh_rows(comparisons: Comparisons, raters: Any, n_objects: int) -> np.ndarray:
    """Return the weight of each row's rater, or 1 if a user gave no ``raters``."""
    n_rows = len(comparisons.signs)
    if raters is None or n_rows == 0:
        return np.ones(n_rows)
    rater = number_raters(raters, n_rows, "raters")[0]
    return weigh_raters(comparisons, rater, n_objects)[0][rater]


def _press_one_button(n_yes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Mark raters whose responses are nearly all the same, unlike those of the others."""
    n_same = np.maximum(n_yes, counts - n_yes)
    one_sided = n_same >= _ONE_BUTTON * counts
    if one_sided[counts >= _LEAST_ROWS].all():  # the rows were ordered beforehand
        return np.zeros(len(counts), bool)
    usual = n_yes[~one_sided].sum() / counts[~one_sided].sum()
    by_chance = binom.sf(n_same - 1, counts, np.where(2 * n_yes > counts, usual, 1 - usual))
    return one_sided & (by_chance < (1 - _SURE) / len(counts))


def _assign_folds(rows: np.ndarray, n_objects: int) -> np.ndarray:
    """Give all rows about the same objects one fold, so that no answer predicts its own twin."""
    codes = np.random.default_rng(0).integers(_N_FOLDS, size=n_objects)
    return (codes[rows] * first_mentions(rows)).sum(axis=1) % _N_FOLDS


def _predict_out_of_fold(
    rows: np.ndarray, weights: np.ndarray, folds: np.ndarray, n_objects: int
) -> np.ndarray:
    predicted = np.zeros(len(rows))
    for fold in range(_N_FOLDS):
        held = folds == fold
        points = embed_votes(count_votes(rows[~held], n_objects, False, weights[~held]))
        predicted[held] = np.tanh(log_odds(points, rows[held]) / 2)
    return predicted


def _classify(agreement: np.ndarray, information: np.ndarray) -> np.ndarray:
    """Return each rater's probability of each kind, by expectation-maximisation."""
    kinds = np.tile(_PRIOR_RATERS / _PRIOR_RATERS.sum(), (len(agreement), 1))
    for _ in range(_EM_STEPS):
        shares = kinds.sum(axis=0) + _PRIOR_RATERS
        careful_slope = max(kinds @ _SKILLS @ agreement, 0) / (kinds @ _SKILLS**2 @ information + 1)
        slopes = careful_slope * _SKILLS
        fit = np.outer(agreement, slopes) - np.outer(information, slopes**2) / 2
        kinds = softmax(np.log(shares) + fit, axis=1)
    return kinds
