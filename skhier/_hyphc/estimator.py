"""Hyperbolic hierarchical clustering."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils import Tags

from .._base.feature_estimator import FeatureTreeEstimator
from .._disk.decode import decode
from .._disk.layout import lay_out
from .._disk.similarity import Cosine, Similarity
from .._input.parameters import Seed, check_integer, check_option, check_real, make_generator
from .._input.views import Views
from .._neighbors import nearest_neighbors
from .._tree.assemble import sort_merges
from .._tree.support import view_support
from .cosines import fit_scores
from .precomputed import check_similarity_shape, read_similarities
from .start import starting_tree

_DEFAULT_STEPS = {"tree": 200, "random": 2000}
_LARGEST_BATCH = 2**20  # more triplets a step are refused, as they could exhaust the memory


class HypHC(FeatureTreeEstimator):
    """A tree of low Dasgupta cost, by gradient descent on points in the Poincare disk.

    The method of Chami, Gu, Chatziafratis and Re (2020, https://arxiv.org/abs/2010.00402).
    Dasgupta's cost is the sum over pairs of rows of their similarity w times the number of leaves
    under their lowest common ancestor. In the disk, that ancestor is the point nearest to the
    origin on the pair's geodesic, at depth h. The loss for the three pairs of a triplet is
    ``sum(w * (1 - softmax(h / tau_c)))``.

    By default training starts from a good tree, and a change is kept only where it lowers the
    true cost. A fit takes O(n d log n) time for features, O(n^2) for a dense matrix of
    similarities and O(nnz log n) for a sparse graph.

    Parameters
    ----------
    n_clusters : int or "auto", default=2
        The number of groups in ``labels_``, which does not change the tree. ``"auto"`` gives the
        most useful level, as ``Taxonomy(depth=1)`` does, and that may be one group.
    affinity : {"cosine", "precomputed"}, default="cosine"
        ``"cosine"`` standardises every column of every view and uses w = (1 + cos) / 2. Views
        that are both wide and long are first projected on 128 principal components each.
        ``"precomputed"`` is for a similarity of your own, or a graph. ``fit`` then takes a dense
        or sparse square matrix of similarities, not distances, and ``predict`` takes one with a
        row per new object and a column per training row.
    init : {"tree", "random"}, default="tree"
        ``"tree"`` starts from top-down splits or average linkage, and alternates training with
        local moves. Choose ``"random"`` to run the published method, which is slower and suits
        up to a few thousand rows.
    tau_c : float, default=0.1
        The temperature of the softmax over depths. A lower one follows the true cost more
        closely, but fewer triplets give a gradient. Raise it if the loss does not fall.
    n_steps : int, optional
        Steps of Riemannian Adam: by default 200 from a tree and 2,000 from random points. From a
        tree, 0 leaves only the local moves, which is quicker and nearly as good.
    batch_size : int, default=4096
        Triplets per step. More give steadier and slower steps. With ``init="random"``, raise it
        with the number of rows, so that each row is drawn often.
    learning_rate : float, default=5e-3
        The length of a step. Lower it if the loss jumps about, and raise it if it falls slowly.
        It matters mainly with ``init="random"``.
    view_sizes : sequence of int, optional
        Cuts one matrix into views of these widths, for when an earlier step has joined them.
        That changes ``dendrogram_.view_support`` and lets a row lack a view.
    device : str, default="auto"
        Where the disk is trained: ``"cpu"``, ``"cuda"`` or ``"cuda:N"``. ``"auto"`` takes a GPU
        if there is one.
    random_state : int, Generator or RandomState, optional
        Seeds the starting tree and the triplets. Pass an int to get the same tree again.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    dendrogram_ : Dendrogram
        Its heights are the mean dissimilarity across each merge, made strictly increasing.
    children_, linkage_matrix_ : ndarray
        The tree as scikit-learn and SciPy write it.
    merge_values_ : ndarray of shape (n_rows - 1,)
        The mean of 1 - cos across each merge, or of 1 - w with w rescaled to at most 1.
    labels_ : ndarray of shape (n_rows,)
        The cut into ``n_clusters_`` groups.
    n_leaves_, n_features_in_ : int
        The numbers of rows and columns seen in ``fit``.
    embedding_ : ndarray of shape (n_rows, 2)
        Points in the disk that decode to the groups of ``children_``.
    loss_curves_ : dict
        Under ``"disk"``, the loss of each step.

    See Also
    --------
    skhier.metrics.dasgupta_cost : The cost that this lowers.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> model = HypHC(n_clusters=3, n_steps=50, random_state=0).fit(X)
    >>> model.embedding_.shape
    (150, 2)
    >>> model.predict([[5.0, 3.5, 1.4, 0.25]])
    array([0])
    """

    _fills_absent = True

    def __init__(
        self,
        n_clusters: int | str = 2,
        *,
        affinity: str = "cosine",
        init: str = "tree",
        tau_c: float = 0.1,
        n_steps: int | None = None,
        batch_size: int = 4096,
        learning_rate: float = 5e-3,
        view_sizes: Sequence[int] | None = None,
        device: str = "auto",
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.affinity = affinity
        self.init = init
        self.tau_c = tau_c
        self.n_steps = n_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.view_sizes = view_sizes
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def _check_shape(self, views: Views) -> None:
        if self.affinity == "precomputed":
            check_similarity_shape(views)

    def _fit(self, views: Views) -> None:
        self._check_parameters()
        rng = make_generator(self.random_state)
        similarity, scores = self._fit_similarity(views)
        self.embedding_, losses = self._embed(similarity, rng)
        self.loss_curves_ = {"disk": losses}
        children = decode(self.embedding_)
        merges = sort_merges(children, similarity.dissimilarities(children))
        if self._scores_ is None:
            self._set_tree(merges, views.row_names)
        else:
            support = view_support(
                merges.children, map(self._scores_.vectors, zip(scores)), views.mask
            )
            self._set_tree(merges, views.row_names, views.view_names, support)

    def _check_parameters(self) -> None:
        from .._device import resolve_device

        check_option("affinity", self.affinity, ("cosine", "precomputed"))
        check_option("init", self.init, tuple(_DEFAULT_STEPS))
        check_real("tau_c", self.tau_c, 0, ends="()")
        if self.n_steps is not None:
            check_integer("n_steps", self.n_steps, 0)
        check_integer("batch_size", self.batch_size, 1, _LARGEST_BATCH)
        check_real("learning_rate", self.learning_rate, 0, ends="()")
        resolve_device(self.device)

    @property
    def _removes_batches(self) -> bool:  # type: ignore[override]
        return self.affinity != "precomputed"

    def _fit_similarity(self, views: Views) -> tuple[Similarity, list[np.ndarray]]:
        self._scores_, self._vectors_ = None, None
        if self.affinity == "precomputed":
            return read_similarities(views), []
        self._scores_, scores = fit_scores(views, self.verbose)
        self._scores_.reducer.warn_if_confounded(stacklevel=5)
        self._vectors_ = self._scores_.vectors(scores)
        return Cosine(self._vectors_), scores

    def _embed(
        self, similarity: Similarity, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the trained points in the disk, and the loss of each step."""
        from .._device import resolve_device, torch_defaults
        from .._disk.torch.rounds import DiskSettings, train_from_random, train_from_tree

        n_steps = _DEFAULT_STEPS[self.init] if self.n_steps is None else self.n_steps
        settings = DiskSettings(self.tau_c, n_steps, self.batch_size, self.learning_rate)
        training = settings, rng, resolve_device(self.device), self.verbose
        with torch_defaults():
            if self.init == "random":
                return train_from_random(similarity, *training)
            start = starting_tree(similarity, rng)
            children, losses = train_from_tree(similarity, start, *training)
            return lay_out(children), losses

    def _nearest_leaves(self, views: Views) -> np.ndarray:
        if (standard := self._scores_) is None:
            return np.asarray(views.arrays[0].argmax(axis=1), np.intp).ravel()
        queries = standard.vectors(standard.scores(standard.reducer.transform(views)))
        rng = make_generator(0)  # the same answer on every call, also where search is approximate
        return nearest_neighbors(self._vectors_, 1, queries=queries, rng=rng)[0][:, 0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.affinity == "precomputed"
        return tags
