"""The Taxonomy estimator."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import ClusterMixin, MetaEstimatorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.validation import check_is_fitted

from .._base.tree_estimator import find_model_levels
from .._input.blocks import scan
from .._input.labels import read_known
from .._input.parameters import check_integer_or_auto, check_real
from .._input.schema import join_columns
from .._input.views import Views, row_keys
from .._levels.finding import MIN_EVIDENCE
from .._levels.sample import draw_sample
from .._levels.trust import cluster_subsamples
from .._progress import announce
from .._threads import own_threads
from .._tree.convert import final_estimator
from . import growth, sources
from .annotations import write_annotations
from .branches import extend_tree
from .contents import read_contents
from .describing import check_texts, collect_store, extend_store, row_texts
from .editing.methods import EditableGroups
from .given import name_by_known, nest_given_levels
from .groups import nest_levels
from .placing import (
    Fitted,
    fit_space,
    keep_exemplars,
    locate_rows,
    place_points,
    place_together,
    place_update,
    start_placer,
)
from .tables import SURE_ENOUGH, format_table, list_places


class Taxonomy(ClusterMixin, MetaEstimatorMixin, EditableGroups):
    """Named groups on a few nested levels, which you can correct, add to and keep.

    The groups are found with the tree of another estimator, or are your own. Each is described
    against its siblings. ``merge``, ``split``, ``move``, ``assign`` and ``rename`` correct them,
    ``place`` says where new rows belong, and ``update`` takes those in.

    Parameters
    ----------
    estimator : estimator, Dendrogram or linkage matrix, optional
        ``CMHHC``, ``HypHC``, ``MHC``, ``QuadrupletAL`` or ``QuadrupletKernelAL``, or a Pipeline
        that ends in one. It is cloned and fitted, and by default is ``CMHHC(random_state=0)``.
        Wrap a fitted one in scikit-learn's ``FrozenEstimator`` to reuse its tree, or give any
        tree over the rows of ``X``.
    depth : int or "auto", default="auto"
        The number of levels: by default at most five, down to the finest groups that the data
        supports. A number gives that many of the most useful ones, or repeats the last.
    min_size : int or "auto", default="auto"
        The fewest rows in a group that is found. Raise it to get fewer, larger groups.
    min_evidence : float, default=15.0
        How clear a split must be. Lower it to explore groups that overlap or have few rows:
        noise may then be split too. Raise it to keep only the clearest groups.
    name_by : str or list of str, optional
        The view, views or columns that names come from. "texts" stands for those of ``fit``.
    namer : callable, optional
        Returns a group's name. It gets one ``Bunch`` with the group's ``id``, ``path``, automatic
        ``name``, ``size``, ``markers``, ``shares``, ``typical_rows`` and ``typical_texts``, and its
        ``parent``, ``siblings`` and ``children``. It is called from the top down, and after an
        edit only for the groups that this touched. If it raises, the automatic name stays.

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
        - ``name``: yours, or one made from the best markers or the typical rows.
        - ``level``: the first level, from 1, at which it is a group.
        - ``size``: the number of rows.
        - ``markers``: a dict by view of pairs (feature, effect), best first. The effect is Cohen's
          d against the group's siblings, and is negative for a feature that the group lacks.
        - ``shares``: for each marker, the shares of rows that have it, inside and outside.
        - ``typical_rows`` and ``typical_texts``: the names, or else the numbers, of its most
          typical rows, and their texts.
        - ``support``: from 0 to 1, how well the group's rows are found again when they are held
          out and placed as new ones (an F1 score).
        - ``separation``: high for a group that stands apart, low for a slice of a continuum.
        - ``stability``: the share of subsamples in which it comes back.
        - ``node``: its branch in ``dendrogram_``.
        - ``id``: an integer that no edit or update changes or reuses. Paths may be renumbered.
    dendrogram_ : Dendrogram
        The estimator's tree, rebuilt where needed so that each group is one branch. It has the
        rows' names.
    edits_ : DataFrame
        The edits so far, oldest first.
    changes_ : DataFrame
        What the last ``update`` did to each group, indexed by id: its ``id``, ``path`` and
        ``name``, the ``rows_added``, and whether it ``is_new``.
    estimator_ : estimator or None
        The fitted estimator, or None if a tree was given.
    batch_ : ndarray of shape (n_rows,) or None
        Each row's batch, if the views had any.
    n_features_in_ : int
        The number of columns of ``X``.

    Examples
    --------
    >>> traits = {"wings": [4, 4, 0], "song": [4, 0, 0], "hum": [0, 4, 0], "fins": [0, 0, 9]}
    >>> animals = pd.DataFrame(traits).loc[np.repeat([0, 1, 2], 40)].reset_index(drop=True)
    >>> animals += np.random.default_rng(0).normal(0, 0.3, animals.shape)
    >>> taxonomy = Taxonomy(depth=1).fit(animals)
    >>> birds, insects, fish = taxonomy.place(animals[::40])["id"]
    >>> taxonomy = taxonomy.merge([birds, insects], name="fliers").rename({fish: "fish"})
    >>> taxonomy.groups_.sort_values("name")[["name", "size"]].values.tolist()
    [['fish', 40], ['fliers', 80]]
    """

    __metadata_request__fit: ClassVar = {"levels": True, "texts": True}

    def __init__(
        self,
        estimator: Any = None,
        *,
        depth: int | str = "auto",
        min_size: int | str = "auto",
        min_evidence: float = MIN_EVIDENCE,
        name_by: Any = None,
        namer: Callable[..., str] | None = None,
    ) -> None:
        self.estimator = estimator
        self.depth = depth
        self.min_size = min_size
        self.min_evidence = min_evidence
        self.name_by = name_by
        self.namer = namer

    def fit(
        self, X: Any, y: Any = None, *, levels: Any = None, texts: Any = None, **fit_params: Any
    ) -> Self:
        """Build the tree, and find and describe the groups. Earlier edits are forgotten.

        Parameters
        ----------
        X : views, table or comparisons
            What the estimator takes. With a frozen one or a tree, the rows that this was built
            from, which are matched to its leaves by name.
        y : None
            Ignored.
        levels : array-like of shape (n_rows,) or (n_rows, n_levels), optional
            Your own groups, nested from coarse to fine, which are kept exactly. Labels that are
            text become their names. Rows without a label form a group of their own.
        texts : array-like of str of shape (n_rows,), optional
            They name and illustrate the groups, and do not shape the tree.
        **fit_params : dict
            For the estimator's ``fit``, such as ``known=``, ``responses=`` or ``raters=``. In a
            Pipeline they go to the last step. A known class names the group that it fills.

        Returns
        -------
        self
        """
        with self._changing(anew=True) as twin:
            twin._fit(X, levels, texts, fit_params)
        return self

    def place(self, X: Any, *, min_confidence: float = SURE_ENOUGH) -> pd.DataFrame:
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

            - ``path``, ``name`` and ``id``: the group.
            - ``confidence``: the estimated chance that the row belongs to that group.
            - ``novelty``: the share of training rows that fit the groups better than this one.
              It is above 0.95 if the rows of ``X`` together show the row to be of a new kind.
            - ``is_new``: whether the novelty exceeds 0.95, as it does for one known row in 20.
        """
        check_real("min_confidence", min_confidence, 0, 1, ends="[]")
        check_is_fitted(self)
        views, points, fitted = self._locate(X)
        placed = place_together(fitted, views, points)
        places = list_places(self._table(), *placed, min_confidence)
        return places if views.row_names is None else places.set_axis(list(views.row_names))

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
        check_is_fitted(self)
        points = self._locate(X)[1]
        chosen = place_points(self._placer_, self._points_, self._groups_, points)[0]
        return np.searchsorted(self._groups_.finest, chosen[:, -1])

    def update(self, X: Any, texts: Any = None) -> Self:
        """Take in new rows. Old rows keep their groups, and ids, names and edits stay.

        Rows of a kind that was not there become new groups. ``levels_`` and ``dendrogram_`` grow
        by the new rows, in their order, and ``changes_`` says what happened.

        Parameters
        ----------
        X : views or table
            Rows like those that ``fit`` saw, none of which is in the taxonomy yet.
        texts : array-like of str of shape (n_rows,), optional
            Their texts, as for ``fit``.

        Returns
        -------
        self
        """
        check_is_fitted(self)
        with self._changing() as twin:
            twin._update(X, texts)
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

        Cells that are not among the taxonomy's rows are placed. The first two columns then hold
        what ``place`` says, the levels hold the likeliest groups, and ``obs`` also gets
        ``taxonomy_confidence``, ``taxonomy_novelty`` and ``taxonomy_is_new``.

        Parameters
        ----------
        data : AnnData or MuData
            It is changed in place. What an earlier call wrote is replaced. If one of the keys
            holds anything else, an error is raised and nothing is written.
        key : str, default="taxonomy"
            The start of every new key. Change it to keep several taxonomies in one object.
        """
        write_annotations(data, key, read_contents(self), self._locate)

    def to_newick(self, path: str | PathLike[str] | None = None) -> str:
        """Return the tree in Newick format, with each group's name and support on its branch.

        Parameters
        ----------
        path : str or path, optional
            Also write the text to this file.

        Returns
        -------
        str
            A group is written as ``(...)name:length[&&NHX:B=support]``, and one with an only
            subgroup as ``name / subgroup``. A group of one row is just that leaf.
        """
        table, n = self._table(), self.dendrogram_.n_leaves
        branches = table[table["node"] >= n].groupby("node")
        support = branches["support"].first().reindex(range(n, 2 * n - 1))
        names = branches["name"].agg(" / ".join).to_dict()
        return self.dendrogram_.to_newick(path, branch_names=names, support=support)

    def to_html(
        self,
        path: str | PathLike[str] | None = None,
        *,
        labels: Any = None,
        coordinates: Any = None,
        title: str = "Taxonomy",
    ) -> str:
        """Return a self-contained page on which to see the groups and correct them.

        Parameters
        ----------
        path : str or path, optional
            Also write the page to this file.
        labels : array-like of shape (n_rows,), DataFrame or dict of columns, optional
            Known classes to compare the groups with. A pandas index is matched to the rows' names.
            Rows whose label is None, NaN or "" are left out of the make-up.
        coordinates : array-like of shape (n_rows, 2), str or False, optional
            The map: your own points, of which a DataFrame is matched by name, or a key of the
            ``obsm`` that ``fit`` saw. By default a t-SNE by openTSNE, which the extra ``map``
            installs. False leaves it out.
        title : str, default="Taxonomy"
            The page's heading.

        Returns
        -------
        str
            The HTML, which needs no network. As a notebook cell's value it shows the explorer.
        """
        from .page import write_explorer  # only when a page is asked for

        contents = read_contents(self)
        return write_explorer(contents, path, labels=labels, coordinates=coordinates, title=title)

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the routes of ``levels=`` and ``texts=``, and those to the estimator's fit."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if (estimator := sources.choose_estimator(self.estimator)) is None:
            return router
        estimator = estimator.estimator if isinstance(estimator, FrozenEstimator) else estimator
        mapping = MethodMapping().add(caller="fit", callee="fit")
        mapping.add(caller="fit_predict", callee="fit")
        return router.add(estimator=estimator, method_mapping=mapping)

    @property
    def changes_(self) -> pd.DataFrame:
        """What the last ``update`` did to each group. Before the first, it has no rows."""
        return growth.list_changes(self._table(), self._added_)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns that ``fit`` saw, if they had any."""
        if self.estimator_ is not None:
            return self.estimator_.feature_names_in_
        if (names := join_columns(self._space_.schema[2])) is None:
            raise AttributeError("This Taxonomy has seen no feature names.")
        return np.array(names, dtype=object)

    def _fit(self, X: Any, levels: Any, texts: Any, fit_params: dict[str, Any]) -> None:
        depth, settings = check_integer_or_auto("depth", self.depth, 1), self._check_settings()
        model, tree, reading = sources.fit_tree(self.estimator, X, fit_params)
        views, last = reading.views, final_estimator(model)
        known = {name.rpartition("__")[2]: value for name, value in fit_params.items()}.get("known")
        n, keys = len(views), row_keys(views)._replace(names=tree.names)
        texts, features = (
            check_texts(texts, n, keys),
            views if sources.has_features(model) else None,
        )
        self.estimator_, self._tree_, self._row_prints_ = model, tree, reading.prints
        self.n_features_in_ = getattr(model, "n_features_in_", views.shape[1])
        self._texts_ = growth.append_texts(None, 0, row_texts(features, texts), n)
        self._maps_ = sources.read_maps(X, n)
        self._batches_, self._batch_names_ = growth.number_all_batches([(views.batch, n)])
        self._steps_, self._versions_, self._added_ = [], [], {}

        verbose, kinds = getattr(last, "verbose", False), getattr(last, "scaling_", {})
        with own_threads(), ThreadPoolExecutor(1) as aside, announce("Finding groups", verbose):
            self._space_, points = fit_space(views, last, reading.components)
            sample = draw_sample(points, reading.vectors, settings["min_size"])
            del reading  # the components are as large as the points
            subsamples = aside.submit(cluster_subsamples, sample)
            if levels is None:
                groups = nest_levels(
                    find_model_levels(last, tree, sample, depth, self.min_evidence)
                )
            else:
                groups = nest_given_levels(read_known(levels, n, keys, "levels"), tree.names)
            if known is not None:
                groups = name_by_known(groups, read_known(known, n, keys, "known"))
        with own_threads(), announce("Describing groups", verbose):
            self._store_ = collect_store(
                features, points, groups.labels, texts, self.name_by, kinds
            )
            self._points_, self._subsamples_ = points, subsamples.result()
            if features is not None:
                self._space_ = keep_exemplars(self._space_, views, groups.labels)
            self._placer_ = start_placer(sample, n)
            self._set_groups(groups, {})

    @own_threads()
    def _update(self, X: Any, texts: Any) -> None:
        settings, old = self._check_settings(), self._groups_
        views, new_points, fitted = self._locate(X)
        n, m, (views, prints) = len(old.labels), len(views), scan(views)
        names = growth.append_names(self._tree_, views.row_names, self._row_prints_, prints)
        texts = check_texts(texts, m, row_keys(views))
        labels, parents, self._placer_, self._space_ = place_update(
            fitted, views, new_points, **settings
        )
        groups = growth.append_rows(old, labels, parents)

        self._points_ = points = np.vstack([self._points_, new_points])
        self._tree_ = extend_tree(self._tree_, points, groups.homes, names)
        self._store_ = extend_store(self._store_, views, points, groups.labels, texts)
        if self._subsamples_ is None or len(parents) or n + m > 2 * self._subsamples_.rows[-1]:
            self._subsamples_ = cluster_subsamples(draw_sample(points, None, settings["min_size"]))
        self._texts_ = growth.append_texts(self._texts_, n, row_texts(views, texts), m)
        self._maps_ = growth.append_maps(self._maps_, sources.read_maps(X, m), m)
        batches = [(self.batch_, n), (views.batch, m)]
        self._batches_, self._batch_names_ = growth.number_all_batches(batches)
        self._row_prints_ = np.append(self._row_prints_, prints)
        self._added_ = growth.count_added(old, groups)
        # A lone group's automatic name, "all", does not outlive the arrival of another.
        self._set_groups(groups, self._names() if len(old.ids) > 1 else {})

    def _locate(self, X: Any) -> tuple[Views, np.ndarray, Fitted]:
        last = sources.prepare_new_rows(self.estimator_, X)
        fitted = Fitted(self._space_, self._placer_, self._points_, self._groups_)
        views, points, space = locate_rows(*fitted, last)
        return sources.restore_row_names(views, X), points, fitted._replace(space=space)

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        if not hasattr(self, "groups_"):
            return super()._repr_mimebundle_(**kwargs)
        return {"text/plain": repr(self), "text/html": format_table(self._table())}

    @property
    def _repr_html_(self) -> Callable[[], str]:
        if not hasattr(self, "groups_"):
            return super()._repr_html_
        return lambda: format_table(self._table())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if (estimator := sources.choose_estimator(self.estimator)) is not None:
            tags.input_tags = get_tags(estimator).input_tags
        return tags
