"""Name a group by words and phrases of its texts."""

import unicodedata
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logsumexp
from sklearn.preprocessing import normalize

from ..._input.words import is_unspaced
from ..groups import Groups
from .effects import Contrasts
from .sources import Source, count_words
from .stop_words import directions

_MOST_WORDS, _N_CANDIDATES = 5, 30
P = {
    "beta": 0.1,
    "neg": 0.5,
    "T": 0.1,
    "lam": 5,
    "phrase": 0.6,
    "a": 1,
    "cover": 0.5,
    "tf": 1,
    "pw": 1,
    "cand": 30,
    "rare": 0,
    "unit": 0,
}
_LONGEST_RUN = 6  # of overlapping pieces, in a script without spaces


class PhraseFinder:
    """Chooses the few words by which a reader would best tell each group from the others.

    A word points where the rows that use it lie, and a name points along the sum of its words.
    Words are added one at a time, from those that are frequent in the group and rare outside it,
    so that the name points to the group and away from its rivals. No language model is involved.
    """

    def __init__(
        self, sources: list[Source], points: np.ndarray, contrasts: Contrasts, groups: Groups
    ) -> None:
        bags = [count_words(source) for source in sources]
        numbers, self.words = pd.factorize(np.array([w for b in bags for w in b.features], object))
        merge = sparse.eye_array(len(self.words), format="csr", dtype=np.float32)[numbers]
        self.counts = sparse.hstack([bag.values for bag in bags], "csr") @ merge
        self.uses = sparse.csr_array((self.counts > 0).T, dtype=np.float32)
        self.sources, self.contrasts, self.unit = sources, contrasts, directions(points)
        self.parents, self.chains, self.levels = groups.parents, groups.chains, groups.first_levels
        self.sizes = contrasts.add_up(np.ones((len(points), 1))).clip(1e-9)
        self.centres = contrasts.add_up(self.unit) / self.sizes
        self.present = np.any([source.present for source in sources], axis=0)
        self.usual = self._rates(np.ones(len(points), bool))

    def find(self, group: int, taken: set[frozenset[str]], above: set[str]) -> list[str]:
        """Return the group's phrases. They are no set in ``taken``, and not all ``above`` it."""
        inside = self.contrasts.members[group, self.contrasts.labels]
        rates = self._rates(inside)
        scores = rates * np.log((rates / self.usual).clip(1))
        if P["pw"]:
            scores = rates * np.log1p(rates / self.usual) * (rates > 1.2 * self.usual)
        candidates = np.flatnonzero(scores)
        candidates = candidates[np.argsort(-scores[candidates], kind="stable")[: P["cand"]]]
        while True:
            phrases, chosen = self._choose(group, inside, candidates, scores[candidates])
            is_new = frozenset(phrases) not in taken and not above.issuperset(phrases)
            if is_new or not chosen:
                return phrases
            candidates = candidates[candidates != chosen[-1]]

    def _rates(self, inside: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(inside & self.present)
        weights = self.contrasts.weights[rows]
        return weights @ self.counts[rows] / max(weights.sum(), 1) + 1e-12

    def _choose(
        self, group: int, inside: np.ndarray, candidates: np.ndarray, scores: np.ndarray
    ) -> tuple[list[str], list[int]]:
        uses = self.uses[candidates]
        vectors = uses @ self.unit / (uses.sum(axis=1)[:, None] + P["lam"])
        children = np.flatnonzero(self.parents == group)
        parts = children if len(children) else np.array([group])
        rivals = np.setdiff1d(self.chains[:, self.levels[group] if len(children) else -1], group)
        in_parts = self.contrasts.members[parts][:, self.contrasts.labels] * self.contrasts.weights
        covers = uses @ in_parts.T / self.sizes[parts, 0]
        wants = np.sqrt(self.sizes[parts, 0])

        phrases: list[str] = []
        chosen: list[int] = []
        left, total, room = np.ones(len(candidates), bool), 0 * self.unit[0], _MOST_WORDS
        while room and left.any():
            names = normalize(total + vectors)
            target = wants @ self.centres[parts] / wants.sum()
            margins = names @ target
            if len(rivals):
                margins -= (
                    P["neg"] * P["T"] * logsumexp(names @ self.centres[rivals].T / P["T"], axis=1)
                )
            merits = margins / max(np.linalg.norm(target), 1e-6)
            merits += (
                P["beta"]
                * np.log(scores * (covers @ wants) / (covers @ np.sqrt(self.sizes[parts, 0])))
                / (len(chosen) + 1) ** P["a"]
            )
            best = int(np.argmax(np.where(left, merits, -np.inf)))
            run = self._complete(candidates[best], inside, room, chosen)
            phrase = _join(self.words[run])
            phrases.append(phrase)
            chosen += run
            room -= len(phrase.split())
            held = np.isin(candidates, run)
            total = total + vectors[held].sum(axis=0)
            wants = wants * (1 - np.sqrt(covers[best].clip(0, 0.9)))
            left &= [not _is_said(word, phrase) for word in self.words[candidates]]
        return phrases, [word for word in chosen if word in candidates]

    def _complete(self, word: int, inside: np.ndarray, room: int, chosen: list[int]) -> list[int]:
        """Return the word with those that mostly stand next to it in the group, as "new york"."""
        tokens, rows, order, starts = self._positions
        places = order[starts[word] : starts[word + 1]]
        places = places[inside[rows[places]]]
        run, is_piece, n_uses = [int(word)], is_unspaced(self.words[word]), len(places)
        for step in (1, -1):
            while len(places) and len(run) < (_LONGEST_RUN if is_piece else min(room, 3)):
                beside = tokens[places + (len(run) if step > 0 else -1)]
                others, counts = np.unique(beside, return_counts=True)
                other, count = int(others[counts.argmax()]), counts.max()
                if other < 0 or count < max(P["phrase"] * n_uses, 2 - is_piece):
                    break
                text = self.words[other]
                if is_piece:
                    pair = (self.words[run[-1]], text) if step > 0 else (text, self.words[run[0]])
                    if not _overlap(*pair):
                        break
                elif is_unspaced(text) or _is_said(text, " ".join(self.words[chosen + run])):
                    break
                places = places[beside == other] - (step < 0)
                run = [*run, other] if step > 0 else [other, *run]
        return run

    @cached_property
    def _positions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """All texts as one line of words or -1, their rows, and each word's places in the line."""
        tokens, rows = [np.full(1, -1)], [np.zeros(1, np.intp)]
        for source in self.sources:
            if source.kind == "text":
                numbers = pd.Index(self.words).get_indexer(source.features)
                tokens.append(numbers[source.values.data - 1])
                rows.append(np.repeat(np.arange(len(self.unit)), np.diff(source.values.indptr)))
        line = np.concatenate(tokens)
        places = np.flatnonzero(line >= 0)
        order = places[np.argsort(line[places])]
        starts = np.searchsorted(line[order], np.arange(len(self.words) + 1))
        return line, np.concatenate(rows), order, starts


def _overlap(first: str, second: str) -> int:
    """Return how many characters end one piece of an unspaced script and begin the next."""
    return max((n for n in range(1, len(first)) if first[-n:] == second[:n]), default=0)


def _join(words: np.ndarray) -> str:
    if not is_unspaced(words[0]):
        return " ".join(words)
    return words[0] + "".join(b[_overlap(a, b) :] for a, b in pairwise(words))


def _is_said(word: str, phrase: str) -> bool:
    """Whether the phrase holds this word, another form of it, or a piece that overlaps it."""
    if is_unspaced(word):
        return word in phrase or bool(_overlap(word, phrase) or _overlap(phrase, word))
    return any(_are_forms(word, other) for other in phrase.split())


def _are_forms(first: str, second: str) -> bool:
    """Whether two words differ only in their endings or accents, as "study" and "studies"."""
    if first[0] != second[0] and (first + second).isascii():
        return False
    first, second = (_without_accents(word) for word in (first, second))
    short, long = sorted([len(first), len(second)])
    stem = next((n for n in range(short) if first[n] != second[n]), short)
    return (
        first == second
        or (stem == short >= 3 and long - stem <= 4)
        or (stem >= 4 and short - stem <= 3 and long - stem <= 5)
    )


def _without_accents(word: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", word) if not "\u0300" <= c <= "\u036f")
