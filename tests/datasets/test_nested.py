import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage

from skhier.datasets import make_nested_views
from skhier.metrics import aari


def test_without_distraction_ward_finds_the_planted_tree():
    views, levels = make_nested_views(320, distraction=0, noise=0.3, random_state=0)
    assert aari(levels, linkage(np.hstack(views.arrays), "ward")) == 1


def test_by_default_ward_follows_the_private_groups():
    views, levels = make_nested_views(800, random_state=0)
    assert aari(levels, linkage(np.hstack(views.arrays), "ward")) < 0.2


def test_a_seed_repeats():
    first, second = (make_nested_views(50, 3, 30, random_state=4)[0] for _ in range(2))
    assert first.view_sizes == (30, 30, 30)
    np.testing.assert_array_equal(first.arrays, second.arrays)


def test_too_few_features_are_refused():
    with pytest.raises(ValueError, match="n_features must be an integer of at least 23"):
        make_nested_views(n_features=10)
