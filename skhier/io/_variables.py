"""The arrays of NumPy, Matrix Market and MATLAB files, by name. Nothing is unpickled.

The members of a MATLAB cell ``X`` are named ``X{1}``, ``X{2}`` ..., and a struct's ``s.field``.
"""

import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from scipy import sparse
from scipy.io import loadmat, matlab, mminfo, mmread, whosmat

from ._files import read_bytes, stem, suffix
from ._messages import reading, require

Shapes = dict[str, tuple[int, ...]]


def read_variables(path: Path, check: Callable[[Shapes], object] = len) -> dict[str, Any]:
    """Return the file's arrays. ``check`` is shown their shapes before any value is read."""
    form = "arrays (a pickle is never loaded)" if "np" in suffix(path) else f"a {suffix(path)} file"
    with reading(path, form), path.open("rb") as file:
        if suffix(path) == ".npy":
            return {stem(path): npy.open_memmap(path, "r")}
        if suffix(path) in (".mtx", ".mm"):
            check({"": read_market_shape(path)})
            return {stem(path): mmread(io.BytesIO(read_bytes(path)))}
        if suffix(path) == ".npz":
            if {"format", "shape", "data"} <= set(archive := np.lib.npyio.NpzFile(file)):
                check({"": tuple(archive["shape"])})
                return {stem(path): sparse.load_npz(path)}
            check({name: _read_npy_shape(archive, name) for name in archive})
            return dict(archive)
        if matlab.matfile_version(file)[0] < 2:
            check({k: shape for k, shape, kind in whosmat(file) if kind not in ("cell", "struct")})
            stored = loadmat(file)
        else:
            with require("h5py", path).File(path, "r") as root:
                root.visit((inside := list[str]()).append)
                check({name: _hdf5_shape(root[name]) for name in inside})
                stored = {name: _from_hdf5(root[name]) for name in root if name[0] != "#"}
        names = sorted(stored, key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(9), name))
        return dict(pair for k in names if k[0] != "_" for pair in _flatten(k, stored[k]))


def read_market_shape(path: Path) -> tuple[int, ...]:
    """The shape of a Matrix Market file, from its first megabyte."""
    return mminfo(io.BytesIO(read_bytes(path, 2**20)))[:2]


def _read_npy_shape(archive: Any, name: str) -> tuple[int, ...]:
    with archive.zip.open(f"{name}.npy") as file:
        first = npy.read_magic(file) == (1, 0)
        return (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)[0]


def _hdf5_shape(node: Any) -> tuple[int, ...]:
    if "MATLAB_sparse" in node.attrs:
        return int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
    return () if hasattr(node, "keys") or node.dtype.hasobject else node.shape[::-1]


def _from_hdf5(node: Any) -> Any:
    """A variable of a v7.3 file, which SciPy does not read."""
    if "MATLAB_sparse" in node.attrs:
        indices = (np.asarray(node.get(key, []), np.int64) for key in ("ir", "jc"))
        return sparse.csc_array((np.asarray(node.get("data", [])), *indices), _hdf5_shape(node))
    if hasattr(node, "keys"):
        return {name: _from_hdf5(node[name]) for name in node}
    if node.attrs.get("MATLAB_empty") or "MATLAB_object_decode" in node.attrs:
        return None
    if (stored := np.asarray(node)).dtype == object:
        return [_from_hdf5(node.file[reference]) for reference in stored.ravel()]
    if node.attrs.get("MATLAB_class") in (b"char", "char"):
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in stored.T])
    return stored.T  # HDF5 lists MATLAB's axes backwards


def _flatten(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield the arrays inside cells and structs. Function handles and objects are passed over."""
    if type(value) is np.ndarray and value.dtype.names:
        value = {k: value[k].item() if value.size == 1 else value[k] for k in value.dtype.names}
    elif type(value) is np.ndarray and value.dtype == object:
        value = list(value.ravel(order="F"))
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _flatten(f"{name}.{key}", member)
    elif isinstance(value, list) and value and all(map(_is_scalar, value)):
        yield name, np.array([member.item() for member in value])
    elif isinstance(value, list):
        for position, member in enumerate(value, 1):
            yield from _flatten(f"{name}{{{position}}}", member)
    elif sparse.issparse(value):
        (value := sparse.csc_array(value)).check_format()  # or damage would reach compiled code
        yield name, value
    elif type(value) is np.ndarray:
        yield name, value


def _is_scalar(value: Any) -> bool:
    return type(value) is np.ndarray and value.size == 1 and not value.dtype.hasobject
