"""Edits in the page, which Python must repeat exactly."""

import copy

import numpy as np
import pytest
from playwright.sync_api import expect

from skhier._taxonomy.contents import label_rows
from tests.explorer.planted import squares
from tests.explorer.reader import download, lasso, saved_file, shown, spot, table


@pytest.fixture(scope="module")
def planted():
    return squares()


def saved_and_applied(page, taxonomy):
    """Apply the page's edits to a copy, and check that it has what the page shows."""
    edited = copy.deepcopy(taxonomy).apply_edits(saved_file(page, page.locator("#save")))
    page.click("#reset")
    listed = zip(*(shown(page, column) for column in ("group", "name", "size")), strict=True)
    groups = edited.groups_[["path", "name", "size"]].astype(str)
    assert sorted(listed) == sorted(groups.itertuples(index=False, name=None))
    labelled = label_rows(edited)
    paths, levels = labelled.pop("path"), list(labelled.values())
    assert page.locator("#level option:not([value='0'])").count() == len(levels)
    for level, names in enumerate(levels):
        page.select_option("#level", index=level)
        rows = download(page, page.locator("#download-groups"))
        assert [row["group_name"] for row in rows] == names.tolist()
    assert [row["group"] for row in rows] == paths.tolist()
    return edited


def answer(page, action, group=None, name=None):
    page.click(f"#{action}")
    if group is not None:
        page.locator("#choice").get_by_text(group).first.click()
    if name is not None:
        page.fill("#name", name)
    page.click("#confirm")


def click_row(page, name, **how):
    page.get_by_role("treeitem").get_by_text(name, exact=True).click(**how)


def test_edits_by_mouse_survive_a_reload_and_apply_as_shown(visit, planted):
    taxonomy, points, levels = planted
    page = visit(taxonomy.to_html(coordinates=points))
    click_row(page, "ants 0")
    answer(page, "rename", name="bees")
    expect(page.locator("#problem")).to_have_text("Group 2 already has that name.")
    page.fill("#name", "<img src=x> =1")
    page.click("#confirm")
    click_row(page, "bees 0")
    click_row(page, "bees 1", modifiers=["Shift"])
    answer(page, "merge", name="workers")
    click_row(page, "cats 2")
    answer(page, "move", "dogs 0")
    eels, figs = (np.flatnonzero(levels["kind"] == kind) for kind in ("eels 0", "figs 1"))
    corner = eels[points[eels, 0] < points[eels, 0].min() + 1.5]
    lasso(page, corner)
    answer(page, "create", name="elvers")
    lasso(page, figs)
    answer(page, "assign", "ants 1")
    click_row(page, "dogs")
    answer(page, "merge", "cats", "a mistake")
    page.click("#undo")

    page.reload()
    expect(page.get_by_role("status")).to_contain_text("5 edits from your last visit")
    assert page.locator("img").count() == 0
    labelled = label_rows(saved_and_applied(page, taxonomy))
    expected = levels["kind"].replace(["bees 0", "bees 1"], "workers").to_numpy()
    expected[expected == "ants 0"], expected[expected == "dogs 0"] = (
        "<img src=x> =1",
        "other dogs 0",
    )
    expected[corner], expected[figs] = "elvers", "ants 1"
    assert labelled["level_3"].tolist() == expected.tolist()
    assert set(labelled["level_1"][levels["kind"] == "cats 2"]) == {"dogs"}

    page.click("#redo")
    assert "a mistake" in shown(page, "name")
    page = visit(taxonomy.to_html(coordinates=points))
    assert sorted(shown(page, "name")) == sorted(taxonomy.groups_["name"])


