"""What pictures, the explorer and the command line read from a taxonomy."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._tree.dendrogram import Dendrogram
from .branches import gather_groups
from .describing import Recollection, Store, collect_store, marker_table, mean_scores
from .fitted import FittedGroups
from .groups import Groups
from .placing import Placer, Space


class Contents(NamedTuple):
    """A taxonomy as plain data, which must not be changed."""

    groups: Groups
    table: pd.DataFrame  # ``groups_``, in the order of ``groups``
    tree: Dendrogram  # each group is exactly its branch ``table["node"]``
    points: np.ndarray
    texts: list[str] | None
    batch: np.ndarray | None
    maps: dict[str, np.ndarray]  # the two-dimensional entries of the ``obsm`` that the fit saw
    store: Store | Recollection
    space: Space
    placer: Placer
    fingerprint: str  # by which a file of edits names this taxonomy


def read_contents(taxonomy: FittedGroups) -> Contents:
    """Return all that is known about the rows and their groups."""
    table = taxonomy._table()
    # Only in a file of format 2 can a group have rows outside its branch.
    tree, table["node"] = gather_groups(taxonomy.dendrogram_, taxonomy._groups_)
    return Contents(
        groups=taxonomy._groups_,
        table=table,
        tree=tree,
        points=taxonomy._points_,
        texts=taxonomy._texts_,
        batch=taxonomy.batch_,
        maps=taxonomy._maps_,
        store=taxonomy._store_,
        space=taxonomy._space_,
        placer=taxonomy._placer_,
        fingerprint=taxonomy._versions_[-1],
    )


def label_rows(taxonomy: FittedGroups) -> dict[str, np.ndarray]:
    """Return each row's path, and the name of its group at each level."""
    table, chains = taxonomy._table(), taxonomy._groups_.chains[taxonomy._groups_.labels]
    names = {f"level_{i}": table["name"].to_numpy()[rows] for i, rows in enumerate(chains.T, 1)}
    return {"path": table["path"].to_numpy()[chains[:, -1]], **names}


def profile_groups(
    taxonomy: Any, X: Any, level: int, n_markers: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the groups down to a level, and the mean z-scores of their markers at that level."""
    table, groups, store = taxonomy._table(), taxonomy._groups_, taxonomy._store_
    views = None if X is None else taxonomy._locate(X)[0]
    if views is not None and len(views) != len(groups.labels):
        raise ValueError(
            f"X must be the {len(groups.labels)} rows that fit saw; got {len(views)} rows."
        )
    if isinstance(store, Recollection):
        if views is None:
            raise ValueError("This taxonomy was saved in format 2, without its values. Pass X.")
        store = collect_store(views, taxonomy._points_, groups.labels)
    shown = table[table["level"] <= level]
    best = (marker_table(g.markers, g.shares)[:n_markers] for g in shown.itertuples())
    features = list(dict.fromkeys(p for t in best for p in zip(t.view, t.feature, strict=True)))
    paths = table["path"].to_numpy()[np.unique(groups.chains[:, level - 1])]
    scores = mean_scores(store, features, groups.levels[:, level - 1])
    return shown, pd.DataFrame(dict(zip(features, scores.T, strict=True)), paths)
