"""Write a release's files and pickles: ``python -m tests.saved.make_fixtures FOLDER``.

They stand for the files on users' disks, so each is written once, by the release that its folder is
named after. If a test of them fails, it is the loading that has to change.
"""

import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

import skhier
from skhier import CMHHC, Dendrogram, Taxonomy, Views
from skhier.model_selection import AllRows
from skhier.preprocessing import PerView, TableViews
from tests.ecosystem.cases import OF_COMPARISONS, OF_FEATURES, cells, quick, triplets
from tests.saved.text_encoder import count_letters

SMALL_NETWORKS = {"n_components": 8, "hidden_sizes": (16,), "latent_size": 8, "metric_size": 8}
NAMES = ["<b>", "O'Neil (2)", "北京", *(f"cell {row}" for row in range(3, 24))]
TABLE_COLUMNS = ["title", "aisle", "price", "sold", "seller"]
PAPER = {
    "fusion": (1, 0, 0),
    "loss_weights": (1, 1, 1),
    "negatives": "relaxed",
    "noise": 0,
    "n_init": 2,
    "disk_init": "random",
}


def as_input(arrays):
    """What a model takes, from the plain arrays in its .npz file."""
    if "rows" in arrays:
        return arrays["rows"]
    if "title" in arrays:
        return pd.DataFrame({column: arrays[column] for column in TABLE_COLUMNS})
    views = {"rna": arrays["rna"], "protein": arrays["protein"]}
    if "counts" in arrays:
        views["counts"] = sparse.csr_array(arrays["counts"])
    return Views(views, batch=arrays.get("batch"))


def results(model, X):
    """All that a user gets from the model, as arrays."""
    last = getattr(model, "best_estimator_", model)
    last = last[-1] if hasattr(last, "steps") else last
    tree = getattr(last, "dendrogram_", last)
    found = {"linkage": tree.to_linkage(), "names": np.array(tree.names or [], dtype=str)}
    if tree.view_support is not None:
        found["view_support"] = tree.view_support
    for attribute in ("labels_", "embedding_", "view_weights_"):
        if hasattr(last, attribute):
            found[attribute] = getattr(last, attribute)
    if isinstance(last, Taxonomy):
        found |= as_arrays("groups_", last.groups_) | {"levels_": last.levels_}
        if not len(X):  # it was fitted on judgments
            return found
        placed = last.place(X if last is model else model[:-1].transform(X))
        found |= as_arrays("place", placed)
    for method in ("predict", "transform"):
        if hasattr(model, method):
            found[method] = getattr(model, method)(X)
    return found


def as_arrays(prefix, table):
    arrays = {f"{prefix}.{name}": column.to_numpy() for name, column in table.items()}
    return {k: np.array(list(map(str, v))) if v.dtype == object else v for k, v in arrays.items()}


def table_arrays(seed):
    rng, y = np.random.default_rng(seed), np.arange(60) % 3
    topics = [["wool", "hat", "warm"], ["steel", "pan", "lid"], ["blue", "ink", "pen"]]
    return {
        "title": np.array(
            [" ".join([*rng.choice(topics[k], 6), f"no{rng.integers(40)}"]) for k in y]
        ),
        "aisle": np.array(["hats", "pans", "pens"])[y],
        "price": np.where(np.arange(60) == 7, np.nan, rng.normal(10.0 * y)),
        "sold": np.datetime64("2020-01-01", "s") + 86_400 * (100 * y + rng.integers(9, size=60)),
        "seller": np.array(["a", "b"])[np.arange(60) % 2],
    }


