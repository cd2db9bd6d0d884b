"""Write a taxonomy into an AnnData or MuData object, in the forms that scanpy reads."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import dendrogram

from .._input.annotated import is_annotated
from .._tree.dendrogram import Dendrogram


def write_annotations(
    data: Any, key: str, tree: Dendrogram, groups: pd.DataFrame, memberships: np.ndarray
) -> None:
    """Annotate ``data``. ``memberships`` has each leaf's row of ``groups`` at each level."""
    if not is_annotated(data):
        raise TypeError(f"annotate needs an AnnData or MuData object; got {type(data).__name__}.")
    leaves = _match_cells(data.obs_names, tree)
    of_cells = np.where(leaves[:, None] < 0, -1, memberships[leaves])
    for level in [name for name in data.obs if re.fullmatch(rf"{re.escape(key)}_\d+", str(name))]:
        del data.obs[level]  # an earlier taxonomy may have been deeper
        data.uns.pop(f"dendrogram_{level}", None)

    levels = {f"{key}_{level + 1}": (level, "name") for level in range(memberships.shape[1])}
    columns = levels | {key: (-1, "name"), f"{key}_path": (-1, "path")}
    for column, (level, field) in columns.items():
        values = pd.Categorical.from_codes(of_cells[:, level], groups[field])
        data.obs[column] = values = values.remove_unused_categories()
        data.uns.pop(f"{column}_colors", None)
        data.uns.pop(f"dendrogram_{column}", None)
        if len(values.categories) > 1:
            in_data = np.isin(memberships[:, level], of_cells[:, level])
            merges = tree.over_groups(np.where(in_data, memberships[:, level], np.nan)).to_linkage()
            data.uns[f"dendrogram_{column}"] = _for_scanpy(merges, column, list(values.categories))
    data.obsm[f"{key}_levels"] = np.column_stack([data.obs[name].cat.codes for name in levels])
    data.uns[key] = {
        "groups": groups[["path", "name", "level", "size", "support"]].copy(),
        "markers": list_markers(groups),
    }


def list_markers(groups: pd.DataFrame) -> pd.DataFrame:
    """Return a table with one row for each marker of each group."""
    rows = [
        (group.path, group.name, view, *marker)
        for group in groups.itertuples()
        for view, found in group.markers.items()
        for marker in found
    ]
    table = pd.DataFrame(rows, columns=["path", "name", "view", "feature", "effect"])
    return table.astype(dict.fromkeys(table, "category") | {"effect": float})


def _match_cells(cells: pd.Index, tree: Dendrogram) -> np.ndarray:
    """Return each cell's leaf, or -1."""
    if tree.names is None or tuple(cells) == tree.names:
        if len(cells) != tree.n_leaves:
            raise ValueError(
                f"The taxonomy's {tree.n_leaves} rows have no names, so they are matched by "
                f"position, but there are {len(cells)} cells."
            )
        return np.arange(len(cells))
    if not pd.Index(tree.names).is_unique:
        raise ValueError("The taxonomy's row names repeat, so cells cannot be matched by name.")
    leaves = pd.Index(tree.names).get_indexer(cells)
    if (leaves < 0).all():
        raise ValueError(
            f"No cell is among the taxonomy's rows, which start with {tree.names[0]!r}. For new "
            "cells, use place."
        )
    return leaves


def _for_scanpy(merges: np.ndarray, column: str, categories: list[str]) -> dict[str, Any]:
    drawing = dendrogram(merges, labels=categories, no_plot=True)
    return {
        "linkage": merges,
        "groupby": [column],
        "categories_ordered": drawing["ivl"],
        "categories_idx_ordered": drawing["leaves"],
        "dendrogram_info": drawing,
    }
