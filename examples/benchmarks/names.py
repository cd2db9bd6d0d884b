"""How well the groups' names let a reader sort the rows, beside c-TF-IDF and scanpy's markers.

Needs sentence-transformers and scanpy.
"""

import functools

import numpy as np
import pandas as pd
from harness import SEEDS, parse_arguments, write_table
from measures import CHOOSING, load_field, load_taxonomy
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import normalize
from sklearn.tree import DecisionTreeClassifier

from skhier import CMHHC, Taxonomy

TEXT_SETS = ("arxiv_abstracts", "hwu64", "trec_questions", "google_products", "icd10cm")
CELL_SETS = ("pollen_glia", "baron_pancreas")


@functools.cache
def encoder():
    """The model that embedded the sets' rows. Only the measure uses it."""
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")


def sorting_accuracy(names, labels, rows):
    """Put each row with the nearest name: the mean share of a group put right, in percent."""
    vectors = encoder().encode(list(names), normalize_embeddings=True)
    return 100 * balanced_accuracy_score(labels, np.argmax(rows @ vectors.T, axis=1))


def class_tfidf(texts, labels):
    """BERTopic's names: five words by class-based TF-IDF, without English stop words."""
    vectorizer = CountVectorizer(stop_words="english")
    by_group = sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))
    counts = (by_group @ vectorizer.fit_transform(texts)).toarray()
    rarity = np.log1p(counts.sum(axis=1).mean() / counts.sum(axis=0))
    best = np.argsort(-normalize(counts, "l1") * rarity)[:, :5]
    return list(map(", ".join, vectorizer.get_feature_names_out()[best]))


def finest_names(taxonomy):
    """The names in the order of ``labels_``."""
    groups = taxonomy.groups_
    return groups["name"][~groups["path"].isin(groups["path"].str.rpartition(".")[0])].tolist()


def score_names(taxonomy, texts, rows):
    """The sorting accuracy of c-TF-IDF and of the taxonomy's names, for its finest groups."""
    labels = taxonomy.labels_
    names = class_tfidf(texts, labels), finest_names(taxonomy)
    return [sorting_accuracy(listed, labels, rows) for listed in names]


def measure_texts(folder):
    """Write the table of sorting accuracies, and twenty names drawn at random."""
    lines, examples = [], []
    for name in TEXT_SETS:
        (rows,), levels = load_taxonomy(folder, name)
        texts = load_field(folder, name, "names").tolist()
        true = Taxonomy().fit(rows, levels=levels[:, -1], texts=texts)
        fits = [Taxonomy(CMHHC(random_state=seed)).fit(rows, texts=texts) for seed in SEEDS]
        found = np.mean([score_names(fit, texts, rows) for fit in fits], axis=0)
        half = "choosing" if name in CHOOSING else "reporting"
        lines.append([name, half, *score_names(true, texts, rows), *found])
        examples.append(fits[0].groups_.assign(set=name))
    table = pd.DataFrame(lines)
    for half, means in table.drop(columns=0).groupby(1).mean().iterrows():
        lines.append(["**mean**", half, *means])
    header = ["set", "half", "true classes: c-TF-IDF", "skhier", "found groups: c-TF-IDF", "skhier"]
    write_table("texts", header, [[*line[:2], *(f"{x:.1f}" for x in line[2:])] for line in lines])

    drawn = pd.concat(examples).sample(20, random_state=0).sort_values("set", kind="stable")
    write_table("examples", ["set", "rows", "name"], drawn[["set", "size", "name"]].to_numpy())


def score_rules(values, is_member, train, test):
    """The held-out F1 of three rules, each made from the same few genes."""
    stumps = [
        DecisionTreeClassifier(max_depth=1).fit(gene[train, None], is_member[train])
        for gene in values.T
    ]
    tree = DecisionTreeClassifier(max_depth=3, random_state=0).fit(values[train], is_member[train])
    guesses = (
        (values[test] > 0).all(axis=1),
        (values[test] > [stump.tree_.threshold[0] for stump in stumps]).all(axis=1),
        tree.predict(values[test]),
    )
    return [f1_score(is_member[test], guess, zero_division=0) for guess in guesses]


def compare_genes(counts, labels, seed):
    """Name the classes on half of the cells, and return the rules' F1 for scanpy and for skhier."""
    import scanpy

    train, test = train_test_split(
        np.arange(len(labels)), test_size=0.5, stratify=labels, random_state=seed
    )
    values = np.log1p(1e4 * normalize(counts.to_numpy(), "l1"))
    cells = scanpy.AnnData(values[train], {"type": pd.Categorical(labels[train].astype(str))})
    scanpy.tl.rank_genes_groups(cells, "type", method="wilcoxon", n_genes=3)
    taxonomy = Taxonomy().fit(counts.iloc[train].reset_index(drop=True), levels=labels[train])
    scores = []
    for group, name in enumerate(finest_names(taxonomy)):
        label = labels[train][taxonomy.labels_ == group][0]
        theirs = cells.uns["rank_genes_groups"]["names"][str(label)].astype(int)
        ours = np.flatnonzero(counts.columns.isin(name.split(", ")))
        scores.append(
            [
                score_rules(values[:, genes], labels == label, train, test)
                if len(genes)
                else [0] * 3
                for genes in (theirs, ours)
            ]
        )
    return np.mean(scores, axis=0)


def load_cells(folder, name):
    """A set's counts by gene, and its finest classes, without those of fewer than 4 cells."""
    (counts, *_), levels = load_taxonomy(folder, name)
    with np.load(folder / "taxonomies" / f"{name}.npz") as stored:
        counts = pd.DataFrame(counts, columns=stored["feature_names_0"])
    labels = levels[:, -1]
    is_kept = np.bincount(labels)[labels] >= 4
    return counts[is_kept], labels[is_kept]


def measure_genes(folder):
    """Write the table of the rules' F1 scores."""
    lines = []
    for name in CELL_SETS:
        scores = np.mean([compare_genes(*load_cells(folder, name), seed) for seed in SEEDS], axis=0)
        for rule, pair in zip(("all detected", "all above a cut", "tree"), scores.T, strict=True):
            lines.append([name, rule, *(f"{score:.3f}" for score in pair)])
    write_table("genes", ["set", "rule", "scanpy", "skhier"], lines)


PARTS = {"texts": measure_texts, "genes": measure_genes}

if __name__ == "__main__":
    arguments = parse_arguments(__doc__, PARTS)
    for part in arguments.only:
        PARTS[part](arguments.data)
