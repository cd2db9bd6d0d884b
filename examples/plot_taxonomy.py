"""
From a tree to a taxonomy
=========================

Simulated blood cells have RNA counts and surface proteins. ``Taxonomy`` finds their kinds on two
levels, names them after their markers, and then places next week's cells.
"""

# %%
# There are three lineages. Two of them have two kinds each.
import numpy as np
import pandas as pd

from skhier import Taxonomy, Views, plot

KINDS = {
    "helper T": ["CD3D", "CD3E", "CD3G", "CD2", "TRAC", "CD4", "IL7R"],
    "killer T": ["CD3D", "CD3E", "CD3G", "CD2", "TRAC", "CD8A", "GZMK"],
    "naive B": ["MS4A1", "CD79A", "CD79B", "BANK1", "CD19", "IGHD", "TCL1A"],
    "memory B": ["MS4A1", "CD79A", "CD79B", "BANK1", "CD19", "CD27", "IGHG1"],
    "monocyte": ["LYZ", "CD14", "S100A8", "FCN1", "VCAN"],
    "platelet": ["PPBP", "PF4", "GP9", "ITGA2B", "TUBB1"],
}
genes = list(dict.fromkeys(gene for markers in KINDS.values() for gene in markers))
genes += [f"gene{number}" for number in range(40)]
is_marker = pd.DataFrame([np.isin(genes, markers) for markers in KINDS.values()], columns=genes)
rng = np.random.default_rng(0)


def simulate(sizes):
    kinds = np.repeat(np.arange(len(sizes)), sizes)
    depth = rng.lognormal(0, 0.3, (len(kinds), 1))
    rna = pd.DataFrame(rng.poisson(depth * (1 + 20 * is_marker.to_numpy()[kinds])), columns=genes)
    protein = 5 * is_marker.loc[kinds, ["CD3E", "CD19", "CD14", "CD4", "CD27"]].to_numpy()
    columns = ["anti-CD3", "anti-CD19", "anti-CD14", "anti-CD4", "anti-CD27"]
    protein = pd.DataFrame(rng.normal(protein), columns=columns)
    return Views({"rna": rna, "protein": protein}), np.array(list(KINDS))[kinds]


views, kinds = simulate([200, 150, 150, 60, 200, 0])

# %%
# Neither the number of groups nor that of levels is given.
taxonomy = Taxonomy().fit(views)
print(taxonomy.groups_[["path", "name", "size", "support"]].to_string(index=False))

# %%
# Names are a first guess. Those that you give follow into every output.
monocytes = taxonomy.place(views[kinds == "monocyte"])["path"].mode()[0]
taxonomy.rename({monocytes: "monocytes"})

# %%
# Next week's cells include platelets, which the fit has never seen.
new_views, new_kinds = simulate([30] * 6)
placed = taxonomy.place(new_views)
summary = {"path": lambda paths: paths.mode()[0], "confidence": "mean", "is_new": "mean"}
print(placed.groupby(new_kinds).agg(summary).round(2))

# %%
ax = plot.heatmap(taxonomy, views, n_markers=3)
