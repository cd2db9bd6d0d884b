"""How a study's tree improves with the number of answers."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import cophenet
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from .._input.judgments import check_comparisons, count_objects, number_object_sets
from .._input.labels import check_labels
from .._input.pairing import follow_frame
from .._input.parameters import Seed, check_integer, make_generator
from .._quadruplet.base import ComparisonTreeEstimator
from .._quadruplet.raters import weigh_rows
from ..metrics import comparison_agreement
from ._resampling import numbered_clone

_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1)  # of the answers, at the default points
_N_HALVINGS = 3  # more make the stability less noisy, at two fits each for every point


def answer_curve(
    estimator: Any,
    X: Any,
    *,
    responses: Any = None,
    raters: Any = None,
    groups: Any = None,
    sizes: ArrayLike | None = None,
    n_folds: int = 5,
    n_jobs: int | None = None,
    random_state: Seed = 0,
) -> pd.DataFrame:
    """Show how accuracy and stability grew with the number of answers, to tell when to stop.

    Once both have levelled off, more answers of the same kind will change little. Each point of the
    curve costs ``n_folds + 6`` fits.

    Parameters
    ----------
    estimator : QuadrupletAL or QuadrupletKernelAL
        Fitted or not. It is not changed.
    X : array-like or DataFrame of shape (m, 3) or (m, 4)
        The comparisons, in the order in which they were collected. Shuffle a file that is sorted.
    responses : array-like of shape (m,), optional
        Whether each row holds, as in ``fit``.
    raters : array-like of shape (m,), optional
        Who gave each answer. The raters are judged once, on all rows, and the answers of those
        who get the weight 0 are neither fitted nor scored.
    groups : array-like of shape (m,), optional
        Rows of one group are held out together: pass the raters to predict new people. By default
        a group is all rows about the same objects, such as the repeats of a question.
    sizes : array-like of int, optional
        The numbers of rows at which to measure, such as the ends of the rounds. By default up to
        six, from a sixteenth to all.
    n_folds : int, default=5
        More folds fit on more of the rows, and take longer.
    n_jobs : int, optional
        The number of joblib workers. It does not change the result.
    random_state : int, Generator or RandomState, default=0
        Deals the groups to the folds. Try another to see how much the curve owes to chance.

    Returns
    -------
    DataFrame
        One row for each of the ``sizes``, in the index ``n_answers``.

        ``accuracy``, ``accuracy_error``
            The mean and standard error, over the folds, of the share of a fold's answers that a
            tree from the other folds' first rows agrees with. Every size is scored on the same
            answers. Chance is 0.5, and questions from ``suggest`` are harder than random ones.
        ``stability``
            The mean correlation between the cophenetic distances of two trees, from separate
            halves of the first rows. Chance is 0. A tree of all the rows is more stable than that.

    Examples
    --------
    >>> from skhier import QuadrupletAL
    >>> from skhier.datasets import make_planted_hierarchy, sample_triplets
    >>> similarity, _ = make_planted_hierarchy(2, 5, delta=0.3, random_state=0)
    >>> triplets = sample_triplets(similarity, 2000, noise=0.1, random_state=0)
    >>> curve = answer_curve(QuadrupletAL(), triplets, sizes=[100, 2000])
    >>> (curve["stability"] > 0.9).tolist()
    [False, True]
    """
    if not isinstance(estimator, ComparisonTreeEstimator):
        raise TypeError(f"estimator must take comparisons; got {type(estimator).__name__}.")
    comparisons = check_comparisons(X, responses)
    raters, groups = follow_frame(X, raters, "raters"), follow_frame(X, groups, "groups")
    rows, n = comparisons.quadruplets, count_objects(comparisons, estimator.n_objects)
    points = _check_sizes(sizes, len(rows))
    usable = (comparisons.signs != 0) & (weigh_rows(comparisons, raters, n) > 0)
    groups = number_object_sets(rows) if groups is None else groups
    groups = check_labels(groups, len(rows), None, "groups")[usable]
    parts = _deal_groups(groups, n_folds, make_generator(random_state))
    rows, place = rows[usable], np.flatnonzero(usable)
    least = 1 + max(place[part].min() for part in parts)
    if sizes is not None and points[0] < least:
        raise ValueError(
            f"The first {points[0]} rows are too few, or of too few groups, to be split. Start "
            f"sizes at {least} or more, or shuffle the rows."
        )
    points = points[points >= least]

    curve, template = [], numbered_clone(estimator, n, comparisons.names)
    # A part may well miss an object. Parallel takes this filter to its workers.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for size in points:
            jobs = (delayed(clone(template).fit)(rows[part & (place < size)]) for part in parts)
            fits = Parallel(n_jobs)(jobs)
            shares = [comparison_agreement(rows[~parts[f]], fits[f]) for f in range(n_folds)]
            halves = [fit.linkage_matrix_ for fit in fits[n_folds:]]
            stability = np.mean(list(map(_correlate, halves[::2], halves[1::2])))
            curve.append([np.mean(shares), np.std(shares, ddof=1) / np.sqrt(n_folds), stability])
    columns = ["accuracy", "accuracy_error", "stability"]
    return pd.DataFrame(curve, pd.Index(points, name="n_answers"), columns)


def _deal_groups(groups: np.ndarray, n_folds: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Mark the rows of each fit: first all but one fold, then the two sides of each halving."""
    group, ids = pd.factorize(groups)
    check_integer("n_folds", n_folds, 2)
    if n_folds > len(ids):
        raise ValueError(f"n_folds is {n_folds}, but the answers form only {len(ids)} group(s).")
    folds, *halvings = (rng.permutation(len(ids))[group] for _ in range(1 + _N_HALVINGS))
    parts = [folds % n_folds != fold for fold in range(n_folds)]
    return parts + [halving % 2 == side for halving in halvings for side in range(2)]


def _correlate(first: np.ndarray, second: np.ndarray) -> float:
    return cophenet(first, cophenet(second))[0]


def _check_sizes(sizes: ArrayLike | None, n_rows: int) -> np.ndarray:
    if sizes is None:
        return np.unique(np.ceil(np.multiply(_SHARES, n_rows)).astype(int))
    if np.ndim(sizes) != 1 or np.size(sizes) == 0:
        raise ValueError(f"sizes must be a list of numbers of rows; got {sizes!r}.")
    for size in np.asarray(sizes).tolist():
        check_integer("Each of sizes", size, 1, n_rows)
    return np.unique(np.asarray(sizes))
