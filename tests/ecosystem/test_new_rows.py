import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skhier import Views
from skhier.preprocessing import PerView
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


def test_a_view_that_is_left_out_is_missing(model):
    expected = model.predict({"rna": RNA, "protein": PROTEIN * np.nan})
    np.testing.assert_array_equal(model.predict({"rna": RNA}), expected)


def genes(seed, n_columns=40):
    """Measurements far from 0, so that an absent column must not be read as 0."""
    centres = 50 + 2 * np.random.default_rng(0).normal(size=(3, n_columns))
    values = centres[Y] + np.random.default_rng(seed).normal(size=(len(Y), n_columns))
    return pd.DataFrame(values).add_prefix("g")


@pytest.mark.parametrize("kind", OF_FEATURES)
@pytest.mark.parametrize("scaled", [False, True])
def test_columns_are_matched_by_name_and_some_may_be_absent(kind, scaled):
    model = make_pipeline(PerView(StandardScaler() if scaled else "passthrough"), quick(kind))
    model, new = model.fit(genes(1)), genes(2).iloc[:, ::-1].assign(note="seen", extra=1e6)
    np.testing.assert_array_equal(model.predict(new), Y)
    with pytest.warns(UserWarning, match="8 of the 40 columns .*'g32'") as caught:
        np.testing.assert_array_equal(model.predict(new.iloc[:, 8:]), Y)
    assert len(caught) == 1
    with pytest.raises(ValueError, match=r"32 of the 40 columns .* Too few"):
        model.predict(new.iloc[:, :8])


@pytest.mark.parametrize("layer", [None, "raw_counts", {"rna": "raw_counts"}])
def test_a_lone_anndata_is_the_view_whose_features_it_has(layer):
    def study(table):
        return anndata.AnnData(table.rename(index=str), layers={"raw_counts": table.to_numpy()})

    rna, protein = genes(1), genes(3, 6)  # the proteins are named as genes are
    model = quick("MHC").fit(Views({"protein": study(protein), "rna": study(rna)}, layer=layer))
    for query in (study(genes(2)), {"rna": study(genes(2))}):
        assert model._check_new_views(query).mask.tolist() == [[False, True]] * len(Y)
        np.testing.assert_array_equal(model.predict(query), Y)


def test_a_frame_may_lack_one_of_the_views_that_it_held():
    table = genes(1).add_prefix("rna__").join(genes(3, 6).add_prefix("adt__"))
    model = quick("MHC").fit(table)
    for query in (table.iloc[:, :40], table.iloc[:, :40].assign(note="seen")):
        assert model._check_new_views(query).mask.tolist() == [[True, False]] * len(Y)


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
