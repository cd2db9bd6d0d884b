"""A taxonomy in the form that the explorer draws."""

from collections.abc import Iterable
from itertools import chain, zip_longest
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from .._explorer.coordinates import embed_rows, read_coordinates
from .._explorer.page import TaxonomyParts, write_page
from .contents import Contents
from .describing import Store, marker_table, marker_values
from .placing import row_confidence

_MEASURES = ("separation", "stability", "support")
_MARKER_VALUES = 4_000_000  # that a page holds, at about half a byte each


def find_map(contents: Contents, coordinates: Any) -> np.ndarray:
    """Return each row's point: the given one, or by default that of a t-SNE. NaN means none."""
    if coordinates is not None:
        tree = contents.tree
        return read_coordinates(coordinates, tree.n_leaves, tree.names, contents.maps)
    return embed_rows(contents.points, contents.groups.labels)


def write_explorer(
    contents: Contents,
    path: str | PathLike[str] | None,
    *,
    labels: Any,
    coordinates: Any,
    title: str,
) -> str:
    """Return the page, and write it to ``path`` if one is given."""
    markers = readable_markers(contents)
    parts = TaxonomyParts(
        groups=_list_groups(contents, markers),
        edits_header={"format": "skhier-edits", "version": 1, "taxonomy": contents.fingerprint},
        texts=contents.texts,
        batch=contents.batch,
        confidence=row_confidence(contents.placer, contents.points, contents.groups),
    )
    if isinstance(contents.store, Store):  # a file of format 2 has no values
        features = features_by_rank(markers)[: _MARKER_VALUES // len(contents.store.rows)]
        rows, values = marker_values(contents.store, features)
        parts = parts._replace(features=features, sampled_rows=rows, values=values)

    try:
        points, no_map = None if coordinates is False else find_map(contents, coordinates), ""
    except ImportError as error:
        points, no_map = None, str(error)
    return write_page(
        contents.tree,
        path,
        labels=labels,
        n_clusters=len(contents.groups.finest),
        title=title,
        points=points,
        no_map=no_map,
        parts=parts,
    )


def readable_markers(contents: Contents) -> list[pd.DataFrame]:
    """Return each group's markers, without an embedding's dimensions if any view has names."""
    tables = list(map(marker_table, contents.table["markers"], contents.table["shares"]))
    sources = contents.store.sources if isinstance(contents.store, Store) else []
    views = [source.view for source in sources if source.legibility.any()]
    return [table[table["view"].isin(views)] for table in tables] if views else tables


def features_by_rank(markers: Iterable[pd.DataFrame]) -> list[tuple[str, str]]:
    """Return the distinct (view, feature) of some groups: all the best markers, then the second."""
    ranks = zip_longest(*(zip(table.view, table.feature, strict=True) for table in markers))
    return list(dict.fromkeys(filter(None, chain.from_iterable(ranks))))


def _list_groups(contents: Contents, markers: list[pd.DataFrame]) -> list[dict[str, Any]]:
    tree, ids = contents.tree, [*contents.groups.ids.tolist(), None]
    listed = []
    for group in contents.table.itertuples():
        rows = {tree.names[i] if tree.names else i: i for i in tree.leaves(group.node).tolist()}
        found = markers[group.Index].itertuples(index=False)
        listed.append(
            {
                "id": int(group.id),
                "parent": ids[contents.groups.parents[group.Index]],
                "name": str(group.name),
                "level": int(group.level),
                "node": int(group.node),
                "markers": [(view, name, *map(_rounded, rest)) for view, name, *rest in found],
                "typical": [rows[row] for row in group.typical_rows],
                "texts": group.typical_texts,
                **{name: _rounded(getattr(group, name)) for name in _MEASURES},
            }
        )
    return listed


def _rounded(value: float) -> float | None:
    return round(float(value), 3) if np.isfinite(value) else None
