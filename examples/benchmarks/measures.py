"""The 27 real taxonomies, the measures of trees and of levels, and the two usual peers."""

import numpy as np
from harness import load_set
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize, scale

EARLIER = (
    *("amazon", "anuran", "citeseq_adt", "clinc150", "flow_gating", "hgdp", "newsgroups"),
    *("omniglot", "patchseq_m1", "rrna16s", "snare_cortex", "teaseq"),
)
LATER = (
    *("arxiv_abstracts", "avonet_birds", "baron_pancreas", "bodenmiller_cytof", "cbmc_citeseq"),
    *("cifar100", "google_products", "human_patchseq_ephys", "hwu64", "icd10cm", "pollen_glia"),
    *("sp500_returns", "thousand_genomes", "trec_questions", "zeisel_cortex"),
)
SETS = EARLIER + LATER
# Designs and constants are chosen on these. The others are only reported.
CHOOSING = (
    *("amazon", "citeseq_adt", "hgdp", "newsgroups", "omniglot", "teaseq", "arxiv_abstracts"),
    *("avonet_birds", "cifar100", "human_patchseq_ephys", "hwu64", "pollen_glia"),
    *("trec_questions", "zeisel_cortex"),
)
REPORTING = tuple(name for name in SETS if name not in CHOOSING)
N_ROWS = 3000


def load_field(folder, name, key):
    """One of a set's arrays with an entry for each row, such as ``levels`` or ``names``."""
    with np.load(folder / "taxonomies" / f"{name}.npz") as stored:
        return stored[key][:N_ROWS]


def load_taxonomy(folder, name):
    """A set's first rows: its views, with column means in place of NaN, and its true levels."""
    views = [view[:N_ROWS].astype(float) for view in load_set(folder / "taxonomies", name)[0]]
    for view in views:
        gaps = np.isnan(view)
        view[gaps] = np.nan_to_num(np.nanmean(view, axis=0))[gaps.nonzero()[1]]
    return views, load_field(folder, name, "levels")


def peer_scaling(view):
    """Counts take logarithms and tf-idf, unit rows stay, and all else gets standard scores."""
    if view.min() >= 0 and not (view % 1).any():
        return TfidfTransformer().fit_transform(np.log1p(view)).toarray()
    return view if np.allclose(np.linalg.norm(view, axis=1), 1, atol=0.01) else scale(view)


def peer_components(views, seed=0):
    """The peers' input: 64 principal components of each scaled view, in rows of length 1."""
    parts = []
    for view in map(peer_scaling, views):
        part = PCA(min(64, *view.shape), random_state=seed).fit_transform(view)
        parts.append(part / np.sqrt(part.var(axis=0).sum()))
    return normalize(np.hstack(parts))


def average_tree(components):
    """The strongest simple tree: average linkage by cosine."""
    return linkage(components, method="average", metric="cosine")


def leiden(components, seed=0):
    """Leiden's communities among 15 neighbours at five resolutions, which are not nested."""
    chosen = kneighbors_graph(components, 15)
    return leiden_of_graph(chosen + chosen.T, seed)


def leiden_of_graph(weights, seed=0):
    import igraph
    import leidenalg

    pairs = sparse.triu(sparse.csr_array(weights), format="coo")
    graph = igraph.Graph(weights.shape[0], np.column_stack(pairs.coords))
    partitions = [
        leidenalg.find_partition(
            graph,
            leidenalg.RBConfigurationVertexPartition,
            weights=pairs.data,
            resolution_parameter=resolution,
            seed=seed,
        )
        for resolution in (0.1, 0.3, 1, 3, 10)
    ]
    return np.array([partition.membership for partition in partitions]).T


def level_ami(truth, found):
    """The mean over the true levels of the AMI with the best found level, in percent."""
    scores = [[adjusted_mutual_info_score(a, b) for b in found.T] for a in truth.T]
    return 100 * np.max(scores, axis=1).mean()


def level_stability(first, second):
    """The mean over one run's levels of the best ARI with another's. One group scores 0."""
    scores = [[adjusted_rand_score(a, b) for b in second.T] for a in first.T]
    return np.mean(np.max(scores, axis=1) * (np.ptp(first, axis=0) > 0))
