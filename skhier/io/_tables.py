"""What each column of a table is: row names, labels, a feature, or none of these."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ._files import read_grids, stem
from ._grid import Grid
from ._header import find_table, is_unnamed
from ._messages import inform, listing, warn
from ._names import clean, label_columns, says_id, squeeze
from ._numbers import is_missing, is_number
from ._source import Request, Source
from ._values import check_values, read_numbers

Numbers = dict[int, np.ndarray]

# With fewer rows than this, whole numbers are distinct or consecutive by chance.
_FEWEST_IDS = 5


def read_tables(path: Path, request: Request) -> list[Source]:
    """Read a text table, or each sheet of a workbook, as a view."""
    grids = read_grids(path, request.encoding, decimal=request.decimal)
    if len(grids) == 1:
        source = _read_table(next(iter(grids.values())), stem(path), request)
        source.offered += [title for title in grids if title != stem(path)]
        return [source]
    sources = []
    for title in [title for title in request.select if title in grids] or grids:
        grid = grids[title]
        has_data = any(map(is_number, grid.cells.flat)) or label_columns(grid.row(0))
        if len(grid.cells) > 2 and (has_data or request.labels in grid.row(0)):
            sources.append(_read_table(grid, title, request))
            sources[-1].offered += grids
        else:
            warn(f"{grid.origin} is skipped: it holds no table of numbers.")
    return sources


def _read_table(grid: Grid, view: str, request: Request) -> Source:
    table = find_table(grid, request.header)
    source = Source(table.origin, len(table.cells), offered=list(table.columns))
    stated = {request.row_names, request.labels, *request.drop}
    free = [j for j, column in enumerate(table.columns) if column not in stated]
    filled = [j for j in free if not all(map(is_missing, table.cells[:, j]))]
    numbers = read_numbers(table, filled, request.decimal)

    names = _position(table, request.row_names)
    if request.row_names is not False:
        names = _take_ids(table, filled, numbers, names)
    labels = _position(table, request.labels)
    if request.labels is not False and not request.transpose:
        labels = _take_labels(table, [j for j in filled if j != names], numbers, labels)
    _report_unused(table, [j for j in free if j not in (*numbers, names, labels)])

    if names is not None:
        source.names = [clean(cell) for cell in table.column(names)]
        inform(f"{table.origin}: row names come from column {table.columns[names]!r}.")
        if "" in source.names:
            raise ValueError(f"{table.place(source.names.index(''), names)}: the row has no name.")
    if labels is not None:
        source.labels = [clean(cell) for cell in table.column(labels)]
        inform(f"{table.origin}: labels come from column {table.columns[labels]!r}.")
    if request.transpose and numbers:
        return _transposed(table, view, numbers, source)
    _add_views(table, view, numbers, source)
    skipped = table.blank_lines[table.blank_lines >= table.lines[0] - 1]
    source.gaps = frozenset(np.searchsorted(table.lines, skipped).tolist())
    if numbers and request.row_names is not False:
        _doubt_ids(table, numbers, source)
    if numbers and labels is None and request.labels is None:
        _doubt_labels(table, numbers)
    _doubt_totals(table, numbers)
    return source


def _position(table: Grid, column: str | bool | None) -> int | None:
    return table.columns.index(column) if column in table.columns else None


def _take_ids(table: Grid, free: list[int], numbers: Numbers, stated: int | None) -> int | None:
    """Remove identifiers from ``numbers``, and return the column that names the rows."""
    ids = {j for j in free if j in numbers and _is_numeric_id(table, j, numbers[j])}
    ranks = {}
    for j in free:
        column, announced = table.columns[j], says_id(table.columns[j])
        if (j in numbers and j not in ids) or (j > 0 and j not in ids and label_columns([column])):
            continue
        distinct = len(set(table.column(j))) / len(table.cells)
        # Ids that merely count the rows differ between files that are sorted differently.
        counter = j in ids and not announced and (np.diff(numbers[j]) == 1).all()
        numbers.pop(j, None)
        if distinct == 1 or (distinct > 0.5 and (j == 0 or announced)):
            ranks[j] = (counter, distinct < 0.9, not (announced or j == 0), j)
    if stated is not None or not ranks:
        return stated
    best = min(ranks, key=ranks.__getitem__)
    if best in ids and not (best == 0 and _opens_with_ids(table)):
        warn(
            f"{table.origin}: {_titles(table, [best])} ({listing(table.column(best), 3)}) is taken "
            "for ids, not a feature. To keep it, give row_names=False (--no-row-names)."
        )
    return best


def _opens_with_ids(table: Grid) -> bool:
    return table.has_header and (says_id(table.columns[0]) or is_unnamed(table.columns[0]))


def _is_numeric_id(table: Grid, j: int, values: np.ndarray) -> bool:
    column, whole = table.columns[j], not (values[np.isfinite(values)] % 1).any()
    if not whole and j > 0:
        return False
    # As text, because long ids round to one float.
    cells = table.column(j)
    distinct = len(set(cells)) / len(cells)
    if says_id(column) and whole:
        # In a table of word counts, "no", "name" and "patient" are features.
        return distinct > 0.5 or bool(re.search(r"(?i:[\s._-]id)$|[a-z]I[Dd]$", column))
    if j == 0 and _opens_with_ids(table) and distinct == 1:
        return True
    if distinct <= 0.5 or not whole:
        return False
    if any(re.fullmatch(r"0\d+", cell) for cell in cells):
        return True
    run = np.sort(values) if j == 0 else values
    return len(values) >= _FEWEST_IDS and bool((np.diff(run) == 1).all())


def _take_labels(table: Grid, free: list[int], numbers: Numbers, stated: int | None) -> int | None:
    """Remove known classes from ``numbers``, and return the column that gives the labels."""
    positions = {table.columns[j]: j for j in free}
    found = []
    for column in label_columns(positions):
        j = positions[column]
        if j in numbers:
            classes = _could_be_classes(numbers[j])
            if squeeze(column) == "y" and (not classes or "x" in map(squeeze, table.columns)):
                continue
            if not classes:
                warn(f"{table.origin}: column {column!r} is used as a feature, despite its name.")
                continue
            del numbers[j]
            warn(
                f"{table.origin}: column {column!r} is taken for labels, not a feature. To keep "
                "it, give labels=False (--no-labels)."
            )
        found.append(j)
    return found[0] if found and stated is None else stated


def _could_be_classes(values: np.ndarray) -> bool:
    known = values[np.isfinite(values)]
    return not (known % 1).any() and len(np.unique(known)) <= 0.75 * len(known)


def _report_unused(table: Grid, columns: list[int]) -> None:
    unused = [j for j in columns if any(table.cells[:, j]) or not is_unnamed(table.columns[j])]
    if unused:
        described = [f"{table.columns[j]} ({table.cells[0, j][:20] or 'empty'})" for j in unused]
        warn(f"{table.origin}: left out, as text, ids or empty: {listing(described)}.")


def _add_views(table: Grid, view: str, numbers: Numbers, source: Source) -> None:
    by_prefix = all("__" in table.columns[j].strip("_") for j in numbers)
    groups: dict[str, list[int]] = {}
    for j in numbers:
        groups.setdefault(table.columns[j].split("__")[0] if by_prefix else view, []).append(j)
    for name, columns in groups.items():
        source.views[name] = np.column_stack([numbers[j] for j in columns])
        check_values(table, columns, source.views[name], by_column=False)
        if table.has_header:
            source.feature_names[name] = [table.columns[j] for j in columns]


def _transposed(table: Grid, view: str, numbers: Numbers, upright: Source) -> Source:
    matrix = np.array(list(numbers.values()))
    check_values(table, list(numbers), matrix.T, by_column=True)
    return Source(
        table.origin,
        len(matrix),
        views={view: matrix},
        feature_names={view: upright.names} if upright.names else {},
        names=[table.columns[j] for j in numbers] if table.has_header else None,
        offered=upright.offered,
    )


def _doubt_ids(table: Grid, numbers: Numbers, source: Source) -> None:
    """Note the features that might be ids: distinct whole numbers, sorted or at an edge."""
    edges = (min(numbers), max(numbers)) if source.names is None else ()
    suspects = [
        j
        for j, values in numbers.items()
        if len(values) >= _FEWEST_IDS
        and not (values % 1).any()
        and (np.diff(np.sort(values) if j in edges else values) > 0).all()
    ]
    if suspects:
        source.doubts.append(
            f"{table.origin}: {_titles(table, suspects)} holds distinct whole numbers and is used "
            "as a feature. If these are ids, name the column in row_names= (--row-names)."
        )
    source.distinct_first = source.names is None and min(numbers) in suspects


def _doubt_labels(table: Grid, numbers: Numbers) -> None:
    """Warn of a few whole numbers at the edge of a table, unlike those of the other columns."""
    ranges = [(np.nanmin(values), np.nanmax(values)) for values in numbers.values()]
    fractions = 2 * sum((values % 1 > 0).any() for values in numbers.values()) > len(numbers)
    for j, span in {min(numbers): ranges[0], max(numbers): ranges[-1]}.items():
        classes = np.unique(numbers[j][np.isfinite(numbers[j])])
        counted = span[0] <= 1 and 1 < len(classes) >= span[1]
        unlike = fractions or (not table.has_header and ranges.count(span) == 1 < len(ranges))
        if counted and unlike and _could_be_classes(numbers[j]):
            warn(
                f"{table.origin}: {_titles(table, [j])} holds a few whole numbers and is used as "
                "a feature. If these are classes, name the column in labels= (--labels)."
            )


def _doubt_totals(table: Grid, numbers: Numbers) -> None:
    if len(table.cells) < 4 or sum(values[-1] != 0 for values in numbers.values()) < 2:
        return
    if all(np.isclose(values[-1], values[:-1].sum(), rtol=1e-3) for values in numbers.values()):
        warn(f"{table.place(-1)} is the sum of the other rows. Delete it if it is a total.")


def _titles(table: Grid, columns: Sequence[int]) -> str:
    return f"column {listing([table.columns[j] for j in columns])}"
