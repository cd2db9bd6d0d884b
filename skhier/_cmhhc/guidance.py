"""Link the rows again, by the chance that they share the classes that the user knows for some."""

import numpy as np
from scipy import optimize, sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from scipy.special import expit, logit
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import normalize

from .._neighbors import nearest_neighbors, neighbor_graph
from .._tree.assemble import hang_clusters
from .class_chances import Likeness, heed_labels, predict_classes, row_runs

# The labelled rows that each level's classifier learns from, in cubic time, and those whose pairs
# say how far to trust it.
_MOST_TAUGHT, _MOST_PAIRED = 1500, 400
# So many rows are linked exactly, in quadratic time. Each other row goes with the nearest of them.
_MOST_LINKED = 3000
# What closeness in the unguided tree counts for, beside one chance for each level. It orders the
# rows within a class, and the classes among themselves, so it matters most beside a single level.
_UNGUIDED = 0.2
# Chances that rest on few labels are unsure, so the unguided tree also counts as this many labels.
_PRIOR_LABELS = 30
# The share of a row's chances that its neighbours' replace, which evens out its own noise.
_BORROWED, _N_NEIGHBORS = 0.3, 10
# Higher chances count as equal, or a class's own subgroups would be sorted by how sure they are.
_SURE = 0.85
# Labels are counted among as many neighbours as hold this many on average. A row is guided in full
# if they are as dense around it as around all but this share of the labelled rows.
_LABELS_AROUND, _SPARSE_SHARE = 4, 0.1


def guide_tree(
    children: np.ndarray, vectors: np.ndarray, known: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the children of the guided tree, in the order of merging.

    ``known`` holds (n_levels, n) class numbers, with -1 where there is none. At each level, each
    two rows get a chance of being in one class. Average linkage on the sum of those chances keeps
    sure rows together, and adds doubtful ones later. Time and memory are linear in the rows, and do
    not grow with the classes.
    """
    levels = [classes for classes in known if classes.max() >= 0]
    likeness = Likeness.of(children, vectors)
    is_labelled = np.max(levels, axis=0) >= 0
    linked = _choose_linked(is_labelled, rng)
    near = nearest_neighbors(vectors[linked], min(_N_NEIGHBORS, len(linked) - 1))[0]
    borrowing = _BORROWED * normalize(neighbor_graph(near), "l1")
    closeness, cosines = likeness.compare(linked, linked)
    prior = _UNGUIDED / len(levels) ** 2 + _PRIOR_LABELS * len(levels) / int(is_labelled.sum())
    similarity, chances = prior * closeness, []
    for classes in levels:
        labelled = rng.permutation(np.flatnonzero(classes >= 0))
        predicted = predict_classes(likeness, classes, labelled[:_MOST_TAUGHT], linked)
        chances.append(heed_labels(predicted, classes))
        evened = (1 - _BORROWED) * predicted[linked] + borrowing @ predicted[linked]
        shared, has_label = _share_class(heed_labels(evened, classes[linked])), classes[linked] >= 0
        evidence = closeness, cosines, _log_odds(shared)
        plain, guided = (
            expit(w[0] + sum(map(np.multiply, w[1:], evidence)))
            for w in _weigh_evidence(likeness, predicted, classes, labelled[:_MOST_PAIRED])
        )
        cover = _measure_cover(closeness + cosines, has_label)
        # Where many classes have one label, many more have none (Good and Turing's estimate).
        seen = np.mean(np.bincount(classes[labelled])[classes[labelled]] > 1, dtype=np.float32)
        same = seen**2 * (plain + np.outer(cover, cover) * (guided - plain)).clip(0, _SURE)
        both = np.ix_(has_label, has_label)
        same[both] = np.maximum(same[both], shared[both] / 2)
        similarity += same
    top = linkage(squareform(similarity.max() - similarity, checks=False), "average")
    cells = _find_cells(sparse.hstack(chances, format="csr"), likeness.vectors, linked)
    return hang_clusters(top[:, :2].astype(np.intp), cells, likeness.layout)


def _choose_linked(has_label: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw the rows to link, of which up to a third are drawn for their labels."""
    order = rng.permutation(len(has_label))
    first = order[has_label[order]][: _MOST_LINKED // 3]
    return np.sort(np.append(first, order[~np.isin(order, first)])[:_MOST_LINKED])


def _weigh_evidence(
    likeness: Likeness, predicted: sparse.csr_array, classes: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Learn from pairs of labelled rows what says that two rows share a class.

    Return the intercept and the slopes of closeness and cosine, without the classifier's log-odds
    and with them. So a classifier that is no better than the tree gets no say.
    """
    shared, pairs = _log_odds(_share_class(predicted[rows])), np.triu_indices(len(rows), 1)
    evidence = np.array([np.ones_like(shared), *likeness.compare(rows, rows), shared])[:, *pairs]
    same = (classes[rows, None] == classes[rows])[pairs]
    return _regress(evidence[:3], same), _regress(evidence, same)


def _measure_cover(similarity: np.ndarray, has_label: np.ndarray) -> np.ndarray:
    """Return each row's chance of being in a class that has labels.

    If labels were given at random, their density around a row says nothing about whether it has
    one, and all rows get 1. Otherwise some classes were left out, and the classifier would tear
    them apart.
    """
    n, rate = len(has_label), has_label.mean()
    if rate in (0, 1):
        return np.ones(n, np.float32)
    np.fill_diagonal(similarity, -np.inf)
    k = int(min(_LABELS_AROUND / rate, n // 4 + 1))
    near = np.argpartition(-similarity, k - 1, axis=1)[:, :k]
    step = sparse.csr_array((np.full(n * k, 1 / k), near.ravel(), np.arange(n + 1) * k), (n, n))
    returning = (step * step.T).sum(axis=1)  # two steps are steadier, but lead back to the row
    around = (step @ (step @ has_label) - returning * has_label).clip(0) / (1.001 - returning)
    evidence = np.array([np.ones(n), np.log(around / rate + 0.2)])
    rates = expit(_regress(evidence, has_label) @ evidence)
    cover = (rates / np.quantile(rates[has_label], _SPARSE_SHARE)).clip(0, 1) ** 2
    return np.maximum(cover, has_label).astype(np.float32)


def _regress(evidence: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Fit a logistic regression with a unit ridge and no negative slope. Row 0 is all ones."""

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, slopes = weights @ evidence, np.append(0, weights[1:])
        value = np.sum(np.logaddexp(0, odds) - outcomes * odds) + slopes @ slopes / 2
        return value, evidence @ (expit(odds) - outcomes) + slopes

    start = np.zeros(len(evidence))
    bounds = optimize.Bounds(np.append(-30, start[1:]))
    return optimize.minimize(loss, start, jac=True, bounds=bounds).x.astype(np.float32)


def _share_class(chances: sparse.csr_array) -> np.ndarray:
    used = chances[:, np.unique(chances.indices)].toarray()
    return used @ used.T


def _log_odds(chances: np.ndarray) -> np.ndarray:
    return logit(0.001 + 0.998 * chances.clip(0, 1))


def _find_cells(chances: sparse.csr_array, vectors: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """Return, for each row, the nearest of the linked rows by its chances and its vector."""
    cells, ends = np.empty(len(vectors), np.intp), [(x, x[linked]) for x in (chances, vectors)]
    for rows in row_runs(len(vectors)) if len(linked) < len(vectors) else ():
        squares = sum(euclidean_distances(x[rows], y, squared=True) for x, y in ends)
        cells[rows] = np.argmin(squares, axis=1)
    cells[linked] = np.arange(len(linked))
    return cells
