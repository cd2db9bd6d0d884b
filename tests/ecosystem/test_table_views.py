import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from skhier import MHC, dendrogram_purity, dendrogram_purity_score
from skhier.preprocessing import TableViews
from tests.ecosystem.cases import quick

pytestmark = pytest.mark.filterwarnings("ignore:TableViews left out")

N = 60
Y = np.arange(N) % 3
WORDS = np.array([["hat", "wool", "warm"], ["pan", "steel", "oven"], ["pen", "ink", "desk"]])


def listings(seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "sku": [f"p{seed}-{row}" for row in range(N)],
            "title": [
                " ".join([*rng.permutation(WORDS[y])[:2], f"no{i}"]) for i, y in enumerate(Y)
            ],
            "aisle": np.array(["north", "south", "east"])[Y],
            "price": 10.0 ** (Y + rng.normal(0, 0.1, N)),
            "weight": np.array([1.0, 9.0, 3.0])[Y] + rng.normal(0, 0.2, N),
            "vector": list(np.eye(3, 5)[Y] + rng.normal(0, 0.1, (N, 5))),
            "seller": rng.choice(["ann", "bo"], N),
        }
    )
    table.loc[[3, 4], "price"], table.loc[5, "title"], table.loc[6, "aisle"] = np.nan, None, None
    return table


def kind_of(values, name="column"):
    table = pd.DataFrame({name: values, "other": np.linspace(0, 1, N)})
    return TableViews().fit(table).columns_.loc[name, "kind"]


# These checks compare the output as one array, which Views refuses to be.
@parametrize_with_checks(
    [TableViews()],
    expected_failed_checks=lambda _: dict.fromkeys(
        [
            "check_array_api_input",
            "check_estimators_pickle",
            "check_pipeline_consistency",
            "check_transformer_general",
            "check_transformer_data_not_an_array",
            "check_methods_sample_order_invariance",
            "check_methods_subset_invariance",
            "check_fit_idempotent",
        ],
        "the output is Views",
    ),
)
def test_conventions_of_scikit_learn(estimator, check):
    check(estimator)


def test_every_column_is_reported_and_identifiers_are_dropped_aloud():
    with pytest.warns(UserWarning, match="left out these columns: 'sku' .*'shop' .one value"):
        step = TableViews(batch="seller").fit(listings().assign(shop="ours"))
    assert step.columns_["kind"].to_dict() == {
        "sku": "identifier",
        "title": "text",
        "aisle": "category",
        "price": "number",
        "weight": "number",
        "vector": "embedding",
        "seller": "batch",
        "shop": "drop",
    }
    assert step.columns_.loc["price", ["view", "gaps"]].tolist() == ["numbers", 2]


def test_views_hold_words_values_and_gaps():
    table = listings()
    views = TableViews(batch="seller").fit_transform(table)
    names = dict(zip(views.view_names, views.feature_names, strict=True))
    assert names["title"] == tuple(sorted(WORDS.ravel()))
    assert names["categories"] == ("aisle=east", "aisle=north", "aisle=south")
    assert names["numbers"] == ("price", "weight")
    words = TfidfVectorizer(min_df=2).fit_transform(table["title"].fillna(""))
    np.testing.assert_allclose(views["title"].toarray(), words.toarray())
    np.testing.assert_array_equal(views["vector"], np.stack(table["vector"]))
    np.testing.assert_allclose(views["numbers"][[3, 4], 0], 0, atol=1e-12)
    assert np.argwhere(~views.mask).tolist() == [[5, 0], [6, 1]]
    assert views.row_names == tuple(table["sku"])
    np.testing.assert_array_equal(views.batch, table["seller"])


@pytest.mark.parametrize(
    ("values", "name", "kind"),
    [
        (np.arange(N)[::-1], "column", "identifier"),
        (np.arange(N) * 977, "order_id", "identifier"),
        (np.arange(N) * 977, "paid", "number"),
        (Y * 977, "sellerId", "category"),
        (np.linspace(0, 1, N), "refractive_index", "number"),
        ([f"https://example.org/{row}" for row in range(N)], "link", "identifier"),
        (Y == 0, "column", "category"),
        (pd.Categorical(Y), "column", "category"),
        ([f"0{y}21" for y in Y], "area", "category"),
        (["n/a", *map(str, np.linspace(0, 1, N - 1))], "column", "number"),
        (pd.array([None, *Y[1:]], "Int64"), "column", "number"),
        (pd.date_range("2020-01-01", periods=N, tz="UTC"), "column", "date"),
        (pd.date_range("2020-01-01", periods=N).astype(str), "column", "date"),
        (pd.to_timedelta(Y, unit="h"), "column", "date"),
        ([str(row) for row in np.eye(3)[Y]], "column", "embedding"),
        ([list(WORDS[y]) for y in Y], "tags", "options"),
        (["红色羊毛帽子" + chr(0x4E00 + row) for row in range(N)], "column", "text"),
        (np.array(["Home and garden", "Arts and crafts", "Toys"])[Y], "column", "category"),
        ([None] * N, "column", "drop"),
    ],
)
def test_kinds_are_guessed(values, name, kind):
    assert kind_of(values, name) == kind


