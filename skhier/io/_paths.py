"""Paths, and the format that each one has."""

import os
import re
from pathlib import Path

FilePath = str | os.PathLike[str]

ARRAYS = (".npy", ".npz", ".mat", ".mtx", ".mm")
CELLS = (".h5ad", ".h5mu")
TENX = (".h5", "folder")
_PACKED = re.compile(r"(?i)\.(gz|bz2|xz)$")
_PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth")
_NOT_READ = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".rds", ".zip", ".tar")


def check_file(given: FilePath) -> Path:
    """Return the path of a file that exists, is not empty, and may be of a known format."""
    path = Path(given).expanduser()
    if path.is_dir() and not any(path.glob("*matrix*.mtx*")):
        raise IsADirectoryError(f"{path} is a folder without a 10x matrix; name the files in it.")
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    if path.is_file() and path.stat().st_size == 0:
        raise ValueError(f"{path} is empty.")
    if (form := suffix(path)) in _PICKLES + _NOT_READ:
        reason = "a pickle could run code" if form in _PICKLES else f"{form} is not read"
        raise ValueError(f"{path}: {reason}. Save it as CSV, .xlsx or .npz.")
    return path


def suffix(path: Path) -> str:
    """The extension in lower case, apart from that of a compression."""
    return "folder" if path.is_dir() else Path(_PACKED.sub("", path.name)).suffix.lower()


def stem(path: Path) -> str:
    """The file's name without its extensions."""
    return Path(_PACKED.sub("", path.name)).stem or path.resolve().name
