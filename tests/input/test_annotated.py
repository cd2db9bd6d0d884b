import pickle

import anndata
import h5py
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

import skhier
from skhier import MHC, Views
from skhier._input import stored
from skhier._input.blocks import gather, is_lazy
from skhier.preprocessing import PerView
from tests.ecosystem.cases import cells, quick

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

(RNA, PROTEIN), Y = cells()[0].arrays, cells()[1]
NEW_RNA = cells(seed=1)[0]["rna"]
CELLS = np.array([f"cell{row}" for row in range(60)], dtype=object)
DONORS = np.array(["ann", "bo"], dtype=object)[np.arange(60) // 30]


def annotated(values=RNA, prefix="g", **parts):
    var = pd.DataFrame(index=[f"{prefix}{column}" for column in range(values.shape[1])])
    obs = pd.DataFrame({"donor": pd.Categorical(DONORS)}, CELLS)
    return anndata.AnnData(values, obs=obs, var=var, **parts)


def dense(matrix):
    return sparse.csr_array(matrix).toarray()


def test_one_anndata_is_one_view_with_its_names():
    model = MHC(3).fit(annotated())
    np.testing.assert_array_equal(model.children_, MHC(3).fit(RNA).children_)
    assert model.dendrogram_.names == tuple(CELLS)
    assert model.feature_names_in_[-1] == "g8"
    np.testing.assert_array_equal(model.predict(NEW_RNA), Y)
    np.testing.assert_array_equal(MHC(3).fit({"rna": RNA}).predict(annotated(NEW_RNA)), Y)


def test_a_layer_an_obsm_entry_or_raw_is_chosen_by_name():
    proteins = pd.DataFrame(PROTEIN, CELLS).add_prefix("cd")
    data = annotated(layers={"counts": RNA + 1}, obsm={"X_pca": RNA[:, :2], "adt": proteins})
    data.raw = annotated(PROTEIN, "raw")
    views = Views(data, layer=["counts", "X_pca", "adt", "raw"])
    for found, expected in zip(views.arrays, [RNA + 1, RNA[:, :2], PROTEIN, PROTEIN], strict=True):
        np.testing.assert_array_equal(found, expected)
    assert [names and names[0] for names in views.feature_names] == ["g0", None, "cd0", "raw0"]
    with pytest.raises(ValueError, match=r"no matrix 'count'.*'X', 'counts', 'X_pca'"):
        Views(data, layer="count")


def test_modalities_take_one_layer_or_one_each():
    data = mudata.MuData(
        {
            "rna": annotated(layers={"counts": RNA + 1}),
            "adt": annotated(PROTEIN, "p", layers={"counts": PROTEIN + 1}),
        }
    )
    data.obsm["X_joint"] = RNA[:, :3]
    np.testing.assert_array_equal(Views(data, layer="counts")["adt"], PROTEIN + 1)
    views = Views(data, layer={"rna": "counts"})
    np.testing.assert_array_equal(np.hstack(views.arrays), np.hstack([RNA + 1, PROTEIN]))
    np.testing.assert_array_equal(Views(data, layer="X_joint")["X_joint"], RNA[:, :3])
    with pytest.raises(ValueError, match="layer names the view 'atac'"):
        Views(data, layer={"atac": "counts"})


@pytest.mark.parametrize("wrap", [dict, mudata.MuData])
def test_cells_are_paired_by_name_and_bring_their_batch(wrap):
    parts = {"rna": annotated()[:50].copy(), "adt": annotated(PROTEIN, "p")[:9:-1].copy()}
    views = Views(wrap(parts), batch="donor")
    views = views[np.argsort([int(name[4:]) for name in views.row_names])]
    np.testing.assert_array_equal(views.mask.T, [np.arange(60) < 50, np.arange(60) >= 10])
    np.testing.assert_array_equal(views["rna"][:50], RNA[:50])
    np.testing.assert_array_equal(views["adt"][10:], PROTEIN[10:])
    np.testing.assert_array_equal(views.batch, DONORS)


def test_a_frame_beside_anndata_is_paired_by_name_and_an_array_by_position():
    frame = pd.DataFrame(PROTEIN, CELLS)[::-1]
    np.testing.assert_array_equal(Views({"rna": annotated(), "adt": frame})["adt"], PROTEIN)
    np.testing.assert_array_equal(Views([annotated(), PROTEIN]).arrays[1], PROTEIN)
    with pytest.raises(ValueError, match="'plain', which have no names"):
        Views({"rna": annotated(), "adt": frame, "plain": RNA})


def test_doubtful_pairings_are_said_aloud():
    suffixed = annotated(PROTEIN)
    suffixed.obs_names = CELLS + "-1"
    with pytest.warns(UserWarning, match="shares no cell name"):
        Views({"rna": annotated(), "adt": suffixed})
    with pytest.warns(UserWarning, match="only numbered"):
        Views([anndata.AnnData(RNA), anndata.AnnData(PROTEIN[5:])])


def test_a_modality_without_x_is_skipped_aloud():
    receptors = anndata.AnnData(obs=pd.DataFrame(index=CELLS), obsm={"chains": PROTEIN})
    data = mudata.MuData({"rna": annotated(), "airr": receptors})
    with pytest.warns(UserWarning, match="'airr' has no X.*'chains'"):
        assert Views(data).view_names == ("rna",)
    assert Views(data, layer={"airr": "chains"}).view_sizes == (9, 6)


def test_cells_of_a_skipped_modality_alone_are_left_out():
    receptors = anndata.AnnData(obs=pd.DataFrame({"donor": ["bo"]}, index=["other"]))
    data = mudata.MuData({"airr": receptors, "rna": annotated()})
    data.obs["site"] = data.obs_names
    with pytest.warns(UserWarning, match="'airr' has no X"):
        views = Views(data, batch="site")
    assert views.row_names == tuple(views.batch) == tuple(CELLS)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix])
