"""``init="auto"``: build a whole tree from the comparisons, and let 4-AL join its top branches."""

from functools import partial

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform
from scipy.special import ndtri
from sklearn.metrics import silhouette_score

from .._progress import track
from .._tree.across import mean_across
from .._tree.assemble import balance_ties, sort_merges
from .._tree.convert import as_dendrogram
from .._tree.moves import regraft
from ..metrics._dasgupta import dasgupta_cost
from .cluster_votes import ClusterVotes
from .eigenvector_splits import split_by_eigenvectors
from .kernel import link_by_average
from .outliers import sink_outliers
from .points import embed_votes, smooth_distances
from .votes import Votes

# The numbers of top branches that 4-AL is offered in turn; with 2, the initial tree stands. Larger
# numbers let 4-AL decide more of the tree, on less evidence per merge.
_INITIAL_CLUSTERS = (8, 4, 2)
# Comparisons per pair from which a pair's own record is enough. A higher value also fits points to
# larger studies, which takes longer than the rest of the fit.
_PLENTY = 60
# More sweeps of local moves lower a tree's cost slightly, and each takes O(n^2) time.
_MOST_SWEEPS = 5
# Wins credited to each merge when they are ordered. With fewer, a few unlucky answers lift a small
# branch to the top; with more, merges are ordered by their size rather than by their record.
_BENEFIT_OF_DOUBT = 20
# Up to this many groups are kept whole if their silhouette is this many times that of two halves.
# A lower factor also cuts continua into groups, which then agree with fewer answers.
_MOST_PEERS, _CLEARER = 20, 1.3


def link_from_initial(
    initial: np.ndarray, votes: Votes, verbose: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return the children and 4-AL's linkage at each merge.

    The initial clusters are the initial tree's top branches, as many of them as 4-AL can join
    without agreeing with fewer answers.
    """
    to_match = votes.net_agreement(initial)
    clusters = ClusterVotes(votes)
    for nodes in track(initial, "linkage", verbose):
        if clusters.count in _INITIAL_CLUSTERS:
            joined = clusters.fork()
            while joined.count > 1:
                joined.merge_closest()
            if votes.net_agreement(joined.children) >= to_match:
                clusters = joined
        if clusters.count > 1:
            clusters.merge_nodes(nodes)
    return clusters.children, clusters.values


def initial_tree(votes: Votes, verbose: bool = False) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the children of the tree that agrees with the most answers, and any fitted points.

    A pair's win rate estimates its rank among all pairs, and the normal quantile of that undoes
    the ranking. When each pair has few comparisons, often against unrepresentative rivals, points
    fitted to the answers pool the evidence and give two more candidates. Dasgupta's cost does not
    choose between those, as it would only measure the fit to the points.
    """
    quantiles = ndtri((1 + squareform(votes.win_rates())) / 2)
    candidates = [cheapest_tree(squareform(quantiles - quantiles.min()), verbose)]
    together = None
    points = embed_votes(votes, verbose) if votes.matrix.nnz < _PLENTY * len(votes.ends) else None
    if points is not None:
        distances = smooth_distances(points)
        similarity = squareform(distances.max() - distances)
        if (groups := _find_peer_groups(points)) is None:
            candidates += _two_trees(similarity, verbose)
        else:
            together = groups[:, None] == groups
            np.fill_diagonal(together, False)
            candidates = _two_trees(similarity + together * distances.max() * len(groups), verbose)
    best = max(candidates, key=votes.net_agreement)
    lost, played = votes.losses_across(best)
    heights = lost / (played + _BENEFIT_OF_DOUBT)
    if together is not None:
        heights += mean_across(together.astype(np.float64), best) < 1 - 1e-9
    return sort_merges(best, heights).children, points


def _find_peer_groups(points: np.ndarray) -> np.ndarray | None:
    """Return each object's group, if several groups stand apart more clearly than any two halves.

    Among groups that are about equally far apart, a tree agrees with more answers if it ranks
    single objects by how central they are. So the groups must be found first, and kept whole.
    """
    distances, counts = (
        squareform(pdist(points)),
        np.arange(2, min(len(points) // 3, _MOST_PEERS) + 1),
    )
    if len(counts) < 2 or not distances.any():
        return None
    cuts = as_dendrogram(linkage(points, "ward")).cut(counts).T
    clarity = np.array([silhouette_score(distances, cut, metric="precomputed") for cut in cuts])
    return cuts[clarity.argmax()] if clarity.max() > _CLEARER * clarity[0] else None


def cheapest_tree(similarity: np.ndarray, verbose: bool = False) -> np.ndarray:
    """Return the children of the tree with the lower Dasgupta cost, its outliers put in place."""
    cheaper = min(_two_trees(similarity, verbose), key=partial(dasgupta_cost, similarity))
    return sink_outliers(cheaper, similarity)


def _two_trees(similarity: np.ndarray, verbose: bool) -> list[np.ndarray]:
    """Average linkage finds unequal groups and chains, and top-down splits weak, even groups."""
    builders = [lambda matrix: link_by_average(matrix).children, split_by_eigenvectors]
    return [
        _polish(build(similarity), similarity)
        for build in track(builders, "initial trees", verbose)
    ]


def _polish(children: np.ndarray, similarity: np.ndarray) -> np.ndarray:
    """Lower Dasgupta's cost by local moves, then order the merges by falling mean similarity."""
    children = regraft(children, similarity, np.ones(len(similarity)), _MOST_SWEEPS)
    dissimilarity = similarity.max() - mean_across(similarity, children)
    # Rounded, so that equal means are equal whatever the order of their sums.
    return sort_merges(*balance_ties(children, dissimilarity.round(9))).children
