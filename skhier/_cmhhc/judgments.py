"""Join features and similarity judgments: one embedding explains both, and the tree follows it."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import optimize

from .._input.judgments import check_comparisons, check_range
from .._reduction import principal_axes
from .._reduction.ordinal import DIMENSIONS, Questions, ordinal_loss

# Prior deviations of the linear map's entries, and of a judged row's own offsets. Higher values
# follow few judgments further, and also their noise.
_MAP_DEVIATION, _OFFSET_DEVIATION = 0.8, 0.45
# Steps of L-BFGS. More matter only with hundreds of judgments for each row.
_MOST_STEPS = 100


def locate_judgments(
    comparisons: Any, row_names: Sequence[str] | None, n_rows: int
) -> np.ndarray | None:
    """Return (m, 4) row numbers, of which the first two are the closer pair, or None for None.

    A name that is no row's is an error, unless the table declares it in categorical columns. Then
    the rows are a subset, as in cross-validation, and the judgments about others are left out.
    """
    if comparisons is None:
        return None
    try:
        quadruplets, _, names = check_comparisons(comparisons)
        if names is None:
            check_range(quadruplets, n_rows, f"there are {n_rows} rows to fit")
    except (TypeError, ValueError) as error:
        raise type(error)(re.sub(r"\bX\b", "comparisons", str(error))) from None
    if names is None:
        return quadruplets
    if row_names is None:
        raise ValueError("comparisons holds names, but the rows of X have none. Pass indices.")
    counts, row_of = Counter(row_names), {name: row for row, name in enumerate(row_names)}
    if shared := [name for name in names if counts[name] > 1]:
        raise ValueError(f"comparisons holds {shared[0]!r}, which names several rows of X.")
    rows = np.array([row_of.get(name, -1) for name in names])[quadruplets]
    inside = (rows >= 0).all(axis=1)
    declared = {str(dtype) for dtype in getattr(comparisons, "dtypes", ())} == {"category"}
    if not (inside.any() if declared else inside.all()):
        row, place = np.argwhere(rows < 0)[0]
        advice = (
            "No judgment is about the rows of X alone."
            if declared
            else "If X is a subset of the rows, as in cross-validation, pass a DataFrame of "
            "categorical columns, and judgments about other rows are left out."
        )
        name = names[quadruplets[row, place]]
        raise ValueError(f"Row {row} of comparisons holds {name!r}, which is no row of X. {advice}")
    return rows[inside]


def embed_judgments(vectors: np.ndarray, quadruplets: np.ndarray) -> np.ndarray:
    """Return points whose distances explain the judgments, with the vectors as their prior.

    Row i with vector v gets the point (s v, v A + r_i). The map A carries the judgments over to
    all rows, and the offset r_i, which only judged rows have, holds what the features miss.
    log(s^2), A and r have Gaussian priors, and take their most probable values under
    ``ordinal_loss``. A step is linear in the judgments.
    """
    centred = vectors - vectors.mean(axis=0)
    centred /= max(np.linalg.norm(centred) / len(centred) ** 0.5, 1e-6)
    judged, places = np.unique(quadruplets.ravel(), return_inverse=True)
    features, width = centred[judged].astype(np.float64), centred.shape[1]
    keys, pairs = np.unique(np.sort(places.reshape(-1, 2)) @ [len(judged), 1], return_inverse=True)
    first, second = np.divmod(keys, len(judged))
    questions = Questions(
        np.column_stack([first, second]), pairs[::2], pairs[1::2], np.ones(len(quadruplets))
    )
    feature_distances = sum((column[first] - column[second]) ** 2 for column in features.T)

    def unpack(flat: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        rows = flat[1:].reshape(-1, DIMENSIONS)
        return np.exp(flat[0]), _MAP_DEVIATION * rows[:width], _OFFSET_DEVIATION * rows[width:]

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weight, mapping, offsets = unpack(flat)
        floors = 1 + weight * feature_distances
        loss, by_row, by_pair = ordinal_loss(features @ mapping + offsets, floors, questions)
        by_axis = np.vstack([_MAP_DEVIATION * (features.T @ by_row), _OFFSET_DEVIATION * by_row])
        gradient = np.append(weight * (by_pair @ feature_distances), by_axis)
        return loss + flat @ flat / 2, gradient + flat

    # All zeros is a saddle point, so the map starts at the principal axes, and the offsets off 0.
    start = np.random.default_rng(0).normal(0, 0.01, (width + len(judged), DIMENSIONS))
    axes = principal_axes(centred, np.zeros(width), DIMENSIONS)[1]
    start[:width, : axes.shape[1]] = axes
    options = {"maxiter": _MOST_STEPS}
    found = optimize.minimize(
        loss_and_gradient, np.append(0, start), jac=True, method="L-BFGS-B", options=options
    )
    weight, mapping, offsets = unpack(found.x)
    added = centred @ mapping.astype(np.float32)
    added[judged] += offsets
    return np.hstack([np.float32(weight**0.5) * centred, added])
