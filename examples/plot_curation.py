"""
Correct a taxonomy, and keep it as data arrive
==============================================

A taxonomy of scanned digits goes through two rounds. In each, new images arrive and a curator
corrects the groups. The true digits stand in for the curator's eye: ``fit`` and ``update`` never
see them.
"""

# %%
# A first draft
# -------------
# The first 900 images hold no 0 and no 6.
from pathlib import Path
from tempfile import mkdtemp

import pandas as pd
from sklearn.datasets import load_digits

import skhier
from skhier import Taxonomy, plot

images, digits = load_digits(return_X_y=True, as_frame=True)
images.index = digits.index = [f"image {row}" for row in images.index]
first = digits[~digits.isin([0, 6])].index[:900]
later = digits.index.drop(first)
second = later[digits[later] != 6][::2]
third = later.drop(second)

taxonomy = Taxonomy(depth=1).fit(images.loc[first])


def count_digits(taxonomy):
    """Return how often each digit is in each group, by id. Here all groups are finest ones."""
    ids = taxonomy.groups_["id"].to_numpy()[taxonomy.labels_]
    return pd.crosstab(ids, digits[list(taxonomy.dendrogram_.names)].to_numpy(), rownames=["id"])


print(count_digits(taxonomy))


# %%
# Round one
# ---------
# The curator merges the groups that show the same digit in different hands, and names them.
def merge_and_name(taxonomy):
    shown = count_digits(taxonomy).idxmax(axis=1)
    for digit, ids in shown.groupby(shown).groups.items():
        if len(ids) > 1:
            taxonomy.merge(ids, name=f"digit {digit}")
        elif f"digit {digit}" not in taxonomy.groups_["name"].tolist():
            taxonomy.rename({ids[0]: f"digit {digit}"})


merge_and_name(taxonomy)
path = Path(mkdtemp()) / "digits.skhier"
skhier.save(taxonomy, path)

# %%
# A month later the file is opened again, and takes in new images, among them the first zeros. The
# old groups keep their rows, ids and names.
taxonomy = skhier.load(path).update(images.loc[second])
print(taxonomy.changes_.to_string(index=False))

# %%
# Round two
# ---------
# The curator names what is new, and moves the ones that are filed under other digits.
merge_and_name(taxonomy)
seen = digits[list(taxonomy.dendrogram_.names)]
taxonomy.assign(seen == 1, to=count_digits(taxonomy)[1].idxmax())

taxonomy.update(images.loc[third])
print(taxonomy.changes_.to_string(index=False))

# %%
# The last images brought the sixes. The curator names them, and parts two ways to write a seven.
merge_and_name(taxonomy)
print(count_digits(taxonomy))
taxonomy.split(count_digits(taxonomy)[7].idxmax(), n_groups=2)
print(taxonomy.edits_[["action", "description"]].tail().to_string())

# %%
ax = plot.dendrogram(taxonomy, labels=digits)
