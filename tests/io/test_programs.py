"""Files as their programs write them."""

import csv
import gzip
import io
import json

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import mmwrite

from skhier.io import load_comparisons, load_views

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RNG = np.random.default_rng(0)
SAMPLES = [f"/runs/{k}.bam" for k in range(5)]
HTSEQ = ["__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned"]
STAR = ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"]


def gene_table(n, numbered=False):
    genes = [str(7 * k + 100) if numbered else f"G{k}" for k in range(n)]
    return pd.DataFrame(RNG.poisson(30, (n, 5)), genes, SAMPLES)


def assert_samples_by_genes(loaded, counts):
    assert list(loaded.names) == list(counts.columns)
    assert list(loaded.views.feature_names[0]) == list(counts.index)
    assert_array_equal(loaded.views.arrays[0], counts.T)


@pytest.mark.parametrize("n", [20, 1200])
@pytest.mark.parametrize("exons", [(1,), (1, 1, 1, 3), (4,)])
@pytest.mark.parametrize("numbered", [False, True])
def test_feature_counts(write, said, n, exons, numbered):
    counts, repeats = gene_table(n, numbered), np.resize(exons, n)
    places = {"Chr": np.resize(["1", "2", "X"], n), "Start": 900 * np.arange(n) + 5}
    places |= {"End": 900 * np.arange(n) + 700, "Strand": np.resize(["+", "-"], n)}
    columns = {
        k: [";".join([str(c)] * r) for c, r in zip(v, repeats, strict=True)]
        for k, v in places.items()
    }
    table = pd.DataFrame(columns, counts.index).assign(Length=696 * repeats).join(counts)
    comment = '# Program:featureCounts v2.0.1; Command:"featureCounts" "-T" "4"\n'
    path = write(comment + table.to_csv(sep="\t", index_label="Geneid"), "counts.txt")
    loaded, warned = said(load_views, path, transpose=True)
    assert_samples_by_genes(loaded, counts)
    assert "'Start', 'End', 'Strand', 'Length' is no measurement" in warned
    assert_array_equal(said(load_views, path)[0].views.arrays[0], counts)


def test_start_and_end_are_measurements_elsewhere(write):
    path = write("name,start,end,length\na,1.5,2.5,1\nb,2.5,4.5,2\n")
    assert load_views(path).views.shape == (2, 3)
    assert load_views(path, transpose=True, keep="length").names == ("start", "end", "length")


@pytest.mark.parametrize("n", [20, 1200])
@pytest.mark.parametrize(("tallies", "last"), [(HTSEQ, True), (HTSEQ, False), (STAR, False)])
def test_reads_of_no_gene(write, said, n, tallies, last):
    counts, others = gene_table(n), pd.DataFrame(RNG.poisson(9000, (4, 5)), tallies, SAMPLES)
    table = pd.concat([counts, others] if last else [others, counts])
    loaded, warned = said(load_views, write(table.to_csv(sep="\t")), transpose=True)
    assert_samples_by_genes(loaded, counts)
    assert tallies[0] in warned
    assert_samples_by_genes(said(load_views, write(table.T.to_csv()))[0], counts)
    bare = said(load_views, write(table.to_csv(sep="\t", header=False)), transpose=True)[0]
    assert_array_equal(bare.views.arrays[0], counts.T)


@pytest.mark.parametrize("n", [20, 1200])
@pytest.mark.parametrize("numbered", [False, True])
def test_a_series_matrix_of_geo(write, said, n, numbered):
    values = (gene_table(n, numbered) / 7).round(3).set_axis([f"GSM{k}" for k in range(5)], axis=1)
    above = '!Series_title\t"A 5" disk, and more"\n' + '!Series_contributor\t"A,,B"\n' * 80 + "\n"
    above += "!Sample_taxid_ch1" + '\t"9606"' * 5 + "\n!series_matrix_table_begin\n"
    table = values.to_csv(sep="\t", index_label="ID_REF", quoting=csv.QUOTE_NONNUMERIC)
    path = write(gzip.compress(f"{above}{table}!series_matrix_table_end\n".encode()), "a.txt.gz")
    assert_samples_by_genes(said(load_views, path, transpose=True)[0], values)


