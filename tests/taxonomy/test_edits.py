import copy
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from Bio import Phylo
from sklearn.metrics import adjusted_rand_score

import skhier
from skhier import MHC, Taxonomy
from skhier._taxonomy.contents import read_contents
from tests.taxonomy.naive import Naive, rows_by_path
from tests.taxonomy.planted import KINDS, LINEAGES, cells

VIEWS, TRUTH = cells()


@pytest.fixture(scope="module")
def fitted():
    """Groups 1 and 2 have two subgroups each, with the ids 4 to 7. Group 3 has none."""
    return Taxonomy(MHC()).fit(VIEWS, levels=np.column_stack([LINEAGES[TRUTH], TRUTH]))


@pytest.fixture
def taxonomy(fitted):
    return copy.deepcopy(fitted)


def by_id(taxonomy):
    return taxonomy.groups_.set_index("id")


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.groups_, second.groups_)
    pd.testing.assert_frame_equal(first.edits_, second.edits_)
    np.testing.assert_array_equal(first.levels_, second.levels_)
    assert first.dendrogram_ == second.dendrogram_


def assert_all_agrees(taxonomy):
    rows, table, levels = rows_by_path(taxonomy), taxonomy.groups_, taxonomy.levels_
    for group in table.itertuples():
        own = sorted(rows[group.path])
        assert sorted(taxonomy.dendrogram_.leaves(group.node)) == own
        column = levels[:, group.level - 1]
        assert np.flatnonzero(column == column[own[0]]).tolist() == own
        assert group.size == len(own)
        assert set(group.typical_rows) <= {taxonomy.dendrogram_.names[row] for row in own}
    assert set(table["level"]) == set(range(1, levels.shape[1] + 1))
    assert (levels[:, -1] == taxonomy.labels_).all()
    assert table["name"].is_unique


def edit_at_random(taxonomy, naive, rng, name):
    """Make one edit in both, or return False if the one drawn is impossible."""
    nodes = [node for path, node in naive.root.walk() if path]
    first, second, third = (nodes[i] for i in rng.integers(len(nodes), size=3))
    rows = set(rng.choice(len(TRUTH), rng.choice([1, 3, 40])).tolist())
    rows = second.rows if rng.random() < 0.1 else rows
    maybe, to = rng.choice([name, None]), rng.choice([second.id, second.id, None])
    match rng.choice(["merge", "move", "assign", "create", "split", "rename"]):
        case "merge":
            chosen = [first, second, third][: rng.integers(2, 4)]
            if sum(len(n.rows) for n in chosen) > len(set().union(*(n.rows for n in chosen))):
                return False
            taxonomy.merge([node.id for node in chosen], name=maybe)
            naive.merge([node.id for node in chosen], maybe)
        case "move" if to not in [node.id for _, node in first.walk()]:
            taxonomy.move(first.id, to=to)
            naive.move(first.id, to)
        case "assign" if not first.children:
            taxonomy.assign(sorted(rows), to=first.id)
            naive.assign(rows, first.id)
        case "create":
            taxonomy.assign(sorted(rows), to, new_group=maybe or True)
            naive.create(rows, to, maybe)
        case "split" if len(first.rows) > 3 and not first.children:
            path = by_id(taxonomy.split(first.id, 3))["path"][first.id]
            naive.split(first.id, [rows_by_path(taxonomy)[f"{path}.{i}"] for i in (1, 2, 3)])
        case "rename":
            taxonomy.rename({first.id: name})
            first.name = name
        case _:
            return False
    return True


@pytest.mark.parametrize("seed", range(6))
def test_random_edits_agree_with_a_naive_model_and_can_all_be_undone(taxonomy, seed, tmp_path):
    rng, naive, earlier = np.random.default_rng(seed), Naive(taxonomy), []
    while len(earlier) < 12:
        before = copy.copy(taxonomy)
        if not edit_at_random(taxonomy, naive, rng, f"mine {len(earlier)}"):
            continue
        earlier.append(before)
        if rng.random() < 0.3:
            skhier.save(taxonomy, tmp_path / "t.skhier")
            taxonomy = skhier.load(tmp_path / "t.skhier")
        rows, table = rows_by_path(taxonomy), taxonomy.groups_
        assert [(g.path, g.id, rows[g.path]) for g in table.itertuples()] == naive.listing()
        given = {node.id: node.name for _, node in naive.root.walk() if node.name}
        assert by_id(taxonomy)["name"][lambda names: names.str.match("mine")].to_dict() == given
        assert_all_agrees(taxonomy)
    assert len(taxonomy.edits_) == 12
    for before in reversed(earlier):
        assert_same(taxonomy.undo(), before)
    with pytest.raises(ValueError, match="no edit to undo"):
        taxonomy.undo()


