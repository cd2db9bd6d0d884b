"""From the rows that a user gives to points that can be compared with those of the fit."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._input.blocks import is_lazy
from ..._input.labels import check_batch_sizes
from ..._input.schema import Schema, conform_views, schema_of
from ..._input.validation import check_values
from ..._input.views import Views
from ..._reduction.points import Projection, fit_points
from ..._saving.taxonomy_format_2 import OldProjection, estimate_shift
from ..groups import Groups
from .batches import BatchEffect, estimate_effect
from .exemplars import Exemplars, choose_exemplars, count_exemplars, read_exemplars
from .placer import Placer
from .scales import check_scales, measure_scales


class Space(NamedTuple):
    """All that turns new rows into points."""

    schema: Schema
    projection: Projection | OldProjection
    # By batch, what is left of its effect after the projection. None leaves all batches in.
    effects: dict[str, BatchEffect | None] | None
    scales: np.ndarray  # (n_views, 3) what the training values looked like
    exemplars: Exemplars | None = None  # a file of format 2 has none


def fit_space(
    views: Views, model: Any = None, components: np.ndarray | None = None
) -> tuple[Space, np.ndarray]:
    """Return the space of checked views and their points. ``model`` was fitted on them."""
    if views.batch is not None:
        check_batch_sizes(views.batch)
    projection, points = fit_points(views, model, components)
    names = () if views.batch is None else pd.unique(views.batch[pd.notna(views.batch)])
    effects = None if projection.reducer.confounded_ else dict.fromkeys(names)
    return Space(schema_of(views), projection, effects, measure_scales(views)), points


def keep_exemplars(space: Space, views: Views, labels: np.ndarray) -> Space:
    """Return the space with a sample of the fit's rows."""
    rows = np.flatnonzero(choose_exemplars(labels, count_exemplars(views)))
    return space._replace(exemplars=read_exemplars(views, rows))


def locate_rows(
    space: Space, placer: Placer, points: np.ndarray, groups: Groups, X: Any
) -> tuple[Views, np.ndarray, Space]:
    """Return new rows as views and as points, and the space with their batches' effects added.

    Dask arrays stay lazy, and are checked and reduced on the workers.
    """
    views = conform_views(X, space.schema, "Taxonomy")
    if len(views) == 0:
        raise ValueError("X has 0 sample(s), while a minimum of 1 is required.")
    views = views if is_lazy(views) else check_values(views)
    found = space.projection.locate(views)
    check_scales(views, space.scales)
    if views.batch is None or space.effects is None:
        return views, found, space
    effects, reference = dict(space.effects), (points[placer.rows], placer.votes(groups))
    for name, rows in pd.Series(views.batch).groupby(views.batch).indices.items():
        if name not in effects and isinstance(space.projection, OldProjection):
            effects[name] = BatchEffect(*[estimate_shift(found[rows], *reference)[None]] * 2)
        elif name not in effects:
            effects[name] = estimate_effect(found[rows], *reference)
        if (effect := effects[name]) is not None:
            found[rows] = effect.remove(found[rows])
    return views, found, space._replace(effects=effects)
