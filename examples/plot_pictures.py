"""
Ways to look at a tree
======================

The pictures of :mod:`skhier.plot`, and the explorer, for a tree of handwritten digits. The two
views are the top and the bottom half of each image.
"""

# %%
import numpy as np
from sklearn.datasets import load_digits

from skhier import CMHHC, Taxonomy, plot

digits = load_digits()
halves = {"top": digits.images[:, :4], "bottom": digits.images[:, 4:]}
views = {name: half.reshape(len(half), -1) for name, half in halves.items()}
model = CMHHC(n_clusters=10, random_state=0).fit(views)
tree = model.dendrogram_

# %%
# The dendrogram
# --------------
# Small branches fold into wedges. A branch takes the colour of a digit that holds two thirds of it,
# and the strip underneath shows the mix.
ax = plot.dendrogram(model, labels=digits.target, n_clusters=10)

# %%
# The Poincaré disk
# -----------------
# The root is near the centre and the leaves near the rim, where hyperbolic space has the most room.
ax = plot.disk(model, labels=digits.target)

# %%
# One branch, with its images
# ---------------------------
# This is the branch that holds row 3 when the tree is cut into four groups.
branch = tree.common_ancestor(tree.cut(4) == tree.cut(4)[3])
ax = plot.subtree(model, halves, node=branch, labels=digits.target)

# %%
# The losses of training
# ----------------------
ax = plot.loss_curves(model)

# %%
# Named groups
# ------------
# A taxonomy can keep groups that you already have. These are ten branches of the tree, each named
# after its commonest digit.
groups = tree.cut(10)
commonest = [np.bincount(digits.target[groups == group]).argmax() for group in range(10)]
names = [f"branch {group}, mostly {digit}s" for group, digit in enumerate(commonest)]
taxonomy = Taxonomy(tree).fit(views, levels=np.array(names)[groups])
ax = plot.data_map(taxonomy)

# %%
# Every row beside the tree
# -------------------------
figure = plot.clustermap(taxonomy, views, labels={"digit": digits.target}, n_features=30)

# %%
# The explorer
# ------------
# Try it here. With a path as its first argument, ``to_html`` writes the same page to a file.
taxonomy.to_html(labels={"digit": digits.target}, title="Digits")
