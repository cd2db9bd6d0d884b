"""Reading and using the explorer's page, as a reader would."""

import csv


def download(page, button):
    with page.expect_download() as started:
        button.click()
    with open(started.value.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def drawn_rows(page):
    return page.locator(".row").evaluate_all("rows => rows.map(row => +row.dataset.node)")


def find(page, text):
    page.fill("#search", text)
    page.press("#search", "Enter")


def table(page, section):
    names, values = (
        page.locator(f"#{section} .{c}").all_text_contents() for c in ("name", "value")
    )
    return {name: float(value.replace(",", "")) for name, value in zip(names, values, strict=True)}
