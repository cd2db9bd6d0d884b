"""DataFrames of any library, read as pandas."""

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

_STORED_INDEX = "__index_level_0__"  # what pandas calls an unnamed index in Parquet and Arrow


def is_frame(value: Any) -> bool:
    """Whether ``value`` is a table of pandas, polars, Arrow or another library of narwhals."""
    if isinstance(value, pd.DataFrame):  # narwhals would refuse one with repeated column names
        return True
    return isinstance(nw.from_native(value, pass_through=True), nw.DataFrame | nw.LazyFrame)


def as_pandas(value: Any) -> Any:
    """Return a table or a column of another library as pandas, and anything else as it is."""
    if isinstance(value, pd.DataFrame | pd.Series):
        return value
    if nw.dependencies.is_into_series(value):
        return _read_column(nw.from_native(value, series_only=True))
    if not is_frame(value):
        return value
    if nw.dependencies.is_pyarrow_table(value) and value.schema.pandas_metadata:
        return value.to_pandas(date_as_object=False)  # with the index that pandas stored in it
    # Column by column, because polars' own conversion needs pyarrow.
    frame = nw.from_native(value)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    table = pd.DataFrame({column.name: _read_column(column) for column in frame.iter_columns()})
    return table.set_index(_STORED_INDEX).rename_axis(None) if _STORED_INDEX in table else table


def only_counts(index: pd.Index) -> bool:
    """Whether an index is just 0, 1, 2, ..., as numbers or as text."""
    if index.dtype.kind in "iu":
        return np.array_equal(index, np.arange(len(index)))
    return all(str(name) == str(number) for number, name in enumerate(index))


def row_names_of(index: pd.Index) -> tuple[str, ...] | None:
    """Return the names in a DataFrame's index, or None if it is just 0, 1, 2, ..."""
    return None if index.equals(pd.RangeIndex(len(index))) else tuple(map(str, index))


def column_names_of(table: Any) -> tuple[str, ...] | None:
    """Return the column names of a pandas DataFrame, if all are text, and otherwise None."""
    if isinstance(table, pd.DataFrame) and all(isinstance(name, str) for name in table.columns):
        return tuple(table.columns)
    return None


def _read_column(column: nw.Series) -> pd.Series:
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        return pd.Series(column.to_numpy(), name=column.name)
    return pd.Series(column.to_list(), name=column.name)
