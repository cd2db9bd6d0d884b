"""Write a taxonomy into an AnnData or MuData object, in the forms that scanpy reads."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import dendrogram, linkage

from .._input.annotated import is_annotated
from .._input.views import select_rows
from .contents import Contents
from .describing import list_markers
from .placing import place_together
from .tables import list_places

_OF_PLACES = ("confidence", "novelty", "is_new")
# Cells that only have the numbers or the barcodes of some rows are those rows if their coordinates
# correlate at least this well. It is low because users normalise their counts after a fit.
_SAME_CELLS = 0.3


def write_annotations(data: Any, key: str, contents: Contents, locate: Callable[..., Any]) -> None:
    """Annotate ``data``, or raise before anything is written. ``locate`` gives its coordinates."""
    if not is_annotated(data):
        raise TypeError(f"annotate needs an AnnData or MuData object; got {type(data).__name__}.")
    groups, table = contents.groups, contents.table
    rows, located = _match_cells(data, contents, locate)
    chains = np.where(rows[:, None] < 0, -1, groups.chains[groups.labels[rows]])
    deepest, obs, is_placed = chains[:, -1].copy(), {}, (rows < 0) & (located is not None)
    if is_placed.any():
        views, points, fitted = located
        placed = place_together(
            fitted, select_rows(views, np.flatnonzero(is_placed)), points[is_placed]
        )
        places = list_places(table, *placed).set_axis(np.flatnonzero(is_placed))
        chains[is_placed] = placed[0]
        deepest[is_placed] = pd.Index(groups.ids).get_indexer(places["id"])
        for name, gap in zip(_OF_PLACES, (np.nan, np.nan, False), strict=True):
            obs[f"{key}_{name}"] = places[name].reindex(range(len(rows)), fill_value=gap).to_numpy()

    levels = {f"{key}_{level}": (found, "name") for level, found in enumerate(chains.T, 1)}
    columns = levels | {key: (deepest, "name"), f"{key}_path": (deepest, "path")}
    written = _find_written(data, key)
    _check_free(data, key, [column for column in [*columns, *obs] if column not in written])
    trees, means = {}, _group_means(contents)
    for column, (found, field) in columns.items():
        used = table.iloc[np.unique(found[found >= 0])]
        # Given levels may use one name for a group and for a subgroup.
        labels = used[field].mask(used[field].duplicated(), used[field] + " (" + used["path"] + ")")
        obs[column] = pd.Categorical.from_codes(used.index.get_indexer(found), labels.tolist())
        if len(used) > 1:
            trees[f"dendrogram_{column}"] = _for_scanpy(contents, means, labels, column)

    for column in written:
        del data.obs[column]
    for column in {*written, *columns}:
        data.uns.pop(f"{column}_colors", None)
        data.uns.pop(f"dendrogram_{column}", None)
    for column in dict.fromkeys([*columns, *obs]):
        data.obs[column] = obs[column]
    data.uns.update(trees)
    data.obsm[f"{key}_levels"] = np.column_stack([obs[column].codes for column in levels])
    shown = ["path", "name", "level", "size", "support", "separation", "stability", "id"]
    data.uns[key] = {
        "groups": table[shown].copy(),
        "markers": list_markers(table),
        "has_places": bool(is_placed.any()),
    }


def _match_cells(
    data: Any, contents: Contents, locate: Callable[..., Any]
) -> tuple[np.ndarray, Any]:
    """Return each cell's row or -1, and what ``locate`` says of all cells if some may be new."""
    cells, n = data.obs_names, len(contents.points)
    numbers = pd.RangeIndex(n).astype(str)
    names = pd.Index(contents.tree.names or numbers)
    if names.equals(cells) or (contents.tree.names is None and len(cells) == n):
        is_shuffled = not names.equals(cells) and set(cells) == set(names)
        rows = names.get_indexer(cells) if is_shuffled else np.arange(n)
    elif names.is_unique:
        rows = names.get_indexer(cells)
    else:
        raise ValueError("The taxonomy's row names repeat, so cells cannot be matched by name.")
    if (matched := rows >= 0).all() and not names.equals(numbers):
        return rows, None
    try:
        with warnings.catch_warnings(record=True) as remarks:
            views, points, _ = located = locate(data)
    except (TypeError, ValueError) as error:
        if not matched.any():
            raise ValueError(
                f"No cell is among the taxonomy's rows, which start with {names[0]!r}, and the "
                f"cells cannot be placed either. {error}"
            ) from error
        if not matched.all():
            warnings.warn(f"{(~matched).sum():,} new cells get NaN. {error}", stacklevel=4)
        return rows, None
    if len(points) != len(cells):  # a MuData object's cells may have none of the views
        raise ValueError(f"Only {len(views):,} of the {len(cells):,} cells have a view to go by.")
    if matched.any() and not _are_alike(points[matched], contents.points, rows[matched]):
        rows[:] = -1
    for remark in remarks if (rows < 0).any() else ():
        warnings.warn(remark.message, stacklevel=4)
    return rows, located


