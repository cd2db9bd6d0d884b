"""MATLAB files, up to v7.3, as a flat dict of arrays.

The members of a cell ``X`` are named ``X{1}``, ``X{2}`` ..., and a struct's fields ``s.field``.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import loadmat, matlab

from ._messages import reading, require


def read_matlab(path: Path) -> dict[str, Any]:
    """Return the numeric and text variables, with X2 before X10."""
    with path.open("rb") as file, reading(path, "a MATLAB file"):
        if matlab.matfile_version(file)[0] < 2:
            stored = {name: _from_scipy(value) for name, value in loadmat(file).items()}
        else:
            with require("h5py", path).File(path, "r") as root:
                stored = {name: _from_hdf5(root[name]) for name in root if name[0] != "#"}
    names = sorted(stored, key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(9), name))
    return dict(pair for name in names if name[0] != "_" for pair in _flatten(name, stored[name]))


def _from_scipy(value: Any) -> Any:
    if sparse.issparse(value):
        return value
    if type(value) is not np.ndarray:  # function handles and class instances
        return None
    if value.dtype.names:
        fields = {name: [_from_scipy(v) for v in value[name].flat] for name in value.dtype.names}
        return {name: items[0] if len(items) == 1 else items for name, items in fields.items()}
    if value.dtype == object:
        return [_from_scipy(member) for member in value.ravel(order="F")]
    return value


def _from_hdf5(node: Any) -> Any:
    if "MATLAB_sparse" in node.attrs:
        starts = node["jc"][()].astype(np.int64)
        data, rows = (node["data"][()], node["ir"][()]) if "data" in node else ([], [])
        shape = (int(node.attrs["MATLAB_sparse"]), len(starts) - 1)
        return sparse.csc_array((data, np.asarray(rows, np.int64), starts), shape=shape)
    if hasattr(node, "keys"):
        return {name: _from_hdf5(node[name]) for name in node}
    if node.attrs.get("MATLAB_empty") or "MATLAB_object_decode" in node.attrs:
        return None
    stored = np.asarray(node[()])
    if stored.dtype == object:
        return [_from_hdf5(node.file[reference]) for reference in stored.ravel()]
    if node.attrs.get("MATLAB_class") in (b"char", "char"):
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in stored.T])
    return stored.T  # HDF5 lists MATLAB's axes backwards


def _flatten(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _flatten(f"{name}.{key}", member)
    elif isinstance(value, list) and value and all(_is_scalar(member) for member in value):
        yield name, np.array([member.item() for member in value])
    elif isinstance(value, list):
        for position, member in enumerate(value, 1):
            yield from _flatten(f"{name}{{{position}}}", member)
    elif value is not None:
        if sparse.issparse(value):
            value = sparse.csc_array(value)
            value.check_format()  # a damaged index would otherwise reach compiled code
        yield name, value


def _is_scalar(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.size == 1
