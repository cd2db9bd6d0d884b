import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from skhier import Dendrogram
from tests.explorer.reader import download, drawn_rows, find, table
from tests.tree.trees import AWKWARD_NAMES, balanced, chain, random_tree

N = 300
LABELS = np.random.default_rng(0).choice(["ant", "bee", "cat"], N, p=[0.6, 0.3, 0.1])


@pytest.fixture(scope="module")
def tree():
    plain = random_tree(N)
    support = np.random.default_rng(0).uniform(-1, 1, (N - 1, 2))
    names = [f"cell-{row}" for row in range(N)]
    return Dendrogram(plain.children, plain.heights, names, ["rna", "protein"], support)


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
    assert len(drawn_rows(page)) == 3


def test_a_branch_shows_size_label_mix_and_support_and_downloads_members(visit, tree):
    page = visit(tree.to_html(labels=LABELS, n_clusters=4))
    node = max(drawn_rows(page), key=lambda row: len(tree.leaves(row)))
    members = np.sort(tree.leaves(node))
    page.click(f'.row[data-node="{node}"] .name')

    expect(page.locator("#branch-name")).to_have_text(f"Branch: {len(members)} rows")
    assert table(page, "mix") == pd.Series(LABELS[members]).value_counts().to_dict()
    support = dict(zip(tree.view_names, tree.view_support[node - N], strict=True))
    assert table(page, "support") == pytest.approx(support, abs=0.0051)
    top = pd.Series(LABELS[members]).value_counts(normalize=True)
    expect(page.locator("#branch-facts")).to_contain_text(
        f"purity {top.iloc[0]:.0%} ({top.index[0]})"
    )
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
    page.hover("#handle")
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
    page.fill("#search", "CELL-12")
    expect(page.locator("#matches p")).to_have_text("11 matches")
    page.press("#search", "Enter")
    expect(page.locator(".row.selected .name")).to_have_text("cell-12")
    expect(page.locator(".row.selected")).to_be_in_viewport()
    parent = N + np.flatnonzero((tree.children == 12).any(axis=1))[0]
    page.press("#scroller", "ArrowLeft")
    expect(page.locator("#branch-facts")).to_contain_text(f"node {parent} ")
    page.press("#scroller", "ArrowLeft")
    rows = drawn_rows(page)
    page.press("#scroller", "ArrowDown")
    assert page.get_attribute(".row.selected", "data-node") == str(rows[rows.index(parent) + 1])


def test_a_cut_shows_its_groups_and_leaves_the_selection_alone(visit, tree):
    page = visit(tree.to_html(n_clusters=3))
    find(page, "cell-12")
    page.click("#parent")
    members = download(page, page.locator("#download-members"))
    for count in (7, 20, 2):
        for key in ("End", "Backspace", "Backspace", *str(count)):
            page.press("#groups", key)
        groups, nodes = tree.cut(count), drawn_rows(page)
        assert sorted(nodes) == sorted(tree.common_ancestor(groups == g) for g in range(count))
        names = [f"Group {groups[tree.leaves(node)[0]]}" for node in nodes]
        assert page.locator(".row .group").all_text_contents() == names
        expect(page.locator(".row.holds .group")).to_have_text(f"Group {groups[12]}")
        again = download(page, page.locator("#download-members"))
        assert [row["row"] for row in again] == [row["row"] for row in members]
        # The line has every undone merge on its left, and every group on its right.
        line = centre(page.locator("#cut"))[0]
        knobs = page.locator(".knob circle").evaluate_all(
            "all => all.map(knob => knob.getBoundingClientRect()).map(box => box.x + box.width / 2)"
        )
        assert sum(x < line for x in knobs) == count - 1
    expect(page.locator("#download-groups")).to_be_in_viewport()


def test_zooming_spreads_merges_that_crowd_round_the_cut(visit):
    crowded = Dendrogram(balanced(8).children, [0.1, 0.1001, 0.1002, 0.1003, 0.5, 0.501, 1])
    page = visit(crowded.to_html(n_clusters=3))

    def gap():
        low, high = (centre(page.locator(f'.knob[data-node="{n}"] circle'))[0] for n in (12, 13))
        assert high < centre(page.locator("#cut"))[0] < low
        return low - high

    before = gap()
    for _ in range(3):
        page.click("#tree-in")
        page.press("#scroller", "+")
    assert gap() == pytest.approx(64 * before, rel=0.1)
    page.click("#reset")
    assert gap() == pytest.approx(before, abs=0.02)


