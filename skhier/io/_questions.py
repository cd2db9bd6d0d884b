"""A table of comparisons: its header, its objects, and what its answers mean."""

from collections import Counter

import numpy as np
import pandas as pd
from scipy import sparse

from ._grid import Grid
from ._header import find_table, report_header, report_skipped
from ._messages import inform, listing, warn
from ._names import is_counting, loosely, squeeze
from ._numbers import EMPTY, TEXT, is_missing
from ._source import Request
from ._tables import FEWEST_IDS, find_index

CODINGS = ("object", "yes-no", "position-0", "position-1", "last")
# The option that each answer chooses. -1 is a tie.
_CHOICES = dict.fromkeys(["true", "yes", "y", "1", "+1"], 0) | {"tie": -1, "0": -1}
_CHOICES |= dict.fromkeys(["false", "no", "n", "-1"], 1)
_ROLE_WORDS = (
    {"anchor", "reference", "ref", "query", "head", "odd", "oddoneout", "central", "mostcentral"},
    {"near", "nearer", "close", "closer", "positive", "pos", "winner"},
    {"far", "farther", "further", "negative", "neg", "loser"},
)
_ROLES = {word: role for role, words in enumerate(_ROLE_WORDS) for word in words}
_ANSWER_WORDS = {"response", "responses", "answer", "answers", "choice", "chosen"}
_FEW_UNUSED = 100  # so many unused numbers pass as objects that nobody compared


def find_questions(grid: Grid, titles: list[str], request: Request) -> Grid:
    """Return the rows below any title and header. A row with all the ``titles`` is the header."""
    named = [row for row in range(len(grid[:30])) if titles and {*titles} <= {*grid.text(row)}]
    top = named[0] if named and request.header is not False else None
    return find_table(grid, request, _is_header, top)


def _is_header(rows: Grid) -> bool:
    cells = [cell for cell in rows.text(0) if cell]
    roles = {_ROLES.get(squeeze(cell)) for cell in cells} - {None}
    if len(roles) > 1 or rows.has_corner(0):
        return True
    if cells == list("0123"[: len(cells)]):  # as pandas calls columns that have no names
        return (len(rows) > 1 and not rows[1:].numeric.any()) or report_header(rows, False)
    others = rows[~rows.repeats(0)]
    if (rows.kinds[0] == TEXT).sum() < len(cells) or not set(cells).isdisjoint(others.cells.flat):
        return False
    if not len(others):
        return report_header(rows, False)
    sure = bool(roles) or TEXT not in others.kinds[0]
    return sure or report_header(rows, True, ", because none of its names recurs")


def choose_columns(table: Grid, width: int, taken: set[int | None], odd_last: bool) -> list[int]:
    """Return the columns that hold the objects, in the order of their roles."""
    columns = [j for j in range(table.width) if j not in taken]
    idle, named = find_index(table) if table.has_header else [], not table.numeric[1:].any()
    if not idle and (len(columns) > width or named) and len(table) >= FEWEST_IDS:
        idle = [0] * (0 in columns and is_counting(table.column(0)))
    for j in columns if len(columns) - len(idle) > width else ():
        # A column that is empty, or repeats one word that is no answer and no object, is a remark.
        cell, *others = set(table.column(j))
        word = not others and table.kinds[0, j] == TEXT and cell.lower() not in _CHOICES
        if (word and (table.cells == cell).sum() == len(table)) or not (others or cell):
            idle.append(j)
    if left_out := listing([table.columns[j] for j in idle]):
        inform(f"{table.origin}: left out {left_out}; columns= chooses the objects.")
    columns = [j for j in columns if j not in idle]
    titles = [table.columns[j] for j in columns]
    if len(columns) != width or not _ANSWER_WORDS.isdisjoint(map(squeeze, titles[2:])):
        found = listing(titles, 12) + " besides an index or a remark" * bool(idle)
        needed = f"a row needs exactly {width} objects. See columns= and answers="
        raise ValueError(f"{table.origin} has the columns {found}, but {needed}.")
    roles = [_ROLES.get(squeeze(title)) for title in titles]
    if width == 4 or odd_last or all(role in (None, place) for place, role in enumerate(roles)):
        return columns
    if set(roles) != {0, 1, 2}:
        what = f"{table.origin}: the header {listing(titles)} suggests another order"
        raise ValueError(f"{what} than the anchor or choice first. See columns= and coding='last'.")
    order = [roles.index(role) for role in range(3)]
    warn(f"{table.origin}: columns are read in the order {listing([titles[k] for k in order])}.")
    return [columns[k] for k in order]


def drop_idle_rows(table: Grid, columns: list[int], answers: int | None) -> Grid:
    """Leave out the rows without objects, such as instructions, and trials that timed out."""
    idle = ((kinds := table.kinds[:, columns]) < TEXT).all(axis=1)
    if answers is not None:  # NA may be the name of the chosen object
        named = (table.cells[:, columns] == table.cells[:, [answers]]) & (kinds > EMPTY)
        idle |= (table.kinds[:, answers] < TEXT) & ~named.any(axis=1)
    if idle.all():
        raise ValueError(f"{table.origin}: no row has both objects and an answer.")
    report_skipped(table, np.flatnonzero(idle), "a row without objects or without an answer")
    return table[~idle]


