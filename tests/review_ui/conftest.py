import os
import re
import shutil

import httpx
import pytest


class Visitor(httpx.Client):
    """A browser without scripts."""

    def submit(self, path, **fields):
        csrf = re.search(r'name="csrf" value="(.*?)"', self.get("tenants").text)[1]
        return self.post(path, data={"csrf": csrf} | fields)


@pytest.fixture
def visit(world):
    """Signs in with a new key. Without a name, it stays signed out."""
    visitors = []

    def visit(kind=None, name=None, **request):
        visitor = Visitor(base_url=f"{world.server.url}/review/", follow_redirects=True, trust_env=False)
        visitors.append(visitor)
        if name:
            visitor.key = world.key(kind, name, **request)
            visitor.post("sign-in", data={"key": visitor.key["key"]})
        return visitor

    yield visit
    for visitor in visitors:
        visitor.close()


@pytest.fixture(scope="module")
def browser():
    path = shutil.which(os.environ.get("SLOWWAVE_TEST_BROWSER", "chromium"))
    if path is None:
        pytest.skip("No browser: install chromium, or name one in SLOWWAVE_TEST_BROWSER")
    from playwright.sync_api import sync_playwright

    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=offline)


@pytest.fixture
def tab(browser, world):
    """Opens a page that has cookies of its own. A script error or a breach of the content policy fails the test."""
    faults, pages = [], []

    def tab(url=None, **options):
        page = browser.new_page(base_url=f"{world.server.url}/review/", **options)
        pages.append(page)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.goto(url or "queue")
        return page

    yield tab
    for page in pages:
        page.close()
    assert faults == []
