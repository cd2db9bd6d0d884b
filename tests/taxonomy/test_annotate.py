import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from skhier import MHC, Taxonomy
from tests.taxonomy.planted import KINDS, LINEAGES, cells


def as_anndata(views, view=0):
    frame = pd.DataFrame(views.arrays[view], views.row_names, views.feature_names[view])
    return anndata.AnnData(frame)


def fit_named(adata, kinds):
    levels = np.array(["B", "T", "monocyte"])[LINEAGES[kinds]], np.array(KINDS)[kinds]
    return Taxonomy(MHC()).fit(adata, levels=np.column_stack(levels))


VIEWS, TRUTH = cells()


@pytest.fixture(scope="module")
def taxonomy():
    return fit_named(as_anndata(VIEWS), TRUTH).rename({"T helper": "CD4/T"})


def test_scanpy_draws_what_annotate_wrote(taxonomy, tmp_path):
    import scanpy

    taxonomy.annotate(adata := as_anndata(VIEWS))
    adata.write_h5ad(tmp_path / "cells.h5ad")
    adata = anndata.read_h5ad(tmp_path / "cells.h5ad")
    assert ((adata.obs["taxonomy"] == "CD4/T") == (TRUTH == 2)).all()
    assert (adata.obsm["taxonomy_levels"] == taxonomy.levels_).all()
    assert "CD4/T" in set(adata.uns["taxonomy"]["markers"]["name"])
    for column in ("taxonomy", "taxonomy_1"):
        order = list(adata.uns[f"dendrogram_{column}"]["categories_ordered"])
        drawn = scanpy.pl.dendrogram(adata, column, show=False).get_xticklabels()
        assert [label.get_text() for label in drawn] == order
        axes = scanpy.pl.dotplot(adata, adata.var_names[:5], column, dendrogram=True, show=False)
        assert [label.get_text() for label in axes["mainplot_ax"].get_yticklabels()] == order
        scanpy.pl.correlation_matrix(adata, column, show=False)
    pyplot.close("all")
    tree, paths = adata.uns["dendrogram_taxonomy"], adata.obs["taxonomy_path"].cat.categories
    assert [len({paths[int(leaf)][0] for leaf in m[:2]}) for m in tree["linkage"][:2]] == [1, 1]
    means = scanpy.pp.scale(adata, copy=True).to_df().groupby(taxonomy.labels_).mean()
    np.testing.assert_allclose(tree["correlation_matrix"], np.corrcoef(means), atol=0.15)
    taxonomy.annotate(adata)  # what was read back is known for its own


def test_older_levels_go_and_the_users_columns_stay(taxonomy):
    taxonomy.annotate(adata := as_anndata(VIEWS[::-1]), key="kind")
    adata.obs["kind_2019"] = adata.obs["kind_3"] = adata.obs["kind"]
    flat = Taxonomy(MHC()).fit(VIEWS, levels=TRUTH)
    flat.annotate(adata, key="kind")
    assert sorted(adata.obs) == ["kind", "kind_1", "kind_2019", "kind_3", "kind_path"]
    assert (adata.obs["kind"].cat.codes.to_numpy()[::-1] == TRUTH).all()


@pytest.mark.parametrize("place", ["taxonomy", "taxonomy_2", "uns", "obsm", "relabelled"])
def test_what_annotate_did_not_write_is_never_overwritten(taxonomy, place):
    adata = as_anndata(VIEWS)
    if place == "uns":
        adata.uns["taxonomy"] = "mine"
    elif place == "obsm":
        adata.obsm["taxonomy_levels"] = np.ones((290, 2))
    elif place == "relabelled":
        taxonomy.annotate(adata)
        adata.obs.loc[adata.obs_names[TRUTH == 0][0], "taxonomy"] = "monocyte"
    else:
        adata.obs[place] = "mine"
    before = adata.copy()
    with pytest.raises(ValueError, match=r"would overwrite .*\['taxonomy"):
        taxonomy.annotate(adata)
    pd.testing.assert_frame_equal(adata.obs, before.obs)
    assert (list(adata.uns), list(adata.obsm)) == (list(before.uns), list(before.obsm))


def test_new_cells_are_placed_beside_the_known_ones(taxonomy, tmp_path):
    query = as_anndata(cells(seed=1, prefix="new")[0])
    query.X[0] = VIEWS["rna"][LINEAGES[TRUTH] == 0].mean(axis=0)
    both = anndata.concat([query, as_anndata(VIEWS[:10])])
    taxonomy.annotate(both)
    both.write_h5ad(tmp_path / "cells.h5ad")
    placed, obs = taxonomy.place(query), both.obs
    assert obs["taxonomy"][:290].tolist() == placed["name"].tolist()
    assert obs["taxonomy_confidence"][:290].tolist() == placed["confidence"].tolist()
    assert obs["taxonomy_confidence"][290:].isna().all()
    assert both.obsm["taxonomy_levels"][:, 1].tolist() == [
        *taxonomy.predict(query),
        *taxonomy.labels_[:10],
    ]


def test_cells_that_are_only_numbered_are_told_apart_by_their_values():
    other, kinds = cells(seed=1)
    taxonomy = fit_named(anndata.AnnData(VIEWS["rna"]), TRUTH).assign([0], None, new_group="odd")
    for n in (290, 100):
        taxonomy.annotate(query := anndata.AnnData(other["rna"][:n]))
        assert (query.obs["taxonomy_2"] == np.array(KINDS)[kinds[:n]]).mean() > 0.95
        taxonomy.annotate(rescaled := anndata.AnnData(VIEWS["rna"][:n] / 2))
        assert rescaled.obs["taxonomy"].tolist() == ["odd", *np.array(KINDS)[TRUTH[1:n]]]


def test_cells_that_cannot_be_placed_are_named(taxonomy):
    with pytest.raises(ValueError, match="No cell is among"):
        taxonomy.annotate(as_anndata(cells(prefix="other")[0], view=1))
    both = anndata.concat([as_anndata(v, view=1) for v in (VIEWS, cells(prefix="other")[0][:5])])
    with pytest.warns(UserWarning, match="5 new cells get NaN"):
        taxonomy.annotate(both)
    assert both.obs["taxonomy"].isna().tolist() == [False] * 290 + [True] * 5


def test_the_other_cells_of_a_mudata_object_are_placed():
    data = mudata.MuData({"rna": as_anndata(VIEWS), "protein": as_anndata(VIEWS, 1)})
    Taxonomy(MHC()).fit(VIEWS[:200], levels=np.array(KINDS)[TRUTH[:200]]).annotate(data)
    assert data.obs["taxonomy"].tolist() == np.array(KINDS)[TRUTH].tolist()
