import math
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from sklearn.datasets import make_blobs

from skhier._cmhhc.paper.torch.disk import map_into_disk
from skhier._disk.decode import decode
from skhier._disk.similarity import Cosine, Precomputed
from skhier._disk.torch.loss import ancestor_depth, disk_loss
from skhier._disk.torch.rounds import DiskSettings, train_from_random, train_from_tree
from skhier._disk.torch.triplets import make_sampler
from skhier._tree.assemble import sort_merges
from skhier.metrics import dasgupta_cost, dendrogram_purity_score
from tests.disk.naive_costs import depth, symmetric, unit_rows
from tests.metrics.naive_trees import chain_children, random_children

CPU = torch.device("cpu")
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


def double(values, **options):
    return torch.tensor(values, dtype=torch.float64, **options)


def blobs(n=60):
    X, y = make_blobs(n, n_features=6, centers=3, random_state=0)
    return unit_rows(X - X.mean(axis=0)).astype(np.float32), y


@pytest.mark.parametrize(
    ("radius", "expected"),
    [
        (0.05, [0.099957544953, 0.087764050604, 0.070651664323, 0.007056197074]),
        (0.5, [1.095841239043, 0.871363148050, 0.641154939730, 0.056650285375]),
        (0.999, [3.688471013769, 1.365149853501, 0.881372879206, 0.070855505371]),
    ],
)
def test_depths_are_those_of_the_authors_code(radius, expected):
    depths = ancestor_depth(double([0.1, 1, math.pi / 2, 3]), double(radius))
    np.testing.assert_allclose(depths, expected, atol=1e-9)


def test_coinciding_and_opposite_points_have_finite_gradients():
    angles, radius = double([0, math.pi], requires_grad=True), double(0.999, requires_grad=True)
    depths = ancestor_depth(angles, radius)
    np.testing.assert_allclose(depths.detach(), [2 * math.atanh(0.999), 0], atol=1e-9)
    assert all(g.isfinite().all() for g in torch.autograd.grad(depths.sum(), (angles, radius)))


def test_the_loss_by_hand():
    # At r = 1/2 two coinciding points have depth log 3, and opposite ones 0. At tau_c = 1/2 the
    # pairs (0, 2), (1, 0), (2, 1) therefore join first with odds 1 : 9 : 1.
    angles, similarities = double([[0], [0], [math.pi]]), double([[0.2], [0.9], [0.4]])
    loss = disk_loss(angles.repeat(1, 5), double(0.5), similarities.repeat(1, 5), 0.5)
    assert loss.item() == pytest.approx((0.2 * 10 + 0.9 * 2 + 0.4 * 10) / 11)


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_the_depth_is_geoopts_distance_to_the_middle_of_the_geodesic():
    import geoopt

    ball, angles = geoopt.PoincareBall(double(1.0)), double([0.1, 1, 2, 3])
    ends = 0.9 * torch.stack([angles.cos(), angles.sin()], dim=1)
    expected = ball.dist0(ball.geodesic(double(0.5), double([0.9, 0]), ends))
    np.testing.assert_allclose(ancestor_depth(angles, double(0.9)), expected, atol=1e-7)


def similarity_and_matrix(kind):
    vectors, _ = blobs()
    cosines, dense = vectors @ vectors.T, symmetric(60, np.random.default_rng(0)) / 2
    few = dense * (dense > 0.6)
    return {
        "cosine": (Cosine(vectors), (1 + cosines) / 2),
        "cubed": (Cosine(vectors, cubed=True), cosines.clip(0) ** 3),
        "dense": (Precomputed(dense), dense),
        "sparse": (Precomputed(sparse.csr_array(few)), few),
    }[kind]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", ["cosine", "cubed", "dense", "sparse"])
