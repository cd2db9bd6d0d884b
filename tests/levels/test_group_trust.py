import numpy as np
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from skhier import MHC, Taxonomy
from skhier._levels import trust
from skhier._levels.sample import draw_sample
from skhier._levels.subgroups import find_subgroups


def test_blobs_are_separate_and_stable_and_arbitrary_parts_of_one_are_not():
    X, y = make_blobs([150, 150, 400], 10, random_state=0)
    names = np.array(["first", "second", "left", "right"])
    y[(y == 2) & (X[:, 0] > np.median(X[y == 2, 0]) + 0.5)] = 3
    groups = Taxonomy(MHC()).fit(X, levels=names[y]).groups_.set_index("name")
    assert (groups.loc[["first", "second"], ["separation", "stability"]] > 0.9).all(axis=None)
    assert (groups.loc[["left", "right"], "separation"] < 0.2).all()
    assert groups.loc["right", "stability"] < 0.2


def test_a_family_of_groups_that_share_no_neighbours_is_stable():
    rng, kinds = np.random.default_rng(0), np.arange(600) % 12
    X = rng.normal(40 * rng.normal(size=(3, 8))[kinds % 3] + 8 * rng.normal(size=(12, 8))[kinds])
    subsamples = trust.cluster_subsamples(draw_sample(X))
    assert trust.rate_levels(subsamples, X, kinds[:, None] % 3)[1].min() == 1
    assert trust.rate_levels(subsamples, X, kinds[:, None] // 3)[1].max() == 0


def test_random_parts_of_wide_noise_are_not_separate():
    X = np.random.default_rng(0).normal(size=(60, 100)).astype(np.float32)
    subsamples = trust.cluster_subsamples(draw_sample(X))
    assert trust.rate_levels(subsamples, X, np.arange(60)[:, None] % 3)[0].max() < 0.3


def test_stability_counts_the_subsamples_that_hold_a_match():
    X, y = make_blobs(200, 4, centers=6, cluster_std=4, random_state=0)
    subsamples, levels = trust.cluster_subsamples(draw_sample(X)), np.column_stack([y // 3, 2 + y])
    # With the whole subsample as the coarsest community, Ward's linkage has nothing to add.
    subsamples.communities[:, -1] = subsamples.communities[:, -1].clip(max=0)
    expected = np.zeros(8)
    for group in range(8):
        for partitions in subsamples.communities:
            own = set(np.flatnonzero((levels == group).any(axis=1) & (partitions[0] >= 0)))
            others = (set(np.flatnonzero(p == c)) for p in partitions for c in set(p) - {-1})
            expected[group] += any(len(own & c) / len(own | c) >= 0.6 - 1e-9 for c in others)
    assert 0 < expected.mean() < len(subsamples.communities)
    found = trust.rate_levels(subsamples, X, levels)[1]
    np.testing.assert_allclose(found, expected / len(subsamples.communities))


def test_subgroups_are_found_in_the_rows_own_components():
    rng, y = np.random.default_rng(0), np.arange(240) % 3
    X = (rng.normal(size=(240, 100)) + 0.7 * rng.normal(size=(3, 100))[y]).astype(np.float32)
    assert adjusted_rand_score(y, find_subgroups(X)) == 1
    assert len(set(find_subgroups(X, 7))) == 7
    assert not find_subgroups(X[y == 0]).any()
