"""Scale each view by what its values look like, and reduce it to principal components."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from .._input.matrices import Matrix, row_blocks, values_per_row
from .._input.views import Views, read_view

_SAMPLE_ROWS = (2_000, 20_000)
_SAMPLE_VALUES = 2**25
_MOST_COLUMNS = 2**16
_COUNTS_DENSITY = 0.25
_EXACT_WIDTH = 1_100
# Each component is divided by this power of its deviation, so that the first few do not rule.
_WHITENING = 0.3
# Keeps rows far outside the sample within float32.
_FARTHEST = 1e12


class Reduction(NamedTuple):
    """The map from one view's rows to their components."""

    columns: np.ndarray  # those that vary
    take_roots: bool
    offsets: np.ndarray
    divisors: np.ndarray
    unit_rows: bool
    centre: np.ndarray  # in component space
    basis: np.ndarray  # (columns, components)


def fit_reductions(views: Views, n_components: int) -> list[Reduction]:
    """Learn each view's reduction from a bounded, fixed sample of the rows that have it."""
    reductions = []
    for view, matrix in enumerate(views.arrays):
        rows = np.arange(len(views)) if views.mask is None else np.flatnonzero(views.mask[:, view])
        rng = np.random.default_rng(0)
        most = np.clip(_SAMPLE_VALUES // values_per_row(matrix), *_SAMPLE_ROWS)
        if len(rows) > most:
            rows = np.sort(rng.choice(rows, most, replace=False))
        sample = read_view(views, view, rows if len(rows) else np.zeros(1, np.intp))
        reductions.append(_fit_reduction(sample, n_components, rng))
    return reductions


def reduce_views(views: Views, reductions: list[Reduction]) -> np.ndarray:
    """Return (n_views, n, width) float32 rows of length 1, or 0 where the view is missing.

    Narrow views are padded with zeros. Column 0 is a constant before the rows are normalised:
    it lets the direction keep what a view of one or two columns says by its length.
    """
    width = 1 + max(reduction.basis.shape[1] for reduction in reductions)
    components = np.zeros((len(reductions), len(views), width), np.float32)
    for view, reduction in enumerate(reductions):
        rank = reduction.basis.shape[1]
        for rows in row_blocks(views.arrays[view]):
            block = components[view, rows]
            scaled = _scale(read_view(views, view, rows), reduction)
            block[:, 0] = max(rank, 1) ** -0.5
            block[:, 1 : 1 + rank] = scaled @ reduction.basis - reduction.centre
            block /= np.sqrt(np.einsum("ij,ij->i", block, block, dtype=np.float64))[:, None]
    if views.mask is not None:
        components[~views.mask.T] = 0
    return components


def _fit_reduction(sample: Matrix, n_components: int, rng: np.random.Generator) -> Reduction:
    scaling = _fit_scaling(sample)
    scaled = _scale(sample, scaling)
    mean = np.asarray(scaled.mean(axis=0, dtype=np.float64), np.float32)
    variances, axes = _principal_axes(scaled, mean, n_components, rng)
    kept = variances > 1e-6 * variances.max(initial=1e-6)
    gains = variances[kept] ** (-_WHITENING / 2)
    gains /= np.sqrt(variances[kept] @ gains**2) if kept.any() else 1
    basis = np.ascontiguousarray(axes[:, kept] * gains, np.float32)
    return scaling._replace(centre=mean @ basis, basis=basis)


def _fit_scaling(sample: Matrix) -> Reduction:
    """Treat mostly-zero, non-negative views as counts (tf-idf), and others as measurements."""
    n = sample.shape[0]
    low, high = (_per_column(extreme(axis=0)) for extreme in (sample.min, sample.max))
    uses = _per_column((sample != 0).sum(axis=0))
    columns = np.flatnonzero(high > low)
    if sparse.issparse(sample) and len(columns) > _MOST_COLUMNS:
        columns = np.sort(columns[np.argsort(-uses[columns], kind="stable")[:_MOST_COLUMNS]])
    low, high, uses = low[columns], high[columns], uses[columns]
    # Roots tame the long tail of counts, intensities and histograms.
    take_roots = bool((low >= 0).all())
    if take_roots:
        low, high = np.sqrt(low), np.sqrt(high)
    blank, no_offsets = np.empty(0, np.float32), np.zeros(len(columns))

    if take_roots and uses.sum() <= _COUNTS_DENSITY * n * len(columns):
        rarity = 1 + np.log((1 + n) / (1 + uses))
        return Reduction(
            columns, take_roots, no_offsets, high.max(initial=0) / rarity, True, blank, blank
        )

    # Only columns without a zero are shifted, so that a sparse view stays sparse.
    offsets = np.where(uses == n, low / 2 + high / 2, 0.0)
    reach = np.maximum(
        np.maximum(high - offsets, offsets - low), np.finfo(float).smallest_subnormal
    )
    scaling = Reduction(columns, take_roots, offsets, reach, False, blank, blank)
    scaled = _scale(sample, scaling)
    mean, square = (_per_column(part.mean(axis=0)) for part in (scaled, scaled * scaled))
    spread = np.sqrt(np.maximum(square - mean**2, 1e-12))
    # Units may mean something (components, pixels) or nothing (metres beside grams). So a
    # column keeps the square root of its size relative to the others, within limits.
    log_size = np.log(reach) + np.log(spread)
    kept_size = np.exp(np.clip((log_size - np.median(log_size)) / 2, -1.2, 1.2))
    with np.errstate(over="ignore", under="ignore"):
        divisors = reach * (spread / kept_size)
    limits = np.finfo(float)
    return scaling._replace(divisors=np.clip(divisors, limits.smallest_subnormal, limits.max))


def _scale(block: Matrix, reduction: Reduction) -> Matrix:
    """Return the scaled float32 columns of a float64 block."""
    block = block[:, reduction.columns]
    is_sparse = sparse.issparse(block)
    values = block.data if is_sparse else block
    column = block.indices if is_sparse else slice(None)
    if reduction.take_roots:
        np.copysign(np.sqrt(np.abs(values)), values, out=values)
    with np.errstate(over="ignore"):
        values -= reduction.offsets[column]
        values /= reduction.divisors[column]
    np.clip(values, -_FARTHEST, _FARTHEST, out=values)
    if reduction.unit_rows:
        lengths = np.sqrt((block * block).sum(axis=1))
        lengths[lengths == 0] = 1
        values /= np.repeat(lengths, np.diff(block.indptr)) if is_sparse else lengths[:, None]
    return block.astype(np.float32)


def _principal_axes(
    rows: Matrix, mean: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the largest variances and their axes, without centring ``rows`` itself."""
    n, width = rows.shape
    if width <= _EXACT_WIDTH:
        gram = rows.T @ rows
        gram = (gram.toarray() if sparse.issparse(gram) else gram).astype(np.float64)
        variances, axes = np.linalg.eigh(gram / n - np.outer(mean, mean))
        return variances[::-1][:count], axes[:, ::-1][:, :count]

    def back(left: np.ndarray) -> np.ndarray:
        return rows.T @ left - np.outer(mean, left.sum(axis=0))

    # Subspace iteration (Halko, Martinsson and Tropp, 2011).
    left = rng.standard_normal((n, min(n, count + 16)), np.float32)
    for _ in range(5):
        right = back(left)
        left = linalg.qr(rows @ right - mean @ right, mode="economic", check_finite=False)[0]
    right = back(left).astype(np.float64)
    squares, turns = np.linalg.eigh(right.T @ right)
    squares, turns = squares[::-1][:count].clip(1e-30), turns[:, ::-1][:, :count]
    return squares / n, right @ (turns / np.sqrt(squares))


def _per_column(values: Matrix) -> np.ndarray:
    return np.ravel(values.toarray() if sparse.issparse(values) else values).astype(np.float64)
