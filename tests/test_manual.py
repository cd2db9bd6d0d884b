"""The manual's code and the examples run, and its links lead somewhere."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

from skhier.datasets import make_nested_views

REPOSITORY = Path(__file__).parents[1]
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
EXAMPLES = REPOSITORY / "examples"
# What each example must print or write.
SCRIPTS = {
    "demo.py": "saved demo.png",
    "human_judgments.py": "agree",
    "multi_omics.py": "saved cells.html",
    "pictures.py": "",
    "search.py": "Best by purity",
    "text_views.py": "purity of CMHHC",
}


def code_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    yield
    pyplot.close("all")


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page):
    names = {}
    for block in code_of(page):
        exec(compile(block, str(page), "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_api_reference_matches_the_docstrings():
    maker = runpy.run_path(str(REPOSITORY / "docs" / "make_api.py"))
    assert maker["PAGE"].read_text(encoding="utf-8") == maker["render"](), "run docs/make_api.py"


def test_every_example_is_run_here():
    assert {path.name for path in EXAMPLES.glob("*.py")} == {*SCRIPTS, "paper_recipe.py"}


@pytest.mark.parametrize("name", SCRIPTS)
def test_an_example_runs(name, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    if SCRIPTS[name]:
        assert SCRIPTS[name] in capsys.readouterr().out
    else:
        assert list(tmp_path.rglob("*.png"))


def test_the_papers_recipe_fits_when_cut_short():
    views = make_nested_views(64, random_state=0)[0].arrays
    model = runpy.run_path(str(EXAMPLES / "paper_recipe.py"))["paper_recipe"](views, 4)
    steps = dict.fromkeys(["pretrain_steps", "align_steps", "finetune_steps", "disk_steps"], 1)
    model.set_params(**steps, n_init=2).fit(views)
    assert (model.k_pos_, model.k_neg_) == (8, 16)
    assert len(np.unique(model.labels_)) == 4
