"""Matrices in HDF5 and Zarr files, as Dask arrays that read a block of rows at a time."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

# Larger blocks mean fewer tasks, and more memory for each thread.
_BLOCK_VALUES = 2**23


def is_stored(value: Any) -> bool:
    """Whether ``value`` is an array of h5py or Zarr, or the sparse ``X`` of a backed AnnData."""
    return _library(value.group if _is_sparse_dataset(value) else value) in ("h5py", "zarr")


def open_stored(value: Any) -> Any:
    """Return a Dask array over a large matrix, and the values of one that fits in a block."""
    if _is_sparse_dataset(value):
        n_values = value.group["data"].shape[0]
        # Every block of rows of a CSC matrix is spread over the whole file.
        if value.format == "csc" or n_values <= _BLOCK_VALUES:
            return value.to_memory()
    elif np.ndim(value) != 2 or (n_values := value.size) <= _BLOCK_VALUES:
        return np.asarray(value)
    import dask.array

    step = max(1, _BLOCK_VALUES * value.shape[0] // n_values)
    if chunks := getattr(value, "chunks", None):  # a compressed chunk is decoded whole
        step = step // chunks[0] * chunks[0] or step
    meta = (sparse.csr_array if _is_sparse_dataset(value) else np.empty)((0, 0), dtype=value.dtype)
    return dask.array.from_array(
        _StoredRows(value), (step, -1), name=False, asarray=False, fancy=False, meta=meta
    )


class _StoredRows:
    """Reads slices of a stored matrix, in any process that can open its file."""

    ndim = 2

    def __init__(self, value: Any) -> None:
        self.shape, self.dtype, self.is_csr = (
            tuple(value.shape),
            value.dtype,
            _is_sparse_dataset(value),
        )
        self.node, self.path = value.group if self.is_csr else value, None
        # An open HDF5 file cannot be pickled, so each block opens it again, and locks it alike.
        if _library(self.node) == "h5py" and Path((file := self.node.file).filename).is_file():
            locks, lenient = file.id.get_access_plist().get_file_locking()
            self.node, self.path = self.node.name, Path(file.filename).resolve()
            self.locking = "best-effort" if locks and lenient else bool(locks)

    def __getitem__(self, key: tuple[slice, slice]) -> Any:
        with self._open() as file:
            node = self.node if file is None else file[self.node]
            if not self.is_csr:
                return node[key]
            rows = np.array(range(self.shape[0])[key[0]], np.intp)
            start, stop = (rows.min(), rows.max() + 1) if len(rows) else (0, 0)
            indptr = node["indptr"][start : stop + 1]
            stored = slice(int(indptr[0]), int(indptr[-1]))
            parts = node["data"][stored], node["indices"][stored], indptr - indptr[0]
        block = sparse.csr_array(parts, shape=(len(indptr) - 1, self.shape[1]))
        block.check_format()
        return block[:: key[0].step, key[1]]

    def _open(self) -> Any:
        if self.path is None:
            return nullcontext()
        import h5py

        return h5py.File(self.path, "r", locking=self.locking)


def _is_sparse_dataset(value: Any) -> bool:
    return _library(value) == "anndata" and hasattr(value, "group")


def _library(value: Any) -> str:
    return type(value).__module__.partition(".")[0]