def number_objects(
    table: Grid, columns: list[int], first_index: int | None, guess_lines: bool
) -> tuple[np.ndarray, list[str]]:
    """Return each cell's object from 0, and the objects' names."""
    kinds = table.kinds[:, columns]
    table.refuse(kinds == EMPTY, columns, "the cell is empty")
    if (kinds > TEXT).mean() < 0.9 and TEXT in kinds:  # among numbers, a few words are slips
        cells = np.array([table.column(j) for j in columns], object).T
        codes, spellings = pd.factorize(cells.ravel(), sort=True)
        rows, names = codes.reshape(cells.shape), spellings.tolist()
        _doubt_names(table, rows, names, guess_lines)
    else:
        rows, names = _from_numbers(table, columns, first_index)
    first, second = np.sort(rows[:, :2]), np.sort(rows[:, [0, 2] if len(columns) == 3 else [2, 3]])
    same = (first[:, 0] == first[:, 1]) | (second[:, 0] == second[:, 1]) | (first == second).all(1)
    for row in np.flatnonzero(same)[:1]:
        shown = listing([names[index] for index in rows[row]])
        raise ValueError(f"{table.place(row)} compares an object or a pair with itself: {shown}.")
    return rows, names


def _doubt_names(table: Grid, rows: np.ndarray, names: list[str], guess_lines: bool) -> None:
    counts = Counter(map(loosely, names))
    if alike := sorted((name for name in names if counts[loosely(name)] > 1), key=loosely):
        warn(f"{table.origin}: these are different objects, yet look alike: {listing(alike)}.")
    if blanks := [name for name in names if is_missing(name)]:
        warn(f"{table.origin}: {listing(blanks)} is read as a name, not as a missing value.")
    # A second header is a row whose names never meet any others, in a well linked study.
    pairs = rows[:, :1].repeat(width := rows.shape[1]), rows.ravel()
    links = sparse.coo_array((np.ones(rows.size), pairs), (len(names), len(names)))
    groups = sparse.csgraph.connected_components(links, directed=False)[1]
    sizes, n_rows = np.bincount(groups), np.bincount(groups[rows[:, 0]])
    if guess_lines and width < sizes.max() <= n_rows.max() >= 0.8 * len(rows):
        for row in np.flatnonzero(sizes[groups[rows[:, 0]]] <= width)[:1]:
            what = f"{table.place(row)} has names that meet no others: {table.quote(row)}"
            raise ValueError(f"{what}. Name it in skip_lines=, or keep it with skip_lines=[].")


def _from_numbers(table: Grid, columns: list[int], first: int | None) -> tuple[np.ndarray, list]:
    table.settle_marks(columns, ".")
    values = table.values[:, columns]
    valid = (values >= (first or 0)) & (values < 2**53) & (values == np.floor(values))
    table.refuse(~valid, columns, f"{{}} cannot number an object{', from 1' * bool(first)}")
    objects = used = np.sort(pd.unique(values.ravel())).astype(np.int64)
    start = min(int(used[0]), 1) if first is None else first
    if used[-1] + 1 - start - len(used) > max(len(used), 0 if first is None else _FEW_UNUSED):
        warn(f"{table.origin}: most numbers up to {used[-1]} are unused; the rest are read as ids.")
    else:
        inform(f"{table.origin}: the objects are numbered from {start} to {used[-1]}.")
        objects = np.arange(start, used[-1] + 1)
    if unused := listing(np.setdiff1d(objects, used).tolist()):
        warn(f"{table.origin}: nobody compared {unused}; their place in a tree is arbitrary.")
    written = set(table.cells[:, columns].flat)
    padded = {int(text): text for text in written if text[:1] == "0" and text.isdecimal()}
    return np.searchsorted(objects, values), [padded.get(n, str(n)) for n in objects.tolist()]


def read_choices(
    table: Grid, column: int | None, options: list[int], kind: str, coding: str | None
) -> np.ndarray:
    """Return each row's choice among the columns ``options``, from 0, or -1 for a tie."""
    if column is None:
        return np.full(len(table), len(options) - 1 if coding == "last" else 0)
    words, *shown = ([c.removesuffix(".0") for c in table.column(j)] for j in (column, *options))
    said = np.array(words, object)[:, None]
    matches = (said == np.array(shown, object).T) & (kind != "quadruplet")
    if not matches.any():
        titles = [table.columns[j].lower() for j in options]
        matches = np.array([[word.lower() == title for title in titles] for word in words])
    signed = np.array([word.lower() in _CHOICES for word in words]) & (len(options) == 2)
    if coding is None and "trial_type" in table.columns and {*words} <= {*"012"[: len(options)]}:
        coding = "position-0"  # jsPsych's buttons
    if coding is None:
        coding = "yes-no" if signed.sum() > matches.sum() else "object"
        if coding == "yes-no" and {"0"} <= set(words) <= {"0", "1"}:
            read = f"{table.origin}: the answers are only 0 and 1, which are read as no and yes"
            warn(f"{read}. Give coding='yes-no', or coding='position-0' if 0 is the first button.")
    expected = "is none of the objects that could be chosen"
    if "position" in coding:
        places = [str(int(coding[-1]) + k) for k in range(len(options))]
        matches = said == np.array(places, object)
        expected = f"is no position from {places[0]} to {places[-1]}"
    valid, choices = matches.any(axis=1), matches.argmax(axis=1)
    if coding == "yes-no":
        meanings = _CHOICES if "-1" in words else _CHOICES | {"0": 1}  # as in arrays
        valid, choices = signed, np.array([meanings.get(word.lower(), 0) for word in words])
        expected = "is no answer of a pair: yes/no, true/false, 1/0 or 1/-1"
    advice = "Correct it, or name the line in skip_lines="
    if set(words) <= set("0123") and "position" not in coding:
        advice = "If the answers are positions, give coding='position-0' or 'position-1'"
    table.refuse(~valid, [column], f"{{}} {expected}. {advice}")
    if (choices < 0).any():
        inform(f"{table.origin}: {(choices < 0).sum():,} ties are left out.")
    return choices