def test_the_records_of_qualtrics_are_no_answers(write, said):
    records = {"StartDate": [f"2024-05-0{k} 10:00:00" for k in range(1, 7)], "Status": 0}
    records |= {"Progress": 100, "Duration (in seconds)": [61, 350, 95, 77, 4000, 12]}
    records |= {"ResponseId": [f"R_{k}x" for k in range(6)], "RecipientLastName": [*"abcdef"]}
    answers = {"LocationLatitude": 52.1, "Q1": [1, 5, 2, 2, 4, 1], "Q2": ["4,6", "1,2"] * 3}
    table = pd.DataFrame(records | answers)
    above = pd.DataFrame(
        [table.columns, [json.dumps({"ImportId": c}, separators=",:") for c in table]]
    )
    text = pd.concat([above.set_axis(table.columns, axis=1), table]).to_csv(index=False)
    (views, _, names), warned = said(load_views, write(text))
    assert (views.feature_names, list(names)) == ((("Q1",),), records["ResponseId"])
    assert "Q2 (4,6)" in warned


@pytest.mark.parametrize("gap", ["null", "", "NA"])
@pytest.mark.parametrize("coding", [None, "position-0"])
def test_jspsych(write, said, gap, coding):
    rows = [f"instructions,{gap},{gap},{gap},{gap},ann", "button,owl,jay,cod,0,ann"]
    rows += [f"button,fox,eel,owl,{gap},cy", "button,cod,owl,eel,1,bo"]
    path = write("\n".join(["trial_type,a,b,c,response,who", *rows]))
    options = {"columns": [*"abc"], "answers": "response", "raters": "who", "coding": coding}
    study, warned = said(load_comparisons, path, "triplet", **options)
    named = np.array(study.names)[study.comparisons].tolist()
    assert named == [["owl", "jay", "cod"], ["cod", "eel", "owl"]]
    assert (list(study.raters), len(study.names)) == (["ann", "bo"], 4)
    assert "line 2 is skipped" in warned


def test_an_object_called_na_can_be_chosen(write, said):
    path = write("a,b,c,odd\nNA,DE,FR,NA\nDE,FR,IT,NA\n")
    rows, names = said(load_comparisons, path, "odd-one-out", answers="odd")[0]
    assert np.array(names)[rows].tolist() == [["DE", "FR", "NA"], ["FR", "DE", "NA"]]


COUNTS = RNG.poisson(1, (6, 5))
CELLS = [f"AC{k}-1" for k in range(6)]
GENES = ["CD4", "NA", "CD4", "CD4", "CD8"]
TYPES = ["Gene Expression"] * 3 + ["Antibody Capture"] * 2


def write_sample(folder, pattern="{}", listing="features", end=".gz", counts=COUNTS, genes=GENES):
    mmwrite(matrix := io.BytesIO(), sparse.coo_array(counts.T))
    columns = [[f"E{k}" for k in range(5)], genes, TYPES][: 3 if listing == "features" else 2]
    features = "".join("\t".join(row) + "\n" for row in zip(*columns, strict=True))
    files = {("matrix", ".mtx"): matrix.getvalue(), (listing, ".tsv"): features.encode()}
    for (word, suffix), data in (files | {("barcodes", ".tsv"): "\n".join(CELLS).encode()}).items():
        path = folder / (pattern.format(word) + suffix + end)
        path.write_bytes(gzip.compress(data) if end else data)


@pytest.mark.parametrize(
    "pattern", ["{}", "GSM1_lung_{}", "GSM1.{}", "GSM1_raw_matrix_{}", "GSM1_{}_lung"]
)
@pytest.mark.parametrize("end", ["", ".gz"])
def test_layouts_of_10x(tmp_path, pattern, end):
    for listing in ("features", "genes"):
        (tmp_path / listing).mkdir()
        write_sample(tmp_path / listing, pattern, listing, end)
        views, _, names = load_views(tmp_path / listing)
        assert_array_equal(sparse.hstack(views.arrays).toarray(), COUNTS)
        assert list(names) == CELLS
    assert views.feature_names == (("CD4", "NA", "CD4-1", "CD4-2", "CD8"),)
    views = load_views(tmp_path / "features").views
    assert views.feature_names == (("CD4", "NA", "CD4-1"), ("CD4", "CD8"))


