"""Starts and supervises every child process.

A supervised child cannot outlive its parent, even one that is killed: its standard input is a socket whose
other end only the parent holds, and it stops when that closes. Each line from the parent asks for the child's
one job. The child answers with an empty line, or with the cause of its failure.
"""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, Self

from slowwave.errors import Unavailable, is_unexpected
from slowwave.runtime.home import Home

_GRACE_SECONDS = 20


class Exited(Unavailable):
    """A child process has ended."""


def _spawn(arguments: Sequence[str], log: Path | None, **options: Any) -> subprocess.Popen[bytes]:
    """Run a module in a process group of its own. With no `log`, it shares this process's output."""
    if log:
        log.touch(mode=0o600)
    with log.open("a") if log else nullcontext() as output:
        command = [sys.executable, "-P", "-m", *arguments]
        return subprocess.Popen(
            command, stdout=output, stderr=output, start_new_session=True, umask=0o077, **options
        )


def last_line(log: Path, start: int = 0) -> str:
    """Return the last line that was written to a log after the offset `start`."""
    return log.read_bytes()[start:].decode(errors="replace").strip().rpartition("\n")[2]


def start_detached(arguments: Sequence[str], home: Home, log: Path) -> subprocess.Popen[bytes]:
    """Start a process that outlives this one. Its `returncode` is set as soon as it ends."""
    # By default glibc keeps a heap for each thread, which adds a tenth to the server's memory.
    environment = {"MALLOC_ARENA_MAX": "2"} | os.environ | {"SLOWWAVE_HOME": str(home)}
    process = _spawn(arguments, log, stdin=subprocess.DEVNULL, cwd=home.path.anchor, env=environment)
    threading.Thread(target=process.wait, daemon=True).start()
    return process


class Child:
    """A supervised process. With a `log`, it starts that afresh and runs in its folder."""

    def __init__(
        self,
        title: str,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        log: Path | None = None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        self._title, self._log = title, log
        if log:
            log.unlink(missing_ok=True)
        self._socket, theirs = socket.socketpair()
        self._answers = self._socket.makefile("rb")
        with theirs:
            self.process = _spawn(
                arguments, log, stdin=theirs, cwd=log and log.parent, env=environment, pass_fds=pass_fds
            )

    def ask(self) -> None:
        """Have the child do its job, and wait until it has."""
        with suppress(OSError):  # It has ended, which the wait reports.
            self._socket.sendall(b"\n")
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        """Wait for the child's next answer. Raise its failure, or `Exited`."""
        answer = b""
        with suppress(OSError, ValueError):  # The socket was reset, or `stop` closed it.
            answer = self._answers.readline()
        if not answer:
            raise self.exit_error()
        if cause := answer.decode().strip():
            raise Unavailable(cause)

    def exit_error(self) -> Exited:
        """Return the error that tells how the child ended."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_GRACE_SECONDS)
        cause = f" {last_line(self._log)} (See {self._log}.)" if self._log else ""
        return Exited(f"{self._title} has stopped, with status {self.process.returncode}.{cause}")

    def stop(self, grace_seconds: float = _GRACE_SECONDS) -> None:
        """Ask the child to end, then kill what is left of its process group."""
        with self._socket, self._answers:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(grace_seconds)
            with suppress(ProcessLookupError, PermissionError):  # macOS denies it for an empty group.
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class Parent:
    """A child's end of the socket. It does `job` whenever it is asked, and stops once the parent has gone."""

    def __init__(self, job: Callable[[], object] = lambda: None) -> None:
        self._job, self._socket = job, socket.socket(fileno=os.dup(0))
        with Path(os.devnull).open() as nothing:  # A grandchild must not hold the socket open.
            os.dup2(nothing.fileno(), 0)
        threading.Thread(target=self._listen, daemon=True).start()

    def answer(self, failure: str = "") -> None:
        """Tell the parent process that this one is ready, or why its job failed."""
        with suppress(ConnectionError):
            self._socket.sendall(" ".join(failure.split()).encode(errors="replace") + b"\n")

    def _listen(self) -> None:
        with suppress(ConnectionError):
            while self._socket.recv(1):
                threading.Thread(target=self._work, daemon=True).start()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_GRACE_SECONDS)
        os.killpg(0, signal.SIGKILL)

    def _work(self) -> None:
        try:
            self._job()
        except Exception as error:
            log = logging.getLogger(__name__)
            if is_unexpected(error):
                log.exception("The job failed.")
            else:  # The parent logs it too, but in JSON without its kind.
                log.info("The job failed: %s", error)
            self.answer(str(error).strip() or repr(error))
        else:
            self.answer()
