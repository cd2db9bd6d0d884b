"""What the views have in common, judged on rows that the estimate did not see."""

from typing import NamedTuple

import numpy as np

_N_FOLDS = 4
# The most shared axes. More reach finer shared classes, and let in more chance correlations.
_N_AXES = 32
# Leading components that CCA sees, of all views together and of each. Its time is cubic in them.
_MOST_COLUMNS, _WIDEST = 768, 129
# Ridges, against the mean variance. Higher ones overfit less and miss more of the faint axes.
_AXIS_RIDGE, _PREDICTION_RIDGE = 0.2, 10.0
# A view counts in full once the others predict this share of its variance. Higher discounts more.
_FULL_CREDIT = 0.08
# Held-out correlations up to this many standard errors are put down to chance.
_CHANCE = 3.0
# A view with less weight than this is left out altogether.
LEAST_WEIGHT = 0.02
# Of views that share nothing, each cuts across the groups of the clearest. It needs this share of
# that one's clarity.
_RIVAL_CLARITY = 0.7
# Each axis is scaled by this power of its correlation. Higher leaves only the best-shared axes.
_EMPHASIS = 0.75


class Agreement(NamedTuple):
    """Linear maps between the views, over the leading columns of their components."""

    means: np.ndarray  # (n_views, width)
    axes: np.ndarray  # (n_views, width, n_axes), each scaled by how well the views agree on it
    predictors: np.ndarray  # (n_views, n_views * width, width), a view from all the others
    weights: np.ndarray  # (n_views,), at most 1
    strength: float  # the typical correlation on the shared axes, or 0 if there are none