def test_several_samples_in_one_folder(tmp_path):
    write_sample(tmp_path, "GSM1_{}")
    write_sample(tmp_path, "GSM2_{}", counts=2 * COUNTS)
    views, _, names = load_views(tmp_path, batch="sample", select="Antibody Capture")
    assert_array_equal(views.arrays[0].toarray(), np.vstack([COUNTS, 2 * COUNTS])[:, 3:])
    assert list(names) == [f"GSM{k}_{cell}" for k in (1, 2) for cell in CELLS]
    assert list(views.batch) == ["GSM1"] * 6 + ["GSM2"] * 6
    write_sample(tmp_path, "GSM3_{}", genes=GENES[::-1])
    with pytest.raises(ValueError, match="'GSM1', 'GSM2', 'GSM3' have different features"):
        load_views(tmp_path)
    assert list(load_views(tmp_path, select="GSM3").names) == CELLS
    (tmp_path / "GSM2_barcodes.tsv.gz").unlink()
    with pytest.raises(ValueError, match=r"GSM2_matrix\.mtx\.gz has no list of barcodes"):
        load_views(tmp_path, select="GSM2")


def test_a_list_of_the_wrong_length(tmp_path):
    write_sample(tmp_path, end="")
    (tmp_path / "barcodes.tsv").write_text("AC-1\n")
    with pytest.raises(ValueError, match=r"barcodes\.tsv has 1 lines, but matrix\.mtx needs 6"):
        load_views(tmp_path)


def test_further_groups_in_a_10x_file(tmp_path):
    matrix = sparse.csr_array(COUNTS)
    with h5py.File(path := tmp_path / "cellbender.h5", "w") as file:
        group = file.create_group("matrix")
        group.update(data=matrix.data, indices=matrix.indices, indptr=matrix.indptr, shape=(5, 6))
        features = {"id": [*"abcde"], "name": GENES, "feature_type": TYPES}
        group.update({f"features/{key}": np.bytes_(value) for key, value in features.items()})
        group["barcodes"], file["droplet_latents/cell_size"] = np.bytes_(CELLS), np.ones(6)
    views = load_views(path).views
    assert_array_equal(sparse.hstack(views.arrays).toarray(), COUNTS)
    assert views.feature_names[1] == ("CD4", "CD8")


def test_a_complex_matrix_of_matlab_is_refused(tmp_path):
    with h5py.File(path := tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["X"] = np.ones((3, 6), [("real", "f4"), ("imag", "f4")])
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    with pytest.raises(ValueError, match="complex"):
        load_views(path)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_the_index_that_arrow_keeps_as_a_column(tmp_path, said, suffix):
    table = pd.DataFrame(COUNTS / 3).add_prefix("g").assign(__index_level_0__=[9, 40, 2, 7, 31, 5])
    getattr(table, f"to_{suffix}")(path := tmp_path / f"a.{suffix}", index=False)
    views, _, names = said(load_views, path)[0]
    assert (views.shape, names) == ((6, 5), ("9", "40", "2", "7", "31", "5"))


@pytest.mark.parametrize("name", ["Zürich", "°C", "ÉCOLE", "µ", "Ø"])
def test_a_comment_does_not_decide_the_encoding(write, name):
    assert load_views(write(f"# coding: latin-1\nname,x\n{name},1.5\nb,2.5\n")).names == (name, "b")


def test_one_column_of_decimal_commas_shows_by_a_fraction(write):
    assert load_views(write("1,5\n2,05\n-3,25\n")).views.arrays[0].tolist() == [
        [1.5],
        [2.05],
        [-3.25],
    ]


def test_text_with_commas_and_line_breaks_is_no_stray_quote(write, said):
    path = write('id,text,x\na,"Yes, and\nno, too",1.5\nb,"One\ntwo",2.5\n')
    assert said(load_views, path)[0].names == ("a", "b")
