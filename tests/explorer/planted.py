"""A taxonomy whose groups and map are known: a square of rows for each finest group."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import linkage

from skhier import Taxonomy, Views

FAMILIES = ["ants", "bees", "cats", "dogs", "eels", "figs"]


def squares(n_kinds=3, side=4, is_named=True):
    """Return the taxonomy, each row's point, and each row's family and kind."""
    rng = np.random.default_rng(0)
    kinds, cells = np.divmod(rng.permutation(6 * n_kinds * side**2), side**2)
    families, within = np.divmod(kinds, n_kinds)
    per_line = int(np.ceil(np.sqrt(n_kinds)))
    points = (
        np.column_stack(np.divmod(cells, side))
        + 1.6 * side * np.column_stack(np.divmod(within, per_line))
        + 2 * side * per_line * np.column_stack(np.divmod(families, 3))
    )
    levels = pd.DataFrame({"family": np.array(FAMILIES)[families]})
    levels["kind"] = levels["family"] + " " + within.astype(str)
    X = np.hstack([9 * np.eye(6)[families], 6 * np.eye(n_kinds)[within]])
    columns = [f"{name}_gene" for name in [*FAMILIES, *(f"k{kind}" for kind in range(n_kinds))]]
    levels.index = [f"cell-{row}" for row in range(len(X))]
    X = pd.DataFrame(X + rng.normal(size=X.shape), levels.index, columns)
    views = Views({"rna": X}, batch=np.where(cells % 2, "north", "south"))
    given = levels if is_named else np.column_stack([families, kinds])
    texts = [f"<i>specimen</i> {row} of the {name}" for row, name in enumerate(levels["family"])]
    texts = texts if is_named else None
    taxonomy = Taxonomy(linkage(X, "ward"), name_by="rna").fit(views, levels=given, texts=texts)
    return taxonomy, points, levels
