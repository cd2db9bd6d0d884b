"""Move a few objects that only noise keeps outside a group into it."""

from functools import partial

import numpy as np

from .._tree.across import mean_across
from .._tree.merges import count_pairs, reorder_merges

# How clearly a branch must stand apart to stay where it is. A higher value also sinks real
# outliers; a lower one leaves more chance outliers above their group.
_STANDARD_ERRORS = 2.0
# Each half of the group must be this many times the branch's size. With a lower value, branches
# that are groups in their own right move too.
_LEAST_SIZE_RATIO = 2


def sink_outliers(children: np.ndarray, similarity: np.ndarray) -> np.ndarray:
    """Return the tree with each outlying branch inside the nearer half of its sibling.

    The mean similarity of a small branch is the noisiest, so by chance some end up above their
    group, where each takes a group from every cut. A branch stays there only if it is clearly
    less like both halves than they are like each other.
    """
    n, noise = len(similarity), _spread_within_merges(children, similarity)
    links, members = children.copy(), [np.array([leaf]) for leaf in range(n)]

    def mean_between(first: int, second: int) -> float:
        return similarity[np.ix_(members[first], members[second])].mean()

    for row in range(n - 1):
        members.append(np.concatenate([members[child] for child in links[row]]))
        while True:
            outlier, group = sorted(links[row], key=lambda node: len(members[node]))
            size, halves = len(members[outlier]), links[group - n] if group >= n else [group]
            if min(len(members[half]) for half in halves) < _LEAST_SIZE_RATIO * size:
                break
            far, near = sorted(halves, key=partial(mean_between, outlier))
            error = noise / np.sqrt(size * len(members[near]))
            if mean_between(near, far) - mean_between(outlier, near) >= _STANDARD_ERRORS * error:
                break
            links[row], links[group - n] = (far, group), (outlier, near)
            members[group] = np.concatenate([members[outlier], members[near]])
            row = group - n

    return reorder_merges(links, np.argsort([len(leaves) for leaves in members[n:]], kind="stable"))


def _spread_within_merges(children: np.ndarray, similarity: np.ndarray) -> float:
    """Return the standard deviation of a pair's similarity around the mean across its merge."""
    n_pairs = count_pairs(children)
    explained = mean_across(similarity, children) ** 2 @ n_pairs
    return np.sqrt(max(np.vdot(similarity, similarity) / 2 - explained, 0) / n_pairs.sum())
