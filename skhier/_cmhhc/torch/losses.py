"""The contrastive loss. Tensors are stacked by view, as (n_views, rows, width)."""

import torch
from torch import Tensor
from torch.nn import functional

# Added to the logit of a pair that must not count. Unlike -inf, it keeps gradients finite.
_EXCLUDED = -1e9


def contrastive_loss(aligned: Tensor, weights: Tensor, tau: float) -> Tensor:
    """Sum over views the loss of finding a row's other views among the batch (equations 6, 7).

    ``aligned`` has rows of length 1. Each view meets the weighted mean direction of the other
    views, so the cost is linear in their number; for two views that is the paper's loss.
    """
    weighted = aligned * weights[..., None]
    others = functional.normalize(weighted.sum(dim=0) - weighted, dim=-1, eps=1e-6)
    present = weights > 0
    paired = present.sum(dim=0) - present.long() > 0
    # One more column carries each candidate's exclusion, which saves passes over the logits.
    excluded = _EXCLUDED * ~torch.cat([paired, present], dim=1)[..., None]
    candidates = torch.cat([torch.cat([others, aligned], dim=1), excluded], dim=2)
    logits = functional.pad(aligned / tau, (0, 1), value=1) @ candidates.transpose(1, 2)
    logits.detach().diagonal(aligned.shape[1], dim1=1, dim2=2).fill_(_EXCLUDED)  # the row itself
    losses = -logits.log_softmax(dim=-1).diagonal(dim1=1, dim2=2)
    return (losses * weights * paired).mean(dim=1).sum()
