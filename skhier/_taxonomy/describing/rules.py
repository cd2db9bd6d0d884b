"""Name a group by the few features that, taken together, pick out its rows."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from .markers import Evidence
from .wording import say_category, say_flag, say_number, say_range

_MOST_TERMS, _N_CANDIDATES = 3, 24
Q = {"own": 0.5, "zero": 0.5, "keep": 0.7, "drop": 0.03, "qs": (0.03, 0.1, 0.25), "cand": 24}
# A term holds for most rows in at least this share of a group's subgroups.
_COVERED_CHILDREN = 0.75


class Term(NamedTuple):
    """A part of a name, and the feature that it speaks of."""

    text: str
    evidence: int
    feature: int


class RuleFinder:
    """Chooses features whose conjunction has the best F1 score for a group against all rows.

    As in NS-Forest (Aevermann et al., 2021), this favours genes that are on in the group and off
    elsewhere over those that only differ most. Candidates are the markers against the siblings.
    """

    def __init__(
        self, evidence: list[Evidence], allowed: list[np.ndarray], parents: np.ndarray
    ) -> None:
        self.evidence, self.allowed, self.parents = evidence, allowed, parents
        self.contrasts = evidence[0].contrasts

    def find(self, group: int, above: set[str]) -> tuple[list[Term], float]:
        """Return up to three terms that are not ``above`` the group, and their F1 score."""
        members, labels, weights = (
            self.contrasts.members,
            self.contrasts.labels,
            self.contrasts.weights,
        )
        inside = members[group, labels]
        terms, passes, is_plain = [], [], []
        for number, one in enumerate(self.evidence):
            if self.allowed[number].any():
                features = self._candidates(number, group)
                said = [Term(self._say(one, group, j), number, j) for j in features.tolist()]
                fresh = np.array([term.text not in above for term in said], bool)
                if fresh.any():
                    terms += [term for term in said if term.text not in above]
                    passes.append(_test_rows(one, group, features[fresh], inside))
                    is_plain += [
                        (one.is_dense and _has_opposite(one, j)) or one.effects[group, j] > 0
                        for j in features[fresh]
                    ]
        if not terms:
            return [], 0.0
        tests = np.concatenate(passes)  # (n_terms, n_thresholds, n_rows)
        children = members[:-1][self.parents == group][:, labels] * weights
        sides = np.vstack([inside * weights, weights, children]).T.astype(np.float32)
        sizes, sums = sides.sum(axis=0), tests @ sides
        holds = sums[..., 0] > sizes[0] / 2
        if len(children):
            holds &= (sums[..., 2:] >= sizes[2:] / 2).mean(axis=2) >= _COVERED_CHILDREN
        own = holds * 2 * sums[..., 0] / (sizes[0] + sums[..., 1])
        strengths = (1 - Q["zero"]) * own.max(axis=1) + Q["zero"] * own[:, 0]
        # What a group lacks names it only if nothing that it has comes close.
        strengths[~np.array(is_plain)] *= 0.6
        chosen: list[int] = []
        sides, score, first = sides[:, :2], 0.0, 0.0
        while len(chosen) < _MOST_TERMS and strengths.any():
            sums = tests @ sides
            joint = holds * 2 * sums[..., 0] / (sizes[0] + sums[..., 1])
            gains = joint.max(axis=1)
            helps = (gains > score + 0.02) & (np.array(is_plain) | (not chosen))
            if chosen:
                helps |= (gains > score - Q["drop"]) & (strengths > Q["keep"] * first)
            if not (helps := helps & (strengths > 0)).any():
                break
            merits = ((1 - Q["zero"]) * gains + Q["zero"] * joint[:, 0]) * np.where(
                is_plain, 1, 0.6
            ) + Q["own"] * strengths
            best = int(np.argmax(helps * merits))
            first = first if chosen else strengths[best]
            chosen.append(best)
            sides, score = sides * tests[best, joint[best].argmax()][:, None], gains[best]
            strengths[[term.text == terms[best].text for term in terms]] = 0
        return [terms[best] for best in chosen], float(score)

    def find_range(self, group: int) -> list[Term]:
        """Return the range of the number that best tells the group from its siblings, if any does.

        This names a group that lies between others, or that only carries on where its parent led.
        """
        contrasts, best, found = self.contrasts, 0.7, []
        inside, around = contrasts.members[[group, contrasts.around[group]]][:, contrasts.labels]
        if not inside.any() or (inside == around).all():
            return []
        for number, one in enumerate(self.evidence):
            if one.is_dense and len(features := np.flatnonzero(self.allowed[number])):
                values = one.source.values[np.ix_(around, features)]
                low, high = _middle_range(values[inside[around]], 0.05)
                hits = ((values >= low) & (values <= high)).T * contrasts.weights[around]
                right = hits @ inside[around]
                size, total = contrasts.weights[inside].sum(), contrasts.weights[around].sum()
                gaps = right / size - (hits.sum(axis=1) - right) / (total - size)
                if gaps.max() > best:
                    best, j = gaps.max(), int(features[gaps.argmax()])
                    found = [Term(self._say_range(one, group, j), number, j)]
        return found

    def _candidates(self, number: int, group: int) -> np.ndarray:
        one = self.evidence[number]
        features = one.rank(group, len(one.source.features))
        return features[self.allowed[number][features]][: Q["cand"]]

    def _say(self, one: Evidence, group: int, j: int) -> str:
        source, is_high = one.source, bool(one.effects[group, j] > 0)
        feature, from_table = source.features[j], source.origins is not None
        if source.kind == "categories" and source.origins:
            pairs = [
                (c, f[len(c) + 1 :]) for c, f in zip(source.origins, source.features, strict=True)
            ]
            column, value = pairs[j]
            is_shared = Counter(v for _, v in pairs)[value] > 1
            text = say_category(column, value, [v for c, v in pairs if c == column], is_shared)
            return text if is_high else f"not {text}"
        if source.kind == "dates" or (one.is_dense and feature.lower() == "year"):
            return self._say_range(one, group, j)
        if one.is_dense and np.isin(np.nan_to_num(source.values[:, j]), (0, 1)).all():
            return say_flag(feature, is_high, from_table)
        if one.is_dense:
            return say_number(feature, is_high, from_table)
        return feature if is_high else f"low {feature}"

    def _say_range(self, one: Evidence, group: int, j: int) -> str:
        values = one.source.values[self.contrasts.members[group, self.contrasts.labels], j]
        low, high = _middle_range(values[:, None], 0.05)[:, 0]
        return say_range(one.source.features[j], low, high, one.source.kind == "dates")


def _has_opposite(one: Evidence, j: int) -> bool:
    """Whether a low value is said as plainly as a high one, as "short bill" is."""
    feature = one.source.features[j]
    return not say_number(feature, False, False).startswith("low ") or (
        one.source.origins is not None
        and not np.isin(np.nan_to_num(one.source.values[:, j]), (0, 1)).all()
    )


def _middle_range(values: np.ndarray, tail: float) -> np.ndarray:
    """Return the values that cut off each column's tails, leaving NaN aside."""
    last = (~np.isnan(values)).sum(axis=0) - 1
    ranks = np.outer([tail, 1 - tail], last).round().astype(np.intp)
    return np.take_along_axis(np.sort(values, axis=0), ranks, axis=0)


