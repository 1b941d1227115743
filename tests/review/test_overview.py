import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from slowwave.client import Client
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


def test_conflicts_are_counted_and_paged(world):
    for user in ("ana", "rui", "mei"):
        for firm in ("Acme", "Globex"):
            world.say(f"I work at {firm}.", user=user)
    pages = [world.client.conflicts(2, start) for start in (0, 2)]
    assert [(page["total"], len(page["conflicts"]), page["next"]) for page in pages] == [
        (3, 2, 2),
        (3, 1, None),
    ]


def test_a_search_finds_a_memory_by_its_id_or_its_sessions(world):
    id = world.say("I work at Acme.", id="monday")["id"]
    world.say("I keep bees.")
    for search in (id, f"{id}@1", "monday"):
        assert texts(world.memories(search=search)) == ["I work at Acme."]
    assert list(world.as_("user", "rui").memories(search=id)) == []


def test_the_audit_log_says_who_read_a_persons_memories_this_week(world):
    id, _ = (world.say("I work at Acme.", user=user)["id"] for user in ("ana", "rui"))
    for agent, user in (("bot", "ana"), ("other", "rui")):
        world.as_("agent", agent).recall("Where do I work?", user=user)
    world.as_("user", "ana").forget(id)

    def actors(*options):
        log = cli("audit", "--user", "ana", *options, "--json").json
        return {log["names"][entry["actor"]] for entry in log["entries"]}

    assert actors("--reads", "--since", "7d") == {"agent:bot"}
    assert actors("--reads", "--until", "7d") == set()
    assert actors() == {"agent:bot", "user:ana", "operator:local"}


def test_asking_answers_as_the_agents_key_does_and_is_logged_as_the_persons_read(world):
    world.say("I have diabetes.")
    world.say("The billing database is Postgres.", project="billing")
    for level, told in (("internal", []), ("confidential", ["I have diabetes."])):
        key = world.key("agent", level, sensitivity=level)
        answer = world.client.post("/ask", {"key": key["id"], "user": "ana", "query": "diabetes"})
        assert cli("audit", "--actor", f"agent:{level}", "--json").json["entries"] == []
        with Client(world.server.url, key["key"]) as agent:
            assert answer["context"] == agent.recall("diabetes", user="ana")["context"]
        assert texts(answer["memories"]) == told
        assert [scope["project"] for scope in answer["left_out"]] == ["billing"]
    world.grant("reviewer", "vera", "editor", private=True)
    for asker in (world.as_("reviewer", "vera"), world.as_("user", "rui")):
        with pytest.raises(Denied):
            asker.post("/ask", {"key": key["id"], "user": "ana", "query": "diabetes"})


def test_users_are_listed_to_those_who_may_erase_them(world):
    for user in ("ana", "rui"):
        world.say("I work at Acme.", user=user)
    world.client.pause("rui")
    assert cli("users", "--json").json["users"] == [
        {"user": user, "memories": 1, "sessions": 1, "paused": user == "rui"} for user in ("ana", "rui")
    ]
    world.grant("reviewer", "vera", "editor")
    assert list(world.as_("reviewer", "vera").users(None)) == []
    assert [each["user"] for each in world.as_("user", "ana").users(None)] == ["ana"]


def test_a_run_in_a_background_server_reaches_the_webhook_once(home, tmp_path, receiver):
    home.create()
    home.config.write_text(f'[review]\nwebhook = "http://127.0.0.1:{receiver.server_port}/"')
    rules = ("Always run the linter before opening a pull request.", "Never deploy on Fridays.")
    (tmp_path / "s.json").write_text(json.dumps([chat(rule) for rule in rules]))
    assert cli("consolidate", tmp_path / "s.json").status == cli("stop").status == 0
    assert [(message["waiting"], message["new"]) for message in receiver.messages] == [(2, 2)]
