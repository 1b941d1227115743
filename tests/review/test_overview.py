import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from slowwave.errors import Denied
from tests.world import chat, cli, texts


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.messages.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_reviewer_sees_only_their_tenants_share_of_a_run(world):
    rule = "Always run the linter before opening a pull request."
    world.consolidate(chat(rule, tenant="acme"), *(chat(rule, tenant="zeta", user=user) for user in "ab"))
    world.grant("reviewer", "vera", "editor", tenant="acme")
    vera = world.as_("reviewer", "vera")
    report = vera.get("/nights")
    assert sum(night["candidates"]["queued"] for night in report["nights"]) == 1
    assert report["spend"] is None
    nights = cli("runs", "--tenant", "zeta", "--json").json["nights"]
    assert sum(night["candidates"]["queued"] for night in nights) == 2
    for client, tenant in ((vera, "zeta"), (world.as_("user", "ana", "acme"), "acme")):
        with pytest.raises(Denied):
            client.get("/nights", tenant=tenant)


def test_conflicts_are_listed_to_those_who_may_see_them_until_settled(world):
    ids = [world.say(f"I work at {firm}.", at=None)["id"] for firm in ("Acme", "Globex")]
    [conflict] = cli("conflicts", "--json").json["conflicts"]
    assert texts(conflict["memories"]) == ["I work at Acme.", "I work at Globex."]
    assert world.as_("user", "rui").get("/conflicts")["conflicts"] == []
    assert texts(cli("list", "--search", "glóbex", "--json").json["memories"]) == ["I work at Globex."]
    cli("settle", *ids, "--keep-both")
    assert cli("conflicts", "--json").json["conflicts"] == []


def test_the_webhook_tells_of_new_proposals_once_and_holds_no_text(world, receiver, caplog):
    world.server._webhook.stop()
    hook = f"http://127.0.0.1:{receiver.server_port}/s3cret"
    world.configure(f'[review]\nwebhook = "{hook}"\nwebhook_minutes = 0\npublic_url = "https://memory.test"')
    world.say("Always run the linter before opening a pull request.", kind="procedure")
    world.server._webhook.run_once()
    assert receiver.messages == []  # The queue may still be growing.
    for receiver.status in (500, 200, 200):
        world.server._webhook.run_once()
    assert "answered 500" in caplog.text and "s3cret" not in caplog.text
    link = "https://memory.test/review/"
    message = {"text": f"Slowwave: 1 to review, 1 new. {link}", "url": link, "waiting": 1, "new": 1}
    assert receiver.messages == [message | {"tenants": {"default": 1}}] * 2
