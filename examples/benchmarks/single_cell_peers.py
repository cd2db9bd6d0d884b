"""The field's own methods: muon's WNN and MOFA+ on views, Harmony on batches, UMAP on texts.

Each gives a tree by average linkage and five levels. Times are CPU seconds on one thread, from the
arrays to both, after a run on 300 rows has loaded the libraries.
"""

import contextlib
import io
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from harness import SEEDS, parse_arguments, write_table
from measures import (
    average_tree,
    leiden,
    leiden_of_graph,
    level_ami,
    load_field,
    load_taxonomy,
    peer_components,
    peer_scaling,
)
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from sklearn.cluster import HDBSCAN
from sklearn.metrics.pairwise import cosine_distances
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from suite import over_grid, purity, remember

from skhier import CMHHC, Taxonomy, Views

WITH_VIEWS = (
    *("bodenmiller_cytof", "cbmc_citeseq", "flow_gating"),
    *("patchseq_m1", "snare_cortex", "teaseq"),
)
WITH_BATCHES = (
    *("baron_pancreas", "citeseq_adt", "human_patchseq_ephys", "patchseq_m1", "pollen_glia"),
    *("snare_cortex", "anuran", "omniglot"),
)
WITH_TEXTS = (
    *("arxiv_abstracts", "google_products", "hwu64", "icd10cm", "trec_questions"),
    *("amazon", "clinc150", "newsgroups"),
)
MOFA_COLUMNS, MOFA_FACTORS = 1000, 20
CLUSTER_SIZES = (5, 10, 25, 60, 150)


def by_skhier(views, batch, seed):
    taxonomy = Taxonomy(CMHHC(random_state=seed)).fit(Views(views, batch=batch))
    return taxonomy.estimator_.dendrogram_, taxonomy.levels_


def by_components(views, batch, seed):
    components = peer_components(views, seed)
    return average_tree(components), leiden(components, seed)


def by_wnn(views, batch, seed):
    """WNN gives only a graph, so the tree is built on distances with each cell's view weights."""
    import anndata
    import muon
    import scanpy

    parts = {f"view{v}": peer_components([view], seed) for v, view in enumerate(views)}
    cells = muon.MuData({name: anndata.AnnData(part) for name, part in parts.items()})
    for view in cells.mod.values():
        scanpy.pp.neighbors(view, use_rep="X", random_state=seed)
    muon.pp.neighbors(cells, random_state=seed)
    distances = sum(
        cells.obs[f"{name}:mod_weight"].to_numpy() * cosine_distances(part)
        for name, part in parts.items()
    )
    tree = linkage(squareform(distances + distances.T, checks=False), "average")
    return tree, leiden_of_graph(cells.obsp["connectivities"], seed)


def by_mofa(views, batch, seed):
    from mofapy2.run.entry_point import entry_point

    scaled = [peer_scaling(view) for view in views]
    widest = [view[:, np.argsort(-view.var(axis=0))[:MOFA_COLUMNS]] for view in scaled]
    model = entry_point()
    model.set_data_options(scale_views=True, use_float32=True)
    model.set_data_matrix([[view] for view in widest], ["gaussian"] * len(views))
    model.set_model_options(factors=min(MOFA_FACTORS, sum(view.shape[1] for view in views) - 1))
    model.set_train_options(convergence_mode="fast", seed=seed + 1, quiet=True)
    model.build()
    model.run()
    factors = normalize(model.model.nodes["Z"].getExpectation())
    return average_tree(factors), leiden(factors, seed)


def by_harmony(views, batch, seed):
    from harmonypy import run_harmony

    table, options = pd.DataFrame({"batch": batch.astype(str)}), {"verbose": False, "ncores": 1}
    parts = (peer_components([view], seed) for view in views)
    results = (run_harmony(part, table, "batch", random_state=seed, **options) for part in parts)
    components = normalize(np.hstack([result.Z_corr for result in results]))
    return average_tree(components), leiden(components, seed)


def by_umap(views, batch, seed):
    """BERTopic's settings. The rows that HDBSCAN leaves out join their neighbours' cluster."""
    from umap import UMAP

    X = views[0] if len(views) == 1 and views[0].min() < 0 else peer_components(views, seed)
    points = UMAP(15, 5, "cosine", min_dist=0, random_state=seed).fit_transform(X)
    levels = [HDBSCAN(size, copy=True).fit_predict(points) for size in CLUSTER_SIZES]
    for labels in levels:
        if 0 < (is_out := labels < 0).sum() < len(labels):
            voters = KNeighborsClassifier().fit(points[~is_out], labels[~is_out])
            labels[is_out] = voters.predict(points[is_out])
    return linkage(points, "average"), np.column_stack(levels)


METHODS = {
    "skhier": by_skhier,
    "plain components": by_components,
    "WNN": by_wnn,
    "MOFA+": by_mofa,
    "Harmony": by_harmony,
    "UMAP, HDBSCAN": by_umap,
}
_loaded = set()


@remember
def measure(folder, has_batches, method, name, seed):
    """Return the level purity, the level AMI and the seconds."""
    views, truth = load_taxonomy(folder, name)
    batch = load_field(folder, name, "batch") if has_batches else None
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        if method not in _loaded:
            METHODS[method]([v[:300] for v in views], batch[:300] if has_batches else None, seed)
            _loaded.add(method)
        start = time.process_time()
        tree, levels = METHODS[method](views, batch, seed)
        seconds = time.process_time() - start
    return purity(truth, tree), level_ami(truth, levels), seconds


def compare(title, sets, peers, seeds, folder):
    methods = ("skhier", "plain components", *peers)
    runs = over_grid(partial(measure, folder, title == "batches"), methods, sets, seeds)
    means = np.reshape(list(runs.values()), (len(methods), len(sets), len(seeds), 3)).mean(axis=2)
    means = np.hstack([means, means.mean(axis=1, keepdims=True)]).transpose(1, 0, 2)
    cells = [["{:.1f} / {:.1f} / {:.1f}".format(*cell) for cell in row] for row in means]
    rows = [[name, *row] for name, row in zip((*sets, "**mean**"), cells, strict=True)]
    write_table(f"peers-{title}", ["set", *methods], rows)


if __name__ == "__main__":
    parts = {
        "views": partial(compare, "views", WITH_VIEWS, ("WNN", "MOFA+"), SEEDS[:1]),
        "batches": partial(compare, "batches", WITH_BATCHES, ("Harmony",), SEEDS),
        "texts": partial(compare, "texts", WITH_TEXTS, ("UMAP, HDBSCAN",), SEEDS[:1]),
    }
    arguments = parse_arguments(__doc__, parts)
    for part in arguments.only:
        parts[part](arguments.data)
