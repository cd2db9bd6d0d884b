import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from skhier import MHC, Views
from skhier._input.fingerprints import find_first_copies, fingerprint_rows
from skhier._input.views import read_view
from tests.input.checked import check_views

A, B = np.arange(12.0).reshape(4, 3), np.arange(8.0).reshape(4, 2)
CELLS = ["a", "b", "c", "d"]


def spoiled(matrix, where, value):
    matrix = matrix.copy()
    matrix[where] = value
    return matrix


def prints(*views, mask=None):
    return fingerprint_rows(check_views(Views(views, mask=mask)))


def modality(values, cells, prefix):
    features = pd.DataFrame(index=[f"{prefix}{column}" for column in range(values.shape[1])])
    return anndata.AnnData(values, obs=pd.DataFrame(index=cells), var=features)


def test_a_split_keeps_rows_names_and_mask_together():
    views = Views({"x": A, "y": sparse.csr_array(B)}, row_names=CELLS, mask=B != 5)
    part, _, rows, _ = train_test_split(views, np.arange(4), random_state=0)
    assert ("x" in part, "z" in part) == (True, False)
    assert part.row_names == tuple(CELLS[row] for row in rows)
    np.testing.assert_array_equal(part["x"], A[rows])
    np.testing.assert_array_equal(part["y"].toarray(), B[rows])
    np.testing.assert_array_equal(part.mask, (B != 5)[rows])


def test_a_plain_transformer_cannot_fuse_the_views():
    with pytest.raises(TypeError, match="PerView"):
        StandardScaler().fit(Views([A, B]))


def test_nested_lists_are_one_matrix_or_several():
    assert check_views(A.tolist()).view_sizes == (3,)
    assert check_views([A.tolist(), B.tolist()]).view_sizes == (3, 2)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "dok", "lil", "dia", "bsr"])
def test_every_sparse_layout_is_one_view(layout):
    views = check_views(sparse.csr_array(A).asformat(layout))
    np.testing.assert_array_equal(views["view_0"].toarray(), A)


def test_frames_are_aligned_by_name():
    views = Views([pd.DataFrame(A, CELLS), pd.DataFrame(B, CELLS)[::-1]])
    assert views.row_names == tuple(CELLS)
    np.testing.assert_array_equal(views.arrays[1], B)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(A).astype("Int64"),
        pd.DataFrame(A).astype(pd.SparseDtype(float, 0)),
        pd.DataFrame(A).astype(pd.SparseDtype(float, 5)),
        pd.DataFrame(A, columns=["dense", "sparse", "other"]),
    ],
)
def test_pandas_column_types_keep_their_values(frame):
    np.testing.assert_array_equal(prints(frame), prints(A))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([], "no views"),
        ({"x": A, "y": B[:3]}, "'x' has 4, 'y' has 3"),
        ({"x": A, "y": spoiled(B, (2, 1), np.nan)}, "'y' contains NaN, first in row 2"),
        ([sparse.csr_array(spoiled(A, (3, 0), np.inf))], "infinity, first in row 3"),
        ([spoiled(A, 1, np.nan), spoiled(B, 1, np.nan)], "Row 1 has no view at all"),
        ([pd.DataFrame(A, CELLS), pd.DataFrame(B, list("abcz"))], "Row 'z' is in view 'view_1'"),
        ([pd.DataFrame(A, CELLS), pd.DataFrame(B, list("abcc"))], "'c' repeats"),
        ([pd.DataFrame(A, CELLS), pd.DataFrame(B, CELLS[::-1]), A], "different orders"),
        (pd.DataFrame({"size": [1, 2], "name": ["x", "y"]}), "Column 'name'"),
        (pd.DataFrame({"day": pd.to_datetime(["2020-01-01", None])}), "Column 'day'"),
        (np.zeros((2, 4, 3)), "several views as a list"),
        ({"x": A, "y": B[:, 0]}, "2D array for view 'y'"),
    ],
)
def test_bad_input_is_named(X, message):
    with pytest.raises(ValueError, match=message):
        check_views(X)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"row_names": CELLS[:3]}, "row_names has 3 entries for 4 rows"),
        ({"mask": np.ones((4, 1))}, r"mask must be .* shape \(4, 2\)"),
        ({"mask": B}, "mask must be True or False"),
    ],
)
def test_names_and_masks_must_fit_the_rows(arguments, message):
    with pytest.raises(ValueError, match=message):
        Views([A, B], **arguments)


def test_only_rows_can_be_indexed():
    views = Views([A, B])
    for key in [([3, 1], ...), ([3, 1], slice(None)), [3, 1]]:
        np.testing.assert_array_equal(views[key].arrays[1], B[[3, 1]])
    for key in [(0, 1), (0, slice(1)), (0, np.arange(2)), (0, ..., ...)]:
        with pytest.raises(IndexError, match="indexed by row"):
            views[key]
    with pytest.raises(KeyError, match="No view 'rna'"):
        views["rna"]


def test_view_sizes_must_add_up():
    with pytest.raises(ValueError, match=r"view_sizes=\[1, 1\] does not fit"):
        check_views(A, [1, 1])


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix])
def test_modalities_may_hold_different_cells(storage):
    protein = modality(storage(B[[3, 1]]), ["d", "b"], "p")
    views = check_views(mudata.MuData({"rna": modality(A, CELLS, "g"), "protein": protein}))
    assert (views.view_names, views.row_names) == (("rna", "protein"), tuple(CELLS))
    assert views.feature_names[1] == ("p0", "p1")
    assert views.mask[:, 1].tolist() == [False, True, False, True]
    read = sparse.csr_array(read_view(views, 1, slice(None))).toarray()
    np.testing.assert_array_equal(read, spoiled(B, [0, 2], 0))


def test_fingerprints_depend_on_values_alone():
    X = np.random.default_rng(0).integers(2, size=(3000, 40))
    stored_zeros = sparse.csr_array(X + 1.0)
    stored_zeros.data -= 1
    negative_zeros = np.where(X, 1.0, -0.0)
    forms = [X.astype(bool), np.asfortranarray(X, "f4"), sparse.coo_matrix(X), X.astype(">f8")]
    for form in [*forms, stored_zeros, negative_zeros]:
        np.testing.assert_array_equal(prints(form), prints(X))
    assert len(set(prints(X))) == len(np.unique(X, axis=0))


def test_fingerprints_tell_near_copies_apart():
    rows = [[1, 2], [2, 1], [-1, -2], [1, np.nextafter(2, 3)], [0, 0], [1e300, 2], [2e300, 2]]
    assert len(set(prints(np.array(rows)))) == len(rows)
    assert not set(prints(A + 1, A)) & set(prints(A, A + 1))


def test_a_missing_view_differs_from_zeros_however_it_is_marked():
    missing = prints(A, spoiled(B, 2, np.nan))
    np.testing.assert_array_equal(missing, prints(A, B, mask=B != 5))
    assert find_first_copies(prints(A, spoiled(B, 2, 0)), missing).tolist() == [0, 1, -1, 3]


def test_a_frame_may_repeat_a_column_name():
    frame = pd.DataFrame(np.eye(4) + 0.1, columns=["gene"] * 4)
    model = MHC(4).fit(frame)
    np.testing.assert_array_equal(model.predict(frame), [0, 1, 2, 3])
