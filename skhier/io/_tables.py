"""What each column of a table is: row names, labels, a feature, or none of these."""

import re
from collections import defaultdict
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from ..preprocessing._column_kinds import guess_kinds
from ._grid import Grid, pick_columns
from ._header import find_table
from ._messages import inform, listing, warn
from ._names import is_counting, is_unnamed, label_titles, says_id, squeeze
from ._numbers import EMPTY, MISSING, TEXT, are_plain
from ._paths import stem
from ._programs import set_aside
from ._sheets import read_grids
from ._source import Loaded, Request

FEWEST_IDS = 5  # with fewer rows, whole numbers are distinct or consecutive by chance
_INDEX = r"index|level_0|X[.\d]*|V1|column_1"
_UNDO = "To have it as a feature, name it in keep="


def read_tables(path: Path, request: Request) -> list[Loaded]:
    """Read a table, or each sheet of a workbook, as a view."""
    grids, sources = read_grids(path, request, "features"), []
    selected = [title for title in request.select if title in grids]
    for title in selected or grids:
        grid, view = grids[title], title if len(grids) > 1 else stem(path)
        titles = set(grid.text(0))
        useful = grid.numeric.any() or label_titles(titles) or titles & {*request.wanted.values()}
        if len(grids) == 1 or selected or (len(grid) > 2 and useful):
            sources.append(_read_table(find_table(grid, request), view, request))
            sources[-1].offered += [title for title in grids if title != stem(path) or selected]
        else:
            warn(f"{grid.origin} is skipped: it holds no table of numbers.")
    if not any(source.views or source.labels for source in sources):
        raise ValueError(f"{path} has no column of numbers to use as a feature.")
    return sources


def find_index(table: Grid) -> list[int]:
    """The columns of row numbers that pandas or R left behind."""

    def is_index(j: int) -> bool:
        title, whole = table.columns[j], _is_whole(table.values[:, j])
        untitled = table.has_header and is_unnamed(title)
        cells = table.column(j) if untitled or (whole and re.fullmatch(_INDEX, title)) else [""]
        if not (all(cells) and "".join(cells).replace(".", "").isdecimal()):
            return False
        distinct = len(set(cells)) == len(cells)
        if untitled or title in ("index", "level_0"):
            return distinct or bool(untitled and whole)
        # R's names for a column that had none, or a file without a header, before the real names.
        rising = len(cells) >= FEWEST_IDS and (np.diff(table.values[:, j]) > 0).all()
        names = set(table.cells[table.kinds[:, j + 1] == TEXT, j + 1])
        return bool(rising and len(names) == len(cells))

    first = list(takewhile(is_index, range(table.width - 1)))
    last = [j for j, title in enumerate(table.columns) if title.startswith("__index_level_")]
    return sorted({*first, *last})  # Arrow keeps the index of pandas as a last column


def _read_table(table: Grid, view: str, request: Request) -> Loaded:
    titles, mixed = table.columns, request.mixed is not None
    source = Loaded(table.origin, len(table), [*titles, *table.vectors])
    stated = {request.row_names, *request.wanted.values(), *request.drop}
    stated |= {*set_aside(table, request)}
    free, worded = ~pd.Index(titles).isin(stated), (table.kinds == TEXT).any(axis=0)
    kept = free & pd.Index(titles).isin([*request.keep, *(request.mixed or ())])
    numeric, mark = free & table.numeric, table.likely_mark()
    if mixed:  # all but plain numbers are left to TableViews, as they were written
        numbers = (c[k > MISSING] for c, k in zip(table.cells.T, table.kinds.T, strict=True))
        numeric &= ~worded & [bool(request.decimal) or are_plain(cells, mark) for cells in numbers]
    used = free & (worded | table.numeric)
    empty = [j for j in np.flatnonzero(free & ~used) if not is_unnamed(titles[j])]
    table.settle_marks(np.flatnonzero(numeric).tolist(), request.decimal)
    table.refuse(np.isinf(table.values) & numeric, range(table.width), "{} is not finite")

    used[_take_names(table, used & ~kept, numeric, source, request)] = False
    used[_take_labels(table, used & ~kept, numeric, source, request)] = False
    filled = table.kinds[:, used] > MISSING  # a table of numbers alone is one view in any case
    mixed = mixed and ((used & ~numeric).any() or (filled != filled[:, :1]).any())
    if not (mixed or request.transpose) and (guessed := used & numeric & ~kept).any():
        _doubt_features(table, np.flatnonzero(guessed), source, request)
    unused = [*empty, *np.flatnonzero(used & ~numeric & (not mixed))]
    if refused := [titles[j] for j in unused if titles[j] in request.keep]:
        raise ValueError(f"{table.origin}: {listing(refused)} has no numbers to keep.")
    if shown := listing([f"{titles[j]} ({table.cells[0, j][:20] or 'empty'})" for j in unused]):
        warn(f"{table.origin}: left out, as text or empty: {shown}. See TableViews (--mixed).")

    columns = np.flatnonzero(used & numeric).tolist()
    if request.transpose and columns:
        views, features = {view: _read_view(table, columns, 0).T}, {view: source.names}
        names = [titles[j] for j in columns] if table.has_header else None
        return Loaded(table.origin, len(columns), source.offered, views, features, names=names)
    if mixed:
        cells = (table.values[:, j] if numeric[j] else table.column(j) for j in used.nonzero()[0])
        source.views[view] = pd.DataFrame(dict(enumerate(cells)))
        source.feature_names[view] = pd.Index(titles)[used].tolist()
    elif columns:
        by_prefix, groups = all("__" in titles[j].strip("_") for j in columns), defaultdict(list)
        for j in columns:
            groups[titles[j].split("__")[0] if by_prefix else view].append(j)
        for name, members in groups.items():
            source.views[name] = _read_view(table, members, 1)
            source.feature_names[name] = [titles[j] for j in members] if table.has_header else None
    source.views |= {k: matrix for k, matrix in table.vectors.items() if k not in stated}
    skipped = [line for line in table.blank_lines if line >= table.lines[0] - 1]
    source.gaps = frozenset(np.searchsorted(table.lines, skipped).tolist())
    return source


