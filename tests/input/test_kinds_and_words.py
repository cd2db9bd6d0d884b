import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_iris
from sklearn.preprocessing import normalize

from skhier._input.kinds import guess_kind
from skhier._input.words import split_words

N = 300


def sequenced(rng, width, mean):
    profiles = rng.lognormal(np.log(mean), 1, (3, width))[np.arange(N) % 3]
    return rng.poisson(profiles * rng.lognormal(0, 0.5, (N, 1)))


def bodies(rng, width, scale, noise):
    sizes = np.array([1, 1.6, 4])[np.arange(N) % 3, None]
    return np.round(sizes * scale * rng.uniform(1, 6, width) * rng.lognormal(0, noise, (N, width)))


VIEWS = {
    "counts": [
        lambda rng: sequenced(rng, 500, 0.02),
        lambda rng: sequenced(rng, 500, 300),
        lambda rng: sequenced(rng, 30, 3),
        lambda rng: sequenced(rng, 12, 100),
        lambda rng: rng.random((N, 400)) < 0.02,
    ],
    "frequencies": [lambda rng: normalize(sequenced(rng, 500, 0.02))],
    "binary": [lambda rng: rng.random((N, 12)) < 0.5, lambda rng: rng.choice([-1, 1], (N, 50))],
    "embedding": [
        lambda rng: normalize(
            rng.normal(3, 1, 384) * rng.choice([-1, 1], 384) + rng.random((N, 384))
        ),
        lambda rng: rng.normal(size=(N, 300)) * rng.uniform(0.9, 1.1, (N, 1)),
    ],
    "measurements": [
        lambda rng: bodies(rng, 6, 50, 0.04),
        lambda rng: bodies(rng, 20, 500, 0.25),
        lambda rng: bodies(rng, 4, 2, 0.05),
        lambda rng: bodies(rng, 200, 10, 0.03),
        lambda rng: np.round(rng.lognormal(rng.uniform(4, 6, 8), 0.7, (N, 8))),
        lambda rng: np.round(10 * load_iris().data),
        lambda rng: load_digits().data,
        lambda rng: rng.integers(1, 6, (N, 40)),
        lambda rng: rng.normal(size=(N, 60)) * rng.lognormal(0, 1, 60),
        lambda rng: np.ones((N, 5)),
    ],
}


@pytest.mark.parametrize(("kind", "make"), [(k, make) for k in VIEWS for make in VIEWS[k]])
def test_a_views_kind_is_guessed_however_it_is_stored(kind, make):
    for seed in range(3):
        view = make(np.random.default_rng(seed)).astype(float)
        assert guess_kind(view) == guess_kind(sparse.csr_array(view)) == kind


@pytest.mark.parametrize(
    "text",
    [
        "रेशमी साड़ी कुर्ता",
        "தமிழ் புத்தகம்",
        "বাংলা শাড়ি",
        "كِتَاب جَدِيد",
        "می\u200cخواهم کتاب",  # noqa: RUF001
        "ספר חָדָשׁ",
        "털 모자",
        "größe café",
        "don't c++ c# 4k",
    ],
)
def test_words_stay_whole(text):
    assert split_words(f"({text.replace(' ', ', ')}).") == text.split()


def test_the_quick_way_for_ascii_finds_the_same_words():
    for letters in np.random.default_rng(0).choice(list("aB1 '_+#-"), (500, 12)):
        text = "".join(letters)
        assert split_words(text, lone=True) == split_words(f"{text} é", lone=True)[:-1]


def test_case_and_composition_make_no_other_word():
    assert split_words("CAFE\u0301 Don\u2019t") == ["café", "don't"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("กางเกง", "กระโปรง"),
        ("ໂຮງຮຽນ", "ປະເທດ"),
        ("羊毛", "帽子"),
        ("コーヒー", "豆"),
        ("usb", "电缆"),
    ],
)
def test_words_are_shared_with_or_without_spaces(first, second):
    apart = split_words(f"{first} {second}")
    assert apart
    assert set(apart) <= set(split_words(first + second))
