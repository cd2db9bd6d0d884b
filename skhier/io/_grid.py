"""A text file or a worksheet as a rectangle of strings, before any meaning is given to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Self

import numpy as np
from numpy.dtypes import StringDType

_ROWS_PER_BLOCK = 256


@dataclass(frozen=True)
class Grid:
    """The rows and columns that hold anything, with outer spaces stripped from every cell."""

    origin: str  # the file, and the sheet, as messages name them
    cells: np.ndarray  # (rows, columns) of str
    lines: np.ndarray  # each row's line in the file, from 1
    lengths: np.ndarray  # each row's number of cells as written, up to the last filled column
    blank_lines: np.ndarray  # the lines that hold separators and nothing else
    separator: str | None  # None for a worksheet
    columns: list[str] = field(default_factory=list)  # named once the header is found
    has_header: bool = False

    def take(self, rows: slice) -> Self:
        """Keep a run of rows."""
        return replace(
            self, cells=self.cells[rows], lines=self.lines[rows], lengths=self.lengths[rows]
        )

    def row(self, row: int) -> list[str]:
        """The cells of one row."""
        return self.cells[row].tolist()

    def column(self, column: int) -> list[str]:
        """The cells of one column."""
        return self.cells[:, column].tolist()

    def place(self, row: int, column: int | None = None) -> str:
        """Where a row or a cell is, for a message."""
        line = f"{self.origin}, {'line' if self.separator else 'row'} {self.lines[row]}"
        return line if column is None else f"{line}, column {self.columns[column]!r}"

    def quote(self, row: int) -> str:
        """The start of a row, for a message."""
        text = " ".join(cell for cell in self.row(row) if cell)
        return repr(text if len(text) <= 40 else f"{text[:37]}...")


def make_grid(
    origin: str, rows: Iterable[tuple[int, Sequence[str]]], separator: str | None
) -> Grid:
    """Pack numbered rows a block at a time: Python strings take four times the memory."""
    blocks, lines, lengths, remaining = [], [], [], iter(rows)
    while numbered := list(islice(remaining, _ROWS_PER_BLOCK)):
        lines += [line for line, _ in numbered]
        lengths += [len(row) for _, row in numbered]
        width = max(lengths[-len(numbered) :])
        padded = [[*map(str.strip, row), *[""] * (width - len(row))] for _, row in numbered]
        blocks.append(np.array(padded, dtype=StringDType()))

    filled_rows, filled_columns = np.zeros(len(lines), bool), np.zeros(max([0, *lengths]), bool)
    for number, block in enumerate(blocks):
        filled = block != ""
        filled_rows[number * _ROWS_PER_BLOCK :][: len(block)] = filled.any(axis=1)
        filled_columns[: block.shape[1]] |= filled.any(axis=0)
    used = np.flatnonzero(filled_columns)
    left, right = (used[0], used[-1] + 1) if len(used) else (0, 0)

    cells, top = np.zeros((filled_rows.sum(), right - left), StringDType()), 0
    blocks.reverse()
    for start in range(0, len(lines), _ROWS_PER_BLOCK):
        block, keep = blocks.pop()[:, left:right], filled_rows[start : start + _ROWS_PER_BLOCK]
        cells[top : top + keep.sum(), : block.shape[1]] = block if keep.all() else block[keep]
        top += keep.sum()
    numbers, written = np.array(lines, np.intp), np.array(lengths, np.intp)
    return Grid(
        origin,
        cells,
        numbers[filled_rows],
        np.minimum(written[filled_rows], right) - left,
        numbers[~filled_rows & (written > 1)],
        separator,
    )
