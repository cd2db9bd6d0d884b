"""Check triplets and quadruplets, whatever their form, and count the objects that they mention."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from .comparison_table import Names, read_table
from .pairing import follow_frame
from .parameters import check_integer
from .responses import check_responses

MAX_OBJECTS = 5_000
# So many unused indices pass as objects that nobody compared. With a higher value, a mistyped index
# can add many empty leaves; with a lower one, small pilot studies need n_objects.
_FEW_UNUSED = 100


class Comparisons(NamedTuple):
    """Checked answers. In each row the first pair is the closer one, unless they tie."""

    quadruplets: np.ndarray  # (m, 4) int32
    signs: np.ndarray  # (m,) +1 if the row was given in this order, -1 if in reverse, 0 for a tie
    names: Names

    @property
    def decided(self) -> np.ndarray:
        """The rows that are not ties."""
        return self.quadruplets if self.signs.all() else self.quadruplets[self.signs != 0]


def check_comparisons(X: Any, responses: Any = None) -> Comparisons:
    """Read triplets or quadruplets, of indices or names, ordered or with ``responses``."""
    rows, names = read_table(X)
    quadruplets = rows[:, [0, 1, 0, 2]] if rows.shape[1] == 3 else rows
    _check_pairs(quadruplets, rows, names)
    if responses is None:
        return Comparisons(quadruplets, np.ones(len(rows), np.int8), names)
    signs = check_responses(follow_frame(X, responses, "responses"), len(rows))
    reversed_rows = signs < 0
    quadruplets[reversed_rows] = quadruplets[reversed_rows][:, [2, 3, 0, 1]]
    return Comparisons(quadruplets, signs, names)


def count_objects(comparisons: Comparisons, n_objects: int | None) -> int:
    """Return the number of leaves. Nothing of that size is allocated before it is checked."""
    if n_objects is not None:
        check_integer("n_objects", n_objects, 2, MAX_OBJECTS)
    if comparisons.names is not None:
        return _count_names(comparisons.names, n_objects)
    quadruplets = comparisons.quadruplets
    if n_objects is not None:
        check_range(quadruplets, n_objects, f"n_objects is {n_objects}")
        return int(n_objects)
    check_range(quadruplets, MAX_OBJECTS, f"the limit is {MAX_OBJECTS:,} objects")
    in_use = mark_objects(quadruplets, int(quadruplets.max()) + 1)
    n_used = int(in_use.sum())
    if len(in_use) - n_used > max(n_used, _FEW_UNUSED):
        raise ValueError(
            f"Row {quadruplets.max(axis=1).argmax()} of X holds the index {len(in_use) - 1}, but "
            f"only {n_used} objects appear. Correct the row, or pass n_objects if there are that "
            "many, or pass ids as text to have them read as names."
        )
    return len(in_use)


def check_range(quadruplets: np.ndarray, n_objects: int, reason: str) -> None:
    """Raise at the first row with an index of ``n_objects`` or more."""
    if quadruplets.max(initial=0) >= n_objects:
        row = int((quadruplets >= n_objects).any(axis=1).argmax())
        raise ValueError(
            f"Row {row} of X holds the index {quadruplets[row].max()}, but {reason}, so indices "
            f"run from 0 to {n_objects - 1}."
        )


def mark_objects(quadruplets: np.ndarray, n_objects: int) -> np.ndarray:
    """Return, for each object, whether any row holds it."""
    appears = np.zeros(n_objects, bool)
    for column in quadruplets.T:
        appears[column] = True
    return appears


def count_answers(quadruplets: np.ndarray, n_objects: int) -> np.ndarray:
    """Return, for each object, the number of rows that hold it."""
    return np.bincount(quadruplets[first_mentions(quadruplets)], minlength=n_objects)


def first_mentions(quadruplets: np.ndarray) -> np.ndarray:
    """Mark every cell but those of the second pair that repeat an object of the first."""
    is_first, second = np.ones(quadruplets.shape, bool), quadruplets[:, 2:]
    is_first[:, 2:] = (second != quadruplets[:, [0]]) & (second != quadruplets[:, [1]])
    return is_first


def number_object_sets(quadruplets: np.ndarray) -> np.ndarray:
    """Return one number for each row, which rows about the same objects share."""
    objects = np.sort(np.where(first_mentions(quadruplets), quadruplets, MAX_OBJECTS), axis=1)
    return objects @ (MAX_OBJECTS + 1) ** np.arange(4, dtype=np.int64)


def _count_names(names: tuple[str, ...], n_objects: int | None) -> int:
    if len(names) > (n_objects or MAX_OBJECTS):
        bound = f"n_objects is {n_objects}" if n_objects else f"the limit is {MAX_OBJECTS:,}"
        raise ValueError(f"X names {len(names):,} objects, but {bound}.")
    if n_objects is not None and len(names) < n_objects:
        warnings.warn(
            f"n_objects is {n_objects}, but X names only {len(names)}, and the tree has those. To "
            "declare the rest, give every column one categorical dtype that lists all names.",
            stacklevel=2,
        )
    return len(names)


def _check_pairs(quadruplets: np.ndarray, rows: np.ndarray, names: Names) -> None:
    a, b, c, d = quadruplets.T
    alone = (a == b) | (c == d)
    faulty = alone | ((a == c) & (b == d)) | ((a == d) & (b == c))
    if faulty.any():
        row = int(faulty.argmax())
        shown = [names[index] if names else index for index in rows[row].tolist()]
        fault = "pairs an object with itself" if alone[row] else "compares a pair with itself"
        has_answers = rows.shape[1] == 4 and names is None and d.max() <= 1 < rows.max()
        advice = " If the last column holds answers, pass it as responses=." * bool(has_answers)
        raise ValueError(f"Row {row} of X, {shown}, {fault}.{advice}")
