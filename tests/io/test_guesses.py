"""What a reader leaves out or reinterprets is reported, and an argument undoes it."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from skhier.io import load_comparisons, load_labels, load_views

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RNG = np.random.default_rng(0)
NAMES = [f"s{k}" for k in range(12)]
TABLE = pd.DataFrame(RNG.normal(size=(12, 3)).round(2), columns=list("abc"))
NAMED = TABLE.set_axis(pd.Index(NAMES, name="animal")).reset_index()
SHUFFLED = NAMED.iloc[RNG.permutation(12)].reset_index(drop=True)


def as_r_writes(frame, separator):
    counted = frame.set_axis([str(k + 1) for k in range(len(frame))])
    return counted.to_csv(sep=separator, quoting=csv.QUOTE_NONNUMERIC).split(separator, 1)[1]


WITH_INDEX = {
    "pandas": lambda frame: frame.to_csv(),
    "filtered": lambda frame: frame.set_axis(3 * frame.index).to_csv(),
    "floats": lambda frame: frame.set_axis(frame.index * 1.0).to_csv(),
    "concatenated": lambda frame: frame.set_axis(frame.index % 5).to_csv(),
    "saved twice": lambda frame: pd.read_csv(io.StringIO(frame.to_csv())).to_csv(),
    "reset_index": lambda frame: frame.reset_index().to_csv(index=False),
    "write.csv": lambda frame: '"",' + as_r_writes(frame, ","),
    "write.table": lambda frame: as_r_writes(frame, " "),
    "write.table with tabs": lambda frame: as_r_writes(frame, "\t"),
}


@pytest.mark.parametrize("title", ["animal", "sample_id"])
@pytest.mark.parametrize("form", WITH_INDEX)
def test_a_leftover_index_does_not_pair_rows(write, said, form, title):
    frames = [frame.rename(columns={"animal": title}) for frame in (NAMED, SHUFFLED)]
    paths = [write(WITH_INDEX[form](frame), f"{k}.csv") for k, frame in enumerate(frames)]
    (views, _, names), warned = said(load_views, *paths)
    assert list(names) == NAMES
    assert_array_equal(views.arrays, [TABLE, TABLE])
    assert "a leftover index" in warned


@pytest.mark.parametrize("form", WITH_INDEX)
def test_a_leftover_index_is_no_label(write, form):
    labels = SHUFFLED[["animal"]].assign(kind=lambda f: f["animal"].str[1:].astype(int) % 3)
    assert load_labels(write(WITH_INDEX[form](labels)), NAMES).tolist() == [0, 1, 2] * 4
    numbered = labels.assign(animal=lambda f: f["animal"].str[1:])
    path = write(WITH_INDEX[form](numbered))
    assert load_labels(path, [name[1:] for name in NAMES]).tolist() == [0, 1, 2] * 4
    in_order = pd.DataFrame({"kind": ["T cell", "B cell"] * 6})
    assert load_labels(write(WITH_INDEX[form](in_order)), 12).tolist() == list(in_order["kind"])


@pytest.mark.parametrize("form", WITH_INDEX)
def test_a_leftover_index_is_no_object(write, form):
    rows = pd.DataFrame([RNG.permutation(4)[:3] for _ in range(12)], columns=list("ijk"))
    path = write(WITH_INDEX[form](rows))
    assert_array_equal(load_comparisons(path, "triplet").comparisons, rows)
    with pytest.raises(ValueError, match=r"besides an index.*exactly 4 objects"):
        load_comparisons(path, "quadruplet")


@pytest.mark.parametrize("title", ["id", "No.", "row.names"])
def test_names_that_recur_beat_a_counter_with_a_title(write, said, title):
    frames = {"a.csv": NAMED, "b.csv": SHUFFLED, "c.csv": NAMED, "d.csv": TABLE}
    a, b, c, d = (write(frame.to_csv(index_label=title), name) for name, frame in frames.items())
    (views, _, names), warned = said(load_views, a, b)
    assert (list(names), "recurs in another file" in warned) == (NAMES, True)
    assert_array_equal(views.arrays, [TABLE, TABLE])
    assert said(load_views, a, c, d)[0].names == tuple(map(str, range(12)))
    assert_array_equal(said(load_views, a, b, row_names=title)[0].views["b"], SHUFFLED[[*"abc"]])


@pytest.mark.parametrize("place", [0, 3])
def test_numeric_ids_that_recur_beat_an_index(write, said, place):
    first = TABLE.copy()
    first.insert(place, "tag", 7 * RNG.permutation(12) + 300)
    second = first[::-1].reset_index(drop=True)
    views = said(load_views, write(first.to_csv()), write(second.to_csv(), "b.csv"))[0].views
    assert_array_equal(views.arrays, [TABLE, TABLE])
    assert views.feature_names == (tuple("abc"),) * 2


def test_an_index_is_a_feature_only_on_request(write, said):
    path = write(TABLE.to_csv())
    assert said(load_views, path, row_names=False)[0].views.shape == (12, 3)
    assert load_views(path, keep="column_1").views.shape == (12, 4)


def test_an_index_pairs_rows_where_nothing_else_can(write, said):
    first = write(NAMED.iloc[::-1].to_csv(), "first.csv")
    (views, _, _), warned = said(load_views, first, write(TABLE.to_csv()))
    assert_array_equal(views.arrays[0], views.arrays[1])
    assert "paired by the index" in warned
    paths = write(TABLE.to_csv()), write(TABLE[2:].reset_index(drop=True).to_csv(), "less.csv")
    with pytest.raises(ValueError, match=r"only an index that counts.*row_names='column_1'"):
        load_views(*paths)
    assert said(load_views, *paths, row_names="column_1")[0].views.mask.sum() == 22


def test_an_index_is_not_matched_with_ids_that_it_meets_by_chance(write):
    ids = write(
        TABLE.set_axis(pd.Index(RNG.permutation(12) + 1, name="id"))
        .reset_index()
        .to_csv(index=False),
        "ids.csv",
    )
    with pytest.raises(ValueError, match="only an index that counts its rows"):
        load_views(ids, write(TABLE.to_csv()))
    with pytest.warns(UserWarning, match="paired by the index"):
        load_views(write(TABLE[::-1].to_csv(), "backwards.csv"), write(TABLE.to_csv()))


def test_a_header_that_repeats_is_no_row(write, said):
    text = NAMED[:5].to_csv(index=False) + "\ufeff" + NAMED[5:].to_csv(index=False).upper()
    (views, _, _), warned = said(load_views, write(text))
    assert_array_equal(views.arrays[0], TABLE)
    assert "line 7 is skipped as part of the header" in warned


QUESTIONS = "owl,jay,cod\ncod,eel,owl\njay,owl,eel\neel,cod,jay\n"


@pytest.mark.parametrize("header", ["anchor,near,far\n", "a,b,c\n", "0,1,2\n"])
def test_a_header_that_repeats_names_no_objects(write, said, header):
    (rows, names), warned = said(load_comparisons, write((header + QUESTIONS) * 3), "triplet")
    assert (len(rows), names) == (12, ("cod", "eel", "jay", "owl"))
    assert "line 6 is skipped as part of the header" in warned


@pytest.mark.parametrize("other", ["far,near,anchor\n", "First,Second,Third\n"])
def test_another_header_further_down_is_refused(write, other):
    path = write(f"anchor,near,far\n{QUESTIONS}{other}{QUESTIONS}")
    with pytest.raises(ValueError, match=r"line 6 has names that meet no others.*skip_lines"):
        load_comparisons(path, "triplet")
    assert len(load_comparisons(path, "triplet", skip_lines=[6]).names) == 4
    assert len(load_comparisons(path, "triplet", skip_lines=[]).names) == 7


def as_qualtrics_writes(frame):
    above = [
        [f"Please, rate {c} from 1" for c in frame],
        [json.dumps({"ImportId": c}) for c in frame],
    ]
    return pd.concat([pd.DataFrame(above, columns=frame.columns), frame]).to_csv(index=False)


def test_the_three_header_lines_of_qualtrics(write, said):
    (views, _, names), warned = said(load_views, write(as_qualtrics_writes(NAMED)))
    assert (views.feature_names, list(names)) == ((tuple("abc"),), NAMES)
    assert "line 2 is skipped" in warned
    path = write(as_qualtrics_writes(pd.read_csv(io.StringIO("a,b,c\n" + QUESTIONS))))
    assert len(said(load_comparisons, path, "triplet", columns=list("abc"))[0].names) == 4
    assert len(load_comparisons(path, "triplet", header=True, skip_lines=[2, 3]).names) == 4


@pytest.mark.parametrize("statistics", [["mean"], ["mean", "std"], ["sum", "min", "max", "sem"]])
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_summaries_below_a_table(tmp_path, said, statistics, suffix):
    table = pd.concat([NAMED.set_index("animal"), TABLE.agg(statistics).round(2)])
    path = tmp_path / f"table.{suffix}"
    (table.to_csv if suffix == "csv" else table.to_excel)(path)
    loaded, warned = said(load_views, path)
    assert list(loaded.names) == NAMES
    assert "14 is skipped as a total" in warned
    assert list(load_views(path, skip_lines=[]).names) == NAMES + statistics


def test_what_describe_gives_is_no_object(write, said):
    table = NAMED.set_index("animal")
    path = write(pd.concat([table, table.describe().round(2)]).to_csv())
    assert list(said(load_views, path)[0].names) == NAMES


@pytest.mark.parametrize(
    ("statistic", "line"), [("mean", 14), ("sum", 14), ("mean", 2), ("sum", 2)]
)
def test_a_summary_under_any_name_is_noticed(write, said, statistic, line):
    parts = [NAMED.set_index("animal"), TABLE.agg([statistic]).round(3).set_axis(["Ensemble"])]
    path = write(pd.concat(parts if line == 14 else parts[::-1]).to_csv())
    loaded, warned = said(load_views, path)
    assert f"line {line} is {'skipped' if statistic == 'sum' else 'kept'}" in warned
    assert ("Ensemble" in loaded.names) == (statistic == "mean")


@pytest.mark.parametrize("titles", [[0, 1, 2], [1990, 2000, 2010]])
def test_a_header_of_numbers_that_repeats_is_no_row(write, said, titles):
    halves = (half.set_axis(titles, axis=1).to_csv(index=False) for half in (TABLE[:5], TABLE[5:]))
    assert_array_equal(said(load_views, write("".join(halves)))[0].views["table"], TABLE)


def test_an_object_that_is_called_like_a_summary_stays(write, said):
    path = write(NAMED.to_csv(index=False) + "Mean,7.11,-8.22,9.33\n")
    loaded, warned = said(load_views, path)
    assert loaded.names[-1] == "Mean"
    assert "line 14 is kept" in warned
    assert load_views(path, skip_lines=[14]).names[-1] == "s11"


@pytest.mark.parametrize("word", ["cell", "index", "name", "no"])
def test_a_word_that_could_announce_ids(write, said, word):
    counts = pd.DataFrame(RNG.integers(0, 9, (12, 3)), columns=["gene", "and", "the"])
    counts.insert(0, word, 3 * RNG.permutation(12))
    path = write(counts.to_csv(index=False))
    assert "keep=" in said(load_views, path)[1]
    assert_array_equal(load_views(path, keep=word).views.arrays[0], counts)
    assert_array_equal(load_views(path, row_names=False).views.arrays[0], counts)
    path = write(counts.set_axis(pd.Index(NAMES, name="doc")).to_csv())
    assert list(said(load_views, path)[0].names) == NAMES
    assert_array_equal(load_views(path, row_names="doc").views.arrays[0], counts)


def test_a_word_that_could_announce_labels(write):
    path = write(NAMED.assign(group=[0, 2, 5] * 4, kind=list("pq") * 6).to_csv(index=False))
    views, target, _ = load_views(path, labels="kind", keep="group")
    assert (views.shape, target.tolist()) == ((12, 4), list("pq") * 6)


@pytest.mark.parametrize("width", [1, 2, 3])
def test_column_numbers_over_small_whole_numbers_are_noticed(write, said, width):
    path = write(pd.DataFrame(RNG.integers(0, 4, (30, width))).to_csv(index=False))
    assert "header=" in said(load_views, path)[1]
    assert len(said(load_views, path, header=True)[0].views) == 30


@pytest.mark.parametrize(
    ("content", "argument"),
    [
        ("2015\n3\n1\n4\n", "header="),
        ("450\n0.3\n0.1\n0.4\n", "header="),
        ("plant,0\nfern,3\nmoss,1\nreed,4\n", "header="),
        ("plant,700,750\np1,812,96\np2,4077,1300\np3,250,901\n", "header="),
        ("Harvest report\n\n2015 2016\n0.3 0.2\n0.1 0.9\n0.4 0.5\n", "header="),
        ("7301,0.5,0.1\n1288,0.2,0.9\n4410,0.7,0.3\n", "row_names="),
    ],
)
def test_the_first_row_or_column_of_a_small_table_is_doubted(write, said, content, argument):
    assert argument in said(load_views, write(content))[1]


def test_a_header_without_comparisons_is_doubted(write, said):
    assert "header=" in said(load_comparisons, write("first,second,third\n"), "triplet")[1]


@pytest.mark.parametrize(
    "content",
    [
        "Counts of June, 2019\n\nplant,n,site\nfern,3,a\nmoss,1,a\nreed,4,b\n",
        ",Block 1,\nplant,n,site\nfern,3,a\nmoss,1,a\nreed,4,b\n",
        "plant n\nfern 3\nmoss 1\nreed 4\n",
    ],
)
def test_a_table_with_one_feature(write, said, content):
    views, _, names = said(load_views, write(content))[0]
    assert (views["table"].ravel().tolist(), names) == ([3, 1, 4], ("fern", "moss", "reed"))


def test_the_labels_of_a_series_without_a_name(write, said):
    path = write(pd.Series([0, 1, 2] * 4).to_csv(index=False))
    labels, warned = said(load_labels, path, 12)
    assert (labels.tolist(), "taken as the header" in warned) == ([0, 1, 2] * 4, True)
    assert load_labels(path, 13).tolist() == [0, *[0, 1, 2] * 4]


@pytest.mark.parametrize("header", [True, False])
def test_labels_alone_keep_their_gaps(write, said, header):
    labels = pd.Series([None, "a", None, "b", "a", None], name="kind")
    path = write(labels.to_csv(index=False, header=header))
    assert said(load_labels, path, 6)[0].tolist() == list(labels.fillna(""))


@pytest.mark.parametrize("labels", [["T cell", "B, late", "T cell"], ["a b", "c d", "e f", "g h"]])
def test_a_label_may_hold_spaces(write, labels):
    path = write(pd.Series(labels).to_csv(index=False, header=False))
    assert load_labels(path, len(labels)).tolist() == labels


def test_names_and_labels_with_only_a_space_between(write):
    path = write("".join(f"{name} {'ab'[k % 2]}\n" for k, name in enumerate(NAMES[::-1])))
    assert load_labels(path, NAMES).tolist() == list("ba") * 6


def test_a_quoted_line_break_is_text_and_lines_still_count(write):
    text = 'rt,page,a,b,c\n1,"Look, think, and\npick",x,y,z\n2,"Again,\n\nnow",y,z,x\n'
    assert len(load_comparisons(write(text), "triplet", columns=list("abc")).comparisons) == 2
    with pytest.raises(ValueError, match="line 7 compares an object"):
        load_comparisons(write(text + "3,,x,x,y\n"), "triplet", columns=list("abc"))


def test_rows_of_instructions_are_left_out(write, said):
    path = write("page,a,b,c\nwelcome,,,\ntrial,x,y,z\nthanks,,,\n")
    loaded, warned = said(load_comparisons, path, "triplet", columns=list("abc"))
    assert (len(loaded.comparisons), "line 2 is skipped" in warned) == (1, True)


@pytest.mark.parametrize(
    "content",
    [
        "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 1\n",
        "[[1,2],\n[3,4]]",
        '{"a": 1}',
        "1 1:0.5 3:0.2\n2 2:0.1 3:0.9\n",
    ],
)
def test_other_formats_are_no_tables(write, content):
    with pytest.raises(ValueError, match="not a text table"):
        load_views(write(content, "data.txt"))
