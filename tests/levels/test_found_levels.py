import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import load_digits, make_blobs
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

from skhier import CMHHC, MHC, HypHC, QuadrupletAL, Taxonomy, Views
from skhier._levels import sample, structure
from skhier._levels.structure import has_structure
from tests.taxonomy.planted import LINEAGES, cells, fit_cells, over_ward

NOISE = {
    "Gaussian": lambda rng: rng.normal(size=(300, 20)),
    "two columns": lambda rng: rng.normal(size=(300, 2)),
    "uniform": lambda rng: rng.random((400, 4)),
    "wider than long": lambda rng: rng.normal(size=(100, 400)),
    "correlated": lambda rng: rng.normal(size=(300, 5)) @ rng.normal(size=(5, 5)) ** 3,
    "skewed": lambda rng: rng.lognormal(size=(300, 10)),
    "few small counts": lambda rng: rng.poisson(1, (600, 3)),
    "few counts of any depth": lambda rng: rng.poisson(
        rng.lognormal(0, 0.5, (600, 1)) * rng.lognormal(size=10)
    ),
    "three counts of any depth": lambda rng: rng.poisson(
        rng.lognormal(0, 0.5, (300, 1)) * [4, 2, 2]
    ),
    "counts of any depth": lambda rng: rng.poisson(
        rng.lognormal(0, 0.5, (300, 1)) * rng.lognormal(-2, 1, 300)
    ),
    "steps of a third": lambda rng: rng.normal(size=(600, 2)).round() / 3,
    "yes or no": lambda rng: rng.random((400, 5)) < 0.3,
    "rows repeated unevenly": lambda rng: rng.normal(size=(60, 6)).repeat(np.arange(60) % 9, 0),
    "a few rows repeated": lambda rng: rng.normal(size=(20, 6)).repeat(np.arange(20) + 1, 0),
    "ratings repeated": lambda rng: rng.binomial(4, 0.5, (80, 4)).repeat(7, axis=0),
    "constant": lambda rng: np.ones((30, 3)),
}


def touching_kinds(n_kinds=30, size=25):
    """Each row is drawn part of the way to some other kind, which fills the gaps."""
    rng, kinds = np.random.default_rng(0), np.arange(n_kinds).repeat(size)
    centres, pull = rng.normal(size=(n_kinds, 40)), rng.uniform(0, 0.5, (len(kinds), 1))
    means = (1 - pull) * centres[kinds] + pull * centres[rng.permutation(kinds)]
    return rng.normal(means, 0.9), kinds


@pytest.mark.parametrize("kind", NOISE)
def test_noise_is_one_group(kind):
    for seed in range(2):
        taxonomy = over_ward(NOISE[kind](np.random.default_rng(seed)))
        assert taxonomy.groups_[["path", "name"]].to_numpy().tolist() == [["1", "all"]]
        assert taxonomy.levels_.shape[1] == 1
        assert not taxonomy.levels_.any()


def test_the_bar_of_evidence_decides_in_both_directions():
    assert over_ward(NOISE["Gaussian"](np.random.default_rng(0)), min_evidence=0).labels_.any()
    assert not over_ward(touching_kinds()[0], min_evidence=1000).labels_.any()


@pytest.mark.parametrize(("n_blobs", "size"), [(2, 200), (3, 12), (7, 40), (25, 20)])
def test_blobs_give_their_number(n_blobs, size):
    X, y = make_blobs(n_blobs * size, 10, centers=n_blobs, random_state=0)
    assert adjusted_rand_score(y, Taxonomy(MHC()).fit_predict(X)) == 1


def test_copies_of_rows_change_no_group():
    X, y = make_blobs(90, 10, centers=3, random_state=0)
    copies = 1 + np.arange(90) % 12
    assert adjusted_rand_score(y.repeat(copies), over_ward(X.repeat(copies, axis=0)).labels_) == 1


@pytest.mark.parametrize("n_profiles", [3, 8])
def test_a_handful_of_exact_profiles_are_the_groups(n_profiles):
    kinds = np.arange(20 * n_profiles) % n_profiles
    X = np.eye(n_profiles).repeat(4, axis=1)[kinds]
    assert adjusted_rand_score(kinds, over_ward(X).labels_) == 1


def test_few_short_texts_from_different_vocabularies_are_groups():
    rng, topics = np.random.default_rng(0), np.arange(60) % 3
    counts = rng.multinomial(6, np.eye(3).repeat(6, axis=1)[topics] / 6)
    assert adjusted_rand_score(topics, over_ward(counts).labels_) == 1


