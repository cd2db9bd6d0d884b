"""Average linkage on the quadruplet kernel (4K-AL)."""

import numpy as np

from .._input.parameters import check_option
from .._tree.assemble import SortedMerges
from .base import ComparisonTreeEstimator
from .kernel import link_by_average, quadruplet_kernel
from .votes import Votes


class QuadrupletKernelAL(ComparisonTreeEstimator):
    r"""A tree from comparisons, by average linkage on the quadruplet kernel (4K-AL).

    Two objects are alike if, paired with any third, they win and lose against the same pairs [1]_.
    With :math:`C(ij, kl)` the net vote for "i and j are more alike than k and l", the tree is the
    average linkage of

    .. math:: K_{ij} = \sum_{r \ne i, j} \sum_{k < l} C(ir, kl) \, C(jr, kl).

    For m evenly spread comparisons of n objects, memory is O(m + n^2) and time
    O(m + m^2 / n^3 + n^2).

    Parameters
    ----------
    n_clusters : int or "auto", default=2
        The number of groups in ``labels_``, which does not change the tree. ``"auto"`` gives the
        most useful level, as ``Taxonomy(depth=1)`` does, and that may be one group.
    n_objects : int, optional
        The number of objects, at most 5,000. By default the largest index plus one, or the
        number of names. Give it if the last objects may appear in no row.
    kernel : {"self-pairs", "plain", "adds"}, default="self-pairs"
        ``"plain"`` is K, which is nearly empty unless comparisons abound. ``"adds"`` is S, each
        pair's wins minus its losses: the AddS baseline [2]_. ``"self-pairs"`` is ``K + 2 S``, which
        follows from taking every object to be most like itself, and suits few answers as well as
        many. Choose one of the others to compare with published results.
    repeats : {"majority", "count"}, default="majority"
        How repeats of a question count. With "majority" they cast one vote between them. With
        "count" each answer casts one, so that much-repeated questions weigh more.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    dendrogram_ : Dendrogram
        The tree, with the objects' names if ``X`` held names.
    children_, linkage_matrix_ : ndarray
        The tree as scikit-learn and SciPy write it.
    labels_ : ndarray of shape (n_objects,)
        The cut into ``n_clusters_`` groups.
    embedding_, object_names_, uncompared_, n_answers_, rater_weights_, rater_flags_
        What the answers say of the objects and the raters, as in :class:`QuadrupletAL`.
    merge_values_ : ndarray of shape (n_objects - 1,)
        The mean kernel across each merge. A height is the largest kernel entry minus this.

    References
    ----------
    .. [1] Ghoshdastidar, Perrot and von Luxburg, "Foundations of comparison-based hierarchical
       clustering", NeurIPS 2019. https://arxiv.org/abs/1811.00928
    .. [2] Mandal, Perrot and Ghoshdastidar, "A revenue function for comparison-based hierarchical
       clustering", TMLR 2023. https://arxiv.org/abs/2211.16459

    Examples
    --------
    >>> triplets = [["cat", "dog", "car"], ["dog", "cat", "bus"], ["bus", "car", "cat"]]
    >>> model = QuadrupletKernelAL().fit(triplets)
    >>> dict(zip(model.object_names_, model.labels_.tolist()))
    {'bus': 0, 'car': 0, 'cat': 1, 'dog': 1}
    """

    def __init__(
        self,
        n_clusters: int | str = 2,
        *,
        n_objects: int | None = None,
        kernel: str = "self-pairs",
        repeats: str = "majority",
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_objects = n_objects
        self.kernel = kernel
        self.repeats = repeats
        self.verbose = verbose

    def _link(self, votes: Votes, compared: np.ndarray) -> tuple[SortedMerges, None]:
        check_option("kernel", self.kernel, ["self-pairs", "plain", "adds"])
        if self.kernel == "adds":
            return link_by_average(votes.net_wins()), None
        similarity = quadruplet_kernel(votes, self.verbose)
        if self.kernel == "self-pairs":
            similarity += 2 * votes.net_wins()
        return link_by_average(similarity), None
