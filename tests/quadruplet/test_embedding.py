import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from skhier import QuadrupletAL, QuadrupletKernelAL, Taxonomy

POINTS = np.random.default_rng(0).normal(size=(30, 2)) * [2, 1]


def triplets(count, seed):
    rows = np.random.default_rng(seed).random((count, 30)).argsort()[:, :3]
    return np.where(holds(POINTS, rows)[:, None], rows, rows[:, [0, 2, 1]])


def holds(points, rows):
    distances = cdist(points, points)
    return distances[rows[:, 0], rows[:, 1]] < distances[rows[:, 0], rows[:, 2]]


@pytest.mark.parametrize("n_answers", [1500, 40_000])
@pytest.mark.parametrize(
    "model", [QuadrupletAL(), QuadrupletAL(init="singletons"), QuadrupletKernelAL()], ids=repr
)
def test_the_first_two_columns_predict_new_answers_better_than_the_tree(
    model, n_answers, monkeypatch
):
    monkeypatch.setattr("skhier._quadruplet.base._ANSWERS_AN_OBJECT", 100)
    model.fit(triplets(n_answers, 0))
    new = triplets(2000, 1)
    assert holds(model.embedding_[:, :2], new).mean() > max(0.9, model.score(new))


def test_an_object_without_answers_lies_at_the_centre():
    with pytest.warns(UserWarning, match="appear in no comparison"):
        points = QuadrupletAL().fit(triplets(1500, 0) + 1).embedding_
    assert not points[0].any()
    assert holds(points[1:], triplets(500, 1)).mean() > 0.92


@pytest.mark.parametrize("seed", range(2))
def test_groups_that_are_equally_far_apart_stay_whole(seed):
    rng, kinds = np.random.default_rng(seed), np.arange(70) % 7
    points = 5 * np.eye(7)[kinds] + 0.7 * rng.normal(size=(70, 7))
    rows = rng.random((8000, 70)).argsort()[:, :3]
    answers = holds(points, rows) ^ (rng.random(8000) < 0.1)
    labels = QuadrupletAL(7).fit_predict(rows, responses=answers)
    assert adjusted_rand_score(kinds, labels) > 0.85
    found = Taxonomy(QuadrupletAL("auto"), depth=1).fit(rows, responses=answers)
    assert adjusted_rand_score(found.labels_, found.estimator_.labels_) == 1
    assert found.estimator_.n_clusters_ > 1
