"""The arrays of NumPy, Matrix Market and MATLAB files, by name. Nothing is unpickled.

The members of a MATLAB cell ``X`` are named ``X{1}``, ``X{2}`` ..., and a struct's ``s.field``.
"""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import loadmat, matlab, mmread

from .._files import open_bytes, reading, require
from ._paths import stem, suffix


def read_variables(path: Path) -> dict[str, Any]:
    """Return the file's arrays."""
    form = "arrays (a pickle is never loaded)" if "np" in suffix(path) else f"a {suffix(path)} file"
    with reading(path, form), open_bytes(path) as file:
        if suffix(path) == ".npy":
            return {stem(path): np.lib.format.open_memmap(path, "r")}
        if suffix(path) in (".mtx", ".mm"):
            return {stem(path): mmread(io.BytesIO(file.read()))}
        if suffix(path) == ".npz":
            is_sparse = {"format", "shape", "data"} <= set(archive := np.lib.npyio.NpzFile(file))
            return {stem(path): sparse.load_npz(path)} if is_sparse else dict(archive)
        if matlab.matfile_version(file)[0] < 2:
            stored = loadmat(file)
        else:
            with require("h5py", path).File(path, "r") as root:
                stored = {name: _from_hdf5(root[name]) for name in root if name[0] != "#"}
        names = sorted(stored, key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(9), name))
        return dict(pair for k in names if k[0] != "_" for pair in _flatten(k, stored[k]))


def _from_hdf5(node: Any) -> Any:
    """A variable of a v7.3 file, which SciPy does not read."""
    if "MATLAB_sparse" in node.attrs:
        indices = (np.asarray(node.get(key, []), np.int64) for key in ("ir", "jc"))
        shape = int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
        return sparse.csc_array((np.asarray(node.get("data", [])), *indices), shape)
    if hasattr(node, "keys"):
        return {name: _from_hdf5(node[name]) for name in node}
    if node.attrs.get("MATLAB_empty") or "MATLAB_object_decode" in node.attrs:
        return None
    if (stored := np.asarray(node)).dtype == object:
        return [_from_hdf5(node.file[reference]) for reference in stored.ravel()]
    if node.attrs.get("MATLAB_class") in (b"char", "char"):
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in stored.T])
    stored = stored["real"] + 1j * stored["imag"] if stored.dtype.names else stored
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
