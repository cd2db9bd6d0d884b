import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from skhier import QuadrupletAL, QuadrupletKernelAL
from skhier.comparisons import from_most_central, from_odd_one_out, from_responses
from tests.quadruplet.naive import planted_rows

NAMES = np.array([f"thing {index:02}" for index in range(20)])


def tree_of(X, **arguments):
    return QuadrupletKernelAL().fit(X, **arguments).linkage_matrix_


def read_only(rows):
    rows = rows.copy()
    rows.flags.writeable = False
    return rows


FORMS = {
    **{
        kind: lambda rows, kind=kind: rows.astype(kind)
        for kind in ["u1", "i1", ">i4", "u8", "f2", "f8", "O"]
    },
    "list": np.ndarray.tolist,
    "read-only": read_only,
    "Fortran": np.asfortranarray,
    "reversed": lambda rows: rows[::-1],
    "frame": pd.DataFrame,
    "nullable": lambda rows: pd.DataFrame(rows).astype({0: "Int8", 1: "UInt64", 2: "Float64"}),
    "names": lambda rows: NAMES[rows],
    "bytes": lambda rows: NAMES[rows].astype("S"),
    "list of names": lambda rows: NAMES[rows].tolist(),
    "frame of names": lambda rows: pd.DataFrame(NAMES[rows]),
    "nullable names": lambda rows: pd.DataFrame(NAMES[rows], dtype="string"),
    "categories": lambda rows: pd.DataFrame(NAMES[rows], dtype="category"),
}


@pytest.mark.parametrize("width", [3, 4])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_tree_and_is_left_alone(form, width):
    rows, _ = planted_rows(width)
    signs = np.where(np.arange(len(rows)) % 3, 1, -1)
    asked = from_responses(rows, signs)
    X = FORMS[form](asked)
    responses = signs[::-1] if form == "reversed" else signs
    assert_array_equal(tree_of(X, responses=read_only(responses)), tree_of(rows))
    assert_array_equal(np.asarray(X), np.asarray(FORMS[form](from_responses(rows, signs))))


def test_a_triplet_is_a_quadruplet_and_order_inside_a_pair_is_nothing():
    rows, _ = planted_rows(3)
    assert_array_equal(tree_of(rows), tree_of(rows[:, [1, 0, 0, 2]]))


@pytest.mark.parametrize("dtype", [bool, "boolean", object])
def test_boolean_responses(dtype):
    rows, _ = planted_rows()
    holds = np.arange(len(rows)) % 2 == 0
    asked = np.where(holds[:, None], rows, rows[:, [2, 3, 0, 1]])
    assert_array_equal(tree_of(asked, responses=pd.Series(holds, dtype=dtype)), tree_of(rows))


def test_ties_and_outvoted_answers_change_nothing():
    rows, _ = planted_rows()
    outvoted = np.vstack([rows, rows, rows[:, [2, 3, 0, 1]]])
    assert_array_equal(tree_of(outvoted), tree_of(rows))
    signs = np.repeat([1, -1, 0], len(rows))
    asked = np.vstack([rows, rows[:, [2, 3, 0, 1]], rows[:, [0, 2, 1, 3]]])
    usable = (asked[:, 0] != asked[:, 1]) & (asked[:, 2] != asked[:, 3])
    assert_array_equal(tree_of(asked[usable], responses=signs[usable]), tree_of(rows))


def test_answers_passed_as_y_are_ignored_with_a_warning():
    rows, _ = planted_rows()
    with pytest.warns(UserWarning, match="responses="):
        assert_array_equal(tree_of(rows, y=np.arange(len(rows)) % 2 == 0), tree_of(rows))