def count_shown(page):
    """The number of groups, on which the box, the handle and the summary must agree."""
    count = int(page.input_value("#groups"))
    assert page.get_attribute("#handle", "aria-valuenow") == str(count)
    assert f" in {count} group" in page.text_content("#summary")
    return count


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_at_390_pixels_nothing_is_clipped_and_every_control_is_in_reach(visit, tree):
    labels = {"a long name for a column of labels": np.char.multiply(LABELS, 40), "site": LABELS}
    page = visit(tree.to_html(labels=labels, title="unbroken" * 12), phone=True)
    page.tap(f'.row[data-node="{max(drawn_rows(page))}"] .name')
    assert page.evaluate("[innerWidth, document.documentElement.scrollWidth]") == [390, 390]
    parts = "header > *, #headings > *, .row > *, .knob, .stack, aside td, aside button"
    edges = page.locator(parts).evaluate_all(
        "all => all.map(part => part.getBoundingClientRect()).flatMap(box => [box.left, box.right])"
    )
    assert 0 <= min(edges) < max(edges) <= 390
    assert page.locator(".row .what").first.bounding_box()["width"] > 90
    expect(page.locator(".row .share").first).to_have_text(re.compile(r"\d+%"))
    expect(page.locator(".row .share").first).to_be_in_viewport()
    for control in page.locator(":is(input, select, button:not(.plain), #handle):visible").all():
        if control.get_attribute("aria-disabled") != "true":
            control.tap(trial=True, timeout=10_000)


@pytest.mark.parametrize("part", ["#handle", "#cut"])
def test_the_cut_follows_a_finger_to_the_end_of_its_move(visit, tree, part):
    page = visit(tree.to_html(n_clusters=2), phone=True)
    screen, (x, y) = page.context.new_cdp_session(page), centre(page.locator(part))
    y = min(y, centre(page.locator("#scroller"))[1])

    def touch(kind, *points):
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    touch("touchStart", {"x": x, "y": y})
    counts = []
    for moved in (20, 30, 40, 50):
        touch("touchMove", {"x": x + moved, "y": y + moved / 10})
        counts.append(count_shown(page))
    touch("touchEnd")
    assert np.diff([2, *counts]).min() > 0


def test_a_slow_drag_passes_every_count_in_both_directions(visit):
    crowded = Dendrogram(balanced(64).children, [*np.linspace(0.5, 0.501, 62), 1])
    page = visit(crowded.to_html(n_clusters=3))
    x, y = centre(page.locator("#handle"))
    page.mouse.move(x, y)
    page.mouse.down()
    counts = []
    for moved in [*range(1, 9), *range(7, 3, -1)]:
        page.mouse.move(x + moved, y)
        counts.append(count_shown(page))
    assert counts == [*range(4, 12), *range(10, 6, -1)]


def test_back_returns_to_the_same_view_but_another_tree_starts_afresh(visit, tree, tmp_path):
    page = visit(tree.to_html(labels={"kind": LABELS, "site": LABELS[::-1]}, n_clusters=3))
    page.fill("#groups", "17")
    page.select_option("#color-by", label="by site")
    find(page, "cell-12")
    before = page.locator("#rows").inner_html()
    (other := tmp_path / "other.html").write_text("elsewhere")
    page.goto(other.as_uri())
    page.go_back()
    assert count_shown(page) == 17
    assert page.input_value("#color-by") == "label:1"
    assert page.locator("#rows").inner_html() == before

    random_tree(9).to_html(tmp_path / "tree.html", n_clusters=4)
    page.reload()
    assert count_shown(page) == 4


def test_too_many_groups_are_refused_aloud_and_the_cut_stays(visit, tree):
    page = visit(tree.to_html(n_clusters=5))
    page.locator("#groups").select_text()
    page.keyboard.type("2000")
    page.keyboard.press("Enter")
    assert count_shown(page) == 5
    expect(page.get_by_role("status")).to_contain_text("1 to 300 groups. Still showing 5.")
    page.click("#more")
    assert count_shown(page) == 6
    expect(page.get_by_role("status")).to_be_empty()


def test_each_of_60_labels_has_its_own_look_and_can_be_looked_up(visit, tree):
    groups = tree.cut(60)
    page = visit(tree.to_html(labels=[f"type {group:02}" for group in groups]))
    page.click("#mix-more")
    assert table(page, "mix") == {f"type {g:02}": n for g, n in enumerate(np.bincount(groups))}
    looks = page.locator("#mix .swatch").evaluate_all("all => all.map(s => s.style.background)")
    assert len(set(looks)) == 60

    group = 40 + np.bincount(groups)[40:].argmax()
    find(page, f"type {group}")
    node = tree.common_ancestor(groups == group)
    expect(page.locator("#branch-facts")).to_contain_text(f"node {node} ")
    shown = set(page.locator(".row .top").all_text_contents())
    assert shown == {"", f"type {group}"}
    page.click("#mix-heading button")
    assert "" not in page.locator(".row .top").all_text_contents()