def test_features_are_matched_by_name_at_predict(storage):
    model = MHC(3).fit(annotated(storage(RNA)))
    wider = annotated(storage(np.hstack([NEW_RNA, 50 * PROTEIN])))[:, ::-1]
    np.testing.assert_array_equal(model.predict(wider), Y)
    np.testing.assert_array_equal(model.predict(Views(wider)[:7]), Y[:7])
    with pytest.warns(UserWarning, match=r"1 of the 9 columns .*'g0'"):
        np.testing.assert_array_equal(model.predict(wider[:, :-1]), Y)
    wider = wider.copy()
    wider.var_names = ["g3", *wider.var_names[1:]]
    with pytest.raises(ValueError, match="'g3' repeats"):
        model.predict(wider)


@pytest.mark.filterwarnings("ignore:MHC does not remove")
def test_a_model_reads_new_anndata_as_it_read_the_training_data(tmp_path):
    def study(values):
        return annotated(np.roll(values, 1, axis=0), layers={"counts": values})

    views = Views(study(RNA), layer="counts", batch="donor")
    skhier.save(MHC(3).fit(views), tmp_path / "model.skhier")
    model = skhier.load(tmp_path / "model.skhier")
    np.testing.assert_array_equal(model.predict(study(NEW_RNA)), Y)
    np.testing.assert_array_equal(model._check_new_views(study(NEW_RNA)).batch, DONORS)
    pipeline = make_pipeline(PerView(MaxAbsScaler()), MHC(3)).fit(views)
    np.testing.assert_array_equal(pipeline.predict(study(NEW_RNA)), Y)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_backed_matrices_are_read_in_blocks(storage, tmp_path, monkeypatch):
    annotated(storage(RNA)).write_h5ad(tmp_path / "study.h5ad")
    data = anndata.read_h5ad(tmp_path / "study.h5ad", backed="r")
    np.testing.assert_array_equal(dense(Views(data)["X"]), RNA)
    monkeypatch.setattr(stored, "_BLOCK_VALUES", 100)
    views = pickle.loads(pickle.dumps(Views(data)))
    assert is_lazy(views) == (storage is not sparse.csc_matrix)
    for rows in (slice(None), slice(7, 50, 3), slice(40, 3, -2), [50, 3, 20]):
        np.testing.assert_array_equal(dense(gather(views[rows])["X"]), RNA[rows])
    np.testing.assert_array_equal(MHC(3).fit(annotated()[:, ::-1]).predict(data), Y)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix])
