"""Redraw the manual's pictures of trees. Needs Chromium on the PATH.

The argument is the benchmarks' folder of data, which holds taxonomies/baron_pancreas.npz.
"""

import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import pyplot
from playwright.sync_api import sync_playwright

from skhier import Taxonomy, Views, plot

IMAGES = Path(__file__).with_name("images")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

with np.load(Path(sys.argv[1]) / "taxonomies" / "baron_pancreas.npz") as stored:
    counts = pd.DataFrame(stored["view_0"], columns=stored["feature_names_0"])
    cells = Views({"rna": counts}, batch=[f"donor {batch + 1}" for batch in stored["batch"]])
    types = np.char.replace(stored["class_names"][stored["y"]], "_", " ")
taxonomy = Taxonomy().fit(cells)

runpy.run_path(str(Path(__file__).parents[1] / "examples" / "plot_pictures.py"))
of_digits = zip(["dendrogram", "disk", "subtree", "losses"], pyplot.get_fignums(), strict=False)
figures = {name: pyplot.figure(number) for name, number in of_digits} | {
    "groups": plot.dendrogram(taxonomy, labels=types).figure,
    "map": plot.data_map(taxonomy).figure,
    "clustermap": plot.clustermap(taxonomy, cells, labels={"cell type": types}),
}
for name, figure in figures.items():
    figure.savefig(IMAGES / f"{name}.png", dpi=90, bbox_inches="tight")

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
    page = browser.new_page(viewport={"width": 1400, "height": 720}, offline=True)
    page.set_content(taxonomy.to_html(labels={"cell type": types}, title="Human pancreas"))
    page.wait_for_selector("body[data-ready]")
    page.select_option("#color-by", "group")
    page.fill("#search", taxonomy.groups_.sort_values("size")["name"].iloc[-1])
    page.press("#search", "Enter")
    page.fill("#search", "")
    page.locator("#search").blur()
    page.screenshot(path=IMAGES / "explorer.png")
