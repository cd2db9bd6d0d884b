"""CMHHC beside Ward on three views of scikit-learn's handwritten digits. Saves demo.png."""

import numpy as np
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import linkage
from sklearn.datasets import load_digits

from skhier import CMHHC, Views, dendrogram_purity_score, plot

pixels, digits = load_digits(return_X_y=True)
images = pixels.reshape(-1, 8, 8)


def describe(first, second, third):
    """One kind of feature from each stack of images."""
    return Views(
        {
            "pixels": first.reshape(len(first), -1),
            "edges": np.hstack([np.diff(second, axis=a).reshape(len(second), -1) for a in (1, 2)]),
            "profiles": np.hstack([third.sum(axis=1), third.sum(axis=2)]),
        }
    )


def compare(title, views, labels):
    model = CMHHC(n_clusters=10, random_state=0).fit(views)
    ward = linkage(np.hstack(views.arrays), "ward")
    print(f"{title}\n  {views}")
    print(f"  purity of CMHHC {dendrogram_purity_score(labels, model.linkage_matrix_):.1%}")
    print(f"  purity of Ward  {dendrogram_purity_score(labels, ward):.1%}")
    return model


compare(
    "Three views of one image, which only repeat each other:",
    describe(images, images, images),
    digits,
)

# As in the paper's image sets, each row gets three different drawings of one digit.
rng = np.random.default_rng(0)
drawings = [rng.permutation(np.flatnonzero(digits == digit)) for digit in range(10)]
rows = rng.permutation(np.vstack([d[: len(d) // 3 * 3].reshape(-1, 3) for d in drawings]))
labels = digits[rows[:, 0]]
model = compare(
    "Views of three different drawings, which each add something:",
    describe(*images[rows.T]),
    labels,
)

figure = Figure(figsize=(10, 4), layout="constrained")
plot.dendrogram(model, labels=labels, ax=figure.add_subplot())
figure.savefig("demo.png", dpi=120)
print("saved demo.png")
