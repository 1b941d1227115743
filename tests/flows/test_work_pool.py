"""deployments/prefect.yaml on a real work pool."""

from collections import Counter
from threading import Event

from tests.flows.stack import Service, alive, configure_model, descendants, kill, store_sessions, until

SESSIONS = 1000


def test_two_workers_share_a_night_and_each_session_is_published_once_though_one_is_killed(
    home, model, tmp_path
):
    released = Event()
    model.fault = lambda request: released.wait(600) and None
    with Service(home, "up", "--work-pool") as up:
        configure_model(home, model)
        store_sessions(up.client, tmp_path / "sessions.jsonl", SESSIONS, each=4)
        with up.worker(tmp_path, "first") as first, up.worker(tmp_path, "second"):
            up.deploy(tmp_path)
            up.start_run("nightly")
            until(lambda: len(model.requests) == 2)  # Each run's first call goes alone, and hangs.
            kill(first)
            released.set()
            [run] = until(lambda: up.ended("nightly") + up.ended("backlog"))
        assert run["state_name"] == "Completed"
        memories = list(up.client.pages("/memories", "memories", limit=1000))
        assert (
            len(memories)
            == len({(memory["scope"]["user"], memory["text"]) for memory in memories})
            == SESSIONS
        )
        assert Counter(len(memory["evidence"]) for memory in memories) == {1: SESSIONS}
        assert not any(up.key.encode() in file.read_bytes() for file in home.path.glob("prefect/prefect.db*"))

        started = descendants(up.process.pid)
        up.process.kill()
        assert started and until(lambda: not alive(started))