def test_kinds_that_touch_get_levels_from_a_handful_to_about_their_number():
    X, kinds = touching_kinds()
    levels = over_ward(X).levels_
    counts = levels.max(axis=0) + 1
    assert len(counts) <= 5
    assert counts[0] <= 8
    assert 15 <= counts[-1] <= 45
    assert len(np.unique(levels, axis=0)) == counts[-1]
    assert adjusted_mutual_info_score(kinds, levels[:, -1]) > 0.6


@pytest.mark.parametrize(
    ("n_rows", "width", "spread", "n_kinds"),
    [(600, 30, 0.6, 6), (900, 200, 0.3, 12), (2000, 100, 0.45, 40), (2000, 500, 0.2, 20)],
)
def test_a_few_kinds_that_overlap_are_found_among_many_columns(n_rows, width, spread, n_kinds):
    rng, kinds = np.random.default_rng(1), np.arange(n_rows) % n_kinds
    X = rng.normal(spread * rng.normal(size=(n_kinds, width))[kinds])
    assert (
        max(adjusted_mutual_info_score(kinds, found) for found in Taxonomy().fit(X).levels_.T) > 0.6
    )


def test_a_cloud_stays_whole_beside_kinds_that_are_cut():
    X, _ = touching_kinds()
    cloud = np.random.default_rng(1).normal(2, 0.9, (400, X.shape[1]))
    labels = over_ward(np.vstack([X, cloud])).labels_
    assert len(set(labels[len(X) :])) == 1
    assert len(set(labels[: len(X)]) - {labels[-1]}) >= 8


def test_scores_that_differ_only_in_their_total_are_groups():
    high = np.arange(200) % 2
    scores = 1 + np.random.default_rng(0).binomial(9, 0.2 + 0.5 * high[:, None], (200, 9))
    assert adjusted_rand_score(high, over_ward(scores).labels_) == 1


def test_a_class_of_one_row_in_a_hundred_is_a_group_unless_min_size_forbids():
    X, y = make_blobs([500, 490, 10], 10, random_state=1)
    assert adjusted_rand_score(y, over_ward(X).labels_) == 1
    assert over_ward(X, min_size=11).groups_["size"].min() >= 490


@pytest.mark.parametrize("seed", [4, 5, 15, 21])
def test_a_cloud_stays_whole_although_a_rare_class_hangs_deep_in_its_branch(seed):
    X, y = make_blobs([500, 5], 20, random_state=seed)
    assert adjusted_rand_score(y, Taxonomy(MHC()).fit_predict(X)) == 1


def test_no_group_is_smaller_than_min_size_after_rows_have_moved():
    X = load_digits().data[:700]
    assert over_ward(X, min_size=25).groups_["size"].min() >= 25


def test_levels_are_the_planted_ones_and_differ_in_depth():
    taxonomy, _, kinds = fit_cells()
    lineages, finest = taxonomy.levels_.T
    assert adjusted_rand_score(LINEAGES[kinds], lineages) == 1
    assert adjusted_rand_score(kinds, finest) == 1
    groups = taxonomy.groups_
    assert sorted(zip(groups["level"], groups["size"], strict=True)) == [
        *[(1, 50), (1, 120), (1, 120)],
        *[(2, 60)] * 4,
    ]


@pytest.mark.parametrize("depth", [1, 3, 9])
def test_any_depth_keeps_the_finest_groups_that_gaps_bound(depth):
    taxonomy, _, kinds = fit_cells(depth=depth)
    assert taxonomy.levels_.shape == (len(kinds), depth)
    assert adjusted_rand_score(kinds, taxonomy.labels_) == 1
    assert len(np.unique(taxonomy.levels_, axis=0)) == 5
    assert len(set(taxonomy.levels_.max(axis=0))) == min(depth, 4)


def test_two_levels_hold_the_digits():
    X, y = load_digits(return_X_y=True)
    levels = Taxonomy(depth=2).fit(X).levels_
    assert max(adjusted_mutual_info_score(y, level) for level in levels.T) > 0.8


@pytest.mark.parametrize("estimator", [CMHHC, HypHC, MHC])
def test_automatic_labels_are_the_most_useful_level(estimator):
    X = load_digits().data[:300]
    model = estimator(n_clusters="auto", random_state=0).fit(X)
    taxonomy = Taxonomy(FrozenEstimator(model), depth=1).fit(X)
    assert adjusted_rand_score(taxonomy.labels_, model.labels_) == 1
    assert model.n_clusters_ == len(set(model.labels_)) > 2


def test_a_rare_group_sheds_common_rows_that_the_tree_hung_on_it():
    X, y = make_blobs([200, 12], 10, random_state=0)
    dragged = X.copy()
    dragged[np.flatnonzero(y == 0)[:2]] = X[y == 1].mean(axis=0) + 4
    model = AgglomerativeClustering().fit(dragged)
    assert sorted(np.bincount(model.labels_)) == [14, 198]
    assert adjusted_rand_score(y, Taxonomy(FrozenEstimator(model)).fit_predict(X)) == 1


