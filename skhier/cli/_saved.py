"""The files of a result, and how the later commands open them."""

from argparse import Namespace
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import numpy as np

from .. import Dendrogram, Taxonomy, load
from .._tree.convert import as_dendrogram, final_estimator
from ..io._paths import ARRAYS, suffix
from ..preprocessing import TableViews
from ._reading import read_labels_option

MODEL_FILE, TAXONOMY_FILE, ENCODER_FILE = "model.skhier", "taxonomy.skhier", "columns.skhier"
TAXONOMY_FILES = (
    *("groups.csv", "markers.csv", "levels.csv", "changes.csv"),
    *("taxonomy.nwk", "taxonomy.html", "taxonomy.png", TAXONOMY_FILE),
)


def is_saved(path: Path) -> bool:
    """Whether a path is a result or a saved model, and no file of data."""
    if path.is_dir():
        return (path / MODEL_FILE).exists() or not any(path.glob("*matrix*.mtx*"))
    is_data = suffix(path) in (*ARRAYS, ".xlsx", ".xlsm", ".zip") or not path.is_file()
    return path.suffix == ".skhier" or (not is_data and is_zipfile(path))


def find_saved(result: Path, name: str = MODEL_FILE) -> Path:
    """That file in a folder of results, or the file itself."""
    file = result / name if result.is_dir() else result
    if not file.is_file():
        command = "fit" if name == MODEL_FILE else "taxonomy"
        raise FileNotFoundError(f"There is no {file}; name the folder that skhier {command} wrote.")
    return file


def load_encoder(file: Path) -> TableViews | None:
    """The encoder of the mixed tables that the model in this file was fitted on."""
    beside = file.with_name(ENCODER_FILE)
    return load(beside) if file.name in (MODEL_FILE, TAXONOMY_FILE) and beside.exists() else None


def first_encoder(model: Any) -> TableViews | None:
    """The step with which a Pipeline encodes its own table, if it has one."""
    first = model.steps[0][1] if hasattr(model, "steps") else None
    return first if isinstance(first, TableViews) else None


def load_taxonomy(file: Path) -> tuple[Taxonomy, TableViews | None]:
    """The taxonomy in a file, and the encoder that comes before it."""
    saved = load(file)
    *steps, last = (step for _, step in getattr(saved, "steps", [("", saved)]))
    if not isinstance(last, Taxonomy) or [*map(type, steps)] not in ([], [TableViews]):
        raise ValueError(f"{file} holds a {type(saved).__name__}; name what skhier taxonomy wrote.")
    return last, steps[0] if steps else load_encoder(file)


def list_taxonomy_files(source: Path, folder: Path) -> tuple[str, ...]:
    """The files of a taxonomy in that folder, with the encoder unless it is there already."""
    stays = source.resolve() in [(folder / name).resolve() for name in (MODEL_FILE, TAXONOMY_FILE)]
    return TAXONOMY_FILES if stays else (*TAXONOMY_FILES, ENCODER_FILE)


def read_result(file: Path, arguments: Namespace) -> tuple[Any, Dendrogram, np.ndarray | None]:
    """Return the saved model, its tree, and the ``--labels`` of its leaves."""
    tree = as_dendrogram(model := final_estimator(load(file)))
    return model, tree, read_labels_option(arguments.labels, tree.names or tree.n_leaves)
