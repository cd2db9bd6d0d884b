"""Tools for choosing parameters, and for judging how far to trust a tree."""

from ._all_rows import AllRows
from ._answer_curve import answer_curve
from ._branch_support import branch_support

__all__ = ["AllRows", "answer_curve", "branch_support"]
