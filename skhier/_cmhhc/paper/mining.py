"""Hard triplets of rows, mined by walks on the neighbour graph."""

from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize

from ..._neighbors import nearest_neighbors, neighbor_graph

# Rows that serve as anchors. More are steadier, and cost time in proportion.
_N_ANCHORS = 1024
# More triplets for each anchor cover more of its pairs, and cost only memory.
_TRIPLETS_AN_ANCHOR = 16


class Triplets(NamedTuple):
    """Mined rows, and what each triplet counts for."""

    rows: np.ndarray  # (3, m): anchors, positives, negatives
    weights: np.ndarray  # (m,): the positive's manifold similarity, with a mean of 1 per anchor


def mine_triplets(
    vectors: np.ndarray,
    n_neighbors: int,
    k_pos: int,
    k_neg: int,
    strict: bool,
    rng: np.random.Generator,
) -> Triplets:
    """Draw hard triplets for some anchors, in O(anchors x n x d).

    This is equations 2, 3 and 15 of Lin et al. (https://arxiv.org/abs/2205.02618), after Iscen et
    al. (https://arxiv.org/abs/1803.11095). The result is empty if no anchor has a hard positive.
    """
    anchors = rng.permutation(len(vectors))[:_N_ANCHORS]
    manifold = manifold_similarity(nearest_neighbors(vectors, n_neighbors)[0], anchors)
    closeness = vectors[anchors] @ vectors.T - (vectors * vectors).sum(axis=1) / 2
    positives, negatives = hard_sets(closeness, manifold, anchors, k_pos, k_neg, strict)
    usable = np.flatnonzero(positives.any(axis=1) & negatives.any(axis=1))
    n_draws = _TRIPLETS_AN_ANCHOR * min(_N_ANCHORS // len(anchors), 4)
    near, far = (_draw(members[usable], n_draws, rng) for members in (positives, negatives))
    weights = manifold[usable[:, None], near]
    weights /= weights.mean(axis=1, keepdims=True)
    rows = np.stack([anchors[usable].repeat(n_draws), near.ravel(), far.ravel()])
    return Triplets(rows, weights.ravel())


def manifold_similarity(neighbors: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Return the chance that a walk of one to three steps from each anchor ends at each row.

    These are the first terms of (I - P)^-1, where P takes one step on the neighbour graph. They
    rank the nearest rows as the whole series does, and keep each anchor's work local.
    """
    step = normalize(neighbor_graph(neighbors), "l1")
    one = step[anchors]
    two = one @ step
    return (one + two + two @ step).toarray() / 3


def hard_sets(
    closeness: np.ndarray,
    manifold: np.ndarray,
    anchors: np.ndarray,
    k_pos: int,
    k_neg: int,
    strict: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Mark each anchor's positives and negatives among all rows. The similarities are changed."""
    own = np.arange(len(anchors)), anchors
    closeness[own], manifold[own] = -np.inf, 0
    ranked, ranked_on_manifold = np.sort(closeness), np.sort(manifold)

    def nearest(k: int) -> tuple[np.ndarray, np.ndarray]:
        reached = manifold >= ranked_on_manifold[:, -k, None].clip(1e-30)
        return closeness >= ranked[:, -k, None], reached

    close, close_on_manifold = nearest(k_pos)
    near, near_on_manifold = nearest(k_neg)
    positives = close_on_manifold & ~close
    negatives = (near if strict else ~near) & ~near_on_manifold & ~positives
    negatives[own] = False
    return positives, negatives


def _draw(members: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw marked columns of each row, uniformly and with replacement."""
    sizes = np.count_nonzero(members, axis=1)
    places = (np.cumsum(sizes) - sizes)[:, None] + rng.integers(
        sizes[:, None], size=(len(sizes), count)
    )
    return np.flatnonzero(members)[places] % members.shape[1]
