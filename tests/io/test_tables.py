"""One table, in the forms in which people and spreadsheets save it."""

import gzip
import io
import re
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skhier.io import load_views

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

NAMES = ("Zoë", "O'Neil (2)", "NA", "001", "=1+1", "#7")
VALUES = np.array(
    [
        [5733.02, 15334, 0.64],
        [12.5, 8093, -0.362],
        [1234567.5, 968, -1.265],
        [25.64, 16308, 2.325],
        [0.125, 7, -0.544],
        [3220.8, 7, 1.259],
    ]
)
HEADER = "sample,mass,count,length\n"


def rows(separator=",", spell=lambda value: f"{value:.10g}", names=NAMES):
    table = [[name, *map(spell, row)] for name, row in zip(names, VALUES, strict=True)]
    return "".join(separator.join(row) + "\n" for row in table)


def semicolons(thousands):
    marks = str.maketrans({",": thousands, ".": ","})
    return HEADER.replace(",", ";") + rows(";", lambda value: f"{value:,.10g}".translate(marks))


CLEAN = HEADER + rows()
FORMS = {
    "clean": CLEAN,
    "no header": rows(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16-le without bom": CLEAN.encode("utf-16-le"),
    "utf-16-be without bom": CLEAN.encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode()),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "no-break space": CLEAN.replace(" (2)", "\u00a0(2)"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n \n,,,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "title": "Field survey\n\n" + CLEAN,
    "padded title": "Field survey,,,\n,,,\n" + CLEAN,
    "title with commas": "Survey of May, June, July\n" + CLEAN,
    "title without header": "Field survey\n" + rows(),
    "comments": "# made today\n# by a script\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "fence": f"```csv\n{CLEAN}```\n",
    "header of R": "mass,count,length\n" + rows(),
    "header of pandas": ",0,1,2\n" + rows(),
    "years": "name,2019,2020,2021\n" + rows(),
    "decimal commas": semicolons(""),
    "thousands points": semicolons("."),
    "thousands spaces": semicolons("\u00a0"),
    "thousands commas": HEADER + rows(spell=lambda value: f'"{value:,.10g}"'),
    "quoted decimal commas": HEADER + rows(spell=lambda v: f'"{v:.10g}"'.replace(".", ",")),
    "exponents": HEADER + rows(spell=lambda value: f"{value:.10E}"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "brackets": re.sub(r"-([\d.]+)", r"(\1)", CLEAN),
    "percent": HEADER + rows(spell=lambda value: f"{100 * value:.12g}%"),
}
NOTED_FORMS = {
    "windows": (CLEAN.encode("cp1252"), "Western European"),
    "total": (CLEAN + "Total,1243559.585,40717,2.053\n", "line 8 is skipped as a total"),
    "footnote": (CLEAN + "Source: a survey\n", "line 8 is skipped"),
    "units": (HEADER + ",g,-,m2\n" + rows(), "line 2 is skipped"),
    "export details": ("Rows:,6\n" + CLEAN, "line 1 is skipped"),
    "wavelengths": ("spectrum,400,402,404\n" + rows(), "taken as the header"),
    "header of words and years": ("who,age,2019,2020\n" + rows(), "taken as the header"),
    "years under a title": ("Survey,by me,,\nland,1990,2000,2015\n" + rows(), "the header"),
    "header with one number": ("who,age,sex,2020\n" + rows(), "taken as the header"),
    "remarks": (CLEAN.replace("\n", ",ok\n"), "left out"),
    "counter": ("," + HEADER + rows(names=[f"{k},{n}" for k, n in enumerate(NAMES)]), "left out"),
}


def assert_is_the_table(loaded):
    assert loaded.names == NAMES
    assert_allclose(loaded.views.arrays[0], VALUES, rtol=1e-14)
    assert loaded.target is None


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_are_read_without_a_warning(write, form):
    assert_is_the_table(load_views(write(FORMS[form])))


@pytest.mark.parametrize("form", NOTED_FORMS)
def test_whatever_is_assumed_or_skipped_is_said(write, form):
    content, message = NOTED_FORMS[form]
    with pytest.warns(UserWarning, match=message) as caught:
        assert_is_the_table(load_views(write(content)))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n,,\n", "is empty"),
        (HEADER, "no rows of data"),
        (CLEAN.replace("12.5", ""), "line 3, column 'mass': the cell is empty"),
        ("3,\n1.5,2\n2.5,3\n1,1\n", "line 1, column 'column_2': the cell is empty"),
        (CLEAN.replace("12.5", "NaN"), "line 3, column 'mass': 'NaN'"),
        (CLEAN.replace("12.5", "inf"), "line 3, column 'mass': 'inf' is not finite"),
        (CLEAN.replace("12.5", "<0.1"), "line 3, column 'mass': '<0.1' is not a number"),
        (CLEAN.replace("12.5", "1_2"), "'1_2' is not a number"),
        (CLEAN.replace("12.5", '"12,5"'), "line 3, column 'mass': '12,5' does not fit"),
        (rows().replace("5733.02", "about 5"), "line 1, column 'column_2'"),
        (CLEAN.replace("12.5", "12,5"), "line 3 has 5 cells, but the header has 4"),
        ("name,x\na,1,5\nb,2,5\nc,3,5\n", "line 2 has 3 cells, but the header has 2"),
        ("x,y\n1,5,2,5\n1,6,2,7\n1,8,2,1\n", "line 2 has 4 cells, but the header has 2"),
        (CLEAN.replace("O'Neil", "\"O'Neil"), "line 3: a quote is not closed"),
        (CLEAN.replace("001", ""), "line 5, column 'sample': the row has no name"),
        ("name;x\na;1,234\nb;2,500\n", "'1,234' could be a decimal mark"),
        (b"\x80\x04\x95\x05\x00\x01\x02", "not a text table"),
    ],
)
def test_bad_tables_are_refused_with_the_place(write, content, message):
    with pytest.raises(ValueError, match=rf"table\.csv.*{re.escape(message)}"):
        load_views(write(content))


