"""A tree of cells from RNA and surface proteins, where a quarter of the cells lack the proteins.

The counts are simulated. Yours could be a MuData object, or come from skhier.io.load_views.
"""

import numpy as np
from scipy import sparse

from skhier import CMHHC, Views, dendrogram_purity_score

CELL_TYPES = np.array(["CD4 T", "CD8 T", "naive B", "memory B", "monocyte", "dendritic"])


def simulate(n_cells, rng):
    """Three lineages of two types each. RNA shows the lineage well, and protein the type."""
    kind = rng.integers(6, size=n_cells)

    def counts(n_features, level, lineage_effect, type_effect):
        log_rates = lineage_effect * rng.normal(size=(3, n_features))[kind // 2]
        log_rates += type_effect * rng.normal(size=(6, n_features))[kind]
        depth = rng.lognormal(0, 0.2, (n_cells, 1))
        return rng.poisson(level * depth * np.exp(log_rates))

    return sparse.csr_array(counts(1000, 0.1, 0.6, 0.35)), counts(20, 5, 0.3, 0.5), CELL_TYPES[kind]


def main():
    rng = np.random.default_rng(0)
    rna, protein, cell_types = simulate(900, rng)
    has_view = np.column_stack([np.ones(900, bool), rng.random(900) > 0.25])
    names = [f"cell {row}" for row in range(900)]
    cells = Views({"rna": rna, "protein": protein}, row_names=names, mask=has_view)

    model = CMHHC(n_clusters=6, random_state=0).fit(cells[:800])
    tree = model.dendrogram_
    print(f"purity {dendrogram_purity_score(cell_types[:800], tree):.1%}")
    print("numbers of groups worth a look:", tree.rank_cuts(3).tolist())

    print("group  cells  commonest type  support by rna, protein")
    for group in range(6):
        members = model.labels_ == group
        kinds, counts = np.unique(cell_types[:800][members], return_counts=True)
        support = tree.view_support[tree.common_ancestor(members) - tree.n_leaves]
        print(f"{group:5}  {members.sum():5}  {kinds[counts.argmax()]:14}  {support.round(2)}")

    print("groups of five new cells:", model.predict(cells[800:805]).tolist())
    tree.to_html("cells.html", labels=cell_types[:800], n_clusters=6, title="Simulated cells")
    print("saved cells.html")


if __name__ == "__main__":
    main()
