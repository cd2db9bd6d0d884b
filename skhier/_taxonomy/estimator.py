"""The Taxonomy estimator, and what the heatmap and the command line read from it."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.base import ClusterMixin, MetaEstimatorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from .._base.estimator import AtomicEstimator
from .._input.parameters import check_integer_or_auto, check_real
from .._input.schema import schema_of
from .._input.views import Views
from .._tree.convert import as_dendrogram, final_estimator
from .._tree.explorer.page import write_page
from . import sources
from .annotations import write_annotations
from .batches import estimate_shift, number_batches, remove_shifts
from .levels import nest_groups
from .markers import best_markers, find_markers, find_typical_rows, mean_scores, name_groups
from .page import describe_groups
from .placement import USUAL_SHARE, find_voters, fit_placer, measure_support, place_points
from .space import draw_jitter, fit_space, locate_rows
from .splits import find_candidates, keep_supported
from .strays import assign_rows, dissolve_faint_groups, shed_twigs


class Taxonomy(ClusterMixin, MetaEstimatorMixin, AtomicEstimator):
    """Named groups on a few nested levels, read from the tree of another estimator.

    A branch is split only where the rows thin out between its two sides, along the line that
    best tells them apart. One cloud, even if skewed, has no such valley, so noise stays one group
    and branches differ in depth. Splits of like strength form a level. Each group is then
    described against its siblings. After the estimator's fit this takes about
    O(n d log n) time. The idea of testing for one peak along a line is that of ISO-SPLIT
    (Magland and Barnett, https://github.com/flatironinstitute/isosplit5).

    Parameters
    ----------
    estimator : estimator
        ``CMHHC``, ``HypHC``, ``MHC``, ``QuadrupletAL`` or ``QuadrupletKernelAL``, or a Pipeline
        that ends in one. It is cloned and fitted. Wrap a fitted one in scikit-learn's
        ``FrozenEstimator`` to reuse its tree.
    depth : int or "auto", default="auto"
        The number of levels. It does not change the finest groups, so ``depth=1`` lists those
        side by side. If the splits are too few for it, the last level repeats.
    min_size : int or "auto", default="auto"
        The fewest rows in a group. Raise it to get fewer, larger groups. "auto" is 5, or one row
        in a thousand if that is more.
    min_evidence : float, default=15.0
        The likelihood-ratio statistic that a split must exceed. A cut through one cloud scores
        8 about once in a hundred. Lower it, to about 8, to explore groups that overlap or
        have few rows: noise will then be split too. Raise it to keep only the clearest groups.

    Attributes
    ----------
    levels_ : ndarray of shape (n_rows, depth)
        Each row's group at each level, from coarse to fine, numbered from 0 in the order of the
        paths. A group that is not split further stays a group in the next columns.
    labels_ : ndarray of shape (n_rows,)
        The last column of ``levels_``.
    groups_ : DataFrame
        One row per group, each before its subgroups, with these columns:

        - ``path``: such as "2.1.3", the third subgroup of the first subgroup of group 2.
        - ``name``: made from the best markers, or without features from the typical rows.
        - ``level``: the first level, from 1, at which it is a group.
        - ``size``: the number of rows.
        - ``markers``: a dict by view of up to 10 pairs (feature, effect), best first. The effect
          is Cohen's d against the group's siblings, within batches, and is negative for a feature
          that the group lacks.
        - ``typical_rows``: the names, or else the numbers, of the 5 rows nearest to its mean.
        - ``support``: from 0 to 1, how well the group's rows are found again when they are held
          out and placed as new ones (an F1 score).
        - ``node``: its branch in ``dendrogram_``. Beside that branch's leaves, a group may hold
          a few strays, from twigs too small or too faint to be groups.
    dendrogram_ : Dendrogram
        The estimator's tree, which has the rows' names.
    estimator_ : estimator
        The fitted estimator.
    batch_ : ndarray of shape (n_rows,) or None
        Each row's batch, if the views had any.
    n_features_in_ : int
        The number of columns of ``X``.

    Examples
    --------
    >>> from skhier import MHC
    >>> traits = {"wings": [4, 4, 0], "song": [4, 0, 0], "hum": [0, 4, 0], "fins": [0, 0, 9]}
    >>> animals = pd.DataFrame(traits).loc[np.repeat([0, 1, 2], 40)].reset_index(drop=True)
    >>> animals += np.random.default_rng(0).normal(0, 0.3, animals.shape)
    >>> taxonomy = Taxonomy(MHC(), depth=2).fit(animals)
    >>> taxonomy.groups_[["path", "name", "size"]]
      path             name  size
    0    1  low fins, wings    80
    1  1.1             song    40
    2  1.2              hum    40
    3    2             fins    40
    """

    def __init__(
        self,
        estimator: Any,
        *,
        depth: int | str = "auto",
        min_size: int | str = "auto",
        min_evidence: float = 15.0,
    ) -> None:
        self.estimator = estimator
        self.depth = depth
        self.min_size = min_size
        self.min_evidence = min_evidence

    def fit(self, X: Any, y: Any = None, **fit_params: Any) -> Self:
        """Fit the estimator, and find and describe the groups in its tree.

        Parameters
        ----------
        X : views, table or comparisons
            What the estimator takes. For a frozen one, what it was fitted on, in the same order.
        y : None
            Ignored.
        **fit_params : dict
            For the estimator's ``fit``, such as ``known=``, ``responses=`` or ``raters=``. In a
            Pipeline they go to the last step.

        Returns
        -------
        self
        """
        with self._fitting() as twin:
            twin._fit(X, fit_params)
        return self

    def place(self, X: Any, *, min_confidence: float = 0.8) -> pd.DataFrame:
        """Place new rows, each only as deep as its confidence allows.

        Parameters
        ----------
        X : views or table
            Rows like those that ``fit`` saw. The shift of a batch that ``fit`` did not see is
            estimated from its rows, so place them together.
        min_confidence : float, default=0.8
            A row goes down to a subgroup only with at least this confidence. Raise it to get
            shorter, safer paths. Every row gets a group of the first level, however unsure.

        Returns
        -------
        DataFrame
            One row per row of ``X``, under its name, with these columns:

            - ``path`` and ``name``: the group.
            - ``confidence``: the estimated chance that the row belongs to that group.
            - ``novelty``: the share of training rows that fit the groups better than this one.
            - ``is_new``: whether the novelty exceeds 0.95, as it does for one known row in 20.
        """
        check_real("min_confidence", min_confidence, 0, 1, ends="[]")
        views, chosen, confidence, novelty = self._place(X)
        rows = np.arange(len(views))
        levels = (confidence[:, 1:] >= min_confidence).sum(axis=1)
        groups = self._ordered_groups().iloc[chosen[rows, levels]]
        columns = {
            "path": groups["path"].to_numpy(),
            "name": groups["name"].to_numpy(),
            "confidence": confidence[rows, levels],
            "novelty": novelty,
            "is_new": novelty > USUAL_SHARE,
        }
        return pd.DataFrame(columns, index=views.row_names and list(views.row_names))

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest finest group of each row, numbered as in ``labels_``.

        Parameters
        ----------
        X : views or table
            Rows like those that ``fit`` saw. ``place`` also says how sure each answer is.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        chosen = self._place(X)[1]
        return np.searchsorted(self._nesting_.chains[:, -1], chosen[:, -1])

    def rename(self, names: Mapping[str, str]) -> Self:
        """Give groups names of your own, which every later output uses.

        Parameters
        ----------
        names : dict
            The new names, by path or by present name, as in ``{"2.1": "T cells"}``. No two
            groups may share a name.

        Returns
        -------
        self
        """
        check_is_fitted(self)
        groups, renamed = self.groups_, self.groups_["name"].copy()
        for key, name in names.items():
            found = groups["path"] == str(key)
            found = found if found.any() else groups["name"] == key
            if not found.any():
                raise ValueError(f"No group has the path or the name {key!r}.")
            if not isinstance(name, str) or not name.strip():
                raise ValueError(f"The new name of group {key!r} must be some text; got {name!r}.")
            renamed[found] = name
        if len(twice := renamed[renamed.duplicated()]):
            raise ValueError(f"Two groups would be named {twice.iloc[0]!r}.")
        groups["name"] = renamed
        return self

    def annotate(self, data: Any, *, key: str = "taxonomy") -> None:
        """Write the groups into an AnnData or MuData object.

        With the default ``key``, it gets:

        - ``obs["taxonomy"]`` and ``obs["taxonomy_path"]``: the finest group's name and path.
        - ``obs["taxonomy_1"]``, ``obs["taxonomy_2"]`` and so on: the names at each level.
        - ``obsm["taxonomy_levels"]``: the levels as numbers.
        - ``uns["taxonomy"]``: the tables "groups" and "markers".
        - ``uns["dendrogram_taxonomy"]``, and the like for each column: the tree over its groups,
          which ``scanpy.pl.dendrogram`` and ``scanpy.pl.dotplot(dendrogram=True)`` use.

        Parameters
        ----------
        data : AnnData or MuData
            It is changed in place. Cells are matched by name if the rows have names, and cells
            that ``fit`` did not see get NaN.
        key : str, default="taxonomy"
            The start of every new key. Change it to keep several taxonomies in one object.
        """
        groups = self._ordered_groups()
        write_annotations(data, key, self.dendrogram_, groups, self._nesting_.chains[self.labels_])

    def to_newick(self, path: str | PathLike[str] | None = None) -> str:
        """Return the tree in Newick format, with each group's name and support on its branch.

        Parameters
        ----------
        path : str or path, optional
            Also write the text to this file.

        Returns
        -------
        str
            A group is written as ``(...)name:length[&&NHX:B=support]``.
        """
        groups, n = self._ordered_groups(), self.dendrogram_.n_leaves
        support = np.full(n - 1, np.nan)
        support[groups["node"] - n] = groups["support"]
        names = dict(zip(groups["node"], groups["name"], strict=True))
        return self.dendrogram_.to_newick(path, branch_names=names, support=support)

    def to_html(
        self,
        path: str | PathLike[str] | None = None,
        *,
        labels: Any = None,
        title: str = "Taxonomy",
    ) -> str:
        """Return a self-contained page that opens on the named groups.

        A selected group shows its markers, typical rows, support, and make-up by label and by
        batch. Strays are drawn inside their groups.

        Parameters
        ----------
        path : str or path, optional
            Also write the page to this file.
        labels : array-like of shape (n_rows,), DataFrame or dict of columns, optional
            Known classes to compare the groups with. A pandas index is matched to the rows' names.
            Rows whose label is None, NaN or "" are left out of the make-up.
        title : str, default="Taxonomy"
            The page's heading.

        Returns
        -------
        str
            The HTML, which needs no network. As a notebook cell's value it shows the explorer.
        """
        groups = self._ordered_groups()
        tree, named = describe_groups(self.dendrogram_, groups, self._nesting_, self.labels_)
        shown = {"labels": labels, "title": title, "groups": named, "batch": self.batch_}
        return write_page(tree, path, n_clusters=self.labels_.max() + 1, **shown)

    @property
    def batch_(self) -> np.ndarray | None:
        """Each training row's batch, or None if the views had no batches."""
        return np.array([*self._shifts_, None], object)[self._batches_] if self._shifts_ else None

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns that ``fit`` saw, if they had any."""
        return self.estimator_.feature_names_in_

    def _fit(self, X: Any, fit_params: dict[str, Any]) -> None:
        depth = check_integer_or_auto("depth", self.depth, 1)
        min_size = check_integer_or_auto("min_size", self.min_size, 2)
        check_real("min_evidence", self.min_evidence, 0)
        views = self._fit_tree(X, fit_params)
        min_size = min_size or max(5, len(views) // 1000)

        splits = find_candidates(self.dendrogram_, min_size)
        points, jitter = self._fit_points(views, splits.labels)
        splits = keep_supported(splits, points + jitter, self.min_evidence)
        splits = shed_twigs(splits, points, min_size)
        voters = find_voters(points, assign_rows(splits, points))
        splits = dissolve_faint_groups(splits, points, voters)

        self.labels_ = labels = assign_rows(splits, points)
        self._nesting_ = nesting = nest_groups(splits, points, depth)
        self.levels_ = rankdata(nesting.chains, "dense", axis=0).astype(np.intp)[labels] - 1
        self._placer_ = fit_placer(voters, points, labels, nesting)
        self.groups_ = self._list_groups(views, points, measure_support(voters, labels, nesting))

    def _fit_tree(self, X: Any, fit_params: dict[str, Any]) -> Views:
        """Fit the estimator, and return the views that its tree was built from."""
        self.estimator_ = model = sources.fit_estimator(self.estimator, X, fit_params)
        self.dendrogram_ = as_dendrogram(model)
        views = sources.read_training_views(model, X, fit_params)
        if isinstance(self.estimator, FrozenEstimator):
            sources.check_same_rows(model, views)
        self.n_features_in_ = getattr(model, "n_features_in_", views.shape[1])
        self._schema_ = schema_of(views)
        return views

    def _fit_points(self, views: Views, branches: np.ndarray) -> tuple[np.ndarray, Any]:
        """Return the rows' coordinates without their batches' shifts, and a jitter for them."""
        kinds = getattr(final_estimator(self.estimator_), "scaling_", {})
        self._bases_, self._covariance_, points = fit_space(views, kinds)
        jitter = draw_jitter(views, self._bases_, self._covariance_, points)
        self._batches_, names = number_batches(views)
        shifts = remove_shifts(points, self._batches_, branches)
        self._shifts_ = dict(zip(names, shifts, strict=True))
        return points, jitter

    def _list_groups(self, views: Views, points: np.ndarray, support: np.ndarray) -> pd.DataFrame:
        nesting, names = self._nesting_, self.dendrogram_.names
        markers: list[Any] = [{} for _ in nesting.paths]
        if sources.has_features(self.estimator_):
            markers = find_markers(views, self._bases_, self._batches_, self.labels_, nesting)
        typical = [
            [names[row] if names else row for row in rows.tolist()]
            for rows in find_typical_rows(points, self.labels_, nesting)
        ]
        columns = {
            "path": nesting.paths,
            "name": name_groups(nesting.paths, markers, typical),
            "level": nesting.first_levels + 1,
            "size": nesting.members @ np.bincount(self.labels_),
            "markers": markers,
            "typical_rows": typical,
            "support": support,
            "node": nesting.nodes,
        }
        return pd.DataFrame(columns)

    def _ordered_groups(self) -> pd.DataFrame:
        """Return ``groups_`` in the order of the fit, which users may have changed by sorting."""
        check_is_fitted(self)
        return self.groups_.set_index("path").loc[self._nesting_.paths].reset_index()

    def _place(self, X: Any) -> tuple[Views, np.ndarray, np.ndarray, np.ndarray]:
        check_is_fitted(self)
        views, placer = sources.read_new_views(self.estimator_, X, self._schema_), self._placer_
        points = locate_rows(views, self._bases_, self._covariance_)
        batches, names = number_batches(views)
        for number, name in enumerate(names):
            rows = batches == number
            if name in self._shifts_:
                points[rows] -= self._shifts_[name]
            else:
                points[rows] -= estimate_shift(points[rows], placer.points, placer.labels)
        return views, *place_points(placer, points, self._nesting_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def label_rows(taxonomy: Taxonomy) -> dict[str, np.ndarray]:
    """Return each training row's path, and the name of its group at each level."""
    groups, chains = taxonomy._ordered_groups(), taxonomy._nesting_.chains[taxonomy.labels_]
    names = {f"level_{i}": groups["name"].to_numpy()[rows] for i, rows in enumerate(chains.T, 1)}
    return {"path": groups["path"].to_numpy()[chains[:, -1]], **names}


def profile_groups(
    taxonomy: Taxonomy, X: Any, level: int, n_markers: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the groups down to a level, and the mean z-scores of their markers at that level."""
    groups = taxonomy._ordered_groups()
    views = sources.read_new_views(taxonomy.estimator_, X, taxonomy._schema_)
    if len(views) != len(taxonomy.labels_):
        raise ValueError(
            f"X must be the {len(taxonomy.labels_)} rows that fit saw; got {len(views)} rows."
        )
    shown = groups[groups["level"] <= level]
    features = [m[:2] for found in shown["markers"] for m in best_markers(found)[:n_markers]]
    scores = mean_scores(views, taxonomy._bases_, features, taxonomy.levels_[:, level - 1])
    paths = groups["path"].to_numpy()[np.unique(taxonomy._nesting_.chains[:, level - 1])]
    return shown, pd.DataFrame(scores, paths)
