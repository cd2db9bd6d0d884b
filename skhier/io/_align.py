"""One list of rows for several sources: by name where they have names, else by position."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from ._messages import inform, listing, warn
from ._names import first_repeat, is_counting, loosely
from ._source import Loaded

_CHOICE = "Give row_names='column_1' to pair by the index, or row_names=False to pair by position"


def align(sources: Sequence[Loaded]) -> list[str] | None:
    """Return the names of all rows, in the order in which they first appear."""
    if any(source.spare for source in sources):
        _promote_spare_names(sources)
    _settle_indexes(sources)
    lists = [source.names for source in sources if source.names is not None]
    unnamed = [source for source in sources if source.names is None]
    differ = any(names != lists[0] for names in lists)
    if differ and not unnamed:
        return _unite_names(sources, lists)
    advice = "Add a column of names, or write NA in the cells of a row that lacks a view."
    if differ:
        raise ValueError(f"{unnamed[0].origin} has no row names, and the others' differ. {advice}")
    if len({source.n_rows for source in sources}) > 1:
        raise ValueError(f"Rows without names must be as many, but {_sizes(sources)}. {advice}")
    if len(gapped := list({s.gaps: s.origin for s in unnamed if s.gaps}.values())) > 1:
        raise ValueError(f"{listing(gapped)} have empty rows in different places. {advice}")
    if unnamed and len(sources) > 1:
        say = warn if lists else inform
        say(f"{unnamed[0].origin} has no row names, so rows are paired by position.")
    if lists and (repeat := first_repeat(lists[0])) is not None:
        warn(f"{sources[0].origin}: the name {repeat!r} repeats; each of its rows is kept.")
    return lists[0] if lists else None


def _sizes(sources: Sequence[Loaded]) -> str:
    return ", ".join(f"{source.origin} has {source.n_rows}" for source in sources)


def _promote_spare_names(sources: Sequence[Loaded]) -> None:
    """A column of distinct values that recur in another table beats a counter, and no names."""
    seen = Counter(name for s in sources for name in set(s.spare or s.names or ()))
    for source in sources:
        ids, k, view = source.spare, source.spare_feature, next(iter(source.views))
        # Text that all files list in the same order leaves the counter as good as it was.
        alike = sum(other.spare == ids for other in sources) if k is None else 1
        if not ids or sum(seen[name] > alike for name in ids) < 0.8 * len(ids):
            continue
        if k is not None:
            source.views[view] = np.delete(source.views[view], k, axis=1)
            titles = enumerate(source.feature_names[view] or ())
            source.feature_names[view] = [title for j, title in titles if j != k]
        said = f"{source.origin}: the column {listing(ids, 3)} recurs in another file"
        source.names, source.doubt = ids, f"{said}, so it names the rows. See row_names= and keep=."


def _settle_indexes(sources: Sequence[Loaded]) -> None:
    """A leftover index pairs rows only where nothing else can, and never in silence."""
    named, indexes = [s for s in sources if s.names], [s.index or [] for s in sources]
    if len(named) < 2 or not any(indexes) or all(s.names == named[0].names for s in named):
        return
    seen = Counter(name for source in named for name in set(source.names or ()))
    alone = [source for source in named if all(seen[name] == 1 for name in source.names or ())]
    telling = len(set(map(frozenset, indexes))) == 1 and not any(map(is_counting, indexes))
    by_index = alone and all(indexes) and (telling or any(s.names == s.index for s in sources))
    for source in sources:
        if by_index:
            source.names = source.index
        elif source in alone and source.names == source.index and is_counting(source.index or ()):
            source.names = None
    indexed = [source for source in named if source.names and source.names == source.index]
    counters = [source for source in indexed if is_counting(source.index or ())]
    uneven = len(counters) == len(named) and len({source.n_rows for source in named}) > 1
    if uneven or (len(indexed) < len(named) and any(s.n_rows < len(seen) for s in counters)):
        said = f"{counters[0].origin} has only an index that counts its rows"
        raise ValueError(f"{said}, and {_sizes(named)}. {_CHOICE}.")
    if indexed and (alone or len(counters) < len(named)):
        warn(f"{indexed[0].origin}: rows are paired by the index in column 1. {_CHOICE}.")


def _unite_names(sources: Sequence[Loaded], lists: list[list[str]]) -> list[str]:
    seen, spellings = Counter(name for names in lists for name in names), defaultdict(set)
    for name in (name for name, count in seen.items() if count < len(lists)):
        spellings[loosely(name)].add(name)
    for source, names in zip(sources, lists, strict=True):
        if len(own := set(names)) < len(names):
            said = f"{source.origin}: the name {first_repeat(names)!r} repeats"
            raise ValueError(f"{said}, so rows cannot be matched. Rename it, or see row_names=.")
        # One object under two spellings would become two rows that each lack a view.
        for alike in (alike for alike in spellings.values() if len(alike) > 1 and alike - own):
            if here := [name for name in alike & own if seen[name] == 1]:
                said = f"a row {min(here)!r} where another file has {min(alike - own)!r}"
                raise ValueError(f"{source.origin} has {said}. Spell them alike, or further apart.")
        if all(seen[name] == 1 for name in names):
            others = listing([name for name in seen if name not in own], 3)
            said = f"{source.origin} shares no row name with the others: it has {listing(names, 3)}"
            raise ValueError(f"{said}, and they have {others}. See row_names= and transpose=.")
    counters = {n[0]: source for source, n in zip(sources, lists, strict=True) if is_counting(n)}
    if len(counters) == 2 and counters["0"].n_rows == counters["1"].n_rows:
        said = f"{counters['0'].origin} counts its rows from 0 and {counters['1'].origin} from 1"
        raise ValueError(f"{said}. Number them alike, or delete those columns.")
    inform("Rows are matched by name.")
    return list(seen)
