"""The explorer at 100,000 rows: its file, and what each action costs. Needs Chromium; no data."""

import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import parse_arguments, write_table
from playwright.sync_api import sync_playwright
from scipy.cluster.hierarchy import linkage

from skhier import Dendrogram, Taxonomy, Views

N_ROWS, N_GROUPS, N_FEATURES, REPEATS = 100_000, 160, 200, 10
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def simulate():
    """Return a taxonomy of 160 groups on three levels, its map, and two columns of labels."""
    rng = np.random.default_rng(0)
    kinds = rng.permutation(N_ROWS) % N_GROUPS
    levels = np.column_stack([kinds // 20, kinds // 5, kinds])

    def scatter(width, spreads):
        centres = rng.normal(size=(3, N_GROUPS, width)).astype(np.float32)
        points = sum(s * c[level] for s, c, level in zip(spreads, centres, levels.T, strict=True))
        return points + rng.standard_normal((N_ROWS, width), np.float32)

    X, points = scatter(N_FEATURES, (2, 1.5, 1)), scatter(2, (30, 10, 4))
    # The tree joins the rows of each group at random, and the groups by Ward's linkage.
    children, tops = [], []
    for kind in range(N_GROUPS):
        nodes = np.flatnonzero(kinds == kind).tolist()
        while len(nodes) > 1:
            children.append([nodes.pop(rng.integers(len(nodes))) for _ in range(2)])
            nodes.append(N_ROWS + len(children) - 1)
        tops += nodes
    for pair in linkage([X[kinds == kind].mean(axis=0) for kind in range(N_GROUPS)], "ward"):
        children.append([tops[int(node)] for node in pair[:2]])
        tops.append(N_ROWS + len(children) - 1)
    tree = Dendrogram(children, np.cumsum(rng.random(N_ROWS - 1)))

    names = ["".join(code) + "-1" for code in rng.choice(list("ACGT"), (N_ROWS, 20))]
    words = np.array(["".join(word) for word in rng.choice(list("etaoinshrdlu"), (5000, 6))])
    texts = [" ".join(row) for row in words[rng.zipf(1.2, (N_ROWS, 30)) % len(words)]]
    views = Views([X], row_names=names, batch=rng.integers(8, size=N_ROWS))
    taxonomy = Taxonomy(tree).fit(views, levels=levels, texts=texts)
    return taxonomy, points, {"type": kinds // 3, "site": rng.integers(8, size=N_ROWS)}


def measure(browser, file):
    """Return each action's mean seconds: of CPU in the page's thread, and on the clock."""
    size = {"width": 1440, "height": 900}
    page = browser.new_page(viewport=size, device_scale_factor=2, offline=True)
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def clocks():
        page.evaluate(NEXT_FRAME)
        metrics = session.send("Performance.getMetrics")["metrics"]
        used = next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")
        return np.array([used, time.perf_counter()])

    def cost(action, repeats=REPEATS):
        start = clocks()
        for step in range(repeats):
            action(step)
            page.evaluate(NEXT_FRAME)
        return (clocks() - start) / repeats

    def pressing(control, key, repeats=REPEATS):
        page.focus(control)
        return cost(lambda _: page.keyboard.press(key), repeats)

    start = [0, time.perf_counter()]
    page.goto(file.as_uri())
    page.wait_for_selector("body[data-ready]")
    costs = {"open the page, texts and markers included": clocks() - start}
    page.mouse.move(800, 400)
    page.mouse.down()
    costs["pan the map by one frame"] = cost(lambda step: page.mouse.move(810 + step, 400), 30)
    page.mouse.up()
    costs["zoom the map by one frame"] = cost(lambda _: page.mouse.wheel(0, -50))
    costs["hover over the map"] = cost(lambda step: page.mouse.move(800 + 9 * step, 420))
    costs["select the next group"] = pressing("#scroller", "ArrowDown")
    page.click("#merge")
    costs["merge two groups"] = pressing("#confirm", "Enter", 1)
    page.click("#undo")
    costs["type a letter of a search"] = pressing("#search", "a", 4)
    page.press("#search", "Escape")
    page.select_option("#level", label="a cut")
    costs["move the cut"] = pressing("#handle", "ArrowRight")
    return costs


def time_the_page(taxonomy, points, labels):
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        file = Path(folder) / "taxonomy.html"
        taxonomy.to_html(file, labels=labels, coordinates=points)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        costs, megabytes = measure(browser, file), file.stat().st_size / 1e6
    rows = [[action, *(f"{1000 * s:,.0f}" for s in cost)] for action, cost in costs.items()]
    write_table("explorer", [f"100,000 rows, {megabytes:.1f} MB", "CPU, ms", "clock, ms"], rows)


def time_the_writing(taxonomy, points, labels):
    rows = []
    for name, coordinates in [("given coordinates", points), ("the default t-SNE", None)]:
        start = time.process_time()
        taxonomy.to_html(labels=labels, coordinates=coordinates)
        rows.append([f"with {name}", f"{time.process_time() - start:.0f}"])
    write_table("explorer-writing", ["`to_html` of 100,000 rows", "CPU, s"], rows)


if __name__ == "__main__":
    parts = {"page": time_the_page, "writing": time_the_writing}
    chosen, simulated = parse_arguments(__doc__, parts).only, simulate()
    for part in chosen:
        parts[part](*simulated)
