"""Branch support by resampling."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import logit
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from .._base.feature_estimator import FeatureTreeEstimator, check_training_rows, place_rows
from .._input.judgments import check_comparisons, check_range
from .._input.labels import check_labels
from .._input.parameters import Seed, check_integer, check_option, make_generator
from .._input.responses import number_raters
from .._input.views import Views
from .._progress import track
from .._quadruplet.base import ComparisonTreeEstimator, had_responses
from .._tree.dendrogram import Dendrogram
from .._tree.overlaps import best_overlaps
from ._studies import numbered_clone, quiet_refits

Refit = Callable[[np.random.Generator], Dendrogram]

# The share of the rows of features, or of their groups, in each refit. Lower is a harder test.
_SHARE_OF_ROWS = 0.8
# Studies with random answers from which the chance level is taken. With more, chance exceeds it
# more rarely, and each costs as many fits as the support itself.
_N_RANDOM_STUDIES = 4


def branch_support(
    estimator: Any,
    X: Any,
    *,
    responses: Any = None,
    raters: Any = None,
    groups: Any = None,
    match: str = "auto",
    return_chance: bool = False,
    n_resamples: int = 100,
    n_jobs: int | None = None,
    random_state: Seed = None,
    verbose: bool = False,
) -> Any:
    """Measure how well each branch of a fitted tree survives when the data are resampled.

    Each refit takes a random half of the comparisons, which varies about as much as a bootstrap
    sample [1]_ but repeats no answer. Of rows of features it takes 80%, and places the rest in its
    tree.

    Parameters
    ----------
    estimator : fitted estimator of skhier
        It is not changed. CMHHC and HypHC work too, but train once per resample.
    X : views or comparisons
        What the estimator was fitted on.
    responses : array-like of shape (m,), optional
        As given to ``fit`` with the comparisons.
    raters : array-like of shape (m,), optional
        As given to ``fit``; by default ``groups``. The refits keep the fit's ``rater_weights_``.
    groups : array-like of shape (m,), optional
        Rows of one group are drawn together. Pass the raters to ask whether other people would
        give the same branch, or the question that each row came from if one answer made two rows.
    match : {"auto", "exact", "jaccard"}, default="auto"
        With "exact" the support is the share of the refits that have the very same branch [1]_,
        and 0.9 means that the branch is likely right. With "jaccard" it is the mean Jaccard index
        with each refit's most similar branch [2]_, which forgives a few stray members but is high
        by chance for the smallest and largest branches. "auto" is "exact" for comparisons, and
        "jaccard" for features, whose large branches seldom recur whole.
    return_chance : bool, default=False
        For comparisons, also return the support that chance alone gives. It takes five times as
        long.
    n_resamples : int, default=100
        The number of refits. A support's standard error is at most ``0.5 / sqrt(n_resamples)``.
    n_jobs : int, optional
        The number of joblib workers. It does not change the result.
    random_state : int, Generator or RandomState, optional
        Draws the resamples. Give an integer to get the same support again.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    support : ndarray of shape (n_leaves - 1,)
        From 0 to 1, one per row of ``estimator.children_``. The root always has 1.
    chance : ndarray of shape (n_leaves - 1,)
        Only with ``return_chance``. The highest support of any branch of about that size, in four
        studies that have the same questions and answer them by the toss of a coin. Trust no branch
        whose support is not above it.

    Notes
    -----
    Each resample costs one fit, and a comparison of the trees that takes O(n log n) time for a
    balanced tree and O(n^2) for a chain.

    References
    ----------
    .. [1] Felsenstein, "Confidence limits on phylogenies: an approach using the bootstrap",
       Evolution 39, 1985. https://doi.org/10.1111/j.1558-5646.1985.tb00420.x
    .. [2] Hennig, "Cluster-wise assessment of cluster stability", Computational Statistics and
       Data Analysis 52, 2007. https://doi.org/10.1016/j.csda.2006.11.025

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from skhier import MHC
    >>> X, _ = make_blobs(40, centers=[[9, 0], [0, 9]], random_state=0)
    >>> model = MHC().fit(X)
    >>> support = branch_support(model, X, n_resamples=10, random_state=0)
    >>> support[model.children_[-1] - model.n_leaves_]  # the two branches under the root
    array([1., 1.])
    """
    check_integer("n_resamples", n_resamples, 1)
    check_option("match", match, ["auto", "exact", "jaccard"])
    if isinstance(estimator, ComparisonTreeEstimator):
        study = _read_study(estimator, X, responses, raters, groups)
        refit: Refit = study.refit_half
    elif isinstance(estimator, FeatureTreeEstimator):
        if responses is not None or raters is not None or return_chance:
            raise ValueError(
                "responses, raters and return_chance belong to comparisons; "
                f"{type(estimator).__name__} takes none."
            )
        refit = _prepare_rows(estimator, X, groups)
    else:
        raise TypeError(
            f"estimator must be one of skhier's; got {type(estimator).__name__}. For a Pipeline, "
            "pass pipeline[-1] and pipeline[:-1].transform(X)."
        )
    exact = isinstance(estimator, ComparisonTreeEstimator) if match == "auto" else match == "exact"
    rng = make_generator(random_state)

    def measure(tree: Dendrogram, refit: Refit) -> np.ndarray:
        seeds = rng.integers(2**63 - 1, size=n_resamples).tolist()
        overlaps = Parallel(n_jobs, return_as="generator")(
            delayed(_match_one_refit)(tree, refit, seed)
            for seed in track(seeds, "resampling", verbose)
        )
        return np.asarray(sum(one == 1 if exact else one for one in overlaps)) / n_resamples

    with quiet_refits():
        support = measure(estimator.dendrogram_, refit)
        if not return_chance:
            return support
        chance = np.zeros(len(support))
        for _ in range(_N_RANDOM_STUDIES):
            tossed = study.toss_coins(rng)
            tree = tossed.refit(np.ones(len(tossed.rows), bool), rng)
            by_chance = _best_near(estimator.dendrogram_, tree, measure(tree, tossed.refit_half))
            chance = np.maximum(chance, by_chance)
        return support, chance


def _match_one_refit(tree: Dendrogram, refit: Refit, seed: int) -> np.ndarray:
    return best_overlaps(tree, refit(np.random.default_rng(seed)))


def _best_near(tree: Dendrogram, other: Dendrogram, support: np.ndarray) -> np.ndarray:
    """For each branch of ``tree``, the best support in ``other`` among branches of about its size.

    Sizes are alike within a factor of 2 in the odds that a leaf is inside, so that a branch of all
    but two leaves is as special as one of two.
    """
    own, theirs = (logit(one.sizes[:-1] / one.n_leaves) for one in (tree, other))
    alike = np.abs(own[:, None] - theirs) <= np.log(2)
    return np.append((alike * support[:-1]).max(axis=1, initial=0), 1)


def _prepare_rows(model: FeatureTreeEstimator, X: Any, groups: Any) -> Refit:
    if get_tags(model).input_tags.pairwise:
        raise ValueError("branch_support resamples rows of features, not a precomputed matrix.")
    views = check_training_rows(model, X)
    template = clone(model).set_params(view_sizes=None)
    return partial(_refit_rows, template, views, _number_groups(groups, len(views)))


def _refit_rows(
    template: Any, views: Views, groups: np.ndarray, rng: np.random.Generator
) -> Dendrogram:
    drawn = _draw_groups(groups, _SHARE_OF_ROWS, rng)
    if drawn.sum() < 2:
        drawn[rng.choice(np.flatnonzero(~drawn))] = True
    model = _quiet_clone(template, rng).fit(views[drawn])
    leaves = np.cumsum(drawn) - 1
    if not drawn.all():
        leaves[~drawn] = place_rows(model, views[~drawn])[0]
    return model.dendrogram_.induced_tree(leaves)


class _Study(NamedTuple):
    """Ordered comparisons of indices, with the weight and the group of each."""

    template: Any
    rows: np.ndarray
    weights: np.ndarray
    groups: np.ndarray

    def refit(self, drawn: np.ndarray, rng: np.random.Generator) -> Dendrogram:
        """Fit the drawn rows. One of weight w takes part with the chance w."""
        kept = drawn & (rng.random(len(drawn)) < self.weights)
        return clone(self.template).fit(self.rows[kept if kept.any() else drawn]).dendrogram_

    def refit_half(self, rng: np.random.Generator) -> Dendrogram:
        return self.refit(_draw_groups(self.groups, 0.5, rng), rng)

    def toss_coins(self, rng: np.random.Generator) -> Self:
        is_turned = rng.random((len(self.rows), 1)) < 0.5
        return self._replace(rows=np.where(is_turned, self.rows[:, [2, 3, 0, 1]], self.rows))


def _read_study(model: Any, X: Any, responses: Any, raters: Any, groups: Any) -> _Study:
    check_is_fitted(model)
    if responses is None and had_responses(model):
        raise ValueError("The estimator was fitted with responses: pass them here too.")
    comparisons, n = check_comparisons(X, responses), model.n_leaves_
    if comparisons.names != model.object_names_:
        raise ValueError("X must be the comparisons of the fit, but it names other objects.")
    check_range(comparisons.quadruplets, n, f"the tree has {n} leaves")
    n_rows = len(comparisons.signs)
    weights = _weigh_rows(model, groups if raters is None else raters, n_rows)
    counts = (comparisons.signs != 0) & (weights > 0)
    if not counts.any():
        raise ValueError("Every answer is a tie, so there is nothing to resample.")
    template, rows = numbered_clone(model, n, model.object_names_), comparisons.quadruplets[counts]
    return _Study(template, rows, weights[counts], _number_groups(groups, n_rows, counts))


def _weigh_rows(model: Any, raters: Any, n_rows: int) -> np.ndarray:
    known = model.rater_weights_
    if min(known.values(), default=1) == 1:
        return np.ones(n_rows)
    if raters is not None:
        rater, ids = number_raters(raters, n_rows, "raters")
        if set(ids) == set(known):
            return np.array([known[who] for who in ids])[rater]
    raise ValueError("The estimator was fitted with raters: pass the same here as raters=.")


def _number_groups(groups: Any, n_rows: int, used: Any = slice(None)) -> np.ndarray:
    if groups is None:
        return np.arange(len(np.arange(n_rows)[used]))
    ids, numbers = np.unique(
        check_labels(groups, n_rows, None, "groups")[used], return_inverse=True
    )
    if len(ids) < 2:
        raise ValueError("groups must hold at least two groups, or there is nothing to resample.")
    return numbers


def _draw_groups(groups: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Mark the rows of a random share of the groups, without replacement."""
    n_groups = groups.max() + 1
    return np.isin(groups, rng.permutation(n_groups)[: max(1, int(share * n_groups))])


def _quiet_clone(template: Any, rng: np.random.Generator) -> Any:
    model = clone(template)
    settings = {"n_clusters": 1, "verbose": False, "random_state": int(rng.integers(2**31 - 1))}
    return model.set_params(**{k: v for k, v in settings.items() if k in model.get_params()})
