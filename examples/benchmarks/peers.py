"""What a user would do about batches without skhier: centre each, or run Harmony."""

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale
from suite import remember, taxonomy_field, taxonomy_views


def prepare(views):
    """64 principal components of each view, after log-idf for counts and z-scores otherwise."""
    parts = []
    for view in views:
        values = view.data if sparse.issparse(view) else view
        if values.min() >= 0 and np.mean(values % 1 == 0) > 0.9:  # filled gaps are not whole
            view = TfidfTransformer().fit_transform(sparse.csr_array(view).log1p()).toarray()
        else:
            view = scale(view.toarray() if sparse.issparse(view) else view.astype(float))
        part = PCA(min(64, *view.shape), random_state=0).fit_transform(view)
        parts.append(part / np.sqrt(part.var(axis=0).sum()))
    return parts


@remember
def corrected_taxonomy(folder, name):
    """The prepared components as they are, with each batch centred, and after Harmony."""
    import pandas as pd
    from harmonypy import run_harmony

    parts, batch = prepare(taxonomy_views(folder, name)), taxonomy_field(folder, name, "batch")
    centred = [part - pd.DataFrame(part).groupby(batch).transform("mean").values for part in parts]
    table = pd.DataFrame({"batch": batch.astype(str)})
    harmonised = [run_harmony(part, table, "batch", verbose=False, ncores=1) for part in parts]
    return parts, centred, [np.array(result.Z_corr) for result in harmonised]
