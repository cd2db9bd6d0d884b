"""The manual's code runs, and its links lead somewhere. ``make docs`` runs the gallery."""

import re
import runpy
import sys
from pathlib import Path
from types import ModuleType

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

from skhier.datasets import make_nested_views

REPOSITORY = Path(__file__).parents[1]
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
PAGES += [REPOSITORY / "CHANGELOG.md", *sorted((REPOSITORY / "docs/benchmarks").glob("*.md"))]
EXAMPLES = REPOSITORY / "examples"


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
def test_the_code_on_a_page_runs(page, monkeypatch):
    script = ModuleType("page")
    monkeypatch.setitem(sys.modules, "page", script)  # so that its classes can be pickled
    for block in code_of(page):
        exec(compile(block, str(page), "exec"), vars(script))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_every_example_is_run_here_or_in_the_gallery():
    scripts = {path.name for path in EXAMPLES.glob("*.py") if not path.name.startswith("plot_")}
    assert scripts == {"demo.py", "paper_recipe.py", "topics_from_texts.py"}  # the last downloads


def test_the_demo_saves_its_picture(tmp_path):
    runpy.run_path(str(EXAMPLES / "demo.py"), run_name="__main__")
    assert pyplot.imread(tmp_path / "demo.png").std() > 0


def test_the_papers_recipe_fits_when_cut_short():
    views = make_nested_views(64, random_state=0)[0].arrays
    model = runpy.run_path(str(EXAMPLES / "paper_recipe.py"))["paper_recipe"](views, 4)
    steps = dict.fromkeys(["pretrain_steps", "align_steps", "finetune_steps", "disk_steps"], 1)
    model.set_params(**steps, n_init=2).fit(views)
    assert (model.k_pos_, model.k_neg_) == (8, 16)
    assert len(np.unique(model.labels_)) == 4
