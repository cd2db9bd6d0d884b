"""How far each group can be trusted: whether it stands apart, and whether it comes back."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.metrics import euclidean_distances

from .._input.matrices import averaging_matrix
from .communities import find_communities, link_rows
from .sample import Sample

_N_SUBSAMPLES, _SUBSAMPLED_SHARE = 10, 0.8
_RESOLUTIONS = np.geomspace(30, 0.1, 9)
_SAME_GROUP = 0.75  # the least Jaccard index, as in Hennig (2007)
# A group is compared with this many nearest others, by about this many rows of each.
_N_RIVALS, _MOST_ROWS = 3, 500
# Densities are read at these places, where the means of two groups are 0 and 1.
_PLACES, _BANDWIDTH = np.linspace(0, 1, 9), 0.125


class Subsamples(NamedTuple):
    """Communities that were found anew, without the tree, in subsamples of some rows."""

    rows: np.ndarray  # (m,)
    communities: np.ndarray  # (n_subsamples, n_resolutions, m), and -1 for a row left out


def cluster_subsamples(sample: Sample) -> Subsamples:
    """Find Louvain's communities, from fine to coarse, in each of ten subsamples."""
    rng, m = np.random.default_rng(0), len(sample.rows)
    communities = np.full((_N_SUBSAMPLES, len(_RESOLUTIONS), m), -1, np.min_scalar_type(-m))
    graph = link_rows(sample.neighbors) if sample.neighbors else sparse.csr_array((m, m))
    for found in communities:
        rows = np.sort(rng.permutation(m)[: int(np.ceil(_SUBSAMPLED_SHARE * m))])
        found[:, rows] = find_communities(graph[rows][:, rows], _RESOLUTIONS, rng)
    return Subsamples(sample.rows, communities)


def rate_levels(
    subsamples: Subsamples, points: np.ndarray, levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the separation and the stability of each group, by its number in ``levels``.

    ``levels`` is (n, L), and a number stands for the same rows on whichever levels it appears. A
    group of which no row was sampled gets NaN.
    """
    n_groups, separation = levels.max() + 1, np.full(levels.max() + 1, np.nan)
    levels, points = levels[subsamples.rows], points[subsamples.rows]
    for labels in levels.T:
        groups, labels = np.unique(labels, return_inverse=True)
        is_new = np.isnan(separation[groups])
        separation[groups[is_new]] = _measure_separation(points, labels, np.flatnonzero(is_new))
    members = _indicator(levels.T, n_groups).sign()
    stability = np.mean([_comes_back(members, found) for found in subsamples.communities], axis=0)
    return separation, np.where(np.isnan(separation), np.nan, stability)


def _indicator(partitions: np.ndarray, n_groups: int) -> sparse.csr_array:
    """Return which rows each group holds, in any of the partitions. -1 is no group."""
    which, rows = np.nonzero(partitions >= 0)
    entries = np.ones(len(rows), np.float32), (partitions[which, rows], rows)
    return sparse.csr_array(entries, (n_groups, partitions.shape[1]))


def _comes_back(members: sparse.csr_array, partitions: np.ndarray) -> np.ndarray:
    is_in, counts = partitions[0] >= 0, partitions.max(axis=1).astype(np.intp) + 1
    numbered = np.where(is_in, partitions + (np.cumsum(counts) - counts)[:, None], -1)
    communities = _indicator(numbered, counts.sum())
    shared = (members @ communities.T).tocoo()
    unions = (members @ is_in)[shared.row] + communities.sum(axis=1)[shared.col] - shared.data
    return np.isin(np.arange(members.shape[0]), shared.row[shared.data >= _SAME_GROUP * unions])


def _measure_separation(points: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return how deeply the density dips between each group and the nearest others, from 0 to 1."""
    means = averaging_matrix(labels) @ points
    rows = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels)))
    members = [points[own[:: 1 + len(own) // _MOST_ROWS]] for own in rows[:-1]]
    distances = euclidean_distances(means)
    np.fill_diagonal(distances, -1)
    rivals = np.argsort(distances, axis=1)[:, 1 : 1 + _N_RIVALS]
    return np.array(
        [min((_dip(members[g], members[r]) for r in rivals[g]), default=0) for g in groups]
    )


def _dip(first: np.ndarray, second: np.ndarray) -> float:
    """Return 1 - (the least density between the two means) / (that at the lower of the two)."""
    line = second.mean(axis=0) - first.mean(axis=0)
    places = []
    for sign, rows in ((-1, first), (1, second)):
        # A row has no say in the line on which it is placed, or any two sets would lie apart.
        offsets = rows - rows.mean(axis=0)
        own = sign * np.einsum("ij,ij->i", offsets, offsets) / max(len(rows) - 1, 1)
        places.append((sign + 1) / 2 + (offsets @ line - own) / (line @ line + 1e-12))
    bumps = np.exp(-(((np.concatenate(places) - _PLACES[:, None]) / _BANDWIDTH) ** 2) / 2)
    densities = bumps.sum(axis=1) + 1e-12
    return float(1 - densities.min() / densities[[0, -1]].min())
