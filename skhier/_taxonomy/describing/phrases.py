"""Which words belong together in a phrase, and which are forms of one word."""

import unicodedata
from itertools import pairwise, permutations

import numpy as np
import pandas as pd

from ..._input.words import is_unspaced
from .sources import Source

_LONGEST_PHRASE, _LONGEST_RUN = 3, 10  # in words, and in pieces of a script without spaces
# A word brings its neighbour along if that stands beside it in this share of its uses, both in
# the group and in all rows, and at least so many times.
_BOUND_SHARE, _FEWEST_USES = 0.8, 3
# Two words of a name become a phrase if the rarer one stands beside the other this often.
_LINKED_SHARE = 0.3


class Concordance:
    """Where each word stands in the texts. A *run* is a list of words' numbers."""

    def __init__(self, sources: list[Source], words: np.ndarray) -> None:
        lines, rows = [np.full(1, -1)], [np.zeros(1, np.intp)]
        for source in sources:
            if source.kind == "text":
                numbers = pd.Index(words).get_indexer(source.features)
                lines.append(numbers[source.values.data - 1])
                rows.append(
                    np.repeat(np.arange(len(source.present)), np.diff(source.values.indptr))
                )
        # All texts in one line, with -1 for a stop word and for the end of a phrase.
        self.words, self.line, self.rows = words, np.concatenate(lines), np.concatenate(rows)
        places = np.flatnonzero(self.line >= 0)
        self.order = places[np.argsort(self.line[places].astype(np.uint32), kind="stable")]
        self.starts = np.searchsorted(self.line[self.order], np.arange(len(words) + 1))

    def complete(self, word: int, inside: np.ndarray, room: int, said: list[int]) -> list[int]:
        """Return the word with those that mostly stand beside it: "new york", or a whole word."""
        everywhere, places = self._find(word), self._find(word, inside)
        run, is_piece = [int(word)], is_unspaced(self.words[word])
        least = max(_BOUND_SHARE * len(places), 1 if is_piece else _FEWEST_USES)
        longest = _LONGEST_RUN if is_piece else min(room, _LONGEST_PHRASE)
        for step in (1, -1):
            while len(places) >= least and len(run) < longest:
                beside = self.line[places + (len(run) if step > 0 else -1)]
                other = int(np.sort(beside)[len(beside) // 2])  # the majority, if there is one
                if other < 0 or np.count_nonzero(beside == other) < least:
                    break
                longer, text = [*run, other] if step > 0 else [other, *run], self.words[other]
                if is_piece:
                    belongs = all(_overlap(*pair) for pair in pairwise(self.words[longer]))
                else:
                    offset = step * (1 + (run[::-step]).index(word))
                    shifted = (everywhere + offset).clip(0, len(self.line) - 1)
                    belongs = (self.line[shifted] == other).mean() >= _BOUND_SHARE and not (
                        is_unspaced(text) or is_said(text, " ".join(self.words[said + run]))
                    )
                if not belongs:
                    break
                run, places = longer, places[beside == other] - (step < 0)
        return run

    def link(self, runs: list[list[int]], inside: np.ndarray) -> list[list[int]]:
        """Join the runs that often follow each other in the group, as "stock" and "price"."""
        spaced = [run for run in runs if not is_unspaced(self.words[run[0]])]
        places = {word: self._find(word, inside) for run in spaced for word in run}
        for first, second in permutations(spaced, 2):
            ends, begins = places[first[-1]], places[second[0]]
            count = np.count_nonzero(self.line[ends + 1] == second[0])
            # Words that only happen to be neighbours come in either order.
            is_ordered = count > 3 * np.count_nonzero(self.line[ends - 1] == second[0])
            is_often = is_ordered and count >= _LINKED_SHARE * min(len(ends), len(begins))
            if is_often and len(first + second) <= _LONGEST_PHRASE:
                rest = [run for run in runs if run not in (first, second)]
                return self.link([first + second, *rest], inside)
        return runs

    def spell(self, run: list[int]) -> str:
        """Return a run as text."""
        words = self.words[run]
        if not is_unspaced(words[0]):
            return " ".join(words)
        return words[0] + "".join(b[_overlap(a, b) :] for a, b in pairwise(words))

    def _find(self, word: int, inside: np.ndarray | None = None) -> np.ndarray:
        places = self.order[self.starts[word] : self.starts[word + 1]]
        return places if inside is None else places[inside[self.rows[places]]]


def is_said(word: str, phrase: str) -> bool:
    """Whether the phrase holds this word, another form of it, or a piece that overlaps it."""
    if is_unspaced(word):
        return word in phrase or bool(_overlap(word, phrase) or _overlap(phrase, word))
    return any(_are_forms(word, other) for other in phrase.split())


def _overlap(first: str, second: str) -> int:
    """Return how many characters end one piece of an unspaced script and begin the next."""
    return max((n for n in range(1, len(first)) if first[-n:] == second[:n]), default=0)


def _are_forms(first: str, second: str) -> bool:
    """Whether two words differ only in their endings or accents, as "study" and "studies"."""
    if first[0] != second[0] and (first + second).isascii():
        return False
    first, second = (_without_accents(word) for word in (first, second))
    short, long = sorted([len(first), len(second)])
    stem = next((n for n in range(short) if first[n] != second[n]), short)
    if stem == 3:  # too short a stem to tell "card" from "care", unless one word is much longer
        return (short == 3 and long <= 7) or (short == 4 and 6 <= long <= 7)
    return first == second or (stem > 3 and short - stem <= 3 and long - stem <= 5)


def _without_accents(word: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", word) if not "\u0300" <= c <= "\u036f")
