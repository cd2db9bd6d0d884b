import os
import shutil
from functools import cache

import pytest

BROWSER_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
FIREFOX_SETTINGS = {
    "browser.download.alwaysOpenPanel": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}
IN_FIREFOX = os.environ.get("SKHIER_BROWSER") == "firefox"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """A headless browser from PATH. Module-wide, as Playwright holds the thread's event loop."""
    names = ("firefox", "firefox-esr") if IN_FIREFOX else ("chromium", "chromium-browser")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("SKHIER_REQUIRE_BROWSER") else pytest.skip
        give_up(f"no {names[0]} on PATH")
    from playwright.sync_api import sync_playwright

    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # root cannot start the sandbox
    with sync_playwright() as playwright:
        if IN_FIREFOX:  # this channel drives an ordinary Firefox, by WebDriver BiDi
            folder = tmp_path_factory.mktemp("downloads")
            launched = playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=path,
                firefox_user_prefs=FIREFOX_SETTINGS,
                downloads_path=folder,
            )
            launched.downloads = folder
        else:
            launched = playwright.chromium.launch(
                executable_path=path, args=BROWSER_FLAGS, chromium_sandbox=not is_root
            )
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def tabs(browser):
    """A tab for a desk and one for a phone, which the tests share since a new one is slow."""
    problems = []

    @cache
    def tab(phone):
        size = {"width": 390, "height": 844} if phone else {"width": 1400, "height": 900}
        device = {} if IN_FIREFOX else {"is_mobile": phone, "has_touch": phone, "offline": True}
        page = browser.new_page(viewport=size, **device)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("dialog", lambda dialog: dialog.accept())
        page.on(
            "request", lambda sent: sent.url.startswith(("file:", "blob:")) or problems.append(sent)
        )
        return page

    return tab, problems


@pytest.fixture
def visit(tabs, tmp_path):
    """Open HTML as a local file, offline. Script errors and outside requests fail the test."""
    file, (tab, problems) = tmp_path / "tree.html", tabs
    problems.clear()

    def open_page(text, phone=False):
        if phone and IN_FIREFOX:
            pytest.skip("Playwright cannot touch the screen of an ordinary Firefox")
        page = tab(phone)
        page.bring_to_front()
        if page.url.startswith("file:"):
            page.evaluate("localStorage.clear(), history.replaceState(null, '')")
        file.write_text(text, encoding="utf-8")
        page.goto(file.as_uri())
        for frame in page.main_frame.child_frames or [page.main_frame]:
            frame.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    assert not problems
