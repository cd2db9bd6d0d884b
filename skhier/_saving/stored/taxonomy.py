"""The stored forms of a taxonomy."""

from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from .placing import gather_space


class Nesting(NamedTuple):
    """The groups of format 2, which had no ids."""

    paths: list[str]
    nodes: np.ndarray
    parents: np.ndarray
    chains: np.ndarray


def give_ids(state: dict[str, Any]) -> None:
    """Give a taxonomy of format 2 its record of groups. Its tree, names and markers stay."""
    nesting, tree, labels = state.pop("_nesting_"), state["dendrogram_"], state["labels_"]
    table = state["groups_"].set_index("path").loc[nesting.paths].reset_index()
    groups = resolve_name("skhier._taxonomy.groups.nest_levels")(nesting.chains[labels])
    named = zip(groups.ids.tolist(), table.itertuples(), strict=True)
    given = {group: row.name for group, row in named if not _is_automatic(row)}
    state["_groups_"] = groups = groups._replace(given_names=given)
    state["_batch_names_"] = list(state["_shifts_"])
    gather_space(state)

    store = resolve_name("skhier._taxonomy.describing.recall_store")(table, groups, tree.names)
    describe = resolve_name("skhier._taxonomy.describing.describe_groups")
    described = describe(store, groups, state["_points_"], tree.names)[0]
    added = {name: described[name] for name in described if name not in table}
    state.update(
        groups_=table.assign(**added, separation=np.nan, stability=np.nan, id=groups.ids),
        _tree_=tree,
        _store_=store,
        _subsamples_=None,
        _texts_=None,
        _maps_={},
        _row_prints_=np.zeros(0, np.uint64),
        _steps_=[],
        _versions_=[resolve_name("skhier._taxonomy.fitted.fingerprint_groups")(tree, groups)],
        _added_={},
    )


def _is_automatic(group: Any) -> bool:
    """Format 2 did not say who named a group. Its own names list markers or typical rows."""
    words = {"all", *(row if isinstance(row, str) else f"#{row}" for row in group.typical_rows)}
    for found in group.markers.values():
        words |= {feature if effect > 0 else f"low {feature}" for feature, effect in found}
    return set(str(group.name).removesuffix(f" ({group.path})").split(", ")) <= words


ESTIMATORS = {"Taxonomy": "skhier.Taxonomy"}
RECORDS = {
    "Groups": "skhier._taxonomy.groups.Groups",
    "Nesting": "skhier._saving.stored.taxonomy.Nesting",
    "Step": "skhier._taxonomy.editing.history.Step",
    "Recollection": "skhier._taxonomy.describing.recollection.Recollection",
    "Source": "skhier._taxonomy.describing.sources.Source",
    "Subsamples": "skhier._levels.trust.Subsamples",
    "Store": "skhier._taxonomy.describing.store.Store",
}
MOVED = {"skhier._taxonomy.levels.Nesting": RECORDS["Nesting"]}
UPGRADES = {(2, "Taxonomy"): give_ids}
