"""Name a group by the few features that, taken together, pick out its rows."""

from collections.abc import Sequence

import numpy as np

from .markers import Evidence
from .sources import DENSE_KINDS, Source
from .wording import say_category, say_flag, say_number, say_range

_MOST_TERMS = 3
_QUANTILES = (0.03, 0.1, 0.25)  # of the group's values, which are tried as thresholds
# A term after the first raises the F1 by the first number. Or else it lowers it by less than the
# second, and has the third's share of the first term's score.
_LEAST_GAIN, _MOST_LOSS, _NEARLY_AS_GOOD = 0.02, 0.03, 0.8
# A term holds for most rows in at least this share of a group's subgroups.
_COVERED_CHILDREN = 0.75
_WEIGHT_OF_ABSENCE = 0.6  # so that a lack names a group only if no trait comes close
# A range leaves out these ends of the group, and its share there must exceed the siblings' by this.
_RANGE, _CLEAR_RANGE = (0.05, 0.95), 0.7


class RuleFinder:
    """Chooses features whose conjunction has the best F1 score for a group against all rows.

    As in NS-Forest (https://github.com/JCVenterInstitute/NSForest), this favours genes that are on
    in the group and off elsewhere. The candidates are its markers against its siblings.
    """

    def __init__(
        self, evidence: list[Evidence], allowed: list[np.ndarray], parents: np.ndarray
    ) -> None:
        self.evidence, self.allowed, self.parents = evidence, allowed, parents
        self.contrasts = evidence[0].contrasts

    def find(self, group: int, above: set[str], lacks: bool = True) -> tuple[list[str], float]:
        """Return up to three terms that are not ``above`` the group, and their F1 score.

        Only the first can say what the group lacks, and only if ``lacks``.
        """
        contrasts = self.contrasts
        inside = contrasts.members[group, contrasts.labels]
        terms, is_plain, tests = self._list_candidates(group, inside, above)
        if not terms:
            return [], 0.0
        children = contrasts.members[:-1][self.parents == group][:, contrasts.labels]
        sides = np.vstack([inside, np.ones_like(inside), children]) * contrasts.weights
        sides = sides.T.astype(np.float32)
        sizes, sums = sides.sum(axis=0), tests @ sides
        holds = sums[..., 0] > sizes[0] / 2
        if len(children):
            holds &= (sums[..., 2:] >= sizes[2:] / 2).mean(axis=2) >= _COVERED_CHILDREN

        def rate(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Return the F1 at each threshold, and a blend of the best and the plainest one's."""
            scores = holds * 2 * sums[..., 0] / (sizes[0] + sums[..., 1])
            blend = (scores.max(axis=1) + scores[:, 0]) / 2
            return scores, blend * np.where(is_plain, 1, _WEIGHT_OF_ABSENCE)

        scores, alone = rate(sums)
        merits, score, is_open = alone, 0.0, (alone > 0) & (is_plain | lacks)
        chosen: list[int] = []
        while is_open.any() and len(chosen) < _MOST_TERMS:
            best = int(np.argmax(is_open * (merits + alone / 2)))
            chosen.append(best)
            score, passed = scores[best].max(), tests[best, scores[best].argmax()]
            rows = np.flatnonzero(passed)
            tests, sides = tests[..., rows], sides[rows, :2] * passed[rows, None]
            scores, merits = rate(tests @ sides)
            gains = scores.max(axis=1) - score
            is_telling = (gains > -_MOST_LOSS) & (alone > _NEARLY_AS_GOOD * alone[chosen[0]])
            is_open = (gains > _LEAST_GAIN) | is_telling
            is_open &= is_plain & ~np.isin(terms, [terms[term] for term in chosen])
        return [terms[term] for term in chosen], float(score)

    def find_range(self, group: int) -> list[str]:
        """Return the range of the number that best tells the group from its siblings, if any does.

        This names a group that lies between others, or that only carries on where its parent led.
        """
        contrasts, best, found = self.contrasts, _CLEAR_RANGE, []
        inside, around = contrasts.members[[group, contrasts.around[group]]][:, contrasts.labels]
        sides = (np.stack([inside, ~inside]) * contrasts.weights)[:, around]
        for one, allowed in zip(self.evidence, self.allowed, strict=True):
            if one.is_dense and allowed.any() and (np.count_nonzero(sides, axis=1) > 1).all():
                features = np.flatnonzero(allowed)
                values = one.source.values[np.ix_(around, features)]
                low, high = _quantiles(values[inside[around]], _RANGE)
                shares = sides @ ((values >= low) & (values <= high)) / sides.sum(axis=1)[:, None]
                if (gaps := shares[0] - shares[1]).max() > best:
                    best = gaps.max()
                    found = [_say_range(one.source, features[gaps.argmax()], inside)]
        return found

    def _list_candidates(
        self, group: int, inside: np.ndarray, above: set[str]
    ) -> tuple[list[str], np.ndarray, np.ndarray]:
        """Return the markers in words, whether each states a trait, and their tests."""
        said, tests = [], [np.zeros((0, 1 + len(_QUANTILES), len(inside)), np.float32)]
        for one, allowed in zip(self.evidence, self.allowed, strict=True):
            features = one.rank(group, allowed).tolist()
            terms = {j: _say(one.source, j, one.effects[group, j] > 0, inside) for j in features}
            if fresh := [j for j in terms if terms[j][0] not in above]:
                said += [terms[j] for j in fresh]
                tests.append(_test_rows(one, group, np.array(fresh), inside))
        return [t for t, _ in said], np.array([p for _, p in said], bool), np.concatenate(tests)


def _say(source: Source, j: int, is_high: bool, inside: np.ndarray) -> tuple[str, bool]:
    """Return a marker in words, and whether it is a trait ("short bill") or a lack ("low CD4")."""
    feature, from_table, is_high = source.features[j], source.origins is not None, bool(is_high)
    if source.kind == "categories" and source.origins:
        column = source.origins[j]
        value = feature[len(column) + 1 :]
        every = [f[len(c) + 1 :] for c, f in zip(source.origins, source.features, strict=True)]
        others = [v for c, v in zip(source.origins, every, strict=True) if c == column]
        text = say_category(column, value, others, every.count(value) > 1)
        return (text, True) if is_high else (f"not {text}", False)
    if source.kind not in DENSE_KINDS:
        return (feature, True) if is_high else (f"low {feature}", False)
    if source.kind == "dates" or feature.lower() == "year":
        return _say_range(source, j, inside), True
    values = source.values[:, j]
    if ((values == 0) | (values == 1) | np.isnan(values)).all():
        return say_flag(feature, is_high, from_table), is_high
    text = say_number(feature, is_high, from_table)
    return text, is_high or from_table or text != f"low {feature}"


def _say_range(source: Source, j: int, inside: np.ndarray) -> str:
    low, high = _quantiles(source.values[inside, j, None], _RANGE)[:, 0]
    return say_range(source.features[j], low, high, source.kind == "dates")


def _quantiles(values: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """Return values of each column at these shares. ``np.nanquantile`` is 100 times slower."""
    last = (~np.isnan(values)).sum(axis=0) - 1
    ranks = np.outer(shares, last).round().astype(np.intp)
    return np.take_along_axis(np.sort(values, axis=0), ranks, axis=0)


def _test_rows(one: Evidence, group: int, features: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Return whether each row passes, with shape (n_features, n_thresholds, n_rows).

    The first threshold is that of the shares, and the others are passed by most of the group.
    """
    signs, present = np.sign(one.effects[group, features]).astype(np.float32), one.source.present
    lines = one.read(features) * signs[:, None]
    plain = signs * one.thresholds(group, features)
    others = _quantiles(lines[:, inside & present].T, _QUANTILES).T
    # A threshold that every row passes is no test.
    others = np.where(others > np.nanmin(lines, axis=1)[:, None], others, plain[:, None])
    tests = (lines[:, None] >= np.column_stack([plain, others])[..., None]).astype(np.float32)
    for side in () if present.all() else (inside, ~inside):
        # A row that lacks the view passes as often as those on its side that have it.
        passed = tests[..., side & present].sum(axis=2) / max((side & present).sum(), 1)
        tests[..., side & ~present] = passed[..., None]
    return tests
