"""Reduce each scaled view to principal components."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .._input.axes import principal_axes
from .._input.blocks import is_lazy, map_blocks
from .._input.matrices import Matrix, compact, row_blocks, sample_rows, values_per_row
from .._input.scaling import ViewScaling, fit_scaling, guess_kind, scale_rows
from .._input.views import Views, presence_of, read_view

# The axes come from a sample of about this many values, within these numbers of rows. A larger
# sample finds fainter components, more slowly.
_SAMPLE_VALUES, _SAMPLE_ROWS = 2**23, (5_000, 20_000)
# Each component is divided by this power of its deviation, so that the first few do not rule the
# alignment. 0 keeps their variances, and 1 makes noise as loud as signal.
WHITENING = 0.3


class Reduction(NamedTuple):
    """The map from one view's rows to their components."""

    scaling: ViewScaling
    centre: np.ndarray  # in component space
    basis: np.ndarray  # (columns, components)


def fit_reductions(
    views: Views, kinds: Sequence[str], n_components: int
) -> tuple[list[Reduction], list[str]]:
    """Return each view's reduction, and its kind with "auto" resolved.

    Both come from a bounded, fixed sample of the rows that have the view.
    """
    reductions, resolved = [], []
    for view, present in enumerate(presence_of(views).T):
        rows = np.flatnonzero(present)
        most = np.clip(_SAMPLE_VALUES // values_per_row(views.arrays[view]), *_SAMPLE_ROWS)
        rows = sample_rows(rows, most)
        sample = compact(read_view(views, view, rows if len(rows) else np.zeros(1, np.intp)))
        resolved.append(guess_kind(sample) if kinds[view] == "auto" else kinds[view])
        reductions.append(_fit_reduction(sample, resolved[-1], n_components))
    return reductions, resolved


def reduce_views(views: Views, reductions: list[Reduction], verbose: bool = False) -> np.ndarray:
    """Return (n_views, n, width) float32 rows of length 1, or 0 where the view is missing.

    Narrow views are padded with zeros. Column 0 is a constant before the rows are normalised, so
    the direction keeps what the length said, and ``coordinates`` can undo the normalisation.
    """
    if is_lazy(views):
        by_row = map_blocks(partial(_reduce_by_row, reductions), views, "Reducing", verbose)
        return by_row.transpose(1, 0, 2)
    width = 1 + max(reduction.basis.shape[1] for reduction in reductions)
    components = np.zeros((len(reductions), len(views), width), np.float32)
    for view, reduction in enumerate(reductions):
        rank = reduction.basis.shape[1]
        for rows in row_blocks(views.arrays[view], 2**18):  # small enough to stay in the cache
            block = components[view, rows]
            scaled = scale_rows(read_view(views, view, rows), reduction.scaling)
            block[:, 0] = max(rank, 1) ** -0.5
            block[:, 1 : 1 + rank] = scaled @ reduction.basis - reduction.centre
            block /= np.sqrt(np.einsum("ij,ij->i", block, block, dtype=np.float64))[:, None]
    if views.mask is not None:
        components[~views.mask.T] = 0
    return components


def coordinates(components: np.ndarray) -> np.ndarray:
    """Return the components as they were before the rows got length 1, up to one factor a view."""
    return components[..., 1:] / components[..., :1].clip(1e-4)


def _fit_reduction(sample: Matrix, kind: str, n_components: int) -> Reduction:
    scaling = fit_scaling(sample, kind)
    scaled = scale_rows(sample, scaling)
    mean = np.asarray(scaled.mean(axis=0, dtype=np.float64), np.float32)
    variances, axes = principal_axes(scaled, mean, n_components)
    gains = variances ** (-WHITENING / 2)
    gains /= np.sqrt(variances @ gains**2) if len(gains) else 1
    basis = np.ascontiguousarray(axes * gains, np.float32)
    return Reduction(scaling, mean @ basis, basis)


def _reduce_by_row(reductions: list[Reduction], views: Views) -> np.ndarray:
    return reduce_views(views, reductions).transpose(1, 0, 2)
