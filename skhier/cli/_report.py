"""What the commands say about their input and about the tree."""

import logging
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from logging.handlers import BufferingHandler

import numpy as np
from sklearn.metrics import adjusted_rand_score

from .. import Dendrogram, Views, dendrogram_purity_score
from .._input.labels import read_labels
from ..io._messages import listing
from ._options import spell_options

_LOGGER = logging.getLogger("skhier")
say = _LOGGER.info


class _Options(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return spell_options(record.getMessage())


@contextmanager
def plain_messages(quiet: bool) -> Iterator[None]:
    """Print the package's log and all warnings on standard error, one plain line each."""
    handler, level = logging.StreamHandler(sys.stderr), _LOGGER.level
    handler.setFormatter(_Options())
    _LOGGER.setLevel(logging.WARNING if quiet else logging.INFO)
    _LOGGER.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: _LOGGER.warning("warning: %s", message)
            yield
    finally:
        _LOGGER.removeHandler(handler)
        _LOGGER.setLevel(level)


@contextmanager
def silent_on_failure() -> Iterator[None]:
    """Hold messages back until the block succeeds, so that an error is the only line."""
    handlers, held = _LOGGER.handlers, BufferingHandler(capacity=sys.maxsize)
    _LOGGER.handlers = [held]
    try:
        yield
    finally:
        _LOGGER.handlers = handlers
    for record, handler in product(held.buffer, handlers):
        handler.handle(record)


def describe_views(views: Views) -> None:
    """Say how many rows, views and columns there are, and how they are named."""
    names = f" ({listing(views.row_names, 4)})" if views.row_names else ", without names,"
    n_views = len(views.arrays)
    say(f"{len(views):,} rows{names} in {n_views} view{'s' * (n_views > 1)}:")
    for name, size, features in zip(
        views.view_names, views.view_sizes, views.feature_names, strict=True
    ):
        columns = f" ({listing(features, 4)})" if features else ""
        say(f"  {name}: {size:,} column{'s' * (size > 1)}{columns}")


def doubt_features(views: Views) -> None:
    """Warn if the only view looks like numbered objects, three or four to a row."""
    table = views.arrays[0]
    if len(views.arrays) > 1 or not isinstance(table, np.ndarray) or table.shape[1] not in (3, 4):
        return
    table = table[:10_000]
    numbered = table.dtype.kind != "b" and (table >= 0).all() and not (table % 1).any()
    if numbered and np.diff(np.sort(table[:, :3])).all() and len(np.unique(table)) < len(table):
        warnings.warn(
            "The rows are read as features, but look like comparisons. For those, give "
            "--method 4-al and --kind.",
            stacklevel=2,
        )


def format_scores(tree: Dendrogram, target: np.ndarray, cuts: Mapping[str, np.ndarray]) -> str:
    """The purity of the tree and the ARI of each cut, over the rows that have a label."""
    numbers, classes = read_labels(target, tree.n_leaves, None, "--labels")
    known = numbers >= 0
    if len(classes) == known.sum():
        return "No purity: no two rows have the same label.\n"
    purity = dendrogram_purity_score(target, tree)
    lines = [f"Purity: {purity:.4f} ({len(classes)} classes, {known.sum():,} rows)\n"]
    for groups in cuts.values():
        ari = adjusted_rand_score(numbers[known], groups[known])
        lines.append(f"ARI of {groups.max() + 1} groups: {ari:.4f}\n")
    return "".join(lines)
