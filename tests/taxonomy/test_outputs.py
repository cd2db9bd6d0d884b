"""A taxonomy in a heatmap and on the command line."""

import io

import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy.stats import zscore

import skhier
from skhier import MHC, Taxonomy, plot
from skhier.cli import main
from tests.taxonomy.planted import cells, fit_cells, group_of, judgments, over_ward


def as_anndata(views, view=0):
    frame = pd.DataFrame(views.arrays[view], views.row_names, views.feature_names[view])
    return anndata.AnnData(frame)


def test_the_heatmap_shows_mean_z_scores_under_the_users_names():
    taxonomy, views, kinds = fit_cells()
    group = group_of(taxonomy, kinds == 2)
    ax = plot.heatmap(taxonomy.rename({group.path: r"$\bad$"}), views, ax=Figure().subplots())
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=30)
    row = [label.get_text() for label in ax.get_yticklabels()].index(rf"{group.path}  $\bad$  (60)")
    column = [label.get_text() for label in ax.get_xticklabels()].index("rna T helper")
    expected = zscore(views["rna"][:, 2])[kinds == 2].mean()
    assert ax.images[0].get_array()[row, column] == pytest.approx(expected)
    assert len(plot.heatmap(taxonomy, views, level=1, ax=Figure().subplots()).get_yticks()) == 3
    with pytest.raises(ValueError, match="the 290 rows that fit saw"):
        plot.heatmap(taxonomy, views[:9])
    with pytest.raises(ValueError, match="no markers to draw"):
        plot.heatmap(over_ward(np.ones((9, 2))), np.ones((9, 2)))


def test_the_command_writes_what_the_class_finds(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = as_anndata(cells()[0]).to_df().rename_axis("cell")
    table.to_csv("rna.csv")
    assert main(["fit", "rna.csv", "--method", "mhc", "--no-picture"]) == 0
    assert main(["taxonomy", "result", "rna.csv", "--rename", "1", "=mine"]) == 0
    assert capsys.readouterr().out.startswith("1  =mine  (")

    expected = Taxonomy(MHC()).fit(table).rename({"1": "'=mine"})
    groups, levels = (pd.read_csv(f"result/{name}.csv", dtype=str) for name in ("groups", "levels"))
    assert groups["name"].tolist() == expected.groups_["name"].tolist()
    assert levels["name"].tolist() == table.index.tolist()
    assert (pd.factorize(levels["path"], sort=True)[0] == expected.labels_).all()
    assert skhier.load("result/taxonomy.skhier").groups_["name"][0] == "=mine"
    assert pyplot.imread("result/taxonomy.png").std() > 0
    assert main(["taxonomy", "result", "rna.csv"]) == 2
    assert "--overwrite" in capsys.readouterr().err


def test_the_command_takes_comparisons(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    triplets, responses, _ = judgments()
    ordered = np.where(responses[:, None], triplets, triplets[:, [0, 2, 1]])
    pd.DataFrame(ordered, columns=["anchor", "near", "far"]).to_csv("triplets.csv", index=False)
    assert (
        main(["fit", "triplets.csv", "--kind", "triplet", "--method", "4k-al", "--no-picture"]) == 0
    )
    assert main(["taxonomy", "result", "triplets.csv", "--kind", "triplet", "--depth", "1"]) == 0
    names = pd.read_csv("result/groups.csv")["name"]
    assert sorted(name[:3] for name in names) == ["ant", "bee", "cat"]
