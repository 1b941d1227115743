import json

import httpx
import pytest

from tests.world import chat, texts


@pytest.fixture
def http(world):
    headers = {"Authorization": f"Bearer {world.key('agent', 'bot')['key']}"}
    with httpx.Client(base_url=f"{world.server.url}/api/v1", headers=headers, trust_env=False) as http:
        yield http


def test_only_the_health_check_needs_no_key(world, http):
    assert "/api/v1/recall" in http.get("/openapi.json").json()["paths"]
    statuses = [
        httpx.get(world.server.url + path, trust_env=False).status_code
        for path in ("/healthz", "/openapi.json")
    ]
    assert statuses == [200, 401]


def test_a_posted_session_is_stored_before_the_202(world, http):
    assert http.post("/sessions", json=chat("I live in Oslo.")).status_code == 202
    assert world.client.get("/status")["sessions"]["waiting"] == 1


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        (b'{"messages": ', 422, "not JSON"),
        (b"[" * 100_000, 422, "200 levels"),
        (b'{"user": "ana"}', 422, "messages"),
        (b"[]", 422, "dictionary"),
        (b'{"messages": "\xff"}', 422, "not JSON"),
        (b" " * (2 << 20), 413, "body_megabytes"),
    ],
    ids=["cut", "deep", "no messages", "array", "not UTF-8", "large"],
)
def test_a_bad_body_is_refused_with_its_cause(world, http, content, status, cause):
    world.configure("[limits]\nbody_megabytes = 1\n")
    answer = http.post("/sessions", content=content)
    assert (answer.status_code, cause in answer.json()["detail"]) == (status, True)


def test_half_an_emoji_and_a_byte_order_mark_do_not_lose_a_session(world, http):
    content = b"\xef\xbb\xbf" + json.dumps(chat("I live in Oslo. \ud83d", "\\ud83d \U0001f600")).encode()
    assert http.post("/sessions", content=content).status_code == 202
    world.consolidate()
    assert texts(world.memories()) == ["I live in Oslo."]


def test_a_mistyped_field_is_named_and_its_value_is_not_echoed(http):
    answer = http.post("/recall", json={"query": "x", "usr": "secret-name"})
    assert (answer.status_code, "usr" in answer.text, "secret-name" in answer.text) == (422, True, False)


def test_a_key_over_its_rate_is_told_to_wait(world, http):
    world.configure("[limits]\nrequests_per_minute = 2\n")
    refused = [answer for answer in (http.get("/memories") for _ in range(6)) if answer.status_code == 429]
    assert refused[0].headers["Retry-After"]


def test_lists_page_through_everything_once(world):
    for number in range(7):
        world.client.post("/memories", {"text": "I have a dog.", "user": f"u{number}"})
    assert len({memory["id"] for memory in world.memories(limit=2)}) == len(world.memories(limit=7)) == 7
