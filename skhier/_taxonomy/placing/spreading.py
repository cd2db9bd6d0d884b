"""Give new rows the groups of their neighbours, among which the other new rows count too."""

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from ..._input.matrices import averaging_matrix
from ..._neighbors import nearest_neighbors, neighbor_graph
from ..._reduction.spheres import to_sphere, whiten

_N_NEIGHBORS, _N_ROUNDS = 15, 6
_MOST_ROWS = 20_000  # that are placed together
# A group's share of the new rows is estimated as if it had so many more of the usual share.
_PRIOR_ROWS = 5
# In many dimensions some neighbours are always of other groups, so votes are raised to this power.
_SHARPNESS = 1.5
# What the groups' means count for beside the neighbours, and the temperature of their softmax, in
# deviations of the cosines. They help in noisy data, and cut through curved groups.
_MEANS_SAY, _TEMPERATURE = 0.3, 0.25
# A young group is only the core of its kind, so its chances count this many times.
_YOUNG_ODDS = 2.0


def spread_groups(
    points: np.ndarray,
    labels: np.ndarray,
    is_new: np.ndarray,
    chains: np.ndarray,
    is_young: np.ndarray,
) -> np.ndarray:
    """Return ``labels``, with a finest group in place of each -1.

    This is label propagation (Zhu and Ghahramani, 2002), in a metric that shrinks the directions
    in which the groups' own rows differ. A group's votes are weighed by how common it is among the
    rows that are ``is_new``, or a group that ``is_young`` would lose its fringe to the old ones.
    """
    known, free, labels = np.flatnonzero(labels >= 0), np.flatnonzero(labels < 0), labels.copy()
    own = np.unique(labels[known], return_inverse=True)[1]
    residuals = points[known] - (averaging_matrix(own) @ points[known])[own]
    whitening, mean = whiten(residuals.T @ residuals), points[known].mean(axis=0)
    for run in gen_batches(len(free), _MOST_ROWS) if len(free) else ():
        rows = np.append(known, free[run])
        vectors = to_sphere((points[rows] - mean) @ whitening)
        chances = _propagate(vectors, labels[known], is_new[rows], len(chains))
        chances += _MEANS_SAY * _ask_means(vectors, labels[known], len(chains))
        chances.data[is_young[chances.indices]] *= _YOUNG_ODDS
        labels[free[run]] = _choose_by_level(chances, chains)
    return labels


def _propagate(
    vectors: np.ndarray, labels: np.ndarray, is_new: np.ndarray, n_groups: int
) -> sparse.csr_array:
    """Return the chances of the groups for the rows that come after the labelled ones."""
    n, k = len(labels), min(_N_NEIGHBORS, len(vectors) - 1)
    step = neighbor_graph(nearest_neighbors(vectors, k)[0])[n:]
    fixed = sparse.eye_array(n_groups, format="csr")[labels]
    chances = fixed[nearest_neighbors(vectors[:n], 1, queries=vectors[n:])[0][:, 0]]
    for _ in range(_N_ROUNDS):
        every = sparse.vstack([fixed, chances], format="csr")
        weights = (is_new @ every + _PRIOR_ROWS) / (every.sum(axis=0) * is_new.mean() + _PRIOR_ROWS)
        chances = normalize((step @ every).power(_SHARPNESS) @ sparse.diags_array(weights), "l1")
    return chances


def _ask_means(vectors: np.ndarray, labels: np.ndarray, n_groups: int) -> sparse.csr_array:
    """Return the same chances by the groups' mean directions, which are less noisy than rows."""
    groups, own = np.unique(labels, return_inverse=True)
    cosines = vectors[len(own) :] @ normalize(averaging_matrix(own) @ vectors[: len(own)]).T
    chances = softmax(cosines / (_TEMPERATURE * cosines.std() + 1e-9), axis=1)
    places = sparse.eye_array(n_groups, format="csr")[groups]
    return (
        sparse.csr_array(chances * (chances > 0.01 * chances.max(axis=1, keepdims=True))) @ places
    )


def _choose_by_level(chances: sparse.csr_array, chains: np.ndarray) -> np.ndarray:
    """Take the likeliest group of the first level, then its likeliest subgroup, and so on."""
    rows = np.arange(chances.shape[0]).repeat(np.diff(chances.indptr))
    for level in chains.T:
        groups = level[chances.indices]
        best = sparse.csr_array((chances.data, (rows, groups))).argmax(axis=1)
        chances.data *= groups == best[rows]
    return chances.argmax(axis=1)
