"""A memory that is said very often costs the same each time, and loses none of its evidence."""

from datetime import timedelta

from slowwave.records.access import operator
from slowwave.records.memory import Relation, Status
from slowwave.service.links import connect, refresh
from slowwave.service.publish.reconcile import store_draft
from slowwave.service.recall.browse import why
from slowwave.service.recall.context import RecallRequest, recall
from tests.store.support import START, memory
from tests.world import candidate, chat

TEA, COFFEE = "I drink tea.", "I drink coffee."


def say(server, text, hours):
    with server.write() as uow:
        return [store_draft(uow, memory(text, hour)).id for hour in hours][-1]


def recalled(server, **request):
    return recall(server, operator(), RecallRequest(user="ana", query="I drink", **request)).memories


def test_a_row_and_a_reply_stay_bounded_and_count_the_rest(server):
    sizes = []
    for start in range(100, 400, 50):
        id = say(server, TEA, range(start, start + 50))
        with server.read() as uow:
            sizes.append(len(uow.memories.fetch([id])[id].body))
    say(server, TEA, [150, 1])  # One that was left out comes again, and an older one arrives late.
    [reply] = recalled(server)
    assert max(sizes) < min(sizes) + 10
    assert (len(reply.evidence), reply.omitted_evidence, reply.support) == (20, 281, 301)
    assert (reply.said_at, reply.confirmed_at) == (START + timedelta(hours=1), START + timedelta(hours=399))
    assert len(why(server, operator(), id).memory.evidence) == 301


def test_two_values_that_alternate_keep_their_whole_history(server):
    ids = [say(server, TEA, [0]), say(server, COFFEE, [1])]
    with server.write() as uow:
        tea, coffee = uow.memories.many(ids).values()
        connect(tea, coffee, Relation.REPLACES)
        refresh(uow, tea)
    for hour in range(2, 60):
        say(server, COFFEE if hour % 2 else TEA, [hour])
    say(server, COFFEE, range(60, 100))
    for hour, text in ((20, TEA), (21, COFFEE), (80, COFFEE)):
        assert [each.text for each in recalled(server, as_of=START + timedelta(hours=hour))] == [text]
    with server.read() as uow:
        tea = uow.memories.many(ids)[ids[0]]
    assert (tea.status, tea.valid_until) == (Status.SUPERSEDED, START + timedelta(hours=59))
    assert len(tea.links[0].said) <= 21


def test_forgetting_reaches_evidence_that_a_reply_leaves_out(world):
    sessions = [chat("I live in Oslo.", at=f"2026-01-{day:02}") for day in range(1, 29)]
    world.ingest(*sessions)
    [id] = {result["id"] for result in world.propose(*map(candidate, sessions))}
    assert sessions[7]["id"] not in {piece["session"] for piece in world.memory(id)["evidence"]}
    world.client.post("/sessions/forget", {"user": "ana", "session": sessions[7]["id"]})
    assert world.memory(id)["support"] == 27
    assert not world.sql("FROM evidence WHERE session = ?", sessions[7]["id"])
    world.client.request("DELETE", f"/memories/{id}")
    assert not world.sql("FROM transcripts WHERE contains(body, 'Oslo')") + world.sql("FROM evidence")
