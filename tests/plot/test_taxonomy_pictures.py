"""The map, the tree of named groups and the clustermap, with few groups and with many."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgba_array
from scipy.stats import zscore

from skhier import MHC, Views, plot
from skhier._explorer.colors import palette
from tests.explorer.planted import FAMILIES, squares


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def few():
    return squares()


@pytest.fixture(scope="module")
def many():
    return squares(n_kinds=25, side=2)


def assert_legible(figure, texts):
    figure.draw_without_rendering()
    boxes = np.array([text.get_window_extent().extents for text in texts])
    overlaps = (boxes[:, None, :2] < boxes[:, 2:]).all(axis=2)
    assert (overlaps & overlaps.T).sum() == len(texts)
    assert boxes.min() >= 0
    assert (boxes[:, 2:] <= figure.bbox.size).all()
    assert min(text.get_size() for text in texts) >= 7


def test_the_map_names_each_group_at_its_rows(few, ax):
    taxonomy, points, levels = few
    assert plot.data_map(taxonomy, pd.DataFrame(points, levels.index)[::-1], level=1, ax=ax) is ax
    assert sorted(text.get_text() for text in ax.texts) == FAMILIES
    centres = pd.DataFrame(points).groupby(levels["family"].to_numpy()).mean()
    for text in ax.texts:
        assert ((centres - text.get_position()) ** 2).sum(axis=1).idxmin() == text.get_text()
    drawn = ax.collections[0]
    colors = dict(
        zip(map(tuple, drawn.get_offsets()), map(str, drawn.get_facecolor()), strict=True)
    )
    by_row = pd.Series([colors[tuple(point)] for point in points])
    np.testing.assert_array_equal(by_row.factorize()[0], levels["family"].factorize()[0])


def test_150_names_fit_on_the_map_and_small_axes_drop_some(many, ax):
    taxonomy, points, levels = many
    whole = plot.data_map(taxonomy, points, level=2, labels=levels["family"])
    assert {text.get_text() for text in whole.texts} == set(levels["kind"])
    assert_legible(whole.figure, whole.texts)
    assert [text.get_text() for text in whole.get_legend().get_texts()] == FAMILIES
    ax.figure.set_size_inches(2, 2)
    assert 5 < len(plot.data_map(taxonomy, points, level=2, ax=ax).texts) < 150


@pytest.mark.parametrize("which", ["few", "many"])
def test_the_dendrogram_names_every_group_beside_its_own_branch(which, request):
    taxonomy = request.getfixturevalue(which)[0]
    ax = plot.dendrogram(taxonomy)
    groups, tree = taxonomy.groups_, taxonomy.dendrogram_
    captions = [text.get_text().strip() for text in ax.get_yticklabels()]
    wanted = [f"{g.path}  {g.name}  ({g.size})" for g in groups.itertuples()]
    assert sorted(captions) == sorted(wanted)
    assert_legible(ax.figure, ax.get_yticklabels())
    tips = {round(p.vertices[0, 1]): p.vertices[0, 0] for p in ax.collections[1].get_paths()}
    for caption, group in zip(wanted, groups.itertuples(), strict=True):
        height = tree.heights[group.node - tree.n_leaves] if group.level == 2 else None
        assert tips.get(captions.index(caption)) == height


def test_the_dendrogram_fits_its_axes_and_shows_the_mix_of_labels(many, ax):
    taxonomy, _, levels = many
    labels = np.where(levels["kind"].str.endswith(" 0"), "rare", "usual")
    plot.dendrogram(taxonomy, labels=labels, ax=ax)
    assert len(ax.get_yticks()) == 6
    assert ax.patches[0].get_width() / ax.patches[1].get_width() == pytest.approx(24)
    assert not plot.dendrogram(taxonomy, n_clusters=3).get_xticklabels()
    with pytest.raises(TypeError, match="needs a fitted Taxonomy"):
        plot.dendrogram(taxonomy.dendrogram_, level=1)
    with pytest.raises(ValueError, match="level must be"):
        plot.dendrogram(taxonomy, level=3)


def test_the_clustermap_shows_each_rows_values_in_the_order_of_the_leaves():
    rng = np.random.default_rng(0)
    kinds = rng.integers(3, size=90)
    X = rng.normal(size=(90, 40)) + 6 * np.eye(40)[kinds]
    X = pd.DataFrame(X, [f"r{row}" for row in range(90)], [f"$g{j}" for j in range(40)])
    model = MHC(n_clusters=3).fit(X)
    order = model.dendrogram_.leaf_order
    figure = plot.clustermap(model, X[::-1], labels={"kind": kinds}, n_features=3)
    figure.savefig(io.BytesIO(), format="raw", dpi=30)
    _, bars, values = figure.axes
    names = [text.get_text() for text in values.get_xticklabels()]
    assert names == [f"$g{kind}" for kind in pd.unique(kinds[order])]
    expected = zscore(X[names].to_numpy())[order]
    np.testing.assert_allclose(values.images[0].get_array(), expected, atol=1e-5)
    colors = to_rgba_array(palette(3))[kinds[order]]
    np.testing.assert_allclose(bars.images[1].get_array()[:, 0], colors)
    with pytest.raises(ValueError, match="tree's 90 rows; got 9"):
        plot.clustermap(model, X.to_numpy()[:9])


def test_the_clustermap_names_150_groups_and_has_a_bar_for_batches(many):
    taxonomy, _, levels = many
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(len(levels), 4)), levels.index)
    figure = plot.clustermap(taxonomy, Views([X], batch=taxonomy.batch_), level=2)
    _, bars, values = figure.axes
    assert [text.get_text() for text in bars.get_xticklabels()] == ["group", "batch"]
    assert len(values.get_yticks()) == 150
    assert_legible(figure, values.get_yticklabels())


def test_the_heatmap_needs_no_rows(few, ax):
    assert len(plot.heatmap(few[0], level=1, ax=ax).get_yticks()) == 6
