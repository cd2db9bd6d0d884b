"""Converters from other kinds of answers to the rows that the comparison estimators read."""

from typing import Any

import numpy as np

from ._input.comparison_table import split_columns
from ._input.judgments import check_comparisons

__all__ = ["from_most_central", "from_odd_one_out", "from_responses"]


def from_odd_one_out(X: Any, position: Any = 0) -> Any:
    """Turn each answer "c is the odd one among a, b, c" into the triplets (a, b, c), (b, a, c).

    Parameters
    ----------
    X : array-like or DataFrame of shape (m, 3)
        The three objects of each question, as indices or names.
    position : int or array-like of shape (m,), default=0
        The column, 0, 1 or 2, that holds the chosen object.

    Returns
    -------
    ndarray or DataFrame of shape (2 m, 3)
        Rows ``2 r`` and ``2 r + 1`` come from answer ``r``: hold them out together.

    Examples
    --------
    >>> from_odd_one_out([["car", "cat", "dog"]]).tolist()
    [['cat', 'dog', 'car'], ['dog', 'cat', 'car']]
    """
    return _two_triplets_each(X, position, [[1, 2, 0], [2, 1, 0]])


def from_most_central(X: Any, position: Any = 0) -> Any:
    """Turn each answer "c is the most central of a, b, c" into the triplets (a, c, b), (b, c, a).

    Parameters
    ----------
    X : array-like or DataFrame of shape (m, 3)
        The three objects of each question, as indices or names.
    position : int or array-like of shape (m,), default=0
        The column, 0, 1 or 2, that holds the chosen object.

    Returns
    -------
    ndarray or DataFrame of shape (2 m, 3)
        Rows ``2 r`` and ``2 r + 1`` come from answer ``r``: hold them out together.

    Examples
    --------
    >>> from_most_central([[4, 7, 9]], position=1).tolist()
    [[9, 7, 4], [4, 7, 9]]
    """
    return _two_triplets_each(X, position, [[1, 0, 2], [2, 0, 1]])


def from_responses(X: Any, responses: Any) -> Any:
    """Turn questions and their answers into ordered rows, which any splitter can slice.

    Parameters
    ----------
    X : array-like or DataFrame of shape (m, 3) or (m, 4)
        Triplets or quadruplets, as indices or names.
    responses : array-like of shape (m,)
        True or +1 keeps a row, False or -1 reverses it, and 0 (a tie) drops it. Numbers that
        are only 0 and 1 are read as False and True, with a warning. For the position of the
        chosen option, counted from 0, pass ``position == 0``.

    Returns
    -------
    ndarray or DataFrame with the columns of ``X``

    Examples
    --------
    >>> from_responses([[0, 1, 2], [0, 1, 3], [1, 2, 3]], [1, -1, 0]).tolist()
    [[0, 1, 2], [0, 3, 1]]
    """
    signs = check_comparisons(X, responses).signs
    reverse = np.array([0, 2, 1] if np.shape(X)[1] == 3 else [2, 3, 0, 1])
    rows = np.flatnonzero(signs)
    return _gather(X, rows, np.where(signs[rows, None] < 0, reverse, np.sort(reverse)))


def _two_triplets_each(X: Any, position: Any, steps_from_chosen: list[list[int]]) -> Any:
    if len(split_columns(X)) != 3:
        raise ValueError("Row 0 of X has 4 columns, but such a question shows 3 objects.")
    n_rows = len(check_comparisons(X).quadruplets)
    chosen = np.asarray(position)
    if chosen.shape not in [(), (n_rows,)]:
        raise ValueError(f"position must be one number or {n_rows}; got shape {chosen.shape}.")
    chosen = np.broadcast_to(chosen, n_rows)
    legal = np.isin(chosen, (0, 1, 2))
    if not legal.all():
        row = int(legal.argmin())
        raise ValueError(f"Row {row} of position is {chosen[row]}, but must be 0, 1 or 2.")
    places = (chosen.astype(np.intp)[:, None, None] + steps_from_chosen) % 3
    triplets = _gather(X, np.arange(n_rows).repeat(2), places.reshape(-1, 3))
    if hasattr(triplets, "iloc"):
        triplets.columns = ["anchor", "nearer", "farther"]
    return triplets


def _gather(X: Any, rows: np.ndarray, places: np.ndarray) -> Any:
    """Pick cells. A DataFrame keeps its row labels, and a dtype that all its columns share."""
    cells = np.column_stack(split_columns(X))[rows[:, None], places]
    if not hasattr(X, "iloc"):
        return cells
    frame = type(X)(cells, index=X.index[rows], columns=X.columns)
    shared = X.dtypes.iloc[0]
    return frame.astype(shared) if all(dtype == shared for dtype in X.dtypes) else frame
