"""The numeric columns of a table, with one decimal mark for each."""

import numpy as np

from ._grid import Grid
from ._messages import inform, warn
from ._numbers import is_missing, is_number, mostly_numbers, plain_numbers, proven_mark, to_number

_ADVICE = "give decimal='.' or decimal=',' (--decimal)"


def read_numbers(table: Grid, columns: list[int], decimal: str | None) -> dict[int, np.ndarray]:
    """The values of those ``columns`` that hold mostly numbers; NaN for any other cell."""
    plain = {j: plain_numbers(table.cells[:, j]) for j in columns}
    commas = {j: plain_numbers(table.cells[:, j], ",") for j in columns if plain[j] is None}
    written = {j for j in commas if commas[j] is not None or mostly_numbers(table.column(j))}
    if decimal != "," and not written:
        numbers = {j: values for j, values in plain.items() if values is not None}
        if table.separator == ";" and decimal is None:
            _doubt_points(table, list(numbers))
        return numbers

    numeric = [j for j in columns if plain[j] is not None or j in written]
    proofs = {j: decimal or proven_mark(table.column(j)) for j in numeric}
    # In a workbook, stored numbers say nothing about how the typed ones were meant.
    witnesses = [j for j in numeric if table.separator or j in written]
    marks = {proofs[j] for j in witnesses} - {None}
    if "," in marks:
        inform(f"{table.origin}: the decimal mark is a comma.")
    numbers = {}
    for j in numeric:
        mark = proofs[j] or _unproven_mark(table, j, marks)
        values = plain[j] if mark == "." else commas.get(j)
        if values is None:
            cells = table.column(j)
            known = {cell: to_number(cell, mark) for cell in set(cells)}
            values = np.array([known[cell] for cell in cells])
        numbers[j] = values
    return numbers


def check_values(table: Grid, columns: list[int], matrix: np.ndarray, by_column: bool) -> None:
    """Raise at the first cell that is no finite number, unless its object lacks the whole view."""
    absent = np.isnan(matrix).all(axis=0 if by_column else 1, keepdims=True)
    excused = np.broadcast_to(absent, matrix.shape)
    for row, position in zip(*np.nonzero(~np.isfinite(matrix)), strict=True):
        cell = table.cells[row, columns[position]]
        if is_missing(cell) and excused[row, position]:
            continue
        if is_missing(cell):
            problem = (
                f"{f'{cell!r} is no value' if cell else 'the cell is empty'}. Fill it in, or leave "
                "the column out with drop= (--drop); only a row without any value lacks a view"
            )
        elif np.isinf(matrix[row, position]):
            problem = f"{cell!r} is not finite"
        elif is_number(cell):
            problem = f"{cell!r} does not fit the decimal mark of the other numbers"
        else:
            problem = (
                f"{cell!r} is not a number. If the column is no feature, name it in row_names=, "
                "labels= or drop= (--row-names, --labels, --drop)"
            )
        raise ValueError(f"{table.place(row, columns[position])}: {problem}.")


def _unproven_mark(table: Grid, column: int, marks: set[str | None]) -> str:
    """The mark for a column of whole numbers, or of numbers like 1,234 and 1.234."""
    if len(marks) == 1:
        return str(next(iter(marks)))
    for row, cell in enumerate(table.column(column)):
        if is_number(cell) and ("," in cell or ("." in cell and marks)):
            raise ValueError(
                f"{table.place(row, column)}: the mark in {cell!r} could be a decimal mark or "
                f"could set off thousands; {_ADVICE}."
            )
    return "."


def _doubt_points(table: Grid, columns: list[int]) -> None:
    """Semicolons come from countries where 1.234 is a thousand and more."""
    if any(proven_mark(table.column(j)) for j in columns):
        return
    for j in columns:
        for row, cell in enumerate(table.column(j)):
            if "." in cell:
                warn(
                    f"{table.place(row, j)}: {cell!r} is read as a decimal; to be sure, {_ADVICE}."
                )
                return
