import numpy as np
import pytest
import torch
from scipy.cluster.hierarchy import linkage

from skhier._disk.decode import decode
from skhier._disk.layout import lay_out, on_circle
from skhier._disk.torch.loss import ancestor_depth
from skhier._tree.assemble import merge_along_gaps
from skhier._tree.merges import lay_out_leaves
from tests.disk.naive_costs import depth, groups
from tests.metrics.naive_trees import chain_children, random_children


@pytest.mark.parametrize("n", [2, 3, 10, 80])
def test_decoding_joins_the_deepest_pairs_first(n):
    angles = np.random.default_rng(n).uniform(-7, 7, n)
    i, j = np.triu_indices(n, 1)
    depths = ancestor_depth(torch.tensor(angles[i] - angles[j]), torch.tensor(0.9)).numpy()
    brute_force = linkage(10 - depths, "single")[:, :2].astype(int)
    assert groups(decode(on_circle(angles, 0.9))) == groups(brute_force)


@pytest.mark.parametrize("n", [2, 3, 200])
def test_a_tree_decodes_to_itself(n):
    tree = random_children(n, np.random.default_rng(n))
    points = lay_out(tree)
    assert groups(decode(points)) == groups(tree)
    assert np.linalg.norm(points, axis=1).max() < 1


@pytest.mark.parametrize("shape", ["chain", "bushy"])
def test_a_million_leaves_decode_exactly(shape):
    n, rng = 10**6, np.random.default_rng(0)
    tree = (
        chain_children(n) if shape == "chain" else merge_along_gaps(np.arange(n), rng.random(n - 1))
    )

    def runs_of_leaves(children):
        _, starts, sizes, _ = lay_out_leaves(children)
        np.testing.assert_array_equal(starts[:n], np.arange(n))
        return np.sort(starts * (n + 1) + sizes)

    decoded = decode(lay_out(tree))
    np.testing.assert_array_equal(runs_of_leaves(decoded), runs_of_leaves(tree))


def test_coinciding_points_decode_to_a_balanced_tree():
    assert depth(decode(np.full((1500, 2), 0.5))) == 11


def test_nothing_is_decoded_from_nan():
    with pytest.raises(ValueError, match="NaN"):
        decode(np.array([[0.1, 0.2], [np.nan, 0.0]]))
