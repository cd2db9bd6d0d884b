"""One integer for each pair of objects and for each question, whichever way it is put."""

import numpy as np
from numpy.typing import ArrayLike

_BASE = 2**15  # a pair is a number of two digits in this base, and a question one of four


def pair_up(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Return the number of each unordered pair of objects."""
    return np.minimum(first, second).astype(np.int32) * _BASE + np.maximum(first, second)


def key_questions(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each question's key, and -1 if its pairs come in reverse, 0 if equal, or else +1."""
    keys = np.minimum(first, second).astype(np.int64) * _BASE**2 + np.maximum(first, second)
    return keys, np.sign(second - first).astype(np.int8)


def key_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return ``key_questions`` of rows (i, j, k, l)."""
    return key_questions(pair_up(*rows.T[:2]), pair_up(*rows.T[2:]))


def spell_out(keys: np.ndarray) -> np.ndarray:
    """Return the row (i, j, k, l) of each key."""
    return keys[:, None] // _BASE ** np.arange(3, -1, -1) % _BASE
