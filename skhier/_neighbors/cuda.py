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
# Up to this many rows a GPU compares all pairs. Raising it trades time for the last few misses.
_EXACT_ROWS = 200_000
# Beyond, a row is compared with the rows of this many cells of about this size. More of either
# find more neighbours in more time, and larger cells launch fewer kernels.
_VISITS = 16
_CELL_ROWS = 1024
# A cell stores at most this many times as many, so that copies of a row cannot make it quadratic.
_OVERFULL = 8
_SAMPLE_PER_CELL = 32
_K_MEANS_STEPS = 5


def find_neighbors(
    vectors: np.ndarray, k: int, rng: np.random.Generator, device: torch.device
) -> np.ndarray:
    """Return each row's ``k`` nearest other rows, nearest first."""
    if device.type == "cpu":
        return nearest_neighbors(vectors, k, rng=rng)[0]
    rows = to_device(vectors, device)
    found = search_by_products(rows, k) if len(rows) <= _EXACT_ROWS else search_cells(rows, k, rng)
    return found.cpu().numpy()


def search_by_products(vectors: Tensor, k: int, asking: Tensor | None = None) -> Tensor:
    """Return the exact neighbours of all rows, or of those in ``asking``, in O(n d) for each.

    The ``k`` best of a row lie in its ``k`` best groups of columns, so only those are sorted.
    """
    n = len(vectors)
    asking = torch.arange(n, device=vectors.device) if asking is None else asking
    padded = functional.pad(vectors, (0, 0, 0, -n % _GROUP))
    found = []
    for rows in asking.split(rows_per_block(4 * len(padded), vectors.device)):
        products = _closeness(vectors[rows], padded)
        products[:, n:] = -torch.inf
        products.scatter_(1, rows[:, None], -torch.inf)
        groups = products.view(len(products), -1, _GROUP)
        best = groups.amax(dim=2).topk(min(k, groups.shape[1]), dim=1).indices
        shortlist = groups.gather(1, best[:, :, None].expand(-1, -1, _GROUP)).flatten(1)
        places = shortlist.topk(k, dim=1).indices
        found.append(best.gather(1, places // _GROUP) * _GROUP + places % _GROUP)
    return torch.cat(found)


def search_cells(vectors: Tensor, k: int, rng: np.random.Generator) -> Tensor:
    """Return approximate neighbours, from an inverted file over cells of k-means.

    A row is compared with the n / 1,024 centres, and with the rows of its 16 nearest cells. The
    second part is the larger up to 16 million rows, so that far the time is close to linear.
    """
    n, device = len(vectors), vectors.device
    shuffled = to_device(rng.permutation(n), device)
    n_cells = max(1, n // _CELL_ROWS)
    centres = _fit_centres(vectors[shuffled[: _SAMPLE_PER_CELL * n_cells]], n_cells)
    blocks = vectors.split(rows_per_block(4 * n_cells, device))
    n_visits = min(_VISITS, n_cells)
    visits = torch.cat(
        [_closeness(block, centres).topk(n_visits, dim=1).indices for block in blocks]
    )

    # The last column of a row's list is a spare, because the row finds itself too.
    best = torch.full((n, k + 1), -torch.inf, dtype=vectors.dtype, device=device)
    found = torch.full((n, k + 1), -1, device=device)
    step = rows_per_block(8 * (_OVERFULL * _CELL_ROWS + k + vectors.shape[1]), device)
    cells = _group(visits[shuffled, 0], n_cells), _group(visits.flatten(), n_cells)
    for residents, visitors in zip(*cells, strict=True):
        members = shuffled[residents[: _OVERFULL * _CELL_ROWS]]
        for rows in (visitors // n_visits).split(step) if len(members) else ():
            products = torch.cat([best[rows], _closeness(vectors[rows], vectors[members])], dim=1)
            best[rows], places = products.topk(k + 1, dim=1)
            listed = found[rows].gather(1, places.clamp(max=k))
            found[rows] = torch.where(places <= k, listed, members[(places - k - 1).clamp(min=0)])

    is_own = found == torch.arange(n, device=device)[:, None]
    found = torch.where(is_own.cumsum(dim=1)[:, :k] > 0, found[:, 1:], found[:, :k])
    short = (found[:, -1] < 0).nonzero().flatten()  # their cells held too few rows
    if len(short):
        found[short] = search_by_products(vectors, k, short)
    return found


def _closeness(queries: Tensor, points: Tensor) -> Tensor:
    """Return x . y - |y|^2 / 2, which is highest for the point y that is nearest to x."""
    return torch.addmm(-points.square().sum(dim=1) / 2, queries, points.T)


def _fit_centres(sample: Tensor, n_cells: int) -> Tensor:
    centres = sample[:n_cells]
    for _ in range(_K_MEANS_STEPS):
        sums, counts = torch.zeros_like(centres), torch.zeros_like(centres[:, :1])
        for block in sample.split(rows_per_block(8 * n_cells, sample.device)):
            products = _closeness(block, centres)
            # A product of matrices, because a GPU's index_add_ sums in no fixed order.
            belongs = torch.zeros_like(products).scatter_(1, products.argmax(1, keepdim=True), 1.0)
            sums += belongs.T @ block
            counts += belongs.sum(dim=0)[:, None]
        centres = torch.where(counts > 0, sums / counts, centres)
    return centres


def _group(cells: Tensor, n_cells: int) -> tuple[Tensor, ...]:
    """Return the places at which each cell occurs."""
    return cells.argsort(stable=True).split(cells.bincount(minlength=n_cells).tolist())


def rows_per_block(bytes_per_row: int, device: torch.device) -> int:
    """How many rows to work on at once: on a GPU, what fills an eighth of its free memory."""
    budget = _CPU_BLOCK_BYTES
    if device.type == "cuda":
        budget = min(_GPU_BLOCK_BYTES, torch.cuda.mem_get_info(device)[0] // 8)
    # A power of two, so that a small change in free memory changes nothing.
    return 1 << max(budget // bytes_per_row, 1).bit_length() - 1
