import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.cluster import AgglomerativeClustering

from skhier import MHC, Taxonomy, Views
from tests.explorer.reader import download, find, table
from tests.taxonomy.planted import KINDS, cells, parent_paths


@pytest.fixture(scope="module")
def fitted():
    views, kinds = cells()
    batch = np.where(np.arange(len(kinds)) % 3, "north", "south")
    views = Views({v: views[v] for v in views.view_names}, row_names=views.row_names, batch=batch)
    with pytest.warns(UserWarning, match="batches"):
        taxonomy = Taxonomy(MHC(), depth=2).fit(views)
    return taxonomy.rename({"1": "<b>=first</b>"}), np.array(KINDS)[kinds], batch


def shown(page, column):
    return page.locator(f".row .{column}").all_text_contents()


def finest_groups(taxonomy):
    return taxonomy.groups_[~taxonomy.groups_["path"].isin(parent_paths(taxonomy))]


def test_the_page_opens_on_the_named_groups_and_goes_to_a_level_or_a_cut(visit, fitted):
    taxonomy = fitted[0]
    groups, page = taxonomy.groups_, visit(taxonomy.to_html())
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
    expect(page.locator("#branch-facts")).to_contain_text(f"support {group['support']:.2f}")
    markers = {f"{f}  {view}": d for view, found in group["markers"].items() for f, d in found}
    assert len(markers) >= 2
    assert table(page, "markers") == pytest.approx(markers, abs=0.0051)
    assert page.locator("#typical li").all_text_contents() == group["typical_rows"]
    assert table(page, "mix") == pd.Series(kinds[members]).value_counts().to_dict()
    assert table(page, "mix-1") == pd.Series(batch[members]).value_counts().to_dict()
    page.fill("#search", group["markers"]["rna"][-1][0])
    expect(page.locator("#matches")).to_contain_text(f"group {group['path']}")


def test_strays_are_drawn_inside_their_groups(visit):
    rng = np.random.default_rng(0)
    centres = 14 * np.eye(6)[:3]
    outliers = centres.repeat(3, axis=0) + 25 * np.tile(np.eye(6)[3:], (3, 1))
    X = np.vstack([centres.repeat(60, axis=0), outliers]) + rng.normal(size=(189, 6))
    taxonomy = Taxonomy(AgglomerativeClustering(linkage="single")).fit(X)
    groups, finest = taxonomy.groups_, finest_groups(taxonomy)
    assert sum(len(taxonomy.dendrogram_.leaves(node)) for node in finest["node"]) < len(X)
    page = visit(taxonomy.to_html())
    assert list(map(int, shown(page, "size"))) == groups["size"].tolist()
    rows = pd.DataFrame(download(page, page.locator("#download-groups")))
    expected = finest.iloc[taxonomy.labels_][["path", "name"]]
    np.testing.assert_array_equal(rows[["group", "group_name"]], expected)


def test_noise_is_one_row_that_can_be_unfolded(visit):
    page = visit(Taxonomy(MHC()).fit(np.random.default_rng(0).normal(size=(80, 5))).to_html())
    assert shown(page, "size") == ["80"]
    page.click("#fold")
    assert sum(map(int, shown(page, "size")[1:])) == 80