def test_prices_and_shares_are_read_as_numbers():
    values = np.random.default_rng(0).lognormal(7, 2, (N, 2)).round(2)
    written = {
        "price": map("${:,.2f}".format, values[:, 0]),
        "share": map("{}%".format, values[:, 1]),
    }
    found = TableViews().fit_transform(pd.DataFrame(written))["numbers"]
    np.testing.assert_allclose(found, TableViews().fit_transform(values)["numbers"])


def test_a_column_in_which_nothing_repeats_is_left_out():
    table = listings()[["sku", "price"]]
    with pytest.warns(UserWarning, match="'sku' .nothing repeats"):
        assert TableViews({"sku": "category"}).fit(table).view_names_ == ("numbers",)
    with pytest.raises(ValueError, match="No column of these 60 sample"):
        TableViews({"sku": "category"}).fit(table[["sku"]])


def test_numbered_columns_are_one_embedding():
    vectors = np.random.default_rng(0).normal(size=(N, 20))
    table = listings()[["price"]].join(pd.DataFrame(vectors).add_prefix("bert_"))
    views = TableViews().fit_transform(table)
    assert views.view_names == ("numbers", "bert")
    np.testing.assert_array_equal(views["bert"], vectors)


@pytest.mark.filterwarnings("error")
def test_an_assignment_beats_the_guess_in_silence():
    table = listings().assign(year=np.arange(N), size=Y + 38)
    kinds = {"sku": "identifier", "year": "number", "size": "category", "vector": "drop"}
    names = TableViews(kinds).fit(table).get_feature_names_out()
    assert {"numbers__year", "categories__size=38"} <= set(names)
    assert not any(name.startswith("vector") for name in names)


def test_new_rows_are_matched_by_column_name_and_may_hold_anything():
    pipeline = make_pipeline(TableViews({"seller": "drop"}), MHC(3)).fit(listings())
    pipeline = pickle.loads(pickle.dumps(pipeline))
    np.testing.assert_array_equal(pipeline[-1].labels_, Y)
    new = listings(seed=1).drop(columns=["sku", "seller"]).iloc[:, ::-1]
    new.loc[0, ["title", "aisle"]], new.at[1, "vector"] = ["never seen", "west"], None
    np.testing.assert_array_equal(pipeline.predict(new), Y)
    empty = pd.DataFrame(np.nan, [0], new.columns)
    np.testing.assert_allclose(pipeline[0].transform(empty)["numbers"], 0, atol=1e-12)
    assert pipeline.predict(pd.concat([empty, new]))[1:].tolist() == Y.tolist()
    with pytest.warns(UserWarning, match="2 of the 5 columns .*'title', 'price'"):
        np.testing.assert_array_equal(pipeline.predict(new.drop(columns=["price", "title"])), Y)
    with pytest.raises(ValueError, match="Too few are left"):
        pipeline.predict(new.rename(columns=str.upper))


def test_an_idle_category_does_not_split_the_tree():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(3, 12))[Y] + rng.normal(0, 0.6, (N, 12)))
    table["color"] = rng.choice(["red", "green", "blue", "black"], N)
    model = make_pipeline(TableViews(), quick("CMHHC")).fit(table)[-1]
    assert dendrogram_purity_score(Y, model) > 0.95
    assert (
        dendrogram_purity_score(
            Y, quick("CMHHC", view_weights=(1, 1)).fit(TableViews().fit_transform(table))
        )
        < 0.8
    )


def test_polars_and_a_global_output_setting_change_nothing():
    table = listings()
    expected = make_pipeline(TableViews(), MHC()).fit(table)[-1].dendrogram_
    with config_context(transform_output="pandas"):
        found = make_pipeline(TableViews(), MHC()).fit(pl.from_pandas(table))[-1].dendrogram_
    assert found == expected


def test_a_table_goes_through_cross_validation():
    pipeline = make_pipeline(TableViews({"seller": "drop"}), MHC())
    scores = cross_val_score(pipeline, listings(), Y, scoring=dendrogram_purity, cv=KFold(2))
    assert scores.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("step", "change", "message"),
    [
        (TableViews({"cost": "number"}), {}, "columns names 'cost'"),
        (TableViews(batch="shop"), {}, "batch names 'shop'"),
        (TableViews({"price": "float"}), {}, "kind of column 'price' must be one of"),
        (TableViews({"title": "number"}), {}, "Column 'title' holds no number"),
        (TableViews(), {"vector": [[1.0, 2.0]] * 9 + [[1.0]] * 51}, "Row 9 of column 'vector'"),
    ],
)
def test_mistakes_are_named(step, change, message):
    with pytest.raises(ValueError, match=message):
        step.fit(listings().assign(**change))
