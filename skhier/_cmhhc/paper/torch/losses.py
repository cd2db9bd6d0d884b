"""The losses that only the published route trains on."""

from torch import Tensor
from torch.nn import functional


def reconstruction_loss(rows: Tensor, rebuilt: Tensor, weights: Tensor) -> Tensor:
    """Sum over views the mean squared distance from a row to its reconstruction (equation 5).

    ``weights``, of shape (n_views, rows), is 0 where a view is missing.
    """
    return ((rows - rebuilt).square().sum(dim=-1) * weights).mean(dim=1).sum()


def triplet_loss(
    anchors: Tensor, positives: Tensor, negatives: Tensor, weights: Tensor, margin: float
) -> Tensor:
    """The mean of ``weight * [margin + |a - p|^2 - |a - n|^2]+`` (equation 8)."""
    near = (anchors - positives).square().sum(dim=-1)
    far = (anchors - negatives).square().sum(dim=-1)
    return (weights * functional.relu(margin + near - far)).mean()