def test_a_slice_of_a_backed_file_is_read_in_blocks_too(storage, tmp_path, monkeypatch):
    annotated(storage(RNA)).write_h5ad(tmp_path / "study.h5ad")
    data = anndata.read_h5ad(tmp_path / "study.h5ad", backed="r")
    monkeypatch.setattr(stored, "_BLOCK_VALUES", 100)
    for rows, columns in [(slice(None), [7, 2, 3]), (Y > 0, slice(2, 6)), ([50, 3, 20], [1, 0])]:
        views = Views(data[rows, columns])
        assert is_lazy(views)
        np.testing.assert_array_equal(dense(gather(views)["X"]), RNA[rows][:, columns])


@pytest.mark.parametrize("locking", [None, False, True])
def test_a_file_is_opened_again_with_its_own_locking(locking, tmp_path, monkeypatch):
    annotated().write_h5ad(tmp_path / "study.h5ad")
    monkeypatch.setattr(stored, "_BLOCK_VALUES", 100)
    with h5py.File(tmp_path / "study.h5ad", locking=locking) as file:
        np.testing.assert_array_equal(gather(Views([file["X"]])).arrays[0], RNA)


def test_identifiers_are_refused_as_batches():
    batch = np.where(np.arange(60) < 10, "ann", CELLS)
    with pytest.raises(ValueError, match="50 of the 60 rows are alone in their batch"):
        quick("CMHHC").fit(Views([RNA, PROTEIN], batch=batch))


def test_a_backed_mudata_is_read(tmp_path):
    parts = {"rna": annotated(sparse.csr_matrix(RNA)), "adt": annotated(PROTEIN, "p")}
    mudata.MuData(parts).write(tmp_path / "study.h5mu")
    views = Views(mudata.read_h5mu(tmp_path / "study.h5mu", backed=True), batch="donor")
    np.testing.assert_array_equal(dense(views["rna"]), RNA)
    np.testing.assert_array_equal(views.batch, DONORS)


def test_the_batch_travels_with_its_rows():
    views = Views(np.hstack([RNA, PROTEIN]), batch=DONORS)
    part, _, donors, _ = train_test_split(views, DONORS, random_state=0)
    step = PerView(MaxAbsScaler(), view_sizes=[9, 6]).fit(part)
    np.testing.assert_array_equal(step.transform(part).batch, donors)


def test_a_batch_keeps_its_name_beside_a_gap():
    assert Views([RNA[:3]], batch=np.array([1, 2, np.nan])).batch.tolist() == ["1", "2", None]


@pytest.mark.parametrize(
    ("views", "batch", "message"),
    [
        ([RNA], DONORS[:59], "batch must hold one label for each of the 60 rows"),
        ([RNA], "donor", "need AnnData or MuData"),
        (annotated(), "donors", "'donors' is not a column of obs"),
        (
            {"rna": annotated(), "adt": anndata.AnnData(obs=pd.DataFrame({"donor": "bo"}, CELLS))},
            "donor",
            r"disagree on obs\['donor'\] of cell 'cell0'",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:Modality 'adt' has no X")
def test_a_wrong_batch_is_explained(views, batch, message):
    with pytest.raises(ValueError, match=message):
        Views(views, batch=batch)


def test_a_method_that_keeps_batches_says_so():
    with pytest.warns(UserWarning, match="HypHC does not remove batches"):
        quick("HypHC", affinity="precomputed").fit(Views([np.eye(len(DONORS))], batch=DONORS))
