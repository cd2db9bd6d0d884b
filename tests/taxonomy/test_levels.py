from itertools import combinations

import numpy as np
import pytest
from scipy.stats import power_divergence
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import make_blobs
from sklearn.frozen import FrozenEstimator
from sklearn.isotonic import isotonic_regression
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score

from skhier import MHC, Taxonomy, Views
from skhier._taxonomy import splits
from skhier._taxonomy.nesting import _pool_strengths
from skhier._taxonomy.valleys import _RIDGE, _discriminant_scores, _valley_evidence
from tests.taxonomy.planted import LINEAGES, cells, fit_cells, over_ward

NOISE = {
    "Gaussian": lambda rng: rng.normal(size=(300, 20)),
    "two columns": lambda rng: rng.normal(size=(300, 2)),
    "wider than long": lambda rng: rng.normal(size=(100, 400)),
    "correlated": lambda rng: rng.normal(size=(300, 5)) @ rng.normal(size=(5, 5)) ** 3,
    "skewed": lambda rng: rng.lognormal(size=(300, 10)),
    "few small counts": lambda rng: rng.poisson(1, (600, 3)),
    "counts of any depth": lambda rng: rng.poisson(
        rng.lognormal(0, 0.5, (300, 1)) * rng.lognormal(-2, 1, 300)
    ),
    "constant": lambda rng: np.ones((30, 3)),
}


@pytest.mark.parametrize("kind", NOISE)
def test_noise_is_one_group(kind):
    for seed in range(2):
        taxonomy = over_ward(NOISE[kind](np.random.default_rng(seed)))
        assert taxonomy.groups_[["path", "name"]].to_numpy().tolist() == [["1", "all"]]
        assert taxonomy.levels_.shape[1] == 1
        assert not taxonomy.levels_.any()


def test_a_lower_bar_splits_noise_too():
    assert over_ward(NOISE["Gaussian"](np.random.default_rng(0)), min_evidence=3).labels_.any()


@pytest.mark.parametrize(("n_blobs", "size"), [(2, 200), (3, 12), (7, 40), (25, 20)])
def test_blobs_give_their_number(n_blobs, size):
    X, y = make_blobs(n_blobs * size, 10, centers=n_blobs, random_state=0)
    assert adjusted_rand_score(y, Taxonomy(MHC()).fit_predict(X)) == 1


def test_scores_that_differ_only_in_their_total_are_groups():
    high = np.arange(200) % 2
    scores = 1 + np.random.default_rng(0).binomial(9, 0.2 + 0.5 * high[:, None], (200, 9))
    assert adjusted_rand_score(high, over_ward(scores).labels_) == 1


def test_a_class_of_one_row_in_a_hundred_is_a_group_unless_min_size_forbids():
    X, y = make_blobs([500, 490, 10], 10, random_state=1)
    assert adjusted_rand_score(y, over_ward(X).labels_) == 1
    assert over_ward(X, min_size=11).groups_["size"].min() >= 490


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
    assert groups["path"].tolist() == sorted(groups["path"])
    for group in groups.itertuples():
        column = taxonomy.levels_[:, group.level - 1]
        leaves = taxonomy.dendrogram_.leaves(group.node)
        assert set(np.flatnonzero(column == column[leaves[0]])) == set(leaves)


@pytest.mark.parametrize("depth", [1, 3, 9])
def test_any_depth_gives_nested_levels_over_the_same_finest_groups(depth):
    taxonomy, _, kinds = fit_cells(depth=depth)
    assert taxonomy.levels_.shape == (len(kinds), depth)
    assert adjusted_rand_score(kinds, taxonomy.labels_) == 1
    assert (taxonomy.labels_ == taxonomy.levels_[:, -1]).all()
    assert len(np.unique(taxonomy.levels_, axis=0)) == 5
    assert len(set(taxonomy.levels_.max(axis=0))) == min(depth, 4)


def test_a_rare_group_sheds_common_rows_that_the_tree_hung_on_it():
    X, y = make_blobs([200, 12], 10, random_state=0)
    dragged = X.copy()
    dragged[np.flatnonzero(y == 0)[:2]] = X[y == 1].mean(axis=0) + 4
    taxonomy = Taxonomy(FrozenEstimator(AgglomerativeClustering().fit(dragged))).fit(X)
    assert sorted(np.bincount(taxonomy.dendrogram_.cut(2))) == [14, 198]
    assert adjusted_rand_score(y, taxonomy.labels_) == 1


def test_one_wild_row_hides_no_group():
    X, y = make_blobs(150, 5, centers=3, random_state=0)
    labels = over_ward(np.vstack([X, np.full(5, 1e9)])).labels_
    assert adjusted_rand_score(y, labels[:-1]) == 1


def test_a_twig_whose_rows_look_like_other_groups_dissolves():
    X, y = make_blobs(300, 5, centers=3, random_state=0)
    # A tree that sets two rows of each blob aside, as one twig at the top.
    twig = np.concatenate([np.flatnonzero(y == blob)[:2] for blob in range(3)])
    apart = np.column_stack([X, 500 * np.isin(np.arange(300), twig)])
    model = AgglomerativeClustering().fit(apart)
    assert adjusted_rand_score(y, Taxonomy(FrozenEstimator(model)).fit_predict(X)) == 1


def test_a_distinct_group_of_the_least_size_is_not_outvoted():
    X, _ = make_blobs([200, 5], 10, random_state=0)
    groups = over_ward(X).groups_
    assert sorted(zip(groups["size"], groups["support"], strict=True)) == [(5, 1), (200, 1)]


