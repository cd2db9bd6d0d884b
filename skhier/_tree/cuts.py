"""Which cuts of a tree are worth looking at."""

import numpy as np


def score_cuts(heights: np.ndarray, pair_counts: np.ndarray) -> np.ndarray:
    """Score the cuts into 2, 3, ..., n groups, where merge t joins ``pair_counts[t]`` pairs.

    The score is, up to a constant factor, the correlation over all pairs of leaves between being
    in different groups and the height at which the pair meets. It is 0 for n groups.
    """
    shares = pair_counts[::-1] / pair_counts.sum()
    falling = heights[::-1] / (heights[-1] or 1)
    parted = np.cumsum(shares)[:-1]
    covariance = np.cumsum(shares * (falling - shares @ falling))[:-1]
    together = np.cumsum(shares[::-1])[-2::-1]
    return np.append(covariance / np.sqrt(parted * together), 0.0)


def rank_peaks(scores: np.ndarray) -> np.ndarray:
    """Order positions by falling score, with peaks before the slopes beside them."""
    padded = np.concatenate([[-np.inf], scores, [-np.inf]])
    is_peak = (scores > padded[:-2]) & (scores >= padded[2:])
    return np.lexsort((-scores, ~is_peak))
