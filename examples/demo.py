"""CMHHC beside Ward on three views of scikit-learn's handwritten digits. Saves demo.png."""

import numpy as np
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import linkage
from sklearn.datasets import load_digits

from skhier import CMHHC, Views, dendrogram_purity_score, plot

digits = load_digits()
images = digits.images
views = Views(
    {
        "pixels": digits.data,
        "edges": np.hstack([np.diff(images, axis=a).reshape(len(images), -1) for a in (1, 2)]),
        "profiles": np.hstack([images.sum(axis=1), images.sum(axis=2)]),
    }
)

model = CMHHC(n_clusters=10, random_state=0).fit(views)
ward = linkage(np.hstack(views.arrays), "ward")

print(views)
print(f"purity of CMHHC {dendrogram_purity_score(digits.target, model.linkage_matrix_):.1%}")
print(f"purity of Ward  {dendrogram_purity_score(digits.target, ward):.1%}")

figure = Figure(figsize=(10, 4), layout="constrained")
plot.dendrogram(model, labels=digits.target, ax=figure.add_subplot())
figure.savefig("demo.png", dpi=120)
print("saved demo.png")
