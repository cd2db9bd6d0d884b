"""Name a group by the words of its texts."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize

from ..groups import Groups
from .effects import Contrasts
from .lexicon import directions
from .phrases import Concordance, is_said
from .sources import Source, count_words

_FEWEST_WORDS, _WORDS_IN_NAME, _N_CANDIDATES = 3, 5, 30
_LEAST_LIFT = 1.2  # a candidate is this many times as frequent in the group as in all rows
# Of the words said above a group, it takes only one that is not this many times as frequent in it
# as in its siblings.
_LIFT_TO_REPEAT = 1.5
# A word with less than this share of the best one's score must be more than chance: its Poisson
# log-likelihood ratio exceeds the second number.
_SHARE_OF_BEST, _LEAST_SURPRISE = 0.15, 3
_N_JUDGED = 300  # rows of the group, and as many of the nearest other rows
# The reader's doubt, as a difference of cosines, and the cosine of a good name with its group.
_TEMPERATURE, _USUAL_COSINE = 0.05, 0.7
# Each word also means something that these rows do not show: the square of that part's length.
_UNSEEN = 2.25
# Among names that sort equally well, these favour central and frequent words, above all the first.
_WEIGHT_OF_CENTRE, _WEIGHT_OF_FREQUENCY, _WEIGHT_AT_FIRST = 0.2, 0.02, 0.2


class KeywordFinder:
    """Chooses the few words by which a reader would best sort the rows into the groups.

    A name points along the sum of its words' vectors, and a simulated reader puts each row with the
    name that points most its way. Words are added one at a time, from those that are frequent in
    the group and rare outside it, for the best mean share of each group's rows put right. A parent
    thus gains most from a word for a child that its name does not cover yet.
    """

    def __init__(
        self, sources: list[Source], points: np.ndarray, contrasts: Contrasts, groups: Groups
    ) -> None:
        bags = [count_words(source) for source in sources]
        numbers, self.words = pd.factorize(np.array([w for b in bags for w in b.features], object))
        merge = sparse.eye_array(len(self.words), format="csr", dtype=np.float32)[numbers]
        self.counts = sparse.hstack([bag.values for bag in bags], "csr") @ merge
        vectors = np.vstack([np.asarray(source.vectors, np.float32) for source in sources])
        self.vectors = merge.T @ vectors / np.sqrt(merge.sum(axis=0))[:, None]
        self.concordance = Concordance(sources, self.words)
        self.contrasts, self.unit = contrasts, directions(points)
        self.parents, self.chains, self.levels = groups.parents, groups.chains, groups.first_levels
        self.sizes = contrasts.add_up(np.ones((len(points), 1)))[:, 0]
        self.centres = normalize(contrasts.add_up(self.unit)).astype(np.float32)
        self.present = np.any([source.present for source in sources], axis=0)
        self.usual = self._rates(np.ones(len(points), bool))
        self._pulls: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def find(self, group: int, taken: set[frozenset[str]], above: set[str]) -> list[str]:
        """Return the group's phrases. They are no set in ``taken``, and add to those ``above``."""
        inside = self.contrasts.members[group, self.contrasts.labels]
        rates = self._rates(inside)
        candidates = np.flatnonzero(rates > _LEAST_LIFT * self.usual)
        scores = rates * np.log1p(rates / self.usual)
        lifts = (rates / self.usual)[candidates]
        surprise = inside.sum() * rates[candidates] * (np.log(lifts) - 1 + 1 / lifts)
        is_strong = scores[candidates] > _SHARE_OF_BEST * scores[candidates].max(initial=0)
        candidates = candidates[is_strong | (surprise > _LEAST_SURPRISE)]
        candidates = candidates[np.argsort(-scores[candidates], kind="stable")[:_N_CANDIDATES]]
        if old := set(" ".join(above).split()):
            around = self.contrasts.members[self.contrasts.around[group], self.contrasts.labels]
            is_shared = (rates < _LIFT_TO_REPEAT * self._rates(around & ~inside))[candidates]
            is_shared &= pd.Index(self.words[candidates]).isin(old)
            candidates = candidates[~is_shared | (np.cumsum(is_shared) == 1)]
        while len(candidates):
            runs = self._choose(group, inside, candidates, scores)
            linked = sorted(self.concordance.link(runs, inside), key=lambda run: -scores[run].max())
            phrases = list(map(self.concordance.spell, linked))
            has_more = not old.issuperset(self.words[candidates])
            if frozenset(phrases) not in taken and not (has_more and above.issuperset(phrases)):
                return sorted(phrases, key=above.__contains__)  # what is new comes first
            candidates = candidates[~np.isin(candidates, runs[-1])]
        return []

    def _rates(self, inside: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(inside & self.present)
        weights = self.contrasts.weights[rows]
        return weights @ self.counts[rows] / max(weights.sum(), 1) + 1e-12

    def _choose(
        self, group: int, inside: np.ndarray, candidates: np.ndarray, scores: np.ndarray
    ) -> list[list[int]]:
        rows, weights, own, others = self._pick_judged(group, inside)
        unit, is_inside = self.unit[rows] / np.float32(_TEMPERATURE), inside[rows, None]
        runs: list[list[int]] = []
        chosen: list[int] = []
        room, last = _WORDS_IN_NAME, 0.0
        while room and len(candidates):
            names = self.vectors[chosen].sum(axis=0) + self.vectors[candidates]
            names /= np.sqrt((names**2).sum(axis=1, keepdims=True) + _UNSEEN * (len(chosen) + 1))
            pulls = np.exp(unit @ names.T)
            merits = weights @ (np.where(is_inside, pulls, own) / (others + pulls))
            merits += _WEIGHT_OF_CENTRE * names @ self.centres[group]
            if len(chosen) >= _FEWEST_WORDS and merits.max() < last:
                break
            last = merits.max()
            merits += (_WEIGHT_OF_FREQUENCY if chosen else _WEIGHT_AT_FIRST) * np.log(
                scores[candidates]
            )
            runs.append(
                self.concordance.complete(candidates[merits.argmax()], inside, room, chosen)
            )
            phrase = self.concordance.spell(runs[-1])
            # Without spaces, an earlier run may turn out to be a piece of this one.
            runs = [
                run for run in runs[:-1] if not is_said(self.concordance.spell(run), phrase)
            ] + runs[-1:]
            chosen += runs[-1]
            room -= len(phrase.split())
            candidates = candidates[[not is_said(word, phrase) for word in self.words[candidates]]]
        return runs

    def _pick_judged(self, group: int, inside: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the rows that judge a name, their weights, and the pulls of the other names.

        The pulls are that of the row's own group, and the sum over all groups but this one. Each
        of those names is taken to point at its group's centre.
        """
        labels, last = self.contrasts.labels, self.chains.shape[1] - 1
        level = self.levels[group] if group in self.parents else last
        rivals, places = np.unique(self.chains[:, level], return_inverse=True)
        if level not in self._pulls:
            pulls = np.exp(self.unit @ self.centres[rivals].T * (_USUAL_COSINE / _TEMPERATURE))
            self._pulls[level] = pulls, pulls.sum(axis=1, dtype=np.float64)
        pulls, totals = self._pulls[level]
        pull = pulls[:, np.searchsorted(rivals, group)]
        others = (totals - pull).clip(1e-9).astype(np.float32)
        members, outside = np.flatnonzero(inside), np.flatnonzero(~inside)
        members = members[:: 1 + len(members) // _N_JUDGED]
        if len(outside) > _N_JUDGED:
            outside = outside[np.argpartition((others / pull)[outside], _N_JUDGED)[:_N_JUDGED]]
        rows = np.concatenate([members, outside])
        holders = places[labels[rows]]
        weights = self.contrasts.weights[rows] / self.sizes[rivals[holders]]
        own = weights[: len(members)]
        own /= np.sqrt(self.sizes[self.chains[labels[members], -1]])  # a small child counts too
        own /= own.sum()
        return rows, weights.astype(np.float32), pulls[rows, holders, None], others[rows, None]
