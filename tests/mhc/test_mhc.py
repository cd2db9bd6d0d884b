import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.sparse.csgraph import connected_components
from sklearn.utils.estimator_checks import parametrize_with_checks

from skhier import MHC, Views, dendrogram_purity_score
from skhier._mhc import directions, missing_views
from skhier._neighbors import approximate, search


def make_views(n=200, seed=0, noise=0.7, widths=(5, 9)):
    rng = np.random.default_rng(seed)
    labels = rng.integers(4, size=n)
    views = [rng.normal(size=(4, d))[labels] + noise * rng.normal(size=(n, d)) for d in widths]
    return views, labels


def cosines(a, b):
    a, b = (m / np.linalg.norm(m, axis=1, keepdims=True).clip(1e-300) for m in (a, b))
    return a @ b.T


def naive_rounds(views):
    """Yield each round's partition, and the lengths of its links."""
    labels = np.arange(len(views[0]))
    while (k := labels.max() + 1) > 1:
        means = [np.array([view[labels == c].mean(axis=0) for c in range(k)]) for view in views]
        distances = 1 - np.mean([cosines(m, m) for m in means], axis=0)
        np.fill_diagonal(distances, np.inf)
        links = np.eye(k, dtype=bool)[distances.argmin(axis=1)]
        labels = connected_components(links, directed=False)[1][labels]
        yield labels, np.sort(distances[np.triu(links | links.T)])


def branches(model, names):
    tree, n = model.dendrogram_, model.n_leaves_
    return [set(names[tree.leaves(node)]) for node in range(n, 2 * n - 1)]


def drop_views(n, n_views, seed):
    """A mask in which 30% of the rows lack one view."""
    rng = np.random.default_rng(seed)
    mask, rows = np.ones((n, n_views), bool), rng.permutation(n)[: int(0.3 * n)]
    mask[rows, rng.integers(n_views, size=len(rows))] = False
    return mask


