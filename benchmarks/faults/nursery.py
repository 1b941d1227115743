"""Starts Slowwave's processes by forking one that has done the imports, which take seconds.

Each child runs its module as `python -m` would, and what it starts in turn comes from the same nursery.
"""

import gc
import importlib
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
import traceback
import warnings
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.faults.watcher import Watcher

ADDRESS = "FAULTS_NURSERY"
_Popen = subprocess.Popen


class Child:
    """As much of `subprocess.Popen` as Slowwave uses."""

    def __init__(self, arguments, *, env, stdin=None, stdout=None, stderr=None, **_):
        self.returncode = None
        self._line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._line.connect(env[ADDRESS])
        streams = [self._descriptor(number, stream) for number, stream in enumerate((stdin, stdout, stderr))]
        request = {"arguments": list(map(str, arguments[arguments.index("-m") + 1 :])), "env": dict(env)}
        socket.send_fds(self._line, [json.dumps(request).encode()], streams)
        for descriptor in streams:
            os.close(descriptor)
        self.pid = int(self._line.recv(32))

    def _descriptor(self, number, stream):
        if stream == subprocess.DEVNULL:
            return os.open(os.devnull, os.O_RDWR)
        return os.dup(number if stream is None else stream.fileno())

    def poll(self):
        return self.wait(0)

    def wait(self, timeout=None):
        if self.returncode is None and select.select([self._line], [], [], timeout)[0]:
            self.returncode = int(self._line.recv(32, socket.MSG_PEEK) or -signal.SIGKILL)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@contextmanager
def nursery(folder):
    """Yields the environment that `Child` needs. No child outlives the block."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("SLOWWAVE_")}
    env |= {ADDRESS: str(folder / "nursery"), "SLOWWAVE_HOME": str(folder / "unused")}
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(env[ADDRESS])
        listener.listen()
        command = [sys.executable, "-m", __name__, str(listener.fileno())]
        root = Path(__file__).parents[2]
        process = _Popen(command, stdin=subprocess.PIPE, env=env, cwd=root, pass_fds=[listener.fileno()])
    with process:
        yield env


def _preload():
    import lancedb  # noqa: F401

    import slowwave
    from slowwave.extract.provider import library
    from slowwave.pipeline import job
    from slowwave.server import process
    from slowwave.service import leases
    from slowwave.service.admin import maintenance
    from slowwave.text.embedding import LocalEmbedder

    for package in ("cli", "extract", "pipeline", "server"):
        for module in pkgutil.walk_packages([f"{slowwave.__path__[0]}/{package}"], f"slowwave.{package}."):
            if module.name not in ("slowwave.cli.operating.serving", "slowwave.cli.operating.eval"):
                importlib.import_module(module.name)
    library()
    importlib.import_module("openai.resources")
    LocalEmbedder().embed(["ready"])
    # Shorter waits, so that the run spends its time on faults.
    maintenance.PAUSE_SECONDS, leases.LEASE_SECONDS, job._HEARTBEAT_SECONDS = 0.25, 2, 0.4
    process._RECHECK_SECONDS = maintenance._USE_SECONDS = 3
    warnings.filterwarnings("ignore", "lance.* fork|.* found in sys.modules")
    gc.freeze()


def _serve(listener):
    """Until standard input closes. A child's line gets its pid, and later its exit status."""
    children = {}
    try:
        while sys.stdin not in (ready := select.select([sys.stdin, listener, *children], [], [])[0]):
            for ended in children.keys() & ready:
                pid, line = children.pop(ended)
                os.close(ended)
                with line, suppress(OSError):
                    line.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            if listener in ready:
                _fork(listener.accept()[0], children)
    finally:
        for pid, _ in children.values():
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _fork(line, children):
    request, streams, *_ = socket.recv_fds(line, 1 << 18, 3)
    if not request:  # Whoever asked was killed first.
        return
    if not (pid := os.fork()):
        try:
            os._exit(_run(streams, **json.loads(request)))
        finally:
            os._exit(1)
    for descriptor in streams:
        os.close(descriptor)
    children[os.pidfd_open(pid)] = pid, line
    with suppress(OSError):
        line.send(b"%d" % pid)


def _run(streams, arguments, env):
    os.setsid()
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.environ.update(env)
    sys.argv = arguments
    subprocess.Popen = lambda command, **options: (Child if "-m" in command else _Popen)(command, **options)
    Watcher(arguments).start()
    try:
        runpy.run_module(arguments[0], run_name="__main__")
    except SystemExit as exit:
        if isinstance(exit.code, str):
            print(exit.code, file=sys.stderr)
        return 1 if isinstance(exit.code, str) else exit.code or 0
    except BaseException:  # noqa: BLE001 (as the interpreter does)
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
    return 0


if __name__ == "__main__":
    _preload()
    _serve(socket.socket(fileno=int(sys.argv[1])))