def test_every_output_follows_a_merge(taxonomy):
    untouched = by_id(taxonomy).loc[[3, 4, 5], ["name", "markers"]]
    taxonomy.merge(["2.1", "2.2"], name="T cells")
    pd.testing.assert_frame_equal(by_id(taxonomy).loc[[3, 4, 5], ["name", "markers"]], untouched)
    new, kinds = cells(seed=1, prefix="new")
    assert ((taxonomy.place(new)["name"] == "T cells") == (LINEAGES[kinds] == 1)).all()
    assert (taxonomy.predict(new) == np.array([0, 1, 2, 2, 3])[kinds]).all()
    tree = Phylo.read(io.StringIO(taxonomy.to_newick()), "newick")
    (clade,) = (clade for clade in tree.get_nonterminals() if "T cells" in (clade.name or ""))
    assert clade.count_terminals() == 120


def test_markers_and_automatic_names_follow_a_move(taxonomy):
    before = by_id(taxonomy).loc[1]
    after = by_id(taxonomy.move("2.1", to="1")).loc[1]
    fresh = Taxonomy(MHC()).fit(VIEWS, levels=taxonomy.levels_).groups_.iloc[0]
    assert after["markers"] == fresh["markers"] != before["markers"]
    assert after["name"] == fresh["name"]


def test_split_finds_what_a_merge_hid_and_never_reuses_an_id(taxonomy):
    taxonomy.merge([6, 7])
    assert taxonomy.groups_["id"].tolist() == [1, 4, 5, 2, 3]
    assert taxonomy.split("2").groups_["id"].tolist() == [1, 4, 5, 2, 8, 9, 3]
    assert adjusted_rand_score(TRUTH, taxonomy.labels_) == 1
    assert taxonomy.undo().split(2, n_groups=3).groups_["id"].tolist()[4:7] == [10, 11, 12]


@pytest.mark.parametrize(
    "rows",
    [
        [2, 0],
        ["cell0", "cell2"],
        {"cell0", "cell2"},
        np.isin(range(290), [0, 2]),
        pd.Series(np.isin(range(290), [0, 2]), VIEWS.row_names)[::-1],
    ],
)
def test_rows_are_given_by_position_name_or_mask(taxonomy, rows):
    assert rows_by_path(taxonomy.assign(rows, None, new_group="odd"))["4"] == {0, 2}


def test_rows_that_go_to_a_parent_reach_its_nearest_subgroup(taxonomy):
    rows = np.flatnonzero(LINEAGES[TRUTH] == 1)[:20]
    taxonomy.assign(rows, to="3").assign(rows, to="2")
    assert (taxonomy.labels_ == TRUTH).all()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda t: t.merge([4, 99]), "No group has the id 99"),
        (lambda t: t.merge(["1.1", 4]), "at least two groups"),
        (lambda t: t.merge("1.1"), "at least two groups"),
        (lambda t: t.merge(["1.1", "1"]), "lies inside it"),
        (lambda t: t.merge([4, 5], name="mine"), "Two groups would be named 'mine'"),
        (lambda t: t.merge([4, 5], name=" "), "must be some text"),
        (lambda t: t.move("1", to="1"), "under itself"),
        (lambda t: t.move("1", to="1.2"), "under itself"),
        (lambda t: t.move(1.2, to="2"), "its id, its path or its name"),
        (lambda t: t.split("3"), "show no subgroups"),
        (lambda t: t.split("3", 51), "n_groups.* from 2 to 50"),
        (lambda t: t.split("2", 2), r"would replace 2\.1 \(mine\)"),
        (lambda t: t.assign([290], to="3"), "no row 290"),
        (lambda t: t.assign([-1], to="3"), "no row -1"),
        (lambda t: t.assign(["cell1", "ghost"], to="3"), "No row is named 'ghost'"),
        (lambda t: t.assign([], to="3"), "at least one row"),
        (lambda t: t.assign([0.5], to="3"), "names, positions or a mask"),
        (lambda t: t.assign([True, False], to="3"), "each of the 290 rows"),
    ],
)
def test_an_impossible_edit_changes_nothing(taxonomy, edit, message):
    before = copy.deepcopy(taxonomy.rename({"2.1": "mine"}))
    with pytest.raises(ValueError, match=message):
        edit(taxonomy)
    assert_same(taxonomy, before)


def test_a_namer_is_asked_only_about_the_groups_that_an_edit_touched(taxonomy):
    calls = []
    taxonomy.set_params(namer=lambda group: calls.append(group) or f"named {len(calls)}")
    taxonomy.rename({"3": "mine"}).merge(["1", "2"]).undo()
    assert len(calls) == 5
    assert not taxonomy.groups_["name"].str.match("named").any()


def write_edits(folder, taxonomy, edits, /, **fields):
    header = {"format": "skhier-edits", "taxonomy": read_contents(taxonomy).fingerprint}
    (folder / "edits.json").write_text(json.dumps(header | {"edits": edits} | fields))
    return folder / "edits.json"


