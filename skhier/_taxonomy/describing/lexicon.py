"""Learn from the rows' points which words are stop words, and where each other word points."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from ..._input.words import is_unspaced
from .sources import WORD_KINDS, Source, count_words
from .wording import MEANINGLESS, rate_legibility

_MOST_WORDS, _MOST_AXES = 2**14, 100  # which bound the size of the vectors
_FEWEST_USES = 5  # below which a word's focus is mostly chance
# A stop word's focus is below this share of the average word's, and below the second number.
_SHARE_OF_USUAL, _MOST_FOCUS = 0.6, 0.15
# In every language the short and frequent words are likelier to be stop words, so their limit is
# this many times higher.
_SHORT, _FREQUENT, _SUSPICION = 5, 0.005, 1.6
_RIDGE, _N_STEPS = 0.1, 12


def directions(points: np.ndarray) -> np.ndarray:
    """Return the points on their widest axes, as unit vectors from their mean, centred again."""
    widest = points[:, np.argsort(-points.var(axis=0), kind="stable")[:_MOST_AXES]]
    unit = normalize(widest - widest.mean(axis=0)).astype(np.float32)
    return unit - unit.mean(axis=0)


def learn_words(source: Source, points: np.ndarray) -> Source:
    """Return a source of words with its stop words rated as meaningless, and the others' vectors.

    The vectors are a ridge regression of the rows' points on their words. It gives each word its
    own part, where a mean of its rows would also give it that of the words around it.
    """
    if source.kind not in WORD_KINDS:
        return source
    legibility = rate_legibility(source.features, source.kind)
    words, unit = np.flatnonzero(legibility), directions(points)[source.present]
    bag = count_words(source._replace(legibility=legibility)).values[source.present]
    counts = np.bincount(bag.indices, minlength=len(words))
    common = np.sort(np.argsort(-counts, kind="stable")[: min(_MOST_WORDS, (counts > 0).sum())])
    words, counts, bag = words[common], counts[common], bag[:, common]
    legibility = np.where(np.isin(np.arange(len(legibility)), words), legibility, MEANINGLESS)
    if not len(words):
        return source._replace(legibility=legibility, vectors=np.zeros((0, unit.shape[1])))

    lengths = np.array([len(source.features[j]) for j in words])
    is_stop = _find_stop_words(bag, counts, lengths, unit)
    if source.kind == "text":
        is_stop |= _find_straddlers(source)[words]
    legibility[words[is_stop]] = MEANINGLESS
    vectors = _solve_ridge(sparse.csr_array(normalize(bag), dtype=np.float32), unit)
    vectors /= np.sqrt(np.average((vectors**2).sum(axis=1), weights=counts)) + 1e-12
    # A rare word's vector is partly its rows' noise, and a longer word says more to a reader.
    vectors *= (counts / (counts + 1) * (lengths.clip(2, 9) / 6) ** 0.3)[:, None]
    return source._replace(legibility=legibility, vectors=vectors[~is_stop].astype(np.float16))


def _find_straddlers(source: Source) -> np.ndarray:
    """Return which pieces of a script without spaces lie across the border between two words.

    Such a piece is less than half as frequent as its neighbour that lies inside one of the words.
    """
    is_piece = np.array([is_unspaced(word) for word in source.features], bool)
    if not is_piece.any():
        return is_piece
    line = source.values.data - 1
    counts = np.bincount(line, minlength=len(is_piece))
    own = (counts * is_piece)[line]
    is_rarer = 2 * own < np.maximum(np.roll(own, 1), np.roll(own, -1))
    return is_piece & (np.bincount(line, is_rarer, len(counts)) > counts / 2)


def _find_stop_words(
    bag: sparse.csr_array, counts: np.ndarray, lengths: np.ndarray, unit: np.ndarray
) -> np.ndarray:
    """Return which words are used by rows that have little else in common.

    A word's *focus* is the mean cosine between two rows that use it, over the share of rows that do
    not. It is about 0 for "the" and "bitte", and 0.5 for a word of one topic.
    """
    if not (judged := counts >= _FEWEST_USES).any():
        return judged
    uses, shares = (bag > 0).T.astype(np.float32), counts / len(unit)
    products = ((uses @ unit) ** 2).sum(axis=1) - uses @ (unit**2).sum(axis=1)
    focus = products / (counts * (counts - 1.0)).clip(1) / (1 - shares).clip(0.1)
    limit = min(_SHARE_OF_USUAL * np.average(focus, weights=counts * judged), _MOST_FOCUS)
    is_suspect = (lengths <= _SHORT) & (shares >= _FREQUENT)
    return judged & (focus < limit * np.where(is_suspect, _SUSPICION, 1))


def _solve_ridge(inputs: sparse.csr_array, targets: np.ndarray) -> np.ndarray:
    """Take a few steps of preconditioned conjugate gradients, for all targets as one system."""
    diagonal = (inputs * inputs).sum(axis=0)[:, None] + _RIDGE
    residual = inputs.T @ targets
    solution, step = np.zeros_like(residual), residual / diagonal
    size = np.vdot(residual, step)
    for _ in range(_N_STEPS):
        if size < 1e-12:
            break
        image = inputs.T @ (inputs @ step) + _RIDGE * step
        length = size / np.vdot(step, image)
        solution += length * step
        residual -= length * image
        scaled = residual / diagonal
        size, previous = np.vdot(residual, scaled), size
        step = scaled + size / previous * step
    return solution
