"""The faults. Each is in force while one step is played, and notes in its `Trial` what it did."""

import os
import resource
import shutil
import signal
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime

from tests import scripted_model as script

DAY = 86_400


@dataclass
class Trial:
    step: str
    phase: str
    fault: str
    detail: str = ""
    landed: bool = False
    """A kill came in the middle of the operation, or another fault was met by a process."""
    may_fail: bool = True
    """The command may report an error, and is then run again."""
    problems: list[str] = field(default_factory=list)


def kill(role):
    @contextmanager
    def fault(stage, step, ticks, chance, trial):
        share = chance.random()
        orders = stage.order(aims={role: step.aims[role]}, kill_at=1 + int(0.8 * share * ticks[role]))
        # A client carries on through the death of a server that was serving it.
        trial.may_fail = role != "server" or step.phase == "handover"
        yield
        stack = orders.killed(stage.folder)
        trial.landed, trial.detail = bool(stack), " ".join((stack or "afterwards").split()[-2:])
        if not stack and role == "server":
            _kill_server(stage)

    return fault


def _kill_server(stage):
    if address := stage.home.address():
        with suppress(ProcessLookupError):
            os.kill(address.pid, signal.SIGKILL)


@contextmanager
def full_disk(stage, step, ticks, chance, trial):
    """The server's files cannot grow past a size, so a write may be refused whole or be cut short."""
    log = stage.home.record.with_suffix(".duckdb.wal")
    written = log.stat().st_size if log.exists() else 0
    size = chance.choice([0, written + chance.randrange(600), written + chance.randrange(8000)])
    pid, (_, most) = stage.home.address().pid, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, most))
    trial.detail = "no room" if size == 0 else "a little room"
    yield
    time.sleep(0.6)  # The server's background work meets it too.
    trial.landed = "Error" in stage.output
    if (address := stage.home.address()) and address.pid == pid:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (most, most))


def _scramble(path, chance):
    data = bytearray(path.read_bytes())
    start = chance.randrange(len(data))
    data[start : start + 256] = chance.randbytes(len(data[start : start + 256]))
    path.write_bytes(data)


_DAMAGE = {
    "deleted": lambda path, _: path.unlink(),
    "cut short": lambda path, chance: os.truncate(path, chance.randrange(path.stat().st_size)),
    "scrambled": _scramble,
}


@contextmanager
def damaged_index(stage, step, ticks, chance, trial):
    """Under a running server or a stopped one. The step is played on it, and then a night's maintenance."""
    trial.may_fail = False
    if stopped := chance.random() < 0.5:
        stage.run("stop")
    part, (how, damage) = (
        chance.choice(["data", "data", "_versions", "all"]),
        chance.choice([*_DAMAGE.items()]),
    )
    files = sorted(stage.home.index.glob(f"*/{part}/*"), key=os.path.getmtime)
    trial.landed = stage.home.index.exists()
    if files:
        for path in files[-chance.randint(1, 3) :]:
            damage(path, chance)
    else:
        shutil.rmtree(stage.home.index, ignore_errors=True)
    trial.detail = f"{f'{part} {how}' if files else 'removed'}, server {'stopped' if stopped else 'running'}"
    yield
    stage.run("maintain")


@contextmanager
def moved_clock(stage, step, ticks, chance, trial):
    """It stays moved. No two settings are 90 days apart, after which retention would rightly act."""
    offset = chance.choice([-1, 1]) * chance.choice([90, 3600, 2 * DAY, 40 * DAY])
    stage.order(clock=offset)
    trial.may_fail, trial.detail = False, f"{offset:+} s"
    yield
    stage.ask("/tenants")
    [entry] = stage.ask("/audit", limit=1)["entries"]
    trial.landed = abs(datetime.fromisoformat(entry["at"]).timestamp() - time.time() - offset) < 30


_REPLIES = {
    "hangs": [None],
    "fails": [script.SERVER_ERROR, script.rate_limited(), script.error(400, "Bad."), script.WRONG_KEY],
    "talks nonsense": [
        script.PROSE,
        script.CUT_OFF,
        script.REFUSAL,
        script.says(""),
        script.says('{"memories": 7, "verdicts": "yes"}'),
        script.says("\x00[{]" * 500),
    ],
}

_ASKED = {"extracting": "lines", "checking": "claims", "judging": "statements"}
"""By task, the part of a request that only that task fills."""


def model(manner):
    @contextmanager
    def fault(stage, step, ticks, chance, trial):
        reply, task = chance.choice(_REPLIES[manner]), chance.choice([*_ASKED])
        spared = iter(range(chance.choice([0, 0, 2])))

        def answer(request):
            if not getattr(request, _ASKED[task]) or next(spared, None) is not None:
                return None
            trial.landed = True
            return reply or time.sleep(1.5)

        trial.detail, stage.model.fault = task, answer
        stage.configure(timeout=30 if reply else 1)
        yield
        if chance.random() < 0.5:  # The failure then lies in the future.
            stage.order(clock=max(stage.orders.clock - 3600, -41 * DAY))
        stage.model.fault = None
        stage.configure()

    return fault


FAULTS = {
    "kill server": (6, kill("server")),
    "kill worker": (10, kill("worker")),
    "kill command": (2, kill("command")),
    "full disk": (2, full_disk),
    "damaged index": (1.6, damaged_index),
    "moved clock": (1, moved_clock),
    **{f"model {manner}": (7, model(manner)) for manner in _REPLIES},
}
"""Each with its weight among those that a step can meet."""


def possible(step):
    roles = {name: name.split()[1] if "kill" in name else "worker" for name in FAULTS}
    return [name for name in FAULTS if not name.startswith(("kill", "model")) or roles[name] in step.aims]