def test_a_file_of_edits_equals_the_calls_even_after_other_edits(taxonomy, tmp_path):
    edits = [
        {"action": "create", "rows": [0, 1], "to": 3, "name": None, "id": -1, "rest": -2},
        {"action": "move", "group": -1, "to": None},
        {"action": "rename", "group": -1, "name": "odd"},
        {"action": "merge", "groups": [6, 7], "name": "T"},
        {"action": "assign", "rows": [2], "to": -2},
    ]
    path = write_edits(tmp_path, taxonomy, edits, names={"-2": "as shown", "1": "T"})
    twin = copy.deepcopy(taxonomy.split("1.1", 2))
    twin.assign([0, 1], 3, new_group=True).move(11, None).rename({11: "odd"})
    twin.merge([6, 7], "T").assign([2], 10)
    taxonomy.apply_edits(path)
    assert rows_by_path(taxonomy) == rows_by_path(twin)
    assert by_id(taxonomy)["name"][[11, 6, 10]].tolist() == ["odd", "T", "as shown"]
    assert taxonomy.edits_["action"].tolist() == twin.edits_["action"].tolist()
    assert_all_agrees(taxonomy)


@pytest.mark.parametrize(
    ("last", "fields", "message"),
    [
        ({"action": "merge", "groups": [4, 5]}, {}, "edit 2: No group has the id 4"),
        ({"action": "find", "key": 4}, {}, "edit 2: its action must be one of"),
        ({"action": "move", "group": 4}, {}, "edit 2: missing .*'to'"),
        ({}, {"taxonomy": "0123"}, "made for another taxonomy"),
        ({}, {"format": "other"}, "not a file of edits"),
        ({}, {"version": 2}, "unknown version 2"),
    ],
)
def test_a_bad_file_of_edits_changes_nothing(taxonomy, fitted, tmp_path, last, fields, message):
    path = write_edits(tmp_path, taxonomy, [{"action": "merge", "groups": [4, 5]}, last], **fields)
    with pytest.raises(ValueError, match=rf"edits\.json.*{message}"):
        taxonomy.apply_edits(path)
    assert_same(taxonomy, fitted)


def test_the_same_groups_of_other_rows_are_another_taxonomy(taxonomy, tmp_path):
    other = Taxonomy(MHC()).fit(VIEWS["rna"], levels=taxonomy.levels_)
    with pytest.raises(ValueError, match="another taxonomy"):
        taxonomy.apply_edits(write_edits(tmp_path, other, []))


@pytest.mark.parametrize("name", ["CMHHC", "batches", "renamed", "judgments"])
def test_a_taxonomy_of_format_2_can_be_edited(name, tmp_path):
    taxonomy = skhier.load(Path(__file__).parents[1] / f"saved/format_2/Taxonomy-{name}.skhier")
    before, naive = taxonomy.groups_.copy(), Naive(taxonomy)
    first, last = before["id"].iloc[[0, -1]]
    taxonomy.move(last, to=first).assign([0], to=last)
    naive.move(last, first)
    naive.assign({0}, last)
    skhier.save(taxonomy, tmp_path / "t.skhier")
    taxonomy = skhier.load(tmp_path / "t.skhier")
    assert list(rows_by_path(taxonomy).values()) == [rows for *_, rows in naive.listing()]
    assert (by_id(taxonomy)["name"][first] == before["name"][0]) == (name == "renamed")
    columns = ["id", "path", "name", "size", "markers", "support"]
    pd.testing.assert_frame_equal(taxonomy.undo().undo().groups_[columns], before[columns])


def test_an_update_keeps_old_groups_and_adds_a_new_kind():
    old, kinds = cells((60, 60, 60, 60, 0))
    taxonomy = Taxonomy(MHC()).fit(old, levels=np.array(KINDS)[kinds]).merge(KINDS[:2], "B")
    before, table = rows_by_path(taxonomy), taxonomy.groups_.copy()
    assert taxonomy.changes_.empty
    new, new_kinds = cells((10, 10, 10, 10, 30), seed=1, prefix="new")
    taxonomy.update(new)
    assert_all_agrees(taxonomy)
    assert taxonomy.dendrogram_.names == old.row_names + new.row_names
    assert all(rows <= rows_by_path(taxonomy)[path] for path, rows in before.items())
    assert taxonomy.groups_[["id", "name"]][:3].equals(table[["id", "name"]])
    assert taxonomy.changes_["rows_added"].tolist() == [20, 10, 10, 30]
    assert taxonomy.changes_["is_new"].to_dict() == dict.fromkeys(table["id"], False) | {5: True}

    with pytest.raises(ValueError, match="Row 'new3' is already in the taxonomy"):
        taxonomy.update(new[3:9])
    assert adjusted_rand_score([*kinds, *new_kinds], taxonomy.undo().labels_) == 1
    assert taxonomy.groups_["name"].tolist()[:4] == sorted(KINDS[:4])
    assert_all_agrees(taxonomy)


def test_rows_without_names_are_not_added_twice():
    taxonomy = Taxonomy(MHC()).fit(VIEWS["rna"][:200]).update(VIEWS["rna"][200:])
    assert adjusted_rand_score(TRUTH, taxonomy.labels_) == 1
    with pytest.raises(ValueError, match="has the values of row 200"):
        taxonomy.update(VIEWS["rna"][200:])
