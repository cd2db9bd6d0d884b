"""Contrastive multi-view hyperbolic hierarchical clustering."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from .._base.caching import call_cached
from .._base.feature_estimator import FeatureTreeEstimator
from .._input.labels import read_known
from .._input.parameters import Seed, make_generator
from .._input.views import Views, presence_of, priors_of, row_keys
from .._neighbors import nearest_neighbors
from .._reduction import ViewReducer
from .._saving.stored.cmhhc import smooth_as_stored
from .._tree.support import view_support
from .distinct import DistinctRows
from .judgments import locate_judgments
from .parameters import ROUTES, check_limits, resolve_settings, warn_of_idle_settings
from .route import MOST_LEARNED_ROWS, Rows

_LOSSES = "reconstruction", "contrastive", "triplet", "disk"


class Reading(NamedTuple):
    """What a fit has read from its rows."""

    views: Views  # checked
    prints: np.ndarray
    components: np.ndarray | None = None
    vectors: np.ndarray | None = None


class CMHHC(ClassNamePrefixFeaturesOutMixin, TransformerMixin, FeatureTreeEstimator):
    """Contrastive multi-view hyperbolic hierarchical clustering.

    Each view is scaled and reduced to principal components. Encoders with a shared contrastive
    head align the views, and rows mined on the neighbour graph teach a metric. The fast route
    solves for that metric in closed form, and links the rows by their manifold similarity, in time
    and memory close to linear in the rows. The paper's route [1]_ trains autoencoders and a triplet
    loss, and decodes the tree from the Poincare disk.

    No setting is ignored in silence. One that the route does not read is an error, and one that
    needs several views, where there is only one, gets a warning.

    Parameters
    ----------
    n_clusters : int or "auto", default=2
        The number of groups in ``labels_``. It never changes the tree. "auto" takes the level that
        ``Taxonomy(depth=1)`` finds, which may be one group, and need not be a straight cut.
    method : {"auto", "fast", "paper"}, default="auto"
        "paper" is the published route with the published settings. It takes minutes where "fast"
        takes seconds, and gives less pure trees. "auto" is "fast", unless a setting is given that
        only the paper's route reads.
    tau : float, default=0.5
        The temperature of the contrastive loss. Lower it if the views share many fine classes.
    n_neighbors : int or "auto", default="auto"
        Neighbours per row in the graph on which rows are mined. Lower it for very small classes.
        "auto" is n / 10, kept from 2 to 10, and 50 on the paper's route.
    k_pos : int or "auto", default="auto"
        The size of the neighbourhood that holds a row's positives. The fast route builds the tree
        from each row's ``k_pos`` nearest. Lower it for many small classes, and raise it for a few
        large, noisy ones. "auto" is n / 10, kept from 3 to 15. The paper takes half the size of
        a class, for which "auto" takes n / 20.
    k_neg : int or "auto", default="auto"
        The size of the neighbourhood beyond which rows are negatives, among at most 5,000 mined
        rows. The fast route draws each row towards the prototypes of groups of about this size and
        smaller. "auto" is n / 3: lower it if even the broadest classes are small. The paper takes
        the size of a class, for which "auto" takes n / 10.
    scaling : str, sequence or dict, default="auto"
        What a view holds, for all views or for each. "counts" lose their library size and get
        logarithms and idf weights. "frequencies" get square roots and rows of length 1.
        "measurements" get their outliers compressed and their columns evened out. "none" keeps
        the values, which suits embeddings. Set it where ``scaling_`` shows a wrong guess.
    view_weights : "auto", sequence or dict, default="auto"
        What each view counts for; 0 leaves it out. "auto" discounts a view that the others can
        hardly predict, or whose rows form no clear groups. The paper weighs all views alike.
    fusion : three floats or "auto", default="auto"
        Fast route only. Weights, in the fused vector, of the aligned vectors, the linearly
        correlated axes and each view's own components; "auto" is (1, 1.5, 4). Lower the last if
        only what the views share matters, and raise it if fine classes show in one view alone.
    n_components : int or "auto", default="auto"
        The most principal components kept of each view. "auto" is 256, falling to 128 for many
        rows, and 1,024 on the paper's route. Lower it to save memory.
    hidden_sizes : sequence of int or "auto", default="auto"
        The hidden layers of each encoder. "auto" is (256,), and (256, 256) from 1,000
        ``align_steps`` on. The paper's are (500, 500, 2000), mirrored in the decoders.
    latent_size : int or "auto", default="auto"
        The width of each encoder's output: 64, or the paper's 512.
    head_sizes : sequence of int or "auto", default="auto"
        The layers of the contrastive head: (32,), or the paper's (512, 128). The last is the width
        of the aligned vectors, so raise it if the views share many more than 32 classes.
    metric_size : int or "auto", default="auto"
        The most columns in the learned vectors. "auto" is 256, falling to 48 for many rows, or the
        paper's 128. Fewer columns are faster and favour the coarse levels.
    noise : float or "auto", default="auto"
        The length of the noise added to each unit row in training. Raise it if the networks
        memorise a small set. "auto" is 35 / sqrt(n), kept from 0.3 to 1. The paper adds none.
    align_steps : int or "auto", default="auto"
        Steps on the contrastive loss. "auto" is n / 8, kept from 150 to 1,250. The paper's
        route takes 50 epochs.
    batch_size : int or "auto", default="auto"
        Rows per training step. "auto" is n / 10, kept from 128 to 256, or the paper's 256.
    learning_rate : float or "auto", default="auto"
        AdamW's peak rate before mining: 4e-3, or the paper's 5e-4. Lower it if a loss diverges.
    n_init : int, default=1
        Runs of the alignment, of which the lowest contrastive loss goes on. Raise it if trees
        differ much between seeds. The paper reports the best of 5.
    loss_weights : three floats or "auto", default="auto"
        Paper's route only, like all down to ``disk_learning_rate``. Weights of the reconstruction,
        contrastive and triplet losses; "auto" is (1, 1, 1), and 0 turns a loss off.
    pretrain_steps, finetune_steps : int or "auto", default="auto"
        Steps on the reconstruction loss alone, and on all three losses after mining. "auto" is 200
        and 50 epochs. The fast route takes none.
    finetune_learning_rate : float or "auto", default="auto"
        AdamW's peak rate in fine-tuning. "auto" is 5e-4.
    negatives : {"auto", "relaxed", "strict"}, default="auto"
        "relaxed", the paper's choice, takes rows that are among a row's ``k_neg`` nearest neither
        by distance nor on the manifold. "strict" takes those that are near by distance alone.
    margin : float or "auto", default="auto"
        The triplet loss's margin, as a squared distance between unit vectors. "auto" is 0.25.
    tau_c : float or "auto", default="auto"
        The temperature of the hyperbolic loss. "auto" is 0.1. Lower is nearer to Dasgupta's cost,
        and harder to optimise.
    disk_init : {"auto", "random", "tree"}, default="auto"
        "random" is the paper's way into the disk: a network learns the map from a random start.
        "tree" is the fast route's, which lays the finished tree out.
    disk_steps : int or "auto", default="auto"
        Steps that train the map into the disk, on 2,048 triplets each. "auto" is 2,200.
    disk_learning_rate : float or "auto", default="auto"
        The rate of those steps. "auto" is 1e-3.
    view_sizes : sequence of int, optional
        Cuts a single matrix into views of these widths.
    memory : str or joblib.Memory, optional
        Caches the components, the alignment, the metric and the neighbours of ``score``. Set it
        for a search over ``k_pos`` or ``k_neg``.
    n_jobs : int, optional
        The number of joblib workers for the ``n_init`` runs.
    device : str, default="auto"
        "cpu", "cuda" or "cuda:N". "auto" takes a GPU if there is one.
    random_state : int, RandomState or Generator, optional
        The same seed, device and thread count give the same tree.
    verbose : bool, default=False
        Show a progress bar for each stage that trains or reads blocks.

    Attributes
    ----------
    method_ : str
        The route that ran: "fast" or "paper".
    dendrogram_ : Dendrogram
        The tree.
    children_ : ndarray of shape (n - 1, 2)
        The two nodes that each merge joins.
    linkage_matrix_ : ndarray of shape (n - 1, 4)
        The tree in SciPy's format.
    labels_ : ndarray of shape (n,)
        Each row's group in the cut into ``n_clusters_`` groups.
    n_clusters_ : int
        The number of groups, with "auto" resolved.
    merge_values_ : ndarray of shape (n - 1,)
        The mean of 1 - cos between the learned vectors on the two sides of each merge.
    embedding_ : ndarray of shape (n, 2)
        Points in the Poincare disk that decode to the tree. On the fast route they are a
        drawing of the tree: its leaves in order, with wider gaps at larger merges.
    scaling_ : dict
        What each view was taken to hold, by name.
    view_weights_ : ndarray of shape (n_views,)
        The weights used, which sum to 1.
    n_neighbors_, k_pos_, k_neg_ : int
        The counts used. Each is capped at just under half the mined rows, with a warning if you
        set it.
    loss_curves_ : dict of ndarray
        "reconstruction", "contrastive", "triplet" and "disk", at each step that used them. The
        fast route has only the contrastive loss, and none with one view.

    References
    ----------
    .. [1] Lin, Bai, Bai, Ren, Zhao and Xu, "Contrastive Multi-view Hyperbolic Hierarchical
       Clustering", IJCAI 2022. https://arxiv.org/abs/2205.02618

    Examples
    --------
    >>> from skhier.datasets import make_nested_views
    >>> from skhier.metrics import aari
    >>> views, levels = make_nested_views(1000, random_state=0)
    >>> model = CMHHC(tau=0.5, random_state=0).fit(views)
    >>> aari(levels, model.linkage_matrix_) > 0.9
    True
    """

    _removes_batches = _fills_absent = _fits_in_blocks = True
    _routes = ROUTES  # an ablation's subclass has its own
    # With scikit-learn's metadata routing on, a search hands these on without being told.
    __metadata_request__fit: ClassVar = {"known": True, "comparisons": True}

    def __init__(
        self,
        n_clusters: int | str = 2,
        *,
        method: str = "auto",
        tau: float = 0.5,
        tau_c: float | str = "auto",
        n_neighbors: int | str = "auto",
        k_pos: int | str = "auto",
        k_neg: int | str = "auto",
        negatives: str = "auto",
        margin: float | str = "auto",
        scaling: str | Sequence[str] | Mapping[str, str] = "auto",
        view_weights: str | Sequence[float] | Mapping[str, float] = "auto",
        fusion: Sequence[float] | str = "auto",
        n_components: int | str = "auto",
        hidden_sizes: Sequence[int] | str = "auto",
        latent_size: int | str = "auto",
        head_sizes: Sequence[int] | str = "auto",
        metric_size: int | str = "auto",
        loss_weights: Sequence[float] | str = "auto",
        noise: float | str = "auto",
        pretrain_steps: int | str = "auto",
        align_steps: int | str = "auto",
        finetune_steps: int | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: float | str = "auto",
        finetune_learning_rate: float | str = "auto",
        n_init: int = 1,
        disk_init: str = "auto",
        disk_steps: int | str = "auto",
        disk_learning_rate: float | str = "auto",
        view_sizes: Sequence[int] | None = None,
        memory: Any = None,
        n_jobs: int | None = None,
        device: str = "auto",
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.tau = tau
        self.tau_c = tau_c
        self.n_neighbors = n_neighbors
        self.k_pos = k_pos
        self.k_neg = k_neg
        self.negatives = negatives
        self.margin = margin
        self.scaling = scaling
        self.view_weights = view_weights
        self.fusion = fusion
        self.n_components = n_components
        self.hidden_sizes = hidden_sizes
        self.latent_size = latent_size
        self.head_sizes = head_sizes
        self.metric_size = metric_size
        self.loss_weights = loss_weights
        self.noise = noise
        self.pretrain_steps = pretrain_steps
        self.align_steps = align_steps
        self.finetune_steps = finetune_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.finetune_learning_rate = finetune_learning_rate
        self.n_init = n_init
        self.disk_init = disk_init
        self.disk_steps = disk_steps
        self.disk_learning_rate = disk_learning_rate
        self.view_sizes = view_sizes
        self.memory = memory
        self.n_jobs = n_jobs
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, *, known: Any = None, comparisons: Any = None) -> Self:
        """Build the tree.

        Parameters
        ----------
        X : Views, list or dict of matrices, AnnData, MuData, DataFrame or matrix
            The views, dense or sparse, with one row per object. ``Views(..., batch=)`` keeps
            donors, sites or sellers out of the tree.
        y : ignored
        known : array-like of shape (n,) or (n, L), Series, DataFrame or dict, optional
            The classes that you already know, on one level or several, with None, NaN, "" or -1
            elsewhere. They guide the tree and do not bind it, so a few wrong ones do little harm.
        comparisons : array-like or DataFrame of shape (m, 3) or (m, 4), optional
            Judgments about these rows, by position or by row name: "i is nearer to j than to k",
            or "i and j are more alike than k and l". They shape the tree and its heights, also for
            rows that nobody judged; ``transform`` and ``predict`` go by the features.
            Positions do not survive a split of the rows. For cross-validation, give
            names in categorical columns: each fold then uses the judgments about its own rows.
        """
        with self._fitting() as twin:
            twin._fit(twin._check_fit_views(X), known, comparisons)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the learned vectors: for training rows, those that the tree is measured in.

        Parameters
        ----------
        X : Views, list or dict of matrices, MuData, DataFrame or matrix
            The views that ``fit`` saw. Dask arrays are processed on the workers.

        Returns
        -------
        ndarray of float32 of shape (n_rows, at most metric_size)
            Rows of length 1.
        """
        return self._map_blocks(self._transform_block, self._check_new_views(X))

    def _fit_and_read(
        self, X: Any, *, known: Any = None, comparisons: Any = None
    ) -> Reading | None:
        with self._fitting() as twin:
            views = twin._check_fit_views(X)
            components = twin._fit(views, known, comparisons)
        is_whole = self._used_columns_ is None
        return Reading(views, self._fingerprints_, components, self._vectors_) if is_whole else None

    def _check_shape(self, views: Views) -> None:
        check_limits(self._parameters(), views)

    def _parameters(self) -> dict[str, Any]:
        """Unlike ``get_params``, this holds what a subclass has fixed in its constructor too."""
        return {name: value for name, value in vars(self).items() if not name.endswith("_")}

    def _fit(self, views: Views, known: Any = None, comparisons: Any = None) -> np.ndarray:
        distinct, rng = DistinctRows(self._fingerprints_), make_generator(self.random_state)
        settings = resolve_settings(self._parameters(), views, len(distinct.rows))
        # With no seed asked for, any earlier run will do, so none enters the cache's key.
        settings.seed = None if self.random_state is None else int(rng.integers(2**63))
        classes = None
        if known is not None:
            labels = read_known(known, len(views), row_keys(views), "known")
            classes = distinct.select_labels(labels.numbers)
        judgments = distinct.locate(locate_judgments(comparisons, views.row_names, len(views)))

        reducer = ViewReducer(settings.n_components, settings.scaling, self.verbose)
        rows_key = self._fingerprints_, views.view_sizes, views.batch, reducer.key(views)

        def cached(key: object, stage: Callable[..., Any], *arguments: Any) -> Any:
            return call_cached(self.memory, (rows_key, key), stage, *arguments)

        sample = distinct.sample(MOST_LEARNED_ROWS)
        self.reducer_, components = cached(None, _reduce, reducer, views, sample)
        self.reducer_.warn_if_confounded()
        present, priors = presence_of(views).T, priors_of(views)
        rows = Rows(self.reducer_, components, present, priors, distinct, classes, judgments)
        learned = self._routes[settings.method].run(rows, settings, cached, rng)

        support = view_support(learned.merges.children, components, views.mask)
        self._set_tree(learned.merges, views.row_names, views.view_names, support)
        self._embedder_, self._vectors_, self._smoothing_ = learned.embedder, learned.vectors, None
        self.method_, self.embedding_ = settings.method, learned.disk_points
        self.n_neighbors_ = settings.n_neighbors
        self.k_pos_, self.k_neg_ = settings.k_pos, settings.k_neg
        self.scaling_ = dict(zip(views.view_names, self.reducer_.kinds_, strict=True))
        weights = learned.embedder.own_weights.astype(np.float64)
        self.view_weights_ = weights / weights.sum()
        self.loss_curves_ = {
            name: np.concatenate([[], *(stage.get(name, []) for stage in learned.curves)])
            for name in _LOSSES
        }
        warn_of_idle_settings(settings, self.view_weights_)
        self._is_guided_ = known is not None or comparisons is not None
        self._pick_level(views, learned.vectors, components)
        return components

    def _embed_new(self, views: Views) -> np.ndarray:
        return self._embedder_.transform(self.reducer_.transform(views), presence_of(views).T)

    def _nearest_leaves(self, views: Views) -> np.ndarray:
        return nearest_neighbors(self._vectors_, 1, queries=self._embed_new(views))[0][:, 0]

    def _transform_block(self, views: Views) -> np.ndarray:
        leaves = self._match_training_rows(views)
        vectors, unseen = self._vectors_[leaves], np.flatnonzero(leaves < 0)
        if len(unseen):
            vectors[unseen] = self._embed_new(views[unseen])
        if self._smoothing_ is not None:  # only a model of an earlier release has it
            return smooth_as_stored(vectors, leaves, self._vectors_, *self._smoothing_)
        return vectors

    @property
    def _n_features_out(self) -> int:
        return self._vectors_.shape[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def fit_and_read(model: CMHHC, X: Any, **fit_params: Any) -> Reading | None:
    """Fit the model, and return what spares the caller three more passes over ``X``, if any."""
    return model._fit_and_read(X, **fit_params)


def _reduce(
    reducer: ViewReducer, views: Views, sample: np.ndarray
) -> tuple[ViewReducer, np.ndarray]:
    """Return the fitted reducer too, so that the cache keeps it."""
    return reducer, reducer.fit_transform(views, sample)
