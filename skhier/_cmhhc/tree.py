"""CMHHC's second half: from one learned vector per distinct row to a tree."""

from typing import NamedTuple

import numpy as np

from .distinct import DistinctRows
from .embedding import to_sphere
from .graph import link_neighbors
from .islands import join_islands
from .judgments import embed_judgments
from .known_labels import pull_to_classes, spread_labels, tie_classes
from .linkage import manifold_linkage
from .prototypes import pull_to_prototypes
from .rearrangement import rearrange_top
from .settings import TreeSettings


class Draft(NamedTuple):
    """A tree without heights, and the two spaces in which to measure them."""

    children: np.ndarray
    n_loose: int  # few edges cross this many of the last merges
    vectors: np.ndarray  # of length 1, good for near neighbours
    points: np.ndarray  # good for the distances between whole branches

    def with_copies(self, distinct: DistinctRows) -> "Draft":
        """Return the draft over all rows, in which the copies of a row join first."""
        vectors, points = distinct.expand(self.vectors), distinct.expand(self.points)
        return Draft(distinct.expand_tree(self.children), self.n_loose, vectors, points)


def build_tree(
    vectors: np.ndarray,
    points: np.ndarray,
    known: np.ndarray | None,
    judgments: np.ndarray | None,
    settings: TreeSettings,
    rng: np.random.Generator,
) -> Draft:
    """Link the rows by manifold similarity, guided by any known classes and judgments."""
    linked = vectors
    if judgments is not None:
        points = embed_judgments(vectors, judgments)
        linked = vectors = to_sphere(points)
    elif settings.k_neg is not None:
        linked = pull_to_prototypes(vectors, settings.k_neg, rng)
    graph = link_neighbors(linked, settings.k_pos, rng, settings.device)
    if known is not None:
        probabilities = spread_labels(vectors, graph, known)
        linked = pull_to_classes(linked, probabilities)
        guided = link_neighbors(linked, settings.k_pos, rng, settings.device)
        graph = tie_classes(graph, guided, probabilities, rng)
    children, n_loose = join_islands(manifold_linkage(graph, linked), points)
    if judgments is not None:  # they decide the top
        children, n_loose = rearrange_top(children, graph, points, judgments), 0
    return Draft(children, n_loose, vectors, points)
