"""The tree that every estimator returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._files import write_atomically
from .._input.labels import read_labels
from .._input.parameters import check_integer
from .assemble import merge_along_gaps
from .checks import check_children, check_heights, check_view_support
from .cuts import rank_peaks, score_cuts
from .groups import link_groups
from .merges import LeafLayout, lay_out_leaves, number_by_first_row, strictly_increasing
from .newick import format_newick


class Dendrogram:
    """An immutable binary tree over ``n`` leaves, with strictly increasing merge heights.

    Nodes are numbered as in SciPy: the leaves are ``0 .. n-1``, and row ``t`` of
    ``children`` creates node ``n + t``. Every estimator leaves its tree in ``dendrogram_``, and
    :meth:`from_linkage` reads one of SciPy's. The parameters are also read-only attributes.

    Parameters
    ----------
    children : array-like of shape (n - 1, 2)
        The two nodes that each merge joins.
    heights : array-like of shape (n - 1,)
        The height of each merge: finite, non-negative and strictly increasing, so that a cut can
        give any number of groups. :meth:`from_linkage` accepts ties.
    names : sequence of str, optional
        One name per leaf. Pictures and exports show it, and labels are matched by it.
    view_names : sequence of str, optional
        The views that the tree was built from. They name the columns of ``view_support``.
    view_support : array-like of shape (n - 1, n_views), optional
        How strongly each view supports each merge's branch, from -1 to 1. The estimators give
        the branch's cosine silhouette against its sibling, and 0 where a view cannot tell.

    Examples
    --------
    >>> tree = Dendrogram([[0, 2], [1, 3], [4, 5]], [0.1, 0.2, 1.0])
    >>> tree.cut(2)
    array([0, 1, 0, 1])
    >>> tree.leaf_order
    array([0, 2, 1, 3])
    """

    children: np.ndarray
    heights: np.ndarray
    names: tuple[str, ...] | None
    view_names: tuple[str, ...] | None
    view_support: np.ndarray | None

    def __init__(
        self,
        children: ArrayLike,
        heights: ArrayLike,
        names: Sequence[str] | None = None,
        view_names: Sequence[str] | None = None,
        view_support: ArrayLike | None = None,
    ) -> None:
        children = check_children(children)
        heights = check_heights(heights, len(children))
        names = None if names is None else tuple(map(str, names))
        if names is not None and len(names) != len(children) + 1:
            raise ValueError(f"names has {len(names)} entries for {len(children) + 1} leaves.")
        view_names = None if view_names is None else tuple(map(str, view_names))
        if view_support is not None:
            view_support = check_view_support(view_support, len(children), len(view_names or ()))
        vars(self).update(children=children, heights=heights, names=names)
        vars(self).update(view_names=view_names, view_support=view_support)

    @classmethod
    def from_linkage(cls, linkage: ArrayLike, names: Sequence[str] | None = None) -> Dendrogram:
        """Read a SciPy linkage matrix.

        The order of merges is kept. Tied and inverted heights are raised just enough to
        increase strictly.

        Parameters
        ----------
        linkage : array-like of shape (n - 1, 4)
            As ``scipy.cluster.hierarchy.linkage`` returns it.
        names : sequence of str, optional
            One name per leaf.

        Returns
        -------
        Dendrogram
        """
        matrix = np.asarray(linkage, dtype=np.float64)
        if matrix.ndim != 2 or matrix.shape[1] != 4:
            raise ValueError(f"A linkage matrix has shape (n - 1, 4); got {matrix.shape}.")
        finite = np.isfinite(matrix).all(axis=1)
        if not finite.all():
            raise ValueError(f"Row {finite.argmin()} of the linkage matrix has NaN or infinity.")
        return cls(matrix[:, :2], strictly_increasing(matrix[:, 2]), names)

    def to_linkage(self) -> np.ndarray:
        """Return a new SciPy linkage matrix of shape (n - 1, 4)."""
        return np.column_stack([self.children, self.heights, self.sizes])

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return len(self.children) + 1

    @property
    def sizes(self) -> np.ndarray:
        """The number of leaves under each merge."""
        return self.layout.sizes[self.n_leaves :]

    @property
    def leaf_order(self) -> np.ndarray:
        """The leaves from left to right, as SciPy draws them."""
        return self.layout.order

    def leaves(self, node: int) -> np.ndarray:
        """Return the leaves under a node, from left to right.

        Parameters
        ----------
        node : int
            From 0 to ``2 * n - 2``, which is the root.

        Returns
        -------
        ndarray of int
        """
        check_integer("node", node, 0, 2 * self.n_leaves - 2)
        start = self.layout.starts[node]
        return self.leaf_order[start : start + self.layout.sizes[node]]

    def common_ancestor(self, rows: ArrayLike) -> int:
        """Return the lowest common ancestor of some leaves: the smallest branch that holds them.

        Parameters
        ----------
        rows : array-like of int, or of bool of shape (n,)
            The leaves, by their numbers or as a mask such as ``labels_ == 3``.

        Returns
        -------
        int
            A node. For its row of ``heights`` or ``view_support``, subtract ``n_leaves``.

        Examples
        --------
        >>> tree = Dendrogram([[0, 2], [1, 3], [4, 5]], [0.1, 0.2, 1.0])
        >>> tree.common_ancestor(tree.cut(2) == 1)
        5
        """
        leaves = np.asarray(rows)
        if leaves.dtype == bool and leaves.shape == (self.n_leaves,):
            leaves = np.flatnonzero(leaves)
        is_numbers = leaves.size and leaves.dtype.kind in "iu"
        if not is_numbers or leaves.min() < 0 or leaves.max() >= self.n_leaves:
            raise ValueError(
                f"rows must pick at least one leaf, by numbers from 0 to {self.n_leaves - 1} "
                f"or by a mask of length {self.n_leaves}."
            )
        positions = self.layout.starts[leaves]
        merges = self.layout.gaps[positions.min() : positions.max()]
        return self.n_leaves + int(merges.max()) if len(merges) else int(leaves.flat[0])

    def lowest_common_ancestors(self, first: ArrayLike, second: ArrayLike) -> np.ndarray:
        """Return the merge at which each pair of leaves meets, in O(n + n_pairs log n).

        Parameters
        ----------
        first, second : array-like of int of shape (n_pairs,)
            The two leaves of each pair.

        Returns
        -------
        ndarray of shape (n_pairs,)
            Rows of ``children``, ``heights`` and ``sizes``, or -1 where a pair is one leaf twice.

        Examples
        --------
        >>> tree = Dendrogram([[0, 2], [1, 3], [4, 5]], [0.1, 0.2, 1.0])
        >>> tree.heights[tree.lowest_common_ancestors([0, 0], [2, 3])]
        array([0.1, 1. ])
        """
        return self.layout.lowest_common_ancestors(np.asarray(first), np.asarray(second))

    def induced_tree(self, leaves: ArrayLike) -> Dendrogram:
        """Return the tree over some leaves, which meet in the same order as they do here.

        Parameters
        ----------
        leaves : array-like of int of shape (m,)
            At least two leaves. They become the new tree's leaves 0 to m - 1, and may repeat.

        Returns
        -------
        Dendrogram
            Its heights only number the merges, from 1.
        """
        leaves = np.asarray(leaves)
        # Repeats join in a fixed shuffled order: their own could give away sorted labels.
        shuffled = np.random.default_rng(0).permutation(len(leaves))
        line = shuffled[np.argsort(self.layout.starts[leaves[shuffled]], kind="stable")]
        gaps = self.lowest_common_ancestors(leaves[line[:-1]], leaves[line[1:]])
        return Dendrogram(merge_along_gaps(line, gaps), np.arange(1, len(leaves)))

    def over_groups(self, labels: Any) -> Dendrogram:
        """Return a tree whose leaves are groups that you already have, such as Leiden clusters.

        It is average linkage on the mean height at which the rows of two groups meet here, so
        groups that are branches keep their order and heights. It takes O(n k^2) for k groups.

        Parameters
        ----------
        labels : array-like of shape (n,)
            Each leaf's group, or None, NaN or "" to leave it out. A Series is matched by name.

        Returns
        -------
        Dendrogram
            One leaf per group, in sorted order and named after it.

        Examples
        --------
        >>> tree = Dendrogram([[0, 2], [1, 3], [4, 5]], [0.25, 0.5, 1.0])
        >>> tree.over_groups(["ant", "cat", "bee", "cat"]).to_newick()
        '(cat:1.0,(ant:0.25,bee:0.25):0.75);\\n'
        """
        numbers, groups = read_labels(labels, self.n_leaves, self.names, "labels")
        if len(groups) < 2:
            raise ValueError(f"labels must hold at least 2 groups; got {len(groups)}.")
        merges = link_groups(self.children, self.heights, self.layout, numbers)
        return Dendrogram.from_linkage(merges, groups.tolist())

    def cut(
        self, n_clusters: ArrayLike | None = None, *, height: ArrayLike | None = None
    ) -> np.ndarray:
        """Return flat groups, numbered from 0 in the order of their first rows.

        Parameters
        ----------
        n_clusters : int or sequence of int, optional
            Exactly this many groups, from 1 to ``n``.
        height : float or sequence of float, optional
            Keep the merges at or below this height. Give this or ``n_clusters``.

        Returns
        -------
        ndarray of shape (n,), or (n, n_cuts) for a sequence
        """
        if (n_clusters is None) == (height is None):
            raise ValueError("Give either n_clusters or height.")
        if height is not None:
            levels = np.asarray(height, dtype=np.float64)
            if np.isnan(levels).any():
                raise ValueError("height is NaN.")
            n_clusters = self.n_leaves - np.searchsorted(self.heights, levels, side="right")
        counts = np.asarray(n_clusters)
        labels = np.empty((self.n_leaves, counts.size), dtype=np.intp)
        for column, count in enumerate(counts.ravel().tolist()):
            check_integer("n_clusters", count, 1, self.n_leaves)
            undone = self.layout.gaps >= self.n_leaves - count
            labels[self.leaf_order, column] = np.concatenate([[0], np.cumsum(undone)])
            labels[:, column] = number_by_first_row(labels[:, column])
        return labels.reshape(self.n_leaves, *counts.shape)

    def rank_cuts(self, n_best: int = 5) -> np.ndarray:
        """Suggest numbers of groups to cut the tree into, best first.

        A cut is good when being in different groups correlates, over all pairs of leaves, with
        meeting high in the tree. Cuts that beat both k - 1 and k + 1 groups come first. It reads
        only heights, in O(n log n), so it suggests cuts even for noise.

        Parameters
        ----------
        n_best : int, default=5
            The most suggestions to return.

        Returns
        -------
        ndarray of int
            Numbers of groups, from 2 to n / 2.
        """
        check_integer("n_best", n_best, 1)
        scores = score_cuts(self.heights, self.layout.sizes[self.children].prod(axis=1))
        return rank_peaks(scores[: max(1, self.n_leaves // 2 - 1)])[:n_best] + 2

    def to_newick(
        self,
        path: str | PathLike[str] | None = None,
        *,
        branch_names: Mapping[int, str] | None = None,
        support: ArrayLike | None = None,
    ) -> str:
        """Return the tree in Newick format, and write it to ``path`` as UTF-8 if one is given.

        Leaves carry their names, quoted where needed, or else their row numbers. A line break
        in a name becomes a space, and a backslash at its end or before an apostrophe is doubled.
        A branch is as long as the drop in height from its parent.

        Parameters
        ----------
        path : str or path, optional
            Also write the text to this file.
        branch_names : dict of int to str, optional
            Names of inner nodes, by node number.
        support : array-like of shape (n - 1,), optional
            One value per merge, as from ``branch_support``, or NaN for none. It is written as the
            node's label, or with ``branch_names`` as the NHX comment ``[&&NHX:B=0.98]``.

        Returns
        -------
        str

        Examples
        --------
        >>> Dendrogram([[0, 2], [1, 3]], [1.0, 3.0], ["ant", "O'Neil", "bee"]).to_newick()
        "('O''Neil':3.0,(ant:1.0,bee:1.0):2.0);\\n"
        """
        text = format_newick(
            self.children, self.heights, self.layout, self.names, branch_names or {}, support
        )
        if path is not None:
            with write_atomically(path) as file:
                file.write(text.encode("utf-8"))
        return text

    def to_html(
        self,
        path: str | PathLike[str] | None = None,
        *,
        labels: Any = None,
        n_clusters: int | None = None,
        coordinates: Any = None,
        title: str = "Dendrogram",
    ) -> str:
        """Return a self-contained page on which to fold, search, cut and inspect the tree.

        Parameters
        ----------
        path : str or path, optional
            Also write the page to this file.
        labels : array-like of shape (n,), DataFrame or dict of columns, optional
            Known classes, whose mix is shown for every branch. With several columns, the reader
            picks the one that gives the colours. A pandas index is matched to the leaves' names.
            Rows whose label is None, NaN or "" are left out of the mix.
        n_clusters : int, optional
            Where the cut starts. By default the best of :meth:`rank_cuts`.
        coordinates : array-like of shape (n, 2), optional
            The leaves' points on a map, such as a UMAP, which is then shown beside the tree. A
            DataFrame is matched by name, and a leaf with NaN is left off the map.
        title : str, default="Dendrogram"
            The page's heading.

        Returns
        -------
        str
            The HTML, which needs no network. As a notebook cell's value it shows the explorer.

        Examples
        --------
        >>> tree = Dendrogram([[0, 2], [1, 3]], [1.0, 3.0], ["ant", "cat", "bee"])
        >>> tree.to_html(labels=["insect", "mammal", "insect"]).splitlines()[0]
        '<!DOCTYPE html>'
        """
        from .._explorer.coordinates import read_coordinates  # only when a page is asked for
        from .._explorer.page import write_page

        n_clusters = self.rank_cuts(1)[0] if n_clusters is None else n_clusters
        check_integer("n_clusters", n_clusters, 1, self.n_leaves)
        if coordinates is not None:
            coordinates = read_coordinates(coordinates, self.n_leaves, self.names, {})
        shown = {"labels": labels, "title": title, "points": coordinates}
        return write_page(self, path, n_clusters=n_clusters, **shown)

    @cached_property
    def layout(self) -> LeafLayout:
        """The span of leaves that each node covers when the leaves are drawn in a line.

        ``order`` is the leaf at each position. Node ``i`` covers ``sizes[i]`` positions from
        ``starts[i]``, and row ``gaps[p]`` of ``children`` joins positions ``p`` and ``p + 1``.
        """
        layout = lay_out_leaves(self.children)
        for array in layout:
            array.flags.writeable = False
        return layout

    def _arguments(self) -> tuple[Any, ...]:
        return self.children, self.heights, self.names, self.view_names, self.view_support

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), self._arguments()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Dendrogram):
            return NotImplemented
        return all(map(np.array_equal, self._arguments(), other._arguments()))

    def __hash__(self) -> int:
        return hash(self.children.tobytes())

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A Dendrogram is immutable: cannot set {name!r}.")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"A Dendrogram is immutable: cannot delete {name!r}.")

    def __repr__(self) -> str:
        return f"Dendrogram(n_leaves={self.n_leaves}, height={self.heights[-1]:.4g})"
