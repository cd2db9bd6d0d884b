"""Files that are not text: arrays, Parquet and single-cell formats."""

import gzip
import pickle
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import loadmat, mmwrite, savemat

from skhier.io import load_comparisons, load_labels, load_views

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

A, B = np.arange(24.0).reshape(6, 4), np.arange(54.0).reshape(6, 9) % 5
Y = np.array([1, 1, 2, 2, 3, 3])
NAMES = ["ant", "bee", "cod", "dog", "eel", "北京"]


def cell(*members):
    array = np.empty((1, len(members)), object)
    for position, member in enumerate(members):
        array[0, position] = member
    return array


def assert_views(views, *expected):
    for matrix, values in zip(views.arrays, expected, strict=True):
        assert_array_equal(matrix.toarray() if sparse.issparse(matrix) else matrix, values)


def test_npy_files_are_memory_mapped_views(tmp_path):
    for name, array in {"a": A, "b": B.reshape(6, 3, 3), "y": Y}.items():
        np.save(tmp_path / name, array)
    views, target, _ = load_views(tmp_path / "a.npy", tmp_path / "b.npy", labels=tmp_path / "y.npy")
    assert_views(views, A, B)
    assert_array_equal(target, Y)
    assert not views["a"].flags.writeable
    assert_views(load_views(tmp_path / "a.npy", transpose=True).views, A.T)


def test_npz(tmp_path):
    np.savez(tmp_path / "set", view_0=A, view_1=B, y=Y, names=NAMES, view_names=["rna", "adt"])
    views, target, names = load_views(tmp_path / "set.npz")
    assert_views(views, A, B)
    assert (views.view_names, list(target), list(names)) == (("rna", "adt"), list(Y), NAMES)
    assert_array_equal(load_labels(tmp_path / "set.npz", NAMES[::-1]), Y[::-1])


def test_sparse_npz_stays_sparse(tmp_path):
    sparse.save_npz(tmp_path / "words", sparse.coo_array(B))
    views = load_views(tmp_path / "words.npz").views
    assert sparse.issparse(views["words"])
    assert_views(views, B)


class Tripwire:
    def __reduce__(self):
        return pytest.fail, ("the file was unpickled",)


def test_nothing_is_unpickled(tmp_path, write):
    objects = np.array([Tripwire()])
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "b.npz", x=objects)
    pickles = [write(pickle.dumps(Tripwire()), name) for name in ("c.npy", "d.pkl")]
    for path in [tmp_path / "a.npy", tmp_path / "b.npz", *pickles]:
        with pytest.raises(ValueError, match=f"{path.name}.*pickle"):
            load_views(path)


@pytest.mark.parametrize(
    "variables",
    [
        {"X": cell(A, B), "Y": Y[:, None]},
        {"X10": B, "X2": A, "truth": Y},
        {"data": cell(sparse.csc_array(A.T), sparse.csc_array(B.T)), "truelabel": cell(Y, Y)},
        {"X1": A, "X2": B.T, "gt": Y},
        {"set": {"X": cell(A.T, B.T), "labels": Y}},
    ],
)
def test_matlab_layouts(tmp_path, variables):
    savemat(tmp_path / "set.mat", variables)
    views, target, _ = load_views(tmp_path / "set.mat")
    assert_views(views, A, B)
    assert_array_equal(target, Y)


def test_matlab_orientation(tmp_path):
    path, square = tmp_path / "set.mat", B[:, :6]
    savemat(path, {"X": cell(A.T, square.T, A[:, :1].T)})
    assert_views(load_views(path).views, A, square, A[:, :1])
    savemat(path, {"X": cell(A.T, -A.T), "Y": np.eye(3)[Y - 1]})
    assert_views(load_views(path).views, A, -A)
    assert_array_equal(load_views(path).target, Y - 1)
    savemat(path, {"X": cell(A.T, -A.T)})
    with pytest.warns(UserWarning, match="whether there are 4 objects or 6"):
        assert_views(load_views(path).views, A.T, -A.T)
    assert_views(load_views(path, transpose=True).views, A, -A)


