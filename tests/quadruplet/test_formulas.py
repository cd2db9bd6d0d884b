import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import linkage
from scipy.optimize import approx_fprime
from scipy.spatial.distance import squareform

from skhier import QuadrupletAL, QuadrupletKernelAL, active
from skhier._quadruplet.cluster_votes import ClusterVotes
from skhier._quadruplet.kernel import quadruplet_kernel
from skhier._quadruplet.votes import count_votes
from skhier._reduction.ordinal import DIMENSIONS, Questions, ordinal_loss
from skhier.active._interview import Interview
from skhier.active._landmarks import ask_for_kernel, plan_questions
from skhier.datasets import make_oracle, sample_triplets
from skhier.metrics import aari, comparison_agreement, comparison_revenue, dasgupta_cost
from tests.quadruplet import naive


@pytest.fixture(scope="module")
def golden(shared):
    return dict(np.load(shared / "specs" / "golden_comparisons.npz"))


def test_golden_kernels(golden):
    votes = count_votes(golden["quadruplets"], 24, True)
    assert_array_equal(quadruplet_kernel(votes), golden["kernel"])
    assert_array_equal(quadruplet_kernel(votes) + 2 * votes.net_wins(), golden["kernel_self"])
    ask = Interview(make_oracle(golden["similarity"]), None, 500).ask
    references, rng = golden["active_references"], np.random.default_rng(0)
    plan = plan_questions(ask, 24, None, references, None, rng)
    assert_array_equal(ask_for_kernel(ask, 24, plan, True, False), golden["kernel_active"])


