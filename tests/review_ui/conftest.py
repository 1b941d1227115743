import os
import re
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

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

    names = "MAP memory.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    offline = ["--no-proxy-server", "--disable-background-networking", f"--host-resolver-rules={names}"]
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


@pytest.fixture
def tls_proxy(world, tmp_path):
    """The address of a proxy that ends TLS in front of the server. The test's browser maps its name to loopback."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            answer = upstream.request(self.command, self.path, headers=dict(self.headers), content=body)
            upstream.cookies.clear()
            self.send_response_only(answer.status_code)
            for header in answer.headers.multi_items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer.content)

        do_POST = do_GET

    pem = tmp_path / "proxy.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=memory.test"
    subprocess.run([*request.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with (
        httpx.Client(base_url=world.server.url, trust_env=False) as upstream,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy,
    ):
        proxy.socket = context.wrap_socket(proxy.socket, server_side=True, do_handshake_on_connect=False)
        proxy.handle_error = lambda *_: (
            None
        )  # A browser drops its first connection to an unknown certificate.
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        yield f"https://memory.test:{proxy.server_port}"
        proxy.shutdown()
