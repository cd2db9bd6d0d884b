"""Principal components of one scaled view, and the form in which the stages pass them on."""

from typing import Any, NamedTuple

import numpy as np

from .._input.matrices import Matrix
from .axes import principal_axes
from .scaling import ViewScaling, fit_scaling, scale_rows

# Each component is divided by this power of its deviation, so that the first few do not rule the
# alignment. 0 keeps their variances, and 1 makes noise as loud as signal.
WHITENING = 0.3


class Reduction(NamedTuple):
    """The map from one view's rows to their components."""

    scaling: ViewScaling
    centre: np.ndarray  # in component space
    basis: np.ndarray  # (columns, components): orthogonal axes, partly whitened
    mean: np.ndarray | None = None  # of the scaled columns
    variances: np.ndarray | None = None  # along the axes, before whitening

    def project(self, block: Matrix) -> np.ndarray:
        """Return the partly whitened components of float64 rows. Their variances sum to 1."""
        return scale_rows(block, self.scaling) @ self.basis - self.centre

    def plain_gains(self) -> np.ndarray:
        """Return the factors from ``coordinates`` to plain components of the scaled columns."""
        return 1 / (np.linalg.norm(self.basis, axis=0) * np.float32(self.basis.shape[1] ** 0.5))

    def without(self, absent: np.ndarray | None) -> "Reduction":
        """Return the reduction for rows that lack the marked columns of the view.

        Those are predicted from the others, as in probabilistic PCA (Tipping and Bishop, 1999,
        https://doi.org/10.1111/1467-9868.00196). A row's total and length are taken to fall with
        the share of the mean that is absent.
        """
        if absent is None or self.mean is None or (has := ~absent[self.scaling.columns]).all():
            return self
        share = float((abs(self.mean[has]).sum() + 1e-12) / (abs(self.mean).sum() + 1e-12))
        kept = {k: v[has] for k, v in self.scaling._asdict().items() if isinstance(v, np.ndarray)}
        scaling = self.scaling._replace(library_size=self.scaling.library_size * share, **kept)
        basis = self.basis[np.flatnonzero(has)]
        if self.variances is not None:
            gains = np.linalg.norm(self.basis, axis=0)
            axes, noise, identity = basis / gains, self.variances[-1], np.eye(len(gains))
            overlap, signal = axes.T @ axes, self.variances - noise
            posterior = np.linalg.solve(
                signal[:, None] * overlap + noise * identity, np.diag(signal)
            )
            basis = axes @ ((identity + posterior @ (identity - overlap)) * gains).astype("f4")
        centre = self.mean[has] @ basis
        return Reduction(scaling, centre, basis * share**0.5 if scaling.unit_rows else basis)


def fit_reduction(sample: Matrix, kind: str, n_components: int) -> Reduction:
    """Learn a view's scaling and principal axes from a float64 sample of its rows."""
    scaling = fit_scaling(sample, kind)
    scaled = scale_rows(sample, scaling)
    mean = np.asarray(scaled.mean(axis=0, dtype=np.float64), np.float32)
    variances, axes = principal_axes(scaled, mean, n_components)
    gains = variances ** (-WHITENING / 2)
    gains /= np.sqrt(variances @ gains**2) if len(gains) else 1
    basis = np.ascontiguousarray(axes * gains, np.float32)
    return Reduction(scaling, mean @ basis, basis, mean, variances)


def coordinates(components: np.ndarray) -> np.ndarray:
    """Return the components as they were before the rows got length 1, up to one factor a view."""
    return components[..., 1:] / components[..., :1].clip(1e-4)


def unit(rows: Any) -> Any:
    """Return the rows of an array or a tensor with length 1. A zero row stays zero."""
    return rows / (rows * rows).sum(-1)[..., None].clip(min=1e-12) ** 0.5
