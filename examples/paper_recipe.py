"""The published route, with the settings that Lin et al. (IJCAI 2022) choose for each set.

    python examples/paper_recipe.py FILE.npz --classes 20

The file holds view_0, view_1, ... and, to print purity, y. A run takes minutes on a CPU.
"""

import argparse
import math

import numpy as np

from skhier import CMHHC, dendrogram_purity_score


def paper_recipe(views, n_classes, align_epochs=50, n_triplets=90_000, tau_c=0.1, disk_rate=1e-3):
    """The paper's estimator. The last four settings are COIL-20's in its appendix C.2."""
    n = len(views[0])
    return CMHHC(
        n_clusters=n_classes,
        method="paper",
        k_pos=n // (2 * n_classes),
        k_neg=n // n_classes,
        align_steps=align_epochs * math.ceil(n / 256),
        n_init=5,
        disk_steps=50 * n_triplets // 2048,  # 50 epochs, at 2,048 triplets a step
        disk_learning_rate=disk_rate,
        tau_c=tau_c,
        random_state=0,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--classes", type=int, required=True, help="sets k_pos and k_neg")
    arguments = parser.parse_args()
    with np.load(arguments.file) as stored:
        views = [stored[f"view_{v}"] for v in range(len(stored.files)) if f"view_{v}" in stored]
        model = paper_recipe(views, arguments.classes).set_params(verbose=True).fit(views)
        if "y" in stored:
            print(f"purity {dendrogram_purity_score(stored['y'], model):.2%}")