def test_edits_by_keyboard_apply_as_shown(visit, planted):
    taxonomy, points, _ = planted
    page = visit(taxonomy.to_html(coordinates=points))

    def keys(*pressed):
        for key in pressed:
            page.keyboard.type(key[1:]) if key[0] == ":" else page.keyboard.press(key)

    def tab_to(wanted, key="Tab"):
        for _ in range(25):
            keys(key)
            if page.evaluate("document.activeElement.id") == wanted:
                return
        pytest.fail(f"{key} does not reach {wanted}")

    tab_to("search")
    keys(":ants 2", "Enter", "F2", ":queens", "Enter")
    tab_to("merge")
    keys("Enter", ":ants 1", "Enter")
    tab_to("move")
    keys("Enter", ":2", "Enter", "Control+z", "Control+Shift+z")
    tab_to("map", "Shift+Tab")
    keys("Home", *["ArrowDown"] * 4)
    for arrow in ("ArrowLeft", "ArrowUp", "ArrowRight"):
        keys("Space", *[arrow] * 3)
    keys("Space", "Enter")
    count = int(page.text_content("#branch-name").split()[1])
    tab_to("create")
    keys("Enter", ":odd ones", "Enter")
    groups = saved_and_applied(page, taxonomy).groups_.set_index("name")
    assert groups.loc["queens", ["path", "size"]].tolist() == ["2.4", 32]
    assert groups.loc["odd ones", "size"] == count > 0


@pytest.mark.parametrize("seed", range(2))
def test_random_edits_of_automatically_named_groups_apply_as_shown(visit, seed):
    taxonomy, points, _ = squares(n_kinds=2, is_named=False)
    page, rng = visit(taxonomy.to_html(coordinates=points)), np.random.default_rng(seed)
    for step in range(10):
        action = rng.choice(["rename", "merge", "move", "assign", "create"])
        if action in ("assign", "create"):
            page.evaluate(
                f"pick(outline.tree.order.slice({step * 9}, {step * 9 + 3 ** (step % 4)}))"
            )
        else:
            page.click("#reset")
            page.locator(".row").nth(int(rng.integers(page.locator(".row").count()))).click()
        page.click(f"#{action}")
        if action != "rename":
            index = int(rng.integers(page.locator("#choice option").count()))
            page.select_option("#choice", index=index)
        if action == "rename" or (action in ("merge", "create") and step % 2):
            page.fill("#name", f"name {step}")
        page.click("#confirm")
        expect(page.locator("#dialog")).to_be_hidden()
    assert len(saved_and_applied(page, taxonomy).edits_) >= 10


def test_a_changed_group_drops_the_measures_of_the_fit(visit, planted):
    taxonomy, points, _ = planted
    page = visit(taxonomy.to_html(coordinates=points))
    click_row(page, "ants 0")
    answer(page, "merge", "ants 1")
    expect(page.locator("#measures")).to_have_count(0)
    assert set(table(page, "markers")) >= {"k0_gene", "k1_gene"}
    click_row(page, "ants")
    expect(page.locator("#measures")).to_have_count(1)


def test_comparing_two_groups_shows_what_tells_them_apart(visit, planted):
    taxonomy, points, levels = planted
    page = visit(taxonomy.to_html(coordinates=points))
    click_row(page, "ants 0")
    answer(page, "compare", "figs 2")
    for side, genes in enumerate([["ants_gene", "k0_gene"], ["figs_gene", "k2_gene"]]):
        wanted = [f"{gene}  rna" for gene in genes]
        assert [name for name in table(page, f"higher-{side}") if "rna" in name][:2] == wanted
        assert table(page, f"higher-{side}")[wanted[0]] == pytest.approx(9, rel=0.3)
        shares = [table(page, f"higher-{side}", column)[wanted[0]] for column in (1, 2)]
        assert shares == [100 - 100 * side, 100 * side]
    page.keyboard.down("Shift")
    rows = np.flatnonzero(levels["kind"] == "cats 2")
    page.mouse.click(*spot(page, int(rows[points[rows].sum(axis=1).argmax()])))
    page.keyboard.up("Shift")
    expect(page.locator("#branch-name")).to_have_text("ants 0 against cats 2")


def test_in_a_notebook_edits_work_and_the_page_says_that_it_cannot_keep_them(visit, planted):
    frame = visit(planted[0].to_html(coordinates=False)._repr_html_()).frames[1]
    click_row(frame, "ants")
    answer(frame, "rename", name="emmets")
    expect(frame.get_by_role("status")).to_contain_text("cannot keep edits here")
    assert "emmets" in shown(frame, "name")
