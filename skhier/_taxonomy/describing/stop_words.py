"""Find the stop words of any language: those whose rows have nothing else in common."""

import numpy as np
from sklearn.preprocessing import normalize

from .sources import WORD_KINDS, Source, count_words
from .wording import MEANINGLESS, rate_legibility

# A stop word's focus is below this share of the average word's, and below the second number.
# Higher takes words such as "theory" or "show" too.
_SHARE_OF_USUAL, _MOST_FOCUS = 0.6, 0.15
_FEWEST_USES = 5  # below which a word's focus is mostly chance


def directions(points: np.ndarray) -> np.ndarray:
    """Return the points as unit vectors from their mean, centred again."""
    unit = normalize(points - points.mean(axis=0)).astype(np.float32)
    return unit - unit.mean(axis=0)


def mark_stop_words(source: Source, points: np.ndarray, rows: np.ndarray) -> Source:
    """Return the source, with its stop words rated as meaningless if it holds words.

    A word's *focus* is the mean cosine between two rows that use it, divided by the share of rows
    that do not. It is about 0 for "the" and "bitte", wherever they are frequent, and 0.5 for a word
    of one topic. The cost is one product of the rows' words and their points.
    """
    if source.kind not in WORD_KINDS:
        return source
    legibility = rate_legibility(source.features, source.kind)
    words = np.flatnonzero(legibility)
    uses = (count_words(source._replace(legibility=legibility)).values[source.present] > 0).T
    counts = uses.sum(axis=1)
    if (judged := counts >= _FEWEST_USES).any():
        uses, counts = uses[judged].astype(np.float32), counts[judged]
        unit = directions(points[rows[source.present]])
        products = ((uses @ unit) ** 2).sum(axis=1) - uses @ (unit**2).sum(axis=1)
        focus = products / (counts * (counts - 1.0)) / (1 - counts / len(unit)).clip(0.1)
        limit = min(_SHARE_OF_USUAL * np.average(focus, weights=counts), _MOST_FOCUS)
        legibility[words[judged][focus < limit]] = MEANINGLESS
    return source._replace(legibility=legibility)
