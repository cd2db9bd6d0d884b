import tracemalloc

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex, to_rgba_array
from scipy.spatial.distance import pdist
from sklearn.cluster import AgglomerativeClustering
from sklearn.pipeline import make_pipeline

from skhier import Dendrogram, plot
from skhier._explorer.colors import palette
from skhier.plot._coloring import color_tree
from tests.tree.trees import AWKWARD_NAMES, balanced, chain, leaves_under, random_tree


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_a_small_tree_is_drawn_whole_in_the_colours_of_its_groups(ax):
    tree = random_tree(30)
    assert plot.dendrogram(tree, n_clusters=4, ax=ax) is ax
    assert texts(ax.get_xticklabels()) == list(map(str, tree.leaf_order))
    wedges, links = ax.collections
    assert not wedges.get_paths()
    elbows, colors = np.array(links.get_segments()), links.get_colors()
    np.testing.assert_array_equal(np.sort(elbows[:, 2, 1]), np.repeat(tree.heights, 2))
    from_leaves = np.flatnonzero(elbows[:, 0, 1] == 0)
    drawn = {elbows[link, 0, 0]: to_hex(colors[link]) for link in from_leaves}
    assert drawn == {x: palette(4)[group] for x, group in enumerate(tree.cut(4)[tree.leaf_order])}
    assert tree.cut(height=ax.lines[0].get_ydata()[0]).max() == 3


@pytest.mark.parametrize("make_tree", [balanced, chain])
def test_100000_leaves_fold_to_few_shapes(ax, make_tree):
    plot.dendrogram(make_tree(100_000), labels=np.arange(100_000) // 30_000, ax=ax)
    assert sum(len(shapes.get_paths()) for shapes in ax.collections) < 3000
    assert texts(ax.get_legend().get_texts()) == ["0", "1", "2", "3"]
    strip = np.reshape(ax.images[0].get_array(), (-1, 4))
    shares = [np.mean([to_hex(pixel) == color for pixel in strip]) for color in palette(4)]
    np.testing.assert_allclose(shares, [0.3, 0.3, 0.3, 0.1], atol=0.005)


def test_wedges_tile_the_leaves(ax):
    plot.dendrogram(balanced(1024), detail=8, ax=ax)
    bases = sorted(tuple(path.vertices[[0, 2], 0]) for path in ax.collections[0].get_paths())
    assert bases == [(start - 0.5, start + 127.5) for start in range(0, 1024, 128)]


@pytest.mark.parametrize("unlabelled", [0, 0.6, 1])
@pytest.mark.parametrize("n_classes", [1, 2, 5, 70])
def test_a_branch_belongs_to_the_class_with_two_thirds_of_its_labels(n_classes, unlabelled):
    tree, rng = random_tree(300), np.random.default_rng(0)
    labels = np.where(rng.random(300) < 0.3, rng.integers(n_classes, size=300), tree.cut(n_classes))
    known = rng.random(300) >= unlabelled
    coloring = color_tree(tree, np.where(known, labels, None), None)
    for owner, leaves in zip(coloring.owners, leaves_under(tree.children), strict=True):
        counts = np.bincount(labels[leaves][known[leaves]], minlength=1)
        is_owned = 3 * counts.max() >= 2 * counts.sum() > 0
        assert [*coloring.names, "none"][owner] == (str(counts.argmax()) if is_owned else "none")


def test_labels_are_matched_by_name():
    labels = pd.Series({"c": "late", "b": None, "a": "early"})
    coloring = color_tree(random_tree(3, names="abc"), labels, None)
    assert coloring.names == ["early", "late"]
    assert coloring.owners[:3].tolist() == [0, -1, 1]


@pytest.mark.parametrize("gap", [None, np.nan, ""])
@pytest.mark.parametrize("draw", [plot.dendrogram, plot.disk])
def test_a_missing_label_is_no_class(ax, draw, gap):
    draw(balanced(4), labels=["a", gap, "b", gap], ax=ax)
    assert texts(ax.get_legend().get_texts()) == ["a", "b"]


def test_a_gap_does_not_rename_whole_numbers():
    assert color_tree(balanced(4), np.array([1, np.nan, 20, 2.5]), None).names == ["1", "2.5", "20"]


def test_the_strip_shows_the_mix_of_the_labelled_leaves_and_is_blank_without_any(ax):
    labels = ["a", "b", "b", "b", None, None, None, None] * 200 + [None] * 1600
    plot.dendrogram(chain(3200), labels=labels, ax=ax)
    strip = np.asarray(ax.images[0].get_array())
    assert not strip[:, 200:, 3].any()
    shown = np.array([to_hex(pixel) for pixel in strip[:, :200].reshape(-1, 4)])
    assert [np.mean(shown == color) for color in palette(2)] == [0.25, 0.75]


@pytest.mark.parametrize("container", [list, pd.Series])
def test_one_huge_label_is_stored_once(ax, container):
    tree, labels = balanced(5000), container(["x" * 20_000] + ["a", "b"] * 2499 + [None])
    tracemalloc.start()
    plot.dendrogram(tree, labels=labels, ax=ax)
    tree.to_html(labels=labels)
    tree.to_html(labels={"one": labels, "two": labels})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6  # padding every label to the longest takes 400 MB


def test_the_colours_differ_also_without_red_green_vision():
    def smallest_gap(colors, vision):
        linear = to_rgba_array(colors)[:, :3] ** 2.2 @ np.transpose(vision)
        return 255 * pdist(linear.clip(0) ** (1 / 2.2)).min()

    # Machado, Oliveira and Fernandes (2009), at full strength.
    deuteranopia = [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]]
    assert smallest_gap(palette(30), np.eye(3)) > 30
    assert smallest_gap(palette(10), deuteranopia) > 40


@pytest.mark.parametrize("draw", [plot.dendrogram, plot.disk])
def test_names_and_labels_stay_text(ax, draw):
    names = ["_hidden", "$\\notacommand$", *(name for name in AWKWARD_NAMES if len(name) < 20)]
    draw(random_tree(len(names), names=names), labels=names, ax=ax)
    expected = sorted(name.strip() for name in names)
    assert sorted(texts(ax.get_legend().get_texts())) == expected
    assert sorted(texts(ax.texts or ax.get_xticklabels())) == expected


@pytest.mark.parametrize("draw", [plot.dendrogram, plot.disk])
def test_a_pipelines_own_cut_is_the_default_and_a_figure_is_made(draw):
    pyplot.switch_backend("agg")
    points = np.random.default_rng(0).normal(size=(20, 2))
    ax = draw(make_pipeline(AgglomerativeClustering(7)).fit(points))
    pyplot.close(ax.figure)
    assert texts(ax.get_legend().get_texts()) == [f"group {group}" for group in range(7)]


@pytest.mark.parametrize("heights", [[0.0], [0.0, 5e-324], [1e-9, 1e-8], [1.0, 1e300]])
def test_tiny_trees_with_extreme_heights(ax, heights):
    plot.dendrogram(Dendrogram(chain(len(heights) + 1).children, heights), detail=1, ax=ax)
    assert ax.get_ylim()[0] < 0 <= heights[-1] < ax.get_ylim()[1]


@pytest.mark.parametrize("arguments", [{"labels": [1]}, {"n_clusters": 9}, {"detail": 0}])
def test_bad_arguments_are_named(ax, arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        plot.dendrogram(chain(5), ax=ax, **arguments)