def test_strays_join_the_nearest_group():
    X, y = make_blobs(100, centers=[[-5, 0, 0], [5, 0, 0]], random_state=0)
    X, y = np.vstack([X, [[-9, 40, 0], [9, 0, 40]]]), np.append(y, [0, 1])
    taxonomy = Taxonomy(AgglomerativeClustering(linkage="average")).fit(X)
    assert adjusted_rand_score(y, taxonomy.labels_) == 1
    assert taxonomy.dendrogram_.layout.sizes[taxonomy.groups_["node"]].sum() == 100
    assert taxonomy.groups_["size"].tolist() == [51, 51]


@pytest.mark.filterwarnings("ignore:MHC does not remove batches")
def test_a_tree_that_splits_by_donor_alone_is_one_group():
    rng, donors = np.random.default_rng(0), np.arange(300) % 3
    X = rng.normal(size=(300, 10)) + 4 * rng.normal(size=(3, 10))[donors]
    assert Taxonomy(MHC()).fit(X).labels_.max() == 2
    assert Taxonomy(MHC()).fit(Views(X, batch=donors)).labels_.max() == 0


@pytest.mark.filterwarnings("ignore:MHC does not remove batches")
def test_tiny_batches_invent_no_groups():
    X = np.random.default_rng(0).normal(size=(300, 10))
    assert Taxonomy(MHC()).fit(Views(X, batch=np.arange(300) // 2)).labels_.max() == 0


def test_rows_that_lack_a_view_make_no_group_of_their_own():
    views, kinds = cells()
    mask = np.arange(len(kinds))[:, None] % 5 != [0, 1]
    taxonomy = Taxonomy(MHC()).fit(Views(views, mask=mask))
    assert adjusted_rand_score(kinds, taxonomy.labels_) == 1


def test_a_valley_counts_and_a_slope_does_not():
    slope = np.sort(np.random.default_rng(0).exponential(size=5000))
    assert _valley_evidence(slope[:4000], slope[4000:]) < 10
    # 20 rows in one grid cell beside 10 empty ones: G = 2 * 20 * log(11).
    assert _valley_evidence(np.full(20, -1e-3), np.ones(20)) > 2 * 20 * np.log(11)


def test_valley_evidence_is_the_best_of_scipys_g_tests():
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=150), rng.normal(4, 1, 100)
    edges = np.median(left) + (np.median(right) - np.median(left)) * np.linspace(-0.5, 1.5, 25)
    cells = np.histogram(np.append(left, right), edges)[0]

    def best_g(valley, ends):
        pairs = [(window, valley) for window in combinations(ends, 2)]
        counts = np.array([[cells[a:b].sum() for a, b in pair] for pair in pairs])
        widths = np.diff(pairs)[:, :, 0]
        even = counts.sum(axis=1, keepdims=True) * widths / widths.sum(axis=1, keepdims=True)
        is_dip = counts[:, 1] < even[:, 1]
        return power_divergence(counts[is_dip], even[is_dip], axis=1, lambda_=0)[0].max(initial=0)

    valleys = [(a, b) for a, b in combinations(range(6, 19), 2) if b - a > 1]
    found = [min(best_g(v, range(v[0] + 1)), best_g(v, range(v[1], 25))) for v in valleys]
    assert _valley_evidence(left, right) == pytest.approx(max(found))


@pytest.mark.parametrize("seed", range(5))
def test_the_kept_splits_are_the_top_of_the_tree_that_is_worth_most(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    tree = MHC().fit(rng.normal(size=(120, 5))).dendrogram_
    candidates = splits.find_candidates(tree, 3)
    evidence = np.where(rng.random(len(candidates.sides)) < 0.3, rng.uniform(0, 8), -9)
    by_leaves = {
        frozenset(np.concatenate([tree.leaves(side) for side in sides])): value
        for sides, value in zip(candidates.sides, evidence, strict=True)
    }
    monkeypatch.setattr(splits, "split_evidence", lambda rows, *_: by_leaves[frozenset(rows)])

    def best_top(split):
        below = [best_top(child) for child in np.flatnonzero(candidates.parents == split)]
        worth = max(evidence[split], -splits._TOLL) + sum(worth for worth, _ in below)
        return (worth, {split}.union(*(kept for _, kept in below))) if worth > 0 else (0, set())

    kept = splits.keep_supported(candidates, np.arange(120), 0)
    np.testing.assert_array_equal(kept.sides, candidates.sides[sorted(best_top(0)[1])])


@pytest.mark.parametrize("width", [6, 40])
def test_discriminant_scores_are_those_of_refits_without_the_row(width):
    rows, sides = np.random.default_rng(0).normal(size=(15, width)), np.arange(15) >= 6
    ridge, expected = _RIDGE * ((rows - rows.mean(axis=0)) ** 2).sum() / min(15, width), []
    for row in range(15):
        others = np.arange(15) != row
        expected += [*Ridge(ridge).fit(rows[others], sides[others]).predict(rows[[row]])]
    np.testing.assert_allclose(_discriminant_scores(rows, 6), expected, atol=1e-8)


def test_pooling_along_a_chain_is_isotonic_regression():
    strengths = np.random.default_rng(0).normal(size=30) - np.arange(30) / 10
    pooled = _pool_strengths(strengths, np.arange(30) - 1)
    np.testing.assert_allclose(pooled, isotonic_regression(strengths, increasing=False))
