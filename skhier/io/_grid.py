"""A table of any format as a rectangle of cells, before any meaning is given to them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ._messages import listing, warn
from ._names import as_texts, squeeze
from ._numbers import COMMA, OPEN_COMMA, OPEN_POINT, PLAIN, POINT, TEXT, read_stored

PARTS = ("cells", "values", "kinds")


@dataclass(frozen=True)
class Grid:
    """The rows that hold anything. A stored number has no text in ``cells``; see ``text``."""

    origin: str  # the file, and the sheet, as messages name them
    cells: np.ndarray
    values: np.ndarray  # NaN where a cell is no number
    kinds: np.ndarray
    lines: np.ndarray  # each row's line in the file, from 1
    lengths: np.ndarray  # each row's number of cells as written
    blank_lines: Sequence[int] = ()  # the lines that hold separators and nothing else
    separator: str | None = None  # None unless the file is text
    comment: Sequence[str] = ()  # the last comment, if it has a cell for each column
    columns: list[str] = field(default_factory=list)  # named once the header is found
    has_header: bool = False
    vectors: dict[str, np.ndarray] = field(default_factory=dict)  # Parquet's columns of lists

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, np.ndarray) and rows.any():
            run = slice(int(rows.argmax()), len(rows) - int(rows[::-1].argmax()))
            rows = run if rows[run].all() else rows  # a slice copies nothing
        parts = {k: getattr(self, k)[rows] for k in (*PARTS, "lines", "lengths")}
        vectors = {title: matrix[rows] for title, matrix in self.vectors.items()}
        return replace(self, vectors=vectors, **parts)

    def crop(self, left: int, right: int) -> Self:
        """Keep a range of columns."""
        return replace(self, **{k: getattr(self, k)[:, left:right] for k in PARTS})

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    @property
    def numeric(self) -> np.ndarray:
        """For each column, whether at least half of its values, and at least one, are numbers."""
        return (self.kinds > TEXT).sum(axis=0) >= (self.kinds == TEXT).sum(axis=0).clip(min=1)

    @property
    def fullest(self) -> int:
        """The first of the top rows that has the most cells filled."""
        return int(np.count_nonzero(self.kinds[:30], axis=1).argmax())

    def text(self, rows: Any = slice(None), columns: Any = slice(None)) -> list[str]:
        """The text of a row, or of a column."""
        cells, values = self.cells[rows, columns], self.values[rows, columns]
        if (stored := (cells == "") & ~np.isnan(values)).any():
            whole = (abs(numbers := values[stored]) < 2**53).all() and not (numbers % 1).any()
            texts = map(str, numbers.astype(np.int64).tolist()) if whole else as_texts(numbers)
            cells[stored] = np.fromiter(texts, object)  # which serves the next time too
        return cells.tolist()

    def column(self, column: int) -> list[str]:
        return self.text(columns=column)

    def has_corner(self, row: int) -> bool:
        """Whether a row has titles for all but the first column, which is an index or names."""
        if row < 0 or self.kinds[row, 0] or not self.kinds[row, 1:].all():
            return False
        below = self[row + 1 : row + 40]
        firsts = [cell for cell in below.column(0) if cell]
        named = len(set(firsts)) == len(firsts) and TEXT in below.kinds[:, 0]
        return bool(firsts and (named or all(map(str.isdigit, firsts))))

    def repeats(self, row: int) -> np.ndarray:
        """Mark the rows that equal this one, apart from case and spaces."""
        same = (self.kinds[:, :40] == self.kinds[row, :40]).all(axis=1) & (self.width > 1)
        for j, title in enumerate(self.cells[row, :40] if same.sum() > 1 else ()):
            cells = pd.Index(self.cells[same, j], dtype=object)
            same[same] = cells.isin([c for c in cells.unique() if squeeze(c) == squeeze(title)])
        return same

    def likely_mark(self) -> str:
        """The decimal mark, at first sight."""
        commas = self.separator != "," and COMMA in self.kinds and POINT not in self.kinds
        return "," if commas else "."

    def settle_marks(self, columns: Sequence[int], decimal: str | None) -> None:
        """Correct the thousands in these columns. A first cell with one reading proves the mark."""
        marked = np.flatnonzero((self.kinds > PLAIN).any(axis=1))
        kinds = self.kinds[: marked.max(initial=0) + 1, columns]
        proofs = kinds * ((kinds == POINT) | (kinds == COMMA))
        marks = proofs[(proofs > 0).argmax(axis=0), range(len(columns))]
        if decimal:
            marks[:] = POINT if decimal == "." else COMMA
        proven, advice = set(marks.tolist()) - {0}, "give decimal='.' or decimal=','"
        if len(proven) != 1:
            doubtful = (kinds >= (OPEN_POINT if proven else OPEN_COMMA)) & (marks == 0)
            problem = "the mark in {} could be a decimal mark or could set off thousands"
            self.refuse(doubtful, columns, f"{problem}; {advice}")
        if self.separator == ";" and not proven and OPEN_POINT in kinds:
            warn(f"{self.origin}: 1.234 is read as a decimal, not as thousands; else {advice}.")
        comma = (marks == COMMA) | (proven == {COMMA})
        foreign = kinds == np.where(comma, POINT, COMMA)
        self.refuse(foreign, columns, "{} does not fit the decimal mark of the other numbers")
        rows, ks = np.nonzero(kinds == np.where(comma, OPEN_POINT, OPEN_COMMA))
        thousands = rows, np.array(columns, int)[ks]
        self.values[thousands] = (1000 * self.values[thousands]).round(6)

    def refuse(self, faulty: np.ndarray, columns: Sequence[int], problem: str) -> None:
        """Raise at the first faulty cell of these columns, which ``problem`` calls {}."""
        for row, k in np.argwhere(faulty.reshape(len(faulty), -1))[:1] if faulty.any() else ():
            said = problem.replace("{}", listing(self.text([row], columns[k])))
            raise ValueError(f"{self.place(row)}, column {self.columns[columns[k]]!r}: {said}.")

    def place(self, row: Any) -> str:
        """Where a row is, for a message."""
        return f"{self.origin}, {'line' if self.separator else 'row'} {self.lines[row]}"

    def quote(self, row: int) -> str:
        """The start of a row, for a message."""
        return listing([" ".join(filter(None, self.text(row)))])


def from_frame(origin: str, frame: pd.DataFrame, n_above: int = 0, **layout: Any) -> Grid:
    """A table whose columns have types, below empty rows. Only its text and long ids are parsed."""
    shape, titles = (n_above + len(frame), frame.shape[1]), list(frame)
    values, types = np.full(shape, np.nan, order="F"), np.array([t.kind for t in frame.dtypes])
    for part in np.array_split(np.flatnonzero(np.isin(types, [*"fiu"])), 8):
        values[n_above:, part] = frame.iloc[:, part].to_numpy(float, na_value=np.nan)
    exact = np.isin(types, [*"iu"]) & (np.fmax.reduce(values, initial=0) < 2**53) | (types == "f")
    texts = {j: read_stored(frame.iloc[:, j].to_numpy(object)) for j in np.flatnonzero(~exact)}
    frame.drop(columns=titles, inplace=True)  # a large table is not held twice
    cells = np.full(shape, np.array("", object), order="F")
    kinds = ~np.isnan(values) * np.int8(PLAIN)
    for j, parts in texts.items():
        cells[n_above:, j], values[n_above:, j], kinds[n_above:, j] = parts
    lines, lengths = np.arange(shape[0]) + 1, np.full(shape[0], shape[1])
    return Grid(origin, cells, values, kinds, lines, lengths, columns=titles, **layout)


def pick_columns(array: np.ndarray, columns: Any) -> np.ndarray:
    """These sorted columns, without a copy if they are neighbours."""
    run = array[:, columns[0] : columns[-1] + 1]
    return run if run.shape[1] == len(columns) else array[:, columns]


def trim(grid: Grid) -> Grid:
    """Cut away the empty rows and the empty margins."""
    used, empty = np.flatnonzero(grid.kinds.any(axis=0)), ~grid.kinds.any(axis=1)
    left, right = (used[0], used[-1] + 1) if len(used) else (0, 0)
    # A row that is longer than the grid is wide was cut off, and keeps its length.
    ends = np.where(grid.lengths > grid.width, grid.lengths, grid.lengths.clip(max=right))
    blank = grid.lines[empty & (grid.lengths > 1)].tolist()
    return replace(grid.crop(left, right), lengths=ends - left, blank_lines=blank)[~empty]