def _take_names(
    table: Grid, free: np.ndarray, numeric: np.ndarray, source: Loaded, request: Request
) -> list[int]:
    """Name the rows, and return the columns that are names, ids or an index."""
    titles, index = table.columns, [j for j in find_index(table) if free[j]]
    index = [j for j in index if titles[j] != "index" or request.row_names is not False]
    free[index] = False
    ids = {} if request.row_names is False else _find_ids(table, free & numeric, request)
    names = titles.index(str(request.row_names)) if request.row_names in titles else None
    if names is None and request.row_names is not False:
        usable = [j for j in index if len(set(table.column(j))) == len(table)][-1:]
        source.index = table.column(usable[0]) if usable else None
        ranks = dict.fromkeys(usable, (True, True, True))
        keys = []  # features of a mixed table, which pair rows if another file has them too
        for j in sorted([*np.flatnonzero(free & ~numeric).tolist(), *ids]):
            cells, announced = table.column(j), says_id(title := titles[j])
            distinct, is_date = len(set(cells)) / len(cells), re.match(r"\d{4}-\d\d-", cells[0])
            enough = distinct == 1 or (distinct > 0.5 and (j == len(index) or announced))
            evident = j in ids or announced or is_unnamed(title) or request.mixed is None
            if not evident and guess_kinds(pd.DataFrame({title: cells}))[title][0] != "identifier":
                keys += [j] * (distinct == 1)
            elif (j in ids or not (j and label_titles([title]))) and enough:
                first = announced or (j == 0 and not is_date)
                ranks[j] = (not ids.get(j, True), distinct < 0.9, not first)
        names = next(iter(best := sorted(ranks, key=lambda j: (j in index, ranks[j]))), None)
        spares = [j for j in [*best[1:], *keys] if j not in index]
        if spares and (names is None or names in index or is_counting(table.column(names))):
            source.spare = table.column(spares[0])
    for j in [*index, *ids]:
        evident = says_id(titles[j]) or (table.has_header and is_unnamed(titles[j]))
        if j != names or not (evident and ids.get(j, titles[j] != "index")):
            what = f"{table.origin}: column {titles[j]!r} ({listing(table.column(j), 3)})"
            role = "ids" if j in ids else "a leftover index"
            warn(f"{what} is taken for {role}{', and left out' * (j != names)}. {_UNDO}.")
    if names is None:
        return [*index, *ids]
    table.refuse(table.kinds[:, names] == EMPTY, [names], "the row has no name")
    inform(f"{table.origin}: row names come from column {titles[names]!r}.")
    source.names = table.column(names)
    return [*index, *ids, names]


def _find_ids(table: Grid, numeric: np.ndarray, request: Request) -> dict[int, bool]:
    """The columns whose numbers identify rows, and for each whether there is little doubt of it."""
    whole, ids = numeric & _is_whole(table.values), {}
    counts = whole.sum() == numeric.sum() > 2  # among word counts, "cell" and "no" are features
    # Among hundreds of columns, one counts a few rows by chance.
    by_chance = len(table) < FEWEST_IDS * (1 if numeric.sum() < 100 else 3)
    some = np.sort(table.values[:50], axis=0)  # a glance rules out most of thousands of counts
    varied = 2 * np.count_nonzero(np.diff(some, axis=0), axis=0) >= len(some) - 1
    for j in (j for j in np.flatnonzero(whole).tolist() if varied[j] or says_id(table.columns[j])):
        title, cells = table.columns[j], table.column(j)  # as text: long ids round to one float
        distinct = len(set(cells)) / len(cells)
        padded = distinct > 0.5 and any(cell[:1] == "0" and cell[1:].isdigit() for cell in cells)
        announced = distinct > 0.5 and says_id(title)
        suffixed = re.search(r"(?i:[\s._-]id)$|[a-z]I[Dd]$", title)
        if padded or suffixed or (announced and (not counts or title.lower() == "id")):
            ids[j] = True
        elif announced and distinct > 0.9 and not request.row_names:
            ids[j] = False
        elif distinct == 1 and len(table) >= FEWEST_IDS and not (by_chance and j):
            order = table.values[:, j] if j else np.sort(table.values[:, 0])
            ids |= {j: False} if (np.diff(order) == 1).all() else {}
    first = table.columns[0]
    if numeric[0] and table.has_header and (is_unnamed(first) or (says_id(first) and not counts)):
        ids |= {0: True} if len(set(table.column(0))) == len(table) else {}
    return ids