def test_long_names_can_be_read_in_full(visit):
    name, label = "a name " * 40 + "end", "unbroken" * 40
    tree = random_tree(3, names=[name, "b", "c"])
    page = visit(tree.to_html(labels=[label, "x", "x"]), phone=True)
    find(page, "a name")
    for text, whole in [("#branch-name", name), ("#mix .name button", label)]:
        assert page.text_content(text) == whole
        assert page.locator(text).evaluate("e => e.scrollWidth <= e.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize("gap", [None, np.nan, ""])
def test_rows_without_a_label_are_left_out_of_the_mix(visit, gap):
    page = visit(balanced(4).to_html(labels=["a", gap, gap, gap], n_clusters=2))
    assert table(page, "mix") == {"a": 1}
    expect(page.locator("#mix p")).to_have_text("3 rows have no label.")
    assert page.locator(".row .top").all_text_contents() == ["a", "a", *["no label"] * 4]
    strokes = [page.get_attribute(f'.knob[data-node="{n}"] circle', "stroke") for n in (4, 5, 6)]
    assert strokes[0] != strokes[1] == strokes[2]  # the root is grey too
    rows = download(page, page.locator("#download-groups"))
    assert [row["label"] for row in rows] == ["a", "", "", ""]


@pytest.mark.parametrize(
    "container", [dict, pd.DataFrame, lambda d: np.column_stack([*d.values()])]
)
def test_several_columns_of_labels_are_all_shown(visit, container):
    page = visit(balanced(4).to_html(labels=container({"u": list("aaab"), "v": list("xyyx")})))
    assert (table(page, "mix"), table(page, "mix-1")) == ({"a": 3, "b": 1}, {"x": 2, "y": 2})
    page.select_option("#color-by", "label:1")
    assert page.locator(".row:not(.heading) .top").all_text_contents() == list("xyyx")


def test_labels_find_their_leaves_by_name():
    tree, by_name = random_tree(3, names="abc"), {"c": "z", "a": "x", "b": "y"}
    assert tree.to_html(labels=by_name) == tree.to_html(labels=list("xyz"))
    frame = pd.DataFrame({"kind": by_name})
    assert tree.to_html(labels=frame) == tree.to_html(labels={"kind": list("xyz")})


def test_every_list_has_headings(visit, tree):
    page = visit(tree.to_html(labels={"kind": LABELS}))
    page.click(f'.row[data-node="{max(drawn_rows(page))}"] .name')
    expect(page.locator("#headings > span")).to_contain_text(["Group", "Rows", "kind"])
    sections = ["Make-up by kind", "Support by view", "Members"]
    expect(page.locator("section > h3")).to_have_text(sections)
    expect(page.locator("th")).to_have_text(["Label", "Rows", "Share", "View", "Silhouette"])


def test_the_keyboard_alone_does_everything_and_its_focus_shows(visit, tree):
    page = visit(tree.to_html(labels=LABELS, n_clusters=3))

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator(":focus-visible")).to_be_in_viewport()
        expect(page.locator(":focus-visible")).to_have_css("outline-style", "solid")
        return page.evaluate("document.activeElement.id")

    def tab_to(wanted):
        assert any(press("Tab") == wanted for _ in range(16))

    tab_to("search")
    page.keyboard.type("cell-12")
    assert press("ArrowDown", "ArrowDown", "Enter") == "scroller"
    expect(page.locator("#branch-name")).to_have_text("cell-120")
    active = page.get_attribute("#scroller", "aria-activedescendant")
    assert page.get_attribute(f"#{active}", "data-node") == "120"
    assert press("Shift+Tab", "ArrowRight", "ArrowRight", "ArrowLeft") == "handle"
    assert count_shown(page) == 4
    press("Tab", "End")
    assert page.get_attribute(".row.selected", "data-node") == str(drawn_rows(page)[-1])
    tab_to("parent")
    assert press(*["Enter"] * 15) == "parent"  # also once there is no parent left
    expect(page.locator("#branch-name")).to_contain_text("Whole tree")
    tab_to("mix-label-1")
    assert press("Enter") == "mix-label-1"
    expect(page.locator("#mix-heading")).to_contain_text("bee")
    tab_to("members-more")
    press("Enter")
    expect(page.locator(":focus")).to_have_text(f"cell-{tree.leaf_order[10]}")


def test_names_stay_text_in_the_page_and_in_csv(visit):
    n, plain = len(AWKWARD_NAMES), random_tree(len(AWKWARD_NAMES))
    tree = Dendrogram(plain.children, plain.heights, AWKWARD_NAMES, ["<b>"], np.ones((n - 1, 1)))
    page = visit(tree.to_html(labels=AWKWARD_NAMES, title="<b>$data</b>"))
    shown = page.locator(".row:not(.heading) .name").all_text_contents()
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
    expect(first.locator("#summary")).to_contain_text("300 rows")
    rows = download(page, second.locator("#download-members"))
    assert [row["name"] for row in rows] == list("abcd北")


@pytest.mark.parametrize("make_tree", [balanced, chain])
def test_100000_leaves_draw_only_what_is_in_sight(visit, make_tree):
    n = 100_000
    page = visit(
        make_tree(n).to_html(labels=np.array(list("abcdefg"))[np.arange(n) % 7], n_clusters=2)
    )
    find(page, "0")  # the deepest leaf of the chain, which unfolds all of it
    expect(page.locator('.row.selected[data-node="0"]')).to_be_in_viewport()
    page.fill("#groups", str(n))
    find(page, "54321")
    expect(page.locator(".row.selected .group")).to_have_text("Group 54321")
    expect(page.locator(".row.selected")).to_be_in_viewport()
    assert page.locator("#window *").count() < 1500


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
