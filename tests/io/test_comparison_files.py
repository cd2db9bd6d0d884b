"""Files of human judgments."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from skhier.comparisons import from_responses
from skhier.io import load_comparisons

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ROWS = [["Zoë", "bee", "sea cow"], ["bee", "anchor", "Zoë"], ["sea cow", "anchor", "007"]]
BODY = "".join(",".join(row) + "\n" for row in ROWS)
NAMED = "anchor,near,far\n" + BODY


def named(path, kind="triplet", **options):
    rows, names = load_comparisons(path, kind, **options)
    return np.array(names)[rows].tolist()


@pytest.mark.parametrize(
    "content",
    [
        NAMED,
        BODY,
        NAMED.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        NAMED.replace(",", "\t").encode("utf-16"),
        "Pilot study,,\n,,\n" + NAMED.replace(",", " , "),
        "# made today\n" + BODY,
        NAMED.replace("\n", ",checked\n").replace("checked", "remark", 1),
        pd.DataFrame(ROWS).to_csv(),
        pd.DataFrame(ROWS).to_csv(index=False),
    ],
)
def test_forms_of_named_triplets(write, content):
    assert named(write(content)) == ROWS


def test_a_workbook(tmp_path):
    pd.DataFrame([[1, 2, 3], [3, 4, 1]], columns=list("ijk")).to_excel(tmp_path / "a.xlsx")
    assert named(tmp_path / "a.xlsx") == [["1", "2", "3"], ["3", "4", "1"]]


def test_the_meaning_of_a_row_is_never_guessed(write):
    path = write("1,2,3\n")
    with pytest.raises(ValueError, match="Say what a row means"):
        load_comparisons(path)
    assert load_comparisons(path, "triplet").comparisons.tolist() == [[0, 1, 2]]
    assert load_comparisons(path, "odd-one-out").comparisons.tolist() == [[1, 2, 0], [2, 1, 0]]
    assert load_comparisons(path, "most-central").comparisons.tolist() == [[1, 0, 2], [2, 0, 1]]
    assert named(write("1 2 3 4\n4 1 2 3\n"), "quadruplet") == [list("1234"), list("4123")]


@pytest.mark.parametrize("first", [0, 1])
def test_numbers_from_zero_or_one(write, tmp_path, first):
    rows = np.array([[10, 1, 2], [3, 4, 5], [6, 7, 8], [9, 0, 10]])
    np.save(tmp_path / "rows.npy", (rows + first).astype(float))
    text = "".join(",".join(map(str, row)) + "\n" for row in rows + first)
    for path in (write(text), write("a,b,c\n" + text, "h.csv"), tmp_path / "rows.npy"):
        loaded = load_comparisons(path, "triplet")
        assert_array_equal(loaded.comparisons, rows)
        assert loaded.names == tuple(str(k + first) for k in range(11))


def test_gaps_in_the_numbers(write):
    with pytest.warns(UserWarning, match="nobody compared '0', '3'"):
        loaded = load_comparisons(write("1,2,4\n"), "triplet", first_index=0)
    assert (loaded.comparisons.tolist(), len(loaded.names)) == ([[1, 2, 4]], 5)
    with pytest.warns(UserWarning, match="read as ids"):
        assert load_comparisons(write("1,2,9999999999\n"), "triplet").names[-1] == "9999999999"


def test_the_header_is_heeded_or_doubted(write):
    backwards = "far,near,anchor\n" + "".join(",".join(row[::-1]) + "\n" for row in ROWS)
    with pytest.warns(UserWarning, match="read in the order"):
        assert named(write(backwards)) == ROWS
    with pytest.warns(UserWarning, match="none of its names recurs"):
        assert named(write("p,q,r\n" + BODY)) == ROWS
    assert named(write("p,q,r\n" + BODY), header=False) == [list("pqr"), *ROWS]


def test_two_spellings_of_one_name_are_noticed(write):
    with pytest.warns(UserWarning, match="look alike: 'Bee', 'bee'"):
        load_comparisons(write(NAMED.replace("bee", "Bee", 1)), "triplet")


@pytest.mark.parametrize("answers", ["yes no", "TRUE FALSE", "1 -1 0", "b c", "j k", "J K"])
def test_a_column_of_answers(write, answers):
    path = write("who,i,j,k,said\n" + "".join(f"me,a,b,c,{word}\n" for word in answers.split()))
    options = {"columns": list("ijk"), "answers": "said", "header": True}
    assert named(path, **options) == [list("abc"), list("acb")]


def test_answers_of_zero_and_one_mean_what_they_mean_in_arrays(write):
    path, options = write("i,j,k,said\na,b,c,1\nb,c,a,0\n"), {"answers": "said"}
    with pytest.warns(UserWarning, match="only 0 and 1"):
        in_memory = from_responses([list("abc"), list("bca")], [1, 0]).tolist()
    with pytest.warns(UserWarning, match="only 0 and 1.*coding='position-0'"):
        assert named(path, **options) == in_memory == [list("abc"), list("bac")]
    assert named(path, coding="yes-no", **options) == in_memory
    assert named(path, coding="position-0", **options) == [list("acb"), list("bca")]


def test_positions_are_never_guessed(write):
    path = write("i,j,k,said\na,b,c,0\nb,c,a,2\n")
    with pytest.raises(ValueError, match=r"line 2.*coding='position-0' or 'position-1'"):
        load_comparisons(path, "odd-one-out", answers="said")
    with pytest.raises(ValueError, match=r"line 2.*'0' is no position from 1 to 3"):
        load_comparisons(path, "odd-one-out", answers="said", coding="position-1")
    with pytest.raises(ValueError, match="needs answers="):
        load_comparisons(path, "odd-one-out", coding="position-0")
    path = write("i,j,k,l,said\na,b,c,d,2\n")
    assert named(path, "quadruplet", answers="said", coding="position-1") == [list("cdab")]


def test_the_odd_one_may_come_last(write):
    assert named(write("a,b,odd\n1,2,3\n"), "odd-one-out", coding="last") == [[*"123"], [*"213"]]


@pytest.mark.parametrize("answers", ["2 1 1 9 2", "yes no no maybe yes", "2 1 1 3 2"])
def test_a_stray_answer_is_named(write, answers):
    path = write("i,j,k,said\n" + "".join(f"3,1,2,{word}\n" for word in answers.split()))
    with pytest.raises(ValueError, match="line 5, column 'said'"):
        load_comparisons(path, "triplet", answers="said")


def test_raters_follow_their_rows(write, tmp_path):
    path = write("who,i,j,k,said\nann,1,2,3,1\nbo,2,3,1,0\ncy,3,1,2,-1\n")
    loaded = load_comparisons(path, "triplet", answers="said", raters="who")
    assert (len(loaded), loaded.raters.tolist()) == (2, ["ann", "cy"])
    assert pickle.loads(pickle.dumps(loaded)).raters.tolist() == ["ann", "cy"]
    np.savez(tmp_path / "study", triplets=[[0, 1, 2], [2, 1, 0]], judge=[7, 8])
    stored = load_comparisons(tmp_path / "study.npz", "triplet", raters="judge")
    assert (stored.comparisons.tolist(), list(stored.raters)) == ([[0, 1, 2], [2, 1, 0]], [*"78"])


def test_a_column_with_the_odd_one(write):
    rows = named(write("i,j,k,odd\n1,2,3,2\n"), "odd-one-out", answers="odd")
    assert sorted(rows) == [list("132"), list("312")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,2,3\n1,2,2.5\n", "line 2, column 'column_3': '2.5' cannot number an object"),
        ("1,2,3\n-1,2,3\n", "line 2, column 'column_1': '-1'"),
        ("1,2,3\n1,NA,3\n", "line 2, column 'column_2': 'NA'"),
        ("1,2,3\n\n1,2\n", "line 3, column 'column_3': the cell is empty"),
        ("1,2,3\n2,2,3\n", "line 2 compares an object or a pair with itself"),
        ("1,2,3,1\n2,3,4,0\n", "answers="),
        ("1,2\n2,3\n", "exactly 3 objects"),
        ("left,anchor,right\n1,2,3\n", "suggests another order"),
    ],
)
def test_bad_rows_are_refused_with_the_place(write, content, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        load_comparisons(write(content), "triplet")


def test_the_published_car_survey(shared):
    rows, names = load_comparisons(shared / "data/raw/T_ALL_REDUCED.csv", "most-central")
    with np.load(shared / "data/car.npz") as car:
        expected = np.strings.replace(car["names"], "car_", "")[car["triplets"]]
    assert len(names) == 60
    assert sorted(np.array(names)[rows].tolist()) == sorted(expected.tolist())
    stored = load_comparisons(shared / "data/car.npz", "triplet")
    assert_array_equal(np.strings.replace(stored.names, "car_", "")[stored.comparisons], expected)
