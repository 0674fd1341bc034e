"""Real headless Chromium, for the table's page. EIGHTS_CHROMIUM names one that is not on PATH."""

import json
import os
import re
import shutil

import pytest
from argon2 import PasswordHasher, profiles
from page_helpers import DESKTOP
from playwright.sync_api import expect, sync_playwright
from table_helpers import PATIENCE

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
# On a slow machine, a toast would fade unread, and the page would take a late answer for a lost connection.
STRETCH_LONG_TIMERS = f"""{{
    const after = setTimeout;
    window.setTimeout = (act, wait, ...rest) => after(act, wait >= 4000 ? {PATIENCE * 1000} : wait, ...rest);
}}"""
# What has just appeared or moved takes no tap for a moment, which most tests need not wait for.
SKIP_ANIMATIONS = """{
    const { animate } = Element.prototype;
    Element.prototype.animate = function (frames) { return animate.call(this, frames, 0); };
}"""


@pytest.fixture
def cheap_hashes(monkeypatch):
    monkeypatch.setattr("eights_app._table.players.HASHER", PasswordHasher.from_parameters(profiles.CHEAPEST))


@pytest.fixture(scope="module")
def browser_flags():
    return []


@pytest.fixture(scope="module")
def browser(browser_flags):
    path = shutil.which(os.environ.get("EIGHTS_CHROMIUM") or "chromium")
    if path is None:
        missing = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
        missing("no Chromium: put `chromium` on PATH, or set EIGHTS_CHROMIUM")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=[*FLAGS, *browser_flags])
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser):
    """Opens a URL in a browser of its own, or in a tab `beside` a page.

    A script error, policy breach or outside request is a failure.
    """
    contexts, faults = [], []

    def open_page(
        url,
        viewport=DESKTOP,
        pace="instant",
        before=lambda page: None,
        beside=None,
        stretch=True,
        animated=False,
    ):
        contexts.append(
            beside.context
            if beside
            else browser.new_context(
                viewport=viewport,
                has_touch=viewport != DESKTOP,
                reduced_motion="no-preference" if animated else "reduce",
            )
        )
        page, origin = contexts[-1].new_page(), re.match(r"http://[^/]+", url)[0]
        page.set_default_timeout(PATIENCE * 1000)
        page.add_init_script(f"localStorage['eights.pace'] = JSON.stringify('{pace}')")
        if stretch:
            page.add_init_script(STRETCH_LONG_TIMERS)
        if not animated:
            page.add_init_script(SKIP_ANIMATIONS)
        page.heard = []
        page.on(
            "websocket", lambda ws: ws.on("framereceived", lambda text: page.heard.append(json.loads(text)))
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on("request", lambda request: origin in request.url or faults.append(request.url))
        before(page)
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
