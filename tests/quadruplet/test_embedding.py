import numpy as np
import pytest
from scipy.spatial.distance import cdist

from skhier import QuadrupletAL, QuadrupletKernelAL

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
