"""Quadruplet average linkage (4-AL)."""

from typing import Any

import numpy as np

from .._input.labels import check_labels
from .._input.parameters import check_option
from .._tree.assemble import SortedMerges
from .base import ComparisonTreeEstimator
from .cluster_votes import link_by_votes
from .initial_tree import initial_tree, link_from_initial
from .merge_heights import measure_merges
from .votes import Votes


class QuadrupletAL(ComparisonTreeEstimator):
    r"""A tree from comparisons, by quadruplet average linkage (4-AL).

    Quadruplet average linkage [1]_ repeatedly merges the two clusters whose pairs of objects win
    their comparisons most often. With :math:`C(ij, kl)` the net vote for "i and j are more alike
    than k and l", the linkage of two of the K current clusters is

    .. math::

        W(G_p, G_q) = \frac{1}{K (K - 1)} \sum_{r \ne s} \operatorname{mean}
        \{C(ij, kl) : i \in G_p, j \in G_q, k \in G_r, l \in G_s\}.

    For m comparisons of n objects, memory is O(m + n^2) and time about O(m log n + n^3).

    Parameters
    ----------
    n_clusters : int or "auto", default=2
        The number of groups in ``labels_``, which does not change the tree. ``"auto"`` gives the
        most useful level, as ``Taxonomy(depth=1)`` does, and that may be one group.
    n_objects : int, optional
        The number of objects, at most 5,000. By default the largest index plus one, or the
        number of names. Give it if the last objects may appear in no row.
    init : "auto", "singletons" or array-like of shape (n_objects,), default="auto"
        The initial clusters. ``"auto"`` finds them, and the tree inside each, from all the answers
        at once, which is far better when the evidence is weak. ``"singletons"`` is the published
        method. A partition has one label per object (a dict or Series is matched by name): its
        groups are each built by 4-AL, and then joined.
    repeats : {"majority", "count"}, default="majority"
        How repeats of a question count. With "majority" they cast one vote between them. With
        "count" each answer casts one, so that much-repeated questions weigh more.
    verbose : bool, default=False
        Show a progress bar for each stage.

    Attributes
    ----------
    dendrogram_ : Dendrogram
        The tree, with the objects' names if ``X`` held names.
    children_, linkage_matrix_ : ndarray
        The tree as scikit-learn and SciPy write it.
    labels_ : ndarray of shape (n_objects,)
        The cut into ``n_clusters_`` groups.
    embedding_ : ndarray of shape (n_objects, 10)
        An ordinal embedding: points whose Euclidean distances explain the answers, along their
        principal axes, so that the first two columns are a map. It predicts new answers better
        than the tree does. Objects in no answer lie at 0.
    object_names_ : tuple of str or None
        The name of each entry of ``labels_``: sorted, or in the order of the categories that the
        columns of ``X`` share.
    uncompared_ : ndarray
        The objects that appear in no row. Their place in the tree is arbitrary.
    n_answers_ : ndarray of shape (n_objects,)
        The number of answers about each object, without ties and those of weight 0.
    rater_weights_ : dict
        How much each rater's votes count, from 0 to 1. It is empty without ``raters``.
    rater_flags_ : dict
        For each careless rater, the reason: "random", "backwards" or "same button".
    merge_values_ : ndarray of shape (n_objects - 1,)
        The linkage of each merge, which is not monotone. The tree's heights are not these: a
        height estimates the chance that a pair across the merge loses a comparison.

    References
    ----------
    .. [1] Ghoshdastidar, Perrot and von Luxburg, "Foundations of comparison-based hierarchical
       clustering", NeurIPS 2019. https://arxiv.org/abs/1811.00928

    Examples
    --------
    >>> triplets = [["cat", "dog", "car"], ["dog", "cat", "bus"], ["bus", "car", "cat"]]
    >>> model = QuadrupletAL().fit(triplets)
    >>> dict(zip(model.object_names_, model.labels_.tolist()))
    {'bus': 0, 'car': 0, 'cat': 1, 'dog': 1}
    """

    def __init__(
        self,
        n_clusters: int | str = 2,
        *,
        n_objects: int | None = None,
        init: Any = "auto",
        repeats: str = "majority",
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_objects = n_objects
        self.init = init
        self.repeats = repeats
        self.verbose = verbose

    def _link(self, votes: Votes, compared: np.ndarray) -> tuple[SortedMerges, np.ndarray | None]:
        points = None
        if not isinstance(self.init, str):
            groups = check_labels(self.init, len(compared), self.object_names_, "init")
            children, values = link_by_votes(votes, groups[compared], self.verbose)
        elif self.init == "singletons":
            children, values = link_by_votes(votes, np.arange(votes.n_objects), self.verbose)
        else:
            check_option("init, unless it is a partition,", self.init, ["auto", "singletons"])
            initial, points = initial_tree(votes, self.verbose)
            children, values = link_from_initial(initial, votes, self.verbose)
        return SortedMerges(children, measure_merges(children, votes), values), points