def test_other_variables_are_reported_or_chosen(tmp_path):
    path = tmp_path / "set.mat"
    savemat(path, {"X": A, "Y": B, "centres": np.eye(3), "gnd": Y, "names": cell(*NAMES)})
    with pytest.warns(UserWarning, match="left out 'centres'"):
        views, _, names = load_views(path)
    assert_views(views, A, B)
    assert list(names) == NAMES
    assert_views(load_views(path, select="Y").views, B)
    savemat(path, {"X": A, "centres": np.eye(3)})
    with pytest.raises(ValueError, match="no number of rows in common"):
        load_views(path)


HAS = np.array([[1, 1], [0, 1], [1, 1], [1, 0], [1, 1], [0, 1]])


@pytest.mark.parametrize("marks", [HAS, HAS.T, 1 - HAS, cell(HAS, HAS[::-1])])
@pytest.mark.parametrize(("name", "blank"), [("W", 0), ("mask", np.nan)])
def test_a_matrix_of_presence_is_the_mask(tmp_path, said, marks, name, blank):
    path, blanked = tmp_path / "set.mat", [np.where(HAS[:, [v]], (A, B)[v], blank) for v in (0, 1)]
    savemat(path, {"X": cell(*blanked), name: marks, "Y": Y})
    loaded, warned = said(load_views, path)
    assert (loaded.views.view_sizes, "used as the mask" in warned) == ((4, 9), True)
    assert_array_equal(loaded.views.mask, HAS)


@pytest.mark.parametrize(
    "marks", [{"has": cell(*HAS.T[:, :, None])}, {"masks": np.dstack([HAS] * 3)}]
)
def test_presence_in_other_shapes_is_no_view(tmp_path, said, marks):
    savemat(path := tmp_path / "set.mat", {"X": cell(A, B), "Y": Y} | marks)
    loaded, warned = said(load_views, path)
    assert (loaded.views.view_sizes, "is left out" in warned) == ((4, 9), True)


def test_a_matrix_of_presence_beside_complete_views_is_left_out(tmp_path, said):
    savemat(path := tmp_path / "set.mat", {"X1": A, "X2": B, "folds": HAS, "Y": Y})
    (views, _, _), warned = said(load_views, path)
    assert (views.view_sizes, views.mask, "is left out" in warned) == ((4, 9), None, True)
    assert load_views(path, keep="folds").views.view_sizes == (4, 9, 2)
    savemat(path, {"X": cell(A, B, HAS), "Y": Y})
    assert load_views(path).views.view_sizes == (4, 9, 2)


@pytest.mark.parametrize(
    "copies",
    [
        {"X1": A, "X2": sparse.csc_array(B.T)},
        {"indicators": np.eye(3)[3 - Y]},
        {"all": np.hstack([A, B])},
        {"Xm": cell(A * HAS[:, :1])},
    ],
)
def test_no_view_counts_twice(tmp_path, said, copies):
    savemat(tmp_path / "set.mat", {"X": cell(A, B), "Y": Y} | copies)
    loaded, warned = said(load_views, tmp_path / "set.mat")
    assert_views(loaded.views, A, B)
    assert "repeats" in warned


def test_numbered_views_beside_their_concatenation(tmp_path, said):
    savemat(tmp_path / "set.mat", {"X": np.hstack([A, B]), "X1": A, "X2": B, "Y": Y})
    assert_views(said(load_views, tmp_path / "set.mat")[0].views, A, B)


def test_matrix_market(tmp_path, write, said):
    mmwrite(path := tmp_path / "counts.mtx", sparse.coo_array(B))
    for file in (path, write(gzip.compress(path.read_bytes()), "counts.MTX.gz")):
        assert_views(load_views(file).views, B)
    mmwrite(path, sparse.coo_array(B.T), comment='{"software_version": "cellranger-7.1.0"}')
    assert_views(said(load_views, path)[0].views, B)
    assert_views(load_views(path, transpose=False).views, B.T)


