"""A thread in each process of the run. It moves that process's clock, and kills it at a chosen point.

While there is something to aim at, it looks at the other threads' stacks every millisecond. It gets its turn
when they wait for a commit, a file or a socket, and between any two bytecodes. Each look that finds the
operation is a tick, and SIGKILL follows at the tick that was ordered. So the stack at the kill is known.
"""

import json
import os
import re
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import time_machine

FOLDER = "FAULTS_ORDERS"


@dataclass
class Orders:
    serial: int = 0
    clock: float = 0
    """Seconds ahead of the true time."""
    aims: dict[str, str] = field(default_factory=dict)
    """By role, a pattern that the stack matches during the operation."""
    kill_at: int | None = None

    def publish(self, folder):
        (folder / "orders.new").write_text(json.dumps(asdict(self)))
        (folder / "orders.new").replace(folder / "orders")

    def ticks(self, folder, role):
        with suppress(FileNotFoundError):
            return (folder / f"{self.serial}.{role}").stat().st_size
        return 0

    def killed(self, folder):
        """The stack of the process that was killed, if one was."""
        with suppress(FileNotFoundError):
            return (folder / f"{self.serial}.killed").read_text()
        return None


def role_of(arguments):
    if arguments[0] == "slowwave.server.process" or arguments[1:2] == ["serve"]:
        return "server"
    is_worker = arguments[0] == "slowwave.pipeline.worker_process" or arguments[1:2] == ["consolidate"]
    return "worker" if is_worker else "command"


class Watcher(threading.Thread):
    def __init__(self, arguments):
        super().__init__(daemon=True)
        self._folder, self._role = Path(os.environ[FOLDER]), role_of(arguments)
        self._orders, self._travel = Orders(), None
        self._read()

    def run(self):
        with suppress(FileNotFoundError):  # The round is over.
            while True:
                self._read()
                pattern = self._orders.aims.get(self._role)
                for _ in range(20 if pattern else 1):
                    time.sleep(0.001 if pattern else 0.02)
                    if pattern and (stack := _stack_matching(pattern)):
                        self._tick(stack)

    def _read(self):
        orders = Orders(**json.loads((self._folder / "orders").read_text()))
        if orders.clock != self._orders.clock:
            if self._travel:
                self._travel.stop()
            self._travel = time_machine.travel(time.time() + orders.clock)
            self._travel.start()
        self._orders = orders

    def _tick(self, stack):
        orders = self._orders
        with (self._folder / f"{orders.serial}.{self._role}").open("ab", 0) as ticks:
            ticks.write(b".")
            due = ticks.tell() == orders.kill_at
        if due:
            (self._folder / f"{orders.serial}.killed").write_text(stack)
            os.kill(os.getpid(), signal.SIGKILL)


def _stack_matching(pattern):
    """Slowwave's frames, outermost first, as `service/review.py:approve`."""
    for top in sys._current_frames().values():
        codes = [frame.f_code for frame, _ in traceback.walk_stack(top)][::-1]
        ours = (code for code in codes if "/slowwave/" in code.co_filename)
        stack = " ".join(f"{code.co_filename.rpartition('/slowwave/')[2]}:{code.co_name}" for code in ours)
        if re.search(pattern, stack):
            return stack
    return None