def test_triplets_come_with_their_similarities(kind, device):
    similarity, matrix = similarity_and_matrix(kind)
    sampler = make_sampler(similarity, np.random.default_rng(0), torch.device(device))
    (i, j, k), drawn = (tensor.cpu().numpy() for tensor in sampler(2000))
    np.testing.assert_allclose(drawn, [matrix[i, k], matrix[j, i], matrix[k, j]], atol=1e-5)
    assert len(set(k)) == 60
    assert kind != "sparse" or drawn[1].min() > 0


@pytest.mark.parametrize("device", DEVICES)
def test_the_learned_map_finds_the_classes(device):
    vectors, y = blobs()
    common = {"tau_c": 0.1, "disk_learning_rate": 5e-3, "device": device, "verbose": False}
    untrained, points = (
        map_into_disk(vectors, SimpleNamespace(disk_steps=n, **common), np.random.default_rng(0))[0]
        for n in (0, 60)
    )
    purities = [dendrogram_purity_score(y, decode(found)) for found in (untrained, points)]
    assert purities[0] < 0.95 < purities[1]


@pytest.mark.parametrize("device", DEVICES)
def test_training_from_random_points_finds_the_classes_repeatably(device):
    vectors, y = blobs()
    run = Cosine(vectors, cubed=True), DiskSettings(0.1, 200, 256, 5e-3)
    (first, losses), (second, _) = (
        train_from_random(*run, np.random.default_rng(0), torch.device(device), False)
        for _ in range(2)
    )
    assert dendrogram_purity_score(y, decode(first)) > 0.95
    assert losses[-20:].mean() < 0.8 * losses[:5].mean()
    np.testing.assert_array_equal(first, second)


def test_the_disk_lowers_the_true_cost_without_local_moves(monkeypatch):
    monkeypatch.setattr("skhier._disk.torch.rounds._MOST_SWEEPS", 0)
    similarity, matrix = similarity_and_matrix("cosine")
    rng = np.random.default_rng(0)
    start = random_children(60, rng)
    training = DiskSettings(0.1, 100, 512, 5e-3)
    trained, _ = train_from_tree(similarity, start, training, rng, CPU, False)
    assert dasgupta_cost(matrix, trained) < 0.999 * dasgupta_cost(matrix, start)


def train(vectors, start, n_steps, tau_c=0.1):
    settings, rng = DiskSettings(tau_c, n_steps, 512, 5e-3), np.random.default_rng(0)
    return train_from_tree(Cosine(vectors), start, settings, rng, CPU, False)


def test_steps_repair_a_tree():
    vectors, y = blobs()
    misplaced = np.vstack([np.roll(vectors[:10], 1, axis=0), vectors[10:]])
    start = linkage(misplaced, "average", "cosine")[:, :2].astype(int)
    assert dendrogram_purity_score(y, start) < 0.85
    trained, losses = train(vectors, start, 60)
    assert dendrogram_purity_score(y, trained) > 0.95
    assert len(losses) == 60


def test_rows_without_a_direction_do_not_end_as_a_chain():
    rng = np.random.default_rng(0)
    vectors = np.vstack([blobs()[0], np.zeros((400, 6), np.float32)])
    start = sort_merges(random_children(460, rng), rng.random(459))
    assert depth(train(vectors, start.children, 1)[0]) < 50


def test_a_loss_that_is_not_finite_raises():
    start = sort_merges(chain_children(60), np.arange(59))
    with pytest.raises(FloatingPointError, match="tau_c"):
        train(blobs()[0], start.children, 50, tau_c=1e-320)


def test_only_steps_in_the_disk_import_geoopt_and_that_warns_of_nothing():
    script = (
        "import sys, skhier; X = [[0, 1], [1, 0], [2, 2]]; skhier.HypHC(n_steps=0).fit(X);"
        "assert 'geoopt' not in sys.modules; skhier.HypHC(n_steps=2).fit(X)"
    )
    subprocess.run([sys.executable, "-W", "error", "-c", script], check=True)
