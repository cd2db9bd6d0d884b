from itertools import combinations_with_replacement

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skhier import QuadrupletAL
from skhier._quadruplet import merge_heights
from skhier._quadruplet.votes import count_votes
from skhier.datasets import make_planted_hierarchy, sample_quadruplets
from tests.quadruplet.naive import random_rows


def test_heights_are_the_posterior_mean_over_rising_sequences(monkeypatch):
    shares = (np.arange(12) + 0.5) / 12
    monkeypatch.setattr(merge_heights, "_SHARES", shares)
    monkeypatch.setattr(merge_heights, "_ANSWERS_PER_PAIR", np.inf)
    children = np.array([[0, 1], [2, 3], [5, 4], [6, 7]])
    votes = count_votes(random_rows(5, 25, 4, 0), 5, False)
    lost, played = votes.losses_across(children)
    rising = np.array(list(combinations_with_replacement(shares, 4)))
    likelihood = (rising**lost * (1 - rising) ** (played - lost)).prod(axis=1)
    assert_allclose(
        merge_heights.measure_merges(children, votes), likelihood @ rising / likelihood.sum()
    )


def test_the_large_steps_are_those_between_the_planted_levels():
    similarity, _ = make_planted_hierarchy(2, 10, delta=0.3, random_state=0)
    model = QuadrupletAL().fit(sample_quadruplets(similarity, 30_000, random_state=0))
    steps = np.diff(model.dendrogram_.heights)
    assert set(40 - 1 - np.argsort(steps)[-2:]) == {2, 4}  # the groups left below each step
    assert steps.min() > 1e-4


@pytest.mark.parametrize("init", ["auto", "singletons"])
def test_real_answers_give_no_comb(shared, init):
    model = QuadrupletAL(init=init).fit(np.load(shared / "data" / "material.npz")["triplets"])
    assert np.diff(model.dendrogram_.heights).min() > 1e-4
