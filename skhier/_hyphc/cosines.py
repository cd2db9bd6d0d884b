"""From views to the unit vectors whose cosines HypHC uses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._base.lengths import differ_mainly_in_length, sample_for_lengths
from .._input.views import Views
from .._reduction import ViewReducer
from .._reduction.components import coordinates, unit

# The cosines are exact up to this many values, if no view has a higher rank than the second.
# Beyond, the views share out the components that follow. More cost memory and time.
_MOST_EXACT_VALUES, _MOST_EXACT_RANK = 2**26, 1500
_MOST_PER_VIEW, _MOST_IN_ALL = 128, 512


class StandardScores(NamedTuple):
    """The map to standard scores, turned to each view's principal axes, which keeps the cosines."""

    reducer: ViewReducer
    gains: list[np.ndarray]  # of each view's components; they undo the reducer's whitening
    lift: float  # unless 0, one more column, which turns the lengths of rows into angles

    def scores(self, components: np.ndarray) -> list[np.ndarray]:
        """Return each view's scores, which are 0, the mean, where it is missing."""
        each = zip(components, self.gains, strict=True)
        return [coordinates(rows[:, : 1 + len(gains)]) * gains for rows, gains in each]

    def vectors(self, scores: Sequence[np.ndarray]) -> np.ndarray:
        """Return the scores side by side, in rows of length 1 or 0."""
        has_lift = self.lift or not any(part.size for part in scores)
        lift = np.full((len(scores[0]), int(bool(has_lift))), self.lift, np.float32)
        return unit(np.hstack([*scores, lift]))


def fit_scores(views: Views, verbose: bool) -> tuple[StandardScores, list[np.ndarray]]:
    """Return the map, and the scores of these rows."""
    n_views, rank = len(views.arrays), min(len(views), max(views.view_sizes))
    if (
        rank > _MOST_EXACT_RANK
        or len(views) * max(views.shape[1], n_views * rank) > _MOST_EXACT_VALUES
    ):
        rank = max(min(_MOST_PER_VIEW, _MOST_IN_ALL // n_views), 1)
    reducer = ViewReducer(rank, ["standard"] * n_views, verbose)
    components = reducer.fit_transform(views)
    standard = StandardScores(reducer, [part.plain_gains() for part in reducer.reductions_], 0.0)
    scores = standard.scores(components)
    sample = np.hstack([part[sample_for_lengths(len(views))] for part in scores])
    lengths = np.linalg.norm(sample, axis=1)
    if differ_mainly_in_length(unit(sample), np.log(np.where(lengths > 1e-6, lengths, np.nan))):
        standard = standard._replace(lift=2 * float(np.sqrt(np.mean(lengths**2))))
    return standard, scores
