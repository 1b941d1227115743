"""Child processes that cannot outlive their parent, even one that is killed.

A child's standard input is a socket whose other end only the parent holds. When that closes, the child stops.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from slowwave.errors import Unavailable

_GRACE_SECONDS = 20
_FAILED = b"!"


class Child:
    """Runs a module in a process group of its own, in the folder of its log."""

    def __init__(
        self,
        title: str,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        log: Path,
        pass_fds: Sequence[int] = (),
    ) -> None:
        self._title, self._log = title, log
        self._link, theirs = socket.socketpair()
        with theirs, log.open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", *arguments],
                stdin=theirs.fileno(),
                stdout=output,
                stderr=output,
                cwd=log.parent,
                env=environment,
                pass_fds=pass_fds,
                start_new_session=True,
                umask=0o077,
            )

    def ask(self) -> None:
        """Has the child do its one thing, and waits until it has."""
        self._link.sendall(b"?")
        self.wait_for_word()

    def wait_for_word(self) -> None:
        if not (word := self._link.recv(1)):
            raise self.failure()
        if word == _FAILED:
            raise Unavailable(self._last_line())

    def check(self) -> None:
        if self.process.poll() is not None:
            raise self.failure()

    def failure(self) -> Unavailable:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_GRACE_SECONDS)
        return Unavailable(f"{self._title} has stopped. {self._last_line()}")

    def _last_line(self) -> str:
        last = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
        return f"{last} (See {self._log}.)".lstrip()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._link:
            self._link.shutdown(socket.SHUT_WR)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_GRACE_SECONDS)
            with suppress(ProcessLookupError, PermissionError):  # macOS denies it for an empty group.
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


def follow_parent(on_ask: Callable[[], None] = lambda: None) -> None:
    """In the child: answers the parent, and stops when it has gone."""

    def answer() -> None:
        try:
            on_ask()
        except Exception as error:  # noqa: BLE001 (the parent raises it)
            print(str(error) or repr(error), file=sys.stderr)
            tell_parent(_FAILED)
        else:
            tell_parent()

    def listen() -> None:
        with suppress(ConnectionError):
            while os.read(0, 1):
                threading.Thread(target=answer, daemon=True).start()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_GRACE_SECONDS)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=listen, daemon=True).start()


def tell_parent(word: bytes = b".") -> None:
    with suppress(ConnectionError):
        os.write(0, word)