def _are_alike(located: np.ndarray, points: np.ndarray, rows: np.ndarray) -> bool:
    first, second = (p - points.mean(axis=0) for p in (located, points[rows]))
    if len(rows) > 2:
        first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    return np.vdot(first, second) >= _SAME_CELLS * np.linalg.norm(first) * np.linalg.norm(second)


def _find_written(data: Any, key: str) -> list[str]:
    """Return the columns of ``obs`` that still hold what an earlier call wrote."""
    if not _is_annotation(data.uns.get(key)) or f"{key}_levels" not in data.obsm:
        return []
    table, depth = data.uns[key]["groups"], data.obsm[f"{key}_levels"].shape[1]
    names = [*table["name"], *(table["name"].astype(str) + " (" + table["path"].astype(str) + ")")]
    allowed = dict.fromkeys([key, *(f"{key}_{level + 1}" for level in range(depth))], names)
    allowed[f"{key}_path"] = list(table["path"])
    obs = data.obs
    written = [c for c in allowed if c in obs and obs[c].dropna().isin(allowed[c]).all()]
    if {key, f"{key}_path"} <= set(written):
        pairs = obs[[key, f"{key}_path"]].drop_duplicates()
        if not (pairs[key].is_unique and pairs[f"{key}_path"].is_unique):
            written.remove(key)  # the user has relabelled some cells
    of_places = [f"{key}_{name}" for name in _OF_PLACES if data.uns[key].get("has_places")]
    return written + [column for column in of_places if column in obs]


def _is_annotation(entry: Any) -> bool:
    return isinstance(entry, Mapping) and {"groups", "markers"} <= set(entry)


def _check_free(data: Any, key: str, columns: list[str]) -> None:
    taken = [f"obs[{column!r}]" for column in columns if column in data.obs]
    if not _is_annotation(data.uns.get(key)):
        taken += [f"uns[{key!r}]"] * (key in data.uns)
        taken += [f"obsm['{key}_levels']"] * (f"{key}_levels" in data.obsm)
    if taken:
        raise ValueError(
            f"annotate would overwrite {', '.join(taken)}, with values that it did not write. Give "
            "it another key=, or rename or delete that first."
        )


def _group_means(contents: Contents) -> np.ndarray:
    groups = contents.groups
    sums = pd.DataFrame(contents.points).groupby(groups.labels).sum().to_numpy(np.float64)
    return groups.members @ sums / groups.sizes[:, None]


def _for_scanpy(
    contents: Contents, means: np.ndarray, labels: pd.Series, column: str
) -> dict[str, Any]:
    """Return the tree over the groups in the index of ``labels``, of which one may hold another."""
    tree, nodes = contents.tree, contents.table["node"].to_numpy()[labels.index]
    heights = np.pad(tree.heights, (tree.n_leaves, 0))
    pairs = nodes[np.array(np.triu_indices(len(nodes), 1))]
    meetings = tree.lowest_common_ancestors(*tree.leaf_order[tree.layout.starts[pairs]])
    merges = linkage(heights[np.maximum(pairs.max(axis=0), tree.n_leaves + meetings)], "single")
    drawing = dendrogram(merges, labels=labels.tolist(), no_plot=True)
    return {
        "linkage": merges,
        "groupby": [column],
        "categories_ordered": drawing["ivl"],
        "categories_idx_ordered": drawing["leaves"],
        "dendrogram_info": drawing,
        "cor_method": "pearson",
        "correlation_matrix": pd.DataFrame(means[labels.index].T).corr().fillna(0).to_numpy(),
    }