@pytest.mark.parametrize(
    ("second_row", "message"),
    [
        ([0, -1, 2], "-1 .* whole number"),
        ([0, 1.5, 2], "1.5 .* whole number"),
        ([0, np.nan, 2], "NaN"),
        ([0, np.inf, 2], "inf"),
        ([0, None, 2], "missing"),
        ([0, 0, 2], "object with itself"),
        ([2, 1, 2], "object with itself"),
        ([0, 2, 2], "pair with itself"),
        ([0, 1], "2 column"),
        ([0, 1, 4000], "only 4 objects appear"),
        ([0, 1, 5000], "limit is 5,000"),
        ([0, 1, 2**32 + 2], "too large"),
        ([0, 1, 10**30], "too large"),
    ],
)
def test_a_bad_row_is_named_before_anything_is_allocated(second_row, message):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"Row 1 of X.*{message}"):
            QuadrupletAL().fit([[0, 1, 2], second_row, [1, 2, 0]])
        assert tracemalloc.get_traced_memory()[1] < 2e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[0, 1]], "Row 0 of X has 2 column"),
        ([[0, 1, 2, 3, 1]], "Row 0 of X has 5 column.*responses="),
        ([0, 1, 2], "shape"),
        (np.empty((0, 3)), "no comparison"),
        ([[0, 1, 2, 3], [0, 1, 1, 0]], "Row 1 .* pair with itself"),
        ([[2, 3, 4, 1], [2, 3, 0, 0]], "Row 1 .* pass it as responses="),
        ([["a", "b", "c"], ["a", np.nan, "c"]], "Row 1 .* missing"),
        ([["a", "b", "c"], ["a", " ", "c"]], "Row 1 .* empty name"),
        ([["a", "b", "c"], ["a", "a", "c"]], r"Row 1 of X, \['a', 'a', 'c'\]"),
        (pd.DataFrame([["a", "b", "c", True]]), "name in column 0 but not in column 3"),
        (pd.DataFrame([[0, 1, 2, True]]), "column 3.*responses="),
        (pd.DataFrame([[0, 1, 2], [0, None, 2]], dtype="Int64"), "Row 1"),
        (pd.DataFrame([["a", "b", "c"], ["a", None, "c"]], dtype="string"), "Row 1"),
        (np.ma.masked_equal([[0, 1, 2], [0, 1, 3]], 3), "Row 1 .* masked"),
        (np.arange(5001).reshape(-1, 3).astype(str), "5,001 objects.*limit"),
        (sparse.eye_array(3), "sparse"),
    ],
)
def test_a_bad_table(X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        QuadrupletAL().fit(X)


@pytest.mark.parametrize(
    ("responses", "message"),
    [
        ([1], "2 answers"),
        ([1, 2], "Row 1 of responses is 2"),
        ([1, np.nan], "Row 1 of responses"),
        (pd.array([True, None]), "Row 1 of responses"),
        (["yes", "no"], "Row 0 of responses"),
    ],
)
def test_bad_responses(responses, message):
    with pytest.raises(ValueError, match=message):
        QuadrupletAL().fit([[0, 1, 2], [1, 2, 0]], responses=responses)


def test_n_objects_bounds_the_indices_and_is_bounded():
    with pytest.raises(ValueError, match=r"Row 1 .* n_objects is 3"):
        QuadrupletAL(n_objects=3).fit([[0, 1, 2], [1, 2, 3]])
    with pytest.raises(ValueError, match=r"n_objects .* to 5000"):
        QuadrupletAL(n_objects=10**6).fit([[0, 1, 2]])


def test_shared_categories_declare_the_objects_and_their_order():
    kinds = pd.CategoricalDtype(["dog", "cat", "owl", "car"])
    frame = pd.DataFrame([["car", "cat", "dog"]], dtype=kinds)
    with pytest.warns(UserWarning, match="'owl'"):
        model = QuadrupletAL().fit(from_odd_one_out(frame))
    assert model.object_names_ == model.dendrogram_.names == ("dog", "cat", "owl", "car")
    assert model.labels_[0] == model.labels_[1] != model.labels_[3]


@pytest.mark.parametrize("convert", [from_odd_one_out, from_most_central])
def test_converted_answers_are_true_of_the_points(convert):
    rng = np.random.default_rng(0)
    points, shown = rng.normal(size=(20, 2)), rng.random((200, 20)).argsort(axis=1)[:, :3]
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    opposite = distances[shown[:, [1, 0, 0]], shown[:, [2, 2, 1]]]
    position = opposite.argmin(axis=1) if convert is from_odd_one_out else opposite.argmax(axis=1)
    triplets = convert(shown, position)
    anchor, nearer, farther = triplets.T
    assert (distances[anchor, nearer] < distances[anchor, farther]).all()
    assert (anchor[::2] != anchor[1::2]).all()
    assert_array_equal(np.sort(triplets), np.sort(shown).repeat(2, axis=0))
    named = convert(pd.DataFrame(NAMES[shown]), position)
    assert_array_equal(named, NAMES[triplets])
    assert_array_equal(named.index, np.arange(200).repeat(2))


def test_converters_name_the_users_row():
    with pytest.raises(ValueError, match="Row 1 of X"):
        from_most_central([[0, 1, 2], [3, 3, 1]])
    with pytest.raises(ValueError, match="Row 1 of position"):
        from_odd_one_out([[0, 1, 2], [3, 2, 1]], [0, 3])
    with pytest.raises(ValueError, match="3 objects"):
        from_odd_one_out([[0, 1, 2, 3]])
