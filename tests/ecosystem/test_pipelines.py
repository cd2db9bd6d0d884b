import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler

from skhier import Views, dendrogram_purity
from skhier.preprocessing import PerView
from tests.ecosystem.cases import OF_FEATURES, cells, quick, triplets

VIEWS, Y = cells()
RNA, PROTEIN = VIEWS.arrays
NAMES = tuple(f"cell {row}" for row in range(len(Y)))
FRAMES = {
    "rna": pd.DataFrame(RNA, NAMES).add_prefix("gene"),
    "protein": pd.DataFrame(PROTEIN, NAMES).add_prefix("cd"),
}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("kind", OF_FEATURES)
def test_every_form_of_input_gives_the_same_tree(kind):
    expected = quick(kind).fit(VIEWS)
    for X in ([RNA, PROTEIN], (RNA, PROTEIN), {"rna": RNA, "protein": PROTEIN}):
        np.testing.assert_array_equal(quick(kind).fit(X).children_, expected.children_)
    joined = quick(kind, view_sizes=[9, 6]).fit(np.hstack([RNA, PROTEIN]))
    np.testing.assert_array_equal(joined.children_, expected.children_)
    np.testing.assert_array_equal(joined.predict(np.hstack([RNA, PROTEIN]) + 0.01), Y)
    assert not hasattr(joined, "feature_names_in_")

    reversed_frames = {**FRAMES, "protein": FRAMES["protein"][::-1]}
    annotated = mudata.MuData({name: anndata.AnnData(f) for name, f in reversed_frames.items()})
    for X in (reversed_frames, annotated):
        model = quick(kind).fit(X)
        np.testing.assert_array_equal(model.children_, expected.children_)
        assert model.dendrogram_.names == NAMES
        assert model.dendrogram_.view_names == ("rna", "protein")
        assert model.feature_names_in_[[0, -1]].tolist() == ["gene0", "cd5"]


@pytest.mark.parametrize("kind", OF_FEATURES)
def test_a_column_transformer_names_the_views(kind):
    table = pd.concat(FRAMES.values(), axis=1)
    split = ColumnTransformer([(name, StandardScaler(), list(f)) for name, f in FRAMES.items()])
    pipeline = make_pipeline(split.set_output(transform="pandas"), quick(kind)).fit(table)
    tree = pipeline[-1].dendrogram_
    assert (tree.view_names, tree.names) == (("rna", "protein"), NAMES)
    np.testing.assert_array_equal(pipeline.predict(table), Y)
    assert dendrogram_purity(pipeline, table, Y) == 1


@pytest.mark.parametrize("kind", OF_FEATURES)
def test_names_pass_through_per_view(kind):
    steps = PerView({"protein": "passthrough", "rna": PCA(4)})
    pipeline = make_pipeline(steps, quick(kind))
    np.testing.assert_array_equal(pipeline.fit_predict(FRAMES), Y)
    assert pipeline[-1].view_sizes_ == (4, 6)
    assert pipeline[-1].dendrogram_.names == NAMES
    assert pipeline[-1].dendrogram_.view_names == ("rna", "protein")


def test_precomputed_columns_are_not_split_into_views():
    taxa = [f"{'gsf'[row % 3]}__{row}" for row in range(len(Y))]
    similarities = pd.DataFrame(np.corrcoef(RNA) + 1, taxa, taxa)
    model = quick("HypHC", affinity="precomputed").fit(similarities)
    np.testing.assert_array_equal(model.predict(similarities * 0.9), Y)


def test_per_view_matches_each_transformer_alone():
    result = PerView(StandardScaler(), view_sizes=[9, 6]).fit_transform(np.hstack(VIEWS.arrays))
    for found, view in zip(result.arrays, VIEWS.arrays, strict=True):
        np.testing.assert_allclose(found, StandardScaler().fit_transform(view))
    kept = PerView(MaxAbsScaler()).fit_transform([sparse.csr_matrix(RNA)])
    np.testing.assert_allclose(kept.arrays[0].toarray(), RNA / abs(RNA).max(axis=0))


@pytest.mark.parametrize(
    ("transformer", "change", "sizes"),
    [
        (PCA(3), {"transformer__n_components": 2}, (2, 2)),
        ({"rna": PCA(3), "protein": PCA(3)}, {"rna__n_components": 2}, (2, 3)),
        ([PCA(3), PCA(3)], {"view_1__n_components": 2}, (3, 2)),
        ([PCA(3), PCA(3)], {"view_0": "passthrough"}, (9, 3)),
        (
            {"rna": PCA(3), "protein": "passthrough"},
            {"protein": PCA(), "protein__n_components": 1},
            (3, 1),
        ),
        (PCA(3), {"transformer": [PCA(), PCA(2)], "view_0__n_components": 5}, (5, 2)),
    ],
)
def test_nested_parameters_can_be_reached(transformer, change, sizes):
    pipeline = clone(make_pipeline(PerView(transformer)))
    change = {f"perview__{name}": value for name, value in change.items()}
    assert pipeline.set_params(**change).fit_transform(VIEWS).view_sizes == sizes
    assert change.items() <= pipeline.get_params().items()


