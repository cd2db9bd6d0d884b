"""Fill in a view that a row lacks, from the rows that are nearest in the other views."""

from math import isqrt

import numpy as np

from .directions import Polar, add_rows, nearest_fused

# A missing view is the mean of this many rows. More give a smoother guess that blurs small groups.
_DONORS = 10
# Rows listed beyond those, in case some lack the view too. More make a second search rarer.
_SPARE_DONORS = 20
# A distance of 1 is a cosine of 0, less what rounding may take off.
_UNRELATED = 1 - 1e-6


def fill_directions(polars: list[Polar], mask: np.ndarray, rng: np.random.Generator) -> list[Polar]:
    """Give each row that lacks a view the mean of its nearest rows that have it.

    Nearness is measured in the other views. Rows with no positive cosine there give nothing.
    """
    directions = [polar.directions for polar in polars]
    incomplete = np.flatnonzero(~mask.all(axis=1))
    if len(incomplete) == 0:
        return polars
    # One search serves all views, because a missing view adds nothing to a row's cosines.
    n_listed = min(len(mask), _DONORS + min(_SPARE_DONORS, (~mask).sum(axis=0).max()))
    asked = [rows[incomplete] for rows in directions]
    listed, distances = nearest_fused(directions, n_listed, asked, rng)
    filled = list(polars)
    for view, has_view in enumerate(mask.T):
        having, lacking = np.flatnonzero(has_view), np.flatnonzero(~has_view[incomplete])
        if not (len(having) and len(lacking)):
            continue
        n_donors = min(_DONORS, isqrt(len(having)))
        donors, is_similar = listed[lacking], distances[lacking] < _UNRELATED
        gives = is_similar & has_view[donors]
        # Where the list ran out of rows that have the view, search among those alone.
        short = np.flatnonzero((gives.sum(axis=1) < n_donors) & is_similar[:, -1])
        if len(short) and n_listed < len(mask):
            stored = [rows[having] for rows in directions]
            found, far = nearest_fused(stored, n_donors, [a[lacking[short]] for a in asked], rng)
            gives[short] = False
            donors[short, :n_donors], gives[short, :n_donors] = having[found], far < _UNRELATED
        takers, places = np.nonzero(gives & (gives.cumsum(axis=1) <= n_donors))
        groups = np.concatenate([having, incomplete[lacking[takers]]])
        members = np.concatenate([having, donors[takers, places]])
        sums = add_rows(polars[view], members, groups, len(mask))
        counts = np.bincount(groups, minlength=len(mask)).clip(1)
        filled[view] = Polar(sums.directions, sums.log_lengths - np.log(counts))
    return filled
