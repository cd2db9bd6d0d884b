"""The commands, run as a user would, but inside this process."""

import configparser
import csv
import gzip
import io
import os
import signal
import subprocess
import sys
import zipfile
from itertools import permutations
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

import skhier
from skhier.cli import main

NAMES = ["=1+1", "<b>", "O'Neil (2)", "北京", "001", "NA", "a,b", '"q"', "-x", "@y", "'=z", "-7"]
KINDS = np.repeat(["p", "q", "r"], 4)
RNA, PROTEIN = np.repeat(np.eye(3) * 9, 4, axis=0) + np.random.default_rng(0).random((2, 12, 3))
RESULTS = [".skhier-files.json", "labels.csv", "linkage.csv", "model.skhier", "tree.html"]
RESULTS += ["tree.nwk", "tree.png"]
FIT = "fit rna.csv protein.csv --method mhc --no-picture"


def write_rows(path, rows):
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def read_rows(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_rows("rna.csv", [["name", *"abc", "kind"], *zip(NAMES, *RNA.T, KINDS, strict=True)])
    write_rows("protein.csv", [["name", *"def"], *[*zip(NAMES, *PROTEIN.T, strict=True)][::-1]])

    def run_command(command, status=0):
        returned, printed = main(command.split()), capsys.readouterr()
        assert returned == status, printed.err
        return printed

    return run_command


def test_fit_writes_what_the_library_computes(run):
    printed = run("fit rna.csv --method mhc protein.csv --labels kind --clusters 3 --out a/b")
    assert sorted(os.listdir("a/b")) == RESULTS
    assert "12 rows" in printed.err
    assert "rna: 3 columns ('a', 'b', 'c')" in printed.err
    assert printed.out == "Purity: 1.0000 (3 classes, 12 rows)\nARI of 3 groups: 1.0000\n"

    expected = skhier.MHC(3, random_state=0).fit([RNA, PROTEIN])
    linkage = np.loadtxt("a/b/linkage.csv", delimiter=",", skiprows=1)
    assert_array_equal(linkage, expected.linkage_matrix_)
    assert [int(row[1]) for row in read_rows("a/b/labels.csv")[1:]] == list(expected.labels_)
    tree = skhier.load("a/b/model.skhier").dendrogram_
    assert tree.names == tuple(NAMES)
    assert Path("a/b/tree.nwk").read_text(encoding="utf-8") == tree.to_newick()
    assert Path("a/b/tree.png").read_bytes().startswith(b"\x89PNG")


def test_names_stay_text_and_still_match(run):
    run(f"{FIT} --clusters 3")
    header, *rows = read_rows("result/labels.csv")
    guarded = {"=1+1": "'=1+1", "-x": "'-x", "@y": "'@y", "'=z": "''=z"}
    assert [name for name, _ in rows] == [guarded.get(name, name) for name in NAMES]
    write_rows("shuffled.csv", [header, *rows[5:], *rows[:5]])
    for labels in ("shuffled.csv", "rna.csv:kind"):
        assert "Purity: 1.0000 (3 classes, 12" in run(f"cut result -k 3 --labels {labels}").err


def test_cut_and_plot_do_not_refit(run, monkeypatch):
    run(f"{FIT} -k 3")
    monkeypatch.setattr(skhier.MHC, "fit", lambda *_: pytest.fail("refitted"))
    tree = skhier.load("result/model.skhier").dendrogram_
    assert run("cut result -k 3").out == Path("result/labels.csv").read_text("utf-8-sig")
    assert run(f"cut result --height {tree.heights[-3]}").out == run("cut result -k 3").out
    run("cut result/model.skhier --clusters 2,5 --out cuts.csv")
    header, *rows = read_rows("cuts.csv")
    assert header == ["name", "group_2", "group_5"]
    assert_array_equal(np.array(rows)[:, 1:].astype(int), tree.cut([2, 5]))

    run("plot result --labels rna.csv:kind")
    run("plot result --kind disk --out disk.svg")
    run("plot result -k 5 --out page.html")
    assert Path("result/dendrogram.png").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in Path("disk.svg").read_text("utf-8")
    assert Path("page.html").read_text("utf-8") == tree.to_html(n_clusters=5)
    for command in ("cut result -k 2 -o cuts.csv", "plot result", "plot result --kind loss"):
        assert len(run(command, 2).err.splitlines()) == 1


def test_purity_counts_the_labelled_rows_only(run):
    run(FIT)
    write_rows("some.csv", zip(NAMES[::2], "xxyxzz", strict=True))
    tree = skhier.load("result/model.skhier").dendrogram_
    shares = []
    known = dict(zip(range(0, 12, 2), "xxyxzz", strict=True))
    for i, j in permutations(known, 2):
        if known[i] == known[j]:
            under = next(
                set(leaves) for v in range(12, 23) if {i, j} <= set(leaves := tree.leaves(v))
            )
            shares.append(np.mean([known[k] == known[i] for k in under if k in known]))
    assert f"Purity: {np.mean(shares):.4f}" in run("cut result -k 2 --labels some.csv").err


def test_a_missing_view_is_said_even_when_quiet(run):
    write_rows("protein.csv", read_rows("protein.csv")[:-1])
    printed = run(f"{FIT} --labels kind --quiet")
    assert printed.err.startswith("warning: View 'protein' is missing for 1 of 12 rows ('=1+1')")
    assert len(read_rows("result/labels.csv")) == 13


@pytest.mark.parametrize("method", ["4-al", "4k-al"])
def test_comparisons_keep_the_files_numbers(run, method):
    groups = np.arange(12) // 6
    triples = permutations(range(12), 3)
    rows = [(i, j, k) for i, j, k in triples if groups[i] == groups[j] != groups[k]]
    write_rows("answers.csv", np.array(rows) + 1)
    write_rows("truth.csv", [(k + 1, "ab"[groups[k]]) for k in range(11, -1, -1)])
    options = "--kind triplet --repeats count --labels truth.csv --no-picture -k 2"
    assert "Purity: 1.0000" in run(f"fit answers.csv --method {method} {options}").out
    assert read_rows("result/labels.csv")[1:] == [[str(k + 1), str(groups[k])] for k in range(12)]
    model = skhier.load("result/model.skhier")
    assert model.repeats == "count"
    assert model.score(np.array([["1", "2", "12"], ["10", "11", "3"]])) == 1


def test_raters_and_positions(run):
    groups, rng = np.arange(12) // 6, np.random.default_rng(0)
    rows = [
        (i, j, k) for i, j, k in permutations(range(12), 3) if groups[i] == groups[j] != groups[k]
    ]
    careful = [
        (rater, i, *np.roll([j, k], button), button)
        for rater in ("ann", "bo")
        for (i, j, k), button in zip(rows, rng.integers(2, size=len(rows)), strict=True)
    ]
    careless = [("=cy", *row[1:4], 0) for row in careful[: len(rows)]]
    write_rows("answers.csv", [["who", *"ijk", "button"], *careful, *careless])
    options = "--kind triplet --answers button --coding position-0 --raters who --no-picture -k 2"
    assert "same button" in run(f"fit answers.csv --method 4-al {options}").err
    assert [int(row[1]) for row in read_rows("result/labels.csv")[1:]] == list(groups)
    weights = {rater: float(w) for rater, w in read_rows("result/rater_weights.csv")[1:]}
    assert weights["'=cy"] < 0.5 * min(weights["ann"], weights["bo"])


def test_a_mixed_table_is_fitted_cut_and_drawn(run):
    words = {"p": "warm wool hat", "q": "steel frying pan", "r": "oak dining table"}
    titles = [f"{words[kind]} model {number}" for number, kind in enumerate(KINDS)]
    sizes, prices = (
        ["38"] * 4 + ["40"] * 4 + ["XL"] * 4,
        [1, 2, "", 1, 50, 52, 51, "", 99, 98, 97, 99],
    )
    columns = titles, NAMES, sizes, prices, KINDS
    write_rows("shop.csv", [["title", "id", "size", "price", "shelf"], *zip(*columns, strict=True)])
    options = "--mixed --column-kinds title=text --labels shelf --method mhc --no-picture"
    assert "Purity: 1.0000" in run(f"fit shop.csv {options}").out
    model = skhier.load("result/model.skhier")
    assert model.view_names_ == ("title", "categories", "numbers")
    assert model.dendrogram_.names == tuple(NAMES)
    assert "ARI of 3 groups: 1.0000" in run("cut result -k 3 --labels shop.csv:shelf").err
    run("plot result --out page.html")


@pytest.fixture
def fit_call(run, monkeypatch):
    """Run ``skhier fit`` up to CMHHC's fit, and return the arguments of that call."""
    seen = {}

    def record(self, views, **hints):
        seen.update(hints, views=views)
        raise ValueError("stop")

    def call(options):
        assert run(f"fit {options}", 2).err.endswith("error: stop\n")
        return seen

    monkeypatch.setattr(skhier.CMHHC, "fit", record)
    return call


def test_batches_and_known_labels_reach_the_fit(fit_call):
    known = ["", "", "7", "", "8", *[""] * 7]
    write_rows(
        "more.csv",
        [["name", "g", "site", "hint"], *zip(NAMES, RNA[:, 0], [1, 2] * 6, known, strict=True)],
    )
    seen = fit_call("protein.csv more.csv --batch site --known hint")
    assert seen["views"].view_sizes == (3, 1)
    assert (list(seen["views"].batch), list(seen["known"])) == (["2", "1"] * 6, known[::-1])
    seen = fit_call("rna.csv --batch more.csv:site --known more.csv:hint")
    assert (list(seen["views"].batch), list(seen["known"])) == (["1", "2"] * 6, known)


def test_comparisons_are_matched_to_the_rows(run, fit_call):
    write_rows("pairs.csv", [["anchor", "near", "far"], [NAMES[5], NAMES[3], NAMES[9]]])
    options = "--comparisons pairs.csv --kind triplet"
    assert fit_call(f"rna.csv {options}")["comparisons"].tolist() == [[5, 3, 9]]
    assert fit_call(f"protein.csv {options}")["comparisons"].tolist() == [[6, 8, 2]]
    write_rows("pairs.csv", [[5, 3, 9]])
    np.save("bare.npy", RNA)
    assert "but the rows are" in run(f"fit rna.csv {options}", 2).err
    assert "--first-index" in run(f"fit bare.npy {options}", 2).err
    assert fit_call(f"bare.npy {options} --first-index 1")["comparisons"].tolist() == [[4, 2, 8]]


def test_a_layer_reaches_the_fit(fit_call):
    import anndata

    anndata.AnnData(RNA, layers={"counts": PROTEIN}).write_h5ad("cells.h5ad")
    for layer in ("counts", "cells=counts"):
        assert_array_equal(fit_call(f"cells.h5ad --layer {layer}")["views"]["cells"], PROTEIN)


@pytest.mark.parametrize("suffix", ["npy", "npz"])
def test_too_many_rows_are_refused_by_the_shape_alone(run, suffix):
    with open("rows.npy", "wb") as file:
        header = {"descr": "<f2", "fortran_order": False, "shape": (10_000_001, 2)}
        np.lib.format.write_array_header_1_0(file, header)
        with zipfile.ZipFile("rows.npz", "w") as archive:  # whose values could not be read
            file.flush()
            archive.write("rows.npy")
        file.truncate(file.tell() + 40_000_004)
    assert "has 10,000,001 rows" in run(f"fit rows.{suffix} --no-picture", 2).err


def write_only_shapes(name, n_rows):
    """Write a file whose headers are whole, and whose values could not be read."""
    market = "%%MatrixMarket matrix coordinate real general\n{} {} 9\n"
    if name == "rows.mtx":
        Path(name).write_text(market.format(n_rows, 2))
    elif name == "sample":
        Path(name).mkdir()
        Path(name, "matrix.mtx.gz").write_bytes(gzip.compress(market.format(2, n_rows).encode()))
    elif name == "rows.mat":
        savemat(name, {"X": np.zeros((n_rows, 2), np.uint8)})
        os.truncate(name, 1000)
    else:
        with h5py.File(name, "w", userblock_size=512) as file:
            key, shape = ("X", (2, n_rows)) if name == "v73.mat" else ("matrix/barcodes", (n_rows,))
            file.create_dataset(key, shape, "f8", external=[("absent", 0, h5py.h5f.UNLIMITED)])
        with open(name, "r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.mark.parametrize("name", ["rows.mtx", "rows.mat", "v73.mat", "sample", "sample.h5"])
def test_other_formats_are_refused_by_their_headers(run, name):
    write_only_shapes(name, 10_000_001)
    assert "has 10,000,001 rows" in run(f"fit {name} --no-picture", 2).err


def test_a_text_table_is_refused_before_its_cells_are_cut(run, monkeypatch):
    monkeypatch.setattr("skhier.cli._sizes.MOST_ROWS", 12)
    Path("rna.csv").write_text("x,y\n\n" + '"a\nb",1\n' * 13 + '"')
    assert "has 14 rows" in run("fit rna.csv --no-picture", 2).err
    run("fit protein.csv --method mhc --no-picture")


def test_messages_give_the_option_for_each_argument(run):
    Path("rna.csv").write_text("0,1\n" + "".join(f"{k % 3},{k % 4}\n" for k in range(12)))
    assert "header=True (--header)" in run("fit rna.csv --method mhc --no-picture").err
    Path("answers.csv").write_text("i,j,k,said\na,b,c,2\n")
    said = run("fit answers.csv --method 4-al --kind triplet --answers said -o b", 2).err
    assert "coding='position-0' (--coding position-0)" in said


def test_comparisons_given_as_features_are_noticed(run):
    write_rows("answers.csv", permutations(range(1, 5), 3))
    assert "look like comparisons" in run("fit answers.csv --method mhc --no-picture").err
    assert "look like comparisons" not in run("fit rna.csv --method mhc --no-picture -o b").err


@pytest.mark.parametrize(
    ("options", "estimator", "expected"),
    [
        ("", "CMHHC", {"random_state": 0, "device": "auto", "verbose": False}),
        ("--tau 0.25 --k-pos=3 --seed 4", "CMHHC", {"tau": 0.25, "k_pos": 3, "random_state": 4}),
        ("--view-weights 1,2 --verbose", "CMHHC", {"view_weights": (1, 2), "verbose": True}),
        ("--scaling none", "CMHHC", {"scaling": "none"}),
        ("--scaling counts,none", "CMHHC", {"scaling": ["counts", "none"]}),
        ("--scaling rna=none", "CMHHC", {"scaling": {"rna": "none"}}),
        ("--method hyphc --init random --device cpu", "HypHC", {"init": "random", "device": "cpu"}),
    ],
)
def test_options_reach_the_estimator(run, monkeypatch, options, estimator, expected):
    seen = {}

    def record(self, views):
        seen.update(self.get_params())
        raise ValueError("stop")

    monkeypatch.setattr(getattr(skhier, estimator), "fit", record)
    run(f"fit rna.csv protein.csv {options}", 2)
    assert {name: seen[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "required: command"),
        ("fit absent.csv --method mhc", "no file absent.csv"),
        (f"{FIT} --tau 3", "unrecognized arguments: --tau"),
        (f"{FIT} --method ward", "invalid choice"),
        (f"{FIT} --clusters 0", "from 1 up"),
        (f"{FIT} --clusters 13", "there are 12 objects"),
        (f"{FIT} --device cuda", "CPU only"),
        (f"{FIT} --kind triplet", "--kind goes with --method 4k-al or 4-al"),
        (f"{FIT} --out rna.csv/result", "rna.csv is not a folder"),
        (f"{FIT} --known kind", "--known goes with --method cmhhc"),
        (f"{FIT} --batch kind", "--batch goes with --method cmhhc"),
        (f"{FIT} --comparisons rna.csv", "--comparisons goes with --method cmhhc"),
        (f"{FIT} --raters who", "--raters goes with --method 4k-al or 4-al"),
        (f"{FIT} --layer counts", "needs an .h5ad or .h5mu file"),
        (f"{FIT} --skip-lines 0", "from 1 up"),
        ("fit rna.csv --known kinds", "no file, column or variable 'kinds'"),
        ("fit rna.csv --method 4-al", "Say what a row means"),
        ("cut . -k 2", "no model.skhier"),
        ("cut rna.csv -k 2", "not a file that skhier.save wrote"),
        ("plot rna.csv --out tree.doc", "must end in"),
    ],
)
def test_bad_input_gets_one_line_before_training(run, monkeypatch, command, message):
    monkeypatch.setattr(skhier.MHC, "fit", lambda *_: pytest.fail("trained"))
    before = contents(".")
    (line,) = run(command, 2).err.splitlines()
    assert line.startswith("skhier: error: ")
    assert message in line
    assert contents(".") == before


def test_missing_matplotlib_is_found_before_training(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    run(FIT)
    monkeypatch.setattr(skhier.MHC, "fit", lambda *_: pytest.fail("trained"))
    assert 'pip install ".[plot]"' in run("fit rna.csv --method mhc --out other", 2).err


def test_nothing_is_overwritten_unasked(run):
    run("fit rna.csv protein.csv --method mhc -k 3")
    Path("result/notes.txt").write_text("mine")
    before = contents("result")
    assert "--overwrite" in run(FIT, 2).err
    assert "is an input" in run(f"{FIT} --overwrite --labels result/labels.csv", 2).err
    assert "is an input" in run("cut result -k 2 -o result/model.skhier --overwrite", 2).err
    assert contents("result") == before
    run(f"{FIT} -k 2 --overwrite")
    assert sorted(os.listdir("result")) == sorted([*RESULTS[:-1], "notes.txt"])
    assert {row[1] for row in read_rows("result/labels.csv")[1:]} == {"0", "1"}


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


def test_ctrl_c_in_training_leaves_everything_as_it_was(run, monkeypatch):
    run(FIT)
    before = contents(".")
    monkeypatch.setattr(skhier.MHC, "fit", failing(KeyboardInterrupt()))
    for options in ("--overwrite", "--out other"):
        assert run(f"{FIT} {options}", 130).err.endswith("interrupted.\n")
    assert contents(".") == before


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt(), 130), (OSError("full"), 2)])
def test_a_failed_write_keeps_the_old_result_and_the_new_fit(run, monkeypatch, error, status):
    run(f"{FIT} -k 3")
    before = contents("result")
    monkeypatch.setattr(skhier.Dendrogram, "to_html", failing(error))
    message = run(f"{FIT} -k 2 --overwrite", status).err
    (kept,) = Path("result").glob("unfinished-*/*")
    assert before.items() <= contents("result").items()
    assert str(kept) in message
    assert skhier.load(kept).n_clusters_ == 2


