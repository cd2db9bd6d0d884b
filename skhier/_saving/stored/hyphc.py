"""Upgrade a HypHC of format 1 or 2, so that it places rows as it did."""

from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np


class ColumnScaling(NamedTuple):
    """A view's scores were ``x[columns] / peaks * gains - offsets``, times any directions."""

    columns: np.ndarray
    peaks: np.ndarray
    gains: np.ndarray
    offsets: np.ndarray
    directions: np.ndarray | None


def gather_scores(state: dict[str, Any]) -> None:
    """Express the scalings as those of a reducer."""
    from scipy import sparse

    from ..._reduction import ViewReducer
    from ..._reduction.components import Reduction
    from ..._reduction.scaling import ViewScaling

    state["_scores_"], scalings = None, state.pop("_scalings_")
    if not scalings:  # the similarities were precomputed
        return
    reducer, gains = ViewReducer(), []
    reducer.reductions_, reducer.batch_model_ = [], None
    for columns, peaks, factors, offsets, directions in scalings:
        early = offsets * (abs(offsets) > 100)  # taken off before the rounding to float32
        scaling = ViewScaling(columns, False, early / factors * peaks, peaks / factors, False)
        basis = sparse.eye_array(len(columns), format="csr") if directions is None else directions
        mean = offsets - early
        reducer.reductions_.append(Reduction(scaling, mean @ basis, basis, mean))
        gains.append(np.full(basis.shape[1], max(basis.shape[1], 1) ** -0.5, np.float32))
    if directions is not None:  # the views' projections were added, and now lie side by side
        state["_vectors_"] = np.tile(state["_vectors_"], len(gains)) / len(gains) ** 0.5
    state["_scores_"] = resolve_name("skhier._hyphc.cosines.StandardScores")(reducer, gains, 0.0)
