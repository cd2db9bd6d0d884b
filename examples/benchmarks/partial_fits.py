"""Taxonomies of the real sets, on all rows and on half of them without two classes."""

import time
from functools import lru_cache

import numpy as np
import pandas as pd
from measures import load_taxonomy
from suite import remember

from skhier import Taxonomy, Views

FOUND, FEWEST_ROWS = 0.7, 15


@lru_cache(1)
def load(folder, name):
    """A set with named rows and columns, and its true levels."""
    arrays, levels = load_taxonomy(folder, name)
    frames = {f"view{v}": pd.DataFrame(a).rename(columns=str) for v, a in enumerate(arrays)}
    return Views(frames, row_names=[f"row{i}" for i in range(len(levels))]), levels


def in_cpu_seconds(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


@lru_cache(1)
@remember
def fit_all(folder, name):
    views = load(folder, name)[0]
    Taxonomy().fit(views[:300]).update(views[300:400])  # loads the libraries and the kernels
    return in_cpu_seconds(Taxonomy().fit, views)


def match(rows, levels, among=None):
    """The best F1 score of a group for these rows, and that group's rows."""
    groups = [level == group for level in levels.T for group in np.unique(level)]
    groups = [group for group in groups if among is None or among[group].all()]
    scores = [2 * (group & rows).sum() / (group.sum() + rows.sum()) for group in groups]
    return (max(scores), groups[np.argmax(scores)]) if groups else (0, None)


def list_classes(y, rng, most):
    sizes = np.bincount(y)
    return rng.permutation(np.flatnonzero((sizes >= FEWEST_ROWS) & (sizes < most * len(y))))


@lru_cache(1)
@remember
def fit_half(folder, name, seed=0):
    """Leave out two finest classes, first of those that one fit on all rows finds."""
    (views, levels), rng = load(folder, name), np.random.default_rng(seed)
    y, whole = levels[:, -1], fit_all(folder, name)[0].levels_
    is_found = {c: match(y == c, whole)[0] >= FOUND for c in list_classes(y, rng, 1 / 4)}
    left_out = sorted(is_found, key=lambda c: not is_found[c])[:2]
    is_fitted = (rng.random(len(y)) < 0.5) & ~np.isin(y, left_out)
    fitted, rest = np.flatnonzero(is_fitted), rng.permutation(np.flatnonzero(~is_fitted))
    return Taxonomy().fit(views[fitted]), fitted, rest, {c: is_found[c] for c in left_out}