def test_parquet(tmp_path, said):
    frame = pd.DataFrame(np.float32(A / 7), pd.Index(NAMES, name="animal"), list("abcd"))
    extras = {"n": Y[::-1] * 9, "class": pd.Categorical([*"ppqqr", None]), "vector": list(B)}
    frame.assign(**extras, site=list("xyxyxy")).to_parquet(tmp_path / "zoo.parquet")
    views, target, names = said(load_views, tmp_path / "zoo.parquet", batch="site")[0]
    assert_views(views, np.column_stack([frame, extras["n"]]), B)
    assert (list(target), list(names)) == ([*"ppqqr", ""], NAMES)
    assert (views.view_names, list(views.batch)) == (("zoo", "vector"), list("xyxyxy"))
    pd.DataFrame(A.astype(int), columns=list("ijkl")).to_parquet(tmp_path / "rows.parquet")
    assert_array_equal(load_comparisons(tmp_path / "rows.parquet", "quadruplet").comparisons, A)


def test_the_output_of_cell_ranger(tmp_path):
    counts, cells = sparse.csc_array(np.hstack([A, B]).T), [f"AC{k}-1" for k in range(6)]
    genes, types = [f"g{k}" for k in range(13)], ["Gene Expression"] * 4 + ["Antibody Capture"] * 9
    (folder := tmp_path / "sample").mkdir()
    with gzip.open(folder / "matrix.mtx.gz", "wb") as file:
        mmwrite(file, counts)
    for name, columns in {"features": [genes, genes, types], "barcodes": [cells]}.items():
        pd.DataFrame(columns).T.to_csv(
            folder / f"{name}.tsv.gz", sep="\t", header=False, index=False
        )
    with h5py.File(tmp_path / "sample.h5", "w") as file:
        group = file.create_group("matrix")
        group.update(data=counts.data.astype("i4"), indices=counts.indices, indptr=counts.indptr)
        group.update(shape=counts.shape, barcodes=np.bytes_(cells))
        features = {"id": genes, "name": genes, "feature_type": types, "genome": ["hg"] * 13}
        group.update({f"features/{key}": np.bytes_(value) for key, value in features.items()})
    for path in (folder, tmp_path / "sample.h5"):
        views, _, names = load_views(path)
        assert_views(views, A, B)
        assert (views.view_names, list(names)) == ((types[0], types[-1]), cells)
        assert views.feature_names[0] == tuple(genes[:4])


def test_anndata_from_before_version_0_7(tmp_path):
    with h5py.File(tmp_path / "old.h5ad", "w") as file:
        file["X"], file["uns/label_categories"] = A, np.bytes_(["T", "B"])
        file["obs"] = np.array([(k, k % 2) for k in range(6)], [("index", "S1"), ("label", "i1")])
        file["var"] = np.array([(k,) for k in "abcd"], [("index", "S1")])
    views, target, _ = load_views(tmp_path / "old.h5ad")
    assert_views(views, A)
    assert list(target) == list("TBTBTB")


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_layers_embeddings_and_batches(tmp_path, said):
    import anndata
    import mudata

    obs = pd.DataFrame({"donor": list("xyxyxy")}, NAMES)
    rna = anndata.AnnData(A, obs, layers={"counts": sparse.csr_matrix(2 * A)})
    both = mudata.MuData({"rna": rna, "image": anndata.AnnData(obs=obs, obsm={"cnn": B})})
    both.obsm["X_joint"] = -A
    both.write(path := tmp_path / "both.h5mu")
    loaded, warned = said(load_views, path, batch="donor")
    assert (loaded.views.view_names, list(loaded.views.batch)) == (("rna",), list("xyxyxy"))
    assert "'image' has no X" in warned
    assert_views(load_views(path, layer={"rna": "counts", "image": "cnn"}).views, 2 * A, B)
    for option in ("select", "layer"):
        assert_views(load_views(path, **{option: "X_joint"}).views, -A)
    with pytest.raises(ValueError, match="no matrix 'image/counts'"):
        load_views(path, layer="counts")
    rna.write_h5ad(path := tmp_path / "rna.h5ad")
    assert_views(load_views(path, layer="counts").views, 2 * A)