@pytest.mark.parametrize(
    ("model", "key", "place"),
    [
        (QuadrupletKernelAL(kernel="plain"), "merges_4kal", 0),
        (QuadrupletKernelAL(), "merges_4kal_self", 1),
        (QuadrupletAL(init="singletons"), "merges_4al", 2),
    ],
)
def test_golden_merges(golden, model, key, place):
    model.fit(golden["quadruplets"])
    assert_array_equal(np.sort(model.children_), np.sort(golden[key][:, :2]))
    levels = np.column_stack([golden["labels"] // 2, golden["labels"]])
    assert aari(levels, model) == pytest.approx(golden["aari"][place])
    assert dasgupta_cost(golden["similarity"], model) == pytest.approx(golden["dasgupta"][place])


def test_golden_linkage_values_and_initial_clusters(golden):
    rows, init = golden["quadruplets"], golden["init_labels"]
    values = QuadrupletAL(init="singletons").fit(rows).merge_values_
    assert_allclose(values, golden["scores_4al"], atol=1e-12)
    ours = naive.groups_made(QuadrupletAL(init=init).fit(rows).children_, np.arange(24)[:, None])
    start = [np.flatnonzero(init == label) for label in range(12)]
    assert ours[12:] == naive.groups_made(golden["merges_4al_init"][:, :2], start)


@pytest.mark.parametrize("method", ["single", "complete"])
def test_golden_active_merges(golden, method):
    tree, _ = getattr(active, f"{method}_linkage")(make_oracle(golden["similarity"]), 24)
    assert_array_equal(np.sort(tree.children), np.sort(golden[f"merges_{method}"][:, :2]))


@pytest.mark.parametrize("repeats", ["majority", "count"])
@pytest.mark.parametrize("width", [3, 4])
def test_kernels_follow_the_formulas(width, repeats):
    rows = naive.random_rows(9, 3000, width, 0)
    rows = np.vstack([rows, rows[:1].repeat(300, axis=0)])  # a count beyond int8
    votes = naive.dense_votes(rows, 9, repeats == "majority")
    plain, adds = naive.kernel(votes), votes.sum(axis=(2, 3)) / 2
    for name, matrix in {"plain": plain, "adds": adds, "self-pairs": plain + 2 * adds}.items():
        model = QuadrupletKernelAL(kernel=name, repeats=repeats).fit(rows)
        expected = linkage(1e6 - squareform(matrix), "average")
        assert_allclose(model.merge_values_, 1e6 - expected[:, 2], atol=1e-6)


@pytest.mark.parametrize("init", ["singletons", "auto", "partition"])
@pytest.mark.parametrize(
    ("width", "m", "seed"), [(3, 60, 0), (3, 900, 1), (4, 80, 2), (4, 3000, 3)]
)
def test_every_merge_has_the_linkage_of_the_formula(width, m, seed, init):
    n, groups = 14, np.arange(14) % 3
    rows = naive.random_rows(n, m, width, seed)
    model = QuadrupletAL(init=groups if init == "partition" else init, repeats="count").fit(rows)
    votes, clusters = naive.dense_votes(rows, n, False), {leaf: [leaf] for leaf in range(n)}
    for row, (a, b) in enumerate(model.children_):
        allowed = naive.linkages(votes, clusters)
        if init == "partition" and len(clusters) > 3:
            allowed = {
                pair: value
                for pair, value in allowed.items()
                if len({groups[clusters[node][0]] for node in pair}) == 1
            }
        assert model.merge_values_[row] == pytest.approx(allowed[frozenset((a, b))], abs=1e-12)
        if init != "auto":
            assert model.merge_values_[row] == pytest.approx(max(allowed.values()), abs=1e-9)
        clusters[n + row] = clusters.pop(a) + clusters.pop(b)


def test_a_chain_reads_each_object_a_few_times(monkeypatch):
    n, read = 200, []
    reweigh = ClusterVotes._reweigh

    def counting(self, slot, before, after):
        read.append(self.sizes[slot])
        reweigh(self, slot, before, after)

    monkeypatch.setattr(ClusterVotes, "_reweigh", counting)
    rank = np.random.default_rng(0).permutation(n)
    rows = sample_triplets(-np.maximum(rank, rank[:, None]), 5000, random_state=0)
    clusters, order = ClusterVotes(count_votes(rows[:, [0, 1, 0, 2]], n, True)), rank.argsort()
    for row, leaf in enumerate(order[1:]):
        clusters.merge_nodes([leaf, n + row - 1 if row else order[0]])
    assert sum(read) < 2 * n  # reading the growing cluster each time would be n^2 / 2


def test_the_gradient_is_that_of_the_loss():
    votes = count_votes(naive.random_rows(6, 80, 4, 0), 6, False)
    questions, floors = Questions(votes.ends, *votes.wins()), np.linspace(0.2, 1, 15)
    points = np.random.default_rng(0).normal(size=(6, DIMENSIONS))
    _, by_point, by_floor = ordinal_loss(points, floors, questions)
    numeric = approx_fprime(
        np.append(floors, points),
        lambda x: ordinal_loss(x[15:].reshape(6, -1), x[:15], questions)[0],
        1e-6,
    )
    assert_allclose(np.append(by_floor, by_point), numeric, atol=1e-4)


@pytest.mark.parametrize("width", [3, 4])
def test_revenue_and_agreement_count_leaves(width):
    rows = naive.random_rows(11, 500, width, 0)
    tree = linkage(np.random.default_rng(0).normal(size=(11, 2)))
    children = tree[:, :2].astype(int)
    sizes, pairs = naive.ancestor_sizes(children), rows if width == 4 else rows[:, [0, 1, 0, 2]]
    margins = sizes[pairs[:, 2], pairs[:, 3]] - sizes[pairs[:, 0], pairs[:, 1]]
    votes = count_votes(pairs, 11, False)
    assert comparison_revenue(rows, tree) == margins.sum() == -dasgupta_cost(votes.net_wins(), tree)
    assert comparison_agreement(rows, tree) == pytest.approx(
        (margins > 0).mean() + (margins == 0).mean() / 2
    )
    assert comparison_revenue(rows, tree, responses=np.zeros(len(rows), bool)) == -margins.sum()
    assert votes.net_agreement(children) == np.sign(margins).sum()
    with pytest.raises(ValueError, match=r"Row 1 .* 11 leaves"):
        comparison_revenue([[0, 1, 2], [0, 1, 11]], tree)
