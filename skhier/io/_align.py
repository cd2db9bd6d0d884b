"""One list of rows for several sources: by name where they have names, else by position."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._input.matrices import Matrix
from ._messages import inform, listing, warn
from ._names import first_repeat, is_counting, loosely
from ._source import Source, as_texts


class Alignment(NamedTuple):
    """The rows of all sources together, in the order in which they first appear."""

    n_rows: int
    names: list[str] | None
    places: list[np.ndarray]  # for each source, where its rows go


def align(sources: Sequence[Source]) -> Alignment:
    """Match the rows of sources that hold views."""
    _promote_shared_ids(sources)
    named = [source for source in sources if source.names is not None]
    if any(source.names != named[0].names for source in named):
        unnamed = [source for source in sources if source.names is None]
        if unnamed:
            raise ValueError(
                f"{unnamed[0].origin} has no row names, and the other files list different rows "
                "or orders, so its rows cannot be matched. Add a column of names."
            )
        return _by_name(sources)
    _check_positions(sources)
    names = named[0].names if named else None
    if (repeat := first_repeat(names or ())) is not None:
        warn(f"{named[0].origin}: the name {repeat!r} repeats; each of its rows is kept.")
    return Alignment(sources[0].n_rows, names, [np.arange(sources[0].n_rows)] * len(sources))


def spread(matrix: Matrix, places: np.ndarray, n_rows: int) -> Matrix:
    """Move rows to their places. The others are NaN, or empty in a sparse matrix."""
    if np.array_equal(places, np.arange(n_rows)):
        return matrix
    if sparse.issparse(matrix):
        ones = np.ones(len(places), matrix.dtype)
        mover = sparse.csr_array((ones, (places, np.arange(len(places)))), (n_rows, len(places)))
        return mover @ matrix
    moved = np.full((n_rows, matrix.shape[1]), np.nan, np.result_type(matrix.dtype, np.float32))
    moved[places] = matrix
    return moved


def _promote_shared_ids(sources: Sequence[Source]) -> None:
    """Distinct whole numbers that open a table, and recur in another, are its row names."""
    firsts = [
        as_texts(next(iter(source.views.values()))[:, 0]) if source.distinct_first else source.names
        for source in sources
    ]
    for position, (source, ids) in enumerate(zip(sources, firsts, strict=True)):
        if not source.distinct_first or ids is None:
            continue
        others = {name for k, names in enumerate(firsts) if k != position for name in names or ()}
        view, matrix = next(iter(source.views.items()))
        if len(others.intersection(ids)) >= 0.8 * len(ids) and matrix.shape[1] > 1:
            source.names, source.views[view] = ids, matrix[:, 1:]
            if view in source.feature_names:
                source.feature_names[view] = source.feature_names[view][1:]
            source.doubts.clear()
            warn(
                f"{source.origin}: the first column ({listing(ids, 3)}) recurs in another file, so "
                "it is taken for ids. To keep it, give row_names=False (--no-row-names)."
            )


def _check_positions(sources: Sequence[Source]) -> None:
    unnamed = [source for source in sources if source.names is None]
    if len(sources) == 1 or not unnamed:
        return
    gapped = [source for source in unnamed if source.gaps]
    advice = "Write NA in the cells of a row that lacks a view, or add a column of names."
    if len({source.n_rows for source in sources}) > 1:
        counts = ", ".join(f"{source.origin} has {source.n_rows}" for source in sources)
        raise ValueError(
            f"Without row names the files need the same number of rows, but {counts}. {advice}"
        )
    if len({source.gaps for source in gapped}) > 1:
        raise ValueError(
            f"{gapped[0].origin} and {gapped[-1].origin} have empty rows in different places and "
            f"no row names, so their rows cannot be paired. {advice}"
        )
    say = inform if len(unnamed) == len(sources) else warn
    say(f"{unnamed[0].origin} has no row names, so rows are paired by position.")


def _by_name(sources: Sequence[Source]) -> Alignment:
    lists = [source.names or [] for source in sources]
    for source, names in zip(sources, lists, strict=True):
        if (repeat := first_repeat(names)) is not None:
            raise ValueError(
                f"{source.origin}: the name {repeat!r} repeats, so rows cannot be matched by name. "
                "Rename it, or choose another column with row_names= (--row-names)."
            )
    counters = {
        names[0]: source for source, names in zip(sources, lists, strict=True) if is_counting(names)
    }
    if {"0", "1"} <= set(counters) and counters["0"].n_rows == counters["1"].n_rows:
        raise ValueError(
            f"{counters['0'].origin} counts its rows from 0 and {counters['1'].origin} from 1. "
            "Number them alike, or delete those columns to pair the rows by position."
        )
    union = list(dict.fromkeys(name for names in lists for name in names))
    for position, (source, names) in enumerate(zip(sources, lists, strict=True)):
        others = [name for k, other in enumerate(lists) if k != position for name in other]
        _check_spellings(source, set(names), set(others))
        if set(names).isdisjoint(others):
            raise ValueError(
                f"{source.origin} shares no row name with the others: it has {listing(names, 3)}, "
                f"and they have {listing(others, 3)}. See row_names=, transpose= and select= "
                "(--row-names, --transpose, --select)."
            )
    inform("Rows are matched by name.")
    place = {name: position for position, name in enumerate(union)}
    return Alignment(len(union), union, [np.array([place[n] for n in names]) for names in lists])


def _check_spellings(source: Source, names: set[str], others: set[str]) -> None:
    """One object under two spellings would become two rows that each lack a view."""
    lacking = {loosely(name): name for name in sorted(others - names)}
    for name in sorted(names - others):
        if loosely(name) in lacking:
            raise ValueError(
                f"{source.origin} has a row {name!r} where another file has "
                f"{lacking[loosely(name)]!r}. Spell them alike, or tell them further apart."
            )
