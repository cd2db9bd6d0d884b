import numpy as np
import pytest

from skhier import CMHHC, dendrogram_purity_score
from skhier._cmhhc.idle import _measure_truth

N = 600
Y = np.arange(N) % 12


def rich_view(width, spread):
    rng = np.random.default_rng(0)
    return spread * rng.normal(size=(12, width))[Y] + rng.normal(size=(N, width))


def one_hot(*columns):
    return np.hstack([np.eye(column.max() + 1)[column] for column in columns])


def weak_view(name):
    rng = np.random.default_rng(1)
    drawn = rng.integers(6, size=(5, N))
    unreliable = np.where(rng.random(N) < 0.4, Y % 6, drawn[0])
    return {
        "one category": one_hot(drawn[0]),
        "many categories": one_hot(*drawn),
        "site and region": one_hot(drawn[0], drawn[0] // 2),
        "an unreliable label": one_hot(unreliable, drawn[1] % 2),
        "noise": rng.normal(size=(N, 20)),
        "wide noise": rng.normal(size=(N, 200)),
        "faint measurements": rng.normal(size=(N, 10)) + 0.3 * rng.normal(size=(3, 10))[Y % 3],
    }[name]


def purity(views):
    return dendrogram_purity_score(Y, CMHHC(random_state=0).fit(views))


WEAK = "one category", "many categories", "site and region", "an unreliable label", "noise"


@pytest.mark.parametrize("name", [*WEAK, "wide noise", "faint measurements"])
@pytest.mark.parametrize(("width", "spread"), [(6, 4), (200, 0.5)])
def test_a_view_that_says_little_costs_at_most_two_points(name, width, spread):
    rich = rich_view(width, spread)
    assert purity([rich, weak_view(name)]) > purity([rich]) - 0.02


@pytest.mark.parametrize(("width", "spread"), [(8, 2), (30, 0.8), (200, 0.33)])
def test_a_site_that_shifts_the_rows_does_not_halve_the_classes(width, spread):
    site = np.random.default_rng(1).integers(2, size=N)
    rich = rich_view(width, spread) + 3 / width**0.5 * site[:, None]
    assert purity([rich, one_hot(site)]) > purity([rich]) - 0.02


def test_a_label_of_the_families_helps_although_they_hold_finer_classes():
    rich, families = rich_view(30, 1.5), Y // 4
    models = [CMHHC(random_state=0).fit(views) for views in ([rich], [rich, one_hot(families)])]
    alone, both = (dendrogram_purity_score(families, model) for model in models)
    assert both > alone + 0.3


def test_a_true_label_helps_a_noisy_view():
    rich = rich_view(200, 0.27)
    assert purity([rich, one_hot(Y)]) > purity([rich]) + 0.1


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_the_triad_finds_the_true_share_although_the_view_is_noisy(share):
    rng = np.random.default_rng(2)
    signal = rng.permutation(np.linspace(-1, 1, 12))[Y]
    values = share**0.5 * signal / signal.std() + (1 - share) ** 0.5 * rng.normal(size=N)
    found = _measure_truth((values - values.mean())[:, None], rich_view(200, 0.4))
    assert found.item() == pytest.approx(share, abs=0.15)
