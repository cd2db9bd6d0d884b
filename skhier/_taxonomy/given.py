"""Groups and names that the user brings to a fit, as ``levels=`` or as ``known=``."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._input.labels import Known
from .groups import Groups, nest_levels

# A class names a group that holds most of it, if it has this share of the labelled rows there.
_PURE_SHARE = 0.75


def nest_given_levels(given: Known, row_names: Sequence[str] | None) -> Groups:
    """Return exactly the user's groups. Labels that are text are their names.

    Where only some rows of a group have a label at the next level, the others form a subgroup.
    """
    above = np.zeros(given.numbers.shape[1], np.intp)
    above_names: list[str | None] = [None]
    columns, names = [], []
    for level, (numbers, classes) in enumerate(zip(given.numbers, given.classes, strict=True)):
        _check_nested(numbers, above, classes, level, row_names)
        labels = np.where(numbers < 0, len(classes) + above, numbers)
        has_labels = np.bincount(above, numbers >= 0, len(above_names)) > 0
        rest = [
            (f"other {name}" if name else None if level else "unlabelled") if is_split else None
            for name, is_split in zip(above_names, has_labels, strict=True)
        ]
        own = [*map(_as_name, classes), *rest]
        columns.append(labels)
        names.append(own)
        above, above_names = labels, own[: len(classes)] + above_names
    return nest_levels(np.column_stack(columns), names)


def name_by_known(groups: Groups, known: Known) -> Groups:
    """Give each class that is text to the group that it fills best, finer classes first."""
    names, members, sizes = dict(groups.given_names), groups.members, groups.sizes
    levels = sorted(zip(known.numbers, known.classes, strict=True), key=lambda pair: -len(pair[1]))
    for numbers, classes in levels:
        counts = np.zeros((members.shape[1], len(classes)))
        np.add.at(counts, (groups.labels[numbers >= 0], numbers[numbers >= 0]), 1)
        inside, totals = members @ counts, counts.sum(axis=0)
        labelled = inside.sum(axis=1, keepdims=True)
        fills = (inside >= _PURE_SHARE * labelled) & (inside > totals / 2)
        scores = fills * inside / (labelled + totals)
        for label, name in enumerate(map(_as_name, classes)):
            best = np.lexsort((sizes, -scores[:, label]))[0]
            if name and scores[best, label] and name not in names.values():
                names.setdefault(int(groups.ids[best]), name)
    return groups._replace(given_names=names)


def _as_name(label: object) -> str | None:
    """A number tells a reader nothing, so its group gets an automatic name."""
    return str(label) if isinstance(label, str) else None


def _check_nested(
    numbers: np.ndarray,
    above: np.ndarray,
    classes: np.ndarray,
    level: int,
    row_names: Sequence[str] | None,
) -> None:
    pairs = pd.DataFrame({"own": numbers, "above": above})[numbers >= 0]
    # The most common parent is taken for the right one, so that the row named is the odd one.
    usual = pairs.value_counts().reset_index().drop_duplicates("own").set_index("own")["above"]
    if len(odd := pairs.index[pairs["above"] != pairs["own"].map(usual)]):
        row = row_names[odd[0]] if row_names else int(odd[0])
        raise ValueError(
            f"levels must be nested, from coarse to fine. Row {row!r} has the label "
            f"{classes.tolist()[numbers[odd[0]]]!r} at level {level + 1}, but is in another group "
            f"at level {level} than the other rows with that label."
        )
