from types import SimpleNamespace

import numpy as np
import pytest

from skhier import plot
from tests.tree.trees import balanced, chain, random_tree


def hyperbolic_distance(a, b):
    gap, room_a, room_b = (np.sum(point**2, axis=-1) for point in (a - b, a, b))
    return 2 * np.arcsinh(np.sqrt(gap / ((1 - room_a) * (1 - room_b))))


def test_edges_are_geodesics_from_the_models_own_points(ax):
    tree = random_tree(12)
    points = np.random.default_rng(0).uniform(-0.7, 0.7, (12, 2))
    assert plot.disk(SimpleNamespace(dendrogram_=tree, embedding_=points), ax=ax) is ax
    edges = np.array(ax.collections[0].get_segments())
    starts, ends = edges[:, :1], edges[:, -1:]
    detours = hyperbolic_distance(starts, edges) + hyperbolic_distance(edges, ends)
    np.testing.assert_allclose(detours - hyperbolic_distance(starts, ends), 0, atol=1e-9)

    np.testing.assert_allclose(ends[::2], ends[1::2])  # two edges meet at each merge
    nodes = np.vstack([points, ends[::2, 0]])
    np.testing.assert_allclose(starts[:, 0], nodes[tree.children.ravel()], atol=1e-12)
    np.testing.assert_array_equal(ax.collections[1].get_offsets(), points)


@pytest.mark.parametrize("make_tree", [balanced, chain])
def test_100000_leaves_stay_inside_the_disk_with_few_edges(ax, make_tree):
    plot.disk(make_tree(100_000), ax=ax)
    edges = np.array(ax.collections[0].get_segments())
    assert len(edges) < 10_000
    assert np.linalg.norm(edges, axis=-1).max() < 1


@pytest.mark.parametrize(
    ("embedding", "message"),
    [([[0, 0]], "shape"), ([[0, 0], [0, 1]], "Row 1"), ([[np.nan, 0], [0, 0]], "Row 0")],
)
def test_bad_points_are_named(ax, embedding, message):
    with pytest.raises(ValueError, match=message):
        plot.disk(chain(2), embedding=embedding, ax=ax)
