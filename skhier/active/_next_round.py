"""The next round of a study, from the answers so far."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._input.judgments import (
    MAX_OBJECTS,
    Comparisons,
    check_comparisons,
    count_objects,
)
from .._input.parameters import Seed, check_integer, check_option, make_generator
from .._quadruplet.raters import weigh_rows
from .._quadruplet.votes import count_votes
from ._beliefs import infer_groups
from ._interview import Answers
from ._pools import choose_questions, draw_pool

_WIDTHS = {"triplet": 3, "quadruplet": 4}
_MOST_QUESTIONS = 100_000  # in a round; the pool that is scored is up to 20 times as large


def suggest(
    X: Any = None,
    n_questions: int = 100,
    *,
    kind: str | None = None,
    responses: Any = None,
    raters: Any = None,
    n_objects: int | None = None,
    names: Sequence[str] | None = None,
    candidates: Any = None,
    random_state: Seed = 0,
) -> np.ndarray:
    r"""Choose the questions for the next round of a study, from the answers so far.

    Nothing is kept between calls: ask the questions, add the answers to ``X``, and call again.
    Rounds of a few questions per object gain the most over random questions.

    Parameters
    ----------
    X : array-like or DataFrame of shape (m, 3) or (m, 4), or Answers, optional
        The answers so far, as :meth:`skhier.QuadrupletAL.fit` takes them. Without any, the
        questions are random and hold every object about equally often.
    n_questions : int, default=100
        The size of the round, at most 100,000. Smaller rounds adapt sooner to the answers.
    kind : {"triplet", "quadruplet"}, optional
        The questions to ask. By default those of ``candidates``, or of ``X``, or else triplets.
    responses : array-like of shape (m,), optional
        Whether each row of ``X`` holds, as in ``fit``.
    raters : array-like of shape (m,), optional
        Who gave each answer. A careless rater's answers are left out, and may be asked again.
    n_objects : int, optional
        The number of objects, if they are indices. Give it to start, or to add objects.
    names : sequence of str, optional
        The objects, if they have names. Give them to start, or to add to those that ``X`` names.
        If ``X`` holds indices, these are the names of the indices.
    candidates : array-like or DataFrame of shape (c, 3) or (c, 4), optional
        The only questions that may be asked, in the terms of ``X``. By default any may.
    random_state : int, Generator or RandomState, default=0
        The same answers and integer give the same questions.

    Returns
    -------
    ndarray of shape (n_questions, 3) or (n_questions, 4)
        Indices, or names if the objects have them. A row (i, j, k) asks whether i is nearer to j
        than to k, and (i, j, k, l) whether i and j are more alike than k and l; those two pairs may
        share an object. The rows and their options are in random order. Candidates are returned as
        they were written and at most once, so there are fewer rows if they run out.

    See Also
    --------
    skhier.model_selection.answer_curve : Shows whether more answers still help.

    Notes
    -----
    Each object's group :math:`z_i` in a coarse tree is sampled from its posterior. A question with
    the answer :math:`a` is scored by

    .. math:: \sum_i \operatorname{Var}(E[a \mid z_i]) / \operatorname{Var}(a),

    over its objects, which approximates the expected information gain [1]_; coarse splits count
    more than fine ones. Half of a round goes to the best of a pool, where an object counts less
    each time that it is asked about. The other half is spread evenly over the levels of the tree.

    If points in space predict the answers better than the tree does, the objects form a continuum,
    and questions that place them in groups would be wasted. The round is then spread evenly over
    the objects, those with few answers first.

    For n objects a call takes O(n^3 + m + n_questions) time, like a fit.

    References
    ----------
    .. [1] Houlsby, Huszar, Ghahramani and Lengyel, "Bayesian active learning for classification
       and preference learning", 2011. https://arxiv.org/abs/1112.5745

    Examples
    --------
    >>> suggest(names=["cat", "dog", "car", "bus"], n_questions=5).shape
    (5, 3)
    >>> questions = suggest([["cat", "dog", "car"]], 1, names=["bus"])
    >>> "bus" in questions[0]
    True
    """
    check_integer("n_questions", n_questions, 1, _MOST_QUESTIONS)
    if isinstance(X, Answers):
        X, responses = X.questions, X.responses
    width = _choose_width(kind, X, candidates)
    tables = [_read_rows(X, responses), _read_candidates(candidates)]
    (answers, offered), n, object_names = _number_objects(tables, n_objects, names)
    # Seeded by the number of answers too, or every round would draw the same pool.
    seed = int(make_generator(random_state).integers(2**63))
    rng = np.random.default_rng([seed, len(answers.signs)])

    weights = weigh_rows(answers, raters, n)
    votes = count_votes(answers.decided, n, True, weights[answers.signs != 0])
    beliefs = infer_groups(votes, rng) if votes.matrix.nnz else None
    pool = offered.quadruplets
    if candidates is None:
        pool = draw_pool(n, width, n_questions, beliefs, rng)
    rows = choose_questions(pool, answers.quadruplets[weights > 0], n, n_questions, beliefs, rng)

    if candidates is None:
        rows = np.resize(rows, (n_questions, 4))  # with few objects, go round again
        rows = np.where(rng.random((n_questions, 1)) < 0.5, rows, rows[:, [2, 3, 0, 1]])
    rows = rng.permutation(rows[:, [0, 1, 3]] if width == 3 else rows).astype(np.intp)
    return rows if object_names is None else np.array(object_names, object)[rows]


def _choose_width(kind: str | None, X: Any, candidates: Any) -> int:
    shapes = [np.shape(rows) for rows in (candidates, X)]
    widths = [shape[1] if len(shape) == 2 else None for shape in shapes]
    if kind is None:
        return widths[0] or widths[1] or 3
    check_option("kind", kind, list(_WIDTHS))
    if widths[0] not in (None, _WIDTHS[kind]):
        raise ValueError(f"kind is {kind!r}, but candidates has {widths[0]} columns.")
    return _WIDTHS[kind]


def _read_rows(X: Any, responses: Any = None) -> Comparisons:
    if X is None or np.shape(X)[:1] == (0,):
        return Comparisons(np.empty((0, 4), np.int32), np.empty(0, np.int8), None)
    return check_comparisons(X, responses)


def _read_candidates(candidates: Any) -> Comparisons:
    try:
        return _read_rows(None) if candidates is None else check_comparisons(candidates)
    except ValueError as error:
        raise ValueError(f"candidates must be rows like those of X. {error}") from None


def _number_objects(
    tables: list[Comparisons], n_objects: int | None, names: Sequence[str] | None
) -> tuple[list[Comparisons], int, list[str] | None]:
    """Give the tables one numbering. Return them, the number of objects and their names."""
    listed = None if names is None else [str(name) for name in names]
    if listed is not None and (isinstance(names, str) or len(set(listed)) < len(listed)):
        raise ValueError("names must be a list of different names.")
    are_named = {table.names is not None for table in tables if len(table.signs)}
    if len(are_named) > 1:
        raise ValueError("X and candidates must both hold names, or both hold indices.")
    if True in are_named:
        listed = sorted({*(listed or ()), *(name for t in tables for name in t.names or ())})
        for place, table in enumerate(tables):
            index = np.searchsorted(np.array(listed, object), np.array(table.names or (), object))
            tables[place] = table._replace(quadruplets=index.astype(np.int32)[table.quadruplets])
    if listed is not None:
        if n_objects not in (None, len(listed)):
            raise ValueError(
                f"n_objects is {n_objects}, but {len(listed)} objects have names. List new objects "
                "in names."
            )
        n_objects = len(listed)
    if n_objects is None and not are_named:
        raise ValueError("There are no answers yet, so give n_objects or names.")
    if n_objects is not None:
        check_integer("The number of objects", n_objects, 3, MAX_OBJECTS)
    rows = np.vstack([table.quadruplets for table in tables])
    return tables, count_objects(Comparisons(rows, np.ones(len(rows)), None), n_objects), listed
