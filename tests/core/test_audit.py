from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from slowwave.errors import NotFound
from slowwave.records.access import operator
from slowwave.records.work import Tombstone
from slowwave.runtime.home import Home
from slowwave.service.admin.audit import verify
from slowwave.service.recall.context import RecallRequest, recall
from slowwave.service.server import Server
from slowwave.store.database import Transaction
from tests.world import cli


@pytest.fixture
def id(world):
    id = world.say("I live in Oslo.", user="ana-lopez", tenant="acme-corp")["id"]
    world.as_("user", "ana-lopez", "acme-corp").post("/recall", {"query": "where do I live"})
    return id


def test_the_log_holds_no_names_queries_or_text(world, id):
    world.store.audit.absorb()
    logged = str(world.sql("SELECT * FROM audit"))
    assert id in logged
    assert not any(word in logged for word in ("Oslo", "ana-lopez", "acme-corp", "where do"))


def test_the_log_is_filtered_by_actor_memory_and_time(world, id):
    def actions(*filters):
        return [
            entry["action"]
            for entry in cli("audit", "--tenant", "acme-corp", *filters, "--json").json["entries"]
        ]

    assert actions("--memory", id) == ["recall", "propose"]
    assert (
        actions("--actor", "ana-lopez") == actions("--actor", "user:ana-lopez", "--since", "1h") == ["recall"]
    )
    assert actions("--until", "1h") == []


def test_a_refusal_is_logged(world, id):
    with pytest.raises(NotFound):
        world.as_("user", "ben", "acme-corp").get(f"/memories/{id}")
    assert "get.refused" in cli("audit", "--tenant", "acme-corp", "--actor", "ben").out


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE audit SET action = 'status' WHERE seq = 2",
        "DELETE FROM audit WHERE seq = 2",
        "UPDATE audit SET seq = 5 - seq WHERE seq IN (2, 3)",
    ],
)
def test_verify_finds_an_edited_removed_or_reordered_entry(world, id, tampering):
    assert cli("audit", "verify").status == 0
    world.sql(tampering)
    outcome = cli("audit", "verify")
    assert (outcome.status, "Entry 2" in outcome.out) == (1, True)


def test_verify_finds_a_cut_tail_with_a_saved_head(world, id):
    head = cli("audit", "verify", "--json").json["head"]
    assert cli("audit", "verify", "--head", head).status == 0
    world.sql("DELETE FROM audit WHERE seq > 2")
    world.store.audit.reopen()  # As after a restart.
    assert (cli("audit", "verify").status, cli("audit", "verify", "--head", head).status) == (0, 1)


def test_a_read_is_on_the_disk_before_it_is_answered_and_joins_the_chain_once(tmp_path):
    def actions(server):
        assert verify(server, operator()).ok
        return [
            action
            for (action,) in server.store._database.rows("SELECT action FROM audit WHERE action = 'recall'")
        ]

    home = Home(tmp_path)
    with closing(Server(home)) as server:
        for _ in range(3):
            recall(server, operator(), RecallRequest(user="ana"))
        journal = (tmp_path / "record.reads").read_bytes()
    for _ in range(2):  # The second time, as if a crash had come between the commit and emptying the journal.
        (tmp_path / "record.reads").write_bytes(journal + b'\n{"seq": 4, "at"')
        with closing(Server(home)) as server:
            assert actions(server) == ["recall"] * 3


@pytest.mark.parametrize("fails", [False, True])
def test_reads_go_on_during_a_commit_and_each_joins_the_chain_once(tmp_path, monkeypatch, fails):
    commit = Transaction.commit

    def slow(transaction):
        monkeypatch.undo()
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda _: recall(server, operator(), RecallRequest()), range(40), timeout=30))
        if fails:
            raise OSError
        commit(transaction)

    with closing(Server(Home(tmp_path))) as server:
        recall(server, operator(), RecallRequest())
        monkeypatch.setattr(Transaction, "commit", slow)
        with suppress(OSError):
            server.store.audit.absorb()
        recall(server, operator(), RecallRequest())
    with closing(Server(Home(tmp_path))) as server:
        for _ in range(2):
            assert verify(server, operator()).ok
            assert server.store._database.rows("SELECT count(*) FROM audit WHERE action = 'recall'") == [
                (42,)
            ]


def test_a_change_that_is_rolled_back_loses_no_earlier_read(tmp_path):
    with closing(Server(Home(tmp_path))) as server:
        recall(server, operator(), RecallRequest(user="ana"))
        with pytest.raises(OSError), server.write(operator(), "forget") as uow:
            uow.tombstones.put(Tombstone(id="a", partition="b"))
            server.home.ledger.mkdir()
        assert verify(server, operator()).ok
        assert server.store._database.rows("SELECT action FROM audit") == [("recall",)]
