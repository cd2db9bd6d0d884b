import re
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from skhier import MHC, Taxonomy, Views
from skhier._taxonomy.describing.phrases import is_said
from skhier._taxonomy.describing.wording import (
    MEANINGLESS,
    rate_legibility,
    say_category,
    say_number,
)
from skhier.preprocessing import TableViews

LANGUAGES = {
    "German": (
        "der die das und mit nicht bitte",
        [
            "hund katze pferd futter leine stall",
            "straße auto bremse motor reifen tank",
            "brot käse butter milch mehl zucker",
        ],
    ),
    "Hindi": (
        "का की है और में से",
        [
            "बिल्ली कुत्ता घोड़ा हाथी बंदर मछली",
            "गाड़ी सड़क पहिया इंजन ईंधन यात्रा",
            "रोटी दूध चीनी मक्खन आटा नमक",
        ],
    ),
    "Chinese": (
        "我们 这个 可以",
        [
            "小猫 宠物 动物园 骏马 熊猫 饲料",
            "汽车 公路 轮胎 发动机 刹车 加油",
            "面包 牛奶 黄油 巧克力 奶酪 白糖",
        ],
    ),
}
TOPICS = ["wool scarf mitten sweater", "pan kettle whisk ladle", "novel poem atlas diary"]


def write(topics, kinds, filler="the of and with for", joint=" ", n_words=3):
    rng = np.random.default_rng(0)
    words = (
        [*rng.choice(topics[k].split(), n_words, False), *rng.choice(filler.split(), 3)]
        for k in kinds
    )
    return [joint.join(rng.permutation(row)) for row in words]


def embed(kinds):
    return np.random.default_rng(0).normal(np.eye(40)[kinds] * 8)


def shop():
    kinds = np.arange(150) % 3
    columns = {
        "title": write(TOPICS, kinds),
        "colour": np.array(["red", "blue", "green"])[kinds],
        "price": np.random.default_rng(0).normal(10 + 10 * kinds),
    }
    return pd.DataFrame(columns), kinds


def names_of(X, levels, texts=None, **parameters):
    return Taxonomy(**parameters).fit(X, levels=levels, texts=texts).groups_["name"].tolist()


def table_names(table, levels, **parameters):
    return names_of(table, levels, estimator=make_pipeline(TableViews(), MHC()), **parameters)


def words_of(name):
    return set(re.split(",? ", name))


@pytest.mark.parametrize("language", LANGUAGES)
def test_names_hold_whole_words_of_their_topic_and_no_stop_words(language):
    (filler, topics), kinds = LANGUAGES[language], np.arange(240) % 3
    texts = write(topics, kinds, filler, "" if language == "Chinese" else " ")
    groups = Taxonomy().fit(embed(kinds), levels=kinds, texts=texts).groups_
    for group, topic in zip(groups.itertuples(), topics, strict=True):
        assert 3 <= len(words_of(group.name)) <= 5
        assert words_of(group.name) <= set(topic.split())
        assert not {word for word, _ in group.markers["texts"]} & set(filler.split())
        assert group.typical_texts == [texts[row] for row in group.typical_rows]


def test_words_that_stand_together_are_a_phrase_and_forms_of_a_word_come_once():
    kinds = np.arange(200) % 2
    texts = write(["black_hole galaxy galaxies", "study studies studied survey"], kinds, n_words=2)
    first, second = names_of(embed(kinds), kinds, [text.replace("_", " ") for text in texts])
    assert "black hole" in first
    assert first.count("galax") == second.count("stud") == 1


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("cat", "cats", True),
        ("city", "cities", True),
        ("haus", "häuser", True),
        ("книга", "книги", True),
        ("plant", "planet", True),  # the price of knowing no language
        ("cat", "car", False),
        ("international", "interview", False),
    ],
)
def test_forms_of_a_word_share_a_stem(first, second, same):
    assert is_said(first, second) == is_said(second, first) == same