def test_an_ambiguous_mark_is_the_users_to_settle(write):
    commas, points = write("name;x\na;1,234\nb;25\n"), write("name;x\na;1.234\nb;25\n", "p.csv")
    assert load_views(commas, decimal=",").views.arrays[0][0, 0] == 1.234
    assert load_views(commas, decimal=".").views.arrays[0][0, 0] == 1234
    assert load_views(points, decimal=",").views.arrays[0][0, 0] == 1234
    with pytest.warns(UserWarning, match="read as a decimal"):
        assert load_views(points).views.arrays[0][0, 0] == 1.234


def test_an_exponent_proves_no_decimal_mark(write):
    path = write("name;x\na;1e-05\nb;2,5e-05\nc;0,125\n")
    assert load_views(path).views.arrays[0].ravel().tolist() == [1e-5, 2.5e-5, 0.125]


def test_a_wide_table_below_many_lines_of_notes(write):
    frame = pd.DataFrame(np.random.default_rng(0).random((3, 400))).add_prefix("g")
    path = write("# note\n" * 600 + "Note\n" * 25 + frame.to_csv(index=False))
    assert_array_equal(load_views(path).views.arrays[0], frame)


def test_a_quote_inside_a_name_is_text(write):
    assert load_views(write('name,x\n5" disk,1.5\n\ntape,2.5\n\n')).names == ('5" disk', "tape")
    with pytest.raises(ValueError, match="line 3: a quote is not closed"):
        load_views(write('name,x\ndisk,1.5\n"tape,2.5'))


def test_a_stated_encoding_is_used(write):
    path = write("name,x\n北京,1.5\n上海,2.5\n".encode("gbk"))
    assert load_views(path, encoding="gbk").names == ("北京", "上海")


def test_separators_inside_names_do_not_mislead(write):
    path = write("name,x,y\nk;p;a,1.5,2.5\nk;p;b,3.5,0.5\nk;q;c,0.1,0.2\n")
    assert load_views(path).names == ("k;p;a", "k;p;b", "k;q;c")


@pytest.mark.parametrize("header", ["", "a b c"])
def test_numpy_savetxt(write, header):
    text = io.StringIO()
    np.savetxt(text, VALUES, header=header)
    views = load_views(write(text.getvalue())).views
    assert_array_equal(views.arrays[0], VALUES)
    assert views.feature_names == (tuple(header.split()) or None,)


def test_numbered_columns_of_pandas_are_no_row(write):
    path = write(pd.DataFrame(VALUES).to_csv(index=False))
    with pytest.warns(UserWarning, match="taken as the header"):
        assert_array_equal(load_views(path).views.arrays[0], VALUES)
    assert len(load_views(path, header=False).views) == 7
    assert len(load_views(path, header=True).views) == 6


@pytest.mark.parametrize(
    ("title", "ids", "message"),
    [
        ("id", [907, 13, 5521, 48, 77, 6], None),
        ("PatientID", [907, 13, 5521, 48, 77, 6], None),
        ("", [907, 13, 5521, 48, 77, 6], None),
        ("id", [2**60 + k for k in (5, 1, 9, 2, 7, 3)], None),
        ("plot", [3, 1, 2, 6, 5, 4], "taken for ids"),
        ("code", ["007", "120", "033", "900", "451", "002"], "taken for ids"),
    ],
)
def test_numeric_ids_name_the_rows(write, title, ids, message, recwarn):
    loaded = load_views(write(f"{title},mass,count,length\n" + rows(names=list(map(str, ids)))))
    assert loaded.names == tuple(map(str, ids))
    assert_array_equal(loaded.views.arrays[0], VALUES)
    assert [message in str(w.message) for w in recwarn] == [True] * bool(message)


def test_a_column_that_only_might_be_ids_is_kept_and_noticed(write):
    path = write("code,mass,count,length\n" + rows(names=["907", "13", "5521", "48", "77", "6"]))
    with pytest.warns(UserWarning, match="'code' holds distinct whole numbers"):
        assert load_views(path).views.shape == (6, 4)
    assert load_views(path, row_names="code").views.shape == (6, 3)
    assert load_views(path, row_names=False).views.shape == (6, 4)


