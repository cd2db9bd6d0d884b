"""From files to a taxonomy, and its life afterwards: edits, new rows, and a later fit."""

import io
import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

import skhier
from skhier.cli import main
from skhier.preprocessing import TableViews

QUICK = "--no-picture --no-map"
WORDS = ["wool hat scarf", "steel frying pan", "oak dining table"]


def birds(first=0, n=90):
    rng, kind = np.random.default_rng(first), np.arange(n) % 3
    table = pd.DataFrame(9 * np.eye(3, 4)[kind] + rng.normal(size=(n, 4)), columns=[*"abcd"])
    return table.round(3).set_axis(pd.Index([f"b{first + k}" for k in range(n)], name="ring")), kind


def shop(first=0, n=90):
    table, kind = birds(first, n)
    table.iloc[::7, 3] = np.nan
    titles = [f"{WORDS[k]} number {first + row}" for row, k in enumerate(kind)]
    return table.assign(title=titles, shelf=np.array(["top", "mid", "low"])[kind]), kind


def read(path):
    return pd.read_csv(path, dtype={"path": str})


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    birds()[0].to_csv("birds.csv")

    def run_command(command, status=0):
        returned, printed = main(command.split()), capsys.readouterr()
        assert returned == status, printed.err
        return printed

    return run_command


@pytest.fixture
def fitted(run):
    return run(f"taxonomy birds.csv --method mhc --depth 1 {QUICK}")


def test_files_go_straight_to_a_taxonomy(run, fitted):
    expected = skhier.Taxonomy(skhier.MHC(random_state=0), depth=1).fit(birds()[0]).groups_
    groups = read("result/groups.csv")
    shown = ["path", "name", "size", "support", "separation", "stability", "id"]
    pd.testing.assert_frame_equal(groups[shown], expected[shown], check_dtype=False)
    first = expected.iloc[0]
    assert f"separation {first.separation:.2f}, stability {first.stability:.2f})" in fitted.out
    assert adjusted_rand_score(birds()[1], read("result/levels.csv")["path"]) == 1
    assert len(run("cut result -k 3").out.splitlines()) == 91
    assert "fitted already" in run(f"taxonomy result birds.csv --method mhc -o b {QUICK}", 2).err


def test_own_levels_texts_and_coordinates(run, monkeypatch):
    (table, kind), seen = birds(), {}
    monkeypatch.setattr(skhier.Taxonomy, "to_html", lambda self, path, **shown: seen.update(shown))
    notes = pd.DataFrame({"family": np.where(kind, "song", "sea"), "note": np.array(WORDS)[kind]})
    notes.assign(genus=np.array([*"xyz"])[kind]).set_axis(table.index)[::-1].to_csv("notes.csv")
    table[["a", "b"]][::-1].to_csv("map.csv")
    Path("notes.txt").write_text("".join(f"{note}, so to say\n" for note in notes["note"]))
    start = "taxonomy birds.csv --method mhc --no-picture"

    run(f"{start} --levels notes.csv:family --levels notes.csv:genus --coordinates map.csv")
    assert read("result/levels.csv")["level_1"].tolist() == notes["family"].tolist()
    assert read("result/levels.csv")["level_2"].tolist()[1:3] == ["y", "z"]
    assert_array_equal(seen["coordinates"].loc[table.index], table[["a", "b"]])
    for texts in ("notes.csv:note", "notes.txt"):
        run(f"{start} --texts {texts} --name-by texts --depth 1 --overwrite")
        for name, words in zip(read("result/levels.csv")["level_1"], WORDS, strict=False):
            assert set(name.replace(",", "").split()) & set(words.split())


def test_a_mixed_table_gives_the_tree_of_table_views(run):
    table, kind = shop()
    table.to_csv("shop.csv", na_rep="NA")
    run(f"taxonomy shop.csv --depth 1 {QUICK}")
    expected = make_pipeline(TableViews(), skhier.CMHHC(random_state=0)).fit(table)[-1]
    assert_array_equal(skhier.load("result/model.skhier").children_, expected.children_)

    paths = read("result/levels.csv")["path"][:3].tolist()
    shop(500, 4)[0].iloc[:, ::-1].to_csv("new.csv")
    assert read(io.StringIO(run("place result new.csv").out))["path"].tolist() == [*paths, paths[0]]
    run(f"taxonomy result shop.csv --depth 1 -o again {QUICK}")
    assert read("again/levels.csv").equals(read("result/levels.csv"))
    assert run("place again new.csv").out == run("place result new.csv").out
    assert adjusted_rand_score(kind, read("again/levels.csv")["path"]) == 1


@pytest.mark.parametrize("key", ["sku", "product"])
def test_mixed_tables_are_paired_by_their_key(run, key):
    table, kind = shop()
    table = table.rename(index=lambda name: f"the item {name}" if key == "product" else name)
    table.rename_axis(key)[["a", "shelf"]].to_csv("a.csv")
    table.rename_axis(key)[["b", "c", "d"]].sample(frac=1, random_state=0).to_csv("b.csv")
    table.rename_axis(key)[["b", "c"]].sample(frac=1, random_state=1).to_csv("c.csv")
    run("fit a.csv b.csv c.csv --mixed -k 3 --method mhc --no-picture")
    labels = read("result/labels.csv")
    assert labels["name"].tolist() == list(table.index)
    assert adjusted_rand_score(kind, labels["group"]) == 1
    assert ("c" if key == "sku" else key) in skhier.load("result/model.skhier").view_names_


