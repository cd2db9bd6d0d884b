"""Moved to ``validation.py``."""

from .validation import as_views, check_values, count_rows

__all__ = ["as_views", "check_values", "count_rows"]