def test_per_view_skips_missing_rows_and_lets_an_imputer_fill_strays():
    rna, protein = RNA.copy(), PROTEIN.copy()
    rna[0, 0], protein[:10] = np.nan, np.nan
    step = PerView([SimpleImputer(), PCA(2)])
    result = step.fit_transform([rna, protein])
    assert result.arrays[0][0, 0] == pytest.approx(RNA[1:, 0].mean())
    assert result.mask[:, 1].tolist() == [False] * 10 + [True] * 50
    np.testing.assert_allclose(result.arrays[1][10:], PCA(2).fit_transform(PROTEIN[10:]))
    none_has_it = step.transform([rna[:10], protein[:10]])
    assert none_has_it.view_sizes == (9, 2)
    assert not none_has_it.mask[:, 1].any()


@pytest.mark.parametrize(
    ("transformer", "error", "message"),
    [
        ({"rna": PCA()}, ValueError, r"names the views \['rna'\], but X has \['rna', 'protein'\]"),
        ([PCA()], ValueError, "1 entries for 2 views"),
        ([PCA(), "drop"], TypeError, "View 'protein' needs a transformer"),
        (PCA(8), ValueError, "fitting the view 'protein'"),
    ],
)
def test_per_view_says_which_view_is_wrong(transformer, error, message):
    with pytest.raises(error, match=message):
        PerView(transformer).fit(VIEWS)


def test_text_and_gaps_reach_their_transformers():
    titles = ["red hat", None, "red pan", "steel pan"]
    fields = pd.DataFrame({"size": ["S", np.nan, "L", "L"], "fit": ["1", "2", np.nan, "2"]})
    filled = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    step = PerView({"title": TfidfVectorizer(), "fields": filled})
    views = Views({"title": titles, "fields": fields})[[3, 2, 1, 0]]
    result = step.fit_transform(views)
    assert result.mask[:, 0].tolist() == [True, True, False, True]
    expected = TfidfVectorizer().fit_transform(["steel pan", "red pan", "red hat"]).toarray()
    np.testing.assert_allclose(result["title"].toarray()[[0, 1, 3]], expected)
    assert result.feature_names == (
        ("hat", "pan", "red", "steel"),
        ("size_L", "size_S", "fit_1", "fit_2"),
    )
    gaps = pd.DataFrame({"size": [np.nan], "fit": [np.nan]})
    assert step.transform({"title": ["hat"], "fields": gaps}).mask.tolist() == [[True, False]]
    new = step.transform({"title": [None], "fields": gaps.assign(fit="1")})
    assert new["fields"].toarray().tolist() == [[1, 0, 1, 0]]
    with pytest.raises(ValueError, match=r"view 'title' is not numeric.*PerView"):
        quick("MHC").fit(views)


def test_a_vectorizer_takes_one_column_of_text_in_any_form():
    texts = pd.Series(["red hat", "red pan", "steel pan"], name="title")
    step = PerView(TfidfVectorizer())
    assert step.fit_transform([texts, texts]).view_sizes == (4, 4)
    assert step.fit_transform(texts.to_frame()).feature_names == (("hat", "pan", "red", "steel"),)
    with pytest.raises(ValueError, match="needs a view of one column"):
        step.fit(texts.to_frame().assign(brand=texts, maker=texts))


def test_per_view_keeps_the_feature_names_that_its_transformers_give():
    result = PerView({"rna": PCA(2), "protein": StandardScaler()}).fit_transform(FRAMES)
    assert result.feature_names == (("pca0", "pca1"), tuple(FRAMES["protein"]))
    assert PerView(StandardScaler()).fit_transform(VIEWS).feature_names == (None, None)


def test_per_view_applies_a_frozen_transformer_as_it_is():
    pca = PCA(3).fit(RNA[:20] + 5)
    views = PerView({"rna": FrozenEstimator(pca), "protein": "passthrough"}).fit_transform(VIEWS)
    np.testing.assert_allclose(views["rna"], pca.transform(RNA))


@pytest.mark.parametrize("kind", ["MHC", "QuadrupletAL"])
def test_metadata_routing_leaves_a_pipelines_score_as_it_is(kind):
    X = RNA if kind == "MHC" else triplets()[0]
    pipeline = make_pipeline(quick(kind)).fit(X)
    with config_context(enable_metadata_routing=True):
        routed = pipeline.score(X)
    assert routed == pipeline.score(X)


def test_per_view_output_stays_views_under_set_output():
    pipeline = make_pipeline(PerView(StandardScaler())).set_output(transform="pandas")
    assert isinstance(pipeline.fit_transform(VIEWS), Views)


def test_a_failed_fit_of_per_view_leaves_the_earlier_one():
    step = PerView(PCA(5)).fit(VIEWS)
    expected = step.transform(VIEWS).arrays
    with pytest.raises(ValueError, match="fitting the view 'b'"):
        step.fit({"a": RNA + 1, "b": PROTEIN[:, :2]})
    np.testing.assert_array_equal(step.transform(VIEWS).arrays, expected)
