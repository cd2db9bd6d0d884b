"""Tables of text, categories and gaps, which go through ``TableViews`` together."""

import warnings
from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._files import require
from .._input.matrices import is_table
from .._input.views import Views, pick_views, presence_of, replace_views
from ..preprocessing import TableViews
from ._report import say


def stated_columns(arguments: Namespace, encoder: TableViews | None) -> list[str]:
    """The columns that are features, whatever they look like."""
    if encoder is None:
        return list(arguments.column_kinds or ())
    return list(encoder.columns_.dropna(subset="view").index)


def encode_tables(
    views: Views, arguments: Namespace, encoder: TableViews | None
) -> tuple[Views, Any, Any]:
    """Put the tables' views in their place, and add the encoder, fitted if None, and its table."""
    stated = set(stated_columns(arguments, encoder))
    alone = arguments.mixed and len(views.arrays) == 1 and views.feature_names[0] is not None
    tables = [
        k
        for k, (view, titles) in enumerate(zip(views.arrays, views.feature_names, strict=True))
        if not sparse.issparse(view) and (alone or is_table(view) or stated & {*(titles or ())})
    ]
    if not (tables or stated or arguments.text_encoder):
        return views, None, None
    table, text_encoder = _join(pick_views(views, tables)), None
    if arguments.text_encoder:
        library = require("sentence_transformers", "--text-encoder", "text")
        text_encoder = library.SentenceTransformer(arguments.text_encoder).encode
    if encoder is None:
        encoder = _fit(TableViews(arguments.column_kinds, text_encoder=text_encoder), table)
    encoded = encoder.set_params(text_encoder=text_encoder).transform(table)
    others, present = [k for k in range(len(views.arrays)) if k not in tables], presence_of(views)
    mask = np.c_[presence_of(encoded) & np.c_[present[:, tables].any(axis=1)], present[:, others]]
    rest = pick_views(views, others)
    views = replace_views(
        encoded,
        view_names=encoded.view_names + tuple(n + "_2" * (n in encoded) for n in rest.view_names),
        arrays=encoded.arrays + rest.arrays,
        feature_names=encoded.feature_names + rest.feature_names,
        row_names=views.row_names,
        mask=None if mask.all() else mask,
        batch=views.batch,
    )
    return views, encoder, table


def _join(views: Views) -> pd.DataFrame:
    """The views' columns side by side. A title that is taken gets a number, as in pandas."""
    if not views.arrays:
        raise ValueError("No file is a table with the text or the columns that were asked for.")
    columns: dict[str, pd.Series] = {}
    for view, titles in zip(views.arrays, views.feature_names, strict=True):
        for j, (_, column) in enumerate(pd.DataFrame(view).items()):
            first = title = titles[j] if titles else f"column_{j + 1}"
            while title in columns and not columns[title].equals(column):
                title = f"{first}.{int(title.removeprefix(first)[1:] or 0) + 1}"
            columns[title] = column
    table = pd.DataFrame(columns)
    return table if views.row_names is None else table.set_axis(list(views.row_names))


def _fit(encoder: TableViews, table: pd.DataFrame) -> TableViews:
    if unknown := [title for title in encoder.columns or () if title not in table]:
        raise ValueError(f"--column-kinds names {unknown[0]!r}, which is no feature of any table.")
    with warnings.catch_warnings(record=True) as remarks:
        encoder.fit(table)
    for remark in remarks:
        warnings.warn(str(remark.message).replace("columns=", "--column-kinds"), stacklevel=2)
    say(encoder.columns_.to_string(max_rows=60))
    return encoder
