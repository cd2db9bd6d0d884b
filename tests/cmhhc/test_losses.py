import math

import numpy as np
import pytest
import torch

from skhier._cmhhc.paper.torch.losses import reconstruction_loss, triplet_loss
from skhier._cmhhc.torch.losses import contrastive_loss


def unit_rows(*shape):
    rows = torch.from_numpy(np.random.default_rng(0).normal(size=shape)).float()
    return rows / rows.norm(dim=-1, keepdim=True)


def equation_7(reference, contrast, tau):
    n, total = len(reference), 0.0
    for i in range(n):
        own = sum(math.exp(reference[i] @ reference[j] / tau) for j in range(n) if j != i)
        across = sum(math.exp(reference[i] @ contrast[j] / tau) for j in range(n))
        total -= math.log(math.exp(reference[i] @ contrast[i] / tau) / (own + across))
    return total / n


def test_reconstruction_by_hand():
    rows = torch.tensor([[[1.0, 2], [0, 0]], [[3, 0], [1, 1]]])
    # View 0: (5 + 0) / 2. View 1: (9 + 2) / 2, or 9 / 2 once its second row is missing.
    assert reconstruction_loss(rows, 0 * rows, torch.ones(2, 2)) == 8
    assert reconstruction_loss(rows, 0 * rows, torch.tensor([[1.0, 1], [1, 0]])) == 7


def test_contrastive_by_hand():
    # Each row meets its partner at cosine 1 and two negatives at cosine 0, in both directions.
    loss = contrastive_loss(torch.eye(2).expand(2, 2, 2), torch.ones(2, 2), tau=0.5)
    assert loss == pytest.approx(2 * math.log((math.e**2 + 2) / math.e**2))


@pytest.mark.parametrize("tau", [0.1, 0.5])
def test_two_views_give_the_papers_loss(tau):
    a, b = aligned = unit_rows(2, 7, 4)
    expected = equation_7(a, b, tau) + equation_7(b, a, tau)
    assert contrastive_loss(aligned, torch.ones(2, 7), tau) == pytest.approx(expected, rel=1e-5)


def test_each_of_three_views_meets_the_mean_of_the_others():
    aligned = unit_rows(3, 5, 4)
    others = torch.nn.functional.normalize(aligned.sum(dim=0) - aligned, dim=-1)
    expected = sum(equation_7(*pair, 0.5) for pair in zip(aligned, others, strict=True))
    assert contrastive_loss(aligned, torch.ones(3, 5), 0.5) == pytest.approx(expected, rel=1e-5)


def test_a_missing_view_gets_no_gradient():
    aligned, weights = unit_rows(2, 6, 4).requires_grad_(), torch.ones(2, 6)
    weights[1, 2] = 0
    contrastive_loss(aligned, weights, 0.5).backward()
    assert aligned.grad.isfinite().all()
    assert not aligned.grad[1, 2].any()
    assert aligned.grad[1, 3].any()


def test_triplet_by_hand():
    anchors = torch.zeros(2, 2)
    positives, negatives = torch.tensor([[1.0, 0], [1, 0]]), torch.tensor([[0, 0.5], [0, 3]])
    # 2 * (0.5 + 1 - 0.25) for the first; the second is past the margin.
    assert triplet_loss(anchors, positives, negatives, torch.tensor([2.0, 5]), 0.5) == 1.25
