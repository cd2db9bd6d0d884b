"""Cells as people and programs write them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

import skhier
from skhier._input.views import columns_of
from skhier.preprocessing import PerView, TableViews
from tests.ecosystem.cases import OF_FEATURES, quick
from tests.ecosystem.test_table_views import N, Y, listings

pytestmark = pytest.mark.filterwarnings("ignore:TableViews left out")

RNG = np.random.default_rng(0)
AMOUNTS = RNG.lognormal(7, 2, N).round(2)
DAYS = pd.Timestamp("2023-01-01") + pd.to_timedelta(RNG.integers(700, size=N), "D")
GERMAN = str.maketrans(",.", ".,")


def read(cells, kind=None):
    table = pd.DataFrame({"cell": list(cells), "other": np.linspace(0, 1, len(cells))})
    return columns_of(TableViews(kind and {"cell": kind}).fit_transform(table))["cell"]


@pytest.mark.parametrize(
    ("write", "unit"),
    [
        ("{} kg".format, "kg"),
        ("{}cm".format, "cm"),
        ("USD {:,.2f}".format, "USD"),
        ("R$ {:,.2f}".format, "R$"),
        ("{} °C".format, "°C"),
        ("{} km/h".format, "km/h"),
        ("{} m2".format, "m2"),
        ("{:e}".format, ""),
        ("{:,} sq ft".format, "sq ft"),
        ("{} l/100km".format, "l/100km"),
        ("${}/month".format, "/month"),
        (lambda x: f"{int(x):02}:{round(x % 1 * 3600) // 60:02}:{round(x * 3600) % 60:02}", "h"),
        (lambda x: f"{x:,.2f} €".translate(GERMAN), "€"),
        (lambda x: f"{x:,.2f}".replace(",", "\u202f").replace(".", ","), ""),
        (lambda x: f"{x / 1000} kg" if x > 5000 else f"{x} g", "g"),
        (lambda x: f"${x / 1000}k" if x > 5000 else f"${x}", "$"),
        (lambda x: f"{x // 60:.0f} h {x % 60:.2f} min" if x > 5000 else f"{x} minutes", "minutes"),
    ],
)
def test_quantities_are_numbers_in_their_most_common_unit(write, unit):
    column = read([write(x) for x in AMOUNTS.tolist()])
    assert (column.kind, column.unit) == ("number", unit)
    np.testing.assert_allclose(column.values, AMOUNTS, rtol=1e-6)


def test_signs_and_gaps():
    cells = ["-$5.50", "$-2", "\u22123", "(4.25)", "+1", "NA", None, "3 pints", 8] * 9
    expected = [-5.5, -2, -3, -4.25, 1, np.nan, np.nan, np.nan, 8] * 9
    np.testing.assert_array_equal(read(cells, "number").values, expected)


@pytest.mark.parametrize("declared", [None, "date"])
@pytest.mark.parametrize(
    "pattern",
    [
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%d-%m-%y",
        "%d/%m/%Y %H:%M",
        "%Y/%m/%d",
        "%Y-%m-%dT%H:%M:%SZ",
        "%d %b %Y",
        "%d-%b-%y",
        "%A, %B %d, %Y",
        "%Y年%m月%d日",
    ],
)
def test_dates_follow_the_calendar(pattern, declared):
    np.testing.assert_array_equal(read(DAYS.strftime(pattern), declared).values, DAYS)


def test_new_dates_are_read_in_the_order_that_the_fit_found():
    step = TableViews().fit(pd.DataFrame({"day": DAYS.strftime("%d/%m/%Y")}))
    found = columns_of(step.transform(pd.DataFrame({"day": ["03/02/2024", "2024-02-03"]})))["day"]
    assert (found.values == np.datetime64("2024-02-03")).all()


@pytest.mark.parametrize(
    ("options", "join"),
    [
        (["C", "C++", "R", "Go", "Objective C"], ";".join),
        (["Yes, daily", "By bus", "On foot", "Other (say which)"], "; ".join),
        (["Drama", "Sci-Fi", "War", "Film Noir"], "|".join),
        (["red", "dark green", "blue", "white"], ", ".join),
        (["red", "dark green", "blue", "white"], str),
        (["red", "dark green", "blue", "white"], list),
        (["1", "2", "4", "6", "11"], ",".join),
        (["1", "2", "4", "6", "11"], lambda ticked: ",".join(ticked[:2])),
    ],
)
def test_ticked_options_get_a_column_each(options, join):
    ticks = np.random.default_rng(0).random((N, len(options))) < 0.4
    if join(list("123")) == "1,2":
        ticks &= ticks.cumsum(axis=1) <= 2
    cells = [join(np.array(options)[row].tolist()) for row in ticks]
    views = TableViews().fit_transform(pd.DataFrame({"q": cells}))
    found = pd.DataFrame(views["q"].toarray(), columns=views.feature_names[0])
    np.testing.assert_array_equal(found[options], ticks)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([f"{x:.1f}".replace(".", ",") for x in RNG.uniform(1, 9, N)], "number"),
        (np.array(["12,5", "13", "14,5"])[Y], "number"),
        (np.array(["Arts, crafts", "Home, garden", "Toys"])[Y], "category"),
        (np.array(["1st", "2nd", "3rd"])[Y], "category"),
        (np.array(["18-24", "25-34", "35-44"])[Y], "category"),
        (np.array(["March", "May", "June"])[Y], "category"),
        (np.array(["1.2.10", "1.3.11", "2.0.12"])[Y], "category"),
        (np.array(["Room 12", "Room 14", "Room 20"])[Y], "category"),
        (2007 + Y, "category"),
        (1950 + RNG.integers(60, size=N), "number"),
        ([f"Nice hat no{row}, warm and size {row}" for row in range(N)], "text"),
    ],
)
def test_what_only_looks_like_a_quantity_or_a_list(cells, kind):
    assert read(cells).kind == kind


def test_the_na_of_r_is_a_gap():
    table = pd.DataFrame({"sex": np.array(["female", "male", "NA"])[Y]})
    step = TableViews().fit(table)
    assert step.get_feature_names_out().tolist() == [
        "categories__sex=female",
        "categories__sex=male",
    ]
    assert step.columns_.loc["sex", "gaps"] == N / 3


@pytest.mark.parametrize("kind", OF_FEATURES)
@pytest.mark.parametrize("counts", [False, True])
def test_a_table_of_numbers_gives_the_tree_of_its_matrix(kind, counts):
    rng = np.random.default_rng(0)
    values = rng.lognormal(2, 1, (3, 40))[Y] * rng.lognormal(0, 0.5, (N, 1))
    names = [f"RPL{3 * j}" if j < 18 else f"g{j}x" for j in range(40)]
    table = pd.DataFrame(rng.poisson(values) if counts else rng.normal(values), columns=names)
    found = make_pipeline(TableViews(), quick(kind)).fit(table)[-1]
    np.testing.assert_array_equal(found.children_, quick(kind).fit(table).children_)


def crossed_table(spread, related=False):
    rng, y = np.random.default_rng(0), np.arange(240) % 4
    table = pd.DataFrame(spread * rng.normal(size=(4, 5))[y] + rng.normal(size=(240, 5)))
    table["sex"], table["site"] = rng.choice(["f", "m"], 240), rng.choice(list("abc"), 240)
    table[0] += table["sex"] == "m"
    return table.assign(colony=table["site"] * 2) if related else table, y


@pytest.mark.parametrize("related", [False, True])
def test_crossed_categories_do_not_cut_up_the_groups_of_the_numbers(related):
    table, y = crossed_table(4, related)
    table.iloc[7, :5] = np.nan
    taxonomy = make_pipeline(TableViews(), skhier.Taxonomy(quick("CMHHC"))).fit(table)[-1]
    assert adjusted_rand_score(y, taxonomy.dendrogram_.cut(4)) > 0.95
    assert adjusted_rand_score(y, taxonomy.labels_) > 0.95


def test_categories_make_the_tree_if_the_numbers_say_nothing():
    table = crossed_table(spread=0)[0]
    model = make_pipeline(TableViews(), quick("CMHHC")).fit(table)[-1]
    assert adjusted_rand_score(table["sex"] + table["site"], model.dendrogram_.cut(6)) > 0.95


def letter_counts(texts):
    return [[text.count(letter) for letter in "aeiou"] for text in texts]


class Model:
    encode = staticmethod(letter_counts)


@pytest.mark.parametrize("encoder", [letter_counts, Model()])
def test_a_text_encoder_makes_the_view_and_the_texts_stay(encoder):
    table = listings()
    views = TableViews(text_encoder=encoder).fit_transform(table)
    np.testing.assert_array_equal(views["title"], letter_counts(table["title"].fillna("")))
    assert np.flatnonzero(~views.mask[:, 0]).tolist() == [5]
    assert columns_of(views[3:9])["title"].values.tolist() == table["title"][3:9].tolist()


def mean_word_vectors(texts):
    def vector(word):
        return np.random.default_rng(list(word.encode())).normal(size=48)

    return [np.mean(list(map(vector, text.split())), axis=0) for text in texts]


@pytest.mark.parametrize("encoder", [None, mean_word_vectors])
def test_a_column_of_texts_gives_topics_that_are_named_by_their_words(encoder):
    topics = [
        "banana papaya salad pasta jam ham",
        "green pepper seeds tree weeds hedge",
        "wool hood boots socks cotton fold",
    ]
    rng, y = np.random.default_rng(0), np.arange(180) % 3
    table = pd.DataFrame({"title": [" ".join(rng.choice(topics[k].split(), 6)) for k in y]})
    pipeline = make_pipeline(TableViews(text_encoder=encoder), skhier.Taxonomy(depth=1))
    taxonomy = pipeline.fit(table)[-1]
    for label, name in enumerate(taxonomy.groups_["name"]):
        (topic,) = set(y[taxonomy.labels_ == label])
        assert set(name.replace(",", "").split()) & set(topics[topic].split())


def test_a_text_transformer_is_fitted_on_the_training_texts_alone():
    encoder = make_pipeline(TfidfVectorizer(), TruncatedSVD(3, random_state=0))
    step = TableViews(text_encoder=encoder).fit(listings()[["title"]])
    new = listings(seed=1)[6:]
    expected = encoder.fit(listings()["title"].dropna()).transform(new["title"])
    np.testing.assert_allclose(step.transform(new)["title"], expected)


@pytest.mark.parametrize(
    ("encoder", "error", "message"),
    [
        ("minilm", TypeError, "must be a function"),
        (lambda _: [[1.0]], ValueError, "1 vectors of 2"),
    ],
)
def test_a_bad_text_encoder_is_named(encoder, error, message):
    with pytest.raises(error, match=f"text_encoder .*{message}"):
        TableViews(text_encoder=encoder).fit(listings())


def test_the_steps_are_saved_without_pickle(tmp_path):
    table = listings().assign(
        day=DAYS.strftime("%d/%m/%Y"), tags=RNG.choice(["a;b", "b;c", "a"], N)
    )
    table[7] = [f"{x} kg" for x in AMOUNTS]
    pipeline = make_pipeline(TableViews(), PerView("passthrough"), quick("MHC")).fit(table)
    skhier.save(pipeline, tmp_path / "model.skhier")
    loaded = skhier.load(tmp_path / "model.skhier")
    pd.testing.assert_frame_equal(loaded[0].columns_, pipeline[0].columns_)
    np.testing.assert_array_equal(loaded.predict(table[::-1]), pipeline[-1].labels_[::-1])
