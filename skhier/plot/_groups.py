"""What the pictures of a taxonomy share: the level that they show, and its groups' names."""

from typing import Any

import numpy as np
import pandas as pd

from .._input.parameters import check_integer
from .._taxonomy.contents import Contents, read_contents
from .._taxonomy.estimator import Taxonomy
from .._tree.convert import final_estimator
from ._style import shortened

MOST_GROUPS = 40  # at the default level; more need a larger figure


def is_taxonomy(model: Any) -> bool:
    """Whether the model is a Taxonomy, or a Pipeline or search that ends in one."""
    return isinstance(final_estimator(model), Taxonomy)


def read_level(
    taxonomy: Any, level: int | None, most_groups: int = MOST_GROUPS
) -> tuple[Contents, int, np.ndarray]:
    """Return a taxonomy's contents, the level to draw, and each row's place in the table there.

    By default it is the deepest level with at most ``most_groups`` groups, or else the first.
    """
    if not is_taxonomy(taxonomy):
        raise TypeError(f"This picture needs a fitted Taxonomy; got {type(taxonomy).__name__}.")
    contents = read_contents(final_estimator(taxonomy))
    chains = contents.groups.chains
    if level is None:
        level = max(1, sum(len(set(column)) <= most_groups for column in chains.T))
    check_integer("level", level, 1, chains.shape[1])
    return contents, level, chains[contents.groups.labels, level - 1]


def brief(name: str, longest: int) -> str:
    """Return a group's name without its last terms, if it is a list that is too long."""
    while len(name) > longest and ", " in name:
        name = name.rpartition(", ")[0] + "…"
    return shortened(name, max(longest, 32))


def caption_groups(table: pd.DataFrame, longest: int = 44) -> list[str]:
    """Return each group's path, name and size on one line."""
    return [
        f"{path}  {brief(name.removesuffix(f' ({path})'), longest)}  ({size:,})"
        for path, name, size in zip(table["path"], table["name"], table["size"], strict=True)
    ]
