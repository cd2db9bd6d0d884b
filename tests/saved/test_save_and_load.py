import io
import json
import os
import pickle
import stat
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib import Memory
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skhier import Dendrogram, QuadrupletAL, load, save
from skhier._saving.values import decode_value, encode_value
from tests.ecosystem.cases import triplets
from tests.metrics.naive_trees import chain_children

TREE = Dendrogram([[0, 1], [2, 3]], [0.5, 1.0], names=["a", "\udc80", "北京"])


@pytest.fixture
def path(tmp_path):
    save(TREE, tmp_path / "tree.skhier")
    return tmp_path / "tree.skhier"


def through_json(value):
    arrays = []
    text = json.dumps(encode_value(value, arrays), allow_nan=False)
    return decode_value(json.loads(text), arrays.__getitem__)


def replace_member(path, name, content):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in {**members, name: content}.items():
            archive.writestr(member, data)


def test_values_keep_their_types():
    value = [None, True, 2**70, -0.0, float("inf"), float("nan"), (1, ["x"]), {"type": (), 3: {}}]
    value += [np.float32(0.1), np.float64("nan"), np.uint64(2**63), np.True_, np.eye(2, dtype="f2")]
    assert repr(through_json(value)) == repr(value)
    np.testing.assert_array_equal(through_json(sparse.eye_array(3)).toarray(), np.eye(3))


def test_generators_resume_where_they_were():
    for rng in (
        np.random.default_rng(0),
        np.random.Generator(np.random.Philox(0)),
        np.random.RandomState(0),
    ):
        rng.normal()
        copy = through_json(rng)
        assert copy.normal() == rng.normal()


def test_a_cache_is_saved_as_its_folder(tmp_path):
    assert through_json(tmp_path) == str(tmp_path)
    assert Path(through_json(Memory(tmp_path))) == tmp_path
    assert through_json(Memory(None)) is None


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Categorical])
def test_a_partition_as_a_parameter_still_refits(form, path):
    rows, y = triplets()
    model = QuadrupletAL(np.int64(3), init=form(np.array(list("abc"))[y])).fit(rows)
    save(model, path)
    assert load(path).fit(rows).dendrogram_ == model.dendrogram_


def test_a_partition_by_name_still_refits(path):
    rows, y = triplets()
    names = np.array([f"item {index}" for index in range(len(y))])
    model = QuadrupletAL(init=pd.Series(y, names)).fit(names[rows])
    save(model, path)
    assert load(path).fit(names[rows]).dendrogram_ == model.dendrogram_


def test_a_deep_chain_comes_back(path):
    tree = Dendrogram(chain_children(20_000), np.arange(19_999), list(map(str, range(20_000))))
    save(tree, str(path))
    assert load(str(path)) == tree


@pytest.mark.parametrize("failure", [OSError("No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, failure, monkeypatch):
    def write_half(file, *args, **kwargs):
        file.write(b"half")
        raise failure

    monkeypatch.setattr(np.lib.format, "write_array", write_half)
    with pytest.raises(type(failure)):
        save(Dendrogram([[0, 1]], [1]), path)
    assert load(path) == TREE
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs file modes and links")
def test_saving_again_keeps_permissions_and_links(path):
    path.chmod(0o600)
    link = path.with_name("latest")
    link.symlink_to(path)
    save(Dendrogram([[0, 1]], [1]), link)
    assert (link.is_symlink(), load(path).n_leaves, path.stat().st_mode & 0o777) == (True, 2, 0o600)


def test_what_cannot_be_saved_is_named(path):
    with pytest.raises(NotFittedError):
        save(QuadrupletAL(), path)
    model = QuadrupletAL().fit(triplets()[0])
    with pytest.raises(TypeError, match=r"no place for a StandardScaler.*joblib\.dump"):
        save(make_pipeline(StandardScaler(), model), path)
    with pytest.raises(TypeError, match=r"QuadrupletAL\.init: .* no place for a set"):
        save(model.set_params(init=set()), path)
    with pytest.raises(FileNotFoundError, match="its folder does not exist"):
        save(TREE, path.with_name("absent") / "tree")
    with pytest.raises(OSError, match="it is a folder"):
        save(TREE, path.parent)
    assert load(path) == TREE


def test_a_file_cut_off_anywhere_is_refused(path):
    whole = path.read_bytes()
    for length in [*range(0, len(whole), 37), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"tree\.skhier.*cut off"):
            load(path)


def test_a_flipped_bit_never_gives_another_tree(path):
    whole, refused = path.read_bytes(), 0
    for position in range(0, len(whole), 3):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :])
        try:
            assert load(path) == TREE
        except ValueError:
            refused += 1
    assert refused > len(whole) / 6


def test_foreign_files_are_refused(path):
    arrays = io.BytesIO()
    np.savez(arrays, x=np.eye(2))
    for content in (b"a,b\n1,2\n", pickle.dumps(TREE), arrays.getvalue()):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"not a file that skhier\.save wrote"):
            load(path)


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"format_version": 4}, "newer format 4.*Upgrade skhier"),
        (
            {"format_version": 1, "kind": "KMeans", "parameters": {}},
            "unknown kind of object, 'KMeans'",
        ),
    ],
)
def test_newer_and_unknown_contents_are_refused(path, manifest, message):
    replace_member(path, "skhier.json", json.dumps({"format": "skhier", **manifest}))
    with pytest.raises(ValueError, match=message):
        load(path)


def test_an_array_of_objects_is_not_unpickled(path):
    pickled = io.BytesIO()
    np.save(pickled, TREE.children.astype(object))
    replace_member(path, "arrays/0.npy", pickled.getvalue())
    with pytest.raises(ValueError, match="allow_pickle=False"):
        load(path)


@pytest.mark.parametrize("shape", [(10**11, 2), (1, 2)])
def test_a_header_that_does_not_fit_its_array_is_damage(path, shape):
    content = io.BytesIO()
    header = {"descr": "<i8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(content, header)
    replace_member(path, "arrays/0.npy", content.getvalue() + bytes(32))
    with pytest.raises(ValueError, match="array 0 does not have the size"):
        load(path)


@pytest.mark.parametrize("listed", [True, False])
def test_a_model_that_lacks_an_attribute_is_refused(path, listed):
    save(QuadrupletAL().fit(triplets()[0]), path)
    with zipfile.ZipFile(path) as archive:
        whole = json.loads(archive.read("skhier.json"))
    names = whole["attributes"] if listed else ["dendrogram_", "children_", "n_clusters_"]
    if not listed:
        del whole["attributes"]
    for name in names:
        fitted = {key: value for key, value in whole["fitted"].items() if key != name}
        replace_member(path, "skhier.json", json.dumps(whole | {"fitted": fitted}))
        with pytest.raises(ValueError, match=r"damaged \(it lacks"):
            load(path)


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits and named pipes")
class TestWriting:
    @pytest.mark.parametrize("write", [Dendrogram.to_newick, Dendrogram.to_html, save])
    def test_a_full_disk_names_the_file_and_leaves_it_whole(self, path, write):
        import resource

        tree, before = Dendrogram(chain_children(900), np.arange(899)), path.read_bytes()
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
        try:
            with pytest.raises(OSError, match=r"too large.*tree\.skhier"):
                write(tree, path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])

    def test_a_pipe_is_written_to_and_stays_a_pipe(self, tmp_path):
        os.mkfifo(pipe := tmp_path / "pipe")
        with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
            Dendrogram([[0, 1]], [1]).to_newick(pipe)
            assert reader.read() == Dendrogram([[0, 1]], [1]).to_newick()
        assert stat.S_ISFIFO(pipe.stat().st_mode)
