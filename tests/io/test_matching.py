"""Rows and labels across several files."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skhier.io import load_labels, load_views

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FIRST = "name,x\nant,1.5\nbee,2.5\ncod,3.5\n"


def test_rows_are_matched_by_name(write):
    views, _, names = load_views(write(FIRST, "a.csv"), write("cod;30\nant;10\nbee;20\n", "b.csv"))
    assert (names, views.view_names, views.mask) == (("ant", "bee", "cod"), ("a", "b"), None)
    assert views["b"].ravel().tolist() == [10, 20, 30]


@pytest.mark.parametrize("bee", ["", "bee,\n", "bee,NA\n"])
def test_a_row_that_one_file_lacks_is_kept_masked_and_reported(write, bee):
    second = write(f"name,y\n{bee}dog,4\ncod,3\nant,1\n", "b.csv")
    with pytest.warns(UserWarning, match="missing for 1 of 4 rows") as caught:
        views, _, names = load_views(write(FIRST, "a.csv"), second)
    assert ["'dog'" in str(caught[0].message), "'bee'" in str(caught[1].message)] == [True, True]
    assert names == ("ant", "bee", "cod", "dog")
    assert views.mask.tolist() == [[True, True], [True, False], [True, True], [False, True]]
    assert_array_equal(views["b"].ravel(), [1, np.nan, 3, 4])


def test_a_row_without_any_value_leaves_with_its_label(write):
    with pytest.warns(UserWarning, match="no value in any view.*'bee'"):
        _, target, names = load_views(write("name,x,class\nant,1,a\nbee,,b\ncod,3,c\ndog,4,c\n"))
    assert (names, target.tolist()) == (("ant", "cod", "dog"), ["a", "c", "c"])


def test_unannounced_numeric_ids_show_by_recurring(write):
    ids = [907, 13, 5521, 48, 77]
    first = write("".join(f"{k},{k}.5\n" for k in ids), "a.csv")
    second = write("".join(f"{k},{k}.25\n" for k in sorted(ids)), "b.csv")
    with pytest.warns(UserWarning, match="recurs in another file"):
        views, _, names = load_views(first, second)
    assert names == tuple(map(str, ids))
    assert_array_equal(views["a"] - views["b"], np.full((5, 1), 0.25))


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (FIRST, "name,y\nant,1\nant,2\ncod,3\n", "b.csv: the name 'ant' repeats"),
        (FIRST, "name,y\neel,1\nfox,2\n", "shares no row name"),
        (FIRST, "name,y\nant,1\nBee,2\ncod,3\n", "'bee' where another file has 'Bee'"),
        ("id,x\n007,1\n120,2\n", "id,y\n7,1\n120,2\n", "'007' where another file has '7'"),
        (",x\n0,.1\n1,.2\n2,.3\n", ",y\n1,.1\n2,.2\n3,.3\n", "counts its rows from 0"),
        (FIRST, "1.5\n2.5\n", r"a.csv has 3, .*b.csv has 2"),
        (".1,.2\n,\n.3,.1\n.5,.6\n", ".1,.2\n.3,.1\n,\n.5,.6\n", "empty rows in different places"),
    ],
)
def test_rows_that_cannot_be_matched_are_refused(write, first, second, message):
    with pytest.raises(ValueError, match=message):
        load_views(write(first, "a.csv"), write(second, "b.csv"))


def test_pairing_a_named_file_by_position_is_said(write):
    with pytest.warns(UserWarning, match="paired by position"):
        assert load_views(write(FIRST), write("1.5\n0.5\n2.5\n", "b.csv")).views.shape == (3, 2)


def test_files_of_one_name_stay_two_views(write):
    first = write(FIRST, "x.csv")
    assert load_views(first, write(FIRST, "x.txt")).views.view_names == ("x", "x_2")
    with pytest.raises(ValueError, match="given twice"):
        load_views(first, first)


@pytest.mark.parametrize(
    "content",
    [
        "animal,kind\ncod,fish\nant,bug\nbee,bug\neel,fish\n",
        "cod;fish\nant;bug\nbee;bug\n",
        "Kinds\nkind,animal\nfish,cod\nbug,ant\nbug,bee\n",
        "animal,legs,Class,site\ncod,0,fish,sea\nant,6,bug,land\nbee,6,bug,air\n",
    ],
)
def test_label_files_are_matched_by_name(write, content):
    target = load_views(write(FIRST), labels=write(content, "kinds.csv")).target
    assert target.tolist() == ["bug", "bug", "fish"]


@pytest.mark.parametrize("content", ["T cell\nT cell\nB cell\n", "kind\nT cell\nT cell\nB cell\n"])
def test_labels_alone_go_by_position(write, content):
    assert load_labels(write(content), 3).tolist() == ["T cell", "T cell", "B cell"]
    with pytest.raises(ValueError, match="labels for 9 rows"):
        load_labels(write(content), 9)


def test_named_labels_for_rows_without_names(write):
    assert load_labels(write("name,group\n0,1\n1,1\n2,0\n"), 3).tolist() == [1, 1, 0]
    with pytest.warns(UserWarning, match="paired by position"):
        assert load_labels(write("name,group\nc,1\na,1\nb,0\n"), 3).tolist() == [1, 1, 0]


def test_numbered_rows_with_numbered_classes(write):
    path = write("4,2\n3,2\n2,1\n1,1\n")
    assert load_labels(path, ["1", "2", "3", "4"]).tolist() == [1, 1, 2, 2]


def test_a_name_in_a_title_is_no_column_of_names(write, said):
    path = write("Rated,by,Dr,ant\n\n7,1\n8,2\n9,1\n")
    with pytest.raises(ValueError, match="names none of the rows"):
        said(load_labels, path, ["ant", "bee", "cod"])


def test_a_column_of_a_label_file(write):
    path = write("animal,legs,site\ncod,0,sea\nant,6,land\nbee,6,air\n", "meta.csv")
    assert load_views(write(FIRST), labels=f"{path}:legs").target.tolist() == [6, 6, 0]
    with pytest.raises(ValueError, match="which of 'legs', 'site' holds the labels"):
        load_views(write(FIRST), labels=path)


def test_labels_that_do_not_fit(write):
    with pytest.warns(UserWarning, match="1 of 3 rows have no label: 'c'"):
        assert load_labels(write("a,x\nb,y\n"), list("abc")).tolist() == ["x", "y", ""]
    with pytest.raises(ValueError, match="names none of the rows"):
        load_labels(write("name,kind\np,x\nq,x\nr,y\n"), list("abc"))
    with pytest.raises(ValueError, match="'a' is both 'x' and 'y'"):
        load_labels(write("a,x\nb,y\nc,y\na,y\n"), list("abc"))
