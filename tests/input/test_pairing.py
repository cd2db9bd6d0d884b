import anndata
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from skhier import (
    MHC,
    QuadrupletAL,
    Taxonomy,
    Views,
    dendrogram_purity,
    dendrogram_purity_score,
    make_purity_scorer,
)
from skhier._input.labels import read_known
from skhier._input.pairing import pair_rows
from skhier._input.views import row_keys
from skhier.metrics import aari
from skhier.model_selection import branch_support
from skhier.preprocessing import TableViews

N = 30
ORDER = np.random.default_rng(0).permutation(N)
VALUES = np.arange(2.0 * N).reshape(N, 2)
NAMES = [f"r{row}" for row in range(N)]
INDEXES = {
    "counting": pd.RangeIndex(N),
    "shuffled": pd.Index(ORDER[::-1]),
    "integers": pd.Index(1000 + 7 * ORDER),
    "text": pd.Index(NAMES),
    "arrow text": pd.Index(NAMES, dtype=pd.ArrowDtype(pa.string())),
    "dates": pd.date_range("2020", periods=N),
}


def paired(value, X, **options):
    views = X if isinstance(X, Views) else Views([X])
    return pair_rows(value, len(views), row_keys(views), "y", **options)


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
@pytest.mark.parametrize("move", [lambda v: v.iloc[ORDER], lambda v: v.sort_index()])
def test_whatever_has_an_index_is_paired_as_pandas_does(index, move):
    X = pd.DataFrame(VALUES, index, ["a", "b"])
    np.testing.assert_array_equal(paired(move(X["a"]), X), X["a"])
    np.testing.assert_array_equal(paired(move(X["a"]).to_dict(), X), X["a"])
    np.testing.assert_array_equal(paired(move(X), X), X)
    np.testing.assert_array_equal(paired(pa.Table.from_pandas(move(X)), X), X)
    np.testing.assert_array_equal(Views([X, move(X)]).arrays[1], X)
    assert Views([X], batch=move(X["a"])).batch.tolist() == [f"{a:.0f}" for a in X["a"]]


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_a_frame_beside_anndata_is_paired_by_its_index(index):
    rna = anndata.AnnData(VALUES, obs=pd.DataFrame(index=list(map(str, index))))
    table = pd.DataFrame(VALUES, index)
    for moved in (table.iloc[ORDER], table.sort_index()):
        np.testing.assert_array_equal(Views({"rna": rna, "table": moved})["table"], VALUES)


def test_an_index_that_pandas_stored_names_the_rows_of_arrow_and_polars():
    X = pd.DataFrame(VALUES, NAMES, ["a", "b"])
    moved = pa.Table.from_pandas(X.iloc[ORDER])
    for other in (moved, pl.from_arrow(moved)):
        views = Views([X, other])
        assert views.feature_names[1] == ("a", "b")
        np.testing.assert_array_equal(views.arrays[1], VALUES)


@pytest.mark.parametrize("index", [NAMES, 5 + 2 * ORDER, np.arange(N) % 10])
def test_position_decides_where_a_side_only_counts_its_rows(index):
    y = VALUES[:, 0]
    for given in (y, list(y), pd.Series(y), pl.Series(y)):
        np.testing.assert_array_equal(paired(given, pd.DataFrame(VALUES, index)), y)
    np.testing.assert_array_equal(paired(pd.Series(y, index), pd.DataFrame(VALUES)), y)


def test_a_shuffled_index_beside_an_array_is_doubtful():
    with pytest.warns(UserWarning, match="y has a shuffled index"):
        np.testing.assert_array_equal(paired(pd.Series(range(N), ORDER), VALUES), range(N))


def test_a_table_with_identifiers_is_matched_by_them_or_by_its_index():
    table = pd.DataFrame({"order_id": ORDER, "a": VALUES[:, 0]})
    views = TableViews({"order_id": "identifier"}).fit_transform(table)
    for y in (table["a"], table["a"].iloc[ORDER], table.set_index("order_id")["a"].sort_index()):
        np.testing.assert_array_equal(paired(y, views), table["a"])


def test_true_labels_follow_the_rows_of_a_fold():
    y = pd.Series(np.arange(N) % 3)
    X = pd.DataFrame(np.eye(3)[y] + np.random.default_rng(0).normal(0, 0.05, (N, 3)))
    model = MHC().fit(X)
    assert dendrogram_purity(model, X, y.sort_values()) == 1
    assert make_purity_scorer(y.sort_values())(model) == 1
    for fitted in (model, Taxonomy(MHC()).fit(X)):
        assert dendrogram_purity_score(y.sort_values(), fitted) == 1
        assert aari(y.sort_values(), fitted) == 1
    assert dendrogram_purity(model, Views([X])[ORDER[:20]], y) == 1


def test_masks_groups_and_responses_follow_their_rows_too():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(N, 3)), NAMES)
    mask = pd.DataFrame({"b": np.arange(N) > 4, "a": True}, NAMES)
    assert (Views({"a": X, "b": X}, mask=mask.iloc[ORDER]).mask == mask[["a", "b"]]).all(axis=None)

    model, groups = MHC().fit(X), pd.Series(np.arange(N) // 5, NAMES)
    straight, moved = (
        branch_support(model, X, groups=g, n_resamples=3, random_state=0)
        for g in (groups, groups.iloc[ORDER])
    )
    np.testing.assert_array_equal(moved, straight)

    triplets = pd.DataFrame(rng.random((N, 6)).argsort(axis=1)[:, :3])
    answers = pd.Series(rng.random(N) < 0.5)
    straight, moved = (
        QuadrupletAL().fit(triplets, responses=a).children_ for a in (answers, answers.iloc[ORDER])
    )
    np.testing.assert_array_equal(moved, straight)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (pd.Series(0, NAMES[1:]), "no label for 'r0'"),
        (pd.Series(0, [f"{name}-1" for name in NAMES]), "no label for 'r0'"),
        (pd.Series(0, [*NAMES, "r3"]), "'r3' repeats"),
        (pd.Series(range(N - 1)), "each of the 30 rows"),
    ],
)
def test_names_without_a_partner_are_an_error(y, message):
    with pytest.raises(ValueError, match=message):
        paired(y, pd.DataFrame(VALUES, NAMES))


@pytest.mark.parametrize(
    "known",
    [
        [7, -1, 3, -1],
        np.array([7, -1.0, 3, np.nan]),
        np.array(["7", "-1", "3", " "]),
        np.array(["b", -1, "a", None], dtype=object),
        pd.Series([7, None, 3, -1], dtype="Int64"),
        {"c": "a", "a": "b"},
        pd.Series(["a", "b"], ["c", "a"]),
    ],
)
def test_known_labels_may_leave_rows_out(known):
    assert read_known(known, 4, list("abcd"), "known").numbers.tolist() == [[1, -1, 0, -1]]


def test_known_labels_may_have_several_levels():
    table = pd.DataFrame({"family": ["x", "x", "y"], "species": ["q", None, "p"]}, list("cab"))
    for given in (table, dict(zip(table.index, table.itertuples(index=False), strict=True))):
        known = read_known(given, 4, list("abcd"), "known")
        assert known.numbers.tolist() == [[0, 1, 0, -1], [-1, 0, 1, -1]]
        assert [list(classes) for classes in known.classes] == [["x", "y"], ["p", "q"]]
    assert read_known(table, 4, list("abcd"), "known").level_names == ("family", "species")
