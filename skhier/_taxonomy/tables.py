"""Tables for the user: where rows were placed, and the groups as a notebook shows them."""

import html

import numpy as np
import pandas as pd

from .placing import USUAL_SHARE

SURE_ENOUGH = 0.8
_ROWS_IN_NOTEBOOK = 40
# The classes keep MathJax from reading a name with dollar signs as a formula.
_TEXT_CELL = (
    '<td class="tex2jax_ignore mathjax_ignore" style="text-align:left;padding-left:{indent}em">'
)


def list_places(
    table: pd.DataFrame,
    chosen: np.ndarray,
    confidence: np.ndarray,
    novelty: np.ndarray,
    min_confidence: float = SURE_ENOUGH,
) -> pd.DataFrame:
    """Return each row's deepest group that is sure enough, from its best one at each level."""
    rows, levels = np.arange(len(chosen)), (confidence[:, 1:] >= min_confidence).sum(axis=1)
    groups = table[["path", "name", "id"]].iloc[chosen[rows, levels]].reset_index(drop=True)
    return groups[["path", "name"]].assign(
        confidence=confidence[rows, levels],
        novelty=novelty,
        is_new=novelty > USUAL_SHARE,
        id=groups["id"],
    )


def format_table(table: pd.DataFrame) -> str:
    """Return the groups as a short HTML table, with as many whole levels as fit."""
    levels = table["level"]
    deepest = max(1, (np.bincount(levels).cumsum() <= _ROWS_IN_NOTEBOOK).sum() - 1)
    shown = table[levels <= deepest].head(_ROWS_IN_NOTEBOOK)
    scores = ["support", "separation", "stability"]
    lines = [f"<tr><th>{'</th><th>'.join(['id', 'path', 'name', 'size', *scores])}</th></tr>"]
    for _, group in shown.iterrows():
        left = _TEXT_CELL.format(indent=group.path.count(".") + 0.5)
        figures = "".join(f"<td>{group[score]:.2f}</td>".replace("nan", "") for score in scores)
        lines.append(
            f"<tr><td>{group['id']}</td>{left}{group.path}</td>{left}{html.escape(group['name'])}"
            f"</td><td>{group['size']:,}</td>{figures}</tr>"
        )
    caption = f"Taxonomy: {table['size'][levels == 1].sum():,} rows in {len(table):,} groups"
    if len(shown) < len(table):
        caption += f", of which {len(table) - len(shown):,} more are in groups_"
    return f"<table><caption>{caption}</caption>{''.join(lines)}</table>"
