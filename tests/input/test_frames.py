import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from skhier import MHC, Views, dendrogram_purity_score
from tests.ecosystem.cases import cells
from tests.input.checked import check_views

(RNA, PROTEIN), Y = cells()[0].arrays, cells()[1]
COLUMNS = {f"g{column}": values for column, values in enumerate(RNA.T)}
MODEL = MHC(3).fit(pd.DataFrame(COLUMNS))


@pytest.fixture(params=[pl.DataFrame, pa.table], ids=["polars", "arrow"])
def make_frame(request):
    return request.param


def test_any_frame_gives_the_tree_and_the_checks_of_pandas(make_frame):
    model = MHC(3).fit(make_frame(COLUMNS))
    assert model.dendrogram_ == MODEL.dendrogram_
    assert model.feature_names_in_.tolist() == list(COLUMNS)
    turned = make_frame(dict(reversed(COLUMNS.items())))
    assert (model.predict(turned) == model.labels_).all()
    with pytest.raises(ValueError, match="Column 'name' of view 'view_0' is not numeric"):
        MHC().fit(make_frame({"size": [1, 2], "name": ["x", "y"]}))


def test_a_lazy_frame_is_collected():
    assert MHC(3).fit(pl.LazyFrame(COLUMNS)).dendrogram_ == MODEL.dendrogram_


def test_a_list_of_lazy_frames_holds_one_view_each():
    assert check_views([pl.LazyFrame(PROTEIN), pl.LazyFrame(PROTEIN[:, :2])]).view_sizes == (6, 2)


def test_prefixes_and_nulls_mark_views_and_missing_ones(make_frame):
    frame = make_frame({"a__x": [1, None, 3], "a__y": [True, None, False], "b__x": [1.0, 2.0, 3.0]})
    views = check_views(frame)
    assert (views.view_names, views.view_sizes) == (("a", "b"), (2, 1))
    assert views.mask[:, 0].tolist() == [True, False, True]


def test_a_frame_without_an_index_is_paired_by_position(make_frame):
    named = pd.DataFrame(PROTEIN, [f"cell{row}" for row in range(60)])
    assert Views([make_frame(COLUMNS), named]).row_names[-1] == "cell59"


def test_labels_and_batches_may_be_columns_of_any_frame(make_frame):
    fine = [None, *(f"kind {row % 6}" for row in range(1, 60))]
    levels = {"coarse": [*Y[:-1].tolist(), None], "fine": fine}
    expected = dendrogram_purity_score(pd.DataFrame(levels), MODEL.dendrogram_)
    frame = make_frame(levels)
    assert dendrogram_purity_score(frame, MODEL.dendrogram_) == expected < 1
    assert Views([RNA], batch=frame["fine"]).batch.tolist() == fine
    assert Views([RNA], batch=frame["coarse"]).batch[-3:].tolist() == ["0", "1", None]


def test_na_in_an_object_array_is_a_gap_in_its_row():
    values = RNA.astype(object)
    values[7, 2] = pd.NA
    for X in (values, pd.DataFrame(values), values.tolist()):
        with pytest.raises(ValueError, match="contains NaN, first in row 7"):
            check_views(X)
