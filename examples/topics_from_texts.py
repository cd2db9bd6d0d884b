"""
From raw texts to named topics
==============================

A sentence encoder turns texts into vectors, ``Taxonomy`` finds topics in them on several levels,
and the words of the texts name the topics. The texts here are the summaries of SciPy's functions,
which you have installed: yours would come from ``pandas.read_csv``.

It needs ``pip install "skhier[text,map]"``, and its first run downloads the encoder (90 MB).
"""

# %%
# Collect the texts
# -----------------
import inspect
from importlib import import_module

import pandas as pd
from sentence_transformers import SentenceTransformer

from skhier import CMHHC, Taxonomy

rows = {}
for package in (
    "fft",
    "integrate",
    "interpolate",
    "linalg",
    "ndimage",
    "optimize",
    "signal",
    "stats",
):
    module = import_module(f"scipy.{package}")
    for name in module.__all__:
        summary = (inspect.getdoc(getattr(module, name)) or "").split("\n\n")[0]
        rows[f"{package}.{name}"] = " ".join(summary.split()), package
functions = pd.DataFrame.from_dict(rows, "index", columns=["summary", "package"])
functions = functions[functions["summary"] != ""].drop_duplicates("summary")

# %%
# Find and name the topics
# ------------------------
# The vectors shape the tree. The texts only name and illustrate its groups.
encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
vectors = pd.DataFrame(encoder.encode(functions["summary"].tolist()), functions.index)
taxonomy = Taxonomy(CMHHC(random_state=0)).fit(vectors, texts=functions["summary"])

for group in taxonomy.groups_.query("level <= 3").itertuples():
    print(f"{group.path:<5} {group.name} ({group.size})\n      {group.typical_texts[0]}")

# %%
# Place a new text
# ----------------
questions = ["Design a low-pass filter.", "Test whether two samples have the same mean."]
placed = taxonomy.place(pd.DataFrame(encoder.encode(questions), questions))
print(placed[["path", "name", "confidence"]].to_string())

# %%
# Explore them
# ------------
# The page shows each topic's words, its typical texts, and the packages that it draws on.
taxonomy.to_html("topics.html", labels=functions["package"], title="SciPy by topic")
