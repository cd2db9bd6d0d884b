"""From a path to its raw content: grids of text, or named arrays."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ._delimited import read_delimited
from ._grid import Grid
from ._matlab import read_matlab
from ._messages import listing, reading
from ._workbook import read_workbook

FilePath = str | os.PathLike[str]

ARRAY_SUFFIXES = (".npy", ".npz", ".mat")
ANNOTATED_SUFFIXES = (".h5ad", ".h5mu")
_OTHER_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".json", ".rds", ".mtx", ".zip")
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".pt", ".pth")


def check_file(given: FilePath) -> Path:
    """Return the path of a file that exists, is not empty, and may be of a known format."""
    if not isinstance(given, str | os.PathLike):
        raise TypeError(f"Expected the path of a file; got {type(given).__name__}.")
    path = Path(given).expanduser()
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; name the files in it.")
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    if path.is_file() and path.stat().st_size == 0:
        raise ValueError(f"{path} is empty.")
    if path.suffix.lower() in _PICKLE_SUFFIXES:
        raise ValueError(f"{path} is a pickle, which could run code. Save it as .npz or CSV.")
    if path.suffix.lower() in _OTHER_SUFFIXES:
        raise ValueError(f"{path}: {path.suffix} is not read. Save it as CSV, .xlsx or .npz.")
    return path


def stem(path: Path) -> str:
    """The file's name without its extensions."""
    return Path(path.name.removesuffix(".gz")).stem


def read_grids(
    path: Path, encoding: str | None, *, several_columns: bool = False, decimal: str | None = None
) -> dict[str, Grid]:
    """Read the sheets of a workbook by title, or one text table under the file's name."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        grids = read_workbook(path)
    else:
        grids = {stem(path): read_delimited(path, encoding, several_columns, decimal)}
    if not any(grid.cells.size for grid in grids.values()):
        raise ValueError(f"{path} is empty.")
    return grids


def read_variables(path: Path) -> dict[str, Any]:
    """Read the arrays of a NumPy or MATLAB file by name. Nothing is unpickled."""
    if path.suffix.lower() == ".mat":
        return read_matlab(path)
    with path.open("rb") as file:
        if not file.read(6).startswith((b"\x93NUMPY", b"PK")):
            raise ValueError(f"{path} is not a NumPy file. If it is a pickle, it is never loaded.")
    with reading(path, "plain NumPy arrays (Python objects are never unpickled)"):
        if path.suffix.lower() == ".npy":
            return {stem(path): np.load(path, mmap_mode="r", allow_pickle=False)}
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            if {"format", "shape", "data"} <= set(archive):
                return {stem(path): sparse.csr_array(sparse.load_npz(path))}
            return dict(archive)


def pick(parts: Mapping[str, Any], name: str, origin: object, noun: str) -> Any:
    """Return the part that the user named, or say which there are."""
    if name not in parts:
        raise ValueError(f"{origin} has no {noun} {name!r}; it has {listing(list(parts), 12)}.")
    return parts[name]
