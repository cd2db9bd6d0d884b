"""Files that an earlier skhier wrote still open, and still give the same answers."""

import subprocess
import sys
import zipfile

import numpy as np
import pytest

import skhier
from skhier._input.fingerprints import fingerprint_rows
from skhier.io._saved_names import ESTIMATORS, RECORDS
from tests.saved.make_format_1 import FOLDER, as_input, fitted_models, results

KEPT = [*ESTIMATORS, "HypHC-precomputed", "Dendrogram"]


@pytest.mark.parametrize("name", KEPT)
def test_a_kept_file_gives_its_kept_results(name):
    model = skhier.load(FOLDER / f"{name}.skhier")
    assert type(model) is getattr(skhier, name.partition("-")[0])
    with np.load(FOLDER / f"{name}.npz") as stored:
        X = as_input(stored)
        expected = {key.split()[1]: stored[key] for key in stored if key.startswith("expected ")}
    found = results(model, X)
    np.testing.assert_allclose(found.pop("transform", 0), expected.pop("transform", 0), atol=1e-4)
    np.testing.assert_equal(found, expected)
    if isinstance(X, skhier.Views):
        np.testing.assert_array_equal(
            fingerprint_rows(model._check_new_views(X[:8])), model._fingerprints_[:8]
        )


def test_todays_models_come_back_whole_with_the_attributes_of_the_kept_files(tmp_path):
    for name, model, arrays in fitted_models():
        skhier.save(model, tmp_path / name)
        loaded, X = skhier.load(tmp_path / name), as_input(arrays)
        np.testing.assert_equal(results(loaded, X), results(model, X))
        if name != "Dendrogram":
            assert loaded.get_params() == model.get_params()
            assert vars(loaded).keys() == vars(model).keys()
            kept = skhier.load(FOLDER / f"{name}.skhier")
            assert vars(kept).keys() == vars(model).keys(), f"load must upgrade old {name} files"
        skhier.save(loaded, tmp_path / "again")
        assert (tmp_path / "again").read_bytes() == (tmp_path / name).read_bytes()


def test_the_kept_files_hold_every_registered_record_and_no_module_path():
    text = ""
    for name in KEPT:
        with zipfile.ZipFile(FOLDER / f"{name}.skhier") as archive:
            text += archive.read("skhier.json").decode()
    assert [name for name in RECORDS if f'"name": "{name}"' not in text] == []
    assert "skhier." not in text


def test_loading_does_not_import_torch():
    script = (
        "import sys, skhier; list(map(skhier.load, sys.argv[1:])); print('torch' in sys.modules)"
    )
    paths = [str(FOLDER / f"{name}.skhier") for name in KEPT]
    assert subprocess.check_output([sys.executable, "-c", script, *paths], text=True) == "False\n"
