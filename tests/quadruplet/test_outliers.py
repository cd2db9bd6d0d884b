import numpy as np
import pytest

from skhier._quadruplet.outliers import sink_outliers
from skhier._tree.convert import as_dendrogram
from tests.metrics.naive_trees import chain_children, random_children

HALF = 16
# Two balanced halves, their merge, and then the last leaf.
INNER = np.arange(4 * HALF - 2).reshape(-1, 2)
STRAY_ON_TOP = np.vstack([INNER + (INNER >= 2 * HALF), [2 * HALF, 4 * HALF - 1]])


def noisy_halves(stray_to_halves):
    """Similarity 2 within a half and 1 between them, with noise of 0.2 on those pairs."""
    similarity = np.ones((2 * HALF + 1, 2 * HALF + 1))
    similarity[:-1, :-1] += np.kron(np.eye(2), np.ones((HALF, HALF)))
    similarity += np.random.default_rng(0).normal(0, 0.2, similarity.shape)
    similarity[:-1, -1] = np.repeat(stray_to_halves, HALF)
    upper = np.triu(similarity, 1)
    return upper + upper.T


@pytest.mark.parametrize(
    ("stray_to_halves", "its_group"),
    [
        ((0.96, 0.9), [*range(HALF), 2 * HALF]),
        ((0.9, 0.96), [*range(HALF, 2 * HALF + 1)]),
        ((0.7, 0.6), [2 * HALF]),
    ],
)
def test_a_stray_joins_the_nearer_half_unless_it_is_clearly_apart(stray_to_halves, its_group):
    labels = as_dendrogram(sink_outliers(STRAY_ON_TOP, noisy_halves(stray_to_halves))).cut(2)
    assert np.flatnonzero(labels == labels[-1]).tolist() == its_group


def test_a_chain_stays_a_chain():
    similarity = noisy_halves((1, 1))
    chain = chain_children(len(similarity))
    assert np.array_equal(sink_outliers(chain, similarity), chain)


@pytest.mark.parametrize("seed", range(5))
def test_in_pure_noise_the_result_is_a_shallower_tree(seed):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.random((300, 300)), 1)
    before = random_children(300, rng)
    after = as_dendrogram(sink_outliers(before, upper + upper.T))
    assert after.sizes.sum() < as_dendrogram(before).sizes.sum()
