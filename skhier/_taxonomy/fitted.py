"""A taxonomy's fitted state, and the one place where it is made to agree with the groups."""

import hashlib
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._base.estimator import AtomicEstimator
from .._input.parameters import check_integer_or_auto, check_real
from .._levels.trust import Subsamples, rate_levels
from .._threads import own_threads
from .._tree.dendrogram import Dendrogram
from .branches import gather_groups
from .describing import Recollection, Store, describe_groups
from .editing.history import Step
from .groups import Groups
from .placing import Placer, Space, fit_placer


class FittedGroups(AtomicEstimator):
    """Holds the groups, and all that is needed to describe other groups of the same rows."""

    min_size: int | str
    min_evidence: float
    namer: Callable[..., str] | None
    dendrogram_: Dendrogram
    groups_: pd.DataFrame
    _groups_: Groups
    _tree_: Dendrogram  # the estimator's, with the rows of updates added
    _points_: np.ndarray
    _texts_: list[str] | None
    _maps_: dict[str, np.ndarray]
    _batches_: np.ndarray  # each row's index into the next, or -1
    _batch_names_: list[str]
    _space_: Space
    _store_: Store | Recollection
    _subsamples_: Subsamples | None  # a file of format 2 has none
    _placer_: Placer
    _row_prints_: np.ndarray  # of the rows' values
    _added_: dict[int, tuple[int, bool]]  # by the last update
    _steps_: list[Step]
    _versions_: list[str]  # the fingerprint of each state that the groups have been in

    @property
    def batch_(self) -> np.ndarray | None:
        """Each row's batch, or None if the views had no batches."""
        names = self._batch_names_
        return np.array([*names, None], object)[self._batches_] if names else None

    def _check_settings(self) -> dict[str, Any]:
        """Return the arguments for a search for groups, in a fit, a split or an update."""
        check_real("min_evidence", self.min_evidence, 0)
        if not (self.namer is None or callable(self.namer)):
            raise TypeError(f"namer must be a function; got {type(self.namer).__name__}.")
        min_size = check_integer_or_auto("min_size", self.min_size, 2)
        return {"min_size": min_size, "min_evidence": self.min_evidence}

    @contextmanager
    def _changing(self, *, anew: bool = False) -> Iterator[Self]:
        """Yield a twin whose state replaces ours if all goes well. Its values are shared."""
        with self._fitting() as twin:
            twin.__dict__.update({} if anew else vars(self))
            yield twin
        # Only now, so that a filter that makes errors of warnings loses no work.
        if problem := self.__dict__.pop("_problem_", None):
            warnings.warn(problem, stacklevel=4)

    @own_threads()
    def _set_groups(self, groups: Groups, kept: dict[int, str]) -> None:
        """Take these groups, and name anew those that have neither a given nor a ``kept`` name."""
        old, kept = vars(self).get("_groups_"), kept | groups.given_names
        unnamed: tuple[Any, ...] = groups[:5]
        if old and all(np.array_equal(a, b) for a, b in zip(old[:5], unnamed, strict=True)):
            self.groups_ = self._table().assign(name=[kept[group] for group in groups.ids])
            self._groups_ = groups
            return
        points, ids = self._points_, groups.ids.tolist()
        self._groups_, self.labels_, self.levels_ = groups, groups.labels.copy(), groups.levels
        self._versions_ = [*self._versions_, fingerprint_groups(self._tree_, groups)]
        self.dendrogram_, nodes = gather_groups(self._tree_, groups)
        self._placer_, support = fit_placer(points, groups, self._placer_)
        kept = {group: kept[group] for group in ids if group in kept}
        with ThreadPoolExecutor(1) as aside:
            rated = aside.submit(
                rate_levels, self._subsamples_, points, groups.chains[groups.labels]
            )
            table, self._problem_ = describe_groups(
                self._store_, groups, points, self._tree_.names, namer=self.namer, kept=kept
            )
        ratings = rated.result()
        columns = {
            "path": groups.paths,
            "name": list(map(kept.get, ids, table.pop("name"))),
            "level": groups.first_levels + 1,
            "size": groups.sizes,
            **table,
            "support": support,
            "separation": ratings[0],
            "stability": ratings[1],
            "node": nodes,
            "id": ids,
        }
        self.groups_ = pd.DataFrame(columns)

    def _table(self) -> pd.DataFrame:
        """Return a copy of ``groups_`` in its own order, even if the user has sorted it."""
        check_is_fitted(self)
        rows = self.groups_.set_index("id", drop=False).loc[self._groups_.ids]
        return rows.reset_index(drop=True)

    def _names(self) -> dict[int, str]:
        return dict(zip(self.groups_["id"].tolist(), self.groups_["name"], strict=True))


def fingerprint_groups(tree: Dendrogram, groups: Groups) -> str:
    """Return a short text that tells these groups of this tree from any others."""
    parts = tree.children.ravel(), groups.ids, groups.parents, groups.labels
    return hashlib.sha256(np.concatenate(parts).astype("<i4").tobytes()).hexdigest()[:16]
