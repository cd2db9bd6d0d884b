"""The columns of ``groups_`` that say what each group is."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..groups import Groups
from .markers import Evidence, contrast_sets, find_markers
from .namer import call_namer, make_unique
from .names import name_groups
from .recollection import Recollection, recall_groups
from .store import Store

_N_TYPICAL, _N_IN_NAME, _LONGEST_ROW_NAME = 5, 3, 40
_MOST_CANDIDATES = 2000  # for a group's typical rows


def describe_groups(
    store: Store | Recollection,
    groups: Groups,
    points: np.ndarray,
    row_names: Sequence[str] | None,
    *,
    namer: Callable[[Any], str] | None = None,
    kept: Mapping[int, str] | None = None,
) -> tuple[pd.DataFrame, str | None]:
    """Return each group's name, markers and typical rows, and what went wrong in ``namer``.

    The names in ``groups.given_names`` stay, as do those in ``kept``, which is also by id.
    """
    claimed = set(groups.given_names.values())
    given = {id: name for id, name in (kept or {}).items() if name not in claimed}
    given |= groups.given_names
    fixed = {group: given[id] for group, id in enumerate(groups.ids.tolist()) if id in given}
    members = groups.members

    if isinstance(store, Recollection):
        names, markers, typical = map(list, zip(*recall_groups(store, groups), strict=True))
        shares = [{v: [(np.nan, np.nan)] * len(m) for v, m in found.items()} for found in markers]
        everyone = np.arange(len(groups.labels))
        typical = [
            rows or _find_typical(points, everyone, holds[groups.labels])
            for rows, holds in zip(typical, members, strict=True)
        ]
        texts = {}
    else:
        contrasts = contrast_sets(store, groups.labels, members, _find_surroundings(groups))
        evidence = [Evidence(source, contrasts) for source in store.sources]
        names = name_groups(store, evidence, contrasts, groups, points[store.rows], fixed)
        found = [find_markers(evidence, group) for group in range(len(members))]
        markers, shares = map(list, zip(*found, strict=True))
        typical = [_find_typical(points, store.rows, holds[groups.labels]) for holds in members]
        texts = dict(zip(store.rows.tolist(), store.texts or (), strict=False))

    table = pd.DataFrame({"markers": markers, "shares": shares})
    table["typical_rows"] = [[row_names[r] if row_names else r for r in rows] for rows in typical]
    table["typical_texts"] = [
        [texts.get(row, "") for row in rows] if texts else [] for rows in typical
    ]
    shown = zip(table["typical_rows"], table["typical_texts"], strict=True)
    names = [name or _name_by_rows(*rows) for name, rows in zip(names, shown, strict=True)]
    names = make_unique(names if len(names) > 1 else ["all"], groups.ids, fixed)
    table.insert(0, "name", names)
    if namer is None:
        return table, None
    table["name"], problem = call_namer(namer, table, groups, fixed)
    return table, problem


def _find_surroundings(groups: Groups) -> np.ndarray:
    """Return each group's nearest ancestor that has more rows, or -1 for all rows."""
    around, sizes = groups.parents.copy(), groups.sizes
    for group, parent in enumerate(groups.parents):
        if parent >= 0 and sizes[parent] == sizes[group]:
            around[group] = around[parent]
    return around


def _find_typical(points: np.ndarray, sample: np.ndarray, inside: np.ndarray) -> list[int]:
    """Return the group's rows nearest to its mean, from among the sampled ones if it has any."""
    rows = sample[inside[sample]] if inside[sample].any() else np.flatnonzero(inside)
    rows = rows[:: 1 + (len(rows) - 1) // _MOST_CANDIDATES]
    distances = np.linalg.norm(points[rows] - points[rows].mean(axis=0), axis=1)
    return rows[np.argsort(distances, kind="stable")[:_N_TYPICAL]].tolist()


def _name_by_rows(rows: list[int | str], texts: list[str]) -> str:
    names = [" ".join(text.split()) for text in texts if text.strip()][:1]
    names = names or [row if isinstance(row, str) else f"#{row}" for row in dict.fromkeys(rows)]
    cut = [n if len(n) <= _LONGEST_ROW_NAME else n[: _LONGEST_ROW_NAME - 1] + "…" for n in names]
    return ", ".join(cut[:_N_IN_NAME])
