"""Let the user's function name the groups, and keep all names apart."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from ..groups import Groups


def call_namer(
    namer: Callable[[Any], str], table: pd.DataFrame, groups: Groups, fixed: Mapping[int, str]
) -> tuple[list[str], str | None]:
    """Return the names, asked for from the top down, and a report of the calls that failed.

    A group whose call fails keeps its automatic name, so that a dropped connection loses no fit.
    """
    names, records = list(table["name"]), table.to_dict("records")
    paths, sizes, failures = groups.paths, groups.sizes.tolist(), {}
    for group in np.argsort(groups.first_levels, kind="stable").tolist():
        if group in fixed:
            continue
        parent = groups.parents[group]
        summary = Bunch(
            **deepcopy(records[group]),
            id=int(groups.ids[group]),
            path=paths[group],
            size=sizes[group],
            parent=names[parent] if parent >= 0 else None,
            siblings=[names[g] for g in np.flatnonzero(groups.parents == parent) if g != group],
            children=[names[g] for g in np.flatnonzero(groups.parents == group)],
        )
        try:
            name = namer(summary)
        except Exception as error:
            failures[group] = f"raised {type(error).__name__}: {error}"
            continue
        if isinstance(name, str) and name.strip():
            names[group] = " ".join(name.split())
        else:
            failures[group] = f"returned {name!r:.60}, which is no name"
    names = make_unique(names, groups.ids, fixed)
    if not failures:
        return names, None
    first, *others = failures
    also = f" It also failed for {', '.join(paths[group] for group in others)}." if others else ""
    return names, (
        f"For group {paths[first]} ({names[first]!r}), namer {failures[first]}.{also} "
        "Each of these groups keeps its automatic name."
    )


def make_unique(names: Sequence[str], ids: np.ndarray, fixed: Mapping[int, str]) -> list[str]:
    """Put the fixed names in their places, and add its id to each other name that is taken."""
    unique, taken = [], set(fixed.values())
    for group, name in enumerate(names):
        while group not in fixed and name in taken:
            name = f"{name} (id {ids[group]})"
        unique.append(fixed.get(group, name))
        taken.add(unique[-1])
    return unique
