"""A record of an oracle's answers, and the one way in which questions are put to it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._input.judgments import MAX_OBJECTS, check_comparisons, check_range
from .._input.parameters import check_integer
from .._input.responses import check_responses, read_signs, warn_of_zero_and_one
from ._numbering import key_questions, key_rows, spell_out

Oracle = Callable[[np.ndarray], ArrayLike]
Ask = Callable[[np.ndarray, np.ndarray], np.ndarray]  # Interview.ask, of pairs from pair_up

# Questions that are put again in reverse to learn what an oracle means by 0. More make a misreading
# of a noisy oracle rarer, and are paid for.
_N_PROBES = 5
_REPLY = "the oracle's reply"


class Answers:
    """The questions put to an oracle so far, each once, and its answers. ``len`` counts them.

    Pass one as ``answers=`` to any function of :mod:`skhier.active`: it is filled in place after
    every batch, and no question in it is asked again. An answer takes about 100 bytes.

    Parameters
    ----------
    questions : array-like of shape (m, 4) or (m, 3), optional
        Earlier questions, as indices. Repeats are settled by majority.
    responses : array-like of shape (m,), optional
        Their answers, as signs or booleans. By default every row holds.

    Examples
    --------
    >>> answers = Answers([[2, 3, 1, 0]], [True])
    >>> len(answers), answers.questions.tolist(), answers.responses.tolist()
    (1, [[0, 1, 2, 3]], [-1])
    """

    def __init__(self, questions: Any = None, responses: Any = None) -> None:
        self._signs: dict[int, int] = {}
        if questions is None or len(questions) == 0:
            return
        checked = check_comparisons(questions)
        if checked.names is not None:
            raise ValueError("questions holds names, but an oracle is asked about indices.")
        rows = checked.quadruplets
        check_range(rows, MAX_OBJECTS, f"the limit is {MAX_OBJECTS:,} objects")
        signs = 1 if responses is None else check_responses(responses, len(rows))
        keys, turns = key_rows(rows)
        distinct, question = np.unique(keys, return_inverse=True)
        self._record(distinct, np.sign(np.bincount(question, turns * signs)).astype(np.int8))

    @property
    def questions(self) -> np.ndarray:
        """Rows (i, j, k, l), each asking whether i and j are more alike than k and l."""
        return self._export()[0]

    @property
    def responses(self) -> np.ndarray:
        """For each question, +1 for yes, -1 for no or 0 for a tie."""
        return self._export()[1]

    def __len__(self) -> int:
        return len(self._signs)

    def __repr__(self) -> str:
        return f"<Answers to {len(self):,} questions>"

    def _export(self) -> tuple[np.ndarray, np.ndarray]:
        questions = spell_out(np.fromiter(self._signs, np.int64, len(self)))
        signs = np.fromiter(self._signs.values(), np.int8, len(self))
        if len(self) and (signs.min(), signs.max()) == (0, 1):
            # Without a -1 the ties would be read back as "no", so one question is turned round.
            row = signs.argmax()
            questions[row], signs[row] = questions[row, [2, 3, 0, 1]], -1
        return questions, signs

    def _record(self, keys: np.ndarray, signs: np.ndarray) -> None:
        self._signs.update(zip(keys.tolist(), signs.tolist(), strict=True))


class Interview:
    """Puts new questions to an oracle in batches, and records its replies in ``answers``.

    Whatever is raised inside ``with Interview(...)`` leaves with ``answers`` on it.
    """

    def __init__(self, oracle: Oracle, answers: Answers | None, batch_size: int) -> None:
        if not callable(oracle):
            raise TypeError(f"oracle must be a function of a (b, 4) array; got {oracle!r}.")
        if not isinstance(answers, Answers | None):
            raise TypeError(f"answers must be an Answers; got {type(answers).__name__}.")
        check_integer("batch_size", batch_size, 1)
        self.oracle, self.batch_size = oracle, batch_size
        self.answers = Answers() if answers is None else answers
        self.zero_means: int | None = None  # 0 for a tie, -1 for "no"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None:
            vars(error)["answers"] = answers = self.answers
            error.add_note(f"{len(answers):,} answers are kept: resume with answers=error.answers.")

    def ask(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return +1 where the first pair is closer, -1 where it is farther, and 0 for a tie."""
        keys, turns = key_questions(first, second)
        wanted, known = keys[turns != 0].tolist(), self.answers._signs
        new = np.array([key for key in dict.fromkeys(wanted) if key not in known], np.int64)
        for start in range(0, len(new), self.batch_size):
            self._ask_batch(new[start : start + self.batch_size])
        turns[turns != 0] *= np.fromiter(map(known.__getitem__, wanted), np.int8, len(wanted))
        return turns

    def _ask_batch(self, keys: np.ndarray) -> None:
        signs = self._read(self.oracle(spell_out(keys)), keys)
        if signs.min() < 0:
            self.zero_means = 0
        is_unclear = self.zero_means is None and signs.min() == 0
        if is_unclear:
            self.answers._record(keys[signs > 0], signs[signs > 0])  # kept if the probe fails
            self.zero_means = self._probe(keys, signs)
        self.answers._record(keys, np.where(signs == 0, self.zero_means or 0, signs))
        if is_unclear and self.zero_means:
            warn_of_zero_and_one(_REPLY)

    def _probe(self, keys: np.ndarray, signs: np.ndarray) -> int | None:
        """Reverse a few questions: a yes becomes -1 for an oracle of signs, and 0 for one of bits.

        Questions that get 0 both ways are ties, and leave the matter open.
        """
        probes = spell_out(keys[np.argsort(-signs, kind="stable")[:_N_PROBES]])[:, [2, 3, 0, 1]]
        seen = np.append(signs, read_signs(self.oracle(probes), len(probes), _REPLY))
        if seen.min() < 0:
            return 0
        return -1 if seen.max() > 0 else None

    def _read(self, reply: ArrayLike, keys: np.ndarray) -> np.ndarray:
        try:
            return read_signs(reply, len(keys), _REPLY)
        except ValueError:
            given = np.array(reply, dtype=object)
            if given.shape == keys.shape:  # one unreadable answer must not cost its whole batch
                signs = np.full(len(keys), np.nan)
                for row in range(len(keys)):
                    with suppress(ValueError):
                        signs[row] = read_signs(given[[row]], 1, _REPLY)[0]
                zero_is_tie = self.zero_means == 0 or (signs < 0).any()
                clear = (np.abs(signs) == 1) | ((signs == 0) & zero_is_tie)
                self.answers._record(keys[clear], signs[clear].astype(np.int8))
            raise