def nested_arrays(seed, n_batches=0):
    """Two families of two kinds, and a third of one."""
    rng, y = np.random.default_rng(seed), np.arange(100) % 5
    centres = np.hstack([12 * np.eye(3)[y // 2], 5 * np.eye(5)[y]])
    arrays = {view: rng.normal(centres, 0.5).astype(np.float32) for view in ("rna", "protein")}
    if n_batches:
        arrays["batch"] = np.arange(100) % n_batches
        arrays["rna"] += arrays["batch"][:, None]
    return arrays


def feature_arrays(seed):
    views, y = cells(24, seed, noise=1)
    views["protein"][5] = np.nan
    rates = np.where(np.arange(300) % 3 == y[:, None], 0.1, 0.01)
    counts = np.random.default_rng(seed).poisson(rates).astype(np.uint8)
    return {"rna": views["rna"], "protein": views["protein"], "counts": counts}


def fitted_models():
    """Yield a name, a model, and input for it that mixes training rows with new ones."""
    seen, unseen = feature_arrays(0), feature_arrays(1)
    both = {view: np.vstack([seen[view][:8], unseen[view]]) for view in seen}
    views = as_input(seen)
    named = Views(dict(zip(views.view_names, views.arrays, strict=True)), row_names=NAMES)
    for kind in OF_FEATURES:
        small = SMALL_NETWORKS if kind == "CMHHC" else {}
        yield kind, quick(kind, n_clusters=6, **small).fit(named), both
    model = quick("HypHC", affinity="precomputed").fit(np.corrcoef(seen["rna"]) + 1)
    yield "HypHC-precomputed", model, {"rows": np.corrcoef(both["rna"], seen["rna"])[:32, 32:] + 1}
    rows = np.array(NAMES)[triplets(300)[0]]
    for kind in OF_COMPARISONS:
        yield kind, quick(kind).fit(rows), {"rows": rows[:0]}
    tree = Dendrogram([[0, 2], [1, 3]], [0.1, 0.7], NAMES[:3], ["rna"], [[0.5], [-0.25]])
    yield "Dendrogram", tree, {"rows": rows[:0]}


def new_in_format_2():
    """The same for batches and taxonomies."""
    seen, unseen = feature_arrays(0), feature_arrays(1)
    both = {view: np.vstack([seen[view][:8], unseen[view]]) for view in seen}
    views = as_input(seen | {"batch": np.arange(24) % 2})
    model = quick("CMHHC", **SMALL_NETWORKS).fit(views)
    yield "CMHHC-batches", model, both | {"batch": np.r_[np.arange(8) % 2, np.arange(24) // 8]}
    yield (
        "Taxonomy",
        skhier.Taxonomy(quick("MHC")).fit(np.hstack(cells()[0].arrays)),
        {"rows": np.hstack(cells(seed=1)[0].arrays)},
    )


def cmhhc_routes():
    """The same for each way through CMHHC."""
    seen, unseen = nested_arrays(0), nested_arrays(1)
    both = {view: np.vstack([seen[view][:8], unseen[view][:30]]) for view in seen}
    views, known = as_input(seen), np.where(np.arange(100) < 40, np.arange(100) % 5, np.nan)
    yield "CMHHC-default", CMHHC(5, random_state=0).fit(views), both
    yield "CMHHC-paper", quick("CMHHC", **SMALL_NETWORKS, **PAPER).fit(views), both
    yield "CMHHC-known", CMHHC(5, random_state=0).fit(views, known=known), both
    yield "CMHHC-one-view", CMHHC(5, random_state=0).fit(seen["rna"]), {"rows": both["rna"]}
    model = CMHHC(5, random_state=0).fit(views, comparisons=triplets(300)[0])
    yield "CMHHC-comparisons", model, both


def taxonomies():
    """The same for taxonomies of each kind of tree."""
    names = [*NAMES, *(f"row {row}" for row in range(24, 100))]
    views, unseen = Views(as_input(nested_arrays(0)), row_names=names), nested_arrays(1)
    yield "Taxonomy-CMHHC", Taxonomy(CMHHC(random_state=0)).fit(views), unseen
    model = Taxonomy(CMHHC(random_state=0)).fit(as_input(nested_arrays(0, 2)))
    yield "Taxonomy-batches", model, nested_arrays(1, 3)
    model = Taxonomy(FrozenEstimator(quick("MHC").fit(views)), depth=3).fit(views)
    yield "Taxonomy-renamed", model.rename({"1": "O'Neil's <b>", "2": "北京"}), unseen
    seen, unseen = feature_arrays(0), feature_arrays(1)
    model = Taxonomy(quick("MHC"), min_evidence=2).fit(as_input(seen))
    yield "Taxonomy-counts", model, unseen
    rows = np.array(NAMES)[triplets()[0]]
    model = Taxonomy(quick("QuadrupletAL"), min_evidence=2).fit(rows)
    yield "Taxonomy-judgments", model, {"rows": rows[:0]}


def new_in_format_3():
    """The same for given groups, edits, updates, texts, and an older taxonomy saved again."""
    seen, unseen, kinds = nested_arrays(0), nested_arrays(1), np.arange(100) % 5
    levels = np.column_stack([np.array(["a", "b", "c"])[kinds // 2], [f"kind {k}" for k in kinds]])
    texts = [f"{['wool hat', 'steel pan', 'blue pen'][kind // 2]} no {kind}" for kind in kinds]
    model = Taxonomy(linkage(seen["rna"], "ward")).fit(as_input(seen), levels=levels, texts=texts)
    model.merge(["kind 0", "kind 1"], "both").move("kind 4", "b").assign(
        [0, 1], None, new_group=True
    )
    yield (
        "Taxonomy-edited",
        model.update(as_input(nested_arrays(2)), texts).split("both", 2),
        unseen,
    )
    yield "Taxonomy-exemplars", Taxonomy(quick("MHC")).fit(as_input(seen)), unseen
    model = skhier.load(Path(__file__).with_name("format_2") / "Taxonomy-batches.skhier")
    yield "Taxonomy-upgraded", model.merge(["1.1", "1.2"]), nested_arrays(1, 3)
    pipeline = make_pipeline(TableViews({"title": "text"}, text_encoder=count_letters), Taxonomy())
    yield "Pipeline-encoder", pipeline.fit(as_input(table_arrays(0))), table_arrays(1)


def fitted_composites():
    """The same for Pipelines and searches."""
    seen, unseen = feature_arrays(0), feature_arrays(1)
    both = {view: np.vstack([seen[view][:8], unseen[view]]) for view in seen}
    pipeline = make_pipeline(PerView(MaxAbsScaler()), quick("CMHHC", **SMALL_NETWORKS))
    yield "Pipeline", pipeline.fit(as_input(seen)), both
    scorer = skhier.make_purity_scorer(np.arange(24) % 3)
    search = GridSearchCV(quick("MHC"), {"n_clusters": [3, 4]}, scoring=scorer, cv=AllRows())
    yield "GridSearchCV", search.fit(as_input(seen)), both
    table, unseen = as_input(table_arrays(0)), table_arrays(1)
    pipeline = make_pipeline(TableViews(batch="seller"), CMHHC(3, random_state=0))
    yield "Pipeline-table", pipeline.fit(table), unseen
    pipeline = make_pipeline(TableViews(), Taxonomy(quick("MHC")))
    yield "Pipeline-taxonomy", pipeline.fit(table), unseen
    yield "Taxonomy-table", Taxonomy(make_pipeline(TableViews(), quick("MHC"))).fit(table), unseen
    pipeline = make_pipeline(PerView(MaxAbsScaler()), quick("MHC"))
    yield "Taxonomy-PerView", Taxonomy(pipeline).fit(as_input(nested_arrays(0))), nested_arrays(1)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    kinds = fitted_models, new_in_format_2, cmhhc_routes, taxonomies, new_in_format_3
    for models in (*kinds, fitted_composites):
        for name, model, arrays in models():
            if (folder / f"{name}.npz").exists():
                continue
            try:
                skhier.save(model, folder / f"{name}.skhier")
            except TypeError as error:
                print(f"{name} is stored as a pickle only. {error}")
            joblib.dump(model, folder / f"{name}.joblib", compress=3)
            expected = {f"expected {k}": v for k, v in results(model, as_input(arrays)).items()}
            np.savez_compressed(folder / f"{name}.npz", **arrays, **expected)
    if not (folder / "Views.joblib").exists():
        joblib.dump(as_input(feature_arrays(0)), folder / "Views.joblib", compress=3)
