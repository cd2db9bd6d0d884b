import csv

import numpy as np
import pytest
from playwright.sync_api import expect

from skhier import Dendrogram
from tests.tree.trees import AWKWARD_NAMES, balanced, chain, random_tree

N = 300
LABELS = np.random.default_rng(0).choice(["ant", "bee", "cat"], N, p=[0.6, 0.3, 0.1])


@pytest.fixture(scope="module")
def tree():
    plain = random_tree(N)
    support = np.random.default_rng(0).uniform(-1, 1, (N - 1, 2))
    names = [f"cell-{row}" for row in range(N)]
    return Dendrogram(plain.children, plain.heights, names, ["rna", "protein"], support)


def download(page, button):
    with page.expect_download() as started:
        button.click()
    with open(started.value.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def drawn_rows(page):
    return page.locator(".row").evaluate_all("rows => rows.map(row => +row.dataset.node)")


def find(page, text):
    page.fill("#search", text)
    page.press("#search", "Enter")


def test_rows_cover_every_leaf_in_order_through_folding_and_unfolding(visit, tree):
    page = visit(tree.to_html(n_clusters=3))
    at_first = drawn_rows(page)
    branch = tree.children[-1].max()
    knob = page.locator(f'.knob[data-node="{branch}"]')
    knob.click()
    folded = drawn_rows(page)
    assert branch in folded
    assert len(folded) < len(at_first)
    for rows in (at_first, folded):
        np.testing.assert_array_equal(np.hstack(list(map(tree.leaves, rows))), tree.leaf_order)
    knob.click()
    assert drawn_rows(page) == at_first
    page.click("#fold")
    assert drawn_rows(page) == folded
    page.click("#reset")
    assert drawn_rows(page) == at_first


def test_a_branch_shows_size_label_mix_and_support_and_downloads_members(visit, tree):
    page = visit(tree.to_html(labels=LABELS, n_clusters=4))
    node = max(drawn_rows(page), key=lambda row: len(tree.leaves(row)))
    members = np.sort(tree.leaves(node))
    page.click(f'.row[data-node="{node}"] .name')

    expect(page.locator("#branch-name")).to_have_text(f"Branch: {len(members)} leaves")
    names, counts = (page.locator(f"#mix .{c}").all_text_contents() for c in ("name", "value"))
    assert dict(zip(names, map(int, counts), strict=True)) == dict(
        zip(*np.unique(LABELS[members], return_counts=True), strict=True)
    )
    assert page.locator("#support .name").all_text_contents() == ["rna", "protein"]
    support = list(map(float, page.locator("#support .value").all_text_contents()))
    np.testing.assert_allclose(support, tree.view_support[node - N], atol=0.0051)
    groups = tree.cut(4)
    assert download(page, page.locator("#download-members")) == [
        {"row": str(i), "name": f"cell-{i}", "group": str(groups[i]), "label": LABELS[i]}
        for i in members
    ]


def test_dragging_the_cut_gives_the_groups_at_that_height(visit, tree):
    page = visit(tree.to_html(n_clusters=2))

    def knob_x(node):
        box = page.locator(f'.knob[data-node="{node}"] circle').bounding_box()
        return box["x"] + box["width"] / 2

    root, lower = 2 * N - 2, max(drawn_rows(page))
    per_height = (knob_x(lower) - knob_x(root)) / (tree.heights[-1] - tree.heights[lower - N])
    height = tree.heights[-6:-4].mean()
    page.hover("#handle text")
    page.mouse.down()
    page.mouse.move(knob_x(root) + (tree.heights[-1] - height) * per_height, 200, steps=3)
    page.mouse.up()
    expect(page.locator("#groups")).to_have_value("6")
    rows = download(page, page.locator("#download-groups"))
    assert [int(row["group"]) for row in rows] == tree.cut(height=height).tolist()


def test_typing_a_number_of_groups_matches_cut_and_nonsense_is_ignored(visit, tree):
    page = visit(tree.to_html())
    for typed, count in [("1", 1), (str(N), N), ("17", 17), ("0", 17), ("2.5", 17)]:
        page.fill("#groups", typed)
        rows = download(page, page.locator("#download-groups"))
        assert [int(row["group"]) for row in rows] == tree.cut(count).tolist()


def test_search_prefers_the_exact_name_and_the_keyboard_walks_on(visit, tree):
    page = visit(tree.to_html())
    page.fill("#search", "no such")
    expect(page.locator("#matches")).to_have_text("0 matches")
    find(page, "CELL-12")
    expect(page.locator("#matches p")).to_have_text("11 matches")
    expect(page.locator(".row.selected .name")).to_have_text("cell-12")
    expect(page.locator(".row.selected")).to_be_in_viewport()
    parent = N + np.flatnonzero((tree.children == 12).any(axis=1))[0]
    page.press("#scroller", "ArrowLeft")
    expect(page.locator("#branch-facts")).to_contain_text(f"node {parent} ")
    page.press("#scroller", "ArrowLeft")
    rows = drawn_rows(page)
    page.press("#scroller", "ArrowDown")
    assert page.get_attribute(".row.selected", "data-node") == str(rows[rows.index(parent) + 1])


def test_names_stay_text_in_the_page_and_in_csv(visit):
    n, plain = len(AWKWARD_NAMES), random_tree(len(AWKWARD_NAMES))
    tree = Dendrogram(plain.children, plain.heights, AWKWARD_NAMES, ["<b>"], np.zeros((n - 1, 1)))
    page = visit(tree.to_html(labels=AWKWARD_NAMES, title="<b>$data</b>"))
    shown = page.locator(".row .name").evaluate_all("all => all.map(n => n.firstChild.data)")
    assert shown == [AWKWARD_NAMES[leaf] for leaf in tree.leaf_order]
    assert page.title() == page.text_content("h1") == "<b>$data</b>"
    find(page, "<b>")
    expect(page.locator("#branch-name")).to_have_text("<b>")
    page.click("#parent")
    expect(page.locator("#support .name")).to_have_text("<b>")
    assert page.locator("b").count() == 0
    assert page.evaluate("window.broken") is None
    rows = download(page, page.locator("#download-groups"))
    as_text = [name.replace("=1+1", "'=1+1") for name in AWKWARD_NAMES]
    assert [row["name"] for row in rows] == [row["label"] for row in rows] == as_text


def test_two_explorers_in_a_notebook_work_apart(visit, tree):
    cells = [tree.to_html(title='"one"'), random_tree(5, names="abcd北").to_html()]
    assert len(repr(cells[0])) < 80  # a notebook stores this beside the HTML
    page = visit('<meta charset="utf-8">' + "".join(cell._repr_html_() for cell in cells))
    first, second = (page.frame_locator("iframe").nth(index) for index in range(2))
    expect(first.locator("h1")).to_have_text('"one"')
    expect(first.locator("#summary")).to_have_text("300 leaves")
    rows = download(page, second.locator("#download-members"))
    assert [row["name"] for row in rows] == list("abcd北")


@pytest.mark.parametrize("make_tree", [balanced, chain])
def test_100000_leaves_draw_only_what_is_in_sight(visit, make_tree):
    n = 100_000
    page = visit(make_tree(n).to_html(labels=np.arange(n) % 7, n_clusters=2))
    find(page, "0")  # the deepest leaf of the chain, which unfolds all of it
    expect(page.locator('.row.selected[data-node="0"]')).to_be_in_viewport()
    page.fill("#groups", str(n))
    find(page, "54321")
    expect(page.locator(".row.selected")).to_contain_text("group 54321")
    expect(page.locator(".row.selected")).to_be_in_viewport()
    assert page.locator("#picture *").count() < 1500


@pytest.mark.parametrize("heights", [[0.0], [0.0, 5e-324], [1.0, 1e300]])
def test_tiny_trees_with_extreme_heights_draw(visit, heights):
    n = len(heights) + 1
    page = visit(Dendrogram(chain(n).children, heights).to_html())
    assert drawn_rows(page) == list(range(n))


def test_writes_the_page_that_it_returns(tree, tmp_path):
    page = tree.to_html(tmp_path / "tree.html", title="北京")
    assert (tmp_path / "tree.html").read_text(encoding="utf-8") == page


@pytest.mark.parametrize("arguments", [{"labels": [0, 1]}, {"n_clusters": N + 1}])
def test_bad_arguments_are_named_and_leave_the_old_file(tree, tmp_path, arguments):
    (file := tmp_path / "tree.html").write_text("old")
    with pytest.raises(ValueError, match=next(iter(arguments))):
        tree.to_html(file, **arguments)
    assert file.read_text() == "old"
