"""Refuse a file with more rows than a fit takes, by its headers and before any value is read."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import matlab, mminfo, whosmat

from .._files import open_bytes, require
from .._input.matrices import MOST_ROWS
from ..io._paths import check_file, suffix


def check_size(file: str, transpose: bool | None) -> None:
    """Raise if the file has too many rows."""
    path, n_rows = check_file(file), 0
    with suppress(Exception):  # the reader says better what is wrong with a damaged file
        n_rows = max(shape[bool(transpose) % len(shape)] for shape in _read_shapes(path) if shape)
    if n_rows > MOST_ROWS:
        raise ValueError(
            f"{path} has {n_rows:,} rows, but a fit takes at most {MOST_ROWS:,}. Fit on a sample, "
            "or give --transpose if the objects are the columns."
        )


def _read_shapes(path: Path) -> Iterator[tuple[int, ...]]:
    match suffix(path):
        case "folder":
            yield (sum(next(_read_shapes(file))[1] for file in path.glob("*matrix*.mtx*")),)
        case _ if not path.is_file():  # a pipe can be read only once
            return
        case ".mtx" | ".mm":
            with open_bytes(path) as file:
                yield mminfo(io.BytesIO(file.read(2**20)))[:2]
        case ".npy":
            yield np.load(path, mmap_mode="r").shape
        case ".npz":
            with np.load(path) as archive:
                is_sparse = {"format", "shape"} <= set(archive)
                yield from [tuple(archive["shape"])] if is_sparse else _npz_shapes(archive.zip)
        case ".mat" if matlab.matfile_version(path)[0] < 2:
            yield from (shape for _, shape, _ in whosmat(path))
        case ".mat" | ".h5" | ".h5ad" | ".h5mu":
            with require("h5py", path).File(path) as file:
                yield from _hdf5_shapes(file, suffix(path))
        case ".parquet" | ".pq":
            yield require("pyarrow.parquet", path).read_metadata(path).num_rows, 0
        case form if form not in (".xlsx", ".xlsm"):
            with open_bytes(path) as file:
                if (
                    sum(block.count(b"\n") for block in iter(lambda: file.read(2**20), b""))
                    > MOST_ROWS
                ):
                    file.seek(0)
                    yield sum(map(bool, csv.reader(io.TextIOWrapper(file, "latin_1")))) - 1, 0


def _npz_shapes(archive: Any) -> Iterator[tuple[int, ...]]:
    for name in archive.namelist():
        with archive.open(name) as file:
            np.lib.format.read_magic(file)
            yield np.lib.format.read_array_header_1_0(file)[0]


def _hdf5_shapes(file: Any, form: str) -> list[tuple[int, ...]]:
    if form == ".mat":  # HDF5 lists MATLAB's axes backwards
        return [
            getattr(node, "shape", ())[::-1]
            for node in [*file.values(), *file.get("#refs#", {}).values()]
        ]
    if form == ".h5":
        return [(len(file.get(f"{group}/barcodes", ())),) for group in file]
    return [file["obs"][file["obs"].attrs["_index"]].shape]
