"""Below the top of a file pandas reads the rows, which must change nothing."""

import os
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skhier.io import load_comparisons, load_views

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

N = 1500  # rows, of which the top holds about 1,000
RNG = np.random.default_rng(0)
NAMES = [*(f"s{k}" for k in range(N - 4)), "NA", "007", "Zoë", "a, b"]
TABLE = pd.DataFrame(RNG.normal(0, 900, (N, 4)).round(2), pd.Index(NAMES, name="name"), [*"abcd"])
CLEAN = TABLE.to_csv(lineterminator="\n")
LINES = CLEAN.splitlines(keepends=True)


def with_line(line, at=1400):
    return "".join([*LINES[: at - 1], line, *LINES[at - 1 :]])


FORMS = {
    "clean": CLEAN,
    "crlf and bom": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "decimal commas": TABLE.to_csv(sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(decimal=","),
    "thousands": TABLE.map("{:,.2f}".format).to_csv(),
    "spaces": TABLE.to_csv(sep=" "),
    "title and blank lines": "A survey\n\n" + with_line("\n,,,,\n") + "\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "header of R": CLEAN.removeprefix("name,"),
    "a late number in another form": re.sub(r"(?m)^(s1400),([^,]+)", r"\1,$\2", CLEAN),
}
NOTED_FORMS = {
    "a late accent": (CLEAN.encode("cp1252"), "Western European"),
    "joined": (with_line(LINES[0]), "line 1400 is skipped as part of the header"),
    "footnote": (CLEAN + "Source: a survey\n", f"line {N + 2} is skipped"),
    "total": (CLEAN + f"Total,{','.join(map(str, TABLE.sum()))}\n", f"line {N + 2} is skipped"),
}


def assert_is_the_table(loaded):
    assert list(loaded.names) == NAMES
    assert_array_equal(loaded.views.arrays[0], TABLE)


@pytest.mark.parametrize("form", FORMS)
def test_forms(write, form):
    assert_is_the_table(load_views(write(FORMS[form])))


@pytest.mark.parametrize("form", NOTED_FORMS)
def test_forms_with_a_warning(write, form):
    content, message = NOTED_FORMS[form]
    with pytest.warns(UserWarning, match=message):
        assert_is_the_table(load_views(write(content)))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x,1.5,,2.5,3.5\n", "line 1400, column 'b': the cell is empty"),
        ("x,1.5,2.5\n", "line 1400, column 'c': the cell is empty"),
        ("x,1.5,NA,2.5,3.5\n", "line 1400, column 'b': 'NA'"),
        ("x,1.5,inf,2.5,3.5\n", "line 1400, column 'b': 'inf' is not finite"),
        ("x,1.5,<0.1,2.5,3.5\n", "line 1400, column 'b': '<0.1' is not a number"),
        ('x,1.5,"2,5",2.5,3.5\n', "line 1400, column 'b': '2,5' does not fit"),
        ("x,1.5,2,5,2.5,3.5\n", "line 1400 has 6 cells"),
        ("x,1,5,2,5,2,5,3,5\n", "line 1400"),
        ('"x,1.5,2.5,2.5,3.5\n', "line 1400"),
        (",1.5,2.5,2.5,3.5\n", "line 1400, column 'name': the row has no name"),
    ],
)
def test_a_late_fault_is_named_by_its_line(write, line, message):
    with pytest.raises(ValueError, match=rf"table\.csv.*{re.escape(message)}"):
        load_views(write(with_line(line).replace('"a, b"', "ab")))


def test_lines_still_count_below_cells_with_line_breaks(write):
    text = with_line("x,1.5,,2.5,3.5\n").replace("s5,", '"s\n5",').replace("s1300,", '"s\n\n13",')
    with pytest.raises(ValueError, match="line 1403, column 'b'"):
        load_views(write(text))


def test_ids_and_labels_stay_as_written(write):
    ids, classes = [f"{k:05}" for k in range(11_400, 11_400 - N, -1)], ["1.10", "1.1"] * (N // 2)
    table = TABLE.reset_index(drop=True).assign(sample=ids, stage=classes)
    _, target, names = load_views(write(table.to_csv(index=False)), labels="stage")
    assert (list(names), list(target)) == (ids, classes)


def test_points_beside_semicolons_wait_for_the_proof(write):
    counts = RNG.integers(1000, 9999, 3000)
    rows = [f"s{k};{f'{count:,}'.replace(',', '.')};1\n" for k, count in enumerate(counts)]
    views = load_views(write("name;a;b\n" + "".join(rows) + "last;5;0,5\n")).views
    assert_array_equal(views.arrays[0][:, 0], [*counts, 5])


def test_a_wide_table(write):
    counts = pd.DataFrame(RNG.poisson(1, (70, 600)), NAMES[-70:]).add_prefix("g")
    views, _, names = load_views(write(counts.to_csv()))
    assert list(names) == NAMES[-70:]
    assert_array_equal(views.arrays[0], counts)
    with pytest.raises(ValueError, match="line 72 has 602 cells"):
        load_views(write(counts.to_csv() + "x" + ",1" * 601))


def test_judgments(write):
    rows = RNG.permuted(np.tile(np.arange(9), (3000, 1)), axis=1)[:, :3]
    for objects in (np.arange(9), np.array([*"abcdefgh", "i j"])):
        path = write(pd.DataFrame(objects[rows], columns=[*"xyz"]).to_csv())
        assert_array_equal(load_comparisons(path, "triplet", columns=[*"xyz"])[0], rows)


def test_a_late_letter_decides_the_encoding(write):
    names = [*(f"a station with a long name {k}" for k in range(4000)), "Zürich €"]
    text = "name,x\n" + "".join(f"{name},1.5\n" for name in names)
    assert list(load_views(write(text)).names) == names
    with pytest.warns(UserWarning, match="Western European"):
        assert list(load_views(write(text.encode("cp1252"))).names) == names


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs pipes with a path")
def test_a_pipe():
    source, sink = os.pipe()
    os.write(sink, b"name,x\nowl,1.5\ncod,2.5\n")
    os.close(sink)
    with open(source, "rb"):
        assert load_views(f"/dev/fd/{source}").names == ("owl", "cod")


@pytest.mark.parametrize("named", [True, False])
def test_memory_stays_near_that_of_pandas(write, named):
    frame = pd.DataFrame(RNG.normal(size=(2000, 20))).add_prefix("g").add_prefix("s", axis=0)
    header, rows = frame.to_csv(index=named).split("\n", 1)
    path = write(header + "\n" + "".join(rows.replace("s", f"s{k}_") for k in range(15)))
    peaks = []
    for read in (pd.read_csv, load_views):
        tracemalloc.start()
        try:
            loaded = read(path)
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]
    assert_allclose(loaded.views.arrays[0], np.tile(frame, (15, 1)), rtol=1e-11)
