"""What QuadrupletKernelAL and QuadrupletAL share: comparisons in, and agreement as the score."""

import warnings
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._base.tree_estimator import TreeEstimator
from .._input.judgments import (
    Comparisons,
    check_comparisons,
    check_range,
    count_answers,
    count_objects,
    mark_objects,
)
from .._input.pairing import follow_frame
from .._input.parameters import check_option
from .._input.responses import number_raters
from .._tree.assemble import SortedMerges
from ..metrics._revenue import share_agreeing
from .coordinates import locate_objects
from .points import embed_votes, to_embedding
from .raters import weigh_raters
from .uncompared import add_uncompared
from .votes import Votes, count_votes

_N_SHOWN = 5  # objects or raters that a warning names
# A fit that needs no points keeps this many answers, from which ``embedding_`` can be made.
_ANSWERS_AN_OBJECT = 500


class ComparisonTreeEstimator(TreeEstimator):
    """A tree over the objects that comparisons mention. Subclasses write ``_link``."""

    # Answers show only which distance is larger, which blurs gaps. Random ones stay below this too.
    _evidence_share = 2 / 3

    n_objects: int | None
    repeats: str
    _points_: np.ndarray | None

    # With scikit-learn's metadata routing on, a search hands these over without being told.
    __metadata_request__fit: ClassVar = {"responses": True, "raters": True}
    __metadata_request__score: ClassVar[dict[str, Any]] = {"responses": True}

    def fit(self, X: Any, y: Any = None, *, responses: Any = None, raters: Any = None) -> Self:
        """Build the tree.

        Parameters
        ----------
        X : array-like or DataFrame of shape (m, 3) or (m, 4)
            Indices from 0, or names. A row (i, j, k) says that i is nearer to j than to k, and a
            row (i, j, k, l) that i and j are more alike than k and l.
        y : None
            Ignored.
        responses : array-like of shape (m,), optional
            Whether each row holds: True or +1 for yes, False or -1 for the reverse, 0 for a tie.
            Numbers that are only 0 and 1 are read as False and True, with a warning.
        raters : array-like of shape (m,), optional
            Who gave each answer, as numbers or text. Each rater's votes then count as much as
            ``rater_weights_`` says, and careless raters are named in a warning. To tell a rater
            who always presses one button from a random one, pass the rows as they were shown,
            with ``responses``.

        Returns
        -------
        self
        """
        with self._fitting() as twin:
            twin._fit(X, y, responses, follow_frame(X, raters, "raters"))
            if self.n_clusters == "auto":
                twin._pick_level(locate_objects(twin, X, responses, raters))
        return self

    def fit_predict(
        self, X: Any, y: Any = None, *, responses: Any = None, raters: Any = None
    ) -> np.ndarray:
        """Call ``fit`` and return ``labels_``: one label per object, not per row of ``X``.

        Parameters
        ----------
        X, y, responses, raters
            As in :meth:`fit`.
        """
        return self.fit(X, y, responses=responses, raters=raters).labels_

    def score(self, X: Any, y: Any = None, *, responses: Any = None) -> float:
        """Return the share of these comparisons that the tree agrees with; chance is 0.5.

        This is :func:`skhier.metrics.comparison_agreement`, except that an answer about an object
        which the training rows lacked counts one half. Every answer counts the same, whoever gave
        it.

        Parameters
        ----------
        X, y, responses
            Training or held-out answers, as :meth:`fit` takes them.
        """
        check_is_fitted(self)
        comparisons = check_comparisons(X, responses)
        if self.n_objects is not None and comparisons.names is None:
            check_range(comparisons.quadruplets, self.n_objects, f"n_objects is {self.n_objects}")
        if responses is None and self._had_responses_:
            warnings.warn(
                "fit had responses and score has none, so each row is taken as true. For a search, "
                "order the rows first with skhier.comparisons.from_responses(X, responses).",
                stacklevel=2,
            )
        return share_agreeing(comparisons, self.dendrogram_, strict=False)

    @property
    def embedding_(self) -> np.ndarray:
        """The objects as points whose distances explain the answers.

        Unless the tree needed them, they are fitted when they are asked for, which can take
        longer than the tree did.
        """
        check_is_fitted(self)
        if (points := self._points_) is None:
            if self._answers_ is None:
                raise AttributeError("This model was stored without embedding_. Fit it again.")
            (rows, net), n = self._answers_, self.n_leaves_ - len(self.uncompared_)
            points = _fit_answers(rows.tobytes(), net.tobytes(), n)
        return to_embedding(points, self.n_leaves_, self.uncompared_)

    def _link(self, votes: Votes, compared: np.ndarray) -> tuple[SortedMerges, np.ndarray | None]:
        """Return the tree over the ``compared`` objects, and points if it needed any."""
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, responses: Any, raters: Any) -> None:
        check_option("repeats", self.repeats, ["majority", "count"])
        comparisons = check_comparisons(X, responses)
        n = count_objects(comparisons, self.n_objects)
        self._check_n_clusters(n)
        if responses is None and _looks_like_responses(y, len(comparisons.signs)):
            warnings.warn("y is ignored. Pass answers as fit(X, responses=...).", stacklevel=3)
        self.object_names_ = comparisons.names
        self.n_features_in_ = np.shape(X)[1]
        self._had_responses_ = responses is not None

        rows, weights = comparisons.decided, self._weigh_answers(comparisons, raters, n)
        compared = mark_objects(comparisons.quadruplets, n)
        self.uncompared_ = np.flatnonzero(~compared)
        self.n_answers_ = count_answers(rows if weights is None else rows[weights > 0], n)
        self._warn_of_gaps(compared)

        if not compared.all():
            rows = (compared.cumsum(dtype=np.int32) - 1)[rows]
        votes = count_votes(rows, int(compared.sum()), self.repeats == "majority", weights)
        if votes.matrix.nnz == 0:
            warnings.warn("All answers tie or cancel out: the tree is arbitrary.", stacklevel=3)
        merges, points = self._link(votes, compared)
        self._set_tree(add_uncompared(merges, compared), comparisons.names)
        self._points_ = points
        self._answers_ = (
            votes.sample(_ANSWERS_AN_OBJECT * votes.n_objects) if points is None else None
        )

    def _weigh_answers(self, comparisons: Comparisons, raters: Any, n: int) -> np.ndarray | None:
        """Judge the raters, and return the weight of each answer that is not a tie."""
        self.rater_weights_: dict[Any, float] = {}
        self.rater_flags_: dict[Any, str] = {}
        if raters is None:
            return None
        rater, ids = number_raters(raters, len(comparisons.signs), "raters")
        weights, flags = weigh_raters(comparisons, rater, n)
        self.rater_weights_ = dict(zip(ids, weights.tolist(), strict=True))
        self.rater_flags_ = {who: flag for who, flag in zip(ids, flags, strict=True) if flag}
        if self.rater_flags_:
            shown = _list_some([f"{who!r} ({flag})" for who, flag in self.rater_flags_.items()])
            warnings.warn(
                f"{len(self.rater_flags_)} of {len(ids)} raters look careless, and their answers "
                f"are left out: {shown}. rater_flags_ lists them.",
                stacklevel=4,
            )
        return weights[rater[comparisons.signs != 0]]

    def _warn_of_gaps(self, compared: np.ndarray) -> None:
        """Name the objects that are in no answer, or in too few."""
        names = np.array(list(map(repr, self.object_names_ or range(len(compared)))), object)
        if not compared.all():
            from_one = self.object_names_ is None and not compared[0]
            warnings.warn(
                f"{len(self.uncompared_)} object(s) appear in no comparison: "
                f"{_list_some(names[~compared].tolist())}. Their place in the tree is arbitrary; "
                f"uncompared_ lists them.{' Indices count from 0.' if from_one else ''}",
                stacklevel=4,
            )
        # An answer is one bit, and choosing among the places beside n - 1 others takes this many.
        needed = int(np.ceil(np.log2(compared.sum() - 1)))
        if scarce := names[compared & (self.n_answers_ < needed)].tolist():
            warnings.warn(
                f"{len(scarce)} object(s) are in fewer than {needed} answers, too few to place "
                f"them: {_list_some(scarce)}. n_answers_ has the counts, and "
                "skhier.active.suggest finds questions that would help.",
                stacklevel=4,
            )


@lru_cache(4)  # not on the model, which reading an attribute must not change
def _fit_answers(quadruplets: bytes, net: bytes, n_objects: int) -> np.ndarray:
    rows = np.frombuffer(quadruplets, np.int16).reshape(-1, 4).astype(np.int32)
    return embed_votes(count_votes(rows, n_objects, False, np.frombuffer(net, np.float32)))


def had_responses(model: ComparisonTreeEstimator) -> bool:
    """Whether the model was fitted with ``responses``."""
    return model._had_responses_


def _looks_like_responses(y: Any, n_rows: int) -> bool:
    given = np.asarray(y)
    if given.shape != (n_rows,) or given.dtype.kind not in "bif":
        return False
    if given.dtype.kind == "b":
        return not given.all()
    return bool(np.isin(given, (-1, 0, 1)).all() and (given.min() == -1 or np.ptp(given) == 1))


def _list_some(items: list[str]) -> str:
    return ", ".join(items[:_N_SHOWN]) + (", ..." if len(items) > _N_SHOWN else "")
