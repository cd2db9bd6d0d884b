"""Which of a tree's many cuts become levels."""

import numpy as np
from scipy.special import xlogy

_MOST_LEVELS = 5  # by default; more are hard to read
# Among groups with gaps, a level needs splits above it that are this many times as strong as those
# below, or levels on either side whose numbers of groups differ by at least the second factor.
CLEAR_DROP, _MOST_GROWTH = 1.8, 2
# Each e-fold rise in the number of groups counts as this much lifetime, so that there is a coarse
# level even where the top splits are equally strong.
_EVEN_SPAN = 0.1


def choose_cuts(
    shares: np.ndarray, lifetimes: np.ndarray, depth: int | None, has_gaps: bool
) -> np.ndarray:
    """Return the numbers of splits, made in order, that give the most useful levels.

    ``shares`` has the shares of the rows on the two sides of each split, and ``lifetimes`` how
    much stronger it is than the next, as a log. The cut that a user has in mind is taken to be
    likely in proportion to its lifetime. A given ``depth`` may be too few for all of them, so then
    its entropy counts too. Levels are added one at a time, so that the expected normalised mutual
    information of that cut with the nearest level is highest.

    If every split ``has_gaps``, the finest groups are what the data holds, at any depth.
    """
    whole = shares.sum(axis=1)
    entropies = np.cumsum(xlogy(whole, whole) - xlogy(shares, shares).sum(axis=1))
    agreement = 2 * np.minimum.outer(entropies, entropies) / np.add.outer(entropies, entropies)
    cuts = np.arange(len(shares))
    spans = lifetimes + _EVEN_SPAN * np.log1p(1 / (cuts + 2))
    chances = spans * (entropies if depth else 1)
    keeps_finest = has_gaps or depth is None
    chosen, best = (cuts[-1:], agreement[-1]) if keeps_finest else (cuts[:0], np.zeros(len(cuts)))
    while len(chosen) < (depth or _MOST_LEVELS):
        gains = (agreement - best).clip(0) @ chances
        if has_gaps and depth is None:
            bounds, above = np.append(0, chosen) + 2, np.searchsorted(chosen, cuts)
            is_crowded = bounds[above + 1] >= _MOST_GROWTH * bounds[above]
            gains *= is_crowded | (lifetimes > np.log(CLEAR_DROP))
        if gains.max() <= 0:
            break
        chosen = np.sort(np.append(chosen, gains.argmax()))
        best = np.maximum(best, agreement[gains.argmax()])
    return chosen + 1