def test_a_parent_covers_its_children_and_they_repeat_at_most_one_word_that_they_share():
    kinds = np.arange(300) % 5
    parents = np.array([0, 0, 0, 1, 1])[kinds]
    topics = ["wool scarf mitten", "pan kettle whisk", "novel poem atlas", "oak elm ash", "cod eel"]
    texts = [
        f"{text}, {'outdoors, wild' * parent}"
        for text, parent in zip(write(topics, kinds, n_words=2), parents, strict=True)
    ]
    X = embed(kinds) + 8 * np.eye(40)[10 + parents]
    names = names_of(X, np.column_stack([parents, kinds]), texts)
    assert all(words_of(names[0]) & set(topic.split()) for topic in topics[:3])
    assert [len(words_of(name) & {"outdoors", "wild"}) for name in names[4:]] == [2, 1, 1]


def test_dimensions_never_name_a_group():
    kinds = np.arange(90) % 3
    vectors = pd.DataFrame(embed(kinds)).add_prefix("emb_")
    assert all(re.fullmatch(r"#\d+, #\d+, #\d+", name) for name in names_of(vectors, kinds))
    named = vectors.set_axis([f"{'abc'[kind]}{row}" for row, kind in enumerate(kinds)])
    assert [set(re.findall("[a-z]", name)) for name in names_of(named, kinds)] == [
        {"a"},
        {"b"},
        {"c"},
    ]
    faint = pd.DataFrame(
        embed(kinds)[:, :3] + np.random.default_rng(1).normal(0, 2, (90, 3)), columns=list("ABC")
    )
    assert names_of(Views({"emb": vectors, "protein": faint}), kinds) == ["A", "B", "C"]
    assert names_of(vectors, kinds, name_by="view_0") == ["emb_0", "emb_1", "emb_2"]


@pytest.mark.parametrize(
    ("columns", "meaningless"),
    [
        (["PC1", "PC2", "age"], 2),
        (["0", "1", "2.5"], 3),
        (["pca0", "pca1"], 2),
        (["text[0]", "text[1]"], 2),
        (["x0", "x1", "x2"], 3),
        (["CD3", "CD4", "CD8", "CD19"], 0),
        (["PC3", "ACTB", "E2F1", "COL1A1"], 0),
        (["gene0", "gene1", "gene2"], 0),
    ],
)
def test_components_and_bare_numbers_have_no_meaning_but_genes_do(columns, meaningless):
    assert (rate_legibility(columns, "numbers") == MEANINGLESS).sum() == meaningless


def test_a_table_is_named_as_a_person_would_say_it():
    rng, kinds = np.random.default_rng(0), np.arange(180) % 3
    birds = pd.DataFrame(
        {
            "sex": np.where(kinds == 0, "female", "male"),
            "island": np.where(kinds == 0, "Dream", "Biscoe"),
            "bill_length_mm": rng.normal(np.where(kinds == 0, 35, 48)),
            "body_mass_g": rng.normal(np.array([4000, 3000, 5000])[kinds], 100),
        }
    )
    first, second, third = (set(name.split(", ")) for name in table_names(birds, kinds))
    assert first == {"female", "short bill", "island Dream"}
    assert "light body" in second
    assert "heavy body" in third


def test_wording():
    assert say_number("Petal Width (cm)", True, False) == "wide Petal"
    assert say_number("unit_price", False, True) == "low unit price"
    assert say_category("is_smoker", "False", ["True", "False"], False) == "not smoker"
    assert say_category("risk", "high", ["low", "high"], False) == "high risk"
    assert say_category("eyes", "brown", ["brown", "blue"], True) == "eyes brown"


def test_one_extreme_row_neither_names_nor_marks_its_group():
    kinds = np.arange(60) % 3
    X = pd.DataFrame(embed(kinds)[:, :5], columns=["A", "B", "C", "wild", "spiky"])
    X.loc[0, "wild"] = 1e9
    X.loc[:24:3, "spiky"] = 50  # 9 of the 20 rows
    group = Taxonomy().fit(X, levels=kinds).groups_.iloc[0]
    assert group["name"] == "A"
    assert not {"wild", "spiky"} & set(dict(group.markers["view_0"]))


def test_a_group_between_its_siblings_is_named_by_its_range():
    kinds = np.arange(150) % 3
    X = pd.DataFrame({"dose": 10.0 * kinds + np.arange(150) % 5})
    assert names_of(X, kinds) == ["low dose", "dose 10 to 14", "dose"]