def _test_rows(one: Evidence, group: int, features: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Return whether each row passes each feature, at a few thresholds that most of the group do.

    The first threshold is 0 for a gene, and for a number the midpoint between it and its siblings.
    """
    signs, present = np.sign(one.effects[group, features]).astype(np.float32), one.source.present
    lines = one.read(features) * signs[:, None]
    own = lines[:, inside & present]
    lows = np.column_stack([_middle_range(own.T, tail)[0] for tail in Q["qs"]])
    if one.is_dense:
        contrasts = one.contrasts
        beside = contrasts.members[contrasts.around[group], contrasts.labels] & ~inside
        first = (
            np.nanmean(own, axis=1) + np.nan_to_num(lines[:, beside & present]).mean(axis=1)
        ) / 2
    else:
        first = np.where(signs > 0, np.float32(1e-30), 0)
    limits = np.column_stack(
        [first, np.maximum(lows, first[:, None]) if not one.is_dense else lows]
    )
    if one.is_dense:
        limits = np.where(limits > np.nanmin(lines, axis=1)[:, None], limits, first[:, None])
    tests = (lines[:, None] >= limits[..., None]).astype(np.float32)
    for side in (inside, ~inside) if not present.all() else ():
        # A row that lacks the view passes as often as those on its side that have it.
        passed = tests[..., side & present].sum(axis=2) / max((side & present).sum(), 1)
        tests[..., side & ~present] = passed[..., None]
    return tests
