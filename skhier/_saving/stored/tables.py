"""The stored forms of the input, and of the steps that prepare it."""

from pkgutil import resolve_name
from typing import Any

import numpy as np

_ENCODINGS = "skhier.preprocessing._encodings"


class OldEncoder:
    """What a pickle of format 2 holds for each view of a TableViews: objects of scikit-learn."""


def flatten_encoders(state: dict[str, Any]) -> None:
    """Take the numbers out of a TableViews' vectorizers, scalers and imputers."""
    report = state.pop("columns_")
    state["_report_"] = {name: tuple(row) for name, *row in report.itertuples()}
    state["_encodings_"] = {view: _flatten(old) for view, old in state.pop("_encoders_").items()}


def describe_templates(state: dict[str, Any]) -> None:
    """A PerView kept an empty table for each view of text."""
    state["_layouts_"] = {
        name: {c: t == "object" for c, t in table.dtypes.items()} if table.ndim > 1 else None
        for name, table in state.pop("_templates_", {}).items()
    }


def _flatten(old: Any) -> Any:
    field, tokens, numbers = (resolve_name(RECORDS[n]) for n in ("Field", "Tokens", "Numbers"))
    start = tuple(map(field, old.columns, old.columns.values())), tuple(old.features), old.n_facts
    if hasattr(old, "imputer"):
        return numbers(*start, old.in_one_column, old.imputer.statistics_)
    if hasattr(old, "scaler"):
        first, last = old.scaler[0], old.scaler[-1]
        scaling = np.array([first.center_, first.scale_, last.mean_, last.scale_])
        return numbers(*start, False, np.zeros(len(old.features)), scaling)
    idf = getattr(old.vectorizer, "idf_", None)
    return tokens(*start, idf, None if idf is None else old.vectorizer.token_pattern)


ESTIMATORS = {
    "PerView": "skhier.preprocessing.PerView",
    "TableViews": "skhier.preprocessing.TableViews",
}
RECORDS = {
    "Field": "skhier.preprocessing._fields.Field",
    **{name: f"{_ENCODINGS}.{name}" for name in ("Numbers", "Sentences", "Tokens")},
}
MOVED = {
    "skhier.io._saved.load": "skhier.load",
    "skhier.io._saved.save": "skhier.save",
    **{
        f"skhier.preprocessing._encoders.{kind}Encoder": f"{__name__}.OldEncoder"
        for kind in ("Category", "Number", "Vector", "Word")
    },
}
UPGRADES = {(2, "TableViews"): flatten_encoders, (2, "PerView"): describe_templates}