def test_cousins_with_the_same_markers_get_names_of_their_own():
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]).repeat(40, axis=0)
    X = pd.DataFrame(
        np.random.default_rng(0).normal(corners, 0.05), columns=["wing_length", "mass"]
    )
    names = names_of(X, np.column_stack([corners[:, 0], corners @ [2, 1]]))
    assert names == [
        "short wing",
        "light",
        "heavy",
        "long wing",
        "light, long wing",
        "heavy, long wing",
    ]


def test_a_cousin_is_not_told_apart_by_the_opposite_of_its_own_category():
    cells = np.arange(120) % 4
    table = pd.DataFrame(
        {
            "coat": np.array(["black", "white"])[cells // 2],
            "sex": np.array(["female", "male"])[cells % 2],
        }
    )
    names = table_names(table, np.column_stack([cells // 2, cells]))
    assert names == ["black", "female", "male", "white", "female, white", "male, white"]


def test_name_by_picks_a_view_or_columns():
    table, kinds = shop()
    assert table_names(table, kinds, name_by="colour") == ["red", "blue", "green"]
    assert table_names(table, kinds, name_by=["price"])[::2] == ["low price", "high price"]
    for name, topic in zip(table_names(table, kinds, name_by="title"), TOPICS, strict=True):
        assert words_of(name) <= set(topic.split())
    with pytest.raises(ValueError, match="name_by lists 'color'"):
        table_names(table, kinds, name_by="color")


def test_a_view_in_name_by_is_not_taken_for_the_same_word_in_the_texts():
    kinds = np.arange(90) % 3
    views = Views({"wool": pd.DataFrame(embed(kinds)[:, :3], columns=list("ABC"))})
    assert names_of(views, kinds, write(TOPICS, kinds), name_by="wool") == ["A", "B", "C"]


@pytest.mark.parametrize(
    ("texts", "message"),
    [("one text", "one text for each row"), (["a"] * 5, "texts"), ([1.5] * 30, "row 0 holds 1.5")],
)
def test_bad_texts_are_refused(texts, message):
    kinds = np.arange(30) % 3
    with pytest.raises((TypeError, ValueError), match=message):
        names_of(embed(kinds), kinds, texts)


@pytest.mark.parametrize("text", [None, "", "!!", "same words"])
def test_texts_that_say_nothing_leave_the_names_to_the_columns_or_rows(text):
    kinds = np.arange(30) % 3
    X = pd.DataFrame(embed(kinds)[:, :3], columns=list("ABC"))
    assert names_of(X, kinds, [text] * 30) == ["A", "B", "C"]


def fit_nested(namer):
    kinds = np.arange(90) % 3
    X = pd.DataFrame(embed(kinds)[:, :3], columns=list("ABC"))
    taxonomy = Taxonomy(namer=namer)
    return taxonomy, lambda: taxonomy.fit(X, levels=np.column_stack([kinds // 2, kinds]))


def test_the_namer_is_called_from_the_top_down_and_sees_the_names_given_so_far():
    calls = []
    taxonomy, fit = fit_nested(lambda group: calls.append(group) or f"<b>{group.path}</b>\n")
    fit()
    assert [group.path for group in calls] == ["1", "2", "1.1", "1.2"]
    assert (calls[3].parent, calls[3].siblings, calls[3].name) == ("<b>1</b>", ["<b>1.1</b>"], "B")
    assert calls[3].markers == taxonomy.groups_["markers"][2]
    assert "<b>1.1</b>" not in taxonomy.to_html(coordinates=False)


def test_a_namer_that_repeats_itself_still_gives_distinct_names():
    assert fit_nested(lambda _: "same")[1]().groups_["name"].is_unique


@pytest.mark.parametrize("fail", [lambda: 1 / 0, lambda: None, lambda: " "])
def test_a_failing_namer_loses_neither_the_fit_nor_its_other_names(fail):
    taxonomy, fit = fit_nested(lambda group: fail() if group.path == "1.2" else f"n{group.path}")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(UserWarning, match=r"group 1\.2 \('B'\), namer (raised Zero|returned)"):
            fit()
    assert taxonomy.groups_["name"].tolist() == ["n1", "n1.1", "B", "n2"]
