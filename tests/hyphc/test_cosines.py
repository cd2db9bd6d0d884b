import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from skhier._hyphc import cosines
from tests.disk.naive_costs import paper_similarity, unit_rows
from tests.input.checked import check_views


def similarities(arrays):
    views = check_views(arrays)
    standard, scores = cosines.fit_scores(views, False)
    vectors = standard.vectors(scores)
    return (1 + vectors @ vectors.T) / 2


@pytest.fixture(params=["exact", "projected"])
def either_way(request, monkeypatch):
    if request.param == "projected":
        monkeypatch.setattr(cosines, "_MOST_EXACT_VALUES", 0)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("width", [5, 400])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("scale", [1, 1e307, 1e-310])
def test_the_similarity_is_the_papers(width, form, scale):
    X = np.random.default_rng(0).poisson(0.5, (50, width)).astype(float)
    X[:, 0], X[:, 1] = 3, 0
    found = similarities([form(scale * X[:, :3]), form(X[:, 3:])])
    np.testing.assert_allclose(found, paper_similarity(X), atol=1e-4)


@pytest.mark.usefixtures("either_way")
def test_storage_does_not_change_the_similarity():
    X = np.random.default_rng(0).poisson(np.geomspace(0.002, 1, 500), (120, 500))
    np.testing.assert_allclose(similarities([sparse.csr_array(X)]), similarities([X]), atol=1e-4)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("width", [4, 200])
def test_a_missing_view_counts_as_its_mean(width):
    rng = np.random.default_rng(0)
    first, second = rng.normal(5, 2, (2, 30, width))
    first[:10] = np.nan
    vectors = unit_rows(np.nan_to_num(StandardScaler().fit_transform(np.hstack([first, second]))))
    found = similarities([first, sparse.csr_array(second)])
    np.testing.assert_allclose(found, (1 + vectors @ vectors.T) / 2, atol=1e-4)


def test_a_large_memory_map_is_projected_on_what_it_varies_in(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 20)) @ rng.normal(size=(20, 300))
    np.save(tmp_path / "X.npy", X)
    monkeypatch.setattr(cosines, "_MOST_EXACT_VALUES", 1000)
    found = similarities([np.load(tmp_path / "X.npy", mmap_mode="r")])
    np.testing.assert_allclose(found, paper_similarity(X), atol=1e-4)
