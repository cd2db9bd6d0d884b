import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency

from skhier import Views
from tests.ecosystem.cases import OF_FEATURES, cells, quick

VIEWS, Y = cells()
RNA, PROTEIN = cells(seed=1)[0].arrays


@pytest.fixture(scope="module", params=OF_FEATURES)
def model(request):
    return quick(request.param).fit(VIEWS)


def test_new_rows_land_in_their_class(model):
    reordered = {"protein": PROTEIN, "rna": RNA}
    for X in (
        [RNA, PROTEIN],
        reordered,
        [sparse.csr_array(RNA), PROTEIN],
    ):
        np.testing.assert_array_equal(model.predict(X), Y)
    assert model.predict([RNA[4:5], PROTEIN[4:5]]) == Y[4]


def test_blocks_do_not_change_the_answer(model, monkeypatch):
    mixed = [np.vstack([VIEWS["rna"], RNA]), np.vstack([VIEWS["protein"], PROTEIN])]
    monkeypatch.setattr("skhier._input.blocks._BLOCK_VALUES", 15 * 25)
    np.testing.assert_array_equal(model.predict(mixed), np.tile(Y, 2))


@pytest.mark.parametrize("kind", OF_FEATURES)
def test_training_rows_get_their_own_label_or_their_first_copys(kind):
    # A row and its double have the same cosines, so a neighbour search could confuse them.
    rna = VIEWS["rna"][:10].astype(np.float32)
    X = np.vstack([rna, 2 * rna, rna[:3]])
    model = quick(kind, n_clusters=len(X)).fit(X)
    for form in (X, X.astype(float), sparse.csr_array(X)):
        assert model.predict(form).tolist() == [*range(20), 0, 1, 2]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([RNA, PROTEIN[:, :5]], "View 'protein' of X has 5 features, but .* expecting 6"),
        ([PROTEIN, RNA], "View 'rna' of X has 6 features"),
        ({"rna": RNA, "atac": PROTEIN}, "X has a view 'atac'"),
        ({"rna": RNA}, "X lacks the view 'protein'"),
        ([RNA], r"X has 1 view\(s\).* fitted on 2"),
        (np.hstack([RNA, PROTEIN]), r"X has 1 view\(s\), of widths \[15\]"),
        ([RNA[:0], PROTEIN[:0]], "0 sample"),
        (
            [RNA, np.where(np.eye(60, 6, -7), np.nan, PROTEIN)],
            "'protein' contains NaN, first in row 7",
        ),
    ],
)
def test_a_wrong_view_is_named(model, X, message):
    with pytest.raises(ValueError, match=message):
        model.predict(X)


def test_columns_are_checked_by_name():
    check_dataframe_column_names_consistency("MHC", quick("MHC"))
    frames = {"rna": RNA, "protein": pd.DataFrame(PROTEIN, columns=list("abcdef"))}
    with pytest.raises(ValueError, match=r"(?s)view 'protein'.*same order"):
        quick("MHC").fit(frames).predict({**frames, "protein": frames["protein"].iloc[:, ::-1]})


@pytest.mark.parametrize("kind", ["MHC", "CMHHC"])
def test_missing_views_are_marked_by_a_mask_or_by_nan(kind):
    mask = np.ones((60, 2), bool)
    mask[:9, 0] = mask[9:18, 1] = False

    def with_gaps(arrays, filler):
        return [np.where(mask[:, [v]], array, filler) for v, array in enumerate(arrays)]

    model = quick(kind).fit(with_gaps(VIEWS.arrays, np.nan))
    masked = quick(kind).fit(Views(with_gaps(VIEWS.arrays, 1e9), mask=mask))
    assert model.dendrogram_ == masked.dendrogram_
    np.testing.assert_array_equal(model.labels_, Y)
    np.testing.assert_array_equal(model.predict(with_gaps([RNA, PROTEIN], np.nan)), Y)
    np.testing.assert_array_equal(model.predict([RNA * np.nan, PROTEIN]), Y)
    with pytest.raises(ValueError, match="Row 9 has no view at all"):
        model.predict(with_gaps([RNA * np.nan, PROTEIN], np.nan))
