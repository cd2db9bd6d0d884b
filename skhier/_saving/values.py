"""Values to JSON plus a list of arrays, and back. docs/saved-models.md describes the encoding."""

import math
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .._tree.dendrogram import Dendrogram
from .migrations import FORMAT_VERSION, upgrade, upgrade_parameters
from .names import find_class, find_name
from .stored import ESTIMATORS, RECORDS

_TREE_FIELDS = ("children", "heights", "names", "view_names", "view_support")
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
# These parameters hold the user's code, which no file does. What it computed is kept.
_CODE = ("namer", "text_encoder")


def split_state(model: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the parameters and the fitted attributes that are stored of an estimator."""
    parameters = {k: None if k in _CODE else v for k, v in model.get_params(deep=False).items()}
    return parameters, {name: value for name, value in vars(model).items() if name.endswith("_")}


def encode_value(value: Any, arrays: list[np.ndarray]) -> Any:
    """Return ``value`` in JSON's types, and append its arrays to ``arrays``."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, np.number | np.bool_):
        return {
            "type": "scalar",
            "dtype": value.dtype.name,
            "value": encode_value(value.item(), arrays),
        }
    if isinstance(value, float):
        return value if math.isfinite(value) else {"type": "float", "value": repr(value)}
    if isinstance(value, list | range):
        return [encode_value(item, arrays) for item in value]
    if type(value) is tuple:
        return {"type": "tuple", "items": encode_value(list(value), arrays)}
    if isinstance(value, Mapping):
        return {"type": "dict", "items": encode_value(list(map(list, value.items())), arrays)}
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return encode_value(value.tolist(), arrays)
        arrays.append(value)
        return {"type": "array", "number": len(arrays) - 1}
    if hasattr(value, "to_numpy") and value.ndim == 1:  # labels from pandas, maybe by name
        named = hasattr(value, "iloc") and value.index.inferred_type == "string"
        return encode_value(value.to_dict() if named else value.tolist(), arrays)
    if isinstance(value, Memory | os.PathLike):
        location = value.location if isinstance(value, Memory) else value
        return None if location is None else os.fspath(location)
    kind, fields = _take_apart(value)
    return {**kind, "fields": {name: encode_value(field, arrays) for name, field in fields.items()}}


def decode_value(node: Any, read_array: Callable[[int], np.ndarray]) -> Any:
    """Undo ``encode_value``."""
    if isinstance(node, list):
        return [decode_value(item, read_array) for item in node]
    if not isinstance(node, dict):
        return node
    match node["type"]:
        case "scalar":
            return np.dtype(node["dtype"]).type(decode_value(node["value"], read_array))
        case "float":
            return float(node["value"])
        case "tuple":
            return tuple(decode_value(node["items"], read_array))
        case "dict":
            return dict(decode_value(node["items"], read_array))
        case "array":
            return read_array(node["number"])
    fields = {name: decode_value(field, read_array) for name, field in node["fields"].items()}
    return _put_together(node, fields)


def _take_apart(value: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    if isinstance(value, Dendrogram):
        return {"type": "Dendrogram"}, {name: getattr(value, name) for name in _TREE_FIELDS}
    if sparse.issparse(value):
        matrix = sparse.csr_array(value)
        parts = ("data", "indices", "indptr", "shape")
        return {"type": "csr"}, {name: getattr(matrix, name) for name in parts}
    if isinstance(value, np.random.Generator):
        return {"type": "Generator"}, dict(value.bit_generator.state)
    if isinstance(value, np.random.RandomState):
        return {"type": "RandomState"}, dict(value.get_state(legacy=False))
    if isinstance(value, pd.DataFrame):
        if (
            value.index.equals(pd.RangeIndex(len(value)))
            and value.columns.inferred_type == "string"
        ):
            return {"type": "DataFrame"}, {name: value[name].to_numpy() for name in value}
        columns = {name: column.to_numpy() for name, column in value.items()}
        return {"type": "labelled DataFrame"}, {"data": columns, "index": value.index.tolist()}
    if type(value) is Pipeline:
        return {"type": "Pipeline"}, value.get_params(deep=False)
    if isinstance(value, FrozenEstimator):
        return {"type": "FrozenEstimator"}, {"estimator": value.estimator}
    if name := find_name(type(value), ESTIMATORS):
        kind = {"type": "estimator", "name": name, "format_version": FORMAT_VERSION}
        return kind, dict(zip(("parameters", "fitted"), split_state(value), strict=True))
    if name := find_name(type(value), RECORDS):
        return {"type": "record", "name": name}, value._asdict()
    if hasattr(value, "_asdict"):
        raise TypeError(f"{type(value).__name__} is not among the RECORDS of _saving/stored/")
    advice = ". Use joblib.dump" if hasattr(value, "fit") else ""
    raise TypeError(f"the format has no place for a {type(value).__name__}{advice}")


def _put_together(node: dict[str, Any], fields: dict[str, Any]) -> Any:
    match node["type"]:
        case "Dendrogram":
            return Dendrogram(**fields)
        case "csr":
            parts = fields["data"], fields["indices"], fields["indptr"]
            matrix = sparse.csr_array(parts, shape=fields["shape"])
            matrix.check_format()
            return matrix
        case "DataFrame":
            return pd.DataFrame(fields)
        case "labelled DataFrame":
            return pd.DataFrame(fields["data"], fields["index"])
        case "Pipeline":
            return Pipeline(**fields)
        case "FrozenEstimator":
            return FrozenEstimator(fields["estimator"])
        case "estimator":
            upgrade_parameters(node["name"], fields["parameters"], node["format_version"])
            model = find_class(node["name"], ESTIMATORS)(**fields["parameters"])
            vars(model).update(fields["fitted"])
            upgrade(model, node["format_version"])
            return model
        case "record":
            return find_class(node["name"], RECORDS)(**fields)
        case "Generator" | "RandomState" if fields["bit_generator"] in _BIT_GENERATORS:
            bits = getattr(np.random, fields["bit_generator"])(0)
            if node["type"] == "Generator":
                bits.state = fields
                return np.random.Generator(bits)
            legacy = np.random.RandomState(bits)
            legacy.set_state(fields)
            return legacy
    raise ValueError(f"it holds an unknown kind of value, {node['type']!r}")