def _take_labels(
    table: Grid, free: np.ndarray, numeric: np.ndarray, source: Loaded, request: Request
) -> list[int]:
    """Read the column for each role, and return the columns that hold classes."""
    titles, found = table.columns, []
    guessing = "labels" in request.wanted and not request.transpose
    position = {titles[j]: j for j in np.flatnonzero(free & guessing).tolist()}
    for title in label_titles(position):
        classes = not numeric[j := position[title]] or _could_be_classes(table.values[:, j])
        if numeric[j] and squeeze(title) == "y" and (not classes or "x" in map(squeeze, titles)):
            continue
        if numeric[j]:
            verdict = f"taken for labels. {_UNDO}" if classes else "a feature, despite its name"
            warn(f"{table.origin}: column {title!r} is {verdict}.")
        found += [j] * classes
    roles = {role: titles.index(title) for role, title in request.wanted.items() if title in titles}
    if found and request.wanted["labels"] is None:
        roles["labels"] = found[0]
    for role, j in roles.items():
        source.labels[role] = table.column(j)
        inform(f"{table.origin}: column {titles[j]!r} gives the {role}.")
    return [*roles.values(), *(j for j in found if numeric[j])]


def _is_whole(values: np.ndarray) -> np.ndarray:
    return ~(values[:200] > np.floor(values[:200])).any(axis=0)


def _could_be_classes(values: np.ndarray) -> bool:
    known = values[np.isfinite(values)]
    return not (known % 1).any() and len(np.unique(known)) <= 0.75 * len(known)


def _doubt_features(table: Grid, columns: np.ndarray, source: Loaded, request: Request) -> None:
    """Warn of features that might be ids, or classes."""
    values, edges = pick_columns(table.values, columns), sorted({0, len(columns) - 1})
    whole, titles = _is_whole(values), np.array(table.columns, object)[columns]
    rising = np.all(values[1:] > values[:-1], axis=0) & (len(columns) < 100 or len(table) > 12)
    if unnamed := source.names in (None, source.index):
        rising[edges] = (np.diff(np.sort(values[:, edges].T)) > 0).all(axis=1)
    bare = source.names is None and not table.has_header and len(table) > 2 and len(columns) > 1
    suspects = whole & rising & ((len(table) >= FEWEST_IDS) | (bare & (columns == 0)))
    if request.row_names is not False and (shown := listing(titles[suspects].tolist())):
        k = int(suspects.argmax())
        movable = len(columns) > 1 and not request.keep and "__" not in titles[k]
        if unnamed and movable and len(table) >= FEWEST_IDS and (k == 0 or source.index):
            source.spare, source.spare_feature = table.column(columns[k]), k
        what = f"{table.origin}: column {shown} holds distinct whole numbers"
        source.doubt = f"{what}. It is a feature; if these are ids, name it in row_names=."
    unlabelled = request.wanted.get("labels", "") is None and "labels" not in source.labels
    lows, highs = np.fmin.reduce(values), np.fmax.reduce(values)
    for k in edges if unlabelled else ():
        counted = whole[k] and lows[k] <= 1 < pd.Series(values[:, k]).nunique() >= highs[k]
        alone = ((lows == lows[k]) & (highs == highs[k])).sum() == 1 < len(columns)
        stands_out = whole.mean() < 0.5 or (alone and not table.has_header)
        if counted and stands_out and _could_be_classes(values[:, k]):
            what = f"{table.origin}: column {titles[k]!r} holds a few whole numbers"
            warn(f"{what}. It is a feature; if these are classes, name it in labels=.")


def _read_view(table: Grid, columns: list[int], axis: int | tuple[()]) -> np.ndarray:
    """The values of these columns, which may be missing only all along ``axis``."""
    kinds = pick_columns(table.kinds, columns)
    advice = "To leave it out, see row_names=, labels=, drop= and skip_lines="
    table.refuse(kinds == TEXT, columns, f"{{}} is not a number. {advice}")
    partly = (kinds > TEXT).any(axis=axis, keepdims=True)
    advice = "Fill it in, name the column in drop=, or see TableViews (--mixed)"
    table.refuse(partly & (kinds == EMPTY), columns, f"the cell is empty. {advice}")
    table.refuse(partly & (kinds == MISSING), columns, f"{{}} is no value. {advice}")
    return pick_columns(table.values, columns)
