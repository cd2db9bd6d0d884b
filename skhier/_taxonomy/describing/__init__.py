"""What sets each group apart: its markers, its typical rows and its name.

``fit`` collects a store, which is a sample of the rows' readable values. Every grouping of the
rows is then described from that store alone, so edits need no ``X``.
"""

from .describe import describe_groups
from .markers import compare_groups, list_markers, marker_table, marker_values, mean_scores
from .recollection import Recollection, recall_store
from .store import Store, check_texts, collect_store, extend_store, row_texts

__all__ = [
    "Recollection",
    "Store",
    "check_texts",
    "collect_store",
    "compare_groups",
    "describe_groups",
    "extend_store",
    "list_markers",
    "marker_table",
    "marker_values",
    "mean_scores",
    "recall_store",
    "row_texts",
]
