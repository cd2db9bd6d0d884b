"""Branch support by resampling."""

import warnings
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.utils.parallel import Parallel, delayed

from .._base.feature_estimator import FeatureTreeEstimator
from .._input.parameters import Seed, check_integer, check_option, make_generator
from .._progress import track
from .._quadruplet.base import ComparisonTreeEstimator
from .._tree.dendrogram import Dendrogram
from .._tree.overlaps import best_overlaps
from ._resampling import Study, TrainingRows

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
        data: Any = Study.of(estimator, X, responses, raters, groups)
    elif isinstance(estimator, FeatureTreeEstimator):
        if responses is not None or raters is not None or return_chance:
            raise ValueError(
                "responses, raters and return_chance belong to comparisons; "
                f"{type(estimator).__name__} takes none."
            )
        data = TrainingRows.of(estimator, X, groups)
    else:
        raise TypeError(
            f"estimator must be one of skhier's; got {type(estimator).__name__}. For a Pipeline, "
            "pass pipeline[-1] and pipeline[:-1].transform(X)."
        )
    exact = isinstance(data, Study) if match == "auto" else match == "exact"
    rng = make_generator(random_state)

    def measure(tree: Dendrogram, data: Study | TrainingRows) -> np.ndarray:
        seeds = rng.integers(2**63 - 1, size=n_resamples).tolist()
        overlaps = Parallel(n_jobs, return_as="generator")(
            delayed(_match_one_refit)(tree, data, seed)
            for seed in track(seeds, "resampling", verbose)
        )
        return np.asarray(sum(one == 1 if exact else one for one in overlaps)) / n_resamples

    # A resample may well miss an object. Parallel takes this filter to its workers.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        support = measure(estimator.dendrogram_, data)
        if not return_chance:
            return support
        chance = np.zeros(len(support))
        for _ in range(_N_RANDOM_STUDIES):
            tossed = data.toss_coins(rng)
            tree = tossed.refit(np.ones(len(tossed.rows), bool), rng)
            by_chance = _best_near(estimator.dendrogram_, tree, measure(tree, tossed))
            chance = np.maximum(chance, by_chance)
        return support, chance


def _match_one_refit(tree: Dendrogram, data: Study | TrainingRows, seed: int) -> np.ndarray:
    return best_overlaps(tree, data.resample(np.random.default_rng(seed)))


def _best_near(tree: Dendrogram, other: Dendrogram, support: np.ndarray) -> np.ndarray:
    """For each branch of ``tree``, the best support in ``other`` among branches of about its size.

    Sizes are alike within a factor of 2 in the odds that a leaf is inside, so that a branch of all
    but two leaves is as special as one of two.
    """
    own, theirs = (logit(one.sizes[:-1] / one.n_leaves) for one in (tree, other))
    alike = np.abs(own[:, None] - theirs) <= np.log(2)
    return np.append((alike * support[:-1]).max(axis=1, initial=0), 1)
