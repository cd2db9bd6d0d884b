"""The bookkeeping of an update: new rows join the groups, and all that is kept for each row."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._tree.dendrogram import Dendrogram
from .editing.draft import TOP, Draft
from .groups import Groups

# Rows without names are known by their values, unless more than this share of them repeat anyway.
_FEW_REPEATS = 0.01
_LONGEST_TEXT = 300


def append_rows(groups: Groups, labels: np.ndarray, parents: np.ndarray) -> Groups:
    """Append rows by label. Those past the finest groups are new, under ``parents``."""
    draft, n, finest = Draft(groups), len(groups.labels), groups.ids[groups.finest]
    draft.homes = np.append(draft.homes, finest[labels.clip(max=len(finest) - 1)])
    for label, parent in enumerate(np.append(groups.ids, TOP)[parents].tolist(), len(finest)):
        draft.open(parent)
        draft.add(parent, n + np.flatnonzero(labels == label))
    return draft.finish()


def count_added(before: Groups, after: Groups) -> dict[int, tuple[int, bool]]:
    """Return by id how many rows each group gained, and whether it is new."""
    sizes = dict(zip(before.ids.tolist(), before.sizes.tolist(), strict=True))
    pairs = zip(after.ids.tolist(), after.sizes.tolist(), strict=True)
    return {group: (size - sizes.get(group, 0), group not in sizes) for group, size in pairs}


def list_changes(table: pd.DataFrame, added: dict[int, tuple[int, bool]]) -> pd.DataFrame:
    """Return the counts of ``count_added`` for the groups that still exist, under their names."""
    counts = pd.DataFrame(added.values(), list(added), ["rows_added", "is_new"])
    groups = table[["id", "path", "name"]].set_axis(table["id"].to_numpy())
    return groups.join(counts.astype({"rows_added": int, "is_new": bool}), how="inner")


def append_names(
    tree: Dendrogram, names: Sequence[str] | None, old_prints: np.ndarray, prints: np.ndarray
) -> tuple[str, ...] | None:
    """Return the names of the old rows and the new, or raise if a new one is there already."""
    n = tree.n_leaves
    are_copies = names is None and np.isin(prints, old_prints).all()
    if are_copies and pd.Index(old_prints).duplicated().mean() <= _FEW_REPEATS:
        raise ValueError(
            "These rows are already in the taxonomy: the first has the values of row "
            f"{(old_prints == prints[0]).argmax()}. If they are new, give them names."
        )
    if names is None and tree.names is None:
        return None
    old = pd.Index(tree.names or map(str, range(n)))
    new = pd.Index(names or map(str, range(n, n + len(prints))))
    if len(seen := new[new.isin(old)]):
        raise ValueError(
            f"Row {seen[0]!r} is already in the taxonomy, as are {len(seen):,} of these "
            f"{len(new):,}. Leave those out, or if they are other rows give them other names."
        )
    if not new.is_unique:
        raise ValueError(f"Row {new[new.duplicated()][0]!r} is given twice.")
    return (*old, *new)


def number_all_batches(
    parts: list[tuple[np.ndarray | None, int]],
) -> tuple[np.ndarray, list[str]]:
    """Return each row's batch number or -1, and the names, from runs of (batches, length)."""
    batches = [np.full(n, None) if batch is None else batch for batch, n in parts]
    numbers, names = pd.factorize(np.concatenate(batches))
    return numbers, names.tolist()


def append_texts(
    old: list[str] | None, n_old: int, new: list[str] | None, n_new: int
) -> list[str] | None:
    """Return the beginnings of all rows' texts, or None if none has any."""
    added = [text[:_LONGEST_TEXT] for text in new or [""] * n_new]
    return (old or [""] * n_old) + added if old or new else None


def append_maps(
    old: dict[str, np.ndarray], new: dict[str, np.ndarray], n_new: int
) -> dict[str, np.ndarray]:
    """Extend each map, by NaN where the new rows lack it."""
    absent = np.full((n_new, 2), np.nan, np.float32)
    return {key: np.vstack([points, new.get(key, absent)]) for key, points in old.items()}
