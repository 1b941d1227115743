"""What maintenance, a backup, an erasure and a restore cost in a large store.

python benchmarks/lifecycle.py EMPTY_FOLDER [MEMORIES]
"""

import resource
import sys
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from slowwave.records.access import operator
from slowwave.records.base import now
from slowwave.records.memory import Evidence, Kind, Memory
from slowwave.records.scope import Scope
from slowwave.runtime.home import Home
from slowwave.service.admin.backup import Location, backup
from slowwave.service.admin.restore import restore
from slowwave.service.admin.retention import maintain
from slowwave.service.privacy.erase import Erasure, erase
from slowwave.service.server import Server

A_USER = 100
ONE_STALE_IN = 100


def fill(server: Server, count: int) -> None:
    for start in range(0, count, 10_000):
        with server.write() as uow:
            for number in range(start, min(count, start + 10_000)):
                uow.memories.save(memory(number))


def memory(number: int) -> Memory:
    user, text = f"u{number // A_USER}", f"I keep my item {number} in room {number * 7919 % 1000}."
    at = now() - timedelta(days=1 if number % ONE_STALE_IN else 100)
    piece = Evidence(user=user, session=f"s{number}", quote=text, wording=text, said_at=at, recorded_at=at)
    scope = Scope(tenant="default", user=user)
    return Memory(
        id=f"{number:012x}", kind=Kind.FACT, text=text, scope=scope, evidence=[piece], recorded_at=at
    )


def measure(server: Server, name: str, work: Callable[[], object]) -> None:
    """Meanwhile this thread asks for its turn, as a write would."""
    thread, longest, cpu = threading.Thread(target=work), 0.0, time.process_time()
    thread.start()
    while thread.is_alive():
        asked = time.monotonic()
        with server.write():
            longest = max(longest, time.monotonic() - asked)
        time.sleep(0.01)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(
        f"{name}: {time.process_time() - cpu:.1f} CPU s, longest wait {longest:.2f} s, peak {peak} MB",
        flush=True,
    )


def main(folder: str, count: str = "1000000") -> None:
    home, caller = Home(Path(folder) / "data"), operator()
    home.create()
    server, saved = Server(home), Location(path=str(Path(folder).absolute() / "backup.duckdb"))
    fill(server, int(count))
    measure(server, "maintain, 1% due", lambda: maintain(server, caller))
    measure(server, "maintain, nothing due", lambda: maintain(server, caller))
    measure(server, "backup", lambda: backup(server, caller, saved))
    measure(server, "erase", lambda: erase(server, caller, Erasure(user="u1")))
    measure(server, "restore", lambda: restore(server, caller, saved))
    server.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
