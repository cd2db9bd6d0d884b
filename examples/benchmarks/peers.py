"""What a user would do without skhier: SciPy's linkages, raw or after simple scaling."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from sklearn.decomposition import PCA
from sklearn.metrics import euclidean_distances
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import minmax_scale, normalize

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