def measure_agreement(
    components: np.ndarray,
    present: np.ndarray,
    weights: np.ndarray | None,
    clarity: np.ndarray | None = None,
) -> Agreement:
    """Find the axes on which the views agree, and weigh the views unless ``weights`` does.

    The axes are those of ridge multi-set CCA (Kettenring, 1971,
    https://doi.org/10.1093/biomet/58.3.433): they maximise the summed correlation between the
    views, in O(n d^2 + d^3) for d columns in all. ``present`` has shape (n_views, n), and
    ``clarity`` weighs views that share nothing. A view without any is left out.
    """
    n_views, n, width = components.shape
    width = min(width, _WIDEST, max(8, _MOST_COLUMNS // n_views))
    leading = components[:, :, :width]
    means = leading.sum(axis=1) / np.maximum(present.sum(axis=1, keepdims=True), 1)
    centred = (leading - means[:, None]) * present[:, :, None]
    joined = centred.transpose(1, 0, 2).reshape(n, -1)
    folds = np.array_split(np.random.default_rng(0).permutation(n), _N_FOLDS)
    grams = np.array([joined[fold].T @ joined[fold] for fold in folds], np.float64)
    spans = [slice(view * width, (view + 1) * width) for view in range(n_views)]

    if weights is None:
        clarity = np.ones(n_views) if clarity is None else clarity
        grams *= np.outer(*[np.repeat(clarity > 0, width)] * 2)
        weights = _credit_views(_predictable_shares(grams, spans, n), clarity)
    heeded = np.repeat(weights > 0, width)
    grams *= np.outer(heeded, heeded)
    correlations = np.mean(
        [_correlations(_canonical_axes(grams.sum(axis=0) - g, spans), g, spans) for g in grams], 0
    ).clip(0)
    gram = grams.sum(axis=0)
    axes = _canonical_axes(gram, spans)
    beyond_chance = (correlations - _CHANCE / np.sqrt(n)).clip(0)
    axes *= correlations**_EMPHASIS / np.sqrt(_along(axes, gram, axes) / n + 1e-12)
    return Agreement(
        means.astype(np.float32),
        axes.reshape(n_views, width, -1).astype(np.float32),
        np.array([_predictor(gram, span, n) for span in spans], np.float32),
        weights,
        float(beyond_chance**2 @ correlations / (beyond_chance @ beyond_chance + 1e-3)),
    )


def fill_missing(components: np.ndarray, present: np.ndarray, agreement: Agreement) -> None:
    """Write, in place of each missing view, what the row's other views predict of it."""
    width = agreement.means.shape[1]
    rows = np.flatnonzero(~present.all(axis=0))
    centred = (components[:, rows, :width] - agreement.means[:, None]) * present[:, rows, None]
    joined = np.hstack(list(centred))
    for view, predictor in enumerate(agreement.predictors):
        lacking = ~present[view, rows]
        components[view, rows[lacking], :width] = (
            agreement.means[view] + joined[lacking] @ predictor
        )


def predictable_parts(
    components: np.ndarray, present: np.ndarray, agreement: Agreement
) -> np.ndarray:
    """Return (n_views, width): the share of each column's variance that the other views predict."""
    width = agreement.means.shape[1]
    centred = (components[:, :, :width] - agreement.means[:, None]) * present[:, :, None]
    errors = (centred - np.hstack(list(centred)) @ agreement.predictors) * present[:, :, None]
    return 1 - (np.square(errors).sum(axis=1) + 1e-9) / (np.square(centred).sum(axis=1) + 1e-9)


def _canonical_axes(gram: np.ndarray, spans: list[slice]) -> np.ndarray:
    """Whiten each view, with a ridge, and take the leading axes of what lies between them."""
    whitening, between = np.zeros_like(gram), gram.copy()
    for span in spans:
        block = gram[span, span]
        ridge = _AXIS_RIDGE * block.trace() / max(np.count_nonzero(block.diagonal()), 1) + 1e-6
        whitening[span, span] = np.linalg.inv(
            np.linalg.cholesky(block + ridge * np.eye(len(block)))
        )
        between[span, span] = 0
    eigenvectors = np.linalg.eigh(whitening @ between @ whitening.T)[1]
    return whitening.T @ eigenvectors[:, ::-1][:, :_N_AXES]


def _correlations(axes: np.ndarray, gram: np.ndarray, spans: list[slice]) -> np.ndarray:
    """The mean correlation between two views along each axis."""
    own = sum(_along(axes[span], gram[span, span], axes[span]) for span in spans)
    n_heeded = sum(gram[span, span].any() for span in spans)
    return (_along(axes, gram, axes) - own) / (max(n_heeded - 1, 1) * own + 1e-12)


def _predictor(gram: np.ndarray, span: slice, n: int) -> np.ndarray:
    """Ridge regression of one view on the others."""
    others = np.ones(len(gram), bool)
    others[span] = False
    inputs = gram[np.ix_(others, others)]
    ridge = _PREDICTION_RIDGE * inputs.trace() / n + 1e-6
    coefficients = np.zeros_like(gram[:, span])
    coefficients[others] = np.linalg.solve(inputs + ridge * np.eye(len(inputs)), gram[others, span])
    return coefficients


def _predictable_shares(grams: np.ndarray, spans: list[slice], n: int) -> np.ndarray:
    """The share of each view's variance that the others predict, less what chance gives."""
    total, shares = grams.sum(axis=0), []
    for span in spans:
        matched = predicted = 0.0
        for gram in grams:
            predictor = _predictor(total - gram, span, n)
            matched += (predictor * gram[:, span]).sum()
            predicted += _along(predictor, gram, predictor).sum()
        own = total[span, span]
        correlation = matched / np.sqrt(predicted * own.trace() + 1e-24)
        dimensions = (own.trace() ** 2 + 1e-12) / ((own**2).sum() + 1e-12)
        shares.append(max(correlation - _CHANCE / np.sqrt(n * dimensions), 0) ** 2)
    return np.array(shares)


def _credit_views(shares: np.ndarray, clarity: np.ndarray) -> np.ndarray:
    credit = np.minimum(shares / _FULL_CREDIT, 1)
    if credit.max() < LEAST_WEIGHT:  # with nothing shared, only their own groups tell from noise
        credit = clarity**2 * (clarity > _RIVAL_CLARITY * clarity.max())
    weights = credit / credit.max()
    return np.where(weights < LEAST_WEIGHT, 0.0, weights)


def _along(left: np.ndarray, gram: np.ndarray, right: np.ndarray) -> np.ndarray:
    return (left * (gram @ right)).sum(axis=0)
