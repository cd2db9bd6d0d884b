"""Notice categories that only lay a grid over the rows, such as sex, site and year."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from .._input.matrices import sample_rows
from .._levels.structure import FEWEST_TESTED, structure_evidence

_MOST_ROWS = 2000
# Two categories are related if chance would seldom give their table, and Cramér's V is this high.
_CHANCE, _WEAKEST_RELATION = 1e-3, 0.15
_LEAST_EVIDENCE = 9  # three standard errors


def only_cross_groups(categories: list[np.ndarray], numbers: np.ndarray) -> bool:
    """Whether the numbers form groups of their own, and no category says anything of another.

    Every combination of such categories is a sharp cell, so they would cut up the numbers' groups,
    although they have no hierarchy to put in their place.
    """
    if len(categories) < 2 or len(numbers) < FEWEST_TESTED or numbers.shape[1] < 2:
        return False
    rows = sample_rows(np.arange(len(categories[0])), _MOST_ROWS)
    codes = [pd.factorize(column[rows])[0] for column in categories]
    if any(_are_related(first, second) for first, second in combinations(codes, 2)):
        return False
    return structure_evidence(numbers.astype(np.float32)) > _LEAST_EVIDENCE


def _are_related(first: np.ndarray, second: np.ndarray) -> bool:
    known = (first >= 0) & (second >= 0)
    counts = stats.contingency.crosstab(first[known], second[known]).count
    if min(counts.shape) < 2:
        return False
    is_rare = stats.chi2_contingency(counts).pvalue < _CHANCE
    return bool(is_rare and stats.contingency.association(counts) > _WEAKEST_RELATION)
