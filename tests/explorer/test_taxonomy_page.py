from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from scipy.cluster.hierarchy import linkage

import skhier
from skhier import MHC, Dendrogram, Taxonomy, Views
from tests.explorer.planted import squares
from tests.explorer.reader import download, find, shown, table
from tests.taxonomy.planted import KINDS, cells, parent_paths


@pytest.fixture(scope="module")
def fitted():
    views, kinds = cells()
    batch = np.where(np.arange(len(kinds)) % 3, "north", "south")
    views = Views({v: views[v] for v in views.view_names}, row_names=views.row_names, batch=batch)
    taxonomy = Taxonomy(MHC(), depth=2).fit(views)
    return taxonomy.rename({"1": "<b>=first</b>"}), np.array(KINDS)[kinds], batch


def finest_groups(taxonomy):
    return taxonomy.groups_[~taxonomy.groups_["path"].isin(parent_paths(taxonomy))]


def test_the_page_opens_on_the_named_groups_and_goes_to_a_level_or_a_cut(visit, fitted):
    taxonomy = fitted[0]
    groups, page = taxonomy.groups_, visit(taxonomy.to_html(coordinates=False))
    assert groups["level"].max() == 2
    assert shown(page, "group") == groups["path"].tolist()
    assert shown(page, "name") == groups["name"].tolist()
    assert list(map(int, shown(page, "size"))) == groups["size"].tolist()
    assert page.locator("b").count() == 0
    page.select_option("#level", label="level 1")
    assert shown(page, "group") == groups.query("level == 1")["path"].tolist()
    page.select_option("#level", label="a cut")
    page.fill("#groups", "2")
    rows = download(page, page.locator("#download-groups"))
    assert [int(row["group"]) for row in rows] == taxonomy.dendrogram_.cut(2).tolist()


def test_a_group_is_found_by_a_marker_and_explains_itself(visit, fitted, tmp_path):
    taxonomy, kinds, batch = fitted
    page = visit(taxonomy.to_html(tmp_path / "copy.html", labels={"kind": kinds}), phone=True)
    assert (tmp_path / "copy.html").read_bytes() == (tmp_path / "tree.html").read_bytes()
    group, members = finest_groups(taxonomy).iloc[1], taxonomy.labels_ == 1
    find(page, group["path"])
    expect(page.locator("#branch-name")).to_have_text(group["name"])
    measures = group[["separation", "stability", "support"]].rename({"support": "held-out F1"})
    measures = measures.to_dict()
    assert table(page, "measures") == pytest.approx(measures, abs=0.0056)
    markers = {f"{f}  {view}": d for view, found in group["markers"].items() for f, d in found}
    assert len(markers) >= 2
    assert table(page, "markers") == pytest.approx(markers, abs=0.051)
    shares = np.concatenate(list(group["shares"].values()))
    for side in range(2):
        expected = dict(zip(markers, 100 * shares[:, side], strict=True))
        assert table(page, "markers", 1 + side) == pytest.approx(expected, abs=1)
    assert page.locator("#typical li").all_text_contents() == group["typical_rows"]
    assert table(page, "mix") == pd.Series(kinds[members]).value_counts().to_dict()
    assert table(page, "mix-1") == pd.Series(batch[members]).value_counts().to_dict()
    page.fill("#search", group["markers"]["rna"][0][0])
    expect(page.locator("#matches")).to_contain_text(f"group {group['path']}")


def test_the_panel_and_the_csv_give_a_row_the_same_group(visit, fitted):
    page = visit(fitted[0].to_html(coordinates=False))
    for choice in ("all groups", "level 1", "a cut"):
        page.select_option("#level", label=choice)
        if choice == "a cut":
            page.fill("#groups", "9")
        find(page, "cell17")
        row = download(page, page.locator("#download-groups"))[17]
        expect(page.locator("#branch-facts")).to_have_text(f"row 17 · group {row['group']}")
        words = row.get("group_name", f"Group {row['group']}")
        expect(page.locator("#around li").last).to_contain_text(words)


def test_outliers_stay_in_their_groups_and_show_no_other_branchs_support(visit):
    rng = np.random.default_rng(0)
    centres = 14 * np.eye(6)[:3]
    outliers = centres.repeat(3, axis=0) + 25 * np.tile(np.eye(6)[3:], (3, 1))
    X = np.vstack([centres.repeat(60, axis=0), outliers]) + rng.normal(size=(189, 6))
    plain = Dendrogram.from_linkage(linkage(X, "single"))
    support = rng.uniform(0.1, 1, (188, 1))
    tree = Dendrogram(plain.children, plain.heights, None, ["only"], support)
    levels = np.append(np.arange(180) // 60, np.arange(9) // 3)
    taxonomy = Taxonomy(tree).fit(X, levels=levels)
    page = visit(taxonomy.to_html(coordinates=False))
    assert shown(page, "size") == ["63"] * 3
    rows = download(page, page.locator("#download-groups"))
    assert [int(row["group"]) - 1 for row in rows] == levels.tolist()

    find(page, "185")
    for _ in range(4):  # up from an outlier, through branches that the estimator never had
        page.click("#parent")
        members = [int(row["row"]) for row in download(page, page.locator("#download-members"))]
        merge = tree.common_ancestor(members) - 189
        is_own = tree.sizes[merge] == len(members) < 189
        expected = {"only": support[merge, 0]} if is_own else {}
        assert table(page, "support") == pytest.approx(expected, abs=0.0051)


def test_typical_rows_show_their_texts(visit):
    taxonomy = squares()[0]
    page, group = visit(taxonomy.to_html(coordinates=False)), taxonomy.groups_.iloc[1]
    find(page, group["name"])
    assert page.locator("#typical q").all_text_contents() == group["typical_texts"]


def test_words_take_the_place_of_an_embeddings_dimensions(visit):
    kinds = np.arange(60) % 3
    X = 5 * np.eye(8)[kinds] + np.random.default_rng(0).normal(size=(60, 8))
    texts = np.array(["red apple", "blue whale", "green frog"])[kinds]
    page = visit(Taxonomy(MHC()).fit(X, levels=kinds, texts=texts).to_html(coordinates=False))
    page.locator(".row").first.click()
    markers = set(table(page, "markers"))
    assert markers
    assert markers <= {*" ".join(texts).split(), *texts}


def test_a_taxonomy_of_version_0_2_gets_a_page(visit):
    taxonomy = skhier.load(Path(__file__).parents[1] / "saved/format_2/Taxonomy.skhier")
    assert sorted(shown(visit(taxonomy.to_html()), "name")) == sorted(taxonomy.groups_["name"])


def test_noise_is_one_row_that_can_be_unfolded(visit):
    page = visit(Taxonomy(MHC()).fit(np.random.default_rng(0).normal(size=(80, 5))).to_html())
    assert shown(page, "size") == ["80"]
    page.click("#fold")
    assert sum(map(int, shown(page, "size")[1:])) == 80
