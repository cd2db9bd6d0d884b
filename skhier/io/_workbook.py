"""The worksheets of an Excel workbook."""

import re
import warnings
from pathlib import Path

from ._grid import Grid, make_grid
from ._messages import inform, reading, require


def read_workbook(path: Path) -> dict[str, Grid]:
    """Read every visible sheet that holds anything. Formulas give their stored results."""
    openpyxl = require("openpyxl", path)
    grids = {}
    with path.open("rb") as file, reading(path, "an Excel workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and other decoration
        sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        for sheet in sheets:
            if sheet.sheet_state != "visible":
                inform(f"{path}: the hidden sheet {sheet.title!r} is not read.")
                continue
            sheet.reset_dimensions()  # some programs record too small a size
            rows = ([_as_text(value) for value in row] for row in sheet.values)
            origin = f"{path}, sheet {sheet.title!r}" if len(sheets) > 1 else str(path)
            grids[sheet.title] = make_grid(origin, enumerate(rows, 1), None)
    return {title: grid for title, grid in grids.items() if grid.cells.size}


def _as_text(value: object) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    text = repr(value).removesuffix(".0")
    # A stored 1.234 must not pass for a thousand where other cells have decimal commas.
    return f"{text}0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
