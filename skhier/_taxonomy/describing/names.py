"""Give every group a name of its own, from the best source that there is."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ..groups import Groups
from .effects import Contrasts
from .keywords import KeywordFinder
from .markers import Evidence
from .rules import RuleFinder
from .sources import TEXTS, WORD_KINDS, Source
from .store import Store
from .wording import NAMED, NUMBERED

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
) -> list[str]:
    """Return each group's name, which is empty if nothing marks it.

    ``kept`` has the names, by position, that stay. ``points`` are those of the store's rows.
    """
    allowed = _choose_features([one.source for one in evidence], store.name_by)
    pairs = list(zip(store.sources, allowed, strict=True))
    worded = [source for source, mask in pairs if source.kind in WORD_KINDS and mask.any()]
    masks = [mask & (source.kind not in WORD_KINDS) for source, mask in pairs]
    is_needed = len(kept) < len(groups.ids)
    keywords = KeywordFinder(worded, points, contrasts, groups) if worded and is_needed else None
    rules = RuleFinder(evidence, masks, groups.parents) if any(map(np.any, masks)) else None

    # Texts that were given for this purpose yield only where a group has no words.
    least_score = np.inf if any(source.view == TEXTS for source in worded) else _CLEAR_RULE
    names: list[list[str]] = []
    taken = {frozenset(name.split(", ")) for name in kept.values()}
    said: dict[int, set[str]] = {-1: set()}  # by each group and those above it
    for group, parent in enumerate(groups.parents):
        terms, above = kept[group].split(", ") if group in kept else [], said[parent]
        if not terms:
            terms, score = rules.find(group, above) if rules else ([], 0.0)
            if keywords and score < least_score and (words := keywords.find(group, taken, above)):
                terms = words
            elif rules:
                options = _list_options(
                    rules, group, terms, above, names[parent] if parent >= 0 else []
                )
                terms = next((o for o in options if o and frozenset(o) not in taken), terms)
        taken.add(frozenset(terms))
        said[group] = above | set(terms)
        names.append(terms)
    return [", ".join(terms) for terms in names]


def _list_options(
    rules: RuleFinder, group: int, terms: list[str], above: set[str], parent: list[str]
) -> Iterator[list[str]]:
    """Yield names from the best to the last resort, since the best may be empty or taken."""
    yield terms
    if terms:  # one more marker tells the group from a sibling, and its parent from a cousin
        yield terms + rules.find(group, above | set(terms), lacks=False)[0][:1]
        yield terms + parent[:1]
    yield terms + rules.find_range(group)
    children = np.flatnonzero(rules.parents == group).tolist()
    leads = list(dict.fromkeys(t for child in children for t in rules.find(child, above)[0][:1]))
    if len(leads) > 1:
        others = ["others"] * (len(leads) > _MOST_ALTERNATIVES)
        yield [" or ".join(leads[:_MOST_ALTERNATIVES] + others)]
    if parent and not terms and not parent[0].startswith("other "):
        yield [f"other {parent[0]}"]


def _choose_features(sources: Sequence[Source], name_by: list[str] | None) -> list[np.ndarray]:
    """Return the features of each source that may enter a name."""
    rates = []
    for source in sources:
        rate = source.legibility
        if name_by is not None:
            listed = pd.Index(source.origins or source.features, dtype=object).isin(name_by)
            rate = np.where(listed, NAMED, (source.view in name_by) * np.maximum(rate, NUMBERED))
        rates.append(rate)
    best = max((rate.max(initial=0) for rate in rates), default=0)
    return [rate >= max(best, NUMBERED) for rate in rates]
