"""Draw every picture, and write the explorer, for two views of scikit-learn's digits.

The images in the manual come from: python examples/pictures.py docs/images --screenshot
"""

import argparse
import os
import shutil
from pathlib import Path

from matplotlib import pyplot
from sklearn.datasets import load_digits

from skhier import CMHHC, plot


def photograph(page_text, node, file):
    """Save a screenshot of the explorer with one branch selected. Needs Playwright and Chromium."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-background-networking", "--disable-component-update"],
            chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
        )
        page = browser.new_page(viewport={"width": 1100, "height": 600})
        page.set_content(page_text)
        page.evaluate("node => goTo(node)", node)
        page.screenshot(path=file)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("pictures"))
    parser.add_argument("--screenshot", action="store_true", help="explorer as PNG, not HTML")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)

    digits = load_digits()
    halves = {"top": digits.images[:, :4], "bottom": digits.images[:, 4:]}
    views = {name: half.reshape(len(half), -1) for name, half in halves.items()}
    model = CMHHC(n_clusters=10, random_state=0).fit(views)
    tree, y = model.dendrogram_, digits.target
    branch = tree.common_ancestor(tree.cut(4) == tree.cut(4)[3])  # the one that holds row 3

    pictures = {
        "dendrogram": plot.dendrogram(model, labels=y, n_clusters=10),
        "disk": plot.disk(model, labels=y),
        "subtree": plot.subtree(model, halves, node=branch, labels=y),
        "losses": plot.loss_curves(model),
    }
    for name, ax in pictures.items():
        ax.figure.savefig(arguments.folder / f"{name}.png", dpi=80, bbox_inches="tight")
        pyplot.close(ax.figure)

    page = tree.to_html(labels=y, n_clusters=10, title="Digits")
    if arguments.screenshot:
        group = model.labels_[tree.leaf_order[len(y) // 6]]
        node = tree.common_ancestor(model.labels_ == group)
        photograph(page, node, arguments.folder / "explorer.png")
    else:
        (arguments.folder / "explorer.html").write_text(page, encoding="utf-8")
    print(f"Wrote the pictures to {arguments.folder}")


if __name__ == "__main__":
    main()
