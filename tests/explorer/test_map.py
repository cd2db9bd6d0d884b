"""The map in the page, and the points behind it."""

import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.manifold import trustworthiness

from skhier import MHC, QuadrupletAL, Taxonomy, plot
from skhier._explorer import coordinates
from skhier._explorer import page as page_module
from tests.explorer.planted import FAMILIES, squares
from tests.explorer.reader import color_of, download, find, lasso, names_on_map, settle, spot
from tests.taxonomy.planted import judgments
from tests.tree.trees import balanced


@pytest.fixture(scope="module")
def planted():
    return squares()


def rows_of(levels, name):
    return np.flatnonzero((levels == name).any(axis=1))


def lit(page, rows):
    return [min(color_of(page, row)) < 200 for row in rows]


@pytest.mark.parametrize("phone", [False, True])
def test_names_go_from_coarse_to_fine_and_never_overlap(visit, phone):
    taxonomy, points, levels = squares(n_kinds=25, side=2)
    page = visit(taxonomy.to_html(coordinates=points), phone=phone)
    assert names_on_map(page) == set(FAMILIES)
    x, y = spot(page, int(rows_of(levels, "bees 12")[0]))
    for _ in range(4):
        page.dispatch_event("#map", "wheel", {"deltaY": -250, "clientX": x, "clientY": y})
        names = names_on_map(page)
    assert names
    assert names <= set(levels["kind"])
    page.click("#map-fit")
    page.select_option("#color-by", label="by level 2")
    assert 10 < len(names_on_map(page) & set(levels["kind"])) < 150
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_tree_lights_rows_and_a_row_opens_its_group(visit, planted):
    taxonomy, points, levels = planted
    page = visit(taxonomy.to_html(coordinates=points))
    bee, cat = rows_of(levels, "bees 1")[0], rows_of(levels, "cats 2")[0]
    assert lit(page, [bee, cat]) == [True, True]
    page.get_by_role("treeitem").get_by_text("bees", exact=True).click()
    assert lit(page, [bee, cat]) == [True, False]

    page.mouse.move(*spot(page, int(cat)))
    expect(page.locator("#tip")).to_contain_text(f"cell-{cat}<i>specimen</i> {cat} of the cats")
    corner = rows_of(levels, "cats 2")[points[rows_of(levels, "cats 2")].sum(axis=1).argmax()]
    page.mouse.click(*spot(page, int(corner)))
    expect(page.locator("#branch-name")).to_have_text("cats 2")
    expect(page.locator(".row.selected .name")).to_have_text("cats 2")
    expect(page.locator("#clicked")).to_contain_text(f"cell-{corner}")
    assert lit(page, [bee, cat]) == [False, True]
    assert page.locator("i").count() == 0


def test_search_lights_rows_by_their_texts_and_selects_them(visit, planted):
    taxonomy, points, levels = planted
    page = visit(taxonomy.to_html(coordinates=points))
    eels = rows_of(levels, "eels")
    page.fill("#search", "of the EELS")
    assert lit(page, [eels[0], rows_of(levels, "ants")[0]]) == [True, False]
    assert page.locator(".row .found").all_text_contents() == ["48", "16", "16", "16"]
    page.get_by_text("Select all 48 rows").click()
    rows = download(page, page.locator("#download-members"))
    assert [int(row["row"]) for row in rows] == eels.tolist()


def test_colours_follow_levels_labels_batches_markers_and_confidence(visit, planted):
    taxonomy, points, levels = planted
    is_odd = np.arange(len(points)) % 2
    page = visit(taxonomy.to_html(coordinates=points, labels={"odd": is_odd}))
    rows = np.arange(40)
    for choice, truth in [
        ("by odd", is_odd),
        ("by batch", taxonomy.batch_),
        ("by level 1", levels["family"]),
        ("by level 2", levels["kind"]),
    ]:
        page.select_option("#color-by", label=choice)
        colors = [str(color_of(page, row)) for row in rows]
        np.testing.assert_array_equal(
            *(pd.factorize(np.array(c)[rows])[0] for c in (colors, truth))
        )
    page.select_option("#color-by", label="cats_gene")
    is_dark = [sum(color_of(page, row)) < 400 for row in rows]
    assert is_dark == (levels["family"] == "cats").tolist()[:40]

    astray = rows_of(levels, "ants 0")[0]
    page = visit(squares()[0].assign([astray], to="figs 1").to_html(coordinates=points))
    page.select_option("#color-by", label="by confidence")
    assert np.argmin([sum(color_of(page, row)) for row in [astray, *rows[rows != astray]]]) == 0