def test_matlab_v73_with_a_sparse_member(tmp_path):
    path, columns = tmp_path / "set.mat", sparse.csc_array(B)
    with h5py.File(path, "w", userblock_size=512) as file:
        dense, thin = file.create_dataset("#refs#/a", data=A.T), file.create_group("#refs#/b")
        thin.update(data=columns.data, ir=columns.indices, jc=columns.indptr)
        thin.attrs["MATLAB_sparse"] = np.uint64(6)
        file.create_dataset("X", data=[[dense.ref], [thin.ref]], dtype=h5py.ref_dtype)
        file["Y"] = Y[None].astype(float)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    views, target, _ = load_views(path)
    assert_views(views, A, B)
    assert_array_equal(target, Y)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_anndata_and_mudata(tmp_path):
    import anndata
    import mudata

    rna = anndata.AnnData(A, obsm={"X_pca": A[:, :2]})
    rna.obs_names, rna.obs["stage"] = NAMES, list("aabbcc")
    rna.write_h5ad(tmp_path / "rna.h5ad")
    views, target, names = load_views(tmp_path / "rna.h5ad", labels="stage")
    assert_views(views, A)
    assert (list(target), list(names)) == (list("aabbcc"), NAMES)
    assert_views(load_views(tmp_path / "rna.h5ad", select="X_pca").views, A[:, :2])

    adt = anndata.AnnData(sparse.csr_matrix(B[:0:-1]))
    adt.obs_names, adt.var_names = NAMES[:0:-1], list("pqrstuvwx")
    both = mudata.MuData({"rna": rna, "adt": adt})
    both.obs["cell_type"] = list("xxxyyy")
    both.write(tmp_path / "both.h5mu")
    with pytest.warns(UserWarning, match=r"'adt' is missing for 1 of 6 rows \('ant'\)"):
        views, target, _ = load_views(tmp_path / "both.h5mu")
    assert_views(views, A, np.vstack([0 * B[:1], B[1:]]))
    assert (views.view_names, list(target)) == (("rna", "adt"), list("xxxyyy"))
    assert views.mask[:, 1].tolist() == [False] + [True] * 5
    assert_views(load_views(tmp_path / "both.h5mu", select="rna/X_pca").views, A[:, :2])
    assert list(load_labels(tmp_path / "both.h5mu", NAMES, column="stage")) == list("aabbcc")


@pytest.mark.parametrize(
    "suffix", ["npy", "npz", "mat", "mtx", "h5", "h5ad", "h5mu", "xlsx", "xls", "parquet"]
)
def test_a_damaged_file_is_named(write, suffix):
    with pytest.raises(ValueError, match=rf"broken\.{suffix}"):
        load_views(write(b"PK\x03\x04 and no more", f"broken.{suffix}"))


@pytest.mark.parametrize(
    ("suffix", "module", "extra"),
    [
        ("xlsx", "openpyxl", "io"),
        ("h5ad", "anndata", "io"),
        ("h5mu", "mudata", "io"),
        ("parquet", "pyarrow.parquet", "parquet"),
        ("h5", "scanpy", "tenx"),
    ],
)
def test_a_missing_library_names_the_extra(write, monkeypatch, suffix, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf'{module}.*pip install "\.\[{extra}\]"'):
        load_views(write("x", f"data.{suffix}"))


@pytest.mark.parametrize(
    ("name", "n_rows", "widths", "n_classes"),
    [
        ("webkb", 203, (1703, 230, 230), 4),
        ("3sources", 169, (3560, 3631, 3068), 6),
        ("BBCSport", 544, (3183, 3203), 5),
        ("synthetic_data", 200, (2, 2), 4),
    ],
)
def test_published_matlab_files(shared, name, n_rows, widths, n_classes):
    path = shared / f"data/raw/{name}.mat"
    views, target, _ = load_views(path)
    assert (len(views), views.view_sizes) == (n_rows, widths)
    assert (target.shape, np.unique(target).tolist()) == ((n_rows,), [*range(1, n_classes + 1)])
    if name == "BBCSport":
        assert (views.arrays[1] != loadmat(path)["data"][0, 1].T).nnz == 0
