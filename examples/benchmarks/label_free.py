"""What a search over ``k_pos`` and ``k_neg`` moves, and whether it can do without labels."""

from functools import partial
from itertools import product

import numpy as np
from harness import parse_arguments, write_table
from measures import CHOOSING, load_taxonomy
from scipy.stats import spearmanr
from suite import cmhhc, grid_array, purity, remember

N_ROWS = 600
GRID = list(product((5, 15, 45), (20, 60, 200)))
DEFAULT = GRID.index((15, 200))


def meeting_sizes(tree, pairs):
    return tree.sizes[tree.lowest_common_ancestors(*pairs)] / tree.n_leaves


@remember
def measure(folder, name):
    """Each setting's level purity, its ``score``, and its tree's agreement with a subsample's."""
    views, levels = load_taxonomy(folder, name)
    views, levels = [view[:N_ROWS] for view in views], levels[:N_ROWS]
    n_kept = int(0.8 * len(levels))
    pairs, runs = np.random.default_rng(0).integers(n_kept, size=(2, 20_000)), []
    for k_pos, k_neg in GRID:
        whole, part = (
            cmhhc(0, k_pos=k_pos, k_neg=min(k_neg, n // 3)).fit([view[:n] for view in views])
            for n in (len(levels), n_kept)
        )
        sizes = [np.log(meeting_sizes(model.dendrogram_, pairs)) for model in (whole, part)]
        runs.append([purity(levels, whole), whole.score(views), np.corrcoef(sizes)[0, 1]])
    return np.transpose(runs)


def search(folder):
    purities, *criteria = np.moveaxis(grid_array(partial(measure, folder), CHOOSING), 1, 0)
    rows = [["the labels", "1.00", f"{purities.max(axis=1).mean():.1f}"]]
    for label, values in zip(("`score`", "agreement with a subsample"), criteria, strict=True):
        rank = np.mean([spearmanr(*run)[0] for run in zip(purities, values, strict=True)])
        chosen = purities[np.arange(len(purities)), values.argmax(axis=1)]
        rows.append([label, f"{rank:.2f}", f"{chosen.mean():.1f}"])
    rows.append(["the default", "", f"{purities[:, DEFAULT].mean():.1f}"])
    rows.append(["the worst setting", "", f"{purities.min(axis=1).mean():.1f}"])
    write_table("trees-search", ["chosen by", "rank correlation", "level purity"], rows)


if __name__ == "__main__":
    search(parse_arguments(__doc__, ["search"]).data)