def test_a_drag_pans_the_wheel_zooms_about_the_pointer_and_two_fingers_pinch(visit, planted):
    taxonomy, points, _ = planted
    page = visit(taxonomy.to_html(coordinates=points))
    first, second = (np.array(spot(page, row)) for row in (0, 1))
    page.mouse.move(*first)
    page.mouse.down()
    page.mouse.move(*first + 20, steps=2)
    page.mouse.up()
    assert spot(page, 1) == pytest.approx(second + 20, abs=0.1)
    page.mouse.wheel(0, -200)
    page.wait_for_function("() => state.view.zoom > 1")
    assert spot(page, 0) == pytest.approx(first + 20, abs=1)

    page = visit(taxonomy.to_html(coordinates=points), phone=True)
    screen, before = page.context.new_cdp_session(page), np.subtract(spot(page, 0), spot(page, 1))
    for kind, reach in [("touchStart", 30), ("touchMove", 45), ("touchMove", 60)]:
        fingers = [{"x": 195 + side * reach, "y": 300, "id": side + 1} for side in (-1, 1)]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        settle(page)
    assert np.subtract(spot(page, 0), spot(page, 1)) == pytest.approx(2 * before, rel=0.02)


def test_coordinates_are_matched_by_name_or_taken_from_obsm(planted):
    taxonomy, points, levels = planted
    frame = pd.DataFrame(points, levels.index)
    assert taxonomy.to_html(coordinates=frame[::-1]) == taxonomy.to_html(coordinates=points)
    assert "The map shows 280 of the 288 rows." in taxonomy.to_html(coordinates=frame[8:])

    X = np.random.default_rng(0).normal(size=(30, 4))
    fitted = Taxonomy(MHC()).fit(anndata.AnnData(X, obsm={"X_umap": X[:, 2:].round()}))
    assert fitted.to_html(coordinates="X_umap") == fitted.to_html(coordinates=X[:, 2:].round())
    for wrong, words in [
        ("X_tsne", r"'X_tsne' is not .* \['X_umap'\]"),
        (X, r"shape \(30, 2\); got \(30, 4\)"),
        (X[:9, :2], "coordinates .* 30 rows"),
        (np.full((30, 2), "a"), "coordinates must hold numbers"),
        (np.full((30, 2), np.inf), "Row 0 of coordinates is infinite"),
        (np.full((30, 2), np.nan), "no row a point"),
    ]:
        with pytest.raises(ValueError, match=words):
            fitted.to_html(coordinates=wrong)


def test_without_the_library_the_page_works_and_says_how_to_get_a_map(visit, planted, monkeypatch):
    monkeypatch.setitem(sys.modules, "openTSNE", None)
    coordinates._run_tsne.cache_clear()
    page = visit(planted[0].to_html())
    expect(page.locator("#no-map")).to_contain_text("openTSNE")
    expect(page.locator("#map")).to_be_hidden()
    find(page, "bees 1")
    expect(page.locator("#branch-name")).to_have_text("bees 1")
    with pytest.raises(ImportError, match=r"openTSNE.*\[map\]"):
        plot.data_map(planted[0])


def test_the_default_map_keeps_neighbours_together_and_copes_with_any_rows():
    rng = np.random.default_rng(0)
    X = 5 * np.eye(8).repeat(15, axis=0) + rng.normal(size=(120, 8))
    assert trustworthiness(X, coordinates.embed_rows(X, np.zeros(120, int))) > 0.95
    for points in (X[:2], X[:4], X[:, :1], 0 * X, X[:2].repeat(30, axis=0)):
        assert np.isfinite(coordinates.embed_rows(points, np.zeros(len(points), int))).all()


def test_a_taxonomy_of_judgments_gets_a_map(visit):
    triplets, answers, kinds = judgments(3000)
    taxonomy = Taxonomy(QuadrupletAL()).fit(triplets, responses=answers)
    page = visit(taxonomy.to_html())
    lasso(page, np.flatnonzero(kinds == 1))
    assert {row["name"][:3] for row in download(page, page.locator("#download-members"))} == {"bee"}


def test_a_sampled_map_says_so_and_keeps_small_groups_whole(visit, monkeypatch):
    for module in (coordinates, page_module):
        monkeypatch.setattr(module, "MOST_MAPPED_ROWS", 200)
    labels = np.repeat([0, 1, 2, 3], [3000, 1000, 30, 2])
    counts = np.bincount(labels[coordinates.choose_mapped_rows(labels)])
    assert counts.sum() == 200
    assert counts[0] > counts[1] > counts[2] == 30
    assert counts[3] == 2
    points = np.random.default_rng(0).normal(size=(512, 2))
    page = visit(balanced(512).to_html(coordinates=points, n_clusters=2))
    expect(page.locator("#legend")).to_contain_text("200 of the 512 rows: a sample")
    assert names_on_map(page) == {"Group 0", "Group 1"}
