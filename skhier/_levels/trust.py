"""How far each group can be trusted: whether it stands apart, and whether it comes back."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import ward
from sklearn.metrics import euclidean_distances

from .._neighbors import neighbor_graph
from .communities import find_communities
from .sample import Sample

# Larger subsamples differ less, so there are as many as hold about so many rows, within bounds.
_SUBSAMPLED_SHARE, _SUBSAMPLED_ROWS, _N_SUBSAMPLES = 0.5, 40_000, (10, 20)
_RESOLUTIONS = np.geomspace(15, 0.1, 7)
# The least Jaccard index of a match. The communities come from another method than the groups do,
# so a stricter one would fail groups that any refit finds again.
_SAME_GROUP = 0.6
# A group is compared with this many nearest others, by about this many rows of each.
_N_RIVALS, _MOST_ROWS = 3, 500
# Densities are read at these places, where the means of two groups are 0 and 1.
_PLACES, _BANDWIDTH = np.linspace(0, 1, 9), 0.125


class Subsamples(NamedTuple):
    """Communities that were found anew, without the tree, in subsamples of some rows."""

    rows: np.ndarray  # (m,)
    communities: np.ndarray  # (n_subsamples, n_resolutions, m), and -1 for a row left out


def cluster_subsamples(sample: Sample) -> Subsamples:
    """Find Louvain's communities, from fine to coarse, in each subsample of the neighbour graph."""
    rng, m = np.random.default_rng(0), len(sample.rows)
    nearest, size = sample.neighbors[-1], math.ceil(_SUBSAMPLED_SHARE * m)
    n_runs = int(np.clip(_SUBSAMPLED_ROWS // size, *_N_SUBSAMPLES))
    chosen = rng.random((n_runs, m)).argsort(axis=1)[:, :size]
    # As pieces of one graph they are clustered in one go, at a resolution that makes up for it.
    nodes = np.full((n_runs, m), -1, np.int32)
    np.put_along_axis(nodes, chosen, np.arange(chosen.size).reshape(chosen.shape), axis=1)
    pieces = np.vstack([own[nearest[rows]] for own, rows in zip(nodes, chosen, strict=True)])
    found = find_communities(neighbor_graph(pieces), n_runs * _RESOLUTIONS)
    communities = np.full((n_runs, len(found), m), -1, np.min_scalar_type(-m))
    for run, partitions in enumerate(np.split(found, n_runs, axis=1)):
        communities[run][:, chosen[run]] = partitions - partitions.min(axis=1, keepdims=True)
    return Subsamples(sample.rows, communities)


def rate_levels(
    subsamples: Subsamples | None, points: np.ndarray, levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the separation and the stability of each group, by its number in ``levels``.

    ``levels`` is (n, L), and a number stands for the same rows on whichever levels it appears. A
    group of which no row was sampled gets NaN.
    """
    n_groups, separation = levels.max() + 1, np.full(levels.max() + 1, np.nan)
    if subsamples is None:
        return separation, separation
    levels, points = levels[subsamples.rows], points[subsamples.rows]
    for labels in levels.T:
        groups, labels = np.unique(labels, return_inverse=True)
        is_new = np.isnan(separation[groups])
        separation[groups[is_new]] = _measure_separation(points, labels, np.flatnonzero(is_new))
    members = _indicator(levels.T, n_groups).sign()
    runs = [_comes_back(members, found, points) for found in subsamples.communities]
    stability = np.mean(runs, axis=0)
    return separation, np.where(np.isnan(separation), np.nan, stability)


def _indicator(partitions: np.ndarray, n_groups: int) -> sparse.csr_array:
    """Return which rows each group holds, in any of the partitions. -1 is no group."""
    which, rows = np.nonzero(partitions >= 0)
    entries = np.ones(len(rows), np.float32), (partitions[which, rows], rows)
    return sparse.csr_array(entries, (n_groups, partitions.shape[1]))


def _comes_back(
    members: sparse.csr_array, partitions: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """Whether some community of one subsample matches each group."""
    is_in, counts = partitions[0] >= 0, partitions.max(axis=1).astype(np.intp) + 1
    numbered = np.where(is_in, partitions + (np.cumsum(counts) - counts)[:, None], -1)
    communities = _indicator(numbered, counts.sum())
    sizes = communities.sum(axis=1)
    # No community spans two pieces of the graph, so Ward's linkage goes on from the coarsest.
    coarsest = np.flatnonzero(sizes)[np.flatnonzero(sizes) >= counts[:-1].sum()]
    joined = sparse.eye_array(len(sizes), format="csr")
    if len(coarsest) > 2:
        merges = ward(communities[coarsest] @ points / sizes[coarsest, None])
        branches = list(np.eye(len(coarsest), dtype=np.float32))
        for left, right in merges[:-1, :2].astype(np.intp):
            branches.append(branches[left] + branches[right])
        joined = sparse.vstack([joined, sparse.csr_array(np.array(branches)) @ joined[coarsest]])
    shared = (members @ communities.T @ joined.T).tocoo()
    unions = (members @ is_in)[shared.row] + (joined @ sizes)[shared.col] - shared.data
    return np.isin(np.arange(members.shape[0]), shared.row[shared.data >= _SAME_GROUP * unions])


def _measure_separation(points: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return how deeply the density dips between each group and the nearest others, from 0 to 1."""
    rows = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels)))
    offsets = [points[own[:: 1 + len(own) // _MOST_ROWS]] for own in rows[:-1]]
    centres = [own.mean(axis=0) for own in offsets]
    offsets = [own - centre for own, centre in zip(offsets, centres, strict=True)]
    # A row has no say in the line on which it is placed, or any two sets would lie apart.
    pulls = [np.einsum("ij,ij->i", own, own) / max(len(own) - 1, 1) for own in offsets]

    def dip(first: int, second: int) -> float:
        """1 - (the least density between the two means) / (the lower density at the two)."""
        line = centres[second] - centres[first]
        along = offsets[first] @ line + pulls[first], offsets[second] @ line - pulls[second]
        places = np.concatenate(along) / (line @ line + 1e-12)
        places[len(along[0]) :] += 1
        densities = np.exp(-(((places - _PLACES[:, None]) / _BANDWIDTH) ** 2) / 2).sum(axis=1)
        return 1 - (densities.min() + 1e-12) / (min(densities[0], densities[-1]) + 1e-12)

    distances = euclidean_distances(centres)
    np.fill_diagonal(distances, -1)
    rivals = np.argsort(distances, axis=1)[:, 1 : 1 + _N_RIVALS]
    return np.array([min((dip(g, rival) for rival in rivals[g]), default=0) for g in groups])
