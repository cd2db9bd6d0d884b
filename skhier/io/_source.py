"""What every reader of views is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from .._input.matrices import Matrix
from ._names import clean
from ._numbers import is_missing, plain_numbers


@dataclass(frozen=True)
class Request:
    """The user's choices; see ``load_views``. None always means "find out"."""

    labels: str | Literal[False] | None = None
    row_names: str | Literal[False] | None = None
    drop: Sequence[str] = ()
    select: Sequence[str] = ()
    header: bool | None = None
    transpose: bool | None = None
    decimal: str | None = None
    encoding: str | None = None


@dataclass
class Source:
    """Views over one list of rows: a table, a modality, or a file of arrays."""

    origin: str
    n_rows: int
    views: dict[str, Matrix] = field(default_factory=dict)
    feature_names: dict[str, Sequence[str]] = field(default_factory=dict)
    names: list[str] | None = None
    labels: list[str] | None = None  # "" where a row has none
    offered: list[str] = field(default_factory=list)  # what the request could have named
    gaps: frozenset[int] = frozenset()  # the rows before which an empty one was skipped
    distinct_first: bool = False  # its first feature could be numeric ids
    doubts: list[str] = field(default_factory=list)  # warnings that another file may settle


def as_texts(values: np.ndarray) -> list[str]:
    """Stored names or labels as text: 3.0 is "3", and NaN is empty."""
    texts = []
    for value in values.ravel().tolist():
        if isinstance(value, float):
            value = "" if np.isnan(value) else repr(value).removesuffix(".0")
        texts.append(clean(value.decode(errors="replace") if isinstance(value, bytes) else value))
    return texts


def as_target(labels: Sequence[str]) -> np.ndarray:
    """Integers if every label is one, else strings with "" for a row that has none."""
    texts = np.array(labels, dtype=str)
    distinct = np.unique(texts)
    values = plain_numbers(distinct)
    if values is not None and (np.abs(values) < 2**53).all() and not (values % 1).any():
        return texts.astype(np.float64).astype(np.int64)
    # "None" and "-" are ordinary classes: no treatment, a negative test.
    absent = [text for text in distinct if is_missing(text) and text.lower() not in ("none", "-")]
    return np.where(np.isin(texts, absent), "", texts)