@parametrize_with_checks([MHC()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("forms", ["dense", "sparse", "mixed"])
@pytest.mark.parametrize("seed", range(4))
def test_rounds_are_the_naive_ones(seed, forms):
    views, _ = make_views(seed=seed)
    views[0] *= np.random.default_rng(seed).lognormal(size=(200, 1))  # long rows weigh more
    if seed % 2:
        views[0][10:40] = views[1][35:60] = 0
    n_sparse = {"dense": 0, "mixed": 1, "sparse": 2}[forms]
    model = MHC().fit([*map(sparse.csr_array, views[:n_sparse]), *views[n_sparse:]])
    levels, lengths = zip(*naive_rounds(views), strict=True)
    np.testing.assert_array_equal(model.levels_.T[::-1], levels)
    np.testing.assert_allclose(model.merge_values_, np.concatenate(lengths), atol=1e-10)


def test_each_round_is_a_cut():
    model = MHC().fit(make_views()[0])
    rounds = np.arange(1, model.levels_.shape[1] + 1)[::-1]
    np.testing.assert_array_equal(model.dendrogram_.cut(height=rounds), model.levels_)
    counts = model.levels_.max(axis=0) + 1
    np.testing.assert_array_equal(model.dendrogram_.cut(counts), model.levels_)
    assert hierarchy.is_valid_linkage(model.linkage_matrix_)


def test_links_merge_shortest_first():
    angles = np.radians([0, 10, 13, 20])
    model = MHC().fit(np.column_stack([np.cos(angles), np.sin(angles)]))
    assert np.sort(model.children_).tolist() == [[1, 2], [3, 4], [0, 5]]
    np.testing.assert_allclose(model.merge_values_, 1 - np.cos(np.radians([3, 7, 10])))
    np.testing.assert_allclose(model.dendrogram_.heights, [1 / 3, 2 / 3, 1])


@pytest.mark.parametrize("missing", [False, True])
def test_the_order_of_the_rows_does_not_matter(missing):
    views = Views(make_views()[0], mask=drop_views(200, 2, 0) if missing else None)
    order = np.random.default_rng(1).permutation(200)
    first, second = MHC(random_state=0).fit(views), MHC(random_state=1).fit(views[order])
    assert branches(first, np.arange(200)) == branches(second, order)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("scales", [(2e307, 1e-305), (1e-305, 1.0)])
def test_values_near_the_ends_of_the_float_range(scales, form):
    views, _ = make_views()
    scaled = [form(view * scale) for view, scale in zip(views, scales, strict=True)]
    with np.errstate(over="raise", invalid="raise"):
        np.testing.assert_array_equal(MHC().fit(scaled).children_, MHC().fit(views).children_)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("row", [[0.1, 0.7, 0.3], [0, 0, 0]])
def test_copies_give_a_tree_that_scipy_can_draw(row, form):
    rows = np.vstack([np.tile(row, (1500, 1)), np.random.default_rng(0).normal(size=(20, 3))])
    drawn = hierarchy.dendrogram(MHC().fit(form(rows)).linkage_matrix_, no_plot=True)
    assert len(drawn["leaves"]) == 1520


@pytest.mark.parametrize(
    "views",
    [
        [[[1.0, 0], [2.0, 1]]],
        [np.zeros((9, 2))],
        [np.eye(30)] * 20,
        [np.eye(8, dtype=bool), np.ones((8, 1))],
    ],
    ids=["two rows", "all zero", "20 views", "boolean and one column"],
)
def test_odd_input_gives_the_naive_rounds(views):
    levels, lengths = zip(*naive_rounds([np.asarray(view, float) for view in views]), strict=True)
    model = MHC().fit(views)
    np.testing.assert_array_equal(model.levels_.T[::-1], levels)
    np.testing.assert_allclose(model.merge_values_, np.concatenate(lengths), atol=1e-10)


def test_wide_sparse_views_stay_sparse():
    rng = np.random.default_rng(0)
    topics = np.arange(2000) % 4
    columns = np.hstack(
        [
            topics[:, None] * 50 + rng.integers(50, size=(2000, 20)),
            rng.integers(400_000, size=(2000, 80)),
        ]
    )
    words = sparse.csr_array(
        (np.ones(columns.size), columns.ravel(), np.arange(2001) * 100), (2000, 400_000)
    )
    MHC().fit(words[:20])
    tracemalloc.start()
    model = MHC().fit(words)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert dendrogram_purity_score(topics, model) > 0.99


def test_memory_maps_and_dask_arrays_give_the_same_tree(tmp_path):
    array = pytest.importorskip("dask.array")
    views, _ = make_views()
    np.save(tmp_path / "view.npy", views[0])
    lazy = [np.load(tmp_path / "view.npy", mmap_mode="r"), array.from_array(views[1], (30, 4))]
    assert MHC().fit(lazy).dendrogram_ == MHC().fit(views).dendrogram_


@pytest.mark.parametrize("fit_form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("new_form", [np.asarray, sparse.csr_array])
def test_new_rows_go_to_the_nearest_row_in_the_views_they_have(fit_form, new_form):
    views, _ = make_views(260)
    views[0][:30] = 0
    old, new, mask = [v[:200] for v in views], [v[200:] for v in views], drop_views(60, 2, 0)
    model = MHC(n_clusters=200).fit([fit_form(view) for view in old])
    similarity = sum(cosines(new[v], old[v]) * mask[:, [v]] for v in range(2))
    predicted = model.predict(Views([new_form(view) for view in new], mask=mask))
    np.testing.assert_array_equal(predicted, similarity.argmax(axis=1))
    np.testing.assert_array_equal(model.predict(old), model.labels_)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_missing_view_is_the_mean_of_the_nearest_rows_that_have_it(form):
    views, mask = make_views()[0], drop_views(200, 2, 0)
    filled = [view.copy() for view in views]
    for v, other in ((0, 1), (1, 0)):
        similarity = cosines(views[other][~mask[:, v]], views[other] * mask[:, [other]])
        donors = np.argsort(-similarity * mask[:, v], axis=1)[:, :10]
        filled[v][~mask[:, v]] = views[v][donors].mean(axis=1)
    model = MHC().fit(Views([form(view) for view in views], mask=mask))
    np.testing.assert_allclose(model.merge_values_, MHC().fit(filled).merge_values_)


@pytest.mark.parametrize("share_missing", [0.005, 0.3, 0.8])
def test_each_of_many_views_is_filled_from_the_nearest_rows_that_have_it(share_missing):
    mask = np.random.default_rng(0).random((200, 8)) > share_missing
    mask[:, 0] = True
    views = [
        view * has[:, None] for view, has in zip(make_views(widths=[3] * 8)[0], mask.T, strict=True)
    ]
    similarity = sum(cosines(view, view) for view in views)
    polars = directions.read_polar(Views(views, mask=mask))
    filled = missing_views.fill_directions(polars, mask, np.random.default_rng(0))
    for view, has, polar in zip(views, mask.T, filled, strict=True):
        donors = np.argsort(-similarity[:, has])[:, : min(10, int(has.sum() ** 0.5))]
        expected = np.where(has[:, None], view, view[has][donors].mean(axis=1))
        np.testing.assert_allclose(polar.directions * np.exp(polar.log_lengths)[:, None], expected)


def test_views_that_no_row_shares_or_has():
    views, labels = make_views(noise=0.1, widths=(5, 9, 3))
    first = np.arange(200) < 100
    model = MHC().fit(Views(views, mask=np.column_stack([first, ~first, np.zeros(200, bool)])))
    assert len(set(zip(model.levels_[:, -1], labels, first, strict=True))) == len(
        set(model.levels_[:, -1])
    )


def test_view_support_tells_signal_from_noise():
    views, _ = make_views(noise=0.1)
    noise = np.random.default_rng(1).normal(size=(200, 300))
    tree = MHC().fit({"signal": views[1], "noise": noise}).dendrogram_
    assert tree.view_names == ("signal", "noise")
    signal, chance = tree.view_support[tree.sizes > 30].max(axis=0)
    assert signal > 0.9
    assert chance < 0.1


def test_large_inputs_follow_the_seed_and_keep_their_purity(monkeypatch):
    views, labels = make_views(3000, widths=(20, 20), noise=1.0)
    exact = dendrogram_purity_score(labels, MHC().fit(views))
    monkeypatch.setattr(directions, "_FLOAT64_VALUES", 0)
    monkeypatch.setattr(search, "_EXACT_QUERY_ROWS", 0)
    monkeypatch.setattr(approximate, "_CELL_ROWS", 32)
    first, again, other = (MHC(random_state=seed).fit(views) for seed in (0, 0, 1))
    assert first.dendrogram_ == again.dendrogram_ != other.dendrogram_
    assert dendrogram_purity_score(labels, first) > exact - 0.02


def test_verbose_shows_a_bar(capsys):
    MHC().fit(np.eye(4))
    assert capsys.readouterr().err == ""
    MHC(verbose=True).fit(np.eye(4))
    assert "linking: 100%" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["mnist_usps", "bdgp", "handwritten"])
def test_missing_views_beat_mean_filling_and_any_one_view(shared, name):
    with np.load(shared / "data" / f"{name}.npz") as stored:
        views = [stored[f"view_{v}"] for v in range(len(stored["view_names"]))]
        labels = stored["y"]
    mask = drop_views(len(labels), len(views), 0)
    filled = [
        np.where(has[:, None], view, view[has].mean(axis=0))
        for view, has in zip(views, mask.T, strict=True)
    ]
    peers = [dendrogram_purity_score(labels, MHC().fit(X)) for X in (filled, *filled)]
    assert dendrogram_purity_score(labels, MHC().fit(Views(views, mask=mask))) > max(peers)


def test_a_column_in_huge_units_does_not_hide_the_others():
    (_, view), labels = make_views(noise=0.2)
    X = np.column_stack([view, 1e6 * np.random.default_rng(1).normal(size=(200, 2))])
    assert dendrogram_purity_score(labels, MHC().fit(X)) > 0.9