def test_ticked_codes_and_the_advice_for_a_column(run):
    ticks = np.array(["1,4", "2,5", "3,6", "4,5", "2", "1,3"])[np.arange(90) % 6]
    birds()[0].assign(Q2=ticks, land="NL").to_csv("survey.csv")
    said = run("fit survey.csv --mixed --method mhc --no-picture").err
    assert skhier.load("result/columns.skhier").columns_.loc["Q2", "kind"] == "options"
    assert ("--column-kinds" in said, "columns=" in said) == (True, False)
    assert "names 'Q3'" in run("fit survey.csv --column-kinds Q3=text -o b --no-picture", 2).err


def test_a_text_encoder_is_loaded_by_name(run, monkeypatch):
    def model(name):
        assert name == "tiny"
        vectors = lambda texts: [[9.0 * (w in text) for w in WORDS] for text in texts]  # noqa: E731
        return SimpleNamespace(encode=lambda texts: np.array(vectors(texts)))

    library = SimpleNamespace(SentenceTransformer=model)
    monkeypatch.setitem(sys.modules, "sentence_transformers", library)
    shop()[0][["title", "a"]].to_csv("shop.csv")
    assert (
        "title: 3 columns" in run(f"taxonomy shop.csv --method mhc --text-encoder tiny {QUICK}").err
    )
    assert "--text-encoder" in run("place result shop.csv", 2).err
    assert len(run("place result shop.csv --text-encoder tiny").out.splitlines()) == 91


def test_edits_are_applied_whole_or_not_at_all(run, fitted):
    from skhier._taxonomy.contents import read_contents

    def save_edits(*edits):
        token = read_contents(skhier.load("result/taxonomy.skhier")).fingerprint
        content = {"format": "skhier-edits", "version": 1, "taxonomy": token, "edits": edits}
        Path("edits.json").write_text(json.dumps(content))

    merge, before = {"action": "merge", "groups": [1, 2], "name": "both"}, read("result/groups.csv")
    save_edits(merge, {"action": "rename", "group": 99, "name": "none"})
    assert "99" in run(f"edit result edits.json --overwrite {QUICK}", 2).err
    assert read("result/groups.csv").equals(before)
    save_edits(merge)
    assert "--overwrite" in run(f"edit result edits.json {QUICK}", 2).err
    assert "both  (60 rows" in run(f"edit result edits.json --overwrite {QUICK}").out
    assert (read("result/levels.csv")["level_1"] == "both").sum() == 60
    run(f"edit result --undo -o undone {QUICK}")
    assert read("undone/groups.csv")["size"].tolist() == [30] * 3


def test_new_rows_are_placed_and_taken_in(run, fitted):
    birds(200, 12)[0].to_csv("june.csv")
    expected = skhier.load("result/taxonomy.skhier").place(birds(200, 12)[0])
    run("place result june.csv -o places.csv")
    assert read("places.csv").set_index("row")["id"].to_dict() == expected["id"].to_dict()
    assert run(f"update result june.csv --overwrite {QUICK}").out.count("(+4 rows)") == 3
    assert read("result/changes.csv")["rows_added"].tolist() == [4] * 3
    assert read("result/levels.csv")["path"].tolist()[90:] == expected["path"].tolist()
    assert "b200" in run(f"update result june.csv --overwrite {QUICK}", 2).err


def test_a_new_fit_takes_only_what_was_written_about_the_old_one(run, fitted):
    run("plot result -o result/page.html")
    birds()[0][["a", "b"]].to_csv("map.csv")
    run("plot result --kind map --coordinates map.csv")
    run("cut result -k 2 -o result/two.csv")
    Path("result/markers.csv").write_text("my own markers")
    Path("result/tree.png").write_text("my own picture")
    said = run("fit birds.csv --method mhc --no-picture --overwrite").err
    own = {"markers.csv", "tree.png", ".skhier-files.json"}
    fit = {"labels.csv", "linkage.csv", "model.skhier", "tree.html", "tree.nwk"}
    assert set(os.listdir("result")) == fit | own
    assert "markers.csv stays" in said
    Path("result/labels.csv").write_text("my own labels")
    run(f"taxonomy birds.csv --method mhc --overwrite {QUICK}")
    assert fit & set(os.listdir("result")) == {"model.skhier", "labels.csv"}


@pytest.mark.parametrize("command", ["fit birds.csv --method mhc", "taxonomy result birds.csv"])
def test_corrections_outlive_an_overwrite(run, fitted, command):
    run(f"edit result --rename 1 mine --overwrite {QUICK}")
    said = run(f"{command} --no-picture --overwrite" + " --no-map" * ("taxonomy" in command)).err
    (kept,) = Path("result").glob("earlier-*")
    assert str(kept) in said
    assert "mine" in set(skhier.load(kept / "taxonomy.skhier").groups_["name"])


@pytest.mark.parametrize("inside", [True, False])
def test_a_taxonomy_of_a_table_that_python_saved(run, inside):
    if inside:
        model = skhier.Taxonomy(make_pipeline(TableViews(), skhier.MHC()), depth=1)
    else:
        model = make_pipeline(TableViews(), skhier.Taxonomy(skhier.MHC(), depth=1))
    skhier.save(model.fit(shop()[0]), "mine.skhier")
    shop(500, 6)[0].to_csv("new.csv")
    run(f"update mine.skhier new.csv -o grown {QUICK}")
    run("place grown new.csv -o places.csv")
    assert (read("places.csv")["path"].astype(int) - 1 == model.predict(shop(500, 6)[0])).all()
    assert read("grown/levels.csv")["name"].tolist()[90:] == [f"b{k}" for k in range(500, 506)]
