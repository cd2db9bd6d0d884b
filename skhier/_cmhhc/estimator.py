"""Contrastive multi-view hyperbolic hierarchical clustering."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from .._base.caching import call_cached
from .._base.feature_estimator import FeatureTreeEstimator
from .._disk.decode import decode
from .._disk.layout import lay_out
from .._input.parameters import Seed, make_generator
from .._input.views import Views, presence_of, priors_of
from .._neighbors import nearest_neighbors
from .._tree.support import view_support
from . import parameters
from .agreement import fill_missing
from .distinct import DistinctRows
from .embedding import embed, plain_points, pooling_weights, unit
from .fusion import MOST_LEARNED_ROWS, FusedViews, fuse_views
from .graph import link_neighbors, smooth
from .islands import order_merges
from .judgments import locate_judgments
from .known_labels import read_known
from .metric import learn_metric
from .mining import MOST_MINED_ROWS, NO_TRIPLETS, mine_triplets, triplet_losses
from .settings import FusionSettings, TreeSettings
from .tree import Draft, build_tree

# Anchors of the hard triplets that fine-tuning trains on, or that only measure the triplet loss.
# More are steadier, and cost time in proportion.
_TRAINED_ANCHORS, _MEASURED_ANCHORS = 1024, 64


class CMHHC(ClassNamePrefixFeaturesOutMixin, TransformerMixin, FeatureTreeEstimator):
    """Contrastive multi-view hyperbolic hierarchical clustering.

    Each view is scaled and reduced to principal components. Encoders with a shared contrastive
    head align the views, pairs mined on the neighbour graph refine the metric, rows are drawn to
    the prototypes of broad groups, and the tree is average linkage on the graph's manifold
    similarity. Time and memory are close to linear in the rows. The stages follow Lin et al. [1]_.

    Parameters
    ----------
    n_clusters : int or "auto", default=2
        The number of groups in ``labels_``. It never changes the tree.
    tau : float, default=0.5
        The temperature of the contrastive loss. Lower it if the views share many fine classes.
        One view has nothing to align, so there it has no effect, and nor do the networks' settings.
    tau_c : float, default=0.1
        The temperature of the hyperbolic loss, if the disk is trained. Lower is nearer to
        Dasgupta's cost and harder to optimise.
    n_neighbors : int, default=10
        Neighbours per row in the graph on which pairs are mined. Lower it for very small classes.
    k_pos : int or "auto", default="auto"
        How many rows count as a row's close kin. The tree is built from each row's ``k_pos``
        nearest in the learned metric, and fine-tuning takes its positives from as many. Lower it
        for many small classes, and raise it for a few large, noisy ones. "auto" is n / 10, kept
        from 3 to 15.
    k_neg : int or "auto", default="auto"
        The size of the neighbourhood beyond which rows are negatives, among at most 5,000 mined
        rows. Each row is drawn towards the prototypes of its groups, which have from about
        ``k_neg`` rows down to a seventh of that, and so away from all other rows. "auto" is a
        third of the mined rows, which suits the broad classes. Lower it if even the broadest
        classes are small.
    negatives : {"strict", "relaxed"}, default="strict"
        The negatives of the triplet loss, which only fine-tuning trains on. "strict" takes rows
        that are among a row's ``k_neg`` nearest by distance but not on the manifold. "relaxed"
        takes rows that are among neither, which are less often of the row's own class.
    margin : float, default=0.25
        The triplet loss's margin in fine-tuning, as a squared distance between unit vectors.
        Raise it to push negatives farther away.
    scaling : str, sequence or dict, default="auto"
        What a view holds, for all views or for each. "counts" lose their library size and get
        logarithms and idf weights. "frequencies" get square roots and rows of length 1.
        "measurements" get their outliers compressed and their columns evened out. "none" keeps
        the values, which suits embeddings. Set it where ``scaling_`` shows a wrong guess.
    view_weights : "auto", sequence or dict, default="auto"
        What each view counts for; 0 leaves it out. "auto" discounts a view that the others can
        hardly predict, or whose rows form no clear groups.
    fusion : three floats, default=(1.0, 1.5, 4.0)
        Weights, in the fused vector, of the aligned vectors, the linearly correlated axes and
        each view's own components. The last shrinks as the views agree more. Lower it if only
        what the views share matters, and raise it if the fine classes show in one view alone.
    smoothing : float, default=0.0
        From 0 to below 1: how far the learned vectors diffuse over the neighbour graph. Raise it
        for denoised vectors from ``transform``; it blurs small classes.
    n_components : int or "auto", default="auto"
        The most principal components kept of each view. "auto" is 256, falling to 128 for many
        rows. Components that hold only noise fade out by themselves, so raise it only for many
        hundreds of classes, and lower it to save memory.
    hidden_sizes : sequence of int or "auto", default="auto"
        The hidden layers of each encoder, mirrored in its decoder. More or wider layers can
        align views whose relation is far from linear, and train more slowly. "auto" is (256,), and
        (256, 256) from 1,000 ``align_steps`` on.
    latent_size : int, default=64
        The width of each encoder's output. Keep it at least as wide as the head.
    head_sizes : sequence of int, default=(32,)
        The layers of the contrastive head. The last is the width of the aligned vectors: raise
        it if the views share many more than 32 classes.
    metric_size : int or "auto", default="auto"
        The most columns in the learned vectors. "auto" is 256, falling to 48 for many rows.
        Fewer columns are faster and favour the coarse levels.
    loss_weights : three floats, default=(0.0, 1.0, 1.0)
        Weights of the reconstruction, contrastive and triplet losses. 0 turns a loss off, and a
        triplet weight of 0 also turns off the metric from mined pairs and the pull to prototypes.
    noise : float or "auto", default="auto"
        The length of the noise added to each unit row in training. Raise it if the networks
        memorise a small set. "auto" is 35 / sqrt(n), kept from 0.3 to 1.
    pretrain_steps : int, default=0
        Steps on the reconstruction loss alone, as in the paper. They gain nothing in our tests.
    align_steps : int or "auto", default="auto"
        Steps on the contrastive loss. "auto" is n / 8, kept from 150 to 1,250, or fewer if the
        loss levels off. Raise it if ``loss_curves_["contrastive"]`` is still falling at the end.
    finetune_steps : int, default=0
        Steps on all three losses after mining, as in the paper. They start from the metric that
        was solved in closed form, and gain nothing in our tests.
    batch_size : int or "auto", default="auto"
        Rows per training step. Larger batches contrast each row with more others, and suit a GPU.
        "auto" is n / 10, kept from 128 to 256.
    learning_rate : float, default=4e-3
        AdamW's peak rate in pretraining and alignment. Lower it if a loss diverges.
    finetune_learning_rate : float, default=1e-3
        The same in fine-tuning.
    n_init : int, default=1
        Runs of the alignment, of which the lowest contrastive loss goes on. Raise it if trees
        differ much between seeds.
    disk_init : {"tree", "random"}, default="tree"
        "tree" lays the tree out in the Poincare disk. "random" is the paper's way: a network
        learns to map the vectors into the disk, and the tree is decoded from there. It is slower,
        and loses much where there are more than a few dozen classes.
    disk_steps : int or "auto", default="auto"
        Gradient steps in the disk, on 2,048 triplets each. "auto" is 500 from a random start and
        0 from the tree, where any steps also turn on local moves that lower Dasgupta's cost.
    disk_learning_rate : float, default=5e-3
        The rate of those steps. Lower it if ``loss_curves_["disk"]`` jumps about.
    view_sizes : sequence of int, optional
        Cuts a single matrix into views of these widths.
    memory : str or joblib.Memory, optional
        Caches the alignment, the metric and the neighbours of ``score``. Set it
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
        Points in the Poincare disk that decode to the tree. Unless the disk is trained, they are
        a drawing of the tree: its leaves in order, with wider gaps at larger merges.
    scaling_ : dict
        What each view was taken to hold, by name.
    view_weights_ : ndarray of shape (n_views,)
        The weights used, which sum to 1.
    n_neighbors_, k_pos_, k_neg_ : int
        The counts used. Each is capped at just under half the mined rows, with a warning if you
        set it.
    loss_curves_ : dict of ndarray
        "reconstruction", "contrastive", "triplet" and "disk", at each step that used them. The
        triplet loss starts with its values before and after the step in closed form.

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

    _removes_batches = _fits_in_blocks = True
    # With scikit-learn's metadata routing on, a search hands these on without being told.
    __metadata_request__fit: ClassVar = {"known": True, "comparisons": True}

    def __init__(
        self,
        n_clusters: int | str = 2,
        *,
        tau: float = 0.5,
        tau_c: float = 0.1,
        n_neighbors: int = 10,
        k_pos: int | str = "auto",
        k_neg: int | str = "auto",
        negatives: str = "strict",
        margin: float = 0.25,
        scaling: str | Sequence[str] | Mapping[str, str] = "auto",
        view_weights: str | Sequence[float] | Mapping[str, float] = "auto",
        fusion: Sequence[float] = (1.0, 1.5, 4.0),
        smoothing: float = 0.0,
        n_components: int | str = "auto",
        hidden_sizes: Sequence[int] | str = "auto",
        latent_size: int = 64,
        head_sizes: Sequence[int] = (32,),
        metric_size: int | str = "auto",
        loss_weights: Sequence[float] = (0.0, 1.0, 1.0),
        noise: float | str = "auto",
        pretrain_steps: int = 0,
        align_steps: int | str = "auto",
        finetune_steps: int = 0,
        batch_size: int | str = "auto",
        learning_rate: float = 4e-3,
        finetune_learning_rate: float = 1e-3,
        n_init: int = 1,
        disk_init: str = "tree",
        disk_steps: int | str = "auto",
        disk_learning_rate: float = 5e-3,
        view_sizes: Sequence[int] | None = None,
        memory: Any = None,
        n_jobs: int | None = None,
        device: str = "auto",
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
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
        self.smoothing = smoothing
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
        known : array-like of shape (n,), Series or dict, optional
            The classes that you already know, with None, NaN or "" for all other rows. They
            guide the tree and do not bind it, so a few wrong ones do little harm.
        comparisons : array-like or DataFrame of shape (m, 3) or (m, 4), optional
            Judgments about these rows, by position or by row name: "i is nearer to j than to k",
            or "i and j are more alike than k and l". They shape the tree and its heights, also for
            rows that nobody judged; ``transform``, ``predict`` and a trained disk go by the
            features. Positions do not survive a split of the rows. For cross-validation, give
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

    def _check_shape(self, views: Views) -> None:
        parameters.check_limits(self, views)

    def _fit(self, views: Views, known: Any = None, comparisons: Any = None) -> None:
        parameters.check_parameters(self)
        distinct, rng = DistinctRows(self._fingerprints_), make_generator(self.random_state)
        classes = distinct.select_labels(read_known(known, views))
        judgments = distinct.locate(locate_judgments(comparisons, views.row_names, len(views)))
        sample, present = distinct.sample(MOST_LEARNED_ROWS), presence_of(views).T
        settings = parameters.fusion_settings(self, views, len(sample))

        fused = self._fuse_views(views, sample, settings, rng)
        self._refine_metric(fused, present, sample, settings, rng)
        vectors = self._embed_training_rows(fused.components, present, distinct, rng)
        points = distinct.select(plain_points(self._embedder_, fused.components))
        draft = build_tree(vectors, points, classes, judgments, self._tree_settings(), rng)
        draft = self._place_in_disk(draft.with_copies(distinct), rng)

        merges = order_merges(*draft)
        support = view_support(merges.children, fused.components, views.mask)
        self._set_tree(merges, views.row_names, views.view_names, support)

    def _fuse_views(
        self, views: Views, sample: np.ndarray, settings: FusionSettings, rng: np.random.Generator
    ) -> FusedViews:
        # With no seed asked for, any earlier run will do, so none enters the cache's key.
        seed = None if self.random_state is None else int(rng.integers(2**63))
        rows = self._fingerprints_, views.view_sizes, views.batch, priors_of(views), sample
        arguments = views, sample, settings, seed, self.n_jobs, self.verbose
        fused = call_cached(self.memory, (rows, settings, seed), fuse_views, *arguments)
        self._reducer_ = fused.reducer
        if fused.reducer.confounded_:
            warnings.warn(
                "batch is confounded with the classes: the batches lie far apart and share no "
                "groups, as when each holds one class. Removing them would remove the classes "
                "too, so they are left in, and the tree may split by batch.",
                stacklevel=4,
            )
        self.scaling_ = dict(zip(views.view_names, fused.reducer.kinds_, strict=True))
        weights = fused.embedder.own_weights.astype(np.float64)
        self.view_weights_ = weights / weights.sum()
        return fused

    def _refine_metric(
        self,
        fused: FusedViews,
        present: np.ndarray,
        sample: np.ndarray,
        settings: FusionSettings,
        rng: np.random.Generator,
    ) -> None:
        mined = sample[:MOST_MINED_ROWS]
        mining = parameters.mining_settings(self, len(mined))
        self.n_neighbors_, self.k_pos_, self.k_neg_, _ = mining
        size = parameters.metric_size(self, present.shape[1])
        vectors = embed(fused.embedder, fused.components[:, mined], present[:, mined])
        arguments = vectors, mining.n_neighbors if self.loss_weights[2] else None, size
        metric = call_cached(self.memory, arguments, learn_metric, *arguments)
        self._embedder_ = fused.embedder._replace(metric=metric.matrix, offset=metric.offset)
        triplets = NO_TRIPLETS
        if metric.neighbors is not None:
            n_anchors = _TRAINED_ANCHORS if self.finetune_steps else _MEASURED_ANCHORS
            triplets = mine_triplets(vectors, metric.neighbors, mining, n_anchors, rng)
        steps = vectors, unit(vectors @ metric.matrix + metric.offset)
        stages = [*fused.curves, {"triplet": triplet_losses(steps, triplets, self.margin)}]
        if self.finetune_steps:
            from .torch.fine_tuning import fine_tune

            components, has = fused.components[:, sample], present[:, sample]
            fill_missing(components, has, fused.embedder.agreement)
            self._embedder_, curves = fine_tune(
                self._embedder_,
                fused.networks,
                components,
                pooling_weights(fused.embedder.agreement, has),
                triplets,
                settings.alignment,
                parameters.fine_tune_settings(self),
                rng,
                self.device,
                self.verbose,
            )
            stages.append(curves)
        self.loss_curves_ = {
            name: np.concatenate([np.empty(0), *(stage[name] for stage in stages if name in stage)])
            for name in ("reconstruction", "contrastive", "triplet", "disk")
        }

    def _embed_training_rows(
        self,
        components: np.ndarray,
        present: np.ndarray,
        distinct: DistinctRows,
        rng: np.random.Generator,
    ) -> np.ndarray:
        vectors = distinct.select(embed(self._embedder_, components, present))
        self._smoothing_, self._unsmoothed_ = float(self.smoothing), None
        if self.smoothing:
            self._unsmoothed_ = distinct.expand(vectors)
            graph = link_neighbors(vectors, self.k_pos_, rng, self.device)
            vectors = smooth(vectors, graph, self.smoothing)
        self._vectors_ = distinct.expand(vectors)
        return vectors

    def _tree_settings(self) -> TreeSettings:
        return TreeSettings(self.k_pos_, self.k_neg_ if self.loss_weights[2] else None, self.device)

    def _place_in_disk(self, draft: Draft, rng: np.random.Generator) -> Draft:
        n_steps = parameters.disk_steps(self)
        if self.disk_init == "tree" and n_steps == 0:
            self.embedding_ = lay_out(draft.children)
            return draft
        from .torch.disk import train_disk

        start = draft.children if self.disk_init == "tree" else None
        training = self.tau_c, n_steps, self.disk_learning_rate
        self.embedding_, self.loss_curves_["disk"] = train_disk(
            self._vectors_, start, *training, rng, self.device, self.verbose
        )
        return draft._replace(children=decode(self.embedding_), n_loose=0)  # its top is its own

    def _embed_new(self, views: Views) -> np.ndarray:
        return embed(self._embedder_, self._reducer_.transform(views), presence_of(views).T)

    def _nearest_leaves(self, views: Views) -> np.ndarray:
        return self._training_neighbors(self._embed_new(views), 1)[:, 0]

    def _training_neighbors(self, vectors: np.ndarray, k: int) -> np.ndarray:
        training = self._vectors_ if self._unsmoothed_ is None else self._unsmoothed_
        return nearest_neighbors(training, min(k, self.n_leaves_), queries=vectors)[0]

    def _transform_block(self, views: Views) -> np.ndarray:
        leaves = self._match_training_rows(views)
        vectors, unseen = self._vectors_[leaves], np.flatnonzero(leaves < 0)
        if len(unseen):
            own = self._embed_new(views[unseen])
            if self._smoothing_:  # one more step of the walk that smoothed the training rows
                near = self._vectors_[self._training_neighbors(own, self.n_neighbors_)]
                own = unit((1 - self._smoothing_) * own + self._smoothing_ * near.mean(axis=1))
            vectors[unseen] = own
        return vectors

    @property
    def _n_features_out(self) -> int:
        return self._vectors_.shape[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
