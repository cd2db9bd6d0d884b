"""Files and pickles that a release wrote still open, and still give the same answers.

format_1/ was written by commit 150003e, and format_2/ by version 0.2.0.
"""

import subprocess
import sys
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.base import clone

import skhier
from skhier._input.fingerprints import fingerprint_rows
from skhier._saving.stored import RECORDS
from tests.saved.make_fixtures import as_input, feature_arrays, fitted_models, results
from tests.saved.text_encoder import count_letters

FOLDER = Path(__file__).with_name("format_1")
KEPT = ["CMHHC", "HypHC", "HypHC-precomputed", "MHC", "QuadrupletAL", "QuadrupletKernelAL"]
KEPT += ["Dendrogram"]
STORED = sorted(FOLDER.parent.glob("format_*/*"))
FILES = [path for path in STORED if path.suffix != ".npz" and path.stem != "Views"]

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.mark.parametrize("stored_again", [False, True])
@pytest.mark.parametrize("file", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_kept_file_gives_its_kept_results(file, stored_again, tmp_path):
    name, suffix = file.name.split(".")
    save, load = (skhier.save, skhier.load) if suffix == "skhier" else (joblib.dump, joblib.load)
    model = load(file)
    if stored_again:
        save(model, tmp_path / file.name)
        model = load(tmp_path / file.name)
    if file.name == "Pipeline-encoder.skhier":
        model.set_params(tableviews__text_encoder=count_letters)
    assert type(model).__name__ == name.partition("-")[0]
    with np.load(file.with_suffix(".npz")) as stored:
        X = as_input(stored)
        expected = {key.split()[1]: stored[key] for key in stored if key.startswith("expected ")}
    found = results(model, X)
    if name == "QuadrupletKernelAL":  # it fits its embedding only when that is asked for
        np.testing.assert_allclose(
            found.get("embedding_", 0), expected.pop("embedding_", 0), atol=1e-8
        )
    for key in {"transform", "place.confidence"} & expected.keys():
        np.testing.assert_allclose(found[key], expected.pop(key), atol=1e-4)
    np.testing.assert_equal({key: found[key] for key in expected}, expected)
    if name in ("CMHHC", "HypHC", "MHC"):
        np.testing.assert_array_equal(
            fingerprint_rows(model._check_new_views(X[:8])), model._fingerprints_[:8]
        )


@pytest.mark.parametrize("name", ["Pipeline", "CMHHC", "HypHC", "MHC"])
def test_an_old_pickle_can_be_cloned_and_fitted_on_old_pickled_views(name):
    model, views = joblib.load(FOLDER / f"{name}.joblib"), joblib.load(FOLDER / "Views.joblib")
    expected = clone(model).fit_predict(as_input(feature_arrays(0))[2:])
    np.testing.assert_array_equal(model.fit_predict(views[2:]), expected)


def test_an_old_pickle_opens_before_skhier_is_imported():
    script = "import sys, joblib; print(joblib.load(sys.argv[1]).n_leaves_)"
    command = [sys.executable, "-c", script, FOLDER / "CMHHC.joblib"]
    assert subprocess.check_output(command, text=True) == "24\n"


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
    for path in FOLDER.parent.glob("format_*/*.skhier"):
        with zipfile.ZipFile(path) as archive:
            text += archive.read("skhier.json").decode()
    assert [name for name in RECORDS if f'"name": "{name}"' not in text] == []
    assert "skhier." not in text


def test_loading_does_not_import_torch():
    script = (
        "import sys, skhier; list(map(skhier.load, sys.argv[1:])); print('torch' in sys.modules)"
    )
    paths = [str(FOLDER / f"{name}.skhier") for name in KEPT]
    assert subprocess.check_output([sys.executable, "-c", script, *paths], text=True) == "False\n"


def test_the_old_modules_cost_a_bare_import_nothing():
    script = "import sys, skhier; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
