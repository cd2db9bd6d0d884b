"""The coordinates in which groups of compared objects are judged."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._input.judgments import check_comparisons, check_range
from .._input.pairing import follow_frame
from .._input.responses import number_raters
from .._input.views import Views, default_view_names, replace_views

_EMBEDDING_WEIGHT = 2.0  # its variance, where that of the objects' similarities is 1


def locate_objects(model: Any, X: Any, responses: Any = None, raters: Any = None) -> Views:
    """Return the objects' embedding beside their similarities. A model of format 2 has only these.

    An embedding alone widens tight groups, and shows gaps in a plain cloud of objects. The
    similarities alone are too noisy where each pair was asked about only a few times.
    """
    parts = {1.0: _similarities(model, X, responses, raters)}
    if hasattr(model, "embedding_"):
        parts[_EMBEDDING_WEIGHT] = model.embedding_
    points = np.hstack([p * np.sqrt(w / (p.var(axis=0).sum() or 1)) for w, p in parts.items()])
    views = Views([points], row_names=model.object_names_)
    return replace_views(views, kinds=dict.fromkeys(default_view_names(1), "none"))


def _similarities(model: Any, X: Any, responses: Any, raters: Any) -> np.ndarray:
    """Return each pair's wins minus its losses, over the root of its number of comparisons."""
    comparisons, n = check_comparisons(X, responses), model.n_leaves_
    rows, weights = comparisons.quadruplets, abs(comparisons.signs).astype(np.float64)
    if comparisons.names is None:
        check_range(rows, n, f"the tree has {n} leaves")
    else:
        leaves = pd.Index(model.object_names_ or ()).get_indexer(comparisons.names)
        if leaves.min() < 0:
            raise ValueError(f"X has {comparisons.names[leaves.argmin()]!r}, which the tree lacks.")
        rows = leaves[rows]
    if raters is not None:
        rater, ids = number_raters(follow_frame(X, raters, "raters"), len(rows), "raters")
        weights *= np.array([model.rater_weights_.get(name, 1.0) for name in ids])[rater]
    wins, losses = (
        sparse.coo_array((weights, pairs.T), (n, n)).toarray() for pairs in np.hsplit(rows, 2)
    )
    net, asked = wins - losses, wins + losses
    similarities = (net + net.T) / np.sqrt(asked + asked.T).clip(1)
    np.fill_diagonal(similarities, similarities.max(axis=1))  # an object is most like itself
    return similarities
