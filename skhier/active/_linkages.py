"""Trees from an oracle, by the active methods of Ghoshdastidar, Perrot and von Luxburg."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._input.judgments import MAX_OBJECTS
from .._input.parameters import Seed, check_integer, make_generator
from .._quadruplet.initial_tree import cheapest_tree
from .._quadruplet.kernel import link_by_average
from .._tree.across import mean_across
from .._tree.assemble import sort_merges
from .._tree.dendrogram import Dendrogram
from ._interview import Answers, Interview, Oracle
from ._ladder import ask_for_similarities
from ._landmarks import ask_for_kernel, default_budget, plan_questions
from ._neighbor_chain import link_by_asking


def kernel_linkage(
    oracle: Oracle,
    n_objects: int,
    budget: int | None = None,
    *,
    published: bool = False,
    references: int | ArrayLike | None = None,
    landmarks: int | ArrayLike | None = None,
    self_pairs: bool = True,
    random_state: Seed = 0,
    answers: Answers | None = None,
    batch_size: int = 1000,
    names: Sequence[str] | None = None,
    verbose: bool = False,
) -> tuple[Dendrogram, Answers]:
    """Build a tree by active 4K-AL, within a budget of questions.

    Each object's similarity to a few landmark objects is compared with that of reference pairs.
    In the published method [1]_, with ``s[i, k]`` the answer to "are object i and landmark k more
    alike than the reference?", the tree is the average linkage of the kernel ``K[i, j]``, the sum
    of ``s[i, k] * s[j, k]`` over references and landmarks.

    That kernel blurs the finest levels, however many questions it gets. So by default the
    references form a ladder: all pairs with a landmark meet their median, the winners meet their
    own median, and so on. A pair's similarity is the number of rungs that it climbs, the kernel's
    eigenvectors fill in the other pairs, and the tree is built as in
    :class:`skhier.QuadrupletAL`. This takes about two questions per object and landmark, and
    O(n^3) time.

    Parameters
    ----------
    oracle : callable
        Maps a (b, 4) array of rows (i, j, k, l) to b answers: +1 or True if i and j are more alike
        than k and l, -1 or False if less, 0 for a tie. An oracle of only 0 and 1 is read as no and
        yes, with a warning; up to five questions are put again in reverse to find that out.
    n_objects : int
        The number of objects, from 2 to 5,000. The oracle is asked about their indices, from 0.
    budget : int, optional
        The most questions that the tree may rest on, those found in ``answers`` included. By
        default ``20 n log2(n)``, or whatever the given ``references`` need.
    published : bool, default=False
        Follow the published method. It is the only one to read ``references``, ``landmarks`` and
        ``self_pairs``, so setting any of those also selects it.
    references : int or array-like of shape (r, 2), optional
        How many reference pairs to draw, or which to use. By default as many as the budget allows,
        spread from far to close by up to a tenth of the questions.
    landmarks : int or array-like of shape (s,), optional
        How many landmarks to draw for each reference, or which to use for all. By default as many
        as the budget allows, with 8 references unless those are given.
    self_pairs : bool, default=True
        Take ``s[k, k]`` to be +1 without asking, as the published code does. False takes 0, so that
        the kernel rests on answers alone.
    random_state : int, Generator or RandomState, default=0
        Draws the references and landmarks. To resume, give the same integer again.
    answers : Answers, optional
        Earlier answers, which are not asked again. New ones are added in place.
    batch_size : int, default=1000
        The most questions in one call of the oracle, and so the most that a failure can lose.
        Lower it when answers are costly.
    names : sequence of str, optional
        The names of the tree's leaves.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    tree : Dendrogram
    answers : Answers
        If anything is raised, Ctrl-C included, they are on the exception as ``answers``.

    References
    ----------
    .. [1] Ghoshdastidar, Perrot and von Luxburg, "Foundations of comparison-based hierarchical
       clustering", NeurIPS 2019. https://arxiv.org/abs/1811.00928

    Examples
    --------
    >>> from skhier.datasets import make_oracle
    >>> place = np.array([0, 1, 10, 12])
    >>> tree, answers = kernel_linkage(make_oracle(-abs(place - place[:, None])), 4)
    >>> tree.cut(2)
    array([0, 0, 1, 1])
    """
    n, rng = _check_objects(n_objects, names), make_generator(random_state)
    if budget is not None:
        check_integer("budget", budget, 1)
    with Interview(oracle, answers, batch_size) as interview:
        if published or references is not None or landmarks is not None or not self_pairs:
            plan = plan_questions(interview.ask, n, budget, references, landmarks, rng)
            merges = link_by_average(ask_for_kernel(interview.ask, n, plan, self_pairs, verbose))
        else:
            budget = budget or default_budget(n)
            similarity = ask_for_similarities(interview.ask, n, budget, rng, verbose)
            children = cheapest_tree(similarity, verbose)
            merges = sort_merges(children, similarity.max() - mean_across(similarity, children))
        return Dendrogram(merges.children, merges.heights, names), interview.answers


def single_linkage(
    oracle: Oracle,
    n_objects: int,
    *,
    answers: Answers | None = None,
    batch_size: int = 1000,
    names: Sequence[str] | None = None,
    verbose: bool = False,
) -> tuple[Dendrogram, Answers]:
    """Build the single linkage tree: two clusters are as alike as their closest pair.

    Exact for a consistent oracle, with about ``n^2`` questions [1]_. One wrong answer can change
    the tree, so prefer :func:`kernel_linkage` for a noisy oracle.

    Parameters
    ----------
    oracle, n_objects, answers, batch_size, names, verbose
        As in :func:`kernel_linkage`.

    Returns
    -------
    tree : Dendrogram
        A merge's height is the number of merges with a closer pair.
    answers : Answers
        If anything is raised, Ctrl-C included, they are on the exception as ``answers``.

    References
    ----------
    .. [1] Ghoshdastidar, Perrot and von Luxburg, "Foundations of comparison-based hierarchical
       clustering", NeurIPS 2019. https://arxiv.org/abs/1811.00928

    Examples
    --------
    >>> from skhier.datasets import make_oracle
    >>> place = np.array([0, 1, 10, 12])
    >>> tree, answers = single_linkage(make_oracle(-abs(place - place[:, None])), 4)
    >>> tree.cut(2)
    array([0, 0, 1, 1])
    """
    n = _check_objects(n_objects, names)
    with Interview(oracle, answers, batch_size) as interview:
        merges = link_by_asking(interview.ask, n, complete=False, verbose=verbose)
        return Dendrogram(merges.children, merges.heights, names), interview.answers


def complete_linkage(
    oracle: Oracle,
    n_objects: int,
    *,
    answers: Answers | None = None,
    batch_size: int = 1000,
    names: Sequence[str] | None = None,
    verbose: bool = False,
) -> tuple[Dendrogram, Answers]:
    """Build the complete linkage tree: two clusters are as alike as their farthest pair.

    Exact for a consistent oracle, with about ``n^2`` questions (Ghoshdastidar, Perrot and von
    Luxburg, 2019, https://arxiv.org/abs/1811.00928). It gives more compact groups than
    :func:`single_linkage`, and is as sensitive to wrong answers.

    Parameters
    ----------
    oracle, n_objects, answers, batch_size, names, verbose
        As in :func:`kernel_linkage`.

    Returns
    -------
    tree, answers
        As from :func:`single_linkage`.

    Examples
    --------
    >>> from skhier.datasets import make_oracle
    >>> place = np.array([0, 1, 10, 12])
    >>> tree, answers = complete_linkage(make_oracle(-abs(place - place[:, None])), 4)
    >>> tree.cut(2)
    array([0, 0, 1, 1])
    """
    n = _check_objects(n_objects, names)
    with Interview(oracle, answers, batch_size) as interview:
        merges = link_by_asking(interview.ask, n, complete=True, verbose=verbose)
        return Dendrogram(merges.children, merges.heights, names), interview.answers


def _check_objects(n_objects: int, names: Sequence[str] | None) -> int:
    check_integer("n_objects", n_objects, 2, MAX_OBJECTS)
    if names is not None and np.shape(names) != (n_objects,):
        raise ValueError(f"names must hold {n_objects} names; got shape {np.shape(names)}.")
    return int(n_objects)
