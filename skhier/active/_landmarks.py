"""Active 4K-AL as published: which landmarks and references a budget buys, and their kernel."""

from numbers import Integral
from typing import Any

import numpy as np

from .._input.parameters import check_integer
from .._progress import track
from ._interview import Ask
from ._numbering import pair_up

# A reference is one threshold of similarity, and sees one level of the hierarchy. More references
# leave fewer landmarks for each.
_LEAST_REFERENCES = 8
# The default budget, over n log2(n). A higher one finds weaker structure.
_QUESTIONS_PER_N_LOG_N = 20
# The share of the budget, and the number of candidates, that may go to choosing the references.
# Higher values spread them more evenly, and leave fewer questions for the kernel.
_SELECTION_SHARE = 0.1
_MOST_CANDIDATES = 64


def plan_questions(
    ask: Ask, n: int, budget: int | None, references: Any, landmarks: Any, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return reference pairs, each with its landmarks. What is not given fills the budget."""
    n_pairs = n * (n - 1) // 2
    n_references, references = _count_or_objects("references", references, n, n_pairs, (2,))
    n_landmarks, landmarks = _count_or_objects("landmarks", landmarks, n, n, ())
    if budget is None and n_references:
        budget = n_references * n_pairs
    elif budget is None:
        budget = max(default_budget(n), n * n_landmarks)

    costs = count_landmark_pairs(n)  # of one reference
    n_candidates = 0
    if not n_references and budget >= 2 * costs[max(n_landmarks, 1) - 1]:
        n_candidates = min(int(np.sqrt(2 * _SELECTION_SHARE * budget)), _MOST_CANDIDATES, n_pairs)
        budget -= n_candidates * (n_candidates - 1) // 2
    if not n_landmarks:
        affordable = costs <= budget // (n_references or min(_LEAST_REFERENCES, n_pairs))
        n_landmarks = max(1, int(affordable.sum()))
    cost = int(costs[n_landmarks - 1])
    n_references = n_references or min(max(1, budget // cost), n_pairs)
    if n_references * cost > budget:
        raise ValueError(
            f"budget is {budget:,}, but {n_references} reference(s) with {n_landmarks} landmark(s) "
            f"can take {n_references * cost:,} questions."
        )

    if references is None:
        drawn = rng.choice(n_pairs, max(n_references, n_candidates), replace=False)
        references = _spread_out(ask, np.column_stack(np.triu_indices(n, 1))[drawn], n_references)
    if landmarks is None:  # dealt in turn, so that the references see different similarities
        landmarks = np.resize(rng.permutation(n), (n_references, n_landmarks))
    landmarks = np.broadcast_to(landmarks, (n_references, n_landmarks))
    return list(zip(references, landmarks, strict=True))


def ask_for_kernel(ask: Ask, n: int, plan: list, self_pairs: bool, verbose: bool) -> np.ndarray:
    """Return the sum of ``s @ s.T``, where ``s[i, k]`` says whether (i, k) beats a reference."""
    kernel, objects = np.zeros((n, n)), np.arange(n)[:, None]
    for (i, j), landmarks in track(plan, "references", verbose):
        distinct = objects != landmarks
        signs = np.full(distinct.shape, float(self_pairs))
        signs[distinct] = ask(pair_up(objects, landmarks)[distinct], pair_up(i, j))
        kernel += signs @ signs.T
    np.fill_diagonal(kernel, 0)
    return kernel


def default_budget(n: int) -> int:
    """Return the number of questions for n objects when the caller sets no limit."""
    return round(_QUESTIONS_PER_N_LOG_N * n * np.log2(n))


def count_landmark_pairs(n: int) -> np.ndarray:
    """Return the number of pairs that hold a landmark, for 1 to n landmarks."""
    counts = np.arange(1, n + 1)
    return counts * n - counts * (counts + 1) // 2


def rank_pairs(ask: Ask, pairs: np.ndarray) -> np.ndarray:
    """Let every pair meet every other, and return their places from the farthest to the closest."""
    wins = ask(pairs.repeat(len(pairs)), np.tile(pairs, len(pairs))).reshape(len(pairs), -1)
    return np.argsort(wins.sum(axis=1), kind="stable")


def _spread_out(ask: Ask, candidates: np.ndarray, count: int) -> np.ndarray:
    """Take pairs that are evenly spaced from far to close: a few random ones would bunch."""
    if len(candidates) == count:
        return candidates
    ranks = ((np.arange(count) + 0.5) * len(candidates) / count).astype(np.intp)
    return candidates[rank_pairs(ask, pair_up(*candidates.T))[ranks]]


def _count_or_objects(
    name: str, value: Any, n: int, most: int, row_shape: tuple[int, ...]
) -> tuple[int, np.ndarray | None]:
    """Return how many the caller wants (0 if left open), and which if they are given."""
    if value is None:
        return 0, None
    if isinstance(value, Integral) or np.ndim(value) == 0:
        check_integer(name, value, 1, most)
        return int(value), None
    given = np.asarray(value)
    if given.dtype.kind not in "iu" or given.shape[1:] != row_shape or len(given) == 0:
        form = "rows of two indices" if row_shape else "a list of indices"
        raise ValueError(f"{name} must be a count or {form}; got {given.dtype} {given.shape}.")
    rows = given.reshape(len(given), -1)
    faulty = ((rows < 0) | (rows >= n)).any(axis=1) | (rows[:, :1] == rows[:, 1:]).any(axis=1)
    if faulty.any():
        row = int(faulty.argmax())
        raise ValueError(
            f"Row {row} of {name} is {given[row].tolist()}, but must hold different objects from "
            f"0 to {n - 1}."
        )
    return len(given), given.astype(np.intp)
