"""Reading and using the explorer's page, as a reader would."""

import csv

import numpy as np


def saved_file(page, button):
    folder = getattr(page.context.browser, "downloads", None)
    if folder is None:
        with page.expect_download() as started:
            button.click()
        return started.value.path()
    # Firefox writes the file, but Playwright does not hear of it.
    before = set(folder.iterdir())
    button.click()
    for _ in range(300):
        page.wait_for_timeout(100)
        new = set(folder.iterdir()) - before
        if new and all(file.suffix != ".part" and file.stat().st_size for file in new):
            return new.pop()
    raise TimeoutError("Nothing was downloaded.")


def download(page, button):
    with open(saved_file(page, button), encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def drawn_rows(page):
    """The nodes that have a row, other than the headings of open groups."""
    return page.locator(".row:not(.heading)").evaluate_all(
        "rows => rows.map(row => +row.dataset.node)"
    )


def find(page, text):
    page.fill("#search", text)
    page.press("#search", "Enter")


def table(page, section, column=0):
    rows = page.locator(f"#{section} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )
    return {row[0]: float(row[2 + column].replace(",", "").rstrip("%")) for row in rows}


def shown(page, column):
    return page.locator(f".row .{column}").all_text_contents()


def settle(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")


def spot(page, point):
    """Where on the screen a row lies, or any point in the units of the page's map."""
    return page.evaluate(
        """point => {
            const { x, y } = byId("map").getBoundingClientRect();
            const [left, top] = point.length ? map.toScreen(...point) : map.place(point);
            return [x + left, y + top];
        }""",
        point,
    )


def lasso(page, rows):
    """Draw a box round some rows, which must stand apart."""
    spots = np.array([spot(page, int(row)) for row in rows])
    (left, top), (right, bottom) = spots.min(axis=0) - 4, spots.max(axis=0) + 4
    page.click("#lasso")
    page.mouse.move(left, top)
    page.mouse.down()
    for corner in [(right, top), (right, bottom), (left, bottom)]:
        page.mouse.move(*corner)
    page.mouse.up()


def color_of(page, row):
    """The red, green and blue of the pixel at which a row is drawn."""
    settle(page)
    return page.evaluate(
        """row => [...byId("points").getContext("2d").getImageData(
            ...map.place(row).map(at => Math.round(at * map.ratio)), 1, 1).data].slice(0, 3)""",
        int(row),
    )


def names_on_map(page):
    """The names, once it is checked that none lies on another or off the map."""
    settle(page)
    found = page.locator("#names span").evaluate_all(
        """all => all.map(name => {
            const range = new Range();
            range.selectNodeContents(name);
            const { left, top, right, bottom } = range.getBoundingClientRect();
            return [name.textContent.replace("\\n", " "), [left, top, right, bottom]];
        })"""
    )
    boxes, frame = np.array([box for _, box in found]), page.locator("#map").bounding_box()
    overlaps = (boxes[:, None, :2] < boxes[:, 2:]).all(axis=2)
    assert (overlaps & overlaps.T).sum() == len(boxes)
    assert (boxes[:, :2] >= [frame["x"], frame["y"]]).all()
    assert (boxes[:, 2:] <= [frame["x"] + frame["width"], frame["y"] + frame["height"]]).all()
    return {name for name, _ in found}