def test_ctrl_c_cannot_split_a_result(run, monkeypatch):
    replace = os.replace

    def interrupted_replace(source, target):
        if Path(target).parent == Path("result"):
            signal.raise_signal(signal.SIGINT)
        replace(source, target)

    monkeypatch.setattr(os, "replace", interrupted_replace)
    run(FIT)
    assert sorted(os.listdir("result")) == RESULTS[:-1]


def test_whichever_move_fails_the_old_result_stays_whole(run, monkeypatch):
    run(f"{FIT} -k 3")
    before, replace, moves = contents("result"), os.replace, []

    def fail_once(source, target):
        if Path("result") in (Path(source).parent, Path(target).parent):
            moves.append(source)
            if len(moves) == failing_move:
                raise PermissionError(13, "In use", str(source), None, str(target))
        replace(source, target)

    monkeypatch.setattr(os, "replace", fail_once)
    for failing_move in range(1, 12):  # noqa: B007
        moves.clear()
        assert "In use" in run(f"{FIT} -k 2 --overwrite", 2).err
        assert before.items() <= contents("result").items()
    assert not list(Path("result").glob("earlier-*"))


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_overwriting_keeps_the_modes(run):
    run(FIT)
    Path("result/labels.csv").chmod(0o600)
    run(f"{FIT} --overwrite")
    assert Path("result/labels.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("buffered", [True, False])
@pytest.mark.parametrize("command", ["cut result -k 3", f"{FIT} --labels kind --overwrite"])
def test_a_full_standard_output_is_an_error(run, monkeypatch, buffered, command):
    class Disk(io.RawIOBase):
        room = 20

        def writable(self):
            return True

        def write(self, data):
            if not self.room:
                raise OSError(28, "No space left on device")
            taken, self.room = min(len(data), self.room), max(0, self.room - len(data))
            return taken

    run(FIT)
    stream = io.BufferedWriter(Disk()) if buffered else Disk()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(stream, write_through=True))
        assert run(command, 2).err.endswith("standard output: No space left on device.\n")


def test_ctrl_c_during_the_imports_prints_no_traceback():
    script = (
        "import runpy, sys\n"
        "class Interrupter:\n"
        "    def find_spec(self, name, *_):\n"
        "        if name == 'numpy':\n"
        "            raise KeyboardInterrupt\n"
        "sys.meta_path.insert(0, Interrupter())\n"
        "runpy.run_module('skhier', run_name='__main__')"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "skhier: interrupted.\n")


def test_python_dash_m_under_an_ascii_locale(run):
    run(FIT)
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "skhier", "cut", "result", "-k", "1"]
    done = subprocess.run(command, capture_output=True, env=os.environ | ascii_locale, check=True)
    assert "北京,0\n".encode() in done.stdout


def test_the_installed_command_is_main():
    setup = configparser.ConfigParser()
    setup.read(Path(__file__).parents[2] / "setup.cfg")
    assert "skhier = skhier.cli:main" in setup["options.entry_points"]["console_scripts"]
