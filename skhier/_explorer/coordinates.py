"""The rows in two dimensions: the user's own points, or a t-SNE by openTSNE."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from .._files import require
from .._input.pairing import pair_rows
from .._neighbors import nearest_neighbors

MOST_MAPPED_ROWS = 100_000
_PERPLEXITY = 20


def read_coordinates(
    coordinates: Any, n_rows: int, names: Sequence[str] | None, maps: Mapping[str, np.ndarray]
) -> np.ndarray:
    """Return given points, or those under a key of ``maps``. A row that has none gets NaN."""
    if isinstance(coordinates, str):
        if coordinates not in maps:
            raise ValueError(
                f"coordinates={coordinates!r} is not among the two-dimensional entries of the obsm "
                f"that fit saw, which are {list(maps)}. Pass the array itself."
            )
        coordinates = maps[coordinates]
    given = pair_rows(coordinates, n_rows, names, "coordinates", partial=True)
    if given.shape[1:] != (2,):
        raise ValueError(f"coordinates must have shape ({n_rows}, 2); got {given.shape}.")
    try:
        points = np.where(pd.isna(given), np.nan, given).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"coordinates must hold numbers: {error}.") from None
    if np.isinf(points).any():
        raise ValueError(f"Row {np.isinf(points).any(axis=1).argmax()} of coordinates is infinite.")
    points[np.isnan(points).any(axis=1)] = np.nan
    if np.isnan(points).all():
        raise ValueError("coordinates gives no row a point.")
    return points


def choose_mapped_rows(labels: np.ndarray) -> np.ndarray:
    """Return all rows, or a fixed sample in which small groups are whole.

    Half of the sample is shared equally among the groups, and the rest is drawn at random.
    """
    shuffled = np.random.default_rng(0).permutation(len(labels))
    turns = pd.Series(shuffled).groupby(labels[shuffled]).cumcount().to_numpy()
    is_late = np.ones(len(labels), bool)
    is_late[np.argsort(turns, kind="stable")[: MOST_MAPPED_ROWS // 2]] = False
    return np.sort(shuffled[np.argsort(is_late, kind="stable")[:MOST_MAPPED_ROWS]])


def embed_rows(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return a map of the rows that ``choose_mapped_rows`` picks, with NaN for the others."""
    rows, mapped = choose_mapped_rows(labels), np.full((len(points), 2), np.nan)
    chosen = points[rows].astype(np.float32)
    varying = chosen[:, np.ptp(chosen, axis=0) > 0]
    if varying.shape[1] <= 2 or len(rows) <= 3:  # they are a map already
        mapped[rows] = np.pad(varying, [(0, 0), (0, 2)])[:, :2]
    else:
        mapped[rows] = _run_tsne(varying.tobytes(), len(rows))
    return mapped


# A page and its pictures show the same map, and it is slow to make.
@lru_cache(maxsize=1)
def _run_tsne(content: bytes, n_rows: int) -> np.ndarray:
    library = require("openTSNE", "A map without coordinates=", "map")
    points = np.frombuffer(content, np.float32).reshape(n_rows, -1).copy()
    perplexity = min(_PERPLEXITY, (n_rows - 1) // 3)
    neighbors, squares = nearest_neighbors(points, 3 * perplexity)
    index = library.nearest_neighbors.PrecomputedNeighbors(neighbors, np.sqrt(squares))
    tsne = library.TSNE(early_exaggeration_iter=100, n_iter=200, theta=0.7, random_state=0)
    affinities = library.affinity.PerplexityBasedNN(knn_index=index, perplexity=perplexity)
    return np.array(tsne.fit(points, affinities=affinities))
