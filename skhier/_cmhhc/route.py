"""What a route from components to a tree is given, and what it returns."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from .._reduction import ViewReducer
from .._tree.assemble import SortedMerges
from .distinct import DistinctRows
from .embedding import Embedder

# The linear maps and the networks learn from this many rows at most.
MOST_LEARNED_ROWS = 30_000
# Pairs are mined among this many rows at most. More find closer pairs, in quadratic time.
MOST_MINED_ROWS = 5000

# The estimator's parameters under their own names, checked, and with "auto" resolved.
Settings = SimpleNamespace
# ``cached(key, stage, *arguments)`` runs a stage, or recalls it for these rows and this key.
Cached = Callable[..., Any]


class Rows(NamedTuple):
    """The reduced rows, and what else is known about them."""

    reducer: ViewReducer
    components: np.ndarray  # (n_views, n, 1 + width)
    present: np.ndarray  # (n_views, n)
    priors: np.ndarray  # (n_views,) what each view counts for before its values are seen
    distinct: DistinctRows
    known: Any  # class numbers, along the last axis one for each distinct row, or None
    judgments: np.ndarray | None  # (m, 4) distinct rows

    def sample(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Return copies of the components and presence of some distinct rows, shuffled."""
        rows = self.distinct.sample(most)
        return self.components[:, rows], self.present[:, rows]


class Learned(NamedTuple):
    """The map for new rows, the training rows' vectors, and the tree over all rows."""

    embedder: Embedder
    vectors: np.ndarray
    merges: SortedMerges
    disk_points: np.ndarray
    curves: list[dict[str, np.ndarray]]  # each stage's losses, by name


class Route(NamedTuple):
    """One way from components to a tree."""

    # From the numbers of rows and of distinct rows, and the given settings, to the value of "auto"
    # for each parameter that the route reads.
    automatic: Callable[[int, int, dict[str, Any]], dict[str, Any]]
    run: Callable[[Rows, Settings, Cached, np.random.Generator], Learned]
    implied: dict[str, Any]  # values of the other route's parameters that say what this one does


class AlignmentSettings(NamedTuple):
    """The settings that decide how the networks are built and trained."""

    n_inputs: int
    hidden_sizes: tuple[int, ...]
    latent_size: int
    head_sizes: tuple[int, ...]
    align_steps: int
    batch_size: int
    learning_rate: float
    noise: float
    tau: float
    n_init: int
    device: str
    seed: int | None


def alignment_settings(settings: Settings, n_inputs: int) -> AlignmentSettings:
    """Pick them from all settings, so that no other one enters the cache's key."""
    values = vars(settings) | {"n_inputs": n_inputs}
    return AlignmentSettings._make(values[name] for name in AlignmentSettings._fields)