def test_labels_stay_out_of_the_features(write):
    table = pd.DataFrame(VALUES / 7, columns=list("abc")).assign(dose=[1, 2, 1, 2, 2, 1])
    path = write(table.to_csv(index=False))
    with pytest.warns(UserWarning, match="'dose' holds a few whole numbers"):
        assert load_views(path).views.shape == (6, 4)
    views, target, _ = load_views(path, labels="dose")
    assert (views.feature_names, target.tolist()) == ((("a", "b", "c"),), [1, 2, 1, 2, 2, 1])
    with pytest.raises(ValueError, match=r"no file, column or variable 'does', only 'a', .*'dose'"):
        load_views(path, labels="does")

    path = write(table.rename(columns={"dose": "Class"}).to_csv(index=False))
    with pytest.warns(UserWarning, match="'Class' is taken for labels"):
        assert load_views(path).target.tolist() == [1, 2, 1, 2, 2, 1]
    assert load_views(path, labels=False).views.shape == (6, 4)
    assert load_views(path, drop=["Class", "a"]).views.feature_names == (("b", "c"),)


def test_classes_in_a_table_without_a_header_are_noticed(write):
    path = write("0,1,1\n1,1,3\n0,0,2\n1,0,3\n1,1,1\n0,1,2\n")
    with pytest.warns(UserWarning, match="'column_3' holds a few whole numbers"):
        assert load_views(path).views.shape == (6, 3)
    assert load_views(path, labels="column_3").target.tolist() == [1, 3, 2, 3, 1, 2]


def test_y_beside_x_is_a_coordinate(write):
    views, target, _ = load_views(write("x,y\n4,1\n4,2\n2,1\n3,2\n"))
    assert (views.shape, target) == ((4, 2), None)


def test_prefixes_cut_one_table_into_views(write):
    views = load_views(write("name,rna__a,rna__b,adt__a\n" + rows())).views
    assert dict(zip(views.view_names, views.view_sizes, strict=True)) == {"rna": 2, "adt": 1}


def test_transposed_table(write):
    path = write(pd.DataFrame(VALUES, NAMES, ["g1", "g2", "g3"]).T.to_csv())
    loaded = load_views(path, transpose=True)
    assert_is_the_table(loaded)
    assert loaded.views.feature_names == (("g1", "g2", "g3"),)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, table in sheets.items():
        sheet = book.create_sheet(title)
        for row in table:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(path)
    return path


SHEET = [HEADER.split(","), *([n, *row] for n, row in zip(NAMES, VALUES.tolist(), strict=True))]


def test_workbook_with_a_title_and_a_margin(tmp_path):
    sheet = [[], [None, "Field survey"], [], *([None, *row] for row in SHEET)]
    assert_is_the_table(load_views(workbook(tmp_path / "book.XLSX", data=sheet)))


def test_each_sheet_is_a_view(tmp_path):
    backwards = SHEET[:1] + SHEET[:0:-1]
    path = workbook(tmp_path / "book.xlsx", notes=[["Read me"]], rna=SHEET, adt=backwards)
    with pytest.warns(UserWarning, match="sheet 'notes' is skipped"):
        views = load_views(path).views
    assert views.view_names == ("rna", "adt")
    assert_array_equal(views["adt"], views["rna"])
    assert load_views(path, select="adt").names == NAMES[::-1]
    with pytest.raises(ValueError, match="select: there is no column or part 'atac'"):
        load_views(path, select=["adt", "atac"])


def test_stored_numbers_keep_their_value_beside_typed_decimal_commas(tmp_path):
    path = workbook(tmp_path / "book.xlsx", data=[["a", "b"], [1.234, "1,5"], [2.468, "2,125"]])
    assert load_views(path).views.arrays[0].tolist() == [[1.234, 1.5], [2.468, 2.125]]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 999),
    shape=st.tuples(st.sampled_from([2, 3, 20, 300]), st.integers(1, 5)),
    marks=st.sampled_from([",.", ";,", "\t.", "\t,"]),
    index=st.booleans(),
)
def test_what_pandas_writes_comes_back(tmp_path_factory, seed, shape, marks, index):
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=shape))
    frame = frame.add_prefix("f").add_prefix("r", axis=0)
    path = tmp_path_factory.mktemp("pandas") / "table.csv"
    frame.to_csv(path, sep=marks[0], decimal=marks[1], index=index)
    lone_commas = marks[1] == "," and shape[1] == 1 and not index
    views, _, names = load_views(path, decimal="," if lone_commas else None)
    assert_array_equal(views.arrays[0], frame)
    assert names == (tuple(frame.index) if index else None)


def test_zoo(shared):
    with pytest.warns(UserWarning, match="'frog' repeats|'type' is taken for labels"):
        views, target, names = load_views(shared / "data/raw/zoo.data")
    table = pd.read_csv(shared / "data/raw/zoo.data")
    assert_array_equal(views.arrays[0], table.iloc[:, 1:17])
    assert (target.tolist(), list(names)) == (list(table["type"]), list(table["animal name"]))
