"""Heights for a tree whose merges are already in order."""

import numpy as np
from scipy.special import softmax

from .._tree.merges import count_pairs, strictly_increasing
from .votes import Votes

# The pairs across a merge differ among themselves, so one pair is worth at most this many answers,
# however often it was compared. A higher value packs the heights of similar merges more tightly.
_ANSWERS_PER_PAIR = 20
# The heights that are considered, from 0 to 1. More resolve smaller steps, and cost time.
_SHARES = (np.arange(512) + 0.5) / 512


def measure_merges(children: np.ndarray, votes: Votes) -> np.ndarray:
    """Estimate, for each merge, the chance that a pair across it loses a comparison.

    Each merge's losses are binomial, and the prior is uniform over the sequences that rise in the
    given order. The heights are the posterior means, by a forward and a backward pass over a grid
    of g values in O(n g). So two merges are far apart only if the answers show that they differ.
    Isotonic regression, the mode of this posterior, would give most neighbours one height.
    """
    lost, played = votes.losses_across(children)
    worth = 1 / (1 + played / (_ANSWERS_PER_PAIR * count_pairs(children)))
    log_likelihood = np.outer(worth * lost, np.log(_SHARES))
    log_likelihood += np.outer(worth * (played - lost), np.log1p(-_SHARES))
    below = _weigh_earlier_merges(log_likelihood)
    above = _weigh_earlier_merges(log_likelihood[::-1, ::-1])[::-1, ::-1]
    return strictly_increasing(softmax(below + log_likelihood + above, axis=1) @ _SHARES)


def _weigh_earlier_merges(log_likelihood: np.ndarray) -> np.ndarray:
    """Entry (t, s) is the log-likelihood of the merges before t, summed over heights up to s."""
    earlier = np.zeros_like(log_likelihood)
    for row in range(1, len(earlier)):
        earlier[row] = np.logaddexp.accumulate(earlier[row - 1] + log_likelihood[row - 1])
    return earlier
