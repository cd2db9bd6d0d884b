"""Give every group a name of its own, from the best source that there is."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..groups import Groups
from .effects import Contrasts
from .markers import Evidence
from .phrases import PhraseFinder
from .rules import RuleFinder, Term
from .sources import TEXTS, WORD_KINDS, Source
from .store import Store
from .wording import NUMBERED

# Beside words, categories and numbers name a group only if they pick it out with this F1 score.
_CLEAR_RULE = 0.9
_MOST_ALTERNATIVES = 3


def name_groups(
    store: Store,
    evidence: list[Evidence],
    contrasts: Contrasts,
    groups: Groups,
    points: np.ndarray,
    kept: dict[int, str],
) -> tuple[list[str], list[list[Term]]]:
    """Return each group's name, which is empty if nothing marks it, and the features in it.

    ``kept`` has the names, by position, that stay. ``points`` are those of the store's rows.
    """
    allowed = _choose_features([one.source for one in evidence], store.name_by)
    worded = [
        s
        for s, mask in zip(store.sources, allowed, strict=True)
        if s.kind in WORD_KINDS and mask.any()
    ]
    masks = [
        mask & (s.kind not in WORD_KINDS) for s, mask in zip(store.sources, allowed, strict=True)
    ]
    phrases = PhraseFinder(worded, points, contrasts, groups) if worded else None
    rules = RuleFinder(evidence, masks, groups.parents) if any(map(np.any, masks)) else None

    names, terms = [], []
    taken = {frozenset(name.split(", ")) for name in kept.values()}
    said: dict[int, set[str]] = defaultdict(set)  # by each group and those above it
    for group, parent in enumerate(groups.parents):
        found: list[Term] = []
        name, above = kept.get(group, ""), said[parent]
        if not name:
            found, score = rules.find(group, above) if rules else ([], 0.0)
            parts = [term.text for term in found]
            if phrases and score < _CLEAR_RULE and (words := phrases.find(group, taken, above)):
                parts, found = words, []
            elif rules and (not parts or frozenset(parts) in taken):
                found, parts = _try_harder(
                    rules, group, found, above, taken, names[parent] if parent >= 0 else ""
                )
            name = ", ".join(parts)
        taken.add(frozenset(name.split(", ")))
        said[group] = above | set(name.split(", "))
        names.append(name)
        terms.append(found)
    return names, terms


def _try_harder(
    rules: RuleFinder,
    group: int,
    found: list[Term],
    above: set[str],
    taken: set[frozenset[str]],
    parent: str,
) -> tuple[list[Term], list[str]]:
    """Name a group that no feature marks as a whole, or whose markers name another already."""
    texts = [term.text for term in found]
    if not found and (children := np.flatnonzero(rules.parents == group)).size > 1:
        leads = [terms[0].text for c in children if (terms := rules.find(c, above)[0])]
        if not (ranges := rules.find_range(group)) and len(leads := list(dict.fromkeys(leads))) > 1:
            more = ["…"] * (len(leads) > _MOST_ALTERNATIVES)
            return [], [" or ".join(leads[:_MOST_ALTERNATIVES] + more)]
    if found:  # a cousin differs from its siblings in the same way, so the parent tells them apart
        if others := rules.find(group, above | set(texts))[0]:
            return found + others[:1], [*texts, others[0].text]
        if parent:
            return found, [*texts, parent.split(", ")[0]]
    ranges = rules.find_range(group) or found
    return ranges, [term.text for term in ranges]


def _choose_features(sources: Sequence[Source], name_by: list[str] | None) -> list[np.ndarray]:
    """Return the features of each source that may enter a name."""
    if name_by is None and any(source.view == TEXTS and source.features for source in sources):
        name_by = [TEXTS]
    rates = []
    for source in sources:
        rate = source.legibility
        if name_by is not None:
            listed = pd.Index(source.origins or source.features, dtype=object).isin(name_by)
            rate = np.where(listed, 9, (source.view in name_by) * np.maximum(rate, NUMBERED))
        rates.append(rate)
    best = max((rate.max(initial=0) for rate in rates), default=0)
    return [(rate >= min(max(best, NUMBERED), 2)) for rate in rates]
