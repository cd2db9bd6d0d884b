"""The stored forms of the estimators of judgments."""

from typing import Any


def add_rater_attributes(state: dict[str, Any]) -> None:
    """A fit of format 1 had no raters, and did not count the answers about each object."""
    state.update(rater_weights_={}, rater_flags_={}, n_answers_=None)


def add_embedding(state: dict[str, Any]) -> None:
    """A fit of format 2 kept neither its points nor the answers."""
    state.update(_points_=None, _answers_=None)


ESTIMATORS = {
    "QuadrupletAL": "skhier.QuadrupletAL",
    "QuadrupletKernelAL": "skhier.QuadrupletKernelAL",
}
MOVED = {
    "skhier._comparison.answers.Answers": "skhier.active.Answers",
    "skhier._estimators.quadruplet.QuadrupletAL": "skhier.QuadrupletAL",
    "skhier._estimators.quadruplet_kernel.QuadrupletKernelAL": "skhier.QuadrupletKernelAL",
    "skhier.metrics._comparisons.comparison_agreement": "skhier.metrics.comparison_agreement",
    "skhier.metrics._comparisons.comparison_revenue": "skhier.metrics.comparison_revenue",
}
UPGRADES = {(1, name): add_rater_attributes for name in ESTIMATORS}
UPGRADES |= {(2, name): add_embedding for name in ESTIMATORS}
