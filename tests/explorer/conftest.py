import os
import shutil

import pytest

BROWSER_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, from PATH. Module-wide, as Playwright holds the thread's event loop."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        give_up = pytest.fail if os.environ.get("SKHIER_REQUIRE_BROWSER") else pytest.skip
        give_up("no chromium on PATH")
    from playwright.sync_api import sync_playwright

    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # root cannot start the sandbox
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=path, args=BROWSER_FLAGS, chromium_sandbox=not is_root
        )
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Open HTML as a local file, offline. Script errors and outside requests fail the test."""
    file, pages, problems = tmp_path / "tree.html", [], []

    def open_page(text, phone=False):
        size = {"width": 390, "height": 844} if phone else {"width": 1200, "height": 760}
        page = browser.new_page(viewport=size, is_mobile=phone, has_touch=phone, offline=True)
        pages.append(page)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on(
            "request", lambda sent: sent.url.startswith(("file:", "blob:")) or problems.append(sent)
        )
        file.write_text(text, encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems
