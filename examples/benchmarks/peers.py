"""What a user would do without skhier: SciPy's linkages, Paris, Genie and Harmony."""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import linkage, maxdists
from scipy.spatial.distance import squareform
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import euclidean_distances
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import minmax_scale, normalize, scale
from suite import remember, taxonomy_field, taxonomy_views

from skhier import Dendrogram

LINKAGES = ("single", "complete", "average", "ward")


def scipy_trees(views, methods=LINKAGES):
    """SciPy's linkages of the concatenated views. Not for timing: distances come from BLAS."""
    distances = squareform(euclidean_distances(np.hstack(views).astype(float)), checks=False)
    return {method: linkage(distances, method) for method in methods}


def scale_view(view):
    """Unit rows for sparse counts, columns from 0 to 1 otherwise."""
    is_counts = view.min() >= 0 and np.mean(view != 0) < 0.1
    return normalize(view) if is_counts else minmax_scale(view.astype(float))


def scaled_ward(views):
    """Ward on scaled views, each with the same total variance."""
    scaled = [scale_view(view) for view in views]
    return scipy_trees([view / np.sqrt(view.var(axis=0).sum()) for view in scaled], ["ward"])[
        "ward"
    ]


def plain(views, seed):
    """No learning: scale, 64 components, unit rows, smooth over 10 neighbours, average linkage."""
    reduced = [
        PCA(min(64, *v.shape), random_state=seed).fit_transform(scale_view(v)) for v in views
    ]
    rows = normalize(np.hstack([normalize(view) for view in reduced]))
    graph = kneighbors_graph(rows, 10)
    step, smoothed = normalize(graph.maximum(graph.T), "l1"), rows
    for _ in range(20):
        smoothed = 0.1 * rows + 0.9 * (step @ smoothed)
    return cosine_average_linkage(smoothed)


def cosine_average_linkage(vectors):
    """SciPy's average linkage on 1 - cos."""
    rows = normalize(vectors.astype(float))
    return linkage(squareform(1 - rows @ rows.T, checks=False).clip(0), "average")


def prepare(views):
    """64 principal components of each view, after log-idf for counts and z-scores otherwise."""
    parts = []
    for view in views:
        values = view.data if sparse.issparse(view) else view
        if values.min() >= 0 and np.mean(values % 1 == 0) > 0.9:  # filled gaps are not whole
            view = TfidfTransformer().fit_transform(sparse.csr_array(view).log1p()).toarray()
        else:
            view = scale(densify(view).astype(float))
        part = PCA(min(64, *view.shape), random_state=0).fit_transform(view)
        parts.append(part / np.sqrt(part.var(axis=0).sum()))
    return parts


def densify(view):
    """The view as a NumPy array."""
    return view.toarray() if sparse.issparse(view) else view


def ward(views):
    """Ward's tree of the views side by side."""
    return Dendrogram.from_linkage(scipy_trees([densify(v) for v in views], ["ward"])["ward"])


def paris(parts):
    """scikit-network's Paris on the graph of 15 neighbours of unit rows."""
    from sknetwork.hierarchy import Paris, reorder_dendrogram

    graph = kneighbors_graph(normalize(np.hstack(parts)), 15)
    edges = (graph + graph.T).tocoo()  # built anew below, for the 32-bit indices that Paris needs
    merges = Paris(reorder=False).fit_predict(sparse.csr_matrix((edges.data, edges.coords)))
    merges[:, 2] = maxdists(np.nan_to_num(merges))  # its heights can be infinite, or inverted
    return Dendrogram(reorder_dendrogram(merges)[:, :2], np.arange(len(merges)))


def genie(parts):
    """genieclust's Genie on unit rows."""
    from genieclust import Genie

    children = Genie(n_clusters=1).fit(normalize(np.hstack(parts))).children_
    return Dendrogram(children, np.arange(len(children)))


@remember
def prepared_taxonomy(folder, name):
    """The prepared components of a taxonomy's views."""
    return prepare(taxonomy_views(folder, name))


def all_trees(views, parts):
    """The trees of raw Ward, and of Ward, Genie and Paris on the prepared ``parts``."""
    return ward(views), ward([normalize(np.hstack(parts))]), genie(parts), paris(parts)


@remember
def taxonomy_trees(folder, name):
    return all_trees(taxonomy_views(folder, name), prepared_taxonomy(folder, name))


@remember
def corrected_taxonomy(folder, name):
    """The prepared components as they are, with each batch centred, and after Harmony."""
    import pandas as pd
    from harmonypy import run_harmony

    parts, batch = prepared_taxonomy(folder, name), taxonomy_field(folder, name, "batch")
    centred = [part - pd.DataFrame(part).groupby(batch).transform("mean").values for part in parts]
    table = pd.DataFrame({"batch": batch.astype(str)})
    harmonised = [run_harmony(part, table, "batch", verbose=False, ncores=1) for part in parts]
    return parts, centred, [np.array(result.Z_corr) for result in harmonised]
