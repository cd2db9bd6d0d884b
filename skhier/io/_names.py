"""Names of rows and columns: when two are the same, and what a column's name says it holds."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

_UNSEEN = str.maketrans("\xa0\u202f", "  ", "\0\ufeff\u200b")
_ID_WORD = re.compile(
    r"(ids?|idx|index|(row)?names?|barcode|#|nr|no|identifier|participant|specimen|object"
    r"|(sample|subject|patient|item|cell)(id)?|(user|row|gene|probe|entrez)id|idref)"
    r"(number|num|no|nr)?"
)
# In order of preference.
LABEL_WORDS = (
    *("label", "labels", "truelabel", "truelabels", "class", "classes", "target", "truth"),
    *("groundtruth", "gt", "gnd", "y", "celltype", "species", "category", "type", "group"),
    "cluster",
)


def clean(name: object) -> str:
    """Drop the differences that nobody can see: spaces' kinds, outer ones, and accents' codes."""
    return unicodedata.normalize("NFC", str(name)).translate(_UNSEEN).strip()


def as_texts(values: np.ndarray | pd.Series | pd.Index) -> list[str]:
    """Stored names or labels as text: 3.0 is "3", and a missing value is empty."""
    items, texts = np.asarray(values, dtype=object).ravel(), []
    for value, absent in zip(items, pd.isna(items), strict=True):
        if absent or isinstance(value, float):
            value = "" if absent else str(value).removesuffix(".0")
        texts.append(clean(value.decode(errors="replace") if isinstance(value, bytes) else value))
    return texts


def loosely(name: str) -> str:
    """A key shared by spellings that differ in case, punctuation or leading zeros alone."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    words = re.split(r"[\s._'\"\-\u2010-\u2015\u2018-\u201d]+", folded)
    return re.sub(r"(?<!\d)0+(?=\d)", "", " ".join(words).strip())


def first_repeat(names: Sequence[str]) -> str | None:
    """The first name that occurs more than once."""
    if len(set(names)) == len(names):
        return None
    return next((name for name, count in Counter(names).items() if count > 1), None)


def is_counting(names: Sequence[str]) -> bool:
    """Whether the names merely count the rows, from 0 or from 1."""
    return any(all(n == str(k) for k, n in enumerate(names, first)) for first in (0, 1))


def squeeze(column: str) -> str:
    """A column's name in lower case, with no spaces or punctuation between its words."""
    return "".join(column.casefold().split()).replace(".", "").replace("_", "").replace("-", "")


def says_id(column: str) -> bool:
    """Whether a column's name announces identifiers: ``id``, ``sample``, ``PatientID`` ..."""
    ending = re.search(r"(?i:[\s._-](id|name|barcode))$|[a-z]I[Dd]$", column)
    return bool(ending or _ID_WORD.fullmatch(squeeze(column)))


def is_unnamed(column: str) -> bool:
    """Whether a column's name was made up, here or by pandas or R's readr."""
    return bool(re.fullmatch(r"column_\d+|Unnamed: \d+(\.\d+)*|\.\.\.\d+", column))


def label_titles(columns: Iterable[str]) -> list[str]:
    """The columns whose names announce known classes, likeliest first."""
    found = [column for column in columns if squeeze(column) in LABEL_WORDS]
    return sorted(found, key=lambda column: LABEL_WORDS.index(squeeze(column)))
