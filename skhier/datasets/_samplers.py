"""Simulated answers: from a similarity matrix to comparisons."""

from collections.abc import Callable
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from .._input.parameters import Seed, check_integer, check_real, make_generator

_MAX_COMPARISONS = 10**8  # more are refused, as their rows alone would take gigabytes


def sample_quadruplets(
    similarity: ArrayLike, size: int | float, *, noise: float = 0.0, random_state: Seed = None
) -> np.ndarray:
    """Answer distinct random questions "are i and j more alike than k and l?".

    Parameters
    ----------
    similarity : array-like of shape (n, n)
        Symmetric; higher is more alike. The diagonal is not read.
    size : int or float
        The number of questions, or as a float their share of all ``P (P - 1) / 2``, where
        ``P = n (n - 1) / 2``. At most 10^8 questions.
    noise : float, default=0
        The probability that an answer is reversed. Raise it to imitate people; 0.5 is guessing.
    random_state : int, Generator or RandomState, optional
        Give an integer to draw the same again.

    Returns
    -------
    ndarray of shape (m, 4)
        In each row the first pair was judged closer. A question about two equal similarities
        gives no row.

    Examples
    --------
    >>> sample_quadruplets([[0, 3, 2], [3, 0, 1], [2, 1, 0]], 1.0).shape
    (3, 4)
    """
    matrix, rng = _check_similarity(similarity), make_generator(random_state)
    ends = np.column_stack(np.triu_indices(len(matrix), 1)).astype(np.int32)
    first, second = _pair_at(_draw(len(ends) * (len(ends) - 1) // 2, size, rng))
    questions = np.hstack([ends[first], ends[second]])
    return _put_closer_first(matrix, questions, noise, rng)


def sample_triplets(
    similarity: ArrayLike, size: int | float, *, noise: float = 0.0, random_state: Seed = None
) -> np.ndarray:
    """Answer distinct random questions "is i nearer to j than to k?".

    Parameters
    ----------
    similarity : array-like of shape (n, n)
        Symmetric; higher is more alike. The diagonal is not read.
    size : int or float
        The number of questions, or as a float their share of all ``n (n - 1) (n - 2) / 2``.
        At most 10^8 questions.
    noise : float, default=0
        The probability that an answer is reversed. Raise it to imitate people; 0.5 is guessing.
    random_state : int, Generator or RandomState, optional
        Give an integer to draw the same again.

    Returns
    -------
    ndarray of shape (m, 3)
        Rows of anchor, nearer, farther. A question about two equal similarities gives no row.

    Examples
    --------
    >>> sorted(sample_triplets([[0, 3, 2], [3, 0, 1], [2, 1, 0]], 1.0).tolist())
    [[0, 1, 2], [1, 0, 2], [2, 0, 1]]
    """
    matrix, rng = _check_similarity(similarity), make_generator(random_state)
    n = len(matrix)
    rank, anchor = np.divmod(_draw(n * (n - 1) * (n - 2) // 2, size, rng), n)
    first, second = (other + (other >= anchor) for other in _pair_at(rank))
    questions = np.column_stack([anchor, first, anchor, second]).astype(np.int32)
    return _put_closer_first(matrix, questions, noise, rng)[:, [0, 1, 3]]


def make_oracle(
    similarity: ArrayLike, *, noise: float = 0.0, random_state: Seed = None
) -> Callable[[np.ndarray], np.ndarray]:
    """Return a simulated oracle for the functions of :mod:`skhier.active`.

    Parameters
    ----------
    similarity : array-like of shape (n, n)
        Symmetric; higher is more alike. The diagonal is not read.
    noise : float, default=0
        The probability that an answer is reversed. Raise it to imitate people; 0.5 is guessing.
    random_state : int, Generator or RandomState, optional
        Give an integer to draw the same again.

    Returns
    -------
    callable
        Maps a (b, 4) array of rows (i, j, k, l) to +1 where i and j are more alike than k and l,
        -1 where they are less so, and 0 for a tie.

    Examples
    --------
    >>> oracle = make_oracle([[0, 3, 2], [3, 0, 1], [2, 1, 0]])
    >>> oracle(np.array([[0, 1, 0, 2], [1, 2, 0, 2]])).tolist()
    [1, -1]
    """
    matrix, rng = _check_similarity(similarity), make_generator(random_state)
    check_real("noise", noise, 0, 1, ends="[]")
    return lambda questions: _answer(matrix, np.asarray(questions), noise, rng)


def _check_similarity(similarity: ArrayLike) -> np.ndarray:
    matrix = np.array(similarity, dtype=np.float64)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or len(matrix) < 2:
        raise ValueError(f"similarity must be square, of 2 objects or more; got {matrix.shape}.")
    np.fill_diagonal(matrix, 0)
    finite = np.isfinite(matrix).all(axis=1)
    if not finite.all():
        raise ValueError(f"Row {finite.argmin()} of similarity has NaN or infinity.")
    mirrored = np.isclose(matrix, matrix.T, atol=1e-6 * np.abs(matrix).max()).all(axis=1)
    if not mirrored.all():
        raise ValueError(f"similarity must be symmetric, but row {mirrored.argmin()} is not.")
    return np.maximum(matrix, matrix.T)


def _draw(n_questions: int, size: int | float, rng: np.random.Generator) -> np.ndarray:
    if not isinstance(size, Integral):
        check_real("size, as a share,", size, 0, 1, ends="(]")
        size = round(size * n_questions)
    check_integer("size, as a number of questions,", size, 1, min(n_questions, _MAX_COMPARISONS))
    return rng.choice(n_questions, int(size), replace=False)


def _pair_at(rank: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Invert ``rank = high (high - 1) / 2 + low``, with ``low < high``."""
    high = ((1 + np.sqrt(1 + 8.0 * rank)) / 2).astype(np.int64)
    high -= high * (high - 1) // 2 > rank  # the root can round up to a whole number
    return rank - high * (high - 1) // 2, high


def _answer(
    matrix: np.ndarray, questions: np.ndarray, noise: float, rng: np.random.Generator
) -> np.ndarray:
    check_real("noise", noise, 0, 1, ends="[]")
    first = matrix[questions[:, 0], questions[:, 1]]
    second = matrix[questions[:, 2], questions[:, 3]]
    signs = (first > second).astype(np.int8) - (first < second)
    return np.where(rng.random(len(signs)) < noise, -signs, signs) if noise else signs


def _put_closer_first(
    matrix: np.ndarray, questions: np.ndarray, noise: float, rng: np.random.Generator
) -> np.ndarray:
    signs = _answer(matrix, questions, noise, rng)
    ordered = np.where(signs[:, None] < 0, questions[:, [2, 3, 0, 1]], questions)
    return ordered if signs.all() else ordered[signs != 0]
