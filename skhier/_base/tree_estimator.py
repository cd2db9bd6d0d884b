"""What all five estimators share: the attributes that follow from a tree."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import ClusterMixin

from .._input.parameters import check_integer_or_auto
from .._input.views import Views
from .._levels.finding import MIN_EVIDENCE, find_levels
from .._levels.sample import Sample, draw_sample
from .._reduction.points import fit_points
from .._tree.assemble import SortedMerges
from .._tree.dendrogram import Dendrogram
from .estimator import AtomicEstimator


class TreeEstimator(ClusterMixin, AtomicEstimator):
    """An estimator whose result is one ``Dendrogram``."""

    n_clusters: int | str
    _is_guided_ = False  # whether labels or judgments shaped the tree, beside the features
    _evidence_share = 1.0  # of ``min_evidence``, which a split of the tree must show

    @property
    def distances_(self) -> np.ndarray:
        """The height of each merge in ``children_``, as in ``AgglomerativeClustering``."""
        return self.linkage_matrix_[:, 2]

    def _check_n_clusters(self, n_leaves: int) -> None:
        check_integer_or_auto("n_clusters", self.n_clusters, 1, n_leaves)

    def _set_tree(
        self,
        merges: SortedMerges,
        names: Sequence[str] | None = None,
        view_names: Sequence[str] | None = None,
        view_support: np.ndarray | None = None,
    ) -> None:
        tree = Dendrogram(merges.children, merges.heights, names, view_names, view_support)
        self.dendrogram_ = tree
        self.children_ = tree.children.copy()
        self.linkage_matrix_ = tree.to_linkage()
        self.merge_values_ = merges.values
        self.n_leaves_ = tree.n_leaves
        if self.n_clusters != "auto":  # or else _pick_level ends the fit
            self.n_clusters_ = int(self.n_clusters)
            self.labels_ = tree.cut(self.n_clusters_)

    def _pick_level(
        self, views: Views, vectors: np.ndarray | None = None, components: np.ndarray | None = None
    ) -> None:
        """End a fit: with ``n_clusters="auto"``, label the rows as ``Taxonomy(depth=1)`` does."""
        if self.n_clusters == "auto":
            sample = draw_sample(fit_points(views, self, components)[1], vectors)
            levels = find_model_levels(self, self.dendrogram_, sample, 1, MIN_EVIDENCE)
            self.labels_, self.n_clusters_ = levels[:, 0], int(levels.max()) + 1


def find_model_levels(
    model: object, tree: Dendrogram, sample: Sample, depth: int | None, min_evidence: float
) -> np.ndarray:
    """Find the levels of a tree, in the way that suits the fitted model that built it, if any."""
    bar = min_evidence * getattr(model, "_evidence_share", 1)
    is_guided = getattr(model, "_is_guided_", False)
    return find_levels(tree, sample, depth=depth, min_evidence=bar, is_guided=is_guided)