def test_one_wild_row_hides_no_group():
    X, y = make_blobs(150, 5, centers=3, random_state=0)
    labels = over_ward(np.vstack([X, np.full(5, 1e9)])).labels_
    assert adjusted_rand_score(y, labels[:-1]) == 1


def test_a_small_branch_whose_rows_look_like_other_groups_dissolves():
    X, y = make_blobs(300, 5, centers=3, random_state=0)
    # A tree that sets two rows of each blob aside, as one branch at the top.
    branch = np.concatenate([np.flatnonzero(y == blob)[:2] for blob in range(3)])
    apart = np.column_stack([X, 500 * np.isin(np.arange(300), branch)])
    model = AgglomerativeClustering().fit(apart)
    assert adjusted_rand_score(y, Taxonomy(FrozenEstimator(model)).fit_predict(X)) == 1


@pytest.mark.parametrize("estimator", [AgglomerativeClustering(), CMHHC(random_state=0)])
def test_five_rows_beside_five_hundred_are_a_group(estimator):
    X, _ = make_blobs([500, 5], 10, random_state=0)
    groups = Taxonomy(estimator).fit(X).groups_
    assert sorted(zip(groups["size"], groups["support"], strict=True)) == [(5, 1), (500, 1)]


def test_rows_in_tiny_branches_join_the_nearest_group():
    X, y = make_blobs(100, centers=[[-5, 0, 0], [5, 0, 0]], random_state=0)
    X, y = np.vstack([X, [[-9, 40, 0], [9, 0, 40]]]), np.append(y, [0, 1])
    taxonomy = Taxonomy(AgglomerativeClustering(linkage="average")).fit(X)
    assert adjusted_rand_score(y, taxonomy.labels_) == 1


def test_rows_outside_the_sample_follow_the_tree(monkeypatch):
    monkeypatch.setattr(sample, "_FEWEST_SAMPLED", 200)
    X, y = make_blobs(1000, 10, centers=4, random_state=0)
    assert len(sample.draw_sample(X, min_size=100).rows) == 200
    assert adjusted_rand_score(y, over_ward(X, min_size=100).labels_) == 1


def test_donors_make_no_groups_of_their_own():
    rng, donors, kinds = np.random.default_rng(0), np.arange(300) % 3, np.arange(300) % 2
    X = rng.normal(2 * rng.normal(size=(3, 10))[donors] + 3 * rng.normal(size=(2, 10))[kinds])
    assert Taxonomy(MHC()).fit(X).labels_.max() == 5
    assert adjusted_rand_score(kinds, Taxonomy(MHC()).fit_predict(Views(X, batch=donors))) == 1


def test_tiny_batches_invent_no_groups():
    X = np.random.default_rng(0).normal(size=(300, 10))
    assert Taxonomy(MHC()).fit(Views(X, batch=np.arange(300) // 5)).labels_.max() == 0


def test_rows_that_lack_a_view_make_no_group_of_their_own():
    views, kinds = cells()
    mask = np.arange(len(kinds))[:, None] % 5 != [0, 1]
    taxonomy = Taxonomy(MHC()).fit(Views(views, mask=mask))
    assert adjusted_rand_score(kinds, taxonomy.labels_) == 1


@pytest.mark.parametrize(("share_flipped", "n_groups"), [(0.1, 4), (0.5, 1)])
def test_a_small_study_gives_its_kinds_unless_the_answers_are_random(share_flipped, n_groups):
    rng = np.random.default_rng(1)
    points = 5 * np.eye(4)[np.arange(32) % 4] + rng.normal(size=(32, 4)) * 0.7
    rows = rng.random((3000, 32)).argsort(axis=1)[:, :3]
    distances = np.linalg.norm(points[rows[:, 1:]] - points[rows[:, :1]], axis=2)
    answers = (distances[:, 0] < distances[:, 1]) ^ (rng.random(3000) < share_flipped)
    assert Taxonomy(QuadrupletAL()).fit(rows, responses=answers).labels_.max() + 1 == n_groups


def test_few_rows_with_many_columns_show_their_overlapping_kinds(monkeypatch):
    rng, y = np.random.default_rng(0), np.arange(120) % 6
    X = 0.2 * rng.normal(size=(6, 2000))[y] + rng.normal(size=(120, 2000))
    points = PCA(100, random_state=0).fit_transform(X).astype(np.float32)
    assert has_structure(points, 15)
    monkeypatch.setattr(structure, "_WIDTHS", (100,))
    assert not has_structure(points, 15)
