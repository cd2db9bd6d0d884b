"""Let the labels of some rows guide the graph from which the tree is built."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from scipy.special import softmax
from sklearn.preprocessing import normalize

from .._input.labels import read_labels
from .._input.views import Views
from .embedding import unit

# Labels spread for this many steps, and each step keeps this share. More reach farther rows, and
# also rows of classes that have no label.
_SPREADING_STEPS, _SPREADING = 10, 0.8
# A row is guided in full if at least this share of the usual amount of label reaches it.
_FULL_REACH = 0.3
# What a row's own label counts for against its surroundings'. Higher obeys wrong labels too.
_OWN_LABEL = 0.3
# The discriminant's ridge, and the factor that tempers its overconfident scores.
_RIDGE, _TEMPERING = 0.3, 0.3
# What the unguided graph still counts for. It keeps the order in which whole classes join.
_UNGUIDED = 0.3
# Edges that tie each row to random rows of its class, and their weight. Higher joins the distant
# parts of a class sooner.
_N_TIES, _TIE_WEIGHT = 3, 1.3


def read_known(known: Any, views: Views) -> np.ndarray | None:
    """Return class numbers, with -1 where unknown, or None if no row has one.

    Labels that come by name may leave the unknown rows out.
    """
    if known is None:
        return None
    is_short_series = isinstance(known, pd.Series) and len(known) < len(views)
    if (isinstance(known, Mapping) or is_short_series) and views.row_names is not None:
        known = {str(name): label for name, label in known.items()}
        if known and known.keys().isdisjoint(views.row_names):
            raise ValueError(f"known names no row of X. Its first name is {next(iter(known))!r}.")
        known = [known.get(name) for name in views.row_names]
    classes = read_labels(known, len(views), views.row_names, "known")[0]
    return classes if classes.max() >= 0 else None


def spread_labels(vectors: np.ndarray, graph: sparse.csr_array, known: np.ndarray) -> np.ndarray:
    """Return each row's probability of each class, from class numbers that are -1 if unknown.

    It is the mean of label spreading (Zhou et al., 2003,
    https://proceedings.neurips.cc/paper/2506-learning-with-local-and-global-consistency), which
    follows thin classes, and of linear discriminant analysis, which averages out noise. The
    probabilities of a row that little label reaches sum to less than 1, so a class without labels
    is left alone. The cost is O(edges x classes).
    """
    labelled, step = np.flatnonzero(known >= 0), normalize(graph, "l1")
    labels = np.zeros((len(known), known.max() + 1), np.float32)
    labels[labelled, known[labelled]] = 1
    counts, spread = labels.sum(axis=0), step @ labels
    for _ in range(_SPREADING_STEPS):
        spread = step @ (_SPREADING * spread + labels)
    reach = spread.sum(axis=1, keepdims=True)
    trust = (reach / (_FULL_REACH * np.median(reach[labelled]) + 1e-12)).clip(0, 1)
    spread = normalize(spread / counts.clip(1) ** 0.25, "l1")

    weights = labels + _OWN_LABEL * trust * spread**2
    centred = vectors - vectors.mean(axis=0)
    means = weights.T @ centred / weights.sum(axis=0).clip(1e-9)[:, None]
    scatter = (centred.T * weights.sum(axis=1)) @ centred - (means.T * weights.sum(axis=0)) @ means
    scatter /= weights.sum()
    scatter += (_RIDGE * scatter.trace() / len(scatter) + 1e-6) * np.eye(len(scatter), dtype="f4")
    slopes = linalg.solve(scatter, means.T)
    scores = _TEMPERING * (centred @ slopes - (means.T * slopes).sum(axis=0) / 2)
    probabilities = (spread + softmax(scores + np.log(counts.clip(1e-9)), axis=1)) / 2
    probabilities[labelled] += _OWN_LABEL * (labels[labelled] - probabilities[labelled])
    return trust * (probabilities + step @ probabilities) / 2


def pull_to_classes(vectors: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return unit vectors, each moved towards the directions of the classes that it may be in."""
    directions = unit(np.square(probabilities).T @ (vectors - vectors.mean(axis=0)))
    return unit(np.hstack([vectors, probabilities @ directions]))


def tie_classes(
    unguided: sparse.csr_array,
    guided: sparse.csr_array,
    probabilities: np.ndarray,
    rng: np.random.Generator,
) -> sparse.csr_array:
    """Add the two graphs, weaken the edges between classes, and add some within each class."""
    graph, n = sparse.coo_array(guided + _UNGUIDED * unguided), len(probabilities)
    trust, directions = probabilities.sum(axis=1), unit(probabilities)
    for start in range(0, graph.nnz, 2**14):
        edges = slice(start, start + 2**14)
        first, second = graph.row[edges], graph.col[edges]
        conflict = 1 - np.einsum("ij,ij->i", directions[first], directions[second])
        graph.data[edges] *= 1 - 0.98 * trust[first] * trust[second] * conflict
    classes, sure = probabilities.argmax(axis=1), probabilities.max(axis=1)
    for _ in range(_N_TIES):
        line = np.lexsort((rng.random(n), classes))
        first, second = line[:-1], line[1:]
        weights = (classes[first] == classes[second]) * (sure[first] * sure[second]) ** 2
        ties = sparse.csr_array((_TIE_WEIGHT * weights, (first, second)), (n, n))
        graph = graph + ties + ties.T
    return sparse.csr_array(graph, dtype=np.float32)
