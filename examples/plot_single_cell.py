"""
From raw counts to an annotated AnnData
=======================================

Three donors give cells with counts of RNA and of surface proteins. We build one tree that is free
of the donors, read named cell types from it, and write them back into the AnnData. The counts are
simulated: yours would come from ``anndata.read_h5ad`` or ``mudata.read_h5mu``.
"""

# %%
# Simulate a study
# ----------------
# There are three lineages of two types each. RNA shows the lineage well, and protein the type. Each
# donor shifts every feature, and cells differ in how deeply they were read.
import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from skhier import Taxonomy, Views, dendrogram_purity_score, plot

rng = np.random.default_rng(0)
kind, donor = rng.integers(6, size=900), rng.integers(3, size=900)
cell_types = np.array(["CD4 T", "CD8 T", "naive B", "memory B", "monocyte", "dendritic"])[kind]
obs = pd.DataFrame({"donor": [f"donor {d}" for d in donor]}, [f"cell{i}" for i in range(900)])


def simulate(prefix, n_features, level, lineage_effect, type_effect):
    log_rates = lineage_effect * rng.normal(size=(3, n_features))[kind // 2]
    log_rates += type_effect * rng.normal(size=(6, n_features))[kind]
    log_rates += 0.5 * rng.normal(size=(3, n_features))[donor]
    counts = rng.poisson(level * rng.lognormal(0, 0.3, (900, 1)) * np.exp(log_rates))
    var = pd.DataFrame(index=[f"{prefix}{j}" for j in range(n_features)])
    return anndata.AnnData(sparse.csr_matrix(counts), obs=obs.copy(), var=var)


rna = simulate("gene", 1000, 0.2, 0.6, 0.35)
protein = simulate("CD", 20, 10, 0.4, 0.5)[rng.random(900) > 0.1]

# %%
# Say what the views and the batches are
# --------------------------------------
# The counts need no normalising. Cells are paired by name, and the tenth of them that lack the
# proteins have that view missing.
cells = Views({"rna": rna, "protein": protein}, batch="donor")
print(cells)

# %%
# Fit, and read the groups
# ------------------------
# A group is named after its markers. The true types only score the tree: ``fit`` never sees them.
taxonomy = Taxonomy().fit(cells)
print(taxonomy.groups_[["path", "name", "size", "support"]].round(2).to_string(index=False))
print(f"purity {dendrogram_purity_score(cell_types, taxonomy.dendrogram_):.1%}")

# %%
# Annotate the AnnData
# --------------------
# Every group holds cells of all donors.
taxonomy.annotate(rna)
print(pd.crosstab(rna.obs["taxonomy_path"], rna.obs["donor"]))

# %%
ax = plot.dendrogram(taxonomy, labels=cell_types)
