"""Data to try the estimators on. Nothing is downloaded."""

from ._planted import make_planted_hierarchy
from ._samplers import make_oracle, sample_quadruplets, sample_triplets

__all__ = [
    "make_oracle",
    "make_planted_hierarchy",
    "sample_quadruplets",
    "sample_triplets",
]
