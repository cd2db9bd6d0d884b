"""The relaxation of Dasgupta's cost, for points on one circle.

It is due to Chami, Gu, Chatziafratis and Re (2020, https://arxiv.org/abs/2010.00402).
"""

import torch


def ancestor_depth(angle: torch.Tensor, radius: torch.Tensor) -> torch.Tensor:
    """Return the hyperbolic distance from the origin to the geodesic between two points.

    They lie at the same ``radius`` r, ``angle`` t apart, so that
    sinh h = 2r |cos(t/2)| / sqrt((1 - r^2)^2 + 4 r^2 sin^2(t/2)). Value and gradient are finite
    for coinciding and for opposite points.
    """
    half = angle / 2
    rim = (1 - radius**2) / (2 * radius)
    return torch.asinh(half.cos().abs() * (rim**2 + half.sin().square()).rsqrt())


def disk_loss(
    angles: torch.Tensor, radius: torch.Tensor, similarities: torch.Tensor, tau_c: float
) -> torch.Tensor:
    """Return the mean over triplets of the similarity of the pairs that do not join first.

    For one triplet that is ``sum(w * (1 - softmax(h / tau_c)))`` over its three pairs, with
    similarities w and depths h from ``ancestor_depth``. The time is linear in the batch.
    ``angles`` is (3, batch). Row p of ``similarities`` belongs to the pair of rows p and p - 1.
    """
    depths = ancestor_depth(angles - angles.roll(1, dims=0), radius)
    joins_first = torch.softmax(depths / tau_c, dim=0)
    return (similarities * (1 - joins_first)).sum() / angles.shape[1]
