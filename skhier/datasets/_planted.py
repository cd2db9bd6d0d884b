"""The planted hierarchical model."""

from collections.abc import Sequence

import numpy as np

from .._input.judgments import MAX_OBJECTS
from .._input.parameters import Seed, check_integer, check_real, make_generator


def make_planted_hierarchy(
    n_levels: int = 3,
    cluster_size: int | Sequence[int] = 30,
    *,
    delta: float = 0.1,
    mu: float = 0.8,
    sigma: float = 0.1,
    chain: bool = False,
    random_state: Seed = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return noisy similarities with a known hierarchy, the objects shuffled.

    Each similarity is drawn from ``Normal(mu - h * delta, sigma^2)``, where h counts the levels
    at which the two objects are apart [1]_. The smaller ``delta / sigma``, the harder the task.

    Parameters
    ----------
    n_levels : int, default=3
        The depth of the hierarchy, which has ``2 ** n_levels`` pure clusters.
    cluster_size : int or sequence of int, default=30
        The number of objects in every pure cluster, or in each.
    delta : float, default=0.1
        The drop in mean similarity from one level to the next. Lower it for a harder task.
    mu : float, default=0.8
        The mean similarity inside a pure cluster. It shifts all pairs, and changes no comparison.
    sigma : float, default=0.1
        The standard deviation of the noise. With 0, pairs at the same level tie.
    chain : bool, default=False
        Let each level split off one pure cluster, so that there are ``n_levels + 1``. Use it to
        test a method on unbalanced trees.
    random_state : int, Generator or RandomState, optional
        Give an integer to draw the same again.

    Returns
    -------
    similarity : ndarray of shape (n, n)
        Symmetric, with a zero diagonal.
    levels : ndarray of shape (n, n_levels)
        The true groups at each level, coarsest first, as :func:`skhier.metrics.aari` takes them.

    References
    ----------
    .. [1] Ghoshdastidar, Perrot and von Luxburg, "Foundations of comparison-based hierarchical
       clustering", NeurIPS 2019. https://arxiv.org/abs/1811.00928

    Examples
    --------
    >>> similarity, levels = make_planted_hierarchy(random_state=0)
    >>> similarity.shape, levels.max(axis=0) + 1
    ((240, 240), array([2, 4, 8]))
    """
    check_integer("n_levels", n_levels, 1, MAX_OBJECTS - 1 if chain else int(np.log2(MAX_OBJECTS)))
    check_real("delta", delta, 0)
    check_real("mu", mu, -np.inf, ends="()")
    check_real("sigma", sigma, 0)
    sizes = _cluster_sizes(cluster_size, n_levels + 1 if chain else 2**n_levels)
    rng = make_generator(random_state)
    cluster = rng.permutation(np.arange(len(sizes)).repeat(sizes))
    column, depth = cluster[:, None], np.arange(1, n_levels + 1)
    if chain:
        levels = np.minimum(column, depth)
        apart = (n_levels - np.minimum(column, cluster)) * (column != cluster)
    else:
        levels = column >> (n_levels - depth)
        apart = np.frexp(column ^ cluster)[1]  # the place of the highest bit that differs
    upper = np.triu(rng.normal(mu - delta * apart, sigma), 1)
    return upper + upper.T, levels


def _cluster_sizes(cluster_size: int | Sequence[int], n_clusters: int) -> list[int]:
    given = np.asarray(cluster_size)
    if given.shape not in [(), (n_clusters,)]:
        raise ValueError(f"cluster_size must be one size or {n_clusters}; got {given.size}.")
    sizes = np.broadcast_to(given, n_clusters).tolist()
    for size in sizes:
        check_integer("cluster_size", size, 1)
    if sum(sizes) > MAX_OBJECTS:
        raise ValueError(f"That makes {sum(sizes):,} objects, but the limit is {MAX_OBJECTS:,}.")
    return sizes
