import io
from itertools import combinations, product

import dendropy
import numpy as np
import pytest
from Bio import Phylo
from scipy.cluster.hierarchy import cophenet

from skhier import Dendrogram
from tests.tree.trees import AWKWARD_NAMES, balanced, chain, random_tree


@pytest.mark.parametrize("make_tree", [random_tree, chain, balanced])
@pytest.mark.parametrize("n", [2, 23])
def test_biopython_reads_back_the_order_and_every_distance(make_tree, n):
    tree = make_tree(n)
    read = Phylo.read(io.StringIO(tree.to_newick()), "newick")
    assert [int(leaf.name) for leaf in read.get_terminals()] == tree.leaf_order.tolist()
    paths = [read.distance(str(i), str(j)) for i, j in combinations(range(n), 2)]
    np.testing.assert_allclose(paths, 2 * cophenet(tree.to_linkage()), rtol=1e-12)


def test_names_stay_text(tmp_path):
    tree, file = random_tree(len(AWKWARD_NAMES), names=AWKWARD_NAMES), tmp_path / "tree.nwk"
    assert tree.to_newick(file) == file.read_text(encoding="utf-8")
    expected = [AWKWARD_NAMES[leaf] for leaf in tree.leaf_order]
    by_dendropy = dendropy.Tree.get(data=tree.to_newick(), schema="newick")
    assert [leaf.taxon.label for leaf in by_dendropy.leaf_node_iter()] == expected
    by_biopython = Phylo.read(io.StringIO(tree.to_newick()), "newick")
    assert [leaf.name for leaf in by_biopython.get_terminals()] == expected


def test_no_mix_of_backslashes_and_quotes_changes_the_tree_that_is_read():
    names = [f"n{''.join(end)}" for size in range(5) for end in product("\\'a", repeat=size)]
    names = [f"{number}{name}" for number, name in enumerate(names)]
    tree = random_tree(len(names), names=names)
    text = tree.to_newick(branch_names={len(names): "C:\\"})
    leaves = dendropy.Tree.get(data=text, schema="newick").leaf_node_iter()
    by_dendropy = [leaf.taxon.label for leaf in leaves]
    by_biopython = [leaf.name for leaf in Phylo.read(io.StringIO(text), "newick").get_terminals()]
    assert by_dendropy == by_biopython
    for leaf, read in zip(tree.leaf_order, by_biopython, strict=True):
        assert read.replace("\\", "") == names[leaf].replace("\\", "")
        assert read == names[leaf] or "\\'" in names[leaf] + "'"


def test_line_breaks_and_empty_names():
    tree = Dendrogram([[0, 1]], [0.0], ["two\r\nlines", ""])
    assert tree.to_newick() == "('two lines':0.0,'':0.0);\n"


def test_a_chain_far_deeper_than_the_stack():
    n = 50_000
    tail = "".join(f":1.0,{leaf}:{leaf}.0)" for leaf in range(1, n))
    assert chain(n).to_newick() == "(" * (n - 1) + "0" + tail + ";\n"


def test_support_alone_is_the_label_that_biopython_reads_as_confidence():
    tree = Dendrogram([[0, 2], [1, 3], [4, 5]], [0.1, 0.2, 1.0])
    read = Phylo.read(io.StringIO(tree.to_newick(support=[0.25, 1, np.nan])), "newick")
    assert [clade.confidence for clade in read.get_nonterminals()] == [None, 0.25, 1]


def test_branches_carry_a_name_and_a_support_at_once():
    tree = Dendrogram([[0, 2], [1, 3], [4, 5]], [0.1, 0.2, 1.0])
    text = tree.to_newick(branch_names={4: "T (CD4); [it's]", 6: "all"}, support=[0.25, 0.5, 1])
    nodes = dendropy.Tree.get(data=text, schema="newick").preorder_internal_node_iter()
    found = [(node.label, node.annotations.get_value("B")) for node in nodes]
    assert found == [("all", "1"), ("T (CD4); [it's]", "0.25"), (None, "0.5")]
    with pytest.raises(ValueError, match="branch_names must be an integer from 4 to 6"):
        tree.to_newick(branch_names={0: "leaf"})
    with pytest.raises(ValueError, match="support needs one value per merge"):
        tree.to_newick(support=[1.0])
