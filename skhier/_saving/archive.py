"""Save and load models as a zip archive of JSON and arrays, with no pickle."""

import json
import math
import os
import zipfile
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._files import write_atomically
from .._tree.dendrogram import Dendrogram
from .._version import __version__
from .migrations import FORMAT_VERSION, upgrade, upgrade_parameters
from .names import find_class, find_name
from .stored import ESTIMATORS
from .values import decode_value, encode_value, split_state

_MANIFEST = "skhier.json"
# What a file must hold if it does not list its attributes, as the first release's do not.
_TREE_ATTRIBUTES = ("dendrogram_", "labels_", "n_clusters_", "n_features_in_", "n_leaves_")


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, a Pipeline of skhier's own steps or a Dendrogram to one file.

    The file holds arrays and JSON, never a pickle, and later versions of skhier will open it.
    It takes the place of an existing file only once it is complete. A ``namer`` or a
    ``text_encoder`` is code, and is left out: give it to the loaded model with ``set_params``.

    Parameters
    ----------
    model : CMHHC, HypHC, MHC, QuadrupletAL, QuadrupletKernelAL, Taxonomy, Pipeline or Dendrogram
    path : str or path
        Used as it is. The customary suffix is ``.skhier``.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> tree = Dendrogram([[0, 1], [2, 3]], [0.5, 1.0], names=["a", "b", "c"])
    >>> with TemporaryDirectory() as folder:
    ...     save(tree, f"{folder}/tree.skhier")
    ...     load(f"{folder}/tree.skhier") == tree
    True
    """
    arrays: list[np.ndarray] = []
    header = {"format": "skhier", "format_version": FORMAT_VERSION, "skhier_version": __version__}
    manifest = json.dumps(header | _describe(model, arrays), allow_nan=False)
    with write_atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest)  # undated, so saves repeat exactly
        for number, array in enumerate(arrays):
            with archive.open(_array_member(number), "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a file that :func:`save` wrote. Nothing in the file is run as code.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator, Pipeline or Dendrogram

    Raises
    ------
    ValueError
        If the file is cut off, damaged, incomplete, not skhier's, or in a newer format.
    """
    with Path(path).open("rb") as file:
        try:
            with _open_archive(file) as archive:
                return _rebuild(_read_manifest(archive), archive)
        except MemoryError:
            raise
        except _Refusal as refusal:
            raise ValueError(f"Cannot load {os.fspath(path)!r}: {refusal}.") from None
        except Exception as error:  # damage surfaces as almost any kind of error
            raise ValueError(
                f"Cannot load {os.fspath(path)!r}: the file is damaged ({error})."
            ) from error


class _Refusal(Exception):
    """A reason not to load a file, other than damage inside it."""


def _describe(model: Any, arrays: list[np.ndarray]) -> dict[str, Any]:
    if isinstance(model, Dendrogram):
        return {"kind": "Dendrogram", "tree": encode_value(model, arrays)}
    kind = "Pipeline" if type(model) is Pipeline else find_name(type(model), ESTIMATORS)
    if kind is None:
        raise TypeError(
            "save(model, path) takes a Dendrogram, one of skhier's estimators or a Pipeline of "
            f"them; got {type(model).__name__}. For a search or a subclass, use joblib.dump."
        )
    check_is_fitted(model)

    def encode_all(values: dict[str, Any]) -> dict[str, Any]:
        encoded = {}
        for name, value in values.items():
            try:
                encoded[name] = encode_value(value, arrays)
            except TypeError as error:
                raise TypeError(f"Cannot save {kind}.{name}: {error}.") from None
        return encoded

    parameters, fitted = split_state(model)
    return {
        "kind": kind,
        "parameters": encode_all(parameters),
        "attributes": list(fitted),
        "fitted": encode_all(fitted),
    }


def _rebuild(manifest: dict[str, Any], archive: zipfile.ZipFile) -> Any:
    unread = {name for name in archive.namelist() if name.endswith(".npy")}

    def read_array(number: int) -> np.ndarray:
        unread.discard(_array_member(number))
        return _read_array(archive, number)

    read = partial(decode_value, read_array=read_array)
    if (kind := manifest["kind"]) == "Dendrogram":
        if not isinstance(model := read(manifest["tree"]), Dendrogram):
            raise ValueError("it lacks its tree")
    else:
        parameters = {name: read(node) for name, node in manifest["parameters"].items()}
        upgrade_parameters(kind, parameters, manifest["format_version"])
        cls = Pipeline if kind == "Pipeline" else find_class(kind, ESTIMATORS)
        model = cls(**parameters)
        if lost := set(manifest.get("attributes", _TREE_ATTRIBUTES)) - set(manifest["fitted"]):
            raise ValueError(f"it lacks {', '.join(sorted(lost))}")
        vars(model).update({name: read(node) for name, node in manifest["fitted"].items()})
        upgrade(model, manifest["format_version"])
    if unread:
        raise ValueError(f"it lacks the attribute to which {min(unread)} belongs")
    return model


def _open_archive(file: BinaryIO) -> zipfile.ZipFile:
    start = file.read(4)
    try:
        return zipfile.ZipFile(file)
    except zipfile.BadZipFile:
        if b"PK\x03\x04".startswith(start):
            raise _Refusal("the file is cut off or damaged") from None
        raise _Refusal("it is not a file that skhier.save wrote") from None


def _read_manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    manifest = json.loads(archive.read(_MANIFEST)) if _MANIFEST in archive.namelist() else None
    if not isinstance(manifest, dict) or manifest.get("format") != "skhier":
        raise _Refusal("it is not a file that skhier.save wrote")
    if manifest["format_version"] > FORMAT_VERSION:
        raise _Refusal(
            f"it has the newer format {manifest['format_version']}, and skhier {__version__} "
            f"reads formats up to {FORMAT_VERSION}. Upgrade skhier"
        )
    return manifest


def _read_array(archive: zipfile.ZipFile, number: int) -> np.ndarray:
    entry = archive.getinfo(_array_member(number))
    with archive.open(entry) as member:
        # NumPy allocates what the header asks for, so the header is checked first.
        major, _ = npy.read_magic(member)
        read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        shape, _, dtype = read_header(member)
        size = member.tell() + math.prod(shape) * dtype.itemsize
        if size != entry.file_size and not dtype.hasobject:
            raise ValueError(f"array {number} does not have the size that its header gives")
        member.seek(0)
        return npy.read_array(member, allow_pickle=False)  # reaching the end verifies the checksum


def _array_member(number: int) -> str:
    return f"arrays/{number}.npy"
