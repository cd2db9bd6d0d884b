"""Data to try the estimators on. Nothing is downloaded."""

from ._nested import make_nested_views
from ._planted import make_planted_hierarchy
from ._samplers import make_oracle, sample_quadruplets, sample_triplets

__all__ = [
    "make_nested_views",
    "make_oracle",
    "make_planted_hierarchy",
    "sample_quadruplets",
    "sample_triplets",
]
