"""Euclidean nearest neighbours on whichever device a fit uses."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .._device import to_device
from . import nearest_neighbors

# The columns of a row of products are ranked in groups of this many.
_GROUP = 128
_CPU_BLOCK_BYTES = 2**26
_GPU_BLOCK_BYTES = 2**32
# Up to this many rows a GPU compares all pairs. Beyond, the CPU's inverted file is used.
_EXACT_ROWS = 500_000


def find_neighbors(
    vectors: np.ndarray, k: int, rng: np.random.Generator, device: torch.device
) -> np.ndarray:
    """Return each row's ``k`` nearest other rows, nearest first."""
    if device.type == "cpu" or len(vectors) > _EXACT_ROWS:
        return nearest_neighbors(vectors, k, rng=rng)[0]
    return search_by_products(to_device(vectors, device), k).cpu().numpy()


def search_by_products(vectors: Tensor, k: int) -> Tensor:
    """Return the exact neighbours of all rows, in O(n^2 d).

    The nearest y to x has the highest x . y - |y|^2 / 2. The ``k`` best of a row lie in its ``k``
    best groups of columns, so only those are sorted.
    """
    n = len(vectors)
    asking = torch.arange(n, device=vectors.device)
    padded = functional.pad(vectors, (0, 0, 0, -n % _GROUP))
    halves, found = padded.square().sum(dim=1) / 2, []
    for rows in asking.split(rows_per_block(4 * len(padded), vectors.device)):
        products = torch.addmm(-halves, vectors[rows], padded.T)
        products[:, n:] = -torch.inf
        products.scatter_(1, rows[:, None], -torch.inf)
        groups = products.view(len(products), -1, _GROUP)
        best = groups.amax(dim=2).topk(min(k, groups.shape[1]), dim=1).indices
        shortlist = groups.gather(1, best[:, :, None].expand(-1, -1, _GROUP)).flatten(1)
        places = shortlist.topk(k, dim=1).indices
        found.append(best.gather(1, places // _GROUP) * _GROUP + places % _GROUP)
    return torch.cat(found)


def rows_per_block(bytes_per_row: int, device: torch.device) -> int:
    """How many rows to work on at once: on a GPU, what fills an eighth of its free memory."""
    budget = _CPU_BLOCK_BYTES
    if device.type == "cuda":
        budget = min(_GPU_BLOCK_BYTES, torch.cuda.mem_get_info(device)[0] // 8)
    # A power of two, so that a small change in free memory changes nothing.
    return 1 << max(budget // bytes_per_row, 1).bit_length() - 1
