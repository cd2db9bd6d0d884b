"""What every reader is asked, and what a reader of views answers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from .._input.parameters import check_option
from ._names import clean


@dataclass
class Request:
    """The user's choices; see ``load_views``. None always means "find out"."""

    header: bool | None = None
    skip_lines: Iterable[int] | None = None
    encoding: str | None = None
    row_names: str | Literal[False] | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    select: Sequence[str] = ()
    layer: str | Mapping[str, str] | None = None
    transpose: bool | None = None
    decimal: str | None = None
    # The column to read for each role, such as "labels" or "batch". Only labels can be found out.
    wanted: Mapping[str, str | None] = field(default_factory=dict)
    mixed: Sequence[str] | None = None  # keeps tables with text or gaps whole, and these columns

    def __post_init__(self) -> None:
        check_option("decimal", self.decimal or ".", (".", ","))
        if (lines := self.skip_lines) is not None:
            self.skip_lines = list(lines) if isinstance(lines, Iterable) else [lines]
            if not all(hasattr(line, "__index__") and line > 0 for line in self.skip_lines):
                raise ValueError(f"skip_lines takes numbers of lines, from 1; got {lines!r}.")
        self.row_names = as_title("row_names", self.row_names)
        self.drop, self.keep, self.select = (
            [clean(name) for name in ([names] if isinstance(names, str) else names)]
            for names in (self.drop, self.keep, self.select)
        )


@dataclass(eq=False)
class Loaded:
    """Views over one list of rows: a table, a modality, or a file of arrays."""

    origin: str
    n_rows: int
    offered: list[str]  # what the request could have named
    views: dict[str, Any] = field(default_factory=dict)
    feature_names: dict[str, Any] = field(default_factory=dict)
    present: dict[str, np.ndarray] = field(default_factory=dict)  # where a view has a mask
    labels: dict[str, list[str]] = field(default_factory=dict)  # by role; "" where a row has none
    names: list[str] | None = None
    index: list[str] | None = None  # the row numbers that pandas or R left in the file
    spare: list[str] | None = None  # a column that may name the rows better, if it recurs
    spare_feature: int | None = None  # its place among the features, if it is one
    doubt: str | None = None  # a warning about such features, which another file may settle
    gaps: frozenset[int] = frozenset()  # the rows before which an empty one was skipped


def as_title(argument: str, value: object) -> str | Literal[False] | None:
    """Check an argument that names a column, or is False for none, or None for "find out"."""
    if isinstance(value, str) or value is None or value is False:
        return value and clean(value)
    raise TypeError(f"{argument} takes a name, such as 'column_1' for the first; got {value!r}.")
